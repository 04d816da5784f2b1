/** Every int and long instruction, on every pair of edge values. */
public class IntegerArithmetic {
    static final int[] INTS = {
        0, 1, -1, 2, -7, 31, 32, 33, 64, 127, 128, -129, 32768, 65535, Integer.MAX_VALUE, Integer.MIN_VALUE
    };
    static final long[] LONGS = {
        0, 1, -1, -7, 63, 64, 65, 1L << 31, 1L << 32, -(1L << 32) - 1, Long.MAX_VALUE, Long.MIN_VALUE
    };

    public static void main(String[] args) {
        for (int a : INTS) {
            Observe.show("int", a, -a, ~a, (byte) a, (short) a, (int) (char) a, (long) a, (float) a, (double) a);
            Observe.show(" to zero", a < 0, a <= 0, a == 0, a != 0, a >= 0, a > 0);
            for (int b : INTS) {
                Observe.show(" with", b, a + b, a - b, a * b, a & b, a | b, a ^ b, a << b, a >> b, a >>> b,
                        a < b, a <= b, a == b, a != b, a >= b, a > b);
                try {
                    Observe.show(" divided", a / b, a % b, Integer.divideUnsigned(a, b), Math.floorMod(a, b));
                } catch (ArithmeticException e) {
                    Observe.show(" divided", e);
                }
            }
        }
        for (long a : LONGS) {
            Observe.show("long", a, -a, ~a, (int) a, (float) a, (double) a);
            Observe.show(" bits", Long.bitCount(a), Long.numberOfLeadingZeros(a), Long.numberOfTrailingZeros(a),
                    Long.reverse(a), Long.reverseBytes(a));
            for (long b : LONGS) {
                Observe.show(" with", b, a + b, a - b, a * b, a & b, a | b, a ^ b, a << b, a >> b, a >>> b,
                        a < b, a == b, a > b, Math.multiplyHigh(a, b), Math.unsignedMultiplyHigh(a, b));
                try {
                    Observe.show(" divided", a % b, a / b, Long.remainderUnsigned(a, b));
                } catch (ArithmeticException e) {
                    Observe.show(" divided", e);
                }
            }
        }
        narrowing();
    }

    static void narrowing() {
        int counter = Integer.MAX_VALUE;
        counter++;
        int wide = 0;
        wide += 30_000;
        wide -= 32_768;
        byte small = 127;
        small += 2;
        short medium = -1;
        medium >>>= 4;
        char letter = 0;
        letter--;
        Observe.show("narrowing", counter, wide, small, medium, (int) letter);
        // Rounding through double would give another float.
        long tie = (1L << 53) + (1L << 29) + 1;
        Observe.show("long to float", (float) tie, (float) (double) tie);
    }
}
