import module java.base;

/** What a profiler hears of machine code as it comes and goes. With code.c. */
public class Code {
    static class Shape {
        int corners() {
            return 0;
        }
    }

    /** Loading it undoes the code that took every shape for a plain one. */
    static class Square extends Shape {
        @Override
        int corners() {
            return 4;
        }
    }

    static int hotCorners(Shape shape) {
        return shape.corners();
    }

    static int hotUnheard(int number) {
        return number + 1;
    }

    static void hotNeverCalled() {}

    public static void main(String[] args) throws Exception {
        Method corners = Code.class.getDeclaredMethod("hotCorners", Shape.class);
        Method unheard = Code.class.getDeclaredMethod("hotUnheard", int.class);
        Method neverCalled = Code.class.getDeclaredMethod("hotNeverCalled");

        listen(true);
        while (!WhiteBox.isMethodCompiled(corners)) hotCorners(new Shape());
        Observe.until(() -> isLoaded(corners));
        int stubs = stubs();
        listen(false);
        while (!WhiteBox.isMethodCompiled(unheard)) hotUnheard(1);
        Observe.show("heard while deaf", isLoaded(unheard));
        listen(true);
        regenerate();
        Observe.show("generated", isLoaded(corners), isLoaded(unheard), isLoaded(neverCalled));
        Observe.show("stubs, the same both ways", stubs > 0, stubs() == stubs);

        Class.forName("Code$Square").getDeclaredConstructor().newInstance();
        Observe.until(() -> !isLoaded(corners));
        regenerate();
        Observe.show("after an unload", unloads(), isLoaded(corners), isLoaded(unheard));
    }

    static native void listen(boolean on);

    /** Forgets all code, and asks for its events again. */
    static native void regenerate();

    static native boolean isLoaded(Method method);

    static native int stubs();

    static native int unloads();

    /** Nanoseconds, or an error code with a minus sign. */
    static native long processorTime(Thread thread);
}
