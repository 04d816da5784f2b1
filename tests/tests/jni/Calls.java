import module java.base;

/** Calls from Java to C and back, with each type of argument and result. */
public class Calls {
    static final List<String> TYPES =
        List.of("Boolean", "Byte", "Char", "Short", "Int", "Long", "Float", "Double", "Object", "Void");

    static native boolean echoBoolean(int way, Object target, Method method, Object object);
    static native byte echoByte(int way, Object target, Method method, Object object);
    static native char echoChar(int way, Object target, Method method, Object object);
    static native short echoShort(int way, Object target, Method method, Object object);
    static native int echoInt(int way, Object target, Method method, Object object);
    static native long echoLong(int way, Object target, Method method, Object object);
    static native float echoFloat(int way, Object target, Method method, Object object);
    static native double echoDouble(int way, Object target, Method method, Object object);
    static native Object echoObject(int way, Object target, Method method, Object object);
    static native void echoVoid(int way, Object target, Method method, Object object);
    static native Object construct(int way, Class<?> type);
    static native Object allocate(Class<?> type);
    static native boolean anyByteIsTrue();
    static native String describe(boolean z, byte b, char c, short s, int i, long j, Object l, Object none, float f1,
        double d1, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5, byte last);
    synchronized native Object runAndReturnSelf(Runnable runnable);

    // C always passes the arguments of `giveAll`. These take as many of them as they need.
    boolean giveBoolean(boolean z) { return z; }
    byte giveByte(boolean z, byte b) { return b; }
    char giveChar(boolean z, byte b, char c) { return c; }
    short giveShort(boolean z, byte b, char c, short s) { return s; }
    int giveInt(boolean z, byte b, char c, short s, int i) { return i; }
    long giveLong(boolean z, byte b, char c, short s, int i, long j) { return j; }
    float giveFloat() { return -1.5f; }
    double giveDouble() { return 1e300; }
    Object giveObject() { return "base"; }
    void giveVoid() { Observe.show("base"); }

    static boolean shareBoolean(boolean z) { return !z; }
    static byte shareByte() { return Byte.MIN_VALUE; }
    static char shareChar() { return '\uff21'; }
    static short shareShort() { return Short.MIN_VALUE; }
    static int shareInt() { return Integer.MIN_VALUE; }
    static long shareLong() { return Long.MIN_VALUE; }
    static float shareFloat() { return Float.MIN_VALUE; }
    static double shareDouble() { return -0.0; }
    static Object shareObject() { return null; }
    static void shareVoid() { Observe.show("shared"); }

    Object giveAll(boolean z, byte b, char c, short s, int i, long j, Object l, float f1, double d1, float f2, double d2,
            float f3, double d3, float f4, double d4, float f5, double d5, short last) {
        return shareAll(z, b, c, s, i, j, l, f1, d1, f2, d2, f3, d3, f4, d4, f5, d5, last);
    }

    static Object shareAll(boolean z, byte b, char c, short s, int i, long j, Object l, float f1, double d1, float f2,
            double d2, float f3, double d3, float f4, double d4, float f5, double d5, short last) {
        return new All(z, b, c, s, i, j, l, f1, d1, f2, d2, f3, d3, f4, d4, f5, d5, last);
    }

    record All(boolean z, byte b, char c, short s, int i, long j, Object l, float f1, double d1, float f2, double d2,
            float f3, double d3, float f4, double d4, float f5, double d5, short last) {}

    static class Overriding extends Calls implements Named {
        @Override int giveInt(boolean z, byte b, char c, short s, int i) { return -i; }
        @Override Object giveObject() { return "overriding"; }
        @Override void giveVoid() { throw new IllegalStateException("overriding"); }
    }

    interface Named {
        default Object name() { return "default"; }
    }

    public static void main(String[] arguments) throws Throwable {
        System.load(System.getProperty("library"));
        for (int way = 0; way < 9; way++) {
            String prefix = way < 6 ? "give" : "share";
            for (String type : TYPES) {
                echo(way, type, prefix + type);
            }
            echo(way, "Object", prefix + "All");
        }
        for (int way = 0; way < 3; way++) {
            Observe.show("constructed", construct(way, All.class));
        }
        Observe.show("interface", echoObject(0, new Overriding(), method(Named.class, "name"), null),
            echoInt(0, List.of(1, 2), method(List.class, "size"), null));
        Observe.outcome("null receiver", () -> echoInt(0, null, method(List.class, "size"), null));
        Observe.show("allocated", allocate(All.class).toString().replace('\0', '0'));
        for (Class<?> type : List.of(Number.class, Runnable.class, int[].class)) {
            Observe.outcome("allocated " + type, () -> allocate(type));
        }
        Observe.show("arguments", describe(true, (byte) -2, '\uffee', (short) -300, -4, 5L << 40, "seven", null,
            1.5f, 2.5, 3.5f, 4.5, 5.5f, 6.5, 7.5f, 8.5, 9.5f, 10.5, (byte) -11));
        Observe.show("any byte is true", anyByteIsTrue() == true);
        for (Kind kind : Kind.values()) {
            kind.run(Calls::callBack);
        }
    }

    static void callBack() {
        Calls calls = new Calls();
        Object self = calls.runAndReturnSelf(() -> {
            System.gc();
            Observe.show("called back", Thread.holdsLock(calls), Observe.ownFrames(new Error().getStackTrace()).subList(0, 3));
        });
        Observe.show("returned", self == calls, Thread.holdsLock(calls));
        Observe.outcome("endless", calls::recurse);
        Observe.show("afterwards", Thread.holdsLock(calls));
    }

    void recurse() {
        runAndReturnSelf(this::recurse);
    }

    static void echo(int way, String type, String name) {
        Observe.attempt(name + " " + way, () -> {
            try {
                return method(Calls.class, "echo" + type).invoke(null, way, new Overriding(), method(Calls.class, name), "object");
            } catch (InvocationTargetException thrown) {
                throw thrown.getCause();
            }
        });
    }

    static Method method(Class<?> type, String name) {
        return Stream.of(type.getDeclaredMethods()).filter(method -> method.getName().equals(name)).findAny().get();
    }
}
