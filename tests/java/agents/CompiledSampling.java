import module java.base;

/** {@link Sampling}, with each thread's method compiled before it is called. With sampling.c and code.c. */
public class CompiledSampling extends Sampling {
    /** Takes every path that the threads will, and comes back. */
    void warmUp() throws Exception {
        Code.listen(false);
        for (int left = 2 * Integer.parseInt(WhiteBox.flag("CompileThreshold")); left > 0; left--) {
            for (String name : CONDITIONS.keySet()) {
                limit = Math.max(computed, computedInterrupted) + 3;
                method(name).invoke(this);
                Thread.interrupted();
            }
        }
        Code.listen(true);
        Code.regenerate();
    }

    @Override
    void sample(Kind kind) throws Exception {
        warmUp();
        super.sample(kind);
    }

    @Override
    void show(String stage, Map<String, Thread> threads) throws NoSuchMethodException {
        super.show(stage, threads);
        for (String name : threads.keySet()) {
            Thread thread = threads.get(name);
            if (!Code.isLoaded(method(name))) throw new AssertionError(stage + ": no CompiledMethodLoad for " + name);
            if (!WhiteBox.isFrameCompiled(thread, depthOf(thread, method(name)))) {
                throw new AssertionError(stage + ": the frame of " + name + " is not compiled");
            }
        }
    }

    public static void main(String[] args) throws Exception {
        for (Kind kind : Kind.values()) {
            new CompiledSampling().sample(kind);
        }
    }
}
