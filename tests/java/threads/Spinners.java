import module java.base;

/** Threads that never give way, as many as there are carriers, keep nothing else from running. */
public class Spinners {
    static volatile boolean isOver;

    static void beside(String label, int count, Observe.Step hog) throws InterruptedException {
        isOver = false;
        CountDownLatch started = new CountDownLatch(count);
        List<Thread> hogs = Kind.VIRTUAL.startAll(count, () -> {
            started.countDown();
            hog.run();
        });
        started.await();
        Kind.VIRTUAL.run(() -> {
            Thread.sleep(5);
            System.gc();
            Kind.VIRTUAL.run(() -> isOver = true);
        });
        Kind.joinAll(hogs);
        Observe.show(label, "the others ran");
    }

    static int recurse(int depth) {
        return depth == 0 || isOver ? 0 : recurse(depth - 1) + recurse(depth - 1);
    }

    public static void main(String[] args) throws Exception {
        int carriers = Integer.getInteger("jdk.virtualThreadScheduler.parallelism");
        beside("a loop", carriers, () -> {
            while (!isOver) {}
        });
        beside("calls with no loop", carriers, () -> recurse(200));
        beside("a loop in a monitor", carriers, () -> {
            synchronized (new Object()) {
                while (!isOver) Thread.onSpinWait();
            }
        });
        beside("pairs that wake each other", carriers, () -> {
            Semaphore ping = new Semaphore(0);
            Semaphore pong = new Semaphore(0);
            Kind.VIRTUAL.start(() -> {
                while (!isOver) {
                    ping.acquire();
                    pong.release();
                }
                pong.release();
            });
            while (!isOver) {
                ping.release();
                pong.acquire();
            }
            ping.release();
        });
    }
}
