import static java.lang.constant.ConstantDescs.*;

import module java.base;
import java.lang.classfile.instruction.DiscontinuedInstruction.JsrInstruction;
import java.lang.classfile.instruction.DiscontinuedInstruction.RetInstruction;

/** Instructions and constants that javac seldom or never writes. */
public class RareBytecodes {
    public static Object constant(MethodHandles.Lookup lookup, String name, Class<?> type, Object... arguments) {
        Observe.show("  bootstrap", name, type, arguments);
        if (name.equals("broken")) throw new IllegalStateException();
        return type == long.class ? (Object) 7L : null;
    }

    public static CallSite site(MethodHandles.Lookup lookup, String name, MethodType type) {
        Observe.show("  bootstrap", lookup.lookupClass(), name, type);
        return new ConstantCallSite(MethodHandles.constant(name.equals("fits") ? Object.class : String.class, name));
    }

    static void check(String label, int version, Consumer<CodeBuilder> code) {
        BytesLoader loader = new BytesLoader().with("Made", BytesLoader.withRun("Made", version, code));
        Observe.outcome(label, () -> loader.run("Made"));
        try {
            Observe.show("  again", loader.run("Made"));
        } catch (Throwable thrown) {
            Observe.show("  again", thrown.getClass());
        }
    }

    static CodeBuilder box(CodeBuilder code, ClassDesc primitive) {
        return code.invokestatic(CD_String, "valueOf", MethodTypeDesc.of(CD_String, primitive));
    }

    /** Pushes 1 to 4, shuffles, and returns the stack as the digits of a number, top first. */
    static void shuffle(String label, int height, Consumer<CodeBuilder> instruction) {
        check(label, 69, code -> {
            instruction.accept(code.iconst_1().iconst_2().iconst_3().iconst_4().nop());
            for (int i = 1; i < height; i++) {
                code.bipush(10).imul().iadd();
            }
            box(code, CD_int).areturn();
        });
    }

    public static void main(String[] args) {
        shuffle("swap", 4, CodeBuilder::swap);
        shuffle("pop2", 2, CodeBuilder::pop2);
        shuffle("dup_x1", 5, CodeBuilder::dup_x1);
        shuffle("dup_x2", 5, CodeBuilder::dup_x2);
        shuffle("dup2", 6, CodeBuilder::dup2);
        shuffle("dup2_x1", 6, CodeBuilder::dup2_x1);
        shuffle("dup2_x2", 6, CodeBuilder::dup2_x2);
        check("a long under a long", 69,
                code -> box(code.ldc(5L).ldc(1L << 40).dup2_x2().lsub().lmul(), CD_long).areturn());
        check("wide", 69, code -> box(code.ldc(2.5).dstore(300).iconst_1().istore(400).iinc(400, -3000)
                .iload(400).i2d().dload(300).dmul(), CD_double).areturn());
        check("goto_w", 69, code -> {
            Label end = code.newLabel();
            code.ldc("jumped").goto_w(end).labelBinding(end).areturn();
        });
        check("a boolean array keeps one bit", 69, code ->
                box(code.iconst_1().newarray(TypeKind.BOOLEAN).dup().iconst_0().iconst_2().bastore().iconst_0()
                .baload(), CD_int).areturn());
        check("subroutines, with a collection inside", 49, code -> {
            Label subroutine = code.newLabel();
            code.iconst_0().istore(0).with(JsrInstruction.of(subroutine))
                    .with(JsrInstruction.of(Opcode.JSR_W, subroutine));
            box(code.iload(0), CD_int).areturn();
            code.labelBinding(subroutine).astore(1).iinc(0, 21)
                    .invokestatic(ClassDesc.of("java.lang.System"), "gc", MTD_void)
                    .with(RetInstruction.of(1));
        });
        check("exit without enter", 69, code -> code.ldc("lock").monitorexit().aconst_null().areturn());
        check("locks released out of order", 69, code -> code.ldc("a").astore(0).ldc("b").astore(1)
                .aload(0).monitorenter().aload(1).monitorenter().aload(0).monitorexit().aload(1).monitorexit()
                        .aload(0).areturn());

        ClassDesc self = ClassDesc.of("RareBytecodes");
        check("a method type", 69, code -> code.ldc(MethodTypeDesc.of(CD_int, CD_String.arrayType())).areturn());
        check("a field's handle", 69, code -> code.ldc(
                MethodHandleDesc.ofField(DirectMethodHandleDesc.Kind.STATIC_GETTER, CD_Integer, "MAX_VALUE", CD_int))
                        .areturn());
        DirectMethodHandleDesc constant = ofConstantBootstrap(self, "constant", CD_Object, CD_Object.arrayType());
        ConstantDesc inner = DynamicConstantDesc.ofNamed(constant, "inner", CD_String);
        check("dynamic constants", 69, code ->
                box(code.ldc(DynamicConstantDesc.ofNamed(constant, "outer", CD_long, 1, 2L, 3f, 4d, "five", CD_List,
                inner)), CD_long).areturn());
        check("a null constant", 69, code -> code.ldc(inner).areturn());
        check("a broken constant", 69,
                code -> code.ldc(DynamicConstantDesc.ofNamed(constant, "broken", CD_Object)).areturn());
        DirectMethodHandleDesc site = ofCallsiteBootstrap(self, "site", CD_CallSite);
        DynamicCallSiteDesc fits = DynamicCallSiteDesc.of(site, "fits", MethodTypeDesc.of(CD_Object));
        check("each instruction is a call site", 69,
                code -> code.invokedynamic(fits).pop().invokedynamic(fits).areturn());
        check("a call site of the wrong type", 69, code ->
                code.invokedynamic(DynamicCallSiteDesc.of(site, "misfits", MethodTypeDesc.of(CD_Object))).areturn());
    }
}
