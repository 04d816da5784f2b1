import module java.base;

/** Records, sealed types, enums and pattern switches. */
public class Patterns {
    sealed interface Term permits Literal, Sum, Product, Constant {}

    record Literal(int value) implements Term {
        Literal {
            if (value < 0) throw new IllegalArgumentException("negative: " + value);
        }
    }

    record Sum(Term left, Term right) implements Term {}

    record Product(Term left, Term right) implements Term {}

    enum Constant implements Term {
        ZERO,
        ONE {
            @Override
            public String toString() {
                return "one";
            }
        }
    }

    record Mixed<T>(T item, long count, double weight, char letter, boolean flag) {}

    record Faulty(int value) {
        @Override
        public int value() {
            throw new IllegalStateException("accessor");
        }
    }

    static int evaluate(Term term) {
        return switch (term) {
            case Constant.ZERO -> 0;
            case Constant.ONE -> 1;
            case Literal(int value) -> value;
            case Product(Literal(int value), _) when value == 0 -> 0;
            case Product(Term left, Term right) -> evaluate(left) * evaluate(right);
            case Sum(var left, var right) -> evaluate(left) + evaluate(right);
        };
    }

    static String describe(Object value) {
        return switch (value) {
            case null -> "null";
            case Integer number when number > 9 -> "large";
            case Integer _, Long _ -> "whole";
            case int[] array -> "array of " + array.length;
            case CharSequence text -> "text " + text;
            case Mixed<?>(String item, _, _, _, _) -> "holds " + item;
            default -> "other";
        };
    }

    public static void main(String[] args) {
        Term term = new Sum(new Product(new Literal(6), new Literal(7)), new Product(new Literal(0), null));
        Observe.show("term", term, evaluate(term), evaluate(new Sum(Constant.ONE, Constant.ZERO)));
        Observe.attempt("compact constructor", () -> new Literal(-1));
        Observe.outcome("null", () -> evaluate(null));
        Observe.outcome("accessor", () -> (Object) new Faulty(1) instanceof Faulty(int value) ? value : 0);

        Mixed<String> mixed = new Mixed<>("a", 1L << 40, Double.NaN, 'c', true);
        Observe.show("record", mixed, mixed.hashCode(), mixed.equals(new Mixed<>("a", 1L << 40, Double.NaN, 'c', true)),
                mixed.equals(term));
        for (Object value : new Object[] {null, 10, 1, 2L, new int[3], new StringBuilder("b"), mixed, 1.0}) {
            Observe.show("describe", describe(value));
        }

        Observe.show("components", Mixed.class.isRecord(), Mixed.class.getRecordComponents(),
                Mixed.class.getRecordComponents()[0].getGenericType(), Term.class.getRecordComponents());
        Observe.show("sealed", Term.class.isSealed(), Term.class.getPermittedSubclasses(), Sum.class.isSealed());
        Observe.show("enum", Constant.values(), Constant.valueOf("ONE").getDeclaringClass(),
                EnumSet.allOf(Constant.class));
        Observe.attempt("no such constant", () -> Constant.valueOf("TWO"));
    }
}
