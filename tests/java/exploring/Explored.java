import java.io.FileInputStream;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.nio.channels.Pipe;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;

/** What an exploration controls, and what it refuses. The first argument names a scene. */
public class Explored {
    static int shared;
    static volatile boolean isSet;

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "writes" -> writes(Integer.parseInt(arguments[1]), Integer.parseInt(arguments[2]));
            case "hour" -> hour();
            case "seeded" -> seeded();
            case "waiters" -> waiters();
            case "collects" -> collects();
            case "library" -> library();
            case "spins" -> {
                while (!isSet) {}
            }
            case "computes" -> {
                while (true) {}
            }
            case "file" -> new FileInputStream("missing").close();
            case "path" -> Files.writeString(Path.of("written"), "text");
            case "pipe" -> Pipe.open();
            case "input" -> System.in.read();
            default -> throw new IllegalArgumentException(arguments[0]);
        }
    }

    static void write(int count) {
        for (int number = 0; number < count; number++) {
            shared = number;
        }
    }

    /** The sleep outlasts any stall, so only the writes and the other thread's end interleave. */
    static void writes(int own, int other) throws InterruptedException {
        new Thread(() -> write(other)).start();
        write(own);
        Thread.sleep(60_000);
    }

    static void hour() throws InterruptedException {
        Instant start = Instant.now();
        long startNanos = System.nanoTime();
        for (int second = 0; second < 3600; second++) {
            Thread.sleep(1000);
        }
        long byTheWall = Duration.between(start, Instant.now()).toSeconds();
        long steadily = Duration.ofNanos(System.nanoTime() - startNanos).toSeconds();
        if (byTheWall != 3600 || steadily != 3600) {
            throw new AssertionError(byTheWall + " and " + steadily);
        }
    }

    /** Each line differs from seed to seed. The exit makes the run the one shown. */
    static void seeded() throws InterruptedException {
        Runnable show = () -> {
            System.out.println(new Object().hashCode());
            System.out.println(ThreadLocalRandom.current().nextLong());
        };
        show.run();
        Thread.ofVirtual().start(show).join();
        System.out.println(System.nanoTime());
        System.out.println(Instant.now());
        System.out.println(new Random().nextLong());
        System.out.println(new SplittableRandom().nextLong());
        System.out.println(Math.random());
        System.exit(3);
    }

    /** Fails if a notification goes to the thread that began to wait last. */
    static void waiters() throws InterruptedException {
        Object monitor = new Object();
        for (String name : new String[] {"first", "last"}) {
            Thread.ofVirtual().name(name).start(() -> {
                synchronized (monitor) {
                    try {
                        monitor.wait();
                    } catch (InterruptedException exception) {
                        return;
                    }
                }
                if (name.equals("last")) {
                    throw new IllegalStateException();
                }
            });
            Thread.sleep(Duration.ofMinutes(1));
        }
        synchronized (monitor) {
            monitor.notify();
        }
        Thread.sleep(Duration.ofMinutes(1));
    }

    static void collects() throws InterruptedException {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        WeakReference<Object> reference = new WeakReference<>(new byte[1 << 20], queue);
        Thread collecting = Thread.ofPlatform().start(System::gc);
        if (queue.remove() != reference) {
            throw new AssertionError();
        }
        collecting.join();
    }

    static void library() throws Exception {
        CompletableFuture<Integer> sum =
                CompletableFuture.supplyAsync(() -> IntStream.range(0, 8).parallel().sum());
        String text = sum.thenApplyAsync(number -> String.format("%,d", 1000 * number)).get();
        if (!text.matches("28.000")) {
            throw new AssertionError(text);
        }
    }
}
