import module java.base;

/** Traces of threads that mount, unmount, start and end are whole, and taking them stops nothing. */
public class TracesDuringChurn {
    static volatile boolean isOver;

    static void outer(Runnable pause, CountDownLatch started) {
        started.countDown();
        while (!isOver) inner(pause);
    }

    static void inner(Runnable pause) {
        pause.run();
    }

    public static void main(String[] args) throws Exception {
        CountDownLatch started = new CountDownLatch(5);
        List<Thread> threads = new ArrayList<>();
        threads.add(Kind.PLATFORM.start(() -> outer(Thread::onSpinWait, started)));
        threads.addAll(Kind.VIRTUAL.startAll(2, () -> outer(() -> LockSupport.parkNanos(1_000), started)));
        threads.addAll(Kind.VIRTUAL.startAll(2, () -> outer(() -> LockSupport.parkNanos(100_000), started)));
        AtomicInteger generations = new AtomicInteger();
        Thread parent = Kind.VIRTUAL.start(() -> {
            while (!isOver) Kind.VIRTUAL.run(() -> generations.incrementAndGet());
        });
        started.await();

        int broken = 0;
        for (int round = 0; round < 20; round++) {
            int before = generations.get();
            for (Thread thread : threads) {
                List<String> frames = Observe.ownFrames(thread.getStackTrace());
                if (Collections.frequency(frames, "TracesDuringChurn.outer") != 1
                        || !frames.getLast().startsWith("Kind.")) broken++;
            }
            if (!Thread.getAllStackTraces().containsKey(threads.getFirst())) broken++;
            Observe.until(() -> generations.get() > before);
        }
        isOver = true;
        Kind.joinAll(threads);
        parent.join();
        Observe.show("broken traces", broken);
    }
}
