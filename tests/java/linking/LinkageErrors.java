/**
 * Clients that were compiled against one version of a class, and run against another. Each case's
 * loader gives out the class whose name ends in V2 under the name that ends in V1.
 */
public class LinkageErrors {
    public static class LibV1 {
        public static int gone, toInstance, toPrivate, toFinal, retyped;
        public int toStatic;

        public static void removed() {}
        public static void nowInstance() {}
        public void nowStatic() {}
        public static void nowPrivate() {}
        public static void nowNative() {}
    }

    public static class LibV2 {
        public int toInstance;
        private static int toPrivate;
        public static final int toFinal = Integer.parseInt("1");
        public static long retyped;
        public static int toStatic;

        public void nowInstance() {}
        public static void nowStatic() {}
        private static void nowPrivate() {}
        public static native void nowNative();
    }

    public static class Members {
        public static void field() { LibV1.gone++; }
        public static void fieldType() { LibV1.retyped++; }
        public static void instanceField() { LibV1.toInstance++; }
        public static void staticField() { new LibV1().toStatic++; }
        public static void privateField() { LibV1.toPrivate++; }
        public static void finalField() { LibV1.toFinal = 2; }
        public static void method() { LibV1.removed(); }
        public static void instanceMethod() { LibV1.nowInstance(); }
        public static void staticMethod() { new LibV1().nowStatic(); }
        public static void privateMethod() { LibV1.nowPrivate(); }
        public static void nativeMethod() { LibV1.nowNative(); }
        public static void methodReference() { Runnable _ = LibV1::removed; }
    }

    public static class AbstractV1 {}
    public abstract static class AbstractV2 {}
    public static class Instantiates { static Object run() { return new AbstractV1(); } }

    public static class FinalV1 {}
    public static final class FinalV2 {}
    public static class ExtendsFinal extends FinalV1 { static Object run() { return "ran"; } }

    public static class FinalMethodV1 { public void method() {} }
    public static class FinalMethodV2 { public final void method() {} }
    public static class Overrides extends FinalMethodV1 {
        @Override public void method() {}
        static Object run() { return "ran"; }
    }

    public static class KindV1 { public static Object make() { return 1; } }
    public interface KindV2 { static Object make() { return 2; } }
    public static class ExtendsInterface extends KindV1 { static Object run() { return "ran"; } }
    public static class CallsInterface { static Object run() { return KindV1.make(); } }

    public interface SealedV1 {}
    public sealed interface SealedV2 { record Only() implements SealedV2 {} }
    public static class NotPermitted implements SealedV1 { static Object run() { return "ran"; } }

    public static class CycleV1 {}
    public static class CycleV2 extends Circular {}
    public static class Circular extends CycleV1 { static Object run() { return "ran"; } }

    public interface Task { Object work(); }
    public static class UnfinishedV1 implements Task { @Override public Object work() { return 1; } }
    public static class UnfinishedV2 { public Object work() { return 2; } }
    public static class CallsStranger { static Object run() { Task task = new UnfinishedV1(); return task.work(); } }

    public interface GrownV1 { default Object added() { return 1; } }
    public interface GrownV2 { Object added(); }
    public static class Lacks implements GrownV1 { static Object run() { return new Lacks().added(); } }

    public interface Settled { default Object name() { return 1; } }
    public interface RivalV1 {}
    public interface RivalV2 { default Object name() { return 2; } }
    public static class Torn implements Settled, RivalV1 { static Object run() { return new Torn().name(); } }

    public static class UnrelatedV1 extends Exception {}
    public static class UnrelatedV2 {}
    public static class Throws { static Object run() throws Exception { throw new UnrelatedV1(); } }

    public static class Lazy {
        static Object run() { return Boolean.getBoolean("never") ? new AbstractV1() : "not needed"; }
    }

    /** The nest's host stays with the parent loader, so these classes are no nestmates. */
    static BytesLoader loader(Class<?> client, Class<?> newer) throws Exception {
        byte[] bytes = BytesLoader.replace(BytesLoader.bytesOf(newer.getName()), "V2", "V1");
        return new BytesLoader().withCopies(client).with(newer.getName().replace("V2", "V1"), bytes);
    }

    static void check(Class<?> client, Class<?> newer) {
        Observe.outcome(client.getSimpleName(), () -> loader(client, newer).run(client.getName()));
    }

    public static void main(String[] args) throws Exception {
        Class<?> members = loader(Members.class, LibV2.class).loadClass(Members.class.getName());
        for (String name : new String[] {"field", "fieldType", "instanceField", "staticField", "privateField",
                "finalField",
                "method", "instanceMethod", "staticMethod", "privateMethod", "nativeMethod", "methodReference"}) {
            Observe.outcome(name, () -> members.getMethod(name).invoke(null));
            Observe.outcome("  again", () -> members.getMethod(name).invoke(null));
        }
        Observe.attempt("a missing native is named", () -> LibV2.nowNative());
        check(Instantiates.class, AbstractV2.class);
        check(ExtendsFinal.class, FinalV2.class);
        check(Overrides.class, FinalMethodV2.class);
        check(ExtendsInterface.class, KindV2.class);
        check(CallsInterface.class, KindV2.class);
        check(NotPermitted.class, SealedV2.class);
        check(CallsStranger.class, UnfinishedV2.class);
        check(Lacks.class, GrownV2.class);
        check(Torn.class, RivalV2.class);
        check(Throws.class, UnrelatedV2.class);
        check(Circular.class, CycleV2.class);
        for (Class<?> client : new Class<?>[] {Lazy.class, Instantiates.class}) {
            Observe.attempt("class missing",
                    () -> new BytesLoader().withCopies(client).with(AbstractV1.class.getName(), null)
                    .run(client.getName()));
        }
    }
}
