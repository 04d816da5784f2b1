import module java.base;

/** StackOverflowError can be caught, whatever the recursion goes through and on any thread. */
public class StackOverflow {
    static final Object LOCK = new Object();
    static int entered;
    static int left;

    static int plain(int depth) {
        return plain(depth + 1) + 1;
    }

    static void locked() {
        synchronized (LOCK) {
            entered++;
            try {
                locked();
            } finally {
                left++;
            }
        }
    }

    static void throughAHandle(MethodHandle self) throws Throwable {
        self.invokeExact(self);
    }

    static void throughReflection(Method self) throws Throwable {
        try {
            self.invoke(null, self);
        } catch (InvocationTargetException wrapper) {
            throw wrapper.getCause();
        }
    }

    static int bounded(int depth) {
        if (depth > 0) return bounded(depth - 1) + 1;
        Thread.yield();
        return 0;
    }

    static void overflow() throws Exception {
        for (int i = 0; i < 2; i++) {
            try {
                plain(0);
            } catch (StackOverflowError error) {
                Observe.show("plain", error, error.getStackTrace().length, error.getStackTrace()[5].getMethodName());
            }
        }
        Observe.outcome("locked", () -> locked());
        Observe.show("unwound", entered == left, Thread.holdsLock(LOCK));
        MethodHandle handle = MethodHandles.lookup().findStatic(StackOverflow.class, "throughAHandle",
                MethodType.methodType(void.class, MethodHandle.class));
        Observe.outcome("handle", () -> throughAHandle(handle));
        Method method = StackOverflow.class.getDeclaredMethod("throughReflection", Method.class);
        Observe.outcome("reflection", () -> throughReflection(method));
        List<Object> itself = new ArrayList<>();
        itself.add(List.of(itself));
        Observe.outcome("library", () -> itself.hashCode());
        Observe.show("depth that must fit", bounded(3_000));
    }

    public static void main(String[] args) throws Exception {
        // If this class were first needed at the bottom of a stack, it could fail to initialise.
        new InvocationTargetException(null);
        overflow();
        for (Kind kind : Kind.values()) {
            kind.run(() -> overflow());
        }
        Thread roomy = new Thread(null, () -> Observe.show("a larger stack", bounded(100_000)), "roomy", 64 << 20);
        roomy.start();
        roomy.join();
    }
}
