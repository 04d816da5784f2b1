import module java.base;

/**
 * The program that {@link Director} debugs. Its main thread stays at a breakpoint, where the director has it start each
 * scene on another thread and report on that thread's frames.
 *
 * <p>A scene is a method of a class whose name ends in Scenes. Only those classes are compiled. Of their other methods,
 * each {@code inlined...} is always inlined, and each {@code called...} never.
 */
public class Stage {
    static final int WARM_TURNS = 3;

    /** Values that the compiler cannot take for constants. */
    static int seven = 7;
    static Object token = new Object();

    /** A scene's loop ends after so many turns, and counts them. */
    static volatile long turns, progress;
    /** Whether the warm-up is over. Scenes never test it, so they take the same path before and after. */
    static volatile boolean isLive;
    static int pauses;
    /** By one compiled run of the scene. */
    static long allocatedBytes;
    static Object escaped;
    /** A thread waits on it for ever, so its lock word stays an index into the table of monitors. */
    static final Object INFLATED = new Object();
    static Object[] ballast;

    private static Kind kind;
    private static Thread player;
    private static long result;
    private static final Semaphore CUE = new Semaphore(0);
    private static final List<Thread> RIVALS = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        kind = Kind.valueOf(args[0]);
        Thread waiter = Kind.PLATFORM.unstarted(() -> {
            synchronized (INFLATED) {
                while (true) INFLATED.wait();
            }
        });
        waiter.setDaemon(true);
        waiter.start();
        Observe.reach(waiter, Thread.State.WAITING);
        new WhiteBox();
        serve();
    }

    static void serve() {}

    /** Returns the thread that will play a scene, once that has run it often enough to compile it. */
    static Thread rehearse(String holder, String name) throws Exception {
        Method method = Class.forName(holder).getDeclaredMethod(name);
        MethodHandle scene = MethodHandles.lookup().unreflect(method);
        Runnable play = () -> {
            try {
                result = (long) scene.invokeExact();
            } catch (Throwable thrown) {
                throw new AssertionError(thrown);
            }
        };
        isLive = false;
        turns = WARM_TURNS;
        Semaphore isReady = new Semaphore(0);
        player = kind.start(() -> {
            for (int left = 2 * Integer.parseInt(WhiteBox.flag("CompileThreshold")); left > 0; left--) play.run();
            if (!WhiteBox.isMethodCompiled(method)) throw new AssertionError(name + " has not been compiled");
            allocatedBytes = WhiteBox.allocatedBytes(play);
            progress = pauses = 0;
            isLive = true;
            isReady.release();
            CUE.acquire();
            play.run();
        });
        isReady.acquire();
        return player;
    }

    static void cue() {
        CUE.release();
    }

    /** Returns the scene's result. A rival ends only if the scene has let go of its lock. */
    static long finish() throws InterruptedException {
        player.join();
        Kind.joinAll(RIVALS);
        RIVALS.clear();
        return result;
    }

    // For scenes.

    /** A place for a breakpoint. */
    static void pause() {}

    static int pauseAndCount() {
        pauses++;
        pause();
        return pauses;
    }

    static Object pauseAndMake() {
        Object made = new int[] {seven};
        pause();
        return made;
    }

    static void spin() {
        for (long turn = 0; turn < turns; turn++) progress = turn;
    }

    /** Waits for a second cue. */
    static void park() {
        if (isLive) CUE.acquireUninterruptibly();
    }

    static void await(Object lock) throws InterruptedException {
        if (isLive) lock.wait();
    }

    /** The stage is told to make reflective calls through the JDK's native method. */
    static void callFromNativeFrame(Method method) throws ReflectiveOperationException {
        method.invoke(null, (Object[]) null);
    }

    // For the director.

    /** Whether another thread has to wait for the lock. */
    static boolean keepsOut(Object lock) throws InterruptedException {
        Thread rival = Kind.PLATFORM.start(() -> {
            synchronized (lock) {}
        });
        RIVALS.add(rival);
        Observe.until(() -> rival.getState() == Thread.State.BLOCKED || !rival.isAlive());
        return rival.isAlive();
    }

    static void wake(Object lock) {
        synchronized (lock) {
            lock.notify();
        }
    }

    /** Revokes twenty biases. The first time, that makes a class's others expire, and the second ends them for good. */
    static void revokeBiasesOf(Class<?> type) throws Exception {
        List<Object> locks = new ArrayList<>();
        while (locks.size() < 20) locks.add(type.getDeclaredConstructor().newInstance());
        for (int thread = 0; thread < 2; thread++) {
            Kind.PLATFORM.run(() -> {
                for (Object lock : locks) {
                    synchronized (lock) {}
                }
            });
        }
    }

    static void collect() {
        System.gc();
    }

    /**
     * Returns whether there was any room. The VM keeps a margin for after an OutOfMemoryError, so one call is not enough.
     * Small arrays leave no gaps, so no later collection finds room by compacting.
     */
    static boolean fillHeap() {
        Object[] before = ballast;
        int length = 256;
        while (true) {
            try {
                Object[] more = new Object[length];
                more[0] = ballast;
                ballast = more;
            } catch (OutOfMemoryError full) {
                if (ballast != before) return true;
                if (length == 1) return false;
                length = 1;
            }
        }
    }
}
