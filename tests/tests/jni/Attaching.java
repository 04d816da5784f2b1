import module java.base;

/** Threads that C starts, monitors that it holds, and virtual threads that it pins. */
public class Attaching {
    static native String runAttached(boolean isNamed, ThreadGroup group, boolean isDaemon, Object lock, Runnable runnable);
    static native String runAndStay(boolean forEver, Runnable runnable);
    static native int destroy();
    static native int detach();
    static native int enter(Object lock);
    static native int exit(Object lock);
    static native boolean isVirtual(Object thread);
    static native boolean survives(int mark, Runnable runnable);

    static Thread visitor;
    static int count;

    public static void main(String[] arguments) throws Throwable {
        System.load(System.getProperty("library"));
        Object lock = new Object();
        Runnable introduce = () -> {
            visitor = Thread.currentThread();
            System.gc();
            Observe.show("attached", visitor.getName(), visitor.getThreadGroup().getName(), visitor.isDaemon(),
                visitor.getState(), Thread.holdsLock(lock), detach());
        };
        Observe.show("named", runAttached(true, new ThreadGroup("guests"), false, lock, introduce), visitor.getState());
        Observe.show("unnamed", runAttached(false, null, true, lock, introduce), visitor.isAlive());
        Observe.show("detached late", runAndStay(false, introduce), visitor.isAlive());
        Observe.show("never detached", runAndStay(true, introduce), visitor.isAlive());
        System.gc();
        Observe.show("destroyed from Java", destroy());
        Thread.setDefaultUncaughtExceptionHandler((thread, thrown) -> Observe.show("uncaught", thread.getName(), thrown));
        Observe.show("throwing", runAttached(true, null, false, lock, () -> Objects.checkIndex(1, 0)));
        for (Kind kind : Kind.values()) {
            kind.run(() -> Observe.show(kind.name(), isVirtual(Thread.currentThread()), isVirtual(null), detach()));
            kind.run(() -> monitors(lock));
        }
        Kind.joinAll(Kind.PLATFORM.startAll(4, () -> {
            for (int step = 0; step < 2000; step++) {
                enter(lock);
                count++;
                exit(lock);
            }
        }));
        Observe.show("count", count);
    }

    static void monitors(Object lock) {
        Observe.show("entered", enter(lock), enter(lock), exit(lock), Thread.holdsLock(lock));
        lock.notifyAll();
        Observe.show("left", exit(lock), Thread.holdsLock(lock));
        Observe.outcome("not the owner", () -> exit(lock));
        Observe.outcome("null", () -> enter(null));
    }

    /** No thread leaves its callback until all are in theirs. */
    static class Parking {
        public static void main(String[] arguments) throws InterruptedException {
            System.load(System.getProperty("library"));
            Phaser all = new Phaser(40);
            AtomicInteger marks = new AtomicInteger();
            AtomicInteger finished = new AtomicInteger();
            Kind.joinAll(Kind.VIRTUAL.startAll(40, () -> {
                if (survives(marks.incrementAndGet(), () -> {
                    all.arriveAndAwaitAdvance();
                    int[] garbage = new int[20_000];
                    Thread.yield();
                    all.arriveAndAwaitAdvance();
                })) {
                    finished.incrementAndGet();
                }
            }));
            Observe.show("finished", finished);
        }
    }
}
