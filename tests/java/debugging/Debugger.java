import module java.base;
import com.sun.jdi.*;
import com.sun.jdi.connect.*;
import com.sun.jdi.event.*;
import com.sun.jdi.request.*;

/** Attaches to {@link Debuggee} at a port on this machine, and runs the script of each scene that it begins. */
public class Debugger {
    static VirtualMachine vm;
    static EventRequestManager requests;
    static ClassType debuggee;
    /** The thread that plays the scene. */
    static ThreadReference thread;

    private static final List<EventRequest> sceneRequests = new ArrayList<>();
    private static final Deque<Event> pending = new ArrayDeque<>();
    private static EventSet stopped;

    public static void main(String[] args) throws Exception {
        attach(args[0], "Debuggee");
        BreakpointRequest begin = requests.createBreakpointRequest(method("begin").location());
        begin.setSuspendPolicy(EventRequest.SUSPEND_EVENT_THREAD);
        begin.enable();
        while (next() instanceof BreakpointEvent event) {
            thread = event.thread();
            String scene = ((StringReference) thread.frame(0).getArgumentValues().getFirst()).value();
            Observe.show("== " + scene, thread.name(), thread.isVirtual());
            Scripts.class.getDeclaredMethod(scene).invoke(null);
            forgetRequests();
            if (scene.equals("release")) return;
        }
    }

    static void attach(String port, String program) throws Exception {
        AttachingConnector connector = Bootstrap.virtualMachineManager().attachingConnectors().stream()
                .filter(each -> each.name().equals("com.sun.jdi.SocketAttach")).findAny().orElseThrow();
        Map<String, Connector.Argument> arguments = connector.defaultArguments();
        arguments.get("hostname").setValue("127.0.0.1");
        arguments.get("port").setValue(port);
        vm = connector.attach(arguments);
        requests = vm.eventRequestManager();
        if (vm.classesByName(program).isEmpty()) {
            ClassPrepareRequest prepare = requests.createClassPrepareRequest();
            prepare.addClassFilter(program);
            prepare.enable();
            while (!(next() instanceof ClassPrepareEvent)) {}
        }
        debuggee = type(program);
    }

    /** Lets the debuggee run until the next event. */
    static Event next() throws InterruptedException {
        if (pending.isEmpty()) {
            if (stopped != null) stopped.resume();
            stopped = vm.eventQueue().remove();
            pending.addAll(stopped);
        }
        return pending.remove();
    }

    /** As {@link #next}, but what the event has stopped is the caller's to resume. */
    static Event nextAndHold() throws InterruptedException {
        Event event = next();
        stopped = null;
        return event;
    }

    /** Enables a request until the scene ends. Its events stop their own thread alone. */
    static <T extends EventRequest> T enable(T request) {
        request.setSuspendPolicy(EventRequest.SUSPEND_EVENT_THREAD);
        request.enable();
        sceneRequests.add(request);
        return request;
    }

    static void forgetRequests() {
        requests.deleteEventRequests(sceneRequests);
        sceneRequests.clear();
    }

    /** Runs the scene's thread to a place, and shows every other event on the way. */
    static void runTo(Location location) throws Exception {
        BreakpointRequest request = requests.createBreakpointRequest(location);
        request.addThreadFilter(thread);
        enable(request);
        for (Event event; (event = next()).request() != request; ) {
            Describe.event(event);
        }
        requests.deleteEventRequest(request);
    }

    static void runTo(String method) throws Exception {
        runTo(method(method).location());
    }

    static void runToLastLine(String method, int linesBefore) throws Exception {
        runTo(new TreeSet<>(method(method).allLineLocations()).reversed().stream().skip(linesBefore).findFirst().get());
    }

    static Location step(int size, int depth) throws Exception {
        StepRequest request = requests.createStepRequest(thread, size, depth);
        List.of("java.*", "jdk.*", "sun.*").forEach(request::addClassExclusionFilter);
        enable(request);
        StepEvent event = (StepEvent) next();
        requests.deleteEventRequest(request);
        Observe.show("step", Describe.place(event.location()), event.thread().equals(thread));
        return event.location();
    }

    static ClassType type(String name) {
        return (ClassType) vm.classesByName(name).getFirst();
    }

    static Method method(String name) {
        return debuggee.methodsByName(name).getFirst();
    }

    static Value get(String staticField) {
        return debuggee.getValue(debuggee.fieldByName(staticField));
    }

    static Value local(int depth, String name) throws Exception {
        StackFrame frame = thread.frame(depth);
        return frame.getValue(frame.visibleVariableByName(name));
    }

    static void set(StackFrame frame, Map<String, Value> locals) throws Exception {
        for (Map.Entry<String, Value> local : locals.entrySet()) {
            frame.setValue(frame.visibleVariableByName(local.getKey()), local.getValue());
        }
    }

    /** A string in the debuggee, which no collection takes before it is used. Frames fetched earlier go stale. */
    static StringReference string(String text) {
        vm.suspend();
        StringReference string = vm.mirrorOf(text);
        string.disableCollection();
        vm.resume();
        return string;
    }
}
