import module java.base;

/** An interrupt before and during each kind of wait. */
public class Interrupts {
    static void check(Kind kind, String name, Thread.State state, Observe.Step wait) throws InterruptedException {
        Observe.Step report = () -> {
            Observe.outcome(kind + " " + name, wait);
            Observe.show("  still set", Thread.interrupted());
        };
        kind.run(() -> {
            Thread.currentThread().interrupt();
            report.run();
        });
        Thread thread = Observe.reach(kind.start(report), state);
        thread.interrupt();
        thread.join();
    }

    public static void main(String[] args) throws Exception {
        Thread main = Thread.currentThread();
        Object monitor = new Object();
        ReentrantLock held = new ReentrantLock();
        held.lock();
        for (Kind kind : Kind.values()) {
            check(kind, "sleep", Thread.State.TIMED_WAITING, () -> Thread.sleep(Long.MAX_VALUE));
            check(kind, "join", Thread.State.WAITING, () -> main.join());
            check(kind, "lock", Thread.State.WAITING, () -> held.lockInterruptibly());
            check(kind, "poll", Thread.State.TIMED_WAITING, () -> new LinkedBlockingQueue<>().poll(1, TimeUnit.DAYS));
            check(kind, "park", Thread.State.WAITING, () -> {
                while (!Thread.currentThread().isInterrupted()) LockSupport.park();
                LockSupport.park();
            });
            check(kind, "wait", Thread.State.WAITING, () -> {
                synchronized (monitor) {
                    try {
                        monitor.wait();
                    } finally {
                        Observe.show("holds the monitor", Thread.holdsLock(monitor));
                    }
                }
            });

            Thread blocked;
            synchronized (monitor) {
                blocked = kind.start(() -> {
                    synchronized (monitor) {
                        Observe.show("entered, with the interrupt kept", Thread.currentThread().isInterrupted());
                    }
                });
                Observe.reach(blocked, Thread.State.BLOCKED).interrupt();
                Thread.sleep(10);
            }
            blocked.join();
            Observe.show("after its end", blocked.isInterrupted());

            Thread early = kind.unstarted(() ->
                    Observe.show("before its start", Thread.interrupted(), Thread.interrupted()));
            early.interrupt();
            early.start();
            early.join();
        }
    }
}
