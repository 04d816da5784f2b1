import module java.base;

/** Compiled code keeps the order that each way to synchronise promises. */
public class CompiledOrdering {
    static final int CELLS = 20_000;
    static final VarHandle LEFT = field("left");
    static final VarHandle RIGHT = field("right");

    static final class Cell {
        int left;
        int right;
        volatile int volatileLeft;
        volatile int volatileRight;
        int seenByLeft;
        int seenByRight;
    }

    static final class Frozen {
        final int value;
        final int[] array;

        Frozen(int value) {
            this.value = value;
            array = new int[] {value, value};
        }
    }

    static Frozen racy = new Frozen(1);

    static VarHandle field(String name) {
        try {
            return MethodHandles.lookup().findVarHandle(Cell.class, name, int.class);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    /** Two threads visit the same cells at the same time. */
    static Stream<Cell> race(Consumer<Cell> one, Consumer<Cell> other) throws InterruptedException {
        Cell[] cells = new Cell[CELLS];
        Arrays.setAll(cells, _ -> new Cell());
        AtomicInteger arrivals = new AtomicInteger();
        Thread partner = Kind.PLATFORM.start(() -> visit(cells, arrivals, other));
        visit(cells, arrivals, one);
        partner.join();
        return Stream.of(cells);
    }

    static void visit(Cell[] cells, AtomicInteger arrivals, Consumer<Cell> side) {
        for (int i = 0; i < cells.length; i++) {
            if (i % 200 == 0) {
                // Parking would let one be far ahead before the other woke.
                arrivals.incrementAndGet();
                for (int spins = 0; arrivals.get() < i / 100 + 2; spins++) {
                    if (spins > 10_000) Thread.yield();
                }
            }
            side.accept(cells[i]);
        }
    }

    static void storesThenLoads(String label, Consumer<Cell> left, Consumer<Cell> right) throws InterruptedException {
        Observe.show("stores passed by loads, " + label,
                race(left, right).filter(cell -> cell.seenByLeft + cell.seenByRight == 0).count());
    }

    /** The reader has loaded the data before it waits, and must load them again afterwards. */
    static void message(String label, Consumer<Cell> signal, ToIntFunction<Cell> reader) throws InterruptedException {
        Cell ready = new Cell();
        signal.accept(ready);
        for (int i = 0; i < 2_000; i++) reader.applyAsInt(ready);
        int stale = 0;
        for (int i = 0; i < 5; i++) {
            Cell cell = new Cell();
            Thread writer = Kind.PLATFORM.start(() -> {
                Thread.sleep(2);
                cell.left = 42;
                signal.accept(cell);
            });
            if (reader.applyAsInt(cell) != 42) stale++;
            writer.join();
        }
        Observe.show("stale messages, " + label, stale);
    }

    static int awaitVolatile(Cell cell) {
        cell.seenByLeft = cell.left;
        while (cell.volatileRight == 0) {}
        return cell.left;
    }

    static int awaitAcquire(Cell cell) {
        cell.seenByLeft = cell.left;
        while ((int) RIGHT.getAcquire(cell) == 0) {}
        return cell.left;
    }

    static int awaitFence(Cell cell) {
        cell.seenByLeft = cell.left;
        while ((int) RIGHT.getOpaque(cell) == 0) {}
        VarHandle.acquireFence();
        return cell.left;
    }

    static int awaitExchange(Cell cell) {
        cell.seenByLeft = cell.left;
        while (!RIGHT.compareAndSet(cell, 1, 1)) {}
        return cell.left;
    }

    static int awaitMonitor(Cell cell) {
        cell.seenByLeft = cell.left;
        while (true) {
            synchronized (cell) {
                if (cell.right != 0) return cell.left;
            }
        }
    }

    public static void main(String[] args) throws Exception {
        storesThenLoads("volatile", cell -> {
            cell.volatileLeft = 1;
            cell.seenByLeft = cell.volatileRight;
        }, cell -> {
            cell.volatileRight = 1;
            cell.seenByRight = cell.volatileLeft;
        });
        storesThenLoads("handles", cell -> {
            LEFT.setVolatile(cell, 1);
            cell.seenByLeft = (int) RIGHT.getVolatile(cell);
        }, cell -> {
            RIGHT.getAndAdd(cell, 1);
            cell.seenByRight = (int) LEFT.getVolatile(cell);
        });
        storesThenLoads("fences", cell -> {
            cell.left = 1;
            VarHandle.fullFence();
            cell.seenByLeft = cell.right;
        }, cell -> {
            cell.right = 1;
            VarHandle.fullFence();
            cell.seenByRight = cell.left;
        });

        message("volatile", cell -> cell.volatileRight = 1, CompiledOrdering::awaitVolatile);
        message("acquire", cell -> RIGHT.setRelease(cell, 1), CompiledOrdering::awaitAcquire);
        message("fence", cell -> RIGHT.setRelease(cell, 1), CompiledOrdering::awaitFence);
        message("exchange", cell -> RIGHT.setVolatile(cell, 1), CompiledOrdering::awaitExchange);
        message("monitor", cell -> {
            synchronized (cell) {
                cell.right = 1;
            }
        }, CompiledOrdering::awaitMonitor);

        Observe.show("unfinished final fields", race(_ -> racy = new Frozen(racy.value + 1), cell -> {
            Frozen seen = racy;
            cell.seenByRight = seen.value != 0 && seen.array[1] == seen.value ? 1 : 0;
        }).filter(cell -> cell.seenByRight == 0).count());

        Cell shared = new Cell();
        Consumer<Cell> count = _ -> {
            LEFT.getAndAdd(shared, 1);
            synchronized (shared) {
                synchronized (shared) {
                    shared.right++;
                }
            }
        };
        race(count, count);
        Observe.show("counted", shared.left, shared.right);
    }
}
