import module java.base;

/** An agent keeps the id of a method whose class is unloaded, and others take its place. With stale_ids.c. */
public class StaleIds {
    public static class Plugin {
        public static void run() {}
    }

    static Method load() throws Exception {
        return new BytesLoader().withCopies(Plugin.class).loadClass(Plugin.class.getName()).getMethod("run");
    }

    static long id;

    static Reference<?> remember() throws Exception {
        Method method = load();
        id = idOf(method);
        return new WeakReference<>(method.getDeclaringClass());
    }

    public static void main(String[] args) throws Exception {
        Reference<?> type = remember();
        Observe.show("set", setBreakpoint(id, true));
        System.gc();
        Observe.show("while it has a breakpoint", type.refersTo(null), errorsOf(id));
        Observe.show("cleared", setBreakpoint(id, false));
        Observe.collectUntil(() -> type.refersTo(null));
        List<Method> successors = new ArrayList<>();
        for (int count = 0; count < 20; count++) successors.add(load());
        Observe.show("once it is unloaded", errorsOf(id), setBreakpoint(id, true));
        Observe.show("a successor has its id", successors.stream().anyMatch(method -> idOf(method) == id));
    }

    static native long idOf(Method method);

    static native int setBreakpoint(long id, boolean isSet);

    /** What some functions that take the id return. */
    static native int[] errorsOf(long id);
}
