import module java.base;

/** Compiled loops that call nothing and never end still share their carrier, and let the world stop. */
public class CompiledLoops {
    static volatile boolean isOver;

    static long counted(int limit) {
        long sum = 0;
        for (int i = 0; i < limit; i++) {
            for (int j = 0; j < limit; j++) sum += sum >>> 7 ^ j;
        }
        return sum;
    }

    static void empty(boolean spins) {
        while (spins) {}
    }

    /** Its only way round is through a handler. */
    static void throwing(RuntimeException thrown, long turns) {
        while (true) {
            try {
                if (turns-- == 0) return;
                throw thrown;
            } catch (RuntimeException _) {
                // Round again.
            }
        }
    }

    /** The arrays are young, so a collection moves them while the loop holds them. */
    static boolean holding(long[] left, long[] right) {
        long turns = 0;
        do {
            left[1]++;
            right[2]--;
            turns++;
        } while (!isOver);
        return left[1] == turns && right[2] == -turns;
    }

    public static void main(String[] args) throws Exception {
        RuntimeException thrown = new RuntimeException();
        isOver = true;
        for (int i = 0; i < 2_000; i++) {
            counted(3);
            empty(false);
            throwing(thrown, 3);
            holding(new long[4], new long[4]);
        }
        isOver = false;
        CountDownLatch started = new CountDownLatch(4);
        Observe.Step[] endless = {() -> counted(Integer.MAX_VALUE), () -> empty(true), () -> throwing(thrown, -1)};
        for (Observe.Step loop : endless) {
            Kind.VIRTUAL.start(() -> {
                started.countDown();
                loop.run();
            });
        }
        Thread holder = Kind.VIRTUAL.start(() -> {
            long[] left = new long[4];
            started.countDown();
            Observe.show("no store was lost", holding(left, new long[4]), left[1] > 0);
        });
        started.await();
        Kind.VIRTUAL.run(() -> {
            for (int i = 0; i < 3; i++) {
                Thread.sleep(5);
                System.gc();
            }
            isOver = true;
        });
        holder.join();
        Observe.show("the others ran", true);
    }
}
