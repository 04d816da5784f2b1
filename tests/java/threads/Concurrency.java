import module java.base;

/** java.util.concurrent, on both kinds of thread. */
public class Concurrency {
    static class Fibonacci extends RecursiveTask<Integer> {
        private static final long serialVersionUID = 1;
        final int n;

        Fibonacci(int n) {
            this.n = n;
        }

        @Override
        protected Integer compute() {
            if (n < 2) return n;
            ForkJoinTask<Integer> left = new Fibonacci(n - 1).fork();
            return new Fibonacci(n - 2).compute() + left.join();
        }
    }

    static void share(Kind kind) throws Exception {
        ConcurrentMap<Integer, Integer> counts = new ConcurrentHashMap<>();
        Queue<String> queue = new ConcurrentLinkedQueue<>();
        LongAdder adder = new LongAdder();
        ReadWriteLock lock = new ReentrantReadWriteLock();
        List<Integer> guarded = new ArrayList<>();
        AtomicInteger phases = new AtomicInteger();
        CyclicBarrier barrier = new CyclicBarrier(6, phases::incrementAndGet);
        Kind.joinAll(kind.startAll(6, () -> {
            for (int i = 0; i < 300; i++) {
                counts.merge(i % 50, 1, Integer::sum);
                queue.add("item" + i);
                adder.add(queue.remove().length());
                lock.writeLock().lock();
                guarded.add(i);
                lock.writeLock().unlock();
                if (i % 30 == 0) barrier.await();
            }
        }));
        Observe.show("shared", counts.size(), Set.copyOf(counts.values()), adder, guarded.size(), phases);
    }

    static void handOver(Kind kind) throws Exception {
        SynchronousQueue<int[]> queue = new SynchronousQueue<>();
        Thread producer = kind.start(() -> {
            for (int i = 0; i < 500; i++) queue.put(new int[] {i});
        });
        long sum = 0;
        for (int i = 0; i < 500; i++) sum += queue.take()[0];
        producer.join();
        Observe.show("handed over", sum, queue.poll(1, TimeUnit.MILLISECONDS));
    }

    static void execute(Kind kind) throws Exception {
        try (ExecutorService executor = Executors.newThreadPerTaskExecutor(kind.builder().factory())) {
            Observe.show("composed", CompletableFuture.supplyAsync(() -> 6, executor)
                    .thenCombineAsync(CompletableFuture.supplyAsync(() -> 7, executor), (a, b) -> a * b, executor)
                            .get());
            Observe.outcome("failed", () -> executor.submit(() -> Integer.parseInt("x")).get());
            Future<?> endless = executor.submit(() -> new SynchronousQueue<>().take());
            Observe.outcome("timed out", () -> endless.get(5, TimeUnit.MILLISECONDS));
            Observe.show("cancelled", endless.cancel(true), endless.state());
        }
        try (ScheduledExecutorService timer = Executors.newScheduledThreadPool(1, kind.builder().factory())) {
            Observe.show("scheduled", timer.schedule(() -> "later", 5, TimeUnit.MILLISECONDS).get());
        }
    }

    public static void main(String[] args) throws Exception {
        for (Kind kind : Kind.values()) {
            share(kind);
            handOver(kind);
            execute(kind);
        }
        try (ForkJoinPool pool = new ForkJoinPool(3)) {
            Observe.show("fork and join", pool.invoke(new Fibonacci(17)));
        }
    }
}
