/** Threads for a debugger to stop and step. src/debugger/stops.rs names the class and its loop. */
final class Debuggee {
    private static volatile long state = 1;

    static long start(int threads, int steps) {
        for (int i = 0; i < threads; i++) {
            Thread.startVirtualThread(() -> work(steps));
        }
        return threads;
    }

    private static void work(int steps) {
        while (true) {
            state = Bench.compute(state | 1, steps);
            Thread.yield();
        }
    }
}
