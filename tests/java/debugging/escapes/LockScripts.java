import module java.base;
import com.sun.jdi.*;
import com.sun.jdi.request.*;

/** What the director does in each of {@link LockScenes}. A script returns the result that its scene must have. */
class LockScripts extends Director {
    private static void assertHeld(ObjectReference lock, int entries) throws Exception {
        assertHeld(lock, entries, entries);
    }

    /** Checks that the thread holds a lock so many times in the debugger's eyes, and that it keeps another out. */
    private static void assertHeld(ObjectReference lock, int entries, int entriesInWord) throws Exception {
        check("owning the lock", true, thread.ownedMonitors().contains(lock));
        // JVMTI names no virtual thread as an owner, and so counts none of its entries.
        check("the owner", thread.isVirtual() ? null : thread, lock.owningThread());
        check("the entry count", thread.isVirtual() ? 0 : entries, lock.entryCount());
        check("the count in the lock word", entriesInWord, realEntries(lock));
        check("keeping others out", true, isTrue(ask("keepsOut", lock)));
    }

    /** A nested entry that was removed reaches the lock word once control is back in the frame that made it. */
    private static void assertHeldTwice(ObjectReference lock, boolean isNestedRemoved, Tier tier) throws Exception {
        assertHeld(lock, 2, isNestedRemoved ? 1 : 2);
        assertTier(scene, tier);
        put("turns", vm.mirrorOf(0L));
        stepInstruction(StepRequest.STEP_OUT);
        assertTier(scene, Tier.INTERPRETED);
        assertHeld(lock, 2);
    }

    /** Reads a local that does not escape and is locked somewhere in the scene. */
    private static ObjectReference rebuild(String method, String name) throws Exception {
        ObjectReference lock = read(method, name);
        assertDeoptimizedIf(removesLocks);
        return lock;
    }

    /** Reads a local that escapes, which changes nothing. */
    private static ObjectReference readEscaped(String method, String name) throws Exception {
        ObjectReference lock = read(method, name);
        assertTier(scene, Tier.COMPILED);
        return lock;
    }

    private static ObjectReference assertNested(ObjectReference lock) throws Exception {
        check("the count while compiled", removesNestedLocks ? 1 : 2, realEntries(lock));
        return lock;
    }

    public static long held() throws Exception {
        allocates(0, BARE, 0);
        runToPause();
        assertHeld(rebuild(scene, "lock"), 1);
        return 1;
    }

    public static long heldInsideAnEscapedLock() throws Exception {
        allocates(0, BARE, BARE);
        runToPause();
        ObjectReference outer = readEscaped(scene, "outer");
        assertHeld(rebuild(scene, "lock"), 1);
        assertHeld(outer, 1);
        return 1;
    }

    public static long heldTwice() throws Exception {
        allocates(0, BARE, 0);
        runToPause();
        assertHeldTwice(rebuild(scene, "lock"), removesLocks || removesNestedLocks, deoptimizedIf(removesLocks));
        return 1;
    }

    public static long nestedOnAnInflatedLock() throws Exception {
        allocates(0, 0, 0);
        runToPause();
        assertHeldTwice(readEscaped(scene, "shared"), removesNestedLocks, Tier.COMPILED);
        return 1;
    }

    public static long nestedOnAnInflatedLockBesideAnObject() throws Exception {
        allocates(BARE, 0, 0);
        runToPause();
        ObjectReference shared = assertNested(readEscaped(scene, "shared"));
        read(scene, "unlocked");
        assertHeldTwice(shared, removesNestedLocks, deoptimizedIf(hidesObjects));
        return 1;
    }

    public static long heldByACalleeToo() throws Exception {
        allocates(0, 0, BARE);
        runToPause();
        assertHeld(readEscaped(scene, "passed"), 2);
        assertTier(scene, Tier.COMPILED);
        assertTier("calledLockedPause", Tier.COMPILED);
        return 1;
    }

    public static long heldByACalleeTooAroundAnother() throws Exception {
        allocates(0, BARE, BARE);
        runToPause();
        ObjectReference passed = readEscaped(scene, "passed");
        assertHeld(rebuild(scene, "lock"), 1);
        assertHeld(passed, 2);
        assertTier("calledLockedPause", Tier.COMPILED);
        return 2;
    }

