import module java.base;

/** Outcomes that the memory model forbids. */
public class MemoryModel {
    static final int ROUNDS = 20_000;

    static final class Cell {
        volatile int left;
        volatile int right;
        int seenByLeft;
        int seenByRight;
    }

    record Frozen(int value, int[] array) {}

    static volatile long wide;
    static Frozen racy = new Frozen(1, new int[] {1});

    public static void main(String[] args) throws Exception {
        Cell[] cells = new Cell[ROUNDS];
        Arrays.setAll(cells, _ -> new Cell());
        AtomicInteger forbidden = new AtomicInteger();
        // The two meet now and then, so that they work on the same cells at the same time.
        Phaser meeting = new Phaser(2);
        Thread writer = Kind.PLATFORM.start(() -> {
            for (int i = 0; i < ROUNDS; i++) {
                if (i % 200 == 0) meeting.arriveAndAwaitAdvance();
                cells[i].left = 1;
                cells[i].seenByLeft = cells[i].right;
                wide = -(i & 1);
                racy = new Frozen(i + 1, new int[] {i + 1});
            }
        });
        for (int i = 0; i < ROUNDS; i++) {
            if (i % 200 == 0) meeting.arriveAndAwaitAdvance();
            cells[i].right = 1;
            cells[i].seenByRight = cells[i].left;
            long whole = wide;
            Frozen frozen = racy;
            if (whole != 0 && whole != -1 || frozen.value == 0
                    || frozen.array[0] != frozen.value) forbidden.incrementAndGet();
        }
        writer.join();
        Observe.show("torn longs and unfinished final fields", forbidden);
        Observe.show("volatile stores passed by loads",
                Stream.of(cells).filter(cell -> cell.seenByLeft + cell.seenByRight == 0).count());

        byte[] neighbours = new byte[4];
        AtomicInteger next = new AtomicInteger();
        Kind.joinAll(Kind.PLATFORM.startAll(4, () -> {
            int own = next.getAndIncrement();
            for (int i = 0; i < ROUNDS; i++) neighbours[own]++;
        }));
        Observe.show("neighbouring bytes", neighbours);
    }
}
