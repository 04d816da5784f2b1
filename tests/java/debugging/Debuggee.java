import module java.base;

/**
 * The program that {@link Debugger} debugs. Its arguments are the kinds of thread, with commas between, and then the
 * scenes to play on each. A scene is a method here, and has a script of the same name.
 */
public class Debuggee {
    static final class Box {
        static double total;
        long weight;
        Object content;

        Box(Object content) {
            this.content = content;
        }

        long add(long more) {
            return weight += more;
        }

        @Override
        public String toString() {
            return "a box of " + content;
        }
    }

    static final Object LOCK = new Object();
    static volatile boolean isReleased;
    static int calls;
    static Thread other;
    static Object kept;

    public static void main(String[] args) throws Exception {
        new Box(null);
        for (String kind : args[0].split(",")) {
            for (String scene : List.of(args).subList(1, args.length)) {
                Method method = Debuggee.class.getDeclaredMethod(scene, Kind.class);
                isReleased = false;
                calls = 0;
                Thread thread = Kind.valueOf(kind).unstarted(() -> {
                    begin(scene);
                    method.invoke(null, Kind.valueOf(kind));
                });
                thread.setName(kind + "-" + scene);
                thread.start();
                thread.join();
            }
        }
    }

    /** The debugger stops here, and chooses its script. */
    static void begin(String scene) {}

    /** A place for a breakpoint. */
    static void pause() {}

    static final class Guest {}

    static Reference<?> loadGuest() throws Exception {
        ClassLoader loader = new BytesLoader().withCopies(Guest.class);
        return new WeakReference<>(Class.forName(Guest.class.getName(), true, loader));
    }

    static void unloading(Kind kind) throws Exception {
        Reference<?> guest = loadGuest();
        Observe.collectUntil(() -> guest.refersTo(null) && isReleased);
    }

    static int twice(int number) {
        return number + number;
    }

    static void stepping(Kind kind) throws InterruptedException {
        Thread twin = kind.start(() -> {
            while (!isReleased) naps();
        });
        pause();
        int sum = naps();
        sum += twice(sum);
        isReleased = true;
        twin.join();
        Observe.show("stepped", sum);
    }

    static int naps() throws InterruptedException {
        int sum = 1;
        LockSupport.parkNanos(1_000_000);
        Thread.sleep(1);
        Thread.yield();
        Object own = new Object();
        synchronized (own) {
            own.wait(1);
        }
        for (int i = 0; i < 2; i++) {
            sum += twice(i);
        }
        return sum;
    }

    static void locals(Kind kind) {
        long outer = 1L << 40;
        everyKind(true, (byte) -2, 'c', (short) -4, 5, 6L << 33, 7.5f, 8.25, "nine");
        Observe.show("outer", outer);
    }

    static void everyKind(boolean z, byte b, char c, short s, int i, long j, float f, double d, String text) {
        {
            double gone = d * 2;
            calls += (int) gone;
        }
        int[] array = {i, i + 1};
        int neverRead = 10;
        Observe.show("locals", z, b, c, s, i, j, f, d, text, array);
    }

    static void parkedLocals(Kind kind) throws InterruptedException {
        other = kind.start(() -> parkWith(1, 2L << 40, 3.5f, 4.5, "five"));
        Observe.reach(other, Thread.State.WAITING);
        pause();
        isReleased = true;
        LockSupport.unpark(other);
        other.join();
    }

    static void parkWith(int i, long j, float f, double d, String text) {
        while (!isReleased) LockSupport.park();
        System.gc();
        Observe.show("parked", i, j, f, d, text);
    }

    static void invocation(Kind kind) {
        Box box = new Box("pins");
        pause();
        Observe.show("invoked", box.weight, calls);
    }

    static String sleepAndName() throws InterruptedException {
        calls++;
        Thread.sleep(2);
        System.gc();
        return Thread.currentThread().getName();
    }

    static void watchpoints(Kind kind) throws InterruptedException {
        Box box = new Box("pins");
        box.add(1L << 35);
        Thread.sleep(1);
        Box.total = box.weight / 2.0;
        box.content = "needles";
        Box.total += 1;
        pause();
        Observe.show("unwatched", box.add(1), Box.total);
    }

