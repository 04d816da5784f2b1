import module java.base;

/** Compiled code that has learnt one way of throwing and catching meets others. */
public class CompiledExceptions {
    static final int ROUNDS = 3_000;
    static final Object LOCK = new Object();
    static final RuntimeException[] FAILURES = {
        new IllegalStateException(), new IllegalArgumentException(), new ArithmeticException(), null,
    };
    static int finished;

    static final class Tally {
        int count;
    }

    /** It is never inlined to the end. */
    static synchronized int fail(int calls, int way) {
        if (calls > 0) return fail(calls - 1, way) + 1;
        if (way < FAILURES.length) throw FAILURES[way];
        return way;
    }

    static int relay(Tally tally, int calls, int way) {
        synchronized (tally) {
            synchronized (LOCK) {
                try {
                    tally.count += 10;
                    return fail(calls, way);
                } catch (IllegalArgumentException thrown) {
                    return tally.count += 100;
                } finally {
                    tally.count++;
                }
            }
        }
    }

    static int choose(int calls, int way) {
        Tally tally = new Tally();
        try {
            return relay(tally, calls, way) * 1_000 + tally.count;
        } catch (IllegalStateException | NullPointerException thrown) {
            return thrown == FAILURES[0] ? -tally.count : -2 * tally.count;
        }
    }

    /** It has its monitor from before its loop is compiled, and the exception ends it. */
    static synchronized void loopAndFail() {
        for (int round = 0; ; round++) {
            try {
                fail(0, round < 10 * ROUNDS ? 0 : 1);
            } catch (IllegalStateException thrown) {
                if (round == 5 * ROUNDS) finished++;
            }
        }
    }

    static int overflow(int calls) {
        try {
            return calls == 0 ? fail(0, 0) : overflow(calls - 1);
        } finally {
            finished--;
        }
    }

    /** The exception leaves the loop with a monitor, in the first round or a later one. */
    static void lockEach(Tally[] tallies, int last) {
        for (int index = 0; ; index++) {
            synchronized (tallies[index]) {
                if (index == last) throw FAILURES[0];
            }
        }
    }

    static void showLocks() {
        Observe.show("locked", Thread.holdsLock(LOCK), Thread.holdsLock(CompiledExceptions.class));
    }

    static void play() {
        // Each way is new to the code that the earlier ones have left, and then becomes usual too.
        for (int ways = 1; ways <= FAILURES.length + 1; ways++) {
            Map<Object, Integer> outcomes = new LinkedHashMap<>();
            for (int round = 0; round < ROUNDS; round++) {
                Object outcome;
                try {
                    outcome = choose(round % 7, round % ways);
                } catch (ArithmeticException thrown) {
                    outcome = thrown;
                }
                outcomes.merge(outcome, 1, Integer::sum);
            }
            Observe.show("outcomes", outcomes);
            showLocks();
        }
        Observe.outcome("loop", CompiledExceptions::loopAndFail);
        showLocks();
        Tally[] tallies = {new Tally(), new Tally(), new Tally()};
        for (int round = 0; round < ROUNDS; round++) {
            try {
                lockEach(tallies, round % 3);
            } catch (IllegalStateException thrown) {
                finished += Thread.holdsLock(tallies[round % 3]) ? 1_000 : 1;
            }
            try {
                overflow(3);
            } catch (IllegalStateException thrown) {
                finished += 5;
            }
        }
        Observe.show("finished", finished);
        Observe.outcome("overflow", () -> overflow(-1));
        finished = 0;
    }

    public static void main(String[] args) throws Exception {
        for (Kind kind : Kind.values()) kind.run(CompiledExceptions::play);
    }
}
