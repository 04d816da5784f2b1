import module java.base;

/** Prints what a program observes, in a form that is the same on every run. */
final class Observe {
    interface Body {
        Object get() throws Throwable;
    }

    interface Step {
        void run() throws Throwable;
    }

    static void show(String label, Object... values) {
        StringBuilder line = new StringBuilder(label).append(':');
        for (Object value : values) {
            line.append(' ').append(text(value));
        }
        System.out.println(line);
    }

    /** Shows the result, or the exception with its message. */
    static void attempt(String label, Body body) {
        try {
            show(label, text(body.get()));
        } catch (Throwable thrown) {
            show(label, thrown);
        }
    }

    static void attempt(String label, Step step) {
        attempt(label, done(step));
    }

    /** Shows the result, or the classes of the exception and its causes: each VM words these its own way. */
    static void outcome(String label, Body body) {
        try {
            show(label, text(body.get()));
        } catch (Throwable thrown) {
            List<String> classes = new ArrayList<>();
            for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
                classes.add(cause.getClass().getName());
            }
            show(label, classes);
        }
    }

    static void outcome(String label, Step step) {
        outcome(label, done(step));
    }

    /** The methods of a trace that belong to the test programs. */
    static List<String> ownFrames(StackTraceElement[] trace) {
        List<String> names = new ArrayList<>();
        for (StackTraceElement frame : trace) {
            if (frame.getModuleName() == null) {
                names.add(frame.getClassName() + "." + frame.getMethodName());
            }
        }
        return names;
    }

    /** Waits for something that must happen. If it never does, the harness ends the program. */
    static void until(BooleanSupplier condition) throws InterruptedException {
        while (!condition.getAsBoolean()) {
            Thread.sleep(1);
        }
    }

    static Thread reach(Thread thread, Thread.State state) throws InterruptedException {
        until(() -> thread.getState() == state);
        return thread;
    }

    static void collectUntil(BooleanSupplier condition) throws InterruptedException {
        do {
            System.gc();
            Thread.sleep(5);
        } while (!condition.getAsBoolean());
    }

    private static Body done(Step step) {
        return () -> {
            step.run();
            return "done";
        };
    }

    private static String text(Object value) {
        if (value == null || !value.getClass().isArray()) {
            return String.valueOf(value);
        }
        String wrapped = Arrays.deepToString(new Object[] {value});
        return wrapped.substring(1, wrapped.length() - 1);
    }
}
