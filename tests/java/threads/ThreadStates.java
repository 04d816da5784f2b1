import module java.base;

/** A thread's life as others see it: states, traces, names and handlers. */
public class ThreadStates {
    static volatile boolean isSpinning;
    static volatile boolean mayGoOn;

    static void spin() {
        isSpinning = true;
        while (!mayGoOn) {}
    }

    static void live(Object lock, Semaphore gate) throws InterruptedException {
        spin();
        synchronized (lock) {
            lock.wait(600_000);
        }
        gate.acquire();
    }

    static void look(Thread thread) {
        Observe.show(thread.getState().name(), thread.isAlive(), Observe.ownFrames(thread.getStackTrace()));
    }

    public static void main(String[] args) throws Exception {
        for (Kind kind : Kind.values()) {
            isSpinning = mayGoOn = false;
            Object lock = new Object();
            Semaphore gate = new Semaphore(0);
            Thread thread = kind.unstarted(() -> live(lock, gate));
            Observe.show(kind.name(), thread.isVirtual(), thread.isDaemon(), thread.getName(),
                    thread.getThreadGroup().getName());
            look(thread);
            synchronized (lock) {
                thread.start();
                Observe.until(() -> isSpinning);
                look(thread);
                mayGoOn = true;
                look(Observe.reach(thread, Thread.State.BLOCKED));
            }
            look(Observe.reach(thread, Thread.State.TIMED_WAITING));
            synchronized (lock) {
                lock.notify();
                look(Observe.reach(thread, Thread.State.BLOCKED));
            }
            look(Observe.reach(thread, Thread.State.WAITING));
            thread.setName("renamed ☃");
            Observe.show("while it waits", thread.getName(), LockSupport.getBlocker(thread).getClass(),
                    Thread.getAllStackTraces().containsKey(thread), thread.join(Duration.ofMillis(5)));
            Observe.outcome("started twice", () -> thread.start());
            gate.release();
            thread.join();
            look(thread);
            Observe.show("its group", thread.getThreadGroup());

            Thread failing = kind.builder().name("failing-", 7)
                    .uncaughtExceptionHandler((who, what) ->
                            Observe.show("uncaught", who.getName(), what, who.isAlive()))
                    .start(() -> Integer.parseInt("x"));
            failing.join();
            kind.run(() -> {
                LockSupport.unpark(Thread.currentThread());
                LockSupport.park();
                long start = System.nanoTime();
                Thread.sleep(Duration.ofMillis(15));
                Observe.show("a permit is kept, and sleep is never short", System.nanoTime() - start >= 15_000_000);
                LockSupport.parkUntil(System.currentTimeMillis() + 2);
                LockSupport.parkNanos(-1);
                Observe.show("its own trace", Observe.ownFrames(Thread.currentThread().getStackTrace()));
            });
        }
    }
}
