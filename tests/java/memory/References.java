import module java.base;

/** Weak, soft and phantom references. Run with a small heap. */
public class References {
    static Object strong;

    static void fillTheHeap() {
        List<long[]> hoard = new ArrayList<>();
        try {
            while (true) hoard.add(new long[32 * 1024]);
        } catch (OutOfMemoryError full) {
            hoard.clear();
        }
    }

    public static void main(String[] args) throws Exception {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        strong = new int[] {42};
        WeakReference<Object> weak = new WeakReference<>(strong, queue);
        PhantomReference<Object> phantom = new PhantomReference<>(strong, queue);
        System.gc();
        Observe.show("while it is reachable", weak.get(), weak.refersTo(strong), phantom.get(),
                phantom.refersTo(strong), queue.poll());

        SoftReference<Object> soft = new SoftReference<>(new Object[] {strong});
        strong = null;
        System.gc();
        Observe.show("while it is softly reachable", soft.get(), weak.get(), queue.poll());
        fillTheHeap();
        Set<Reference<?>> queued = Set.of(queue.remove(), queue.remove());
        Observe.show("after memory ran out", soft.get(), weak.get(), phantom.refersTo(null),
                queued.equals(Set.of(weak, phantom)));

        WeakReference<Object> cleared = new WeakReference<>(new Object(), queue);
        cleared.clear();
        new WeakReference<>(new Object(), queue);
        System.gc();
        Observe.show("cleared or unreachable references are not queued", queue.remove(50));
        Observe.show("by hand", cleared.enqueue(), cleared.enqueue(), queue.poll() == cleared);

        Map<Object, String> map = new WeakHashMap<>();
        Object kept = new Object();
        map.put(kept, "kept");
        for (int i = 0; i < 1000; i++) {
            map.put(new Object(), "dropped");
        }
        Observe.collectUntil(() -> map.size() == 1);
        Observe.show("weak map", map.get(kept));

        WeakReference<String> interned = new WeakReference<>("unique".repeat(2).intern());
        Observe.collectUntil(() -> interned.refersTo(null));
        Observe.show("an interned string", interned.get());
        for (Kind kind : Kind.values()) {
            WeakReference<Thread> ended = new WeakReference<>(kind.start(() -> {}));
            Observe.collectUntil(() -> ended.refersTo(null));
            Observe.show("an ended thread", kind, ended.get());
        }
    }
}
