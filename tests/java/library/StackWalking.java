import static java.lang.StackWalker.Option.*;

import module java.base;

/** StackWalker, on both kinds of thread. */
public class StackWalking {
    static final StackWalker WALKER = StackWalker.getInstance(RETAIN_CLASS_REFERENCE);

    static class Callee {
        static Class<?> caller() {
            return WALKER.getCallerClass();
        }
    }

    static List<StackWalker.StackFrame> own(StackWalker walker) {
        return walker.walk(frames -> frames.filter(frame -> !frame.getClassName().startsWith("java")).toList());
    }

    static void describe(long unused, String[] alsoUnused) {
        StackWalker.StackFrame top = own(WALKER).getFirst();
        Observe.show("top", top, top.getDeclaringClass(), top.getMethodType(), top.getByteCodeIndex(),
                top.isNativeMethod());
        Observe.show("plain", own(WALKER));
        Observe.show("reflection shown", own(StackWalker.getInstance(SHOW_REFLECT_FRAMES)).size() - own(WALKER).size());
        Observe.show("lambdas shown", own(StackWalker.getInstance(SHOW_HIDDEN_FRAMES)).stream()
                .anyMatch(frame -> frame.getClassName().contains("$$Lambda")));
    }

    /** Deep enough for several batches, and it parks between them. */
    static long count(int depth) {
        if (depth > 0) return count(depth - 1);
        return WALKER.walk(frames -> frames.peek(_ -> Thread.yield())
                .filter(frame -> frame.getMethodName().equals("count")).count());
    }

    public static void main(String[] args) throws Exception {
        Observe.show("main", WALKER.<Object>walk(Stream::toList));
        for (Kind kind : Kind.values()) {
            kind.run(() -> {
                StackWalking.class.getDeclaredMethod("describe", long.class, String[].class).invoke(null, 1, args);
                Supplier<Class<?>> throughALambda = Callee::caller;
                Observe.show("caller", Callee.caller(), throughALambda.get(),
                        Callee.class.getDeclaredMethod("caller").invoke(null));
                Observe.show("deep", count(300));
            });
        }
        Observe.outcome("classes not retained", () -> StackWalker.getInstance().getCallerClass());
        Observe.outcome("used too late", () -> WALKER.walk(frames -> frames).count());
        Observe.show("without methods", own(StackWalker.getInstance(DROP_METHOD_INFO)).getFirst().getClassName());
    }
}
