import java.util.function.IntSupplier;

/** The class that {@link Mutants} damages: small, with many kinds of instruction and attribute. */
public class Specimen implements Comparable<Specimen> {
    static final long BIG = 1L << 40;
    static final int[] TABLE = {3, 1, 4};
    static double scale = 1.5;
    private final long weight;
    Object link;

    Specimen(long weight) {
        this.weight = weight;
    }

    @Override
    public synchronized int compareTo(Specimen other) {
        return weight < other.weight ? -1 : weight == other.weight ? 0 : 1;
    }

    static int choose(int key) {
        int dense = switch (key) {
            case 1 -> 10;
            case 2 -> 20;
            case 3 -> 30;
            default -> 0;
        };
        return switch (dense) {
            case 30 -> key << 2;
            case 9000 -> -key;
            default -> key;
        };
    }

    static float guarded(Object value, int divisor) {
        try {
            return ((String) value).length() / divisor;
        } catch (ArithmeticException | ClassCastException e) {
            return value instanceof int[] array ? array[2] : 0.5f;
        }
    }

    @Deprecated
    static long loops(long[] values) {
        long sum = 0;
        for (long value : values) {
            sum += value > 0 ? value : 1;
        }
        return sum;
    }

    static Object run() {
        Specimen first = new Specimen(BIG);
        first.link = new Specimen(TABLE[1] > 0 ? 2 : 3);
        Comparable<Specimen> comparable = first;
        int order = comparable.compareTo((Specimen) first.link);
        Object[][] grid = new Object[2][2];
        grid[1][order] = TABLE;
        byte[] bytes = {(byte) (scale * 100)};
        IntSupplier supplier = () -> choose(TABLE[0]) + order;
        double sum = guarded(grid[1][1], 1) + guarded("ab", 0) + bytes[0] % 7 + first.weight / scale;
        return new StringBuilder().append(sum).append(supplier.getAsInt()).toString();
    }
}
