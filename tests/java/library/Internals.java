import module java.base;

/** The natives of the JDK's internal ConstantPool and Unsafe, whose packages must be opened to it. */
public class Internals {
    static volatile int count;

    static class Unloaded {
        static int shared;
        int own;

        static void run() {}
    }

    /** Its pool has each sort of constant. */
    static class Subject extends Thread {
        Object[] use(Runnable runnable) {
            Unloaded.run();
            runnable.run();
            Supplier<Object> supplier = Unloaded::new;
            return new Object[] {Unloaded.shared, 1 << 20, 1L << 40, 1.5f, 2.5, "caf\u00e9", supplier, int[].class, getName()};
        }
    }

    public static void main(String[] args) throws Throwable {
        constantPool();
        unsafe();
    }

    static void constantPool() throws Throwable {
        Method poolOf = Class.class.getDeclaredMethod("getConstantPool");
        poolOf.setAccessible(true);
        Observe.show("no pool", poolOf.invoke(int.class), poolOf.invoke(int[].class));
        // HotSpot crashes on a string of a class that has not been linked.
        Object pool = poolOf.invoke(new Subject().getClass());
        int size = (int) call(pool, "getSize");
        Observe.show("size", size);
        for (int index = 1; index < size; index++) {
            String tag = call(pool, "getTagAt", index).toString();
            if (tag.matches("FIELDREF|METHODREF")
                    && ((String[]) call(pool, "getMemberRefInfoAt", index))[0].endsWith("Unloaded")) {
                Observe.show("not loaded", call(pool, tag.equals("FIELDREF") ? "getFieldAtIfLoaded" : "getMethodAtIfLoaded", index),
                        call(pool, "getClassAtIfLoaded", call(pool, "getClassRefIndexAt", index)));
            }
        }
        // Each reader that may load a class comes before the one that may not.
        for (String reader : List.of("TagAt", "IntAt", "LongAt", "FloatAt", "DoubleAt", "UTF8At", "StringAt", "ClassAt",
                "ClassAtIfLoaded", "FieldAt", "FieldAtIfLoaded", "MethodAt", "MethodAtIfLoaded", "ClassRefIndexAt",
                "NameAndTypeRefIndexAt", "MemberRefInfoAt", "NameAndTypeRefInfoAt")) {
            for (int index = -1; index <= size; index++) {
                int at = index;
                Observe.attempt(reader + " " + index, () -> call(pool, "get" + reader, at));
            }
        }
    }

    static void unsafe() throws Throwable {
        Object unsafe = Class.forName("jdk.internal.misc.Unsafe").getMethod("getUnsafe").invoke(null);
        for (String name : List.of("shared", "own")) {
            Field field = Unloaded.class.getDeclaredField(name);
            for (String query : List.of("objectFieldOffset", "staticFieldOffset", "staticFieldBase")) {
                Observe.outcome(query + " " + name, () -> call(unsafe, query, field) != null);
            }
        }
        Observe.outcome("updater", () -> AtomicIntegerFieldUpdater.newUpdater(Internals.class, "count") != null);
        // Each VM throws something else.
        for (Class<?> type : List.of(int[].class, String.class)) {
            try {
                Observe.show("elements", (long) call(unsafe, "arrayBaseOffset", type) > 0);
            } catch (IllegalArgumentException | NoClassDefFoundError refusal) {
                Observe.show("no elements", type);
            }
        }
        String blank = (String) call(unsafe, "allocateInstance", String.class);
        Observe.outcome("length", () -> blank.length());
        Observe.outcome("charAt", () -> blank.charAt(0));
        Observe.outcome("equals", () -> blank.equals(""));
        Observe.outcome("is equalled", () -> "".equals(blank));
        Observe.show("itself", blank.equals(blank), blank.equals(null));
    }

    static Object call(Object target, String name, Object... arguments) throws Throwable {
        Class<?>[] types = new Class<?>[arguments.length];
        Arrays.setAll(types, index -> arguments[index] instanceof Integer ? int.class : arguments[index].getClass());
        try {
            return target.getClass().getMethod(name, types).invoke(target, arguments);
        } catch (InvocationTargetException thrown) {
            throw thrown.getCause();
        }
    }
}
