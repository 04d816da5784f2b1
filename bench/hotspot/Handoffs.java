import java.util.concurrent.locks.LockSupport;

/** Pairs of threads that take turns, through the VM's own two ways to wait. */
final class Handoffs {
    /** A counter that the even player and the odd one add to by turns. */
    private abstract static class Game extends Fairness.Turns {
        abstract void play(int parity, int turns) throws InterruptedException;

        abstract long count();
    }

    private static final class Parking extends Game {
        private volatile Thread even;
        private volatile Thread odd;
        private volatile long count;

        @Override
        void play(int parity, int turns) {
            if (parity == 0) {
                even = Thread.currentThread();
            } else {
                odd = Thread.currentThread();
            }
            for (int i = 0; i < turns; i++) {
                while ((count & 1) != parity) {
                    LockSupport.park();
                }
                clockTurn();
                count++;
                // A partner that is not there yet will see the count.
                LockSupport.unpark(parity == 0 ? odd : even);
            }
        }

        @Override
        long count() {
            return count;
        }
    }

    private static final class Waiting extends Game {
        private long count;

        @Override
        synchronized void play(int parity, int turns) throws InterruptedException {
            for (int i = 0; i < turns; i++) {
                while ((count & 1) != parity) {
                    wait();
                }
                clockTurn();
                count++;
                notify();
            }
        }

        @Override
        long count() {
            return count;
        }
    }

    static long parkPingPong(int pairs, int repeats) throws InterruptedException {
        return Bench.joinAll(Sync.startAll(pairs, _ -> roundTrips(new Parking(), repeats)));
    }

    static long waitNotify(int pairs, int repeats) throws InterruptedException {
        return Bench.joinAll(Sync.startAll(pairs, _ -> roundTrips(new Waiting(), repeats)));
    }

    private static long roundTrips(Game game, int repeats) throws InterruptedException {
        Bench.Task[] partner = Sync.startAll(1, _ -> {
            game.play(1, repeats);
            return 0;
        });
        game.play(0, repeats);
        Bench.joinAll(partner);
        return game.count() / 2;
    }
}
