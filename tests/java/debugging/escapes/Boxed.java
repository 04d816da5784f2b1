import module java.base;

/** The answers of {@link WhiteBox} about the calling thread, and its refusals. */
public class Boxed {
    static Object kept;

    /** Depth 0 is the native method. */
    static boolean isOwnFrameCompiled() {
        return WhiteBox.isFrameCompiled(Thread.currentThread(), 1);
    }

    public static void main(String[] args) throws Exception {
        Observe.outcome("flags", () -> Stream.of("CompileThreshold", "WhiteBoxAPI", "Absent").map(WhiteBox::flag).toList());
        Method method = Boxed.class.getDeclaredMethod("isOwnFrameCompiled");
        Observe.show("cold", WhiteBox.isMethodCompiled(method), isOwnFrameCompiled());
        for (int call = 0; call < 100; call++) isOwnFrameCompiled();
        Observe.show("hot", WhiteBox.isMethodCompiled(method), isOwnFrameCompiled());
        Observe.outcome("too deep", () -> WhiteBox.isFrameCompiled(Thread.currentThread(), 1000));
        Observe.outcome("negative", () -> WhiteBox.isFrameDeoptimized(Thread.currentThread(), -1));
        Observe.outcome("not started", () -> WhiteBox.isFrameCompiled(new Thread(), 0));
        Observe.outcome("null", () -> WhiteBox.lockEntries(null));

        // Neither collections nor the neighbours on a carrier disturb a count.
        Runnable allocate = () -> {
            for (int count = 0; count < 100_000; count++) kept = new long[10];
        };
        allocate.run();
        for (Kind kind : Kind.values()) {
            Set<Long> counts = new ConcurrentSkipListSet<>();
            Kind.joinAll(kind.startAll(6, () -> counts.add(WhiteBox.allocatedBytes(allocate))));
            Observe.show("bytes", counts);
        }
    }
}
