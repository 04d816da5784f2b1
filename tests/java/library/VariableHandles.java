import module java.base;

/** VarHandles on fields, arrays, byte views and memory outside the heap. */
public class VariableHandles {
    static long shared = 1;
    byte before = 1;
    byte small = 2;
    byte after = 3;
    char letter = 'a';
    boolean flag;
    int number;
    double real = -0.0;
    String text = "a";
    final int fixed = 4;

    static VarHandle field(String name) throws ReflectiveOperationException {
        return MethodHandles.lookup().unreflectVarHandle(VariableHandles.class.getDeclaredField(name));
    }

    public static void main(String[] args) throws Throwable {
        VariableHandles object = new VariableHandles();
        VarHandle number = field("number");
        number.setRelease(object, 5);
        Observe.show("int", number.getAcquire(object), number.compareAndSet(object, 4, 6),
                number.compareAndSet(object, 5, 6),
                number.compareAndExchange(object, 0, 7), number.getAndAdd(object, 10),
                number.getAndBitwiseXor(object, 3),
                number.getAndSet(object, -1), number.getOpaque(object));
        Observe.show("narrow", field("small").getAndAdd(object, (byte) 127), object.before, object.small, object.after,
                field("letter").compareAndExchange(object, 'a', '☃'), object.letter,
                field("flag").getAndBitwiseOr(object, true), object.flag);
        Observe.show("by bits", field("real").compareAndSet(object, 0.0, 1.0), field("real").getAndAdd(object, 2.5),
                object.real);
        VarHandle text = field("text");
        Observe.show("by identity", text.compareAndSet(object, new String("a"), "b"), text.getAndSet(object, "c"),
                object.text);
        Observe.show("static", (long) field("shared").getAndAdd(1L << 40), shared);
        Observe.show("as a handle", number.toMethodHandle(VarHandle.AccessMode.GET_VOLATILE).invoke(object));
        Observe.outcome("final", () -> field("fixed").set(object, 1));
        Observe.outcome("wrong value", () -> text.set(object, (Object) 1));
        Observe.outcome("wrong type", () -> number.set(object, 1L));
        Observe.outcome("null", () -> number.get((VariableHandles) null));
        VarHandle.fullFence();

        VarHandle element = MethodHandles.arrayElementVarHandle(Object[].class);
        Object[] strings = new String[2];
        Observe.show("element", element.compareAndSet(strings, 1, null, "x"), strings);
        Observe.outcome("store", () -> element.setVolatile(strings, 0, 1));
        Observe.attempt("bounds", () -> element.get(strings, 2));
        byte[] bytes = new byte[11];
        MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN).set(bytes, 3, 0x0102030405060708L);
        Observe.show("view", bytes, ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).getInt(5));

        int[] many = new int[300];
        Arrays.setAll(many, index -> index * 0x01020305);
        ByteBuffer wide = ByteBuffer.allocateDirect(1200);
        wide.asIntBuffer().put(many);
        Observe.show("swapped in parts", wide.hashCode());

        ByteBuffer direct = ByteBuffer.allocateDirect(16).put(bytes).flip();
        short[] swapped = new short[5];
        direct.asShortBuffer().get(swapped);
        Observe.show("direct", direct.getLong(3), swapped);
        for (Arena arena : List.of(Arena.ofConfined(), Arena.ofShared())) {
            MemorySegment segment = arena.allocate(16, 8).fill((byte) 1);
            Observe.show("segment", ValueLayout.JAVA_INT.varHandle().getAndAdd(segment, 4L, 2),
                    segment.toArray(ValueLayout.JAVA_INT));
            arena.close();
            Observe.attempt("closed", () -> segment.get(ValueLayout.JAVA_INT, 0));
        }
    }
}
