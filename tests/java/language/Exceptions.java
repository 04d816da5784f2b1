import module java.base;

/** Handlers, finally, resources, and whole stack traces. */
public class Exceptions {
    record Resource(String name) implements AutoCloseable {
        @Override
        public void close() {
            throw new IllegalStateException("closing " + name);
        }
    }

    static class Custom extends RuntimeException {
        Custom(String message, boolean hasTrace) {
            super(message, null, true, hasTrace);
        }
    }

    static class Fragile {
        Fragile() {
            throw new Custom("from a constructor", true);
        }
    }

    @SuppressWarnings("finally")
    static int overridden() {
        try {
            throw new Error();
        } finally {
            return 2;
        }
    }

    static int kept() {
        int value = 1;
        try {
            return value;
        } finally {
            value++;
        }
    }

    static long descend(int depth, List<Integer> log) {
        try {
            return 1L + (depth == 0 ? 1 / depth : descend(depth - 1, log));
        } catch (IllegalStateException | IndexOutOfBoundsException wrong) {
            return -1;
        } finally {
            log.add(depth);
        }
    }

    static synchronized void throwHoldingALock() {
        throw new Custom("locked", false);
    }

    static Throwable deep(int depth) {
        return depth == 0 ? new Throwable() : deep(depth - 1);
    }

    static void print(Observe.Step step) {
        try {
            step.run();
        } catch (Throwable thrown) {
            thrown.printStackTrace(System.out);
        }
    }

    public static void main(String[] args) {
        Observe.show("finally", overridden(), kept());
        List<Integer> log = new ArrayList<>();
        print(() -> descend(3, log));
        Observe.show("unwound", log);
        print(() -> {
            try (Resource _ = new Resource("first"); Resource _ = new Resource("second")) {
                throw new IOException("body", new Error("cause"));
            }
        });
        print(Fragile::new);
        print(Exceptions::throwHoldingALock);
        Observe.show("lock released", !Thread.holdsLock(Exceptions.class));
        print(() -> Integer.parseInt("x"));
        print(() -> Stream.of(1, 0).map(n -> 1 / n).toList());
        print(() -> Exceptions.class.getDeclaredMethod("descend", int.class, List.class).invoke(null, 0, log));
        Throwable old = deep(2);
        print(() -> {
            throw old;
        });
        print(() -> {
            throw old.fillInStackTrace();
        });
        Observe.show("long traces are cut", deep(2000).getStackTrace().length);
        StackTraceElement top = deep(0).getStackTrace()[0];
        Observe.show("element", top.getClassLoaderName(), top.getModuleName(), top.getFileName(), top.isNativeMethod());
    }
}
