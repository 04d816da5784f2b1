/** Every float and double instruction on edge values, and the functions whose results are exact. */
public class FloatArithmetic {
    static final float[] FLOATS = {
        0f, -0f, 1f, -2.5f, 0.1f, 3e9f, -1e19f, Float.MIN_VALUE, Float.MAX_VALUE,
        Float.POSITIVE_INFINITY, Float.NEGATIVE_INFINITY, Float.NaN
    };
    static final double[] DOUBLES = {
        0d, -0d, 1d, -2.5, 0.1, 2147483647.5, -2147483649d, 1e19, Double.MIN_VALUE, Double.MAX_VALUE,
        Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, Double.NaN
    };

    public static void main(String[] args) {
        for (float a : FLOATS) {
            Observe.show("float", a, -a, (int) a, (long) a, (double) a, (byte) a, Math.round(a), Math.abs(a),
                    Float.floatToIntBits(a), Float.floatToFloat16(a));
            for (float b : FLOATS) {
                Observe.show(" with", b, a + b, a - b, a * b, a / b, a % b, a < b, a <= b, a == b, a != b, a >= b,
                        a > b, Math.min(a, b), Math.max(a, b));
            }
        }
        for (double a : DOUBLES) {
            Observe.show("double", a, -a, (int) a, (long) a, (float) a, (int) (char) a, Double.doubleToLongBits(a));
            Observe.show(" rounded", Math.round(a), Math.rint(a), Math.floor(a), Math.ceil(a), Math.abs(a));
            Observe.show(" functions", Math.sqrt(a), StrictMath.sin(a), StrictMath.log(a), StrictMath.exp(a),
                    StrictMath.pow(a, 1.5), StrictMath.cbrt(a), Math.signum(a));
            for (double b : DOUBLES) {
                Observe.show(" with", b, a + b, a - b, a * b, a / b, a % b, a < b, a <= b, a == b, a != b, a >= b,
                        a > b, Math.min(a, b), Math.max(a, b));
            }
        }
        double tenth = DOUBLES[4];
        Observe.show("not fused", tenth * 10 - 1, Math.fma(tenth, 10, -1));
        Observe.show("special powers", Math.pow(1, Double.NaN), Math.pow(-1, 1 / 0d), Math.pow(Double.NaN, 0));
        Observe.show("payloads", Float.floatToRawIntBits(Float.intBitsToFloat(0x7fc01234)),
                Double.doubleToRawLongBits(Double.longBitsToDouble(0x7ff8000000001234L)));
    }
}
