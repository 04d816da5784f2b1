import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;

/** The workloads on virtual threads. src/workload.rs defines them, and src/process.rs the protocol. */
final class Bench {
    /** Outlasts every round. */
    static final Duration LONG_TIME = Duration.ofSeconds(600);

    private static final int DEEP_THREADS = 50;

    record Round(long nanos, long result, long bytes, long[] wakes, long[] sleeps) {
        Round(long nanos, long result, long bytes) {
            this(nanos, result, bytes, new long[0], new long[0]);
        }

        static Round since(long start, long result) {
            return new Round(System.nanoTime() - start, result, 0);
        }

        String toJson(List<Long> work) {
            return "{\"nanos\":" + nanos + ",\"result\":" + result + ",\"bytes\":" + bytes
                    + ",\"wakes\":" + Arrays.toString(wakes) + ",\"sleeps\":" + Arrays.toString(sleeps)
                    + ",\"longest_wait\":" + Fairness.takeLongestWait() + ",\"mounts\":" + work + "}";
        }
    }

    public static void main(String[] args) throws Exception {
        Map<String, Long> counted = Fairness.carrierTimes();
        for (String line; (line = IO.readln()) != null; ) {
            int[] request = Arrays.stream(line.split(" ")).mapToInt(Integer::parseInt).toArray();
            FutureTask<Round> round = new FutureTask<>(() -> run(args[0], request[0], request[1]));
            Thread.startVirtualThread(round);
            Round finished = round.get();
            // Since the last reply, because a server works between its rounds.
            Map<String, Long> before = counted;
            counted = Fairness.carrierTimes();
            List<Long> work = new ArrayList<>();
            counted.forEach((carrier, time) -> work.add(time - before.getOrDefault(carrier, 0L)));
            IO.println(finished.toJson(work));
        }
    }

    private static Round run(String workload, int size, int repeats) throws Exception {
        if (size == 0 && repeats == 0) {
            // Only the carriers' times are wanted.
            return new Round(0, 0, 0);
        }
        long start = System.nanoTime();
        return switch (workload) {
            case "yield" -> Round.since(start, yields(size, repeats));
            case "spawn-batch" -> Round.since(start, spawnBatch(size));
            case "spawn-serial" -> Round.since(start, spawnSerial(size));
            case "skynet" -> Round.since(start, skynet(0, size));
            case "parked" -> parked(size, repeats);
            case "placement" -> placement(size, repeats);
            case "frames" -> frames(size, repeats, Bench::walk);
            case "traces" -> frames(size, repeats, Bench::trace);
            case "mount-events" -> mountEvents(size, repeats);
            case "suspend-all" -> Round.since(start, keepParked(size, repeats));
            case "breakpoints" -> Round.since(start, Debuggee.start(size, 0));
            case "steps" -> Round.since(start, Debuggee.start(1, size));
            case "ping-pong" -> Round.since(start, Sync.pingPong(size, repeats));
            case "fan-in" -> Round.since(start, Sync.fanIn(size, repeats));
            case "mutex" -> Round.since(start, Sync.mutex(size, repeats));
            case "monitor" -> Round.since(start, Sync.monitor(size, repeats));
            case "timers" -> Round.since(start, Sync.timers(size, repeats));
            case "lock-waiters" -> Sync.lockWaiters(size);
            case "echo" -> Round.since(start, Server.start(Server::echo));
            case "http" -> Round.since(start, Server.start(Server::answerHttp));
            case "idle" -> Round.since(start, Server.startIdle(size));
            case "park-ping-pong" -> Round.since(start, Handoffs.parkPingPong(size, repeats));
            case "wait-notify" -> Round.since(start, Handoffs.waitNotify(size, repeats));
            case "sieve" -> Round.since(start, Kernels.sieve(size));
            case "matrix" -> Round.since(start, Kernels.matrix(size));
            case "tree" -> Round.since(start, Kernels.tree(size));
            case "words" -> Round.since(start, Kernels.words(size));
            case "uneven" -> Round.since(start, uneven(size, repeats));
            case "deep" -> Round.since(start, deep(size, repeats));
            case "mixed" -> Round.since(start, Server.start(Server::answerMixed));
            case "wake-latency" -> Latency.round(size, repeats);
            case "streams" -> Round.since(start, Idioms.streams(size));
            case "exceptions" -> Round.since(start, Idioms.exceptions(size, repeats));
            case "pipeline" -> Round.since(start, Idioms.pipeline(size, repeats));
            default -> throw new IllegalArgumentException("Java has no workload " + workload);
        };
    }

