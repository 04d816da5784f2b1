import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.LongAdder;

/** Plain Java, which runs on any JVM: many virtual threads wait, one is inspected, and all finish. */
public class VirtualThreads {
    private static final int THREADS = 100_000;

    public static void main(String[] args) throws InterruptedException {
        System.out.println("Java " + Runtime.version().feature() + " on " + System.getProperty("java.vm.name"));
        long start = System.nanoTime();
        CountDownLatch arrived = new CountDownLatch(THREADS);
        CountDownLatch gate = new CountDownLatch(1);
        LongAdder sum = new LongAdder();
        List<Thread> threads = new ArrayList<>();
        Thread.Builder builder = Thread.ofVirtual().name("worker-", 0);
        for (int i = 0; i < THREADS; i++) {
            int number = i;
            threads.add(builder.start(() -> {
                arrived.countDown();
                waitAt(gate);
                sum.add(number);
            }));
        }
        arrived.await();

        Thread first = threads.getFirst();
        System.out.printf("%,d virtual threads have started. %s is %s:%n", THREADS, first.getName(), first.getState());
        for (StackTraceElement frame : first.getStackTrace()) {
            System.out.println("    at " + frame);
        }

        gate.countDown();
        for (Thread thread : threads) {
            thread.join();
        }
        long millis = Duration.ofNanos(System.nanoTime() - start).toMillis();
        System.out.printf("All have finished, after %,d ms. Their numbers add up to %,d.%n", millis, sum.sum());
    }

    private static void waitAt(CountDownLatch gate) {
        try {
            gate.await();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
