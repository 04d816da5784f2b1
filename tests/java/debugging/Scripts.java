import static com.sun.jdi.request.StepRequest.*;

import module java.base;
import com.sun.jdi.*;
import com.sun.jdi.event.*;
import com.sun.jdi.request.*;

/** What the debugger does in each of {@link Debuggee}'s scenes. */
final class Scripts extends Debugger {
    private static final int ALONE = ObjectReference.INVOKE_SINGLE_THREADED;

    /** Another thread runs the same lines meanwhile, and must not be taken for this one. */
    static void stepping() throws Exception {
        runTo("naps");
        while (step(STEP_LINE, STEP_OVER).method().name().equals("naps")) {
            Describe.locals(thread.frame(0));
        }
        step(STEP_LINE, STEP_OVER);
        step(STEP_LINE, STEP_INTO);
        step(STEP_MIN, STEP_INTO);
        step(STEP_MIN, STEP_INTO);
        step(STEP_LINE, STEP_OUT);
        step(STEP_MIN, STEP_OVER);
        step(STEP_LINE, STEP_OVER);
        Describe.locals(thread.frame(0));
    }

    static void locals() throws Exception {
        runToLastLine("everyKind", 1);
        Describe.stack(thread);
        Describe.locals(thread.frame(0));
        Describe.locals(thread.frame(1));
        Value text = string("changed");
        set(thread.frame(0), Map.of("z", vm.mirrorOf(false), "b", vm.mirrorOf(Byte.MIN_VALUE), "c", vm.mirrorOf('☃'),
                "s", vm.mirrorOf(Short.MIN_VALUE), "i", vm.mirrorOf(-1), "j", vm.mirrorOf(Long.MIN_VALUE),
                "f", vm.mirrorOf(-0f), "d", vm.mirrorOf(1e300), "text", text));
        ((ArrayReference) local(0, "array")).setValue(1, vm.mirrorOf(99));
        // HotSpot writes to a virtual thread's youngest frame only.
        if (!thread.isVirtual()) set(thread.frame(1), Map.of("outer", vm.mirrorOf(-7L)));
        Describe.locals(thread.frame(0));
    }

    static void parkedLocals() throws Exception {
        runTo("pause");
        ThreadReference parked = (ThreadReference) get("other");
        parked.suspend();
        Map<String, Value> changes = Map.of("i", vm.mirrorOf(-1), "j", vm.mirrorOf(Long.MIN_VALUE),
                "f", vm.mirrorOf(-3f), "d", vm.mirrorOf(-4.0), "text", string("changed"));
        for (StackFrame frame : parked.frames()) {
            if (frame.location().method().equals(method("parkWith"))) {
                Observe.show("arguments", Describe.values(frame.getArgumentValues()));
                set(frame, changes);
            }
        }
        parked.resume();
    }

    static void invocation() throws Exception {
        runTo("pause");
        ObjectReference box = (ObjectReference) local(1, "box");
        ClassType type = type("Debuggee$Box");
        Method add = type.methodsByName("add").getFirst();
        Observe.show("instance", box.invokeMethod(thread, add, List.of(vm.mirrorOf(1L << 34)), ALONE));
        Observe.show("static", debuggee.invokeMethod(thread, method("twice"), List.of(vm.mirrorOf(21)), ALONE));
        Observe.show("parking", debuggee.invokeMethod(thread, method("sleepAndName"), List.of(), ALONE));
        Method toString = type("java.lang.Object").methodsByName("toString").getFirst();
        Observe.show("overridden", box.invokeMethod(thread, toString, List.of(), ALONE));
        Method constructor = type.methodsByName("<init>").getFirst();
        ObjectReference made = type.newInstance(thread, constructor, List.of(box), ALONE);
        Observe.show("constructed", box.equals(made.getValue(type.fieldByName("content"))));
        try {
            debuggee.invokeMethod(thread, method("fail"), Arrays.asList(vm.mirrorOf(2), null), ALONE);
        } catch (InvocationException e) {
            Observe.show("threw", Describe.value(e.exception()));
        }
        Describe.stack(thread);
        Describe.locals(thread.frame(1));
    }

    static void unloading() throws Exception {
        ClassUnloadRequest request = requests.createClassUnloadRequest();
        request.addClassFilter("Debuggee$Guest");
        enable(request);
        Observe.show("unloaded", ((ClassUnloadEvent) next()).classSignature());
        debuggee.setValue(debuggee.fieldByName("isReleased"), vm.mirrorOf(true));
    }

    static void watchpoints() throws Exception {
        for (Field field : type("Debuggee$Box").fields()) {
            enable(requests.createAccessWatchpointRequest(field));
            enable(requests.createModificationWatchpointRequest(field));
        }
        runTo("pause");
    }

    static void exceptions() throws Exception {
        ExceptionRequest request = requests.createExceptionRequest(null, true, true);
        request.addClassFilter("Debuggee");
        enable(request);
        runTo("pause");
    }

    static void popFrame() throws Exception {
        for (int depth = 0; depth < 2; depth++) {
            runToLastLine("innermost", 0);
            Describe.locals(thread.frame(0));
            thread.popFrames(thread.frame(depth));
            Describe.stack(thread);
            Observe.show("monitors", Describe.values(thread.ownedMonitors()));
        }
        step(STEP_LINE, STEP_INTO);
    }