    private static long relockAfterRevocations(int batches) throws Exception {
        allocates(0, BARE, BARE);
        runToPause();
        ObjectReference passed = assertNested(readEscaped(scene, "passed"));
        for (int batch = 0; batch < batches; batch++) ask("revokeBiasesOf", passed.referenceType().classObject());
        assertTier(scene, Tier.COMPILED);
        assertHeld(rebuild(scene, "lock"), 1);
        assertHeldTwice(passed, removesNestedLocks, deoptimizedIf(removesLocks));
        return 2;
    }

    public static long heldThroughABulkRebias() throws Exception {
        return relockAfterRevocations(1);
    }

    public static long heldThroughABulkRevocation() throws Exception {
        return relockAfterRevocations(2);
    }

    /** The query is the first to meet the lock. */
    private static ObjectReference findOwnedMonitor() throws Exception {
        allocates(0, BARE, 0);
        suspendInLoop();
        List<ObjectReference> owned = thread.ownedMonitors();
        assertDeoptimizedIf(removesLocks);
        check("the owned monitors", List.of(read(scene, "lock")), owned);
        return owned.getFirst();
    }

    public static long amongTheOwnedMonitors() throws Exception {
        assertHeld(findOwnedMonitor(), 1);
        check("the lock's depth", depthOf(scene), thread.ownedMonitorsAndFrames().getFirst().stackDepth());
        return 1;
    }

    public static long countedTwice() throws Exception {
        assertHeldTwice(findOwnedMonitor(), removesLocks || removesNestedLocks, deoptimizedIf(removesLocks));
        return 1;
    }

    public static long nestedOnTheAwaitedLock() throws Exception {
        allocates(0, BARE, BARE);
        suspendInWait();
        ObjectReference awaited = readEscaped(scene, "awaited"), lock = rebuild(scene, "lock");
        assertHeld(lock, 1);
        check("the owned monitors", List.of(lock), thread.ownedMonitors());
        check("the awaited lock's entries", List.of(0, 0), List.of(awaited.entryCount(), realEntries(awaited)));
        ask("collect");

        // Once it has left the inner block it must still hold the outer.
        EventRequest breakpoint = breakAt(method("pause"));
        ask("wake", awaited);
        resumeUntil(breakpoint);
        assertHeld(awaited, 1);
        return 2;
    }

    /** A lock that a debugger has seen must be taken in earnest when the scene comes to it. */
    private static long assertTakenLater(ObjectReference lock) throws Exception {
        check("the entries before", 0, realEntries(lock));
        put("turns", vm.mirrorOf(Long.MAX_VALUE));
        thread.resume();
        awaitTurns();
        thread.suspend();
        check("the entries after", 1, realEntries(lock));
        assertHeld(lock, 1);
        return 1;
    }

    public static long takenLater() throws Exception {
        allocates(0, BARE, 0);
        runToPause();
        return assertTakenLater(rebuild(scene, "lock"));
    }

    public static long takenLaterAndReadInAnInlinedFrame() throws Exception {
        allocates(0, BARE, 0);
        runToPause();
        return assertTakenLater(rebuild("inlinedPause", "same"));
    }

    public static long takenLaterAndReadInACallee() throws Exception {
        allocates(0, 0, BARE);
        runToPause();
        ObjectReference passed = readEscaped("calledPause", "same");
        assertTier("calledPause", Tier.COMPILED);
        return assertTakenLater(passed);
    }

    /** Only the frame that had the object removed is deoptimised, though its caller has a removed one too. */
    private static void readCalleesOwn() throws Exception {
        runToPause();
        assertTier("calledWithOwnLock", Tier.COMPILED);
        read("calledWithOwnLock", "own");
        assertTier("calledWithOwnLock", deoptimizedIf(hidesObjects));
        assertTier(scene, Tier.COMPILED);
    }

    public static long takenLaterWhileACalleesObjectIsRead() throws Exception {
        allocates(BARE, BARE, BARE);
        readCalleesOwn();
        return 3;
    }

    public static long takenLaterWhileAnObjectBeyondANativeFrameIsRead() throws Exception {
        allocates(BARE, BARE, BARE);
        readCalleesOwn();
        check("a native caller", true, thread.frame(depthOf("calledWithOwnLock") + 1).location().method().isNative());
        assertTier("calledReflectively", Tier.COMPILED);
        return 2;
    }
}
