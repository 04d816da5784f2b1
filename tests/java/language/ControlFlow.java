import module java.base;

/** Switches, loops, and calls with many arguments. */
public class ControlFlow {
    static int dense(int key) {
        int sum = 0;
        switch (key) {
            case -2: sum += 1;
            case -1: sum += 10; break;
            case 1: sum += 100;
            default: sum += 1000;
            case 2: sum += 10000;
        }
        return sum;
    }

    static String sparse(int key) {
        return switch (key) {
            case Integer.MIN_VALUE -> "least";
            case -1000, 1000 -> "thousand";
            case 0 -> "zero";
            case Integer.MAX_VALUE -> "most";
            default -> "other";
        };
    }

    static int atTheTop(int key) {
        return switch (key) {
            case Integer.MAX_VALUE - 2 -> 1;
            case Integer.MAX_VALUE - 1 -> 2;
            case Integer.MAX_VALUE -> 3;
            default -> 0;
        };
    }

    /** "Aa" and "BB" have one hash code. */
    static int text(String key) {
        return switch (key) {
            case "Aa" -> 1;
            case "BB" -> 2;
            case "" -> 3;
            default -> 0;
        };
    }

    static String mixed(byte a, long b, float c, double d, char e, Object f, short g, boolean h, long i, double j,
            int k, float l, double m, double n, double o, double p, double q, long r) {
        return a + " " + b + c + d + e + f + g + h + i + j + k + l + m + n + o + p + q + r;
    }

    public static void main(String[] args) {
        for (int key : new int[] {Integer.MIN_VALUE, -1000, -3, -2, -1, 0, 1, 2, 3, 1000, Integer.MAX_VALUE}) {
            Observe.show("switch", key, dense(key), sparse(key), atTheTop(key));
        }
        Observe.show("strings", text("Aa"), text("BB"), text("C#"), text(""));
        for (DayOfWeek day : DayOfWeek.values()) {
            Observe.show("enum", day, switch (day) {
                case SATURDAY, SUNDAY -> 0;
                case FRIDAY -> {
                    int hours = 8;
                    yield hours - 2;
                }
                default -> 8;
            });
        }

        StringBuilder path = new StringBuilder();
        outer:
        for (int i = 0; ; i++) {
            int j = 0;
            do {
                if (j > i) continue outer;
                if (i * j == 6) break outer;
                path.append(i).append(j).append(' ');
            } while (++j < 3);
        }
        Observe.show("labels", path);

        int i = 0;
        int[] order = {i++, i++ + ++i, i-- * 2, i};
        order[i] = i = 0;
        Observe.show("order", order, mixed((byte) -1, 2, 3, 4, 'e', null, (short) -7, true, 9, 10, 11, 12, 13, 14, 15,
                16, 17, Long.MIN_VALUE));
    }
}