    static void exceptions(Kind kind) throws InterruptedException {
        for (int way = 0; way < 5; way++) {
            try {
                fail(way, null);
            } catch (RuntimeException e) {
                Observe.show("caught", e.getClass());
            }
            Thread.sleep(1);
        }
        Thread.ofPlatform().uncaughtExceptionHandler((_, e) -> Observe.show("uncaught", e)).start(() -> {
            throw new IllegalStateException("nobody catches this");
        }).join();
        pause();
    }

    static int fail(int way, int[] none) {
        switch (way) {
            case 0: throw new IllegalArgumentException("thrown");
            case 1: return none.length;
            case 2: return 1 / (way - 2);
            case 3: return (new int[1])[way];
            default:
                try {
                    return fail(0, none);
                } finally {
                    calls++;
                }
        }
    }

    static void popFrame(Kind kind) {
        Observe.show("popped", 100 + middle(1), calls, Thread.holdsLock(Debuggee.class));
    }

    static int middle(int number) {
        calls += 10;
        return 1 + innermost(number, 2L << 32);
    }

    static synchronized int innermost(int number, long wide) {
        calls++;
        number *= 3;
        return number + (int) (wide >> 32);
    }

    static void earlyReturn(Kind kind) {
        Observe.show("returned", twice(1), aLong(), aFloat(), aDouble(), aString(), Thread.holdsLock(LOCK));
        nothing();
        Observe.show("calls", calls);
    }

    static long aLong() {
        return 2;
    }

    static float aFloat() {
        return 3;
    }

    static double aDouble() {
        return 4;
    }

    static String aString() {
        synchronized (LOCK) {
            return "five";
        }
    }

    static void nothing() {
        calls++;
    }

    static void entriesAndExits(Kind kind) throws InterruptedException {
        middle(1);
        Thread.sleep(1);
        try {
            fail(4, null);
        } catch (IllegalArgumentException e) {
            aString();
        }
        pause();
    }

    static void monitors(Kind kind) throws InterruptedException {
        Thread waiter = kind.start(() -> {
            synchronized (LOCK) {
                while (!isReleased) LOCK.wait();
            }
        });
        Observe.reach(waiter, Thread.State.WAITING);
        synchronized (LOCK) {
            other = kind.start(() -> aString());
            Observe.reach(other, Thread.State.BLOCKED);
            lockAgain(waiter);
            isReleased = true;
            LOCK.notifyAll();
        }
        Kind.joinAll(List.of(waiter, other));
    }

    static synchronized void lockAgain(Thread waiter) {
        synchronized (LOCK) {
            pause();
        }
    }

    static void monitorEvents(Kind kind) throws InterruptedException {
        Thread self = Thread.currentThread();
        CountDownLatch held = new CountDownLatch(1);
        Thread holder = kind.start(() -> {
            synchronized (LOCK) {
                held.countDown();
                Observe.until(() -> isReleased && self.getState() == Thread.State.BLOCKED);
            }
        });
        held.await();
        synchronized (LOCK) {
            LOCK.wait(2);
        }
        holder.join();
        pause();
    }

    static void instances(Kind kind) {
        Box onStack = new Box("on the stack");
        Box inner = new Box("inner");
        kept = new Object[] {new Box(inner), inner};
        new Box("garbage");
        pause();
        kept = null;
        Observe.show("kept", onStack);
    }

    static final class Late<T extends Number> extends ArrayList<T> implements Comparable<T> {
        static final String CONSTANT = "constant";
        private transient volatile Map<String, T> byName;

        @Override
        public int compareTo(T number) {
            return 0;
        }

        protected static native synchronized void variadic(int... numbers);
    }

    static void classes(Kind kind) {
        kept = new Late<Integer>();
        pause();
    }

    static void interruptAndStop(Kind kind) {
        pause();
        Observe.show("interrupted", Thread.interrupted());
        kept = new IllegalStateException("stopped");
        try {
            pause();
            while (true) calls++;
        } catch (IllegalStateException e) {
            Observe.show("caught", e);
        }
    }

    /** The other thread counts while this one is at a breakpoint. */
    static void starvation(Kind kind) throws InterruptedException {
        other = kind.start(() -> {
            for (; !isReleased; calls++) Thread.sleep(1);
        });
        pause();
        isReleased = true;
        other.join();
    }

    static void vanishing(Kind kind) throws InterruptedException {
        pause();
        System.out.println("went on");
        while (!isReleased) {
            begin("release");
            Thread.sleep(1);
        }
        System.out.println("released");
    }
}
