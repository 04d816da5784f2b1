import module java.base;
import com.sun.jdi.*;
import com.sun.jdi.event.*;

/** Puts what a debugger sees into words that name no id, and no frame of the JDK's. */
final class Describe {
    static boolean isOwn(Location location) {
        return location.declaringType().name().matches("Debuggee(\\$[A-Z]\\w*)?");
    }

    static String place(Location location) {
        if (location == null) return "nowhere";
        if (!isOwn(location)) return "elsewhere";
        return location.method().name() + ":" + location.lineNumber() + "@" + location.codeIndex();
    }

    static String value(Value value) {
        return switch (value) {
            case null -> "null";
            case StringReference string -> '"' + string.value() + '"';
            case ArrayReference array -> array.getValues().stream().map(Describe::value).toList().toString();
            case ThreadReference _ -> "a thread";
            case ObjectReference object -> object.referenceType().name();
            default -> value.toString();
        };
    }

    static List<String> values(List<? extends Value> values) {
        return values.stream().map(Describe::value).sorted().toList();
    }

    static void stack(ThreadReference thread) throws Exception {
        List<Location> places = thread.frames().stream().map(StackFrame::location).toList();
        Observe.show("stack", places.stream().filter(Describe::isOwn).map(Describe::place).toList());
    }

    static void locals(StackFrame frame) throws Exception {
        Map<String, String> locals = new TreeMap<>();
        frame.getValues(frame.visibleVariables()).forEach((local, value) -> locals.put(local.name(), value(value)));
        Observe.show("locals", place(frame.location()), value(frame.thisObject()), locals);
    }

    static void event(Event event) {
        switch (event) {
            case ModificationWatchpointEvent e -> Observe.show("write", place(e.location()), e.field(),
                    value(e.object()), value(e.valueCurrent()), value(e.valueToBe()));
            case AccessWatchpointEvent e ->
                Observe.show("read", place(e.location()), e.field(), value(e.object()), value(e.valueCurrent()));
            case ExceptionEvent e ->
                Observe.show("throw", place(e.location()), value(e.exception()), place(e.catchLocation()));
            case MethodEntryEvent e -> Observe.show("entry", place(e.location()));
            case MethodExitEvent e -> Observe.show("exit", place(e.location()), value(e.returnValue()));
            case MonitorContendedEnterEvent e -> Observe.show("contended", e.location().method(), value(e.monitor()));
            case MonitorContendedEnteredEvent e -> Observe.show("entered", e.location().method(), value(e.monitor()));
            case MonitorWaitEvent e -> Observe.show("wait", value(e.monitor()), e.timeout());
            case MonitorWaitedEvent e -> Observe.show("waited", value(e.monitor()), e.timedout());
            case ClassPrepareEvent e -> Observe.show("prepared", e.referenceType().name(), e.thread().name());
            default -> throw new IllegalStateException("unexpected " + event);
        }
    }
}
