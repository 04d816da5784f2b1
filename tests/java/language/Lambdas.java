import module java.base;

/** Each kind of lambda and method reference, and string concatenation. */
public class Lambdas {
    interface Marker {}

    interface Wide {
        double apply(long a, double b, int c, Object d);
    }

    private int counter;

    private int next() {
        return ++counter;
    }

    Supplier<String> ofSuper() {
        return super::toString;
    }

    static Runnable capturesNothing() {
        return () -> {};
    }

    public static void main(String[] args) {
        long big = 1L << 40;
        double half = 0.5;
        byte small = -3;
        Wide wide = (a, b, c, d) -> a + b + c + d.hashCode() + big * half + small;
        Observe.show("captures", wide.apply(1, 2, 3, "a"));

        Lambdas object = new Lambdas();
        IntSupplier bound = object::next;
        ToLongFunction<Lambdas> unbound = Lambdas::next;
        Function<Integer, Object> boxing = Integer::toBinaryString;
        Function<String, StringBuilder> constructor = StringBuilder::new;
        IntFunction<long[]> array = long[]::new;
        BiFunction<String, String, List<String>> varargs = Arrays::asList;
        Function<List<String>, Integer> ofInterface = List::size;
        Observe.show("references", bound.getAsInt(), unbound.applyAsLong(object), boxing.apply(5),
                constructor.apply("ab").reverse(), array.apply(2), varargs.andThen(ofInterface).apply("a", "b"),
                object.ofSuper().get().startsWith("Lambdas@"));

        Function<Integer, Function<Integer, IntUnaryOperator>> curried = a -> b -> c -> a * b + c;
        Observe.show("curried", curried.apply(6).apply(7).applyAsInt(1));
        Object marked = (Runnable & Marker & Serializable) () -> {};
        Class<?> type = marked.getClass();
        Observe.show("its class", marked instanceof Marker, type.isHidden(), type.isSynthetic(), type.getNestHost());
        Observe.show("linked once", capturesNothing() == capturesNothing());

        Object none = null;
        char letter = 'é';
        Observe.show("concatenation", "" + big + half + small + letter + none + 1.5f + true + "\u0001\u0002" + '☃');
    }
}
