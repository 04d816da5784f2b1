import module java.base;
import com.sun.jdi.*;
import com.sun.jdi.request.EventRequest;

/** What the director does in each of {@link ObjectScenes}. A script returns the result that its scene must have. */
class ObjectScripts extends Director {
    /** Stops the scene, whose only object has so many bytes, and reads that. */
    private static ObjectReference rebuild(int bytes, String method, String name) throws Exception {
        allocates(bytes, 0, 0);
        runToPause();
        ObjectReference object = read(method, name);
        assertDeoptimizedIf(hidesObjects);
        return object;
    }

    private static Value constant() {
        return type("ObjectScenes").getValue(type("ObjectScenes").fieldByName("CONSTANT"));
    }

    public static long changedAfterItIsRead() throws Exception {
        ObjectReference pair = assertPair(rebuild(PAIR, scene, "pair"), 7, 11);
        pair.disableCollection();
        thread.resume();
        ask("finish");
        assertPair(pair, 27, 11);
        return 2711;
    }

    public static long escapedAlready() throws Exception {
        allocates(0, 0, PAIR);
        runToPause();
        check("the pair", get("escaped"), assertPair(read(scene, "pair"), 7, 11));
        assertTier(scene, Tier.COMPILED);
        return 711;
    }

    public static long underCallThatReturnsAnObject() throws Exception {
        allocates(PAIR, 0, 24);
        runToPause();
        assertPair(read(scene, "pair"), 7, 11);
        assertDeoptimizedIf(hidesObjects);
        ask("collect");
        return 70_711;
    }

    public static long underCompiledCallAboutToReturnAnObject() throws Exception {
        allocates(Stage.WARM_TURNS * PAIR, 0, Stage.WARM_TURNS * PAIR);
        suspendInLoop();
        while (!methods().getFirst().equals("calledMaker") || thread.frame(0).visibleVariableByName("made") == null) {
            thread.resume();
            awaitTurns();
            thread.suspend();
        }
        assertTier(scene, Tier.COMPILED);
        assertPair(read(scene, "pair"), 7, 11);
        assertDeoptimizedIf(hidesObjects);
        assertTier("calledMaker", Tier.COMPILED);
        ask("collect");
        return 0;
    }

    /** Elements are compared as text, which tells the two zeros apart. */
    private static void assertArray(int bytes, String type, String elements) throws Exception {
        ArrayReference array = (ArrayReference) rebuild(bytes, scene, "array");
        check("the array", type + elements, array.referenceType().name() + array.getValues());
    }

    public static long arrayOfInts() throws Exception {
        assertArray(32, "int[]", "[-5, 7, 1073741824]");
        return 2 + (1 << 30);
    }

    public static long arrayOfLongs() throws Exception {
        assertArray(40, "long[]", List.of(-5, 7L << 33, 1L << 50).toString());
        return -5 + (7L << 33) + (1L << 50);
    }

    public static long arrayOfFloats() throws Exception {
        assertArray(32, "float[]", "[-0.0, 1.75, 0.25]");
        return 2;
    }

    public static long arrayOfDoubles() throws Exception {
        assertArray(40, "double[]", "[-0.0, 1.75, 1.00000000000025E12]");
        return 1_000_000_000_002L;
    }

    public static long arrayOfObjects() throws Exception {
        ArrayReference array = (ArrayReference) rebuild(32, scene, "array");
        ask("collect");
        check("the class", "java.lang.Object[]", array.referenceType().name());
        check("the array", Arrays.asList(constant(), get("token"), null), array.getValues());
        return 1;
    }

    public static long fieldsOfEveryKind() throws Exception {
        ObjectReference mixed = rebuild(72, scene, "mixed");
        List<Value> expected = List.of(vm.mirrorOf(-3), vm.mirrorOf(7), vm.mirrorOf(1L << 40), vm.mirrorOf(-7L << 32),
                vm.mirrorOf(0.25f), vm.mirrorOf(1.75f), vm.mirrorOf(0.125), vm.mirrorOf(0.875), constant(), get("token"),
                vm.mirrorOf((byte) -7), vm.mirrorOf((char) -7), vm.mirrorOf(true));
        check("the fields", expected, mixed.referenceType().fields().stream().map(mixed::getValue).toList());
        return 4 + (1L << 40) + (-7L << 32) - 7 + (char) -7 + 3;
    }

    public static long twoNames() throws Exception {
        check("the other name", assertPair(rebuild(PAIR, scene, "pair"), 7, 11), read(scene, "same"));
        return 712;
    }

    public static long twoNamesAndAChange() throws Exception {
        setField(rebuild(PAIR, scene, "same"), "left", 58);
        return 5858;
    }

    public static long nameInInlinedFrame() throws Exception {
        check("the other name", assertPair(rebuild(PAIR, scene, "pair"), 7, 11), read("inlinedIncrement", "same"));
        assertTier("inlinedIncrement", deoptimizedIf(hidesObjects));
        return 712;
    }

    public static long nameInInlinedFrameAndAChange() throws Exception {
        setField(rebuild(PAIR, "inlinedIncrement", "same"), "left", 58);
        return 5858;
    }

    public static long onlyOnTheOperandStack() throws Exception {
        assertPair(rebuild(2 * PAIR, scene, "unused"), 7, 11);
        ask("collect");
        return 1307 + 1;
    }

    public static long readAfterSettingAnInt() throws Exception {
        allocates(PAIR, 0, 0);
        runToPause();
        check("the int", vm.mirrorOf(1), local(depthOf(scene), "more"));
        assertTier(scene, Tier.COMPILED);
        set(thread.frame(depthOf(scene)), Map.of("more", vm.mirrorOf(9000)));
        assertTier(scene, Tier.DEOPTIMIZED);
        assertPair(read(scene, "pair"), 7, 11);
        return 9711;
    }

    public static long loadsThatWereFolded() throws Exception {
        setField(assertPair(rebuild(PAIR, scene, "pair"), 3, 11), "right", 58);
        return 358;
    }

    public static long ringOfAParkedThread() throws Exception {
        allocates(2 * BARE, 0, 0);
        suspendInWait();
        ObjectReference first = read(scene, "first"), second = (ObjectReference) field(first, "next");
        // Each is stored in the other, and what is stored in a real object escapes.
        assertDeoptimizedIf(removesObjects);
        ask("collect");
        check("the second link being the first", false, second.equals(first));
        check("the link after that", first, field(second, "next"));
        second.setValue(second.referenceType().fieldByName("next"), second);
        ask("cue");
        return 2;
    }

    public static long breakpointInAnInlinedMethod() throws Exception {
        allocates(PAIR, 0, 0);
        runToPause();
        EventRequest breakpoint = breakAt(type("ObjectScenes").methodsByName("inlinedWithBreakpoint").getFirst());
        assertTier(scene, Tier.DEOPTIMIZED);
        resumeUntil(breakpoint);
        assertTier(scene, Tier.INTERPRETED);
        check("the other name", read(scene, "pair"), assertPair(read("inlinedWithBreakpoint", "same"), 7, 11));
        return 711;
    }

    /** The thread is running meanwhile. */
    public static long foundByAHeapWalk() throws Exception {
        allocates(3 * BARE, 0, 0);
        suspendInLoop();
        thread.resume();
        List<ObjectReference> found = type("ObjectScenes$Census").instances(0);
        thread.suspend();
        assertDeoptimizedIf(hidesObjects);
        check("the number of instances", 3, found.size());
        check("the instances", Set.of(read(scene, "first"), read(scene, "second"), read(scene, "third")), Set.copyOf(found));
        return 38;
    }
}
