import java.util.concurrent.locks.LockSupport;

/** Does each thing that a recording has an event for, says so, and ends with its input. */
public class Recorded {
    static class Lock {}

    static final Lock LOCK = new Lock();

    public static void main(String[] args) throws Exception {
        Thread.ofVirtual().name("a\"b\\\n\0\u00e9\ud83e\uddf5\ud800").start(Recorded::waitInEachWay).join();

        Thread guest = Thread.ofVirtual().name("guest").unstarted(Recorded::enterAndWait);
        synchronized (LOCK) {
            guest.start();
            awaitState(guest, Thread.State.BLOCKED);
        }
        awaitState(guest, Thread.State.WAITING);
        synchronized (LOCK) {
            LOCK.notify();
        }
        guest.join();

        Thread.ofVirtual().name("pinned").start(Recorded::sleepPinned).join();
        Thread.ofVirtual().name("spinner").start(() -> spin(100)).join();
        System.gc();
        System.out.println("done");
        System.in.read();
        System.out.println("ended");
    }

    static void awaitState(Thread thread, Thread.State state) {
        while (thread.getState() != state) {
            Thread.yield();
        }
    }

    static void waitInEachWay() {
        LockSupport.parkNanos(LOCK, 2_000_000);
        sleep();
    }

    static void sleep() {
        try {
            Thread.sleep(3);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    static void enterAndWait() {
        synchronized (LOCK) {
            try {
                LOCK.wait();
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        }
    }

    static void sleepPinned() {
        try {
            Class<?> support = Class.forName("jdk.internal.vm.ContinuationSupport");
            support.getMethod("pinIfSupported").invoke(null);
            sleep();
            support.getMethod("unpinIfSupported").invoke(null);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static void spin(int depth) {
        if (depth > 0) {
            spin(depth - 1);
            return;
        }
        for (long end = System.nanoTime() + 200_000_000; System.nanoTime() < end; ) {}
    }
}
