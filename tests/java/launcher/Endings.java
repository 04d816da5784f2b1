import module java.base;

/** Ends in the way that its argument names, with a shutdown hook in place. */
public class Endings {
    public static void main(String[] args) throws Exception {
        Runtime runtime = Runtime.getRuntime();
        runtime.addShutdownHook(Kind.PLATFORM.unstarted(() -> {
            Kind.VIRTUAL.run(() -> Thread.sleep(5));
            Observe.outcome("the hook ran, too late for another", () -> runtime.addShutdownHook(new Thread()));
            if (args[0].equals("halt-in-hook")) runtime.halt(9);
        }));
        Thread removed = new Thread(() -> System.out.println("a removed hook ran"));
        runtime.addShutdownHook(removed);
        runtime.removeShutdownHook(removed);
        // Neither of these keeps the VM alive.
        Kind.VIRTUAL.start(() -> Thread.sleep(Long.MAX_VALUE));
        Thread.ofPlatform().daemon().start(() -> {
            while (true) Thread.yield();
        });

        Thread main = Thread.currentThread();
        Observe.Step outlive = () -> {
            main.join();
            Observe.show("outlived main", main.getState());
        };
        System.out.println("ready");
        switch (args[0]) {
            case "return" -> Kind.PLATFORM.start(outlive);
            case "throw" -> {
                Kind.PLATFORM.start(outlive);
                throw new IllegalStateException("from main", new IOException("its cause"));
            }
            case "throw-elsewhere" -> {
                Thread.ofPlatform().name("other").start(() -> Integer.parseInt("x"));
            }
            case "exit" -> System.exit(259);
            case "exit-virtual" -> Kind.VIRTUAL.run(() -> System.exit(4));
            case "halt" -> runtime.halt(5);
            case "halt-in-hook" -> System.exit(6);
            case "signal" -> Thread.sleep(Long.MAX_VALUE);
            default -> throw new IllegalArgumentException(args[0]);
        }
    }
}
