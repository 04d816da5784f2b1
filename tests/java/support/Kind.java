import module java.base;

/** The two kinds of thread, so that each check is written once. An exception in one ends the program. */
enum Kind {
    PLATFORM,
    VIRTUAL;

    Thread.Builder builder() {
        return this == PLATFORM ? Thread.ofPlatform() : Thread.ofVirtual();
    }

    Thread unstarted(Observe.Step step) {
        return builder().unstarted(() -> {
            try {
                step.run();
            } catch (Throwable thrown) {
                thrown.printStackTrace();
                Runtime.getRuntime().halt(70);
            }
        });
    }

    Thread start(Observe.Step step) {
        Thread thread = unstarted(step);
        thread.start();
        return thread;
    }

    void run(Observe.Step step) throws InterruptedException {
        start(step).join();
    }

    List<Thread> startAll(int count, Observe.Step step) {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            threads.add(start(step));
        }
        return threads;
    }

    static void joinAll(List<Thread> threads) throws InterruptedException {
        for (Thread thread : threads) {
            thread.join();
        }
    }
}
