import module java.base;

/** Mutual exclusion, re-entry, wait and notify, within and between the kinds of thread. */
public class Monitors {
    private long count;
    private Integer slot;

    synchronized void add(int depth) {
        if (depth > 0) {
            add(depth - 1);
            return;
        }
        long before = count;
        if (before % 16 == 0) Thread.yield();
        count = before + 1;
    }

    synchronized void put(int value) throws InterruptedException {
        while (slot != null) wait();
        slot = value;
        notifyAll();
    }

    synchronized int take() throws InterruptedException {
        while (slot == null) wait();
        int value = slot;
        slot = null;
        notifyAll();
        return value;
    }

    static void waitReleasesEveryLevel(Kind kind) throws InterruptedException {
        Monitors box = new Monitors();
        Thread waiter = kind.start(() -> {
            synchronized (box) {
                synchronized (box) {
                    Observe.show("taken at depth", box.take());
                }
                Observe.show("still held", Thread.holdsLock(box));
            }
            Observe.show("released", !Thread.holdsLock(box));
        });
        Observe.reach(waiter, Thread.State.WAITING);
        box.put(3);
        waiter.join();
    }

    static void notifyWakesOne(Kind kind) throws InterruptedException {
        Object lock = new Object();
        AtomicInteger woken = new AtomicInteger();
        List<Thread> waiters = kind.startAll(3, () -> {
            synchronized (lock) {
                lock.wait();
                woken.incrementAndGet();
            }
        });
        for (Thread waiter : waiters) Observe.reach(waiter, Thread.State.WAITING);
        synchronized (lock) {
            lock.notify();
        }
        Observe.until(() -> woken.get() > 0);
        Thread.sleep(10);
        Observe.show("notify", woken);
        synchronized (lock) {
            lock.notifyAll();
        }
        Kind.joinAll(waiters);
        Observe.show("notifyAll", woken);
    }

    public static void main(String[] args) throws Exception {
        Monitors shared = new Monitors();
        List<Thread> threads = new ArrayList<>();
        AtomicLong received = new AtomicLong();
        Monitors box = new Monitors();
        for (Kind kind : Kind.values()) {
            threads.addAll(kind.startAll(4, () -> {
                for (int i = 0; i < 500; i++) shared.add(i % 3);
            }));
            threads.addAll(kind.startAll(2, () -> {
                for (int i = 0; i < 200; i++) box.put(1000 + i);
            }));
            threads.addAll(kind.startAll(2, () -> {
                for (int i = 0; i < 200; i++) received.addAndGet(box.take());
            }));
        }
        Kind.joinAll(threads);
        Observe.show("totals", shared.count, received);

        for (Kind kind : Kind.values()) {
            waitReleasesEveryLevel(kind);
            notifyWakesOne(kind);
            kind.run(() -> {
                Observe.attempt("wait without the lock", () -> box.wait());
                Observe.attempt("notify without the lock", () -> box.notify());
                synchronized (box) {
                    Observe.outcome("negative timeout", () -> box.wait(-1));
                    long start = System.nanoTime();
                    box.wait(20);
                    Observe.show("timed out", System.nanoTime() - start >= 20_000_000);
                    Observe.show("deep re-entry", reenter(box, 1000));
                }
            });
        }

        // Far more threads than carriers sleep with a lock held, and none can go on until all have.
        CountDownLatch all = new CountDownLatch(500);
        Kind.joinAll(Kind.VIRTUAL.startAll(500, () -> {
            synchronized (new Object()) {
                all.countDown();
                all.await();
            }
        }));
        Observe.show("monitors do not pin", all.getCount());
    }

    static int reenter(Object lock, int depth) {
        synchronized (lock) {
            return depth == 0 ? 0 : 1 + reenter(lock, depth - 1);
        }
    }
}
