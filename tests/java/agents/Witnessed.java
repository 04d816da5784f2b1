/** What copies of witness.c watch, and {@link Rewriter} changes. */
public class Witnessed {
    static final class Late {
        static String word() {
            return "as compiled";
        }
    }

    public static void main(String[] args) throws InterruptedException {
        for (int i = 0; i < 3; i++) {
            Kind.VIRTUAL.run(() -> Observe.show("word", Late.word()));
        }
        System.gc();
    }
}
