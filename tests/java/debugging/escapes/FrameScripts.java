import com.sun.jdi.*;
import com.sun.jdi.event.ExceptionEvent;
import com.sun.jdi.request.ExceptionRequest;
import com.sun.jdi.request.StepRequest;
import java.util.List;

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
    private static void giveWithAFullHeap(String top, Tier tierAfterFailure, Order order) throws Exception {
        // Using up the VM's margin takes long, and matters only if there are objects to make.
        while (isTrue(ask("fillHeap")) && removesObjects) {}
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
            assertTier(scene, tierAfterFailure);
            order.give();
        }
    }

    private static void pop(String method) throws Exception {
        thread.popFrames(thread.frame(depthOf(method)));
    }

    /** The JDWP agent has the thread step before it pops anything, and that alone deoptimises its frames. */
    private static void popWithAFullHeap(String method) throws Exception {
        giveWithAFullHeap(method, Tier.DEOPTIMIZED, () -> pop(method));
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
        popWithAFullHeap("pauseAndCount");
        assertBackInScene(11);
        return 20_711 + 15;
    }

    public static long inlinedFramePoppedWithAFullHeap() throws Exception {
        allocates(PAIR + ARRAY, 0, 0);
        suspendInLoop();
        popWithAFullHeap("inlinedLoop");
        assertBackInScene(12);
        return 10_713 + 15;
    }

    public static long readWithAFullHeap() throws Exception {
        allocates(PAIR + ARRAY, 0, 0);
        runToPause();
        giveWithAFullHeap("pause", Tier.COMPILED, () -> assertPair(read(scene, "pair"), 7, 11));
        assertDeoptimizedIf(hidesObjects);
        check("the owned monitors", List.of(get("token")), thread.ownedMonitors());
        return 711 + 15;
    }

    private static void forceReturn() throws Exception {
        thread.forceEarlyReturn(vm.mirrorOf(58));
    }

    private static void stepBackIntoScene(int right) throws Exception {
        assertTier(scene, Tier.DEOPTIMIZED);
        stepInstruction(StepRequest.STEP_OVER);
        assertBackInScene(right);
    }

    public static long returnedIntoEarly() throws Exception {
        allocates(PAIR, 0, 0);
        runToPause();
        stepInstruction(StepRequest.STEP_OVER);
        check("the youngest frame", "pauseAndCount", methods().getFirst());
        forceReturn();
        stepBackIntoScene(11);
        return 580_711;
    }

    public static long returnedIntoEarlyWithAFullHeap() throws Exception {
        allocates(PAIR + ARRAY, 0, 0);
        runToPause();
        giveWithAFullHeap("pause", Tier.COMPILED, () -> thread.forceEarlyReturn(vm.mirrorOfVoid()));
        stepBackIntoScene(11);
        return 711 + 15;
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
        giveWithAFullHeap("inlinedLoop", Tier.COMPILED, FrameScripts::forceReturn);
        stepBackIntoScene(12);
        return 580_712 + 15;
    }

    public static long caught() throws Exception {
        allocates(PAIR, 0, 0);
        runToPause();
        check("the owned monitors", List.of(), thread.ownedMonitors());
        check("the exception", "java.lang.RuntimeException", read(scene, "thrown").referenceType().name());
        assertTier(scene, Tier.COMPILED);
        assertPair(read(scene, "pair"), 7, 12);
        return 712;
    }

    public static long caughtWithEvents() throws Exception {
        allocates(PAIR, 0, 0);
        ExceptionRequest request = requests.createExceptionRequest(null, true, true);
        request.addThreadFilter(thread);
        enable(request);
        ask("cue");
        assertThrown("calledFail", "inlinedRelay", 2);
        thread.resume();
        assertThrown("inlinedRelay", scene, 0);
        requests.deleteEventRequest(request);
        return 713;
    }

    private static void assertThrown(String thrower, String catcher, int monitors) throws Exception {
        ExceptionEvent event = (ExceptionEvent) nextAndHold();
        check("the thrower", thrower, event.location().method().name());
        check("the catcher", catcher, event.catchLocation().method().name());
        check("the number of monitors", monitors, thread.ownedMonitors().size());
    }

    public static long caughtDuringAStep() throws Exception {
        allocates(PAIR, 0, 0);
        runToPause();
        stepInstruction(StepRequest.STEP_OUT);
        stepInstruction(StepRequest.STEP_OUT);
        assertBackInScene(11);
        return 712;
    }
}