    static void earlyReturn() throws Exception {
        returnFrom(method("twice").location(), vm.mirrorOf(-1));
        returnFrom(method("aLong").location(), vm.mirrorOf(Long.MIN_VALUE));
        returnFrom(method("aFloat").location(), vm.mirrorOf(-3.5f));
        returnFrom(method("aDouble").location(), vm.mirrorOf(1e-300));
        // Inside its synchronized block.
        returnFrom(method("aString").allLineLocations().get(1), string("forced"));
        returnFrom(method("nothing").location(), vm.mirrorOfVoid());
    }

    private static void returnFrom(Location location, Value value) throws Exception {
        runTo(location);
        thread.forceEarlyReturn(value);
        MethodExitRequest exit = requests.createMethodExitRequest();
        exit.addThreadFilter(thread);
        enable(exit);
        Describe.event(next());
        forgetRequests();
    }

    static void entriesAndExits() throws Exception {
        MethodEntryRequest entry = requests.createMethodEntryRequest();
        entry.addThreadFilter(thread);
        entry.addClassFilter("Debuggee");
        MethodExitRequest exit = requests.createMethodExitRequest();
        exit.addThreadFilter(thread);
        exit.addClassFilter("Debuggee");
        runTo("entriesAndExits");
        enable(entry);
        enable(exit);
        runToLastLine("entriesAndExits", 1);
    }

    static void monitors() throws Exception {
        runTo("pause");
        ObjectReference lock = (ObjectReference) get("LOCK");
        ThreadReference waiter = (ThreadReference) local(1, "waiter");
        ThreadReference blocked = (ThreadReference) get("other");
        vm.suspend();
        Observe.show("owned", thread.ownedMonitorsAndFrames().stream()
                .map(owned -> Describe.value(owned.monitor()) + " at " + owned.stackDepth()).sorted().toList());
        Observe.show("blocked", blocked.status(), lock.equals(blocked.currentContendedMonitor()));
        Observe.show("waiter", waiter.status(), waiter.ownedMonitors());
        Observe.show("contends for", thread.currentContendedMonitor());
        // JVMTI leaves virtual threads out of these.
        Observe.show("usage", thread.equals(lock.owningThread()), lock.entryCount(),
                lock.waitingThreads().stream().map(waiter::equals).toList());
        vm.resume();
    }

    static void monitorEvents() throws Exception {
        MonitorContendedEnterRequest enter = requests.createMonitorContendedEnterRequest();
        enter.addThreadFilter(thread);
        MonitorContendedEnteredRequest entered = requests.createMonitorContendedEnteredRequest();
        entered.addThreadFilter(thread);
        MonitorWaitRequest wait = requests.createMonitorWaitRequest();
        wait.addThreadFilter(thread);
        MonitorWaitedRequest waited = requests.createMonitorWaitedRequest();
        waited.addThreadFilter(thread);
        // At `synchronized`.
        runToLastLine("monitorEvents", 5);
        List.of(enter, entered, wait, waited).forEach(Debugger::enable);
        Describe.event(next());
        release();
        runToLastLine("monitorEvents", 2);
    }

    static void instances() throws Exception {
        runTo("pause");
        ClassType type = type("Debuggee$Box");
        Field content = type.fieldByName("content");
        Observe.show("count", (Object) vm.instanceCounts(List.of(type)));
        Observe.show("instances",
                Describe.values(type.instances(0).stream().map(box -> box.getValue(content)).toList()));
        Observe.show("at most two", type.instances(2).size());
        Observe.show("referrers", Describe.values(((ObjectReference) local(1, "inner")).referringObjects(0)));
        Observe.show("of the array", Describe.values(((ObjectReference) get("kept")).referringObjects(0)));
    }

    static void classes() throws Exception {
        ClassPrepareRequest prepare = requests.createClassPrepareRequest();
        prepare.addClassFilter("Debuggee$Late");
        enable(prepare);
        runTo("pause");
        ClassType late = type("Debuggee$Late");
        Observe.show("class", late.genericSignature(), late.modifiers(), late.sourceName(), late.majorVersion(),
                late.isInitialized(), late.superclass().name(), late.interfaces().getFirst().name());
        Observe.show("home", Describe.value(late.classLoader()), late.module().name(),
                late.superclass().module().name(), late.classLoader().visibleClasses().contains(late));
        for (Field field : late.fields()) {
            Observe.show("field", field, field.signature(), field.genericSignature(), field.modifiers());
        }
        for (Method method : late.methods()) {
            Observe.show("method", method, method.genericSignature(), method.modifiers(), method.isSynthetic(),
                    method.bytecodes().length, method.allLineLocations());
        }
        Observe.show("constant", late.getValue(late.fieldByName("CONSTANT")));
    }

    static void interruptAndStop() throws Exception {
        runTo("pause");
        Observe.show("thread", thread.status(), thread.suspendCount(), thread.threadGroup().name(),
                vm.allThreads().contains(thread));
        thread.interrupt();
        runToLastLine("interruptAndStop", 3);
        thread.stop((ObjectReference) get("kept"));
    }

    static void starvation() throws Exception {
        runTo("pause");
        int before = ((IntegerValue) get("calls")).value();
        Observe.until(() -> ((IntegerValue) get("calls")).value() > before + 10);
        Observe.show("the other ran", thread.isSuspended());
    }

    /** Leaves every thread suspended, and a breakpoint, a watchpoint and a step behind. */
    static void vanishing() throws Exception {
        runTo("pause");
        enable(requests.createAccessWatchpointRequest(debuggee.fieldByName("isReleased")));
        enable(requests.createStepRequest(thread, STEP_LINE, STEP_OVER));
        vm.suspend();
        Runtime.getRuntime().halt(0);
    }

    static void release() throws Exception {
        debuggee.setValue(debuggee.fieldByName("isReleased"), vm.mirrorOf(true));
    }
}
