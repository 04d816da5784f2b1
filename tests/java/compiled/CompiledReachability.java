import module java.base;

/** What keeps an object alive in compiled code, though the code has no more use for its fields. */
public class CompiledReachability {
    static final class Box {
        Object content;

        Box(Object content) {
            this.content = content;
        }
    }

    static boolean collects;
    static Object held;

    static boolean survives(WeakReference<?> reference) {
        if (collects) System.gc();
        return !reference.refersTo(null);
    }

    static boolean fenced() {
        Object object = new Object();
        boolean survived = survives(new WeakReference<>(object));
        Reference.reachabilityFence(object);
        return survived;
    }

    /** The box need never be made, but what it holds must live. */
    static boolean fencedInABox() {
        Box box = new Box(new Object());
        try {
            return survives(new WeakReference<>(box.content));
        } finally {
            Reference.reachabilityFence(box);
        }
    }

    static boolean locked() {
        Object object = new Object();
        WeakReference<?> reference = new WeakReference<>(object);
        synchronized (object) {
            return survives(reference);
        }
    }

    static boolean dropped() {
        return survives(new WeakReference<>(new Box(null)));
    }

    /** A referent that was loaded before a collection must be loaded again after it. */
    static boolean readTwice() {
        WeakReference<?> reference = new WeakReference<>(new Object());
        reference.get();
        survives(reference);
        return reference.get() != null;
    }

    /** Nor may a loop keep it, or it would never be cleared. */
    static void awaitClearing(WeakReference<?> reference, long rounds) {
        if (reference.get() == null) return;
        for (long i = 0; i != rounds && reference.get() != null; i++) {}
    }

    /** The collector must see a reference that does not escape. */
    static boolean clearedInPlace() {
        WeakReference<?> reference = new WeakReference<>(new Object());
        collect();
        return reference.get() == null;
    }

    static void collect() {
        if (collects) System.gc();
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 3_000; i++) {
            fenced();
            fencedInABox();
            locked();
            dropped();
            readTwice();
            clearedInPlace();
            awaitClearing(new WeakReference<>(i % 2 == 0 ? null : args), 2);
        }
        collects = true;
        Observe.show("kept", fenced(), fencedInABox(), locked());
        Observe.show("let go", !dropped(), !readTwice(), clearedInPlace());

        WeakReference<?> reference = new WeakReference<>(held = new Object());
        Thread waiter = Kind.PLATFORM.start(() -> awaitClearing(reference, -1));
        Thread.sleep(50);
        held = null;
        Observe.collectUntil(() -> !waiter.isAlive());
        Observe.show("cleared under a loop", reference.get());
    }
}
