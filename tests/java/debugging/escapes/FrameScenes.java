/**
 * Scenes in which a debugger or an exception ends a frame above removed objects, or they are needed while the heap is full.
 * See {@link FrameScripts}.
 */
class FrameScenes {
    static final RuntimeException FAILURE = new RuntimeException();

    static long poppedInto() {
        var pair = new ObjectScenes.Pair(Stage.seven, 11);
        return Stage.pauseAndCount() * 10_000 + pair.inlinedDigits();
    }

    static long poppedIntoWithAFullHeap() {
        var pair = new ObjectScenes.Pair(Stage.seven, 11);
        long[] array = {1, 2, 3, 4, 5, 6, Stage.seven, 8};
        return Stage.pauseAndCount() * 10_000 + pair.inlinedDigits() + array[6] + array[7];
    }

    static long inlinedFramePoppedWithAFullHeap() {
        var pair = new ObjectScenes.Pair(Stage.seven, 11);
        long[] array = {1, 2, 3, 4, 5, 6, Stage.seven, 8};
        return inlinedLoop(pair) * 10_000 + pair.inlinedDigits() + array[6] + array[7];
    }

    static long readWithAFullHeap() {
        var pair = new ObjectScenes.Pair(Stage.seven, 11);
        long[] array = {1, 2, 3, 4, 5, 6, Stage.seven, 8};
        synchronized (Stage.token) {
            Stage.pause();
        }
        return pair.inlinedDigits() + array[6] + array[7];
    }

    static long returnedIntoEarly() {
        var pair = new ObjectScenes.Pair(Stage.seven, 11);
        return Stage.pauseAndCount() * 10_000 + pair.inlinedDigits();
    }

    static long returnedIntoEarlyWithAFullHeap() {
        var pair = new ObjectScenes.Pair(Stage.seven, 11);
        long[] array = {1, 2, 3, 4, 5, 6, Stage.seven, 8};
        Stage.pause();
        return pair.inlinedDigits() + array[6] + array[7];
    }

    static long inlinedFrameReturnsEarly() {
        var pair = new ObjectScenes.Pair(Stage.seven, 11);
        return inlinedLoop(pair) * 10_000 + pair.inlinedDigits();
    }

    static long inlinedFrameReturnsEarlyWithAFullHeap() {
        var pair = new ObjectScenes.Pair(Stage.seven, 11);
        long[] array = {1, 2, 3, 4, 5, 6, Stage.seven, 8};
        return inlinedLoop(pair) * 10_000 + pair.inlinedDigits() + array[6] + array[7];
    }

    static long caught() {
        var pair = new ObjectScenes.Pair(Stage.seven, 11);
        try {
            inlinedRelay(pair);
        } catch (RuntimeException thrown) {
            Stage.pause();
        }
        return pair.inlinedDigits();
    }

    static long caughtWithEvents() {
        var pair = new ObjectScenes.Pair(Stage.seven, 11);
        try {
            inlinedRelay(pair);
        } catch (RuntimeException thrown) {
            pair.right++;
        }
        return pair.inlinedDigits();
    }

    static long caughtDuringAStep() {
        var pair = new ObjectScenes.Pair(Stage.seven, 11);
        try {
            calledPauseAndFail();
        } catch (RuntimeException thrown) {
            pair.right++;
        }
        return pair.inlinedDigits();
    }

    static void inlinedRelay(ObjectScenes.Pair same) {
        synchronized (Stage.token) {
            same.right++;
            calledFail();
        }
    }

    static synchronized void calledFail() {
        throw FAILURE;
    }

    static void calledPauseAndFail() {
        Stage.pause();
        throw FAILURE;
    }

    /** Counts its calls in the pair, which would escape if this were not inlined. */
    static int inlinedLoop(ObjectScenes.Pair same) {
        same.right++;
        for (long turn = 0; turn < Stage.turns; turn++) Stage.progress = turn;
        return 1;
    }
}
