import java.util.concurrent.Semaphore;

/** Turns the events of {@code probes.c} on and off. With an argument, it loads that file as a mere library. */
public class Probed {
    static final int EXCEPTION = 58, EXCEPTION_CATCH = 59, METHOD_ENTRY = 65;
    static final RuntimeException FAILURE = new RuntimeException();
    static int first, second;

    static native String takeJournal();
    static native void listen(int event, Thread thread, boolean on);
    static native void awaitPop(int depth);
    static native void watch(String field, boolean on);
    static native void breakAt(int location, boolean on);
    static native void swallow(boolean throwsAgain);
    static native boolean offersLocals();

    static int twice(int value) {
        return value + value;
    }

    static void write(int value) {
        first = value;
        second = -value;
    }

    static void fail() {
        throw FAILURE;
    }

    static void inner(boolean isAwaited, boolean fails) {
        if (isAwaited) awaitPop(2);
        for (int index = 0; index < 50; index++) twice(index);
        if (fails) fail();
    }

    static void outer(boolean isAwaited, boolean fails) {
        inner(isAwaited, fails);
    }

    static void show(String title) {
        System.out.println(title + ": " + takeJournal());
    }

    static void watches() {
        write(1);
        watch("first", true);
        write(2);
        watch("second", true);
        write(3);
        watch("first", false);
        write(4);
        watch("second", false);
        write(5);
        show("watches");
    }

    static void breakpoints() {
        breakAt(0, true);
        breakAt(2, true);
        write(twice(1));
        breakAt(0, false);
        write(twice(2));
        breakAt(2, false);
        write(twice(3));
        breakAt(1, true);
        int forced = twice(4);
        breakAt(1, false);
        show("breakpoints " + forced);
    }

    static void pops() {
        outer(true, false);
        try {
            outer(true, true);
        } catch (RuntimeException expected) {
            outer(false, false);
        }
        show("pops");
    }

    /** One thread's events outlast another's, and no third has any. */
    static void entries() throws InterruptedException {
        Semaphore ready = new Semaphore(0), go = new Semaphore(0);
        Thread other = Thread.ofPlatform().start(() -> {
            ready.release();
            go.acquireUninterruptibly();
            twice(1);
        });
        ready.acquire();
        listen(METHOD_ENTRY, other, true);
        listen(METHOD_ENTRY, Thread.currentThread(), true);
        write(1);
        listen(METHOD_ENTRY, Thread.currentThread(), false);
        write(2);
        go.release();
        other.join();
        write(3);
        show("entries");
    }

    static void swallowed() {
        listen(EXCEPTION, null, true);
        listen(EXCEPTION_CATCH, null, true);
        swallow(false);
        try {
            fail();
        } catch (RuntimeException expected) {
            show("swallowed");
        }
        try {
            swallow(true);
        } catch (RuntimeException expected) {
            listen(EXCEPTION, null, false);
            listen(EXCEPTION_CATCH, null, false);
        }
        // HotSpot places a native method's throw in that method, and the specification in its caller.
        System.out.println("thrown again: " + takeJournal().replace("in swallow;", "in swallowed;"));
    }

    /** A frame that has had probes is compiled again once it needs none. */
    static void backToCompiled() {
        listen(METHOD_ENTRY, null, true);
        listen(METHOD_ENTRY, null, false);
        Thread self = Thread.currentThread();
        for (int rounds = 0; !WhiteBox.isFrameCompiled(self, 1); rounds++) {
            if (rounds > 100_000) throw new AssertionError("it is still interpreted");
        }
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments.length > 0) {
            System.load(arguments[0]);
            System.out.println("locals: " + offersLocals());
            return;
        }
        takeJournal();
        // Enough for a VM that compiles early.
        for (int round = 0; round < 100; round++) {
            write(round);
            outer(false, false);
        }
        pops();
        watches();
        breakpoints();
        entries();
        swallowed();
        if (Boolean.getBoolean("compiled")) backToCompiled();
    }
}
