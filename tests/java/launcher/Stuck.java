import module java.base;

/** Has a parked virtual thread and a deadlock between the two kinds, until its input ends. */
public class Stuck {
    static final Lock LOCK = new ReentrantLock();

    static void lockBoth(Object first, Object second, CyclicBarrier both) throws Exception {
        synchronized (first) {
            both.await();
            synchronized (second) {
                throw new AssertionError("there was no deadlock");
            }
        }
    }

    static void waitForEver() throws InterruptedException {
        new CountDownLatch(1).await();
    }

    static void start(Kind kind, String name, Thread.State state, Observe.Step step, List<Observe.Step> checks) {
        Thread thread = kind.unstarted(step);
        thread.setName(name);
        thread.setDaemon(true);
        thread.start();
        checks.add(() -> Observe.reach(thread, state));
    }

    public static void main(String[] args) throws Throwable {
        Object left = new Object();
        Object right = new Object();
        CyclicBarrier both = new CyclicBarrier(2);
        List<Observe.Step> checks = new ArrayList<>();
        start(Kind.VIRTUAL, "idle-virtual", Thread.State.WAITING, () -> waitForEver(), checks);
        start(Kind.VIRTUAL, "stuck-virtual", Thread.State.BLOCKED, () -> lockBoth(left, right, both), checks);
        start(Kind.PLATFORM, "stuck-platform", Thread.State.BLOCKED, () -> lockBoth(right, left, both), checks);
        for (String name : args) start(Kind.VIRTUAL, name, Thread.State.WAITING, () -> waitForEver(), checks);
        for (Observe.Step check : checks) check.run();
        LOCK.lock();
        System.out.println("ready");
        System.in.read();
        System.out.println("went on");
    }
}
