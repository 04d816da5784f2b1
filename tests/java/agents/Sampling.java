import module java.base;

/** A profiler's view of threads in six conditions, before, during and after a suspension. With sampling.c. */
public class Sampling {
    /** Each is the name of a method that stays in that condition until the end. */
    static final Map<String, Thread.State> CONDITIONS = new TreeMap<>(Map.of(
            "computing", Thread.State.RUNNABLE, "interrupted", Thread.State.RUNNABLE, "inNative", Thread.State.RUNNABLE,
            "blocked", Thread.State.BLOCKED, "waiting", Thread.State.WAITING, "sleeping", Thread.State.TIMED_WAITING));

    final Object held = new Object();
    final Object signal = new Object();
    /** While it is set, each method returns soon, by the path on which it would otherwise stay. */
    volatile boolean isBrief = true;
    volatile boolean hasLeftNative;
    /** The loops end when their counts reach it. */
    volatile long limit;
    volatile long computed, computedInterrupted;
    volatile long waitMillis = 1, sleepMillis;

    void computing() {
        while (computed < limit) computed++;
    }

    void interrupted() {
        Thread.currentThread().interrupt();
        while (computedInterrupted < limit) computedInterrupted++;
    }

    void inNative() {
        spin(isBrief);
        hasLeftNative = true;
    }

    void blocked() {
        synchronized (held) {}
    }

    void waiting() throws InterruptedException {
        synchronized (signal) {
            signal.wait(waitMillis);
        }
    }

    void sleeping() {
        try {
            Thread.sleep(sleepMillis);
        } catch (InterruptedException e) {
            // The end.
        }
    }

    static Method method(String name) throws NoSuchMethodException {
        return Sampling.class.getDeclaredMethod(name);
    }

    void sample(Kind kind) throws Exception {
        isBrief = hasLeftNative = false;
        limit = Long.MAX_VALUE;
        sleepMillis = Duration.ofHours(1).toMillis();
        waitMillis = 0;
        Map<String, Thread> threads = new TreeMap<>();
        synchronized (held) {
            // Those that spin start last: on HotSpot they keep their carriers.
            for (String name : List.of("blocked", "waiting", "sleeping", "computing", "interrupted", "inNative")) {
                Method method = method(name);
                Thread thread = kind.start(() -> method.invoke(this));
                Observe.until(() -> has(thread, method) && thread.getState() == CONDITIONS.get(name));
                threads.put(name, thread);
            }
            awaitProgress();
            show(kind + " running", threads);

            threads.values().forEach(Sampling::suspend);
            long before = computed + computedInterrupted;
            awaitSpins();
            show(kind + " suspended", threads);
            Observe.show("Java code stood still", computed + computedInterrupted == before);

            threads.values().forEach(Sampling::resume);
            awaitProgress();
            show(kind + " resumed", threads);
        }
        limit = 0;
        suspend(threads.get("inNative"));
        stopSpinning();
        Thread.sleep(10);
        Observe.show("left native code while suspended", hasLeftNative);
        resume(threads.get("inNative"));
        synchronized (signal) {
            signal.notify();
        }
        threads.get("sleeping").interrupt();
        Kind.joinAll(List.copyOf(threads.values()));
    }

    void awaitProgress() throws InterruptedException {
        long first = computed, second = computedInterrupted;
        Observe.until(() -> computed > first && computedInterrupted > second);
        awaitSpins();
    }

    static void awaitSpins() throws InterruptedException {
        long before = spins();
        Observe.until(() -> spins() > before);
    }

    void show(String stage, Map<String, Thread> threads) throws NoSuchMethodException {
        for (String name : threads.keySet()) {
            Observe.show(stage + " " + name, has(threads.get(name), method(name)), check(threads.get(name)));
        }
    }

    public static void main(String[] args) throws Exception {
        for (Kind kind : Kind.values()) {
            new Sampling().sample(kind);
        }
    }

    static boolean has(Thread thread, Method method) {
        return depthOf(thread, method) >= 0;
    }

    /** Where the method is in the thread's trace, or -1. */
    static native int depthOf(Thread thread, Method method);

    /** Ends the process unless the count, the trace and each frame's location agree. Returns the thread's state. */
    static native String check(Thread thread);

    static native void suspend(Thread thread);

    static native void resume(Thread thread);

    static native void spin(boolean briefly);

    static native long spins();

    /** Returns once {@link #spin} has left its loop. */
    static native void stopSpinning();
}
