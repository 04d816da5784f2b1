import module java.base;

/** A NullPointerException says what could not be done, and what was null. */
public class NullMessages {
    static NullMessages shared;
    NullMessages next;
    int number;
    long[] longs;
    int[][] grid = new int[2][];

    static NullMessages nothing(int count, String[] names) {
        return null;
    }

    void throughThis() {
        next.next.number++;
    }

    static int throughParameter(long padding, String text) {
        return text.length();
    }

    static int throughLocal() {
        List<String> names = null;
        return names.size();
    }

    public static void main(String[] args) {
        NullMessages object = new NullMessages();
        int index = 1;
        Observe.attempt("read a field", () -> object.next.number);
        Observe.attempt("write a field", () -> shared.number = 1);
        Observe.attempt("this", () -> object.throughThis());
        Observe.attempt("parameter", () -> throughParameter(0, null));
        Observe.attempt("local", () -> throughLocal());
        Observe.attempt("result", () -> nothing(1, args).toString());
        Observe.attempt("field of a result", () -> nothing(1, args).next);
        Observe.attempt("arguments", () -> ((StringBuilder) null).insert(0, new char[0], 1, 2));
        Observe.attempt("length", () -> object.longs.length);
        Observe.attempt("load", () -> object.longs[0]);
        Observe.attempt("store", () -> object.longs[0] = 1L);
        Observe.attempt("constant index", () -> object.grid[0][0]);
        Observe.attempt("variable index", () -> object.grid[index][0] = 2);
        Observe.attempt("computed index", () -> object.grid[index - 1][0]);
        Observe.attempt("byte array", () -> ((byte[]) null)[0]);
        Observe.attempt("object array", () -> ((Object[]) null)[0] = "");
        Observe.attempt("either branch", () -> (args.length == 0 ? shared : object.next).number);
        Observe.attempt("unbox", () -> 1 + new HashMap<String, Integer>().get("a"));
        Observe.attempt("throw", () -> {
            RuntimeException none = null;
            if (args.length == 0) throw none;
        });
        Observe.attempt("lock", () -> {
            synchronized (shared) {
                return 0;
            }
        });
        object.next = object;
        Observe.attempt("long chain", () -> object.next.next.next.next.next.next.longs.length);
        Observe.attempt("in the JDK", () -> new String((char[]) null));
        Observe.attempt("made by hand", () -> new NullPointerException().getMessage());
        Observe.attempt("required", () -> Objects.requireNonNull(null));
        Function<String, Integer> hidden = String::length;
        Observe.attempt("in a hidden frame", () -> hidden.apply(null));
    }
}
