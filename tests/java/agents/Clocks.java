import module java.base;

/** The processor time of other threads. With code.c. */
public class Clocks {
    static final long BUSY_NANOS = 50_000_000;
    static volatile boolean isOver;

    public static void main(String[] args) throws Exception {
        Semaphore end = new Semaphore(0);
        long start = System.nanoTime();
        Thread idle = Kind.PLATFORM.start(end::acquire), virtual = Kind.VIRTUAL.start(end::acquire);
        Thread busy = Kind.PLATFORM.start(() -> {
            while (!isOver) {}
        });
        Observe.until(() -> Code.processorTime(busy) > BUSY_NANOS);
        Observe.show("within the time that has passed", Code.processorTime(busy) <= System.nanoTime() - start);
        Observe.reach(idle, Thread.State.WAITING);
        Observe.show("idle", Code.processorTime(idle) > 0 && Code.processorTime(idle) < BUSY_NANOS);
        Observe.show("own", Code.processorTime(null) > 0);
        Observe.show("virtual", Code.processorTime(virtual));
        isOver = true;
        end.release(2);
        Kind.joinAll(List.of(idle, virtual, busy));
        Observe.show("not alive", Code.processorTime(busy), Code.processorTime(new Thread()));
    }
}
