import module java.base;

/** Threads that load, initialise and link the same things at once. */
public class RacingToLink {
    public static final AtomicInteger INITIALISED = new AtomicInteger();

    public static class Slow {
        static final int VALUE;

        static {
            INITIALISED.incrementAndGet();
            LockSupport.parkNanos(2_000_000);
            VALUE = 42;
        }

        static Object run() {
            Supplier<Integer> linkedOnce = () -> VALUE;
            return List.of(linkedOnce, linkedOnce.get());
        }
    }

    public static class Failing {
        static final int VALUE = 1 / (Slow.VALUE - 42);

        static Object run() {
            return VALUE;
        }
    }

    public static void main(String[] args) throws Exception {
        for (Kind kind : Kind.values()) {
            for (int round = 0; round < 3; round++) {
                BytesLoader loader = new BytesLoader().withCopies(Slow.class, Failing.class);
                Set<Object> results = ConcurrentHashMap.newKeySet();
                AtomicInteger failures = new AtomicInteger();
                CyclicBarrier start = new CyclicBarrier(6);
                Kind.joinAll(kind.startAll(6, () -> {
                    start.await();
                    results.add(loader.run(Slow.class.getName()));
                    try {
                        loader.run(Failing.class.getName());
                    } catch (ExceptionInInitializerError | NoClassDefFoundError expected) {
                        failures.incrementAndGet();
                    }
                }));
                Observe.show(kind.name(), INITIALISED.getAndSet(0), results.size(),
                        ((List<?>) results.iterator().next()).get(1), failures);
            }
        }
    }
}
