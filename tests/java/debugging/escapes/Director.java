import module java.base;
import com.sun.jdi.*;
import com.sun.jdi.event.*;
import com.sun.jdi.request.*;
import java.lang.reflect.Modifier;

/**
 * Debugs compiled frames of {@link Stage}, at a port on this machine. Each public method of a Scripts class is the script
 * for the scene of that name. Further arguments choose among them.
 */
public class Director extends Debugger {
    enum Tier { INTERPRETED, COMPILED, DEOPTIMIZED }

    /** The bytes of an object with no fields or one int, and of one with two. */
    static final int BARE = 16, PAIR = 24;

    /** Whether objects that do not escape are removed, those among them that are locked, and nested locks. */
    static boolean removesObjects, removesLockedObjects, removesNestedLocks;
    /** Whether the locks of an object that does not escape are removed, even if the object is not. */
    static boolean removesLocks;
    /** Whether compiled code relies in either way on nobody's seeing an object that does not escape and is never locked. */
    static boolean hidesObjects;

    /** The name of the scene's method. */
    static String scene;

    private static ThreadReference servant;
    private static ClassType whiteBox;
    private static boolean hasCountedBytes;

    public static void main(String[] args) throws Exception {
        attach(args[0], "Stage");
        breakAt(method("serve"));
        servant = ((BreakpointEvent) nextAndHold()).thread();
        whiteBox = type("WhiteBox");
        boolean analyses = flag("DoEscapeAnalysis");
        removesObjects = flag("EliminateAllocations") && analyses;
        removesLocks = flag("EliminateLocks") && analyses;
        removesLockedObjects = removesObjects && removesLocks;
        hidesObjects = removesObjects || removesLocks;
        removesNestedLocks = flag("EliminateNestedLocks");
        flag("UseBiasedLocking");
        List<String> chosen = List.of(args).subList(1, args.length);
        for (Class<?> scripts : List.of(ObjectScripts.class, LockScripts.class, FrameScripts.class)) {
            var sorted = Stream.of(scripts.getDeclaredMethods()).sorted(Comparator.comparing(each -> each.getName()));
            for (var script : sorted.filter(each -> Modifier.isPublic(each.getModifiers())).toList()) {
                if (chosen.isEmpty() || chosen.contains(script.getName())) play(script);
            }
        }
        servant.resume();
        while (!(next() instanceof VMDisconnectEvent)) {}
    }

    private static boolean flag(String name) throws Exception {
        String value = ((StringReference) call(whiteBox, "flag", vm.mirrorOf(name))).value();
        Observe.show(name, value);
        return Boolean.parseBoolean(value);
    }

    private static void play(java.lang.reflect.Method script) throws Exception {
        scene = script.getName();
        String holder = script.getDeclaringClass().getName().replace("Scripts", "Scenes");
        thread = (ThreadReference) ask("rehearse", string(holder), string(scene));
        boolean isVirtual = thread.isVirtual();
        hasCountedBytes = false;
        long expected = (long) script.invoke(null);
        check("the script has counted bytes", true, hasCountedBytes);
        put("ballast", null);
        put("turns", vm.mirrorOf(0L));
        if (thread.isSuspended()) thread.resume();
        check("the result", expected, ((LongValue) ask("finish")).value());
        Observe.show("passed " + (isVirtual ? Kind.VIRTUAL : Kind.PLATFORM), scene);
    }

    static void check(String what, Object expected, Object actual) {
        if (!Objects.equals(expected, actual)) {
            throw new AssertionError(scene + ": " + what + " is " + actual + ", not " + expected);
        }
    }

    private static Value call(ClassType type, String name, Value... arguments) throws Exception {
        var method = type.methodsByName(name).getFirst();
        return type.invokeMethod(servant, method, Arrays.asList(arguments), ClassType.INVOKE_SINGLE_THREADED);
    }

    /** Calls a method of the stage, on its main thread. */
    static Value ask(String name, Value... arguments) throws Exception {
        return call(debuggee, name, arguments);
    }

    static void put(String staticField, Value value) throws Exception {
        debuggee.setValue(debuggee.fieldByName(staticField), value);
    }

    /** Checks what the compiled scene allocates, given the bytes of its objects that do not escape, locked or not, and do. */
    static void allocates(long unlocked, long locked, long escaping) {
        long expected = (removesObjects ? 0 : unlocked) + (removesLockedObjects ? 0 : locked) + escaping;
        check("the allocation", expected, ((LongValue) get("allocatedBytes")).value());
        hasCountedBytes = true;
    }

