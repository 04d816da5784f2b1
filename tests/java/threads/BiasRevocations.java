/** Loses biases in each way, with a class of locks for each. {@code BiasEvents} reads what it records. */
public class BiasRevocations {
    static final class Single {}

    static final class Held {}

    static final class Rebiased {}

    static final class Disabled {}

    static final class Waited {}

    static final class Deep {}

    static final class Orphaned {}

    static final class Queried {}

    static int touches;

    public static void main(String[] args) throws Exception {
        handOver(new Single());
        fromAnUnmountedOwner(new Held());
        handOver(many(Rebiased::new));
        for (int round = 0; round < 3; round++) {
            handOver(many(Disabled::new));
        }

        Object waited = new Waited();
        synchronized (waited) {
            waited.wait(1);
        }
        handOver(waited);
        enter(new Deep(), 100);

        Object orphaned = new Orphaned();
        Thread.ofPlatform().name("departed").start(() -> touch(orphaned)).join();
        System.gc();
        touch(orphaned);

        Object queried = new Queried();
        touch(queried);
        int hash = queried.hashCode();
        System.out.println("held: " + Thread.holdsLock(queried));
        synchronized (queried) {
            queried.notifyAll();
            System.gc();
            System.out.println("held: " + Thread.holdsLock(queried) + ", same hash: " + (hash == queried.hashCode()));
        }
        System.out.println("touches: " + touches);
    }

    static Object[] many(java.util.function.Supplier<Object> maker) {
        return java.util.stream.Stream.generate(maker).limit(25).toArray();
    }

    static void touch(Object... locks) {
        for (Object lock : locks) {
            synchronized (lock) {
                touches++;
            }
        }
    }

    static void handOver(Object... locks) throws InterruptedException {
        touch(locks);
        Thread.ofPlatform().name("breaker").start(() -> touch(locks)).join();
    }

    static void enter(Object lock, int times) {
        synchronized (lock) {
            if (times > 1) {
                enter(lock, times - 1);
            }
        }
    }

    static void fromAnUnmountedOwner(Object lock) throws InterruptedException {
        var release = new java.util.concurrent.Semaphore(0);
        Thread owner = Thread.ofVirtual().name("holder").start(() -> {
            synchronized (lock) {
                release.acquireUninterruptibly();
                touches++;
            }
        });
        while (!release.hasQueuedThreads() || owner.getState() != Thread.State.WAITING) {
            Thread.sleep(1);
        }
        Thread breaker = Thread.ofVirtual().name("virtual breaker").start(() -> touch(lock));
        while (breaker.getState() != Thread.State.BLOCKED) {
            Thread.sleep(1);
        }
        release.release();
        breaker.join();
    }
}
