import module java.base;

/** Arrays of each type, copying, and the rules of subtyping. */
public class ArraysAndCasts {
    static class Fields implements Cloneable {
        boolean a = true;
        byte b = -2;
        long c = Long.MIN_VALUE;
        char d = 65535;
        Object e = "e";
        short f = -6;
        double g = -0.0;
        float h = 8;

        Fields copy() throws CloneNotSupportedException {
            return (Fields) clone();
        }
    }

    static class MoreFields extends Fields {
        byte b = 9;
    }

    static class Plain {
        Object copy() throws CloneNotSupportedException {
            return clone();
        }
    }

    public static void main(String[] args) throws Exception {
        Observe.show("defaults", new boolean[1], new byte[1], new short[1], new long[1], new float[1], new String[1]);
        Observe.show("extremes", new byte[] {-128}[0], (int) new char[] {65535}[0], new short[] {-32768}[0]);
        Observe.show("dimensions", new int[2][1][2], new long[2][], new int[0][5], new String[1][2][]);
        long[] longs = {1, 2};
        Observe.show("compound", longs[0]++, longs[1] <<= 40, longs.clone(), longs.clone() != longs);

        int[] ints = {0, 1, 2, 3, 4};
        Observe.attempt("past the end", () -> ints[5]);
        Observe.attempt("before the start", () -> longs[-1] = 0);
        Observe.attempt("negative size", () -> new int[-3]);
        Observe.attempt("negative inner size", () -> new int[0][-1]);
        Object[] strings = new String[3];
        Observe.attempt("store", () -> strings[0] = 1);
        Observe.attempt("bounds before store", () -> strings[3] = 1);
        Object[][] rows = new Number[1][];
        Observe.attempt("store a row", () -> rows[0] = new Integer[0]);
        Observe.attempt("store a wrong row", () -> rows[0] = new String[0]);

        System.arraycopy(ints, 0, ints, 1, 4);
        Observe.show("copy up", ints);
        System.arraycopy(ints, 2, ints, 0, 3);
        Observe.show("copy down", ints);
        Observe.outcome("copy nothing at the end", () -> System.arraycopy(ints, 5, ints, 5, 0));
        Observe.outcome("copy too much", () -> System.arraycopy(ints, 1, ints, 0, Integer.MAX_VALUE));
        Observe.outcome("copy a negative length", () -> System.arraycopy(ints, 0, ints, 0, -1));
        Observe.outcome("copy across types", () -> System.arraycopy(ints, 0, longs, 0, 0));
        Observe.outcome("copy no array", () -> System.arraycopy("a", 0, ints, 0, 0));
        Observe.outcome("copy null", () -> System.arraycopy(ints, 0, null, 0, 0));
        Observe.outcome("copy in part", () -> System.arraycopy(new Object[] {"a", 1, "c"}, 0, strings, 0, 3));
        Observe.show("the part", (Object) strings);

        for (Object value : new Object[] {null, "", ints, strings, rows, new int[0][], new List<?>[0]}) {
            Observe.show("instanceof", value instanceof Object, value instanceof Cloneable,
                    value instanceof Serializable, value instanceof int[], value instanceof Object[],
                    value instanceof Comparable<?>[], value instanceof Cloneable[], value instanceof Iterable<?>[],
                    value instanceof Object[][], value instanceof CharSequence);
        }
        Observe.attempt("cast within a module", () -> (Integer) (Object) "a");
        Observe.attempt("cast across loaders", () -> (Runnable) (Object) new Plain());
        Observe.attempt("cast an array", () -> (long[]) (Object) ints);
        Observe.attempt("cast null", () -> (Plain) (Object) null);

        Fields copy = new MoreFields().copy();
        Observe.show("clone", copy.a, copy.b, copy.c, (int) copy.d, copy.e, copy.f, copy.g, copy.h,
                ((MoreFields) copy).b);
        for (String[] texts : new String[][] {{}, {"a"}, {"a", null}, {"a", "b", "c"}}) {
            Observe.show("clone of references", (Object) texts.clone());
        }
        Observe.attempt("not Cloneable", () -> new Plain().copy());
    }
}
