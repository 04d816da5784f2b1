import module java.base;

/** What classes say of themselves, and reflective calls and field access. */
public class Reflection {
    public static class Sample<T extends Comparable<T>> extends AbstractList<T> implements RandomAccess {
        static final long CONSTANT = 5;
        protected static volatile String shared = "shared";
        private final int fixed;
        public transient Map<String, ? extends T[]> generic;
        byte small;

        public Sample() {
            this(1);
        }

        private Sample(int fixed) {
            this.fixed = fixed;
        }

        @Override
        public T get(int index) throws IndexOutOfBoundsException {
            throw new IndexOutOfBoundsException(index);
        }

        @Override
        public synchronized int size() {
            return fixed;
        }

        static double widen(long whole, double fraction, String... rest) {
            return whole + fraction + rest.length;
        }
    }

    static List<String> sorted(Object[] members) {
        return Stream.of(members).map(Object::toString).sorted().toList();
    }

    public static void main(String[] args) throws Exception {
        class Local {}
        Class<?> anonymous = new Object() {}.getClass();
        for (Class<?> type : List.of(Sample.class, Local.class, anonymous, Map.Entry.class, int.class, void.class,
                int[][].class, Sample[].class, Thread.State.class, Override.class, Object.class)) {
            Observe.show(type.getName(), type.getSimpleName(), type.getCanonicalName(), type.descriptorString(),
                    type.getModifiers(), type.getSuperclass(), type.getInterfaces(), type.getComponentType(),
                    type.getDeclaringClass(), type.getEnclosingMethod(), type.getNestHost(), type.getModule().getName(),
                    type.isInterface(), type.isPrimitive(), Object.class.isAssignableFrom(type));
        }
        Class<?> type = Sample.class;
        Observe.show("generic", type.toGenericString(), type.getGenericSuperclass(),
                type.getField("generic").getGenericType());
        Observe.show("fields", (Object) type.getDeclaredFields());
        Observe.show("methods", sorted(type.getDeclaredMethods()), type.getMethods().length);
        Observe.show("constructors", sorted(type.getDeclaredConstructors()));
        Observe.show("nest", sorted(Reflection.class.getDeclaredClasses()), sorted(type.getNestMembers()));

        Object sample = type.getDeclaredConstructor(int.class).newInstance(7);
        Method widen = type.getDeclaredMethod("widen", long.class, double.class, String[].class);
        Observe.show("parameters", widen.getParameters(), widen.isVarArgs());
        Observe.show("calls", widen.invoke(null, 'a', 0.5f, new String[2]),
                List.class.getMethod("size").invoke(sample));
        Observe.outcome("it throws", () -> type.getMethod("get", int.class).invoke(sample, 3));
        Observe.attempt("too few", () -> widen.invoke(null, 1));
        Observe.attempt("narrowing", () -> widen.invoke(null, 1.0, 1.0, null));
        Observe.attempt("wrong receiver", () -> type.getMethod("size").invoke("text"));
        Observe.attempt("abstract", () -> InputStream.class.getConstructor().newInstance());
        Observe.attempt("no such method", () -> type.getMethod("size", int.class));
        Observe.attempt("a native method", () -> Object.class.getMethod("getClass").invoke(sample));
        Observe.attempt("caller-sensitive", () -> MethodHandles.class.getMethod("lookup").invoke(null));

        Field fixed = type.getDeclaredField("fixed");
        Observe.attempt("final", () -> fixed.setInt(sample, 8));
        fixed.setAccessible(true);
        fixed.setInt(sample, 9);
        type.getDeclaredField("small").setByte(sample, (byte) -1);
        Observe.show("values", fixed.get(sample), type.getDeclaredField("small").getLong(sample),
                type.getDeclaredField("CONSTANT").get(null), type.getDeclaredField("shared").get(null));
        Observe.outcome("closed", () -> String.class.getDeclaredField("value").setAccessible(true));
        Observe.attempt("private", () -> String.class.getDeclaredField("value").get(""));

        Object grid = Array.newInstance(long.class, 2, 2);
        Array.setInt(Array.get(grid, 1), 0, 5);
        Observe.show("arrays", grid, Array.getLength(grid), Array.getDouble(new char[] {'a'}, 0));
        Observe.outcome("narrowing an element", () -> Array.getInt(new long[1], 0));
        Observe.outcome("past the end", () -> Array.get(grid, 2));
        Observe.outcome("wrong element", () -> Array.set(grid, 0, "a"));
        Observe.outcome("array of void", () -> Array.newInstance(void.class, 1));
        Observe.outcome("too many dimensions", () -> Array.newInstance(int[].class, new int[255]));
        for (String name : List.of("[[I", "[Ljava.lang.String;", "int", "java/lang/String", "[V", "[LNone;", "")) {
            Observe.outcome("forName " + name, () -> Class.forName(name));
        }
    }
}
