import module java.base;
import java.util.concurrent.StructuredTaskScope.Joiner;
import java.util.concurrent.StructuredTaskScope.Subtask;

/** Structured concurrency, which is a preview API. */
public class StructuredTasks {
    static final ScopedValue<String> REQUEST = ScopedValue.newInstance();

    static long sum(int first, int count) throws InterruptedException {
        if (count == 1) return first + REQUEST.get().length();
        try (var scope = StructuredTaskScope.open()) {
            Subtask<Long> left = scope.fork(() -> sum(first, count / 2));
            Subtask<Long> right = scope.fork(() -> sum(first + count / 2, count - count / 2));
            scope.join();
            return left.get() + right.get();
        }
    }

    static String forever() throws InterruptedException {
        Thread.sleep(Duration.ofDays(1));
        return "never";
    }

    public static void main(String[] args) throws Exception {
        Observe.show("a tree that inherits a value", ScopedValue.where(REQUEST, "abc").call(() -> sum(0, 200)));

        CountDownLatch started = new CountDownLatch(1);
        try (var scope = StructuredTaskScope.open()) {
            scope.fork(() -> {
                started.countDown();
                Observe.outcome("the sibling", () -> forever());
            });
            scope.fork(() -> {
                started.await();
                throw new IOException();
            });
            try {
                scope.join();
            } finally {
                scope.close();
            }
        } catch (StructuredTaskScope.FailedException failure) {
            Observe.show("one failed", failure.getCause());
        }

        try (var scope = StructuredTaskScope.open(Joiner.<String>anySuccessfulResultOrThrow())) {
            scope.fork(() -> forever());
            scope.fork(() -> "virtual: " + Thread.currentThread().isVirtual());
            Observe.show("the first", scope.join());
        }
        try (var scope = StructuredTaskScope.open(Joiner.<String>awaitAll(),
                config -> config.withTimeout(Duration.ofMillis(20)))) {
            scope.fork(() -> forever());
            Observe.outcome("a deadline", () -> scope.join());
        }
        try (var scope = StructuredTaskScope.open()) {
            Kind.VIRTUAL.run(() -> Observe.outcome("not the owner", () -> scope.fork(() -> 1)));
        }
        Observe.outcome("left open", () -> ScopedValue.where(REQUEST, "x").run(() -> StructuredTaskScope.open()));
    }
}
