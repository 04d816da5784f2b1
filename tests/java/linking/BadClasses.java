import static java.lang.constant.ConstantDescs.*;

import module java.base;

/** Truncated, malformed and unverifiable classes. */
public class BadClasses {
    static void define(String label, byte[] bytes) {
        Observe.outcome(label, () -> new BytesLoader().define(null, bytes));
    }

    static byte[] with(byte[] original, int offset, int value) {
        byte[] bytes = original.clone();
        ByteBuffer.wrap(bytes).putShort(offset, (short) value);
        return bytes;
    }

    /** Old classes have no stack maps, so their types are inferred. */
    static void verify(String label, Consumer<CodeBuilder> code) {
        for (int version : new int[] {49, 69}) {
            byte[] bytes = BytesLoader.withRun("Bad", version, code, ClassFile.StackMapsOption.DROP_STACK_MAPS);
            Observe.outcome(label + " in version " + version, () -> new BytesLoader().with("Bad", bytes).run("Bad"));
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] good = BytesLoader.bytesOf("Hello");
        define("whole", good);
        Set<String> errors = new TreeSet<>();
        for (int length = 0; length < good.length; length++) {
            try {
                errors.add(new BytesLoader().define(null, Arrays.copyOf(good, length)).toString());
            } catch (LinkageError error) {
                errors.add(error.getClass().getName());
            }
        }
        Observe.show("every truncation", errors);
        define("a byte too many", Arrays.copyOf(good, good.length + 1));
        define("magic", with(good, 0, 0xdead));
        define("too new", with(good, 6, 70));
        define("too old", with(good, 6, 44));
        define("preview", with(good, 4, 0xffff));
        define("no constants", with(good, 8, 0));
        define("unknown constant", with(good, 10, 0x6300));
        define("descriptor", BytesLoader.replace(good, "([Ljava/lang/String;)V", "([Ljava/lang/String;)Q"));
        define("method name", BytesLoader.replace(good, "main", "ma;n"));
        define("text", BytesLoader.replace(good, "world", "wor\u00ffd"));
        define("no code", BytesLoader.replace(good, "Code", "Coda"));
        define("no superclass", BytesLoader.replace(good, "java/lang/Object", "java/lang/Absent"));

        verify("a good method", code -> code.ldc("fine").areturn());
        verify("an int as an object", code -> code.iconst_1().areturn());
        verify("the wrong return", code -> code.return_());
        verify("no return", code -> code.aconst_null().pop());
        verify("half a long", code -> code.lconst_1().pop().pop().aconst_null().areturn());
        verify("an unset local", code -> code.aload(3).areturn());
        verify("a split long", code -> code.lconst_1().lstore(0).iconst_0().istore(1).lload(0).pop2().aconst_null()
                .areturn());
        verify("no constructor call", code -> code.new_(CD_Object).areturn());
        verify("the wrong constructor",
                code -> code.new_(CD_String).dup().invokespecial(CD_Object, INIT_NAME, MTD_void).areturn());
        verify("the wrong receiver", code ->
                code.ldc("a").invokevirtual(CD_Integer, "toString", MethodTypeDesc.of(CD_String)).areturn());
        verify("the wrong array", code -> code.iconst_1().newarray(TypeKind.INT).iconst_0().aaload().areturn());
        verify("throwing a string", code -> code.ldc("a").athrow());
        verify("another's clone", code ->
                code.ldc("a").invokevirtual(CD_Object, "clone", MethodTypeDesc.of(CD_Object)).areturn());
        verify("a branch with no stack map", code -> {
            Label end = code.newLabel();
            code.iconst_0().ifeq(end).nop().labelBinding(end).ldc("inferred").areturn();
        });
    }
}
