/** Which classes check assertions, under the flags that the harness gives. */
public class Assertions {
    public static void main(String[] args) {
        Observe.attempt("here", () -> {
            assert args.length > 0 : "no arguments";
        });
        Observe.attempt("exempt", () -> Exempt.check());
        Observe.show("the JDK", String.class.desiredAssertionStatus(),
                java.util.zip.CRC32.class.desiredAssertionStatus());
        ClassLoader loader = Assertions.class.getClassLoader();
        loader.setClassAssertionStatus("Hello", false);
        Observe.show("told the loader", Hello.class.desiredAssertionStatus(), Lambdas.class.desiredAssertionStatus(),
                Exempt.class.desiredAssertionStatus());
    }
}

/** A nested class would follow its outer one. */
class Exempt {
    static void check() {
        assert false;
    }
}