    /** A virtual thread with a result: lighter than a Future. */
    abstract static class Task implements Runnable {
        private Thread thread;
        private long result;

        abstract long call() throws InterruptedException;

        @Override
        public final void run() {
            try {
                result = call();
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }

        final Task start() {
            thread = Thread.startVirtualThread(this);
            return this;
        }

        long join() throws InterruptedException {
            thread.join();
            return result;
        }
    }

    static long joinAll(Task[] tasks) throws InterruptedException {
        long sum = 0;
        for (Task task : tasks) {
            sum += task.join();
        }
        return sum;
    }

    private static long yields(int size, int repeats) throws InterruptedException {
        Task[] tasks = new Task[size];
        Arrays.setAll(tasks, _ -> new Task() {
            @Override
            long call() {
                return yieldRepeatedly(repeats);
            }
        }.start());
        return joinAll(tasks);
    }

    private static long yieldRepeatedly(int repeats) {
        long count = 0;
        for (; count < repeats; count++) {
            long since = Fairness.now();
            Thread.yield();
            Fairness.endWait(since);
        }
        return count;
    }

    private static long uneven(int size, int steps) throws InterruptedException {
        return joinAll(Sync.startAll(size, number -> {
            long state = number + 1;
            for (long phases = 256 / (1 + compute(state * 0x9E3779B97F4A7C15L, 3) % 64); phases > 0; phases--) {
                state = compute(state, steps);
                yieldRepeatedly(1);
            }
            return state;
        }));
    }

    private static long deep(int calls, int repeats) throws InterruptedException {
        return joinAll(Sync.startAll(DEEP_THREADS, _ -> waitBelow(calls, repeats)));
    }

    private static long waitBelow(int calls, int repeats) throws InterruptedException {
        return calls == 0 ? Sync.rally(repeats) + yieldRepeatedly(repeats) : waitBelow(calls - 1, repeats) + 1;
    }

    /** Starts a thread that sums a range. A range of one has no children. */
    private static Task startTree(int first, int leaves) {
        if (Fairness.CLOCKED) {
            return startClockedTree(first, leaves);
        }
        return new Task() {
            @Override
            long call() throws InterruptedException {
                return skynet(first, leaves);
            }
        }.start();
    }

    /** Clocks the thread's wait for its first run, and its joiner's wait after its end. */
    private static Task startClockedTree(int first, int leaves) {
        return new Task() {
            private final long startedAt = System.nanoTime();
            private long endedAt;

            @Override
            long call() throws InterruptedException {
                Fairness.endWait(startedAt);
                long sum = skynet(first, leaves);
                endedAt = System.nanoTime();
                return sum;
            }

            @Override
            long join() throws InterruptedException {
                long askedAt = System.nanoTime();
                long sum = super.join();
                Fairness.endWait(Math.max(askedAt, endedAt));
                return sum;
            }
        }.start();
    }

    private static long skynet(int first, int leaves) throws InterruptedException {
        if (leaves == 1) {
            return first;
        }
        int each = leaves / 10;
        Task[] children = new Task[10];
        for (int i = 0; i < children.length; i++) {
            children[i] = startTree(first + i * each, each);
        }
        return joinAll(children);
    }

    private static long spawnBatch(int size) throws InterruptedException {
        Task[] tasks = new Task[size];
        Arrays.setAll(tasks, i -> startTree(i, 1));
        return joinAll(tasks);
    }

    private static long spawnSerial(int size) throws InterruptedException {
        long sum = 0;
        for (int i = 0; i < size; i++) {
            sum += startTree(i, 1).join();
        }
        return sum;
    }

    /** Threads that wait at a gate and then work. */
    private static final class Crowd {
        private final Task[] tasks;
        private volatile boolean open;
        private long openedAt;