    // Moving the scene's thread.

    /** Runs the scene as far as {@link Stage#pause}. */
    static void runToPause() throws Exception {
        EventRequest breakpoint = breakAt(method("pause"));
        ask("cue");
        await(breakpoint);
        assertTier(scene, Tier.COMPILED);
    }

    static EventRequest breakAt(com.sun.jdi.Method method) {
        return enable(requests.createBreakpointRequest(method.location()));
    }

    static void resumeUntil(EventRequest request) throws InterruptedException {
        thread.resume();
        await(request);
    }

    private static void await(EventRequest request) throws InterruptedException {
        check("the event's request", request, nextAndHold().request());
        requests.deleteEventRequest(request);
    }

    /** Runs the scene until it parks or waits. */
    static void suspendInWait() throws Exception {
        ask("cue");
        for (thread.suspend(); thread.status() != ThreadReference.THREAD_STATUS_WAIT || !methods().contains(scene); thread.suspend()) {
            thread.resume();
            Thread.sleep(1);
        }
        assertTier(scene, Tier.COMPILED);
    }

    /** Runs the scene into a loop that lasts until the script ends. */
    static void runIntoLoop() throws Exception {
        put("turns", vm.mirrorOf(Long.MAX_VALUE));
        ask("cue");
        awaitTurns();
    }

    static void awaitTurns() throws InterruptedException {
        long before = ((LongValue) get("progress")).value();
        Observe.until(() -> ((LongValue) get("progress")).value() > before + Stage.WARM_TURNS);
    }

    static void suspendInLoop() throws Exception {
        runIntoLoop();
        thread.suspend();
        assertTier(scene, Tier.COMPILED);
    }

    /** Steps one instruction, over calls or out of the youngest frame. */
    static void stepInstruction(int depth) throws Exception {
        resumeUntil(enable(requests.createStepRequest(thread, StepRequest.STEP_MIN, depth)));
    }

    // Looking at it.

    static List<String> methods() throws IncompatibleThreadStateException {
        return thread.frames().stream().map(frame -> frame.location().method().name()).toList();
    }

    static int depthOf(String method) throws IncompatibleThreadStateException {
        check("having a frame of " + method, true, methods().contains(method));
        return methods().indexOf(method);
    }

    static void assertTier(String method, Tier expected) throws Exception {
        Value[] frame = {thread, vm.mirrorOf(depthOf(method))};
        check(method + " being compiled", expected == Tier.COMPILED, isTrue(call(whiteBox, "isFrameCompiled", frame)));
        check(method + " being deoptimised", expected == Tier.DEOPTIMIZED, isTrue(call(whiteBox, "isFrameDeoptimized", frame)));
    }

    /** Checks that the scene's frame is deoptimised if it had something removed, and still compiled if not. */
    static void assertDeoptimizedIf(boolean wasRemoved) throws Exception {
        assertTier(scene, deoptimizedIf(wasRemoved));
    }

    static Tier deoptimizedIf(boolean wasRemoved) {
        return wasRemoved ? Tier.DEOPTIMIZED : Tier.COMPILED;
    }

    static boolean isTrue(Value value) {
        return ((BooleanValue) value).value();
    }

    /** The entries that the object's lock word has. */
    static int realEntries(ObjectReference lock) throws Exception {
        return ((IntegerValue) call(whiteBox, "lockEntries", lock)).value();
    }

    static ObjectReference read(String method, String name) throws Exception {
        ObjectReference object = (ObjectReference) local(depthOf(method), name);
        check(name + " being null", false, object == null);
        return object;
    }

    static Value field(ObjectReference object, String name) {
        return object.getValue(object.referenceType().fieldByName(name));
    }

    static void setField(ObjectReference object, String name, int value) throws Exception {
        object.setValue(object.referenceType().fieldByName(name), vm.mirrorOf(value));
    }

    static ObjectReference assertPair(ObjectReference pair, int left, int right) {
        check("the class", "ObjectScenes$Pair", pair.referenceType().name());
        check("the pair", List.of(vm.mirrorOf(left), vm.mirrorOf(right)), List.of(field(pair, "left"), field(pair, "right")));
        return pair;
    }
}
