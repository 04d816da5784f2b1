import static java.lang.constant.ConstantDescs.*;

import module java.base;

/** Cases where a shortcut of the interpreter, or of its bindings, would show. */
public class Corners {
    static volatile boolean isDone;

    static BytesLoader made(Consumer<CodeBuilder> code) {
        return new BytesLoader().with("Made", BytesLoader.withRun("Made", 69, code));
    }

    static Throwable thrownBy(BytesLoader loader) {
        try {
            loader.run("Made");
            return null;
        } catch (Throwable thrown) {
            return thrown;
        }
    }

    public static void fail() {
        throw new IllegalStateException();
    }

    public static void churn() {
        for (int i = 0; i < 4; i++) {
            System.gc();
            Arrays.setAll(new Object[50_000], _ -> new int[] {-1});
        }
    }

    static WeakReference<Object> boundAndHot() throws Throwable {
        Object bound = new Object();
        MethodHandle handle = MethodHandles.identity(Object.class).bindTo(bound);
        for (int i = 0; i < 1000; i++) {
            Object _ = handle.invokeExact();
        }
        return new WeakReference<>(bound);
    }

    public static void main(String[] args) throws Throwable {
        BytesLoader missing = made(code -> code.new_(ClassDesc.of("Missing")).aconst_null().areturn());
        Throwable first = thrownBy(missing), second = thrownBy(missing);
        Observe.show("each failure to resolve is a new error", first, second, first != second);

        ClassDesc set = ClassDesc.of("java.util.HashSet");
        Observe.show("a receiver with only the method's own interface", thrownBy(made(code -> code
                .new_(set).dup().invokespecial(set, INIT_NAME, MTD_void)
                .invokeinterface(CD_List, "stream", MethodTypeDesc.of(ClassDesc.of("java.util.stream.Stream")))
                .areturn())));

        // The range ends just after its local stops being a reference, which its handler still reads.
        ClassDesc self = ClassDesc.of("Corners");
        Observe.show("a handler's local", made(code -> {
            java.lang.classfile.Label start = code.newLabel(), end = code.newLabel(), handler = code.newLabel();
            code.ldc("kept").ldc("!").invokevirtual(CD_String, "concat", MethodTypeDesc.of(CD_String, CD_String))
                    .astore(0)
                    .labelBinding(start).invokestatic(self, "fail", MTD_void).aconst_null().iconst_0().istore(0)
                    .labelBinding(end).areturn()
                    .labelBinding(handler).pop().invokestatic(self, "churn", MTD_void).aload(0).areturn()
                    .exceptionCatchAll(start, end, handler);
        }).run("Made"));

        WeakReference<Object> bound = boundAndHot();
        Observe.collectUntil(() -> bound.get() == null);
        Observe.show("a hot method handle lets go of what it is bound to");

        List<Thread> readers = Stream.generate(() -> Thread.startVirtualThread(() -> {
            ByteBuffer buffer = ByteBuffer.allocate(8);
            for (int i = 0; !isDone; i++) {
                buffer.getInt(0);
                if (i % 100_000 == 0) Thread.yield();
            }
        })).limit(16).toList();
        Thread.sleep(50);
        Arena.ofShared().close();
        isDone = true;
        for (Thread reader : readers) reader.join();
        Observe.show("an arena closes while other memory is read");
    }
}