        /** Starts threads a batch at a time, and waits until each batch is at the gate. */
        Crowd(int size, int batch, int steps) throws InterruptedException {
            tasks = new Task[size];
            for (int first = 0; first < size; first += batch) {
                CountDownLatch arrived = new CountDownLatch(batch);
                for (int i = first; i < first + batch; i++) {
                    long seed = i;
                    tasks[i] = new Task() {
                        @Override
                        long call() {
                            arrived.countDown();
                            while (!open) {
                                LockSupport.park();
                            }
                            Fairness.endWait(openedAt);
                            return compute(seed, steps);
                        }
                    }.start();
                }
                arrived.await();
            }
        }

        long release() throws InterruptedException {
            openedAt = System.nanoTime();
            open = true;
            for (Task task : tasks) {
                LockSupport.unpark(task.thread);
            }
            return joinAll(tasks);
        }
    }

    private static Round parked(int size, int steps) throws InterruptedException, IOException {
        long before = footprint();
        long start = System.nanoTime();
        Crowd crowd = new Crowd(size, size, steps);
        long bytes = footprint() - before;
        long result = crowd.release();
        return new Round(System.nanoTime() - start, result, bytes);
    }

    private static Round placement(int size, int steps) throws InterruptedException {
        Crowd crowd = new Crowd(size, 1, steps);
        return Round.since(System.nanoTime(), crowd.release());
    }

    static long compute(long state, int steps) {
        for (int i = 0; i < steps; i++) {
            state ^= state << 13;
            state ^= state >>> 7;
            state ^= state << 17;
        }
        return Integer.toUnsignedLong((int) state);
    }

    /** Fetches a thread's frames {@code walks} times, and returns how many that made. */
    private interface Walker {
        long walk(Thread thread, int walks);
    }

    private static Round frames(int depth, int walks, Walker walker) throws InterruptedException {
        int ownFrames = (int) walkParked(0, 1, walker).result();
        return walkParked(depth - ownFrames, walks, walker);
    }

    private static Round walkParked(int calls, int walks, Walker walker) throws InterruptedException {
        Thread thread = Thread.startVirtualThread(() -> parkBelow(calls));
        while (thread.getState() != Thread.State.WAITING) {
            Thread.yield();
        }
        Round round = Round.since(System.nanoTime(), walker.walk(thread, walks));
        thread.interrupt();
        thread.join();
        return round;
    }

    private static void parkBelow(int calls) {
        if (calls > 0) {
            parkBelow(calls - 1);
        }
        while (!Thread.currentThread().isInterrupted()) {
            LockSupport.park();
        }
    }

    private static final List<Thread> KEPT = new ArrayList<>();

    /** Starts threads until {@code size} are parked for good. src/debugger.rs does the rest of the round. */
    private static long keepParked(int size, int calls) {
        while (KEPT.size() < size) {
            KEPT.add(Thread.startVirtualThread(() -> parkBelow(calls)));
        }
        for (Thread thread : KEPT) {
            while (thread.getState() != Thread.State.WAITING) {
                Thread.yield();
            }
        }
        return size;
    }

    private static Round mountEvents(int size, int repeats) throws InterruptedException {
        long before = countTransitions();
        Round round = Round.since(System.nanoTime(), yields(size, repeats));
        long events = countTransitions() - before;
        // A yield with nobody to yield to may stay mounted, but both JVMs must do much the same work.
        if (events < 1.98 * round.result()) {
            throw new IllegalStateException(events + " events for " + round.result() + " yields");
        }
        return round;
    }

    /** In agent/agent.c. The mounts and unmounts since its first call. */
    private static native long countTransitions();

    private static long trace(Thread thread, int walks) {
        long frames = 0;
        for (int i = 0; i < walks; i++) {
            frames += thread.getStackTrace().length;
        }
        return frames;
    }

    /** In agent/agent.c. */
    private static native long walk(Thread thread, int walks);

    /** The bytes of resident memory and page tables. */
    static long footprint() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("VmRSS:") || line.startsWith("VmPTE:"))
                .mapToLong(line -> 1024 * Long.parseLong(line.split("\\s+")[1]))
                .sum();
    }
}
