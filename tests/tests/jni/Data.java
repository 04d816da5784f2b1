import module java.base;

/** Fields, arrays, strings and buffers. */
public class Data {
    static boolean sharedBoolean = true;
    static byte sharedByte = -1;
    static char sharedChar = '\uff21';
    static short sharedShort = -3;
    static int sharedInt = -4;
    static volatile long sharedLong = Long.MIN_VALUE;
    static float sharedFloat = -6.5f;
    static double sharedDouble = 1e-300;
    static Object sharedObject = "shared";

    boolean ownBoolean;
    byte ownByte = 1;
    char ownChar = 'b';
    short ownShort = 3;
    volatile int ownInt = 4;
    long ownLong = 5L << 40;
    float ownFloat = 6.5f;
    double ownDouble = 7.5;
    Object ownObject;

    static native void swapFields(Data data);
    static native Object copyAndReverse(Object array);
    static native boolean commitThenAbort(int[] array);
    static native void region(int[] array, int start, int length, boolean isWrite);
    static native int[] newInts(int length);
    static native Object[] newObjects(int length, Class<?> type, Object initial);
    static native Object load(Object[] array, int index);
    static native void store(Object[] array, int index, Object value);
    static native String hexOfUtf(String string);
    static native int lengthOfBlankString();
    static native String copyString(String string, int way);
    static native String substring(String string, int start, int length, boolean isUtf);
    static native ByteBuffer wrap(long capacity);
    static native String inspect(Object buffer);

    static final int[][] RANGES = {{1, 2}, {3, 0}, {2, 2}, {-1, 1}, {0, -1}, {4, 0}, {Integer.MAX_VALUE, 2}};

    public static void main(String[] arguments) {
        System.load(System.getProperty("library"));
        Data data = new Data();
        swapFields(data);
        Observe.show("static", sharedBoolean, sharedByte, sharedChar, sharedShort, sharedInt, sharedLong, sharedFloat,
            sharedDouble, sharedObject);
        Observe.show("instance", data.ownBoolean, data.ownByte, data.ownChar, data.ownShort, data.ownInt, data.ownLong,
            data.ownFloat, data.ownDouble, data.ownObject);
        arrays();
        strings();
        buffers();
    }

    static void arrays() {
        Object[] arrays = {
            new boolean[] {true, true, false}, new byte[] {-1, 2, 3}, new char[] {'a', 'b', '\uff21'}, new short[] {-1, 2, 3},
            new int[] {-1, 2, 3}, new long[] {-1, 2, 3L << 40}, new float[] {-1, 2, 3}, new double[] {-1, 2, 3, 4}
        };
        for (Object array : arrays) {
            Observe.show("copied", Arrays.deepToString(new Object[] {copyAndReverse(array), array}).replace('\0', '0'));
        }
        int[] numbers = new int[3];
        Observe.show("released", commitThenAbort(numbers), numbers);
        for (int[] range : RANGES) {
            Observe.attempt("read", () -> region(numbers, range[0], range[1], false));
            Observe.attempt("write", () -> region(numbers, range[0], range[1], true));
        }
        for (int length : new int[] {0, 2, -1}) {
            Observe.attempt("ints", () -> newInts(length));
            Observe.attempt("objects", () -> newObjects(length, String.class, "each"));
        }
        Observe.outcome("too large", () -> newInts(Integer.MAX_VALUE));
        Object[] rows = newObjects(2, int[].class, null);
        for (int index = -1; index < 3; index++) {
            int at = index;
            Observe.attempt("store", () -> store(rows, at, numbers));
            Observe.attempt("load", () -> load(rows, at));
        }
        Observe.attempt("misfit", () -> store(new Number[2], 1, "text"));
        Observe.attempt("misfit row", () -> store(rows, 1, "text"));
        Observe.attempt("null", () -> store(rows, 0, null));
        Observe.show(rows.getClass().getName(), rows);
    }

    static void strings() {
        Observe.show("not constructed", lengthOfBlankString());
        for (String text : List.of("", "plain", "caf\u00e9\0!", "\u20ac\ud83d\ude00", "lone \ud83d")) {
            Observe.show("utf", hexOfUtf(text), IntStream.range(0, 3).allMatch(way -> copyString(text, way).equals(text)));
        }
        for (int[] range : RANGES) {
            Observe.attempt("region", () -> substring("a\u00e9c", range[0], range[1], false));
            Observe.attempt("utf region", () -> substring("a\u20acc", range[0], range[1], true));
        }
    }

    static void buffers() {
        ByteBuffer wrapped = wrap(6);
        Observe.show("wrapped", wrapped.isDirect(), wrapped.order(), StandardCharsets.UTF_8.decode(wrapped.duplicate()));
        Observe.attempt("negative", () -> wrap(-1));
        Observe.show("inspected", inspect(wrapped.slice(2, 3)), inspect(wrapped.asCharBuffer()),
            inspect(ByteBuffer.allocate(1)), inspect("text"));
    }
}
