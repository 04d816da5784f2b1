import java.lang.reflect.Executable;

/** What pirn-java answers under -XX:+WhiteBoxAPI. */
final class WhiteBox {
    static native String flag(String name);

    static native boolean isMethodCompiled(Executable method);

    static native boolean isFrameCompiled(Thread thread, int depth);

    static native boolean isFrameDeoptimized(Thread thread, int depth);

    static native long allocatedBytes(Runnable action);

    static native int lockEntries(Object object);
}
