/** Scenes in which a debugger meets objects that may have been removed. See {@link ObjectScripts}. */
class ObjectScenes {
    static final class Pair {
        int left, right;

        Pair(int left, int right) {
            this.left = left;
            this.right = right;
        }

        /** Both fields, as the digits of one number. */
        int inlinedDigits() {
            return left * 100 + right;
        }
    }

    /** Each kind of field twice: for a value that the compiler knows, and for one that it does not. */
    static final class Mixed {
        int knownInt, givenInt;
        long knownLong, givenLong;
        float knownFloat, givenFloat;
        double knownDouble, givenDouble;
        Object knownObject, givenObject;
        byte givenByte;
        char givenChar;
        boolean knownBoolean;
    }

    static final class Census {
        int number;

        Census(int number) {
            this.number = number;
        }
    }

    static final class Link {
        Link next;
    }

    static final Object CONSTANT = new Object();

    static long changedAfterItIsRead() {
        Pair pair = new Pair(Stage.seven, 11);
        Stage.pause();
        pair.left += 20;
        return pair.inlinedDigits();
    }

    static long escapedAlready() {
        Pair pair = new Pair(Stage.seven, 11);
        Stage.escaped = pair;
        Stage.pause();
        return pair.inlinedDigits();
    }

    static long underCallThatReturnsAnObject() {
        Pair pair = new Pair(Stage.seven, 11);
        int[] made = (int[]) Stage.pauseAndMake();
        return pair.inlinedDigits() + made[0] * 10_000;
    }

    static long underCompiledCallAboutToReturnAnObject() {
        long wrong = 0;
        for (long turn = 0; turn < Stage.turns; turn++) {
            Pair pair = new Pair(Stage.seven, 11);
            Pair made = calledMaker();
            wrong += made.inlinedDigits() - pair.inlinedDigits();
            Stage.progress = turn;
        }
        return wrong;
    }

    /** Its loop gives it a poll, with nothing left to do but return. */
    static Pair calledMaker() {
        Pair made = new Pair(0, 11);
        while (made.left < Stage.seven) made.left++;
        return made;
    }

    static long arrayOfInts() {
        int[] array = {-5, Stage.seven, 1 << 30};
        Stage.pause();
        return array[0] + array[1] + array[2];
    }

    static long arrayOfLongs() {
        long[] array = {-5, (long) Stage.seven << 33, 1L << 50};
        Stage.pause();
        return array[0] + array[1] + array[2];
    }

    static long arrayOfFloats() {
        float[] array = {-0.0f, Stage.seven / 4f, 0.25f};
        Stage.pause();
        return (long) (array[0] + array[1] + array[2]);
    }

    static long arrayOfDoubles() {
        double[] array = {-0.0, Stage.seven / 4.0, 1e12 + 0.25};
        Stage.pause();
        return (long) (array[0] + array[1] + array[2]);
    }

    static long arrayOfObjects() {
        Object[] array = {CONSTANT, Stage.token, null};
        Stage.pause();
        return array[0] == CONSTANT && array[1] == Stage.token && array[2] == null ? 1 : 0;
    }

    static long fieldsOfEveryKind() {
        Mixed mixed = new Mixed();
        mixed.knownInt = -3;
        mixed.givenInt = Stage.seven;
        mixed.knownLong = 1L << 40;
        mixed.givenLong = (long) -Stage.seven << 32;
        mixed.knownFloat = 0.25f;
        mixed.givenFloat = Stage.seven / 4f;
        mixed.knownDouble = 0.125;
        mixed.givenDouble = Stage.seven / 8.0;
        mixed.knownObject = CONSTANT;
        mixed.givenObject = Stage.token;
        mixed.givenByte = (byte) -Stage.seven;
        mixed.givenChar = (char) -Stage.seven;
        mixed.knownBoolean = true;
        Stage.pause();
        return mixed.knownInt + mixed.givenInt + mixed.knownLong + mixed.givenLong + mixed.givenByte + mixed.givenChar
                + (long) (mixed.knownFloat + mixed.givenFloat + mixed.knownDouble + mixed.givenDouble);
    }

    static long twoNames() {
        Pair pair = new Pair(Stage.seven, 11), same = pair;
        Stage.pause();
        same.right++;
        return pair.inlinedDigits();
    }

    static long twoNamesAndAChange() {
        Pair pair = new Pair(Stage.seven, 11), same = pair;
        Stage.pause();
        return pair.left * 100 + same.left;
    }

    static long nameInInlinedFrame() {
        Pair pair = new Pair(Stage.seven, 11);
        inlinedIncrement(pair);
        return pair.inlinedDigits();
    }

    static long nameInInlinedFrameAndAChange() {
        Pair pair = new Pair(Stage.seven, 11);
        int seenInside = inlinedIncrement(pair);
        return pair.left * 100 + seenInside;
    }

    static int inlinedIncrement(Pair same) {
        Stage.pause();
        same.right++;
        return same.left;
    }

    static long onlyOnTheOperandStack() {
        Pair unused = new Pair(Stage.seven, 11);
        return inlinedSum(new Pair(13, Stage.seven), Stage.pauseAndCount());
    }

    static int inlinedSum(Pair pair, int more) {
        return pair.inlinedDigits() + more;
    }

    static long readAfterSettingAnInt() {
        Pair pair = new Pair(Stage.seven, 11);
        int more = 1;
        Stage.pause();
        return pair.inlinedDigits() + more;
    }

    static long loadsThatWereFolded() {
        Pair pair = new Pair(3, 11);
        Stage.pause();
        return pair.inlinedDigits();
    }

    static long ringOfAParkedThread() {
        Link first = new Link();
        first.next = new Link();
        first.next.next = first;
        Stage.park();
        return first.next.next == first ? 1 : first.next.next == first.next ? 2 : 0;
    }

    static long breakpointInAnInlinedMethod() {
        Pair pair = new Pair(Stage.seven, 11);
        Stage.pause();
        return inlinedWithBreakpoint(pair);
    }

    static int inlinedWithBreakpoint(Pair same) {
        return same.inlinedDigits();
    }

    static long foundByAHeapWalk() {
        Census first = new Census(1), second = new Census(Stage.seven), third = new Census(30);
        Stage.spin();
        return first.number + second.number + third.number;
    }
}
