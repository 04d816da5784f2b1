import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;

/** Five classic bugs. The first argument names one, and a second fixes it. */
public class Bugs {
    static boolean isFixed;
    static int count;
    static boolean isReady;

    public static void main(String[] arguments) throws Exception {
        isFixed = arguments.length > 1;
        switch (arguments[0]) {
            case "lostUpdate" -> lostUpdate();
            case "lockOrder" -> lockOrder();
            case "missedNotify" -> missedNotify();
            case "checkThenAct" -> checkThenAct();
            case "timeoutRace" -> timeoutRace();
            default -> throw new IllegalArgumentException(arguments[0]);
        }
    }

    static void both(Runnable platform, Runnable virtual) throws InterruptedException {
        Thread one = Thread.ofPlatform().name("platform").start(platform);
        Thread two = Thread.ofVirtual().name("virtual").start(virtual);
        one.join();
        two.join();
    }

    static void expect(int expected, int found) {
        if (found != expected) {
            throw new AssertionError(found + ", not " + expected);
        }
    }

    static synchronized void addInTurn() {
        count++;
    }

    static void lostUpdate() throws InterruptedException {
        Runnable add = isFixed ? Bugs::addInTurn : () -> count++;
        both(add, add);
        expect(2, count);
    }

    static void lockOrder() throws InterruptedException {
        Object monitor = new Object();
        ReentrantLock lock = new ReentrantLock();
        Runnable monitorFirst = () -> {
            synchronized (monitor) {
                lock.lock();
                lock.unlock();
            }
        };
        Runnable lockFirst = () -> {
            lock.lock();
            synchronized (monitor) {
                lock.unlock();
            }
        };
        both(monitorFirst, isFixed ? monitorFirst : lockFirst);
    }

    static void missedNotify() throws InterruptedException {
        Object monitor = new Object();
        Runnable announce = () -> {
            synchronized (monitor) {
                isReady = true;
                monitor.notify();
            }
        };
        both(announce, () -> {
            boolean wasReady = isReady;
            synchronized (monitor) {
                try {
                    if (!(isFixed ? isReady : wasReady)) {
                        monitor.wait();
                    }
                } catch (InterruptedException exception) {
                    throw new AssertionError(exception);
                }
            }
        });
    }

    static void checkThenAct() throws InterruptedException {
        Map<String, Integer> sessions = new ConcurrentHashMap<>();
        AtomicInteger opened = new AtomicInteger();
        Runnable logIn = () -> {
            if (isFixed) {
                sessions.computeIfAbsent("user", user -> opened.incrementAndGet());
            } else if (!sessions.containsKey("user")) {
                sessions.put("user", opened.incrementAndGet());
            }
        };
        both(logIn, logIn);
        expect(1, opened.get());
    }

    /** A caller that gives up takes the work for undone. */
    static void timeoutRace() throws Exception {
        AtomicInteger payments = new AtomicInteger();
        AtomicBoolean isClaimed = new AtomicBoolean();
        Runnable pay = () -> {
            if (!(isFixed && isClaimed.getAndSet(true))) {
                payments.incrementAndGet();
            }
        };
        try (ExecutorService pool = Executors.newSingleThreadExecutor()) {
            Future<?> paid = pool.submit(pay);
            try {
                paid.get(1, TimeUnit.SECONDS);
            } catch (TimeoutException exception) {
                pay.run();
            }
        }
        expect(1, payments.get());
    }
}
