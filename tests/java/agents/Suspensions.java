import module java.base;

/** Virtual threads that mount and unmount at the end of known call chains, for suspensions.c to suspend. */
public class Suspensions {
    static volatile boolean isOver;

    /** Goes down its path, where each bit chooses the next method, pauses, and comes back up. */
    static final class Walker implements Runnable {
        final int path;
        final boolean parks;
        volatile int laps;

        Walker(int path, boolean parks) {
            this.path = path;
            this.parks = parks;
        }

        @Override
        public void run() {
            for (; !isOver; laps++) even(path);
        }

        void even(int rest) {
            if (rest == 0) pause();
            else if (rest % 2 == 0) even(rest / 2);
            else odd(rest / 2);
        }

        void odd(int rest) {
            if (rest == 0) pause();
            else if (rest % 2 == 0) even(rest / 2);
            else odd(rest / 2);
        }

        void pause() {
            if (parks) LockSupport.parkNanos(20_000);
            else Thread.yield();
        }

        /** Every trace is the start of one of these, oldest frame first. */
        Method[][] chains() throws Exception {
            List<Method> own = new ArrayList<>(List.of(method(BOUND, "run"),
                    method(Thread.class, "runWith", Object.class, Runnable.class), method(Walker.class, "run"),
                    method(Walker.class, "even", int.class)));
            for (int rest = path; rest != 0; rest /= 2) {
                own.add(method(Walker.class, rest % 2 == 0 ? "even" : "odd", int.class));
            }
            own.add(method(Walker.class, "pause"));
            return (parks ? parkingCalls() : yieldingCalls()).stream()
                    .map(calls -> Stream.concat(own.stream(), calls.stream()).toArray(Method[]::new))
                    .toArray(Method[][]::new);
        }
    }

    static final Class<?> BOUND = Thread.ofVirtual().unstarted(() -> {}).getClass();

    static List<List<Method>> yieldingCalls() throws Exception {
        Method first = method(Thread.class, "yield");
        return List.of(List.of(first, method(Thread.class, "currentThread")),
                List.of(first, method(Thread.class, "yield0")));
    }

    static List<List<Method>> parkingCalls() throws Exception {
        Method current = method(Thread.class, "currentThread");
        Method first = method(LockSupport.class, "parkNanos", long.class);
        Method second = method(Class.forName("java.lang.System$1"), "parkVirtualThread", long.class);
        Method last = method(Class.forName("jdk.internal.misc.Unsafe"), "park", boolean.class, long.class);
        return List.of(List.of(first, current), List.of(first, method(Thread.class, "isVirtual")),
                List.of(first, second, current), List.of(first, second, method(BOUND, "parkNanos", long.class), last));
    }

    static Method method(Class<?> owner, String name, Class<?>... parameters) throws NoSuchMethodException {
        return owner.getDeclaredMethod(name, parameters);
    }

    public static void main(String[] args) throws Exception {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
            Walker walker = new Walker(7 * i, i % 2 == 0);
            Thread thread = Thread.ofVirtual().name("walker-" + i).start(walker);
            // Its first lap links the methods, which adds a class loader's frames.
            Observe.until(() -> walker.laps > 0);
            addThread(thread, walker.chains());
            threads.add(thread);
        }
        Observe.until(() -> carriers().size() >= 2);
        for (Thread carrier : carriers()) {
            Observe.until(() -> addCarrier(carrier));
        }
        long[] counts = new long[4];
        suspend(Integer.parseInt(args[0]), counts);
        isOver = true;
        Kind.joinAll(threads);
        Observe.show("counts", counts[0], counts[1], counts[2], counts[3]);
    }

    /** Not the spares, which may never carry a thread again. A wait for the compiler can start one. */
    static List<Thread> carriers() {
        return Thread.getAllStackTraces().keySet().stream().filter(each -> each.getName().matches("carrier-[01]")).toList();
    }

    static native void addThread(Thread thread, Method[][] chains);

    /** False if it has yet to carry a thread. */
    static native boolean addCarrier(Thread carrier);

    /** Counts the suspensions: all, those of carriers, those during a mount, and those during an unmount. */
    static native void suspend(int times, long[] counts);
}
