import module java.base;

/** As many virtual threads as the argument says park, are collected around, and finish. */
public class ManyThreads {
    static volatile boolean isOpen;
    static volatile Object garbage;

    public static void main(String[] args) throws Exception {
        int count = Integer.parseInt(args[0]);
        CountDownLatch arrived = new CountDownLatch(count);
        AtomicLong sum = new AtomicLong();
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) {
            int number = i;
            threads[i] = Thread.startVirtualThread(() -> {
                // Only this thread's stack refers to it.
                int[] own = {number};
                arrived.countDown();
                while (!isOpen) LockSupport.park();
                sum.addAndGet(own[0]);
            });
        }
        arrived.await();
        for (Thread thread : threads) {
            while (thread.getState() != Thread.State.WAITING) Thread.yield();
        }
        Observe.show("parked", count);

        System.gc();
        // This takes the place of anything that was wrongly freed.
        for (int i = 0; i < count; i++) garbage = new int[] {-1, -1};
        Observe.show("one of them", Observe.ownFrames(threads[count / 2].getStackTrace()));

        isOpen = true;
        for (Thread thread : threads) LockSupport.unpark(thread);
        for (Thread thread : threads) thread.join();
        Observe.show("finished", sum, sum.get() == (long) count * (count - 1) / 2);
    }
}
