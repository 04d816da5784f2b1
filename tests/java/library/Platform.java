import module java.base;

/** What the VM tells the class library about itself and the process. */
public class Platform {
    public static void main(String[] args) throws Exception {
        for (String name : List.of("java.version", "java.home", "java.class.version", "java.specification.version",
                "java.vm.specification.name", "java.vm.specification.version", "java.vm.specification.vendor",
                "os.name",
                "os.arch", "file.encoding", "native.encoding", "stdout.encoding", "sun.boot.library.path",
                "java.library.path", "jdk.debug", "user.name")) {
            Observe.show(name, System.getProperty(name));
        }
        for (String name : List.of("java.vm.name", "java.vm.version", "java.vm.vendor", "java.vm.info")) {
            Observe.show(name, !System.getProperty(name, "").isEmpty());
        }
        Runtime runtime = Runtime.getRuntime();
        Observe.show("processors", runtime.availableProcessors());
        Observe.show("memory", 0 < runtime.freeMemory(), runtime.freeMemory() <= runtime.totalMemory(),
                runtime.totalMemory() <= runtime.maxMemory());
        long start = System.nanoTime();
        Observe.show("clocks", Math.abs(Instant.now().toEpochMilli() - System.currentTimeMillis()) < 60_000,
                System.nanoTime() >= start);
        Observe.show("environment", System.getenv("LC_ALL"), System.identityHashCode(null));
        Thread main = Thread.currentThread();
        Observe.show("main thread", main.getName(), main.getThreadGroup().getName(),
                main.getThreadGroup().getParent().getName(),
                main.getPriority(), main.isDaemon(), main.getContextClassLoader().getName());
        Observe.show("digest", HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(new byte[100])));
        Observe.show("random", UUID.randomUUID().version());
    }
}
