import module java.base;

/** More threads than carriers wait for a class whose initialiser parks until they all do. */
public class ParkingInitialiser {
    static final int THREADS = 300;
    static final CountDownLatch ARRIVED = new CountDownLatch(THREADS);
    /** As a lambda inside Gate, it would wait for Gate itself. */
    static final Observe.Step NAP = () -> Thread.sleep(10);

    static class Gate {
        static final int VALUE;

        static {
            try {
                ARRIVED.await();
                Kind.VIRTUAL.run(NAP);
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
            VALUE = 1;
        }
    }

    public static void main(String[] args) throws Exception {
        AtomicInteger finished = new AtomicInteger();
        Kind.joinAll(Kind.VIRTUAL.startAll(THREADS, () -> {
            ARRIVED.countDown();
            finished.addAndGet(Gate.VALUE);
        }));
        Observe.show("finished", finished);
    }
}
