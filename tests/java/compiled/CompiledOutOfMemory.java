import module java.base;

/** A frame is deoptimised when the heap has no room for its removed objects. Run with a small heap. */
public class CompiledOutOfMemory {
    static final Object LOCK = new Object();
    static Object[] hoard;
    static boolean fills;
    static long seen;

    static final class Pair {
        long left;
        long[] right;
    }

    /** Must not be inlined. */
    static void fill() {
        for (int length = fills ? 1 << 16 : 0; length > 0; length /= 4) {
            try {
                while (true) {
                    Object[] link = new Object[length];
                    link[0] = hoard;
                    hoard = link;
                }
            } catch (OutOfMemoryError _) {
                // Smaller ones may still fit.
            }
        }
    }

    static long work(long number) {
        Pair pair = new Pair();
        pair.left = number;
        pair.right = new long[] {1, 2, 3, number};
        synchronized (LOCK) {
            synchronized (pair) {
                fill();
                if (fills) seen = pair.right[(int) number & 3];
                return pair.left + pair.right[3];
            }
        }
    }

    public static void main(String[] args) throws Exception {
        Kind.valueOf(args[0]).run(() -> {
            for (int i = 0; i < 20_000; i++) work(i);
            fills = true;
            boolean hasThrown = false;
            try {
                work(7);
            } catch (OutOfMemoryError _) {
                hasThrown = true;
            }
            hoard = null;
            fills = false;
            Observe.show("thrown", hasThrown);
            Observe.show("still locked", Thread.holdsLock(LOCK));
            Observe.show("afterwards", work(21));
        });
        synchronized (LOCK) {
            Observe.show("another thread", "has the lock");
        }
    }
}
