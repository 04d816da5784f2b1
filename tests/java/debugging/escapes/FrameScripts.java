import com.sun.jdi.*;

/** What the director does in each of {@link FrameScenes}. A script returns the result that its scene must have. */
class FrameScripts extends Director {
    private static final int ARRAY = 80;

    private interface Order {
        void give() throws Exception;
    }

    /**
     * Gives an order while the heap is full. If it needs objects rebuilt, it must fail with the thread whole and {@code top}
     * still its youngest frame, and succeed once there is room.
     */
    private static void giveWithAFullHeap(String top, Order order) throws Exception {
        ask("fillHeap");
        boolean hasFailed = false;
        try {
            order.give();
        } catch (VMOutOfMemoryException full) {
            hasFailed = true;
        }
        check("running out of memory", removesObjects, hasFailed);
        put("ballast", null);
        if (hasFailed) {
            check("the youngest frame", top, methods().getFirst());
            assertTier(scene, Tier.COMPILED);
            order.give();
        }
    }

    private static void pop(String method) throws Exception {
        thread.popFrames(thread.frame(depthOf(method)));
    }

    /** Checks that control has come back to the scene, and what its pair holds. */
    private static void assertBackInScene(int right) throws Exception {
        check("the youngest frame", scene, methods().getFirst());
        assertTier(scene, Tier.INTERPRETED);
        assertPair(read(scene, "pair"), 7, right);
    }

    public static long poppedInto() throws Exception {
        allocates(PAIR, 0, 0);
        runToPause();
        pop("pauseAndCount");
        assertBackInScene(11);
        return 20_711;
    }

    public static long poppedIntoWithAFullHeap() throws Exception {
        allocates(PAIR + ARRAY, 0, 0);
        runToPause();
        giveWithAFullHeap("pauseAndCount", () -> pop("pauseAndCount"));
        assertBackInScene(11);
        return 20_711 + 15;
    }

    public static long inlinedFramePoppedWithAFullHeap() throws Exception {
        allocates(PAIR + ARRAY, 0, 0);
        suspendInLoop();
        giveWithAFullHeap("inlinedLoop", () -> pop("inlinedLoop"));
        assertBackInScene(12);
        return 10_713 + 15;
    }

    private static void forceReturn() throws Exception {
        thread.forceEarlyReturn(vm.mirrorOf(58));
    }

    private static void stepBackIntoScene(int right) throws Exception {
        assertTier(scene, Tier.DEOPTIMIZED);
        stepInstruction();
        assertBackInScene(right);
    }

    public static long returnedIntoEarly() throws Exception {
        allocates(PAIR, 0, 0);
        runToPause();
        stepInstruction();
        check("the youngest frame", "pauseAndCount", methods().getFirst());
        forceReturn();
        stepBackIntoScene(11);
        return 580_711;
    }

    public static long inlinedFrameReturnsEarly() throws Exception {
        allocates(PAIR, 0, 0);
        suspendInLoop();
        assertTier("inlinedLoop", Tier.COMPILED);
        forceReturn();
        stepBackIntoScene(12);
        return 580_712;
    }

    public static long inlinedFrameReturnsEarlyWithAFullHeap() throws Exception {
        allocates(PAIR + ARRAY, 0, 0);
        suspendInLoop();
        giveWithAFullHeap("inlinedLoop", FrameScripts::forceReturn);
        stepBackIntoScene(12);
        return 580_712 + 15;
    }
}
