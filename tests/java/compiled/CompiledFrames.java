import module java.base;

/** Whatever reads a stack sees inlined frames, and gets the same answer cold and hot. */
public class CompiledFrames {
    static final StackWalker WALKER = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);
    static final ScopedValue<Integer> NUMBER = ScopedValue.newInstance();

    static final class Caller {
        static Class<?> ask() {
            return Callee.caller();
        }

        static Class<?> lookUp() {
            return MethodHandles.lookup().lookupClass();
        }
    }

    static final class Callee {
        static Class<?> caller() {
            return WALKER.getCallerClass();
        }
    }

    static Object outer(int probe, int[] array) {
        return middle(probe, array);
    }

    static synchronized Object middle(int probe, int[] array) {
        return inner(probe, array);
    }

    static Object inner(int probe, int[] array) {
        return switch (probe) {
            case 0 -> new Throwable();
            case 1 -> Thread.currentThread().getStackTrace();
            case 2 -> walk();
            case 3 -> Caller.ask();
            case 4 -> Caller.lookUp();
            default -> array[probe - 5];
        };
    }

    static Object walk() {
        return WALKER.walk(frames -> frames.limit(4)
                .map(frame -> frame.getMethodName() + "@" + frame.getByteCodeIndex())
                .toList());
    }

    static String describe(Object seen) {
        if (seen instanceof Throwable thrown) return thrown + " " + describe(thrown.getStackTrace());
        if (!(seen instanceof StackTraceElement[] trace)) return seen.toString();
        StringBuilder text = new StringBuilder();
        for (StackTraceElement frame : trace) {
            if (frame.getModuleName() == null) text.append(frame).append(' ');
        }
        return text.toString();
    }

    static void probeAll() {
        Set<String> answers = new LinkedHashSet<>();
        for (int i = 0; i < 300; i++) {
            for (int probe = 0; probe < 7; probe++) {
                try {
                    // Only compiled code meets the null.
                    answers.add(describe(outer(probe, i < 290 ? new int[1] : null)));
                } catch (RuntimeException thrown) {
                    answers.add(describe(thrown));
                }
            }
        }
        answers.forEach(answer -> Observe.show("seen", answer));
    }

    static void waitOuter(Semaphore permits) {
        waitInner(permits);
    }

    static void waitInner(Semaphore permits) {
        permits.acquireUninterruptibly();
    }

    static int plunge(int depth) {
        return ScopedValue.where(NUMBER, depth).call(() -> plunge(depth + 1) + 1);
    }

    static int rebound(int number, boolean overflows) {
        return ScopedValue.where(NUMBER, number).call(() -> {
            int inner = ScopedValue.where(NUMBER, NUMBER.get() + 1).call(() -> {
                Thread.yield();
                return NUMBER.get();
            });
            try {
                if (overflows) plunge(0);
            } catch (StackOverflowError _) {
                // The VM may now have to find the bindings in the frames.
            }
            return inner - NUMBER.get();
        });
    }

    public static void main(String[] args) throws Exception {
        for (Kind kind : Kind.values()) {
            kind.run(CompiledFrames::probeAll);

            Semaphore permits = new Semaphore(2_000);
            Thread waiter = kind.start(() -> {
                for (int i = 0; i <= 2_000; i++) waitOuter(permits);
            });
            Observe.until(permits::hasQueuedThreads);
            Observe.show("parked", describe(waiter.getStackTrace()));
            permits.release();
            waiter.join();

            kind.run(() -> {
                int right = 0;
                for (int i = 1; i <= 2_000; i++) right += rebound(i, i % 1_000 == 0) == 1 ? 1 : 0;
                Observe.show("scoped values", right, NUMBER.isBound());
            });
        }
    }
}
