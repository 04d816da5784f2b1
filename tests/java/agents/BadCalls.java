import module java.base;

/** Gives bad_calls.c threads in each condition to make its wrong calls on. */
public class BadCalls {
    static volatile boolean isOver;
    static int field;

    /** The agent knows these slots: the int is 0, the long 1 and 2, and the string 3. */
    static void parkWith(int number, long wide, String text) {
        while (!isOver) LockSupport.park();
    }

    public static void main(String[] args) throws Exception {
        for (Kind kind : Kind.values()) {
            isOver = false;
            Thread dead = kind.start(() -> {});
            dead.join();
            Thread parked = Observe.reach(kind.start(() -> parkWith(1, 2, "three")), Thread.State.WAITING);
            onThreads(kind.unstarted(() -> {}), dead, parked);
            isOver = true;
            LockSupport.unpark(parked);
            parked.join();
        }
        onClasses(int.class, int[].class);
        Observe.show("calls", calls());
    }

    static native void onThreads(Thread unstarted, Thread dead, Thread parked);

    static native void onClasses(Class<?> primitive, Class<?> array);

    static native int calls();
}
