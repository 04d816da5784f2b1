import module java.base;

/** OutOfMemoryError can be caught, again and again. Run with a small heap and little direct memory. */
public class OutOfMemory {
    static Object hoard(int length) {
        Object[] chain = null;
        while (true) chain = new Object[] {chain, new long[length]};
    }

    public static void main(String[] args) throws Exception {
        Observe.attempt("one huge array", () -> new long[1 << 28]);
        Observe.outcome("the largest array", () -> new long[Integer.MAX_VALUE]);
        Observe.attempt("many dimensions", () -> new long[1 << 14][1 << 14]);
        Observe.attempt("large objects", () -> hoard(100_000));
        for (Kind kind : Kind.values()) {
            kind.run(() -> Observe.outcome("small objects, " + kind, () -> hoard(100)));
        }
        Observe.show("and afterwards there is room", new byte[8 << 20].length);

        Observe.outcome("direct memory", () -> ByteBuffer.allocateDirect(8 << 20));
        long total = 0;
        for (int i = 0; i < 8; i++) total += ByteBuffer.allocateDirect(1 << 20).capacity();
        Observe.show("dropped buffers are freed", total);
    }
}
