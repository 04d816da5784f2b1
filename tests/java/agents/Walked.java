import java.lang.ref.Reference;
import java.util.concurrent.Semaphore;

/** Builds a small graph for the agent {@code heap.c} to walk. With any argument, a compiled frame holds a part of it. */
public class Walked {
    static native void tag(Object object, long tag);
    static native long tagOf(Object object);
    static native Object withTag(long tag);
    static native int hash(Object object);
    static native long size(Object object);
    static native long collect();
    static native void shutGate();
    static native long openGate();
    static native String walk(int how, Class<?> type, Object first);
    static native int tagOneAndAbort(Class<?> type);

    interface Constants {
        int FIRST = 1, SECOND = 2;
    }

    static class Base implements Constants {
        byte small = -3;
        Object next;
    }

    static class Node extends Base implements Cloneable {
        static Node root;
        static long count = 7;
        double weight = 1.5;
        Object[] children;
    }

    record Loose(int value) {}

    static <T> T tagged(T object, long tag) {
        tag(object, tag);
        return object;
    }

    static void build() {
        tag(Node.class, 20);
        tag(Base.class, 21);
        Node root = Node.root = tagged(new Node(), 1), leaf = tagged(new Node(), 2);
        root.next = root;
        root.children = tagged(new Object[] {null, leaf, tagged(new int[] {4, 5}, 4)}, 3);
        leaf.next = tagged(new String("w\u20ac"), 5);
    }

    static long heldTag;

    static void hold(Semaphore ready, Semaphore done) {
        Base held = tagged(new Base(), heldTag);
        ready.release();
        done.acquireUninterruptibly();
        Reference.reachabilityFence(held);
    }

    static void show(String title, int how, Class<?> type, Object first) {
        System.out.println(title);
        walk(how, type, first).lines().sorted().forEach(System.out::println);
    }

    public static class Plugin {
        public static Object state;
    }

    static ClassLoader pluginLoader;

    static void loadPlugin() throws Exception {
        pluginLoader = new BytesLoader().withCopies(Plugin.class);
        tagged(pluginLoader.loadClass(Plugin.class.getName()), 22).getField("state").set(null, tagged(new Object(), 7));
    }

    static long linksFromPlugin() {
        return walk(0, null, null).lines().filter(line -> line.startsWith("22 ")).count();
    }

    public static void main(String[] arguments) throws Exception {
        build();
        boolean isCompiled = arguments.length > 0;
        while (isCompiled && !WhiteBox.isMethodCompiled(Walked.class.getDeclaredMethod("hold", Semaphore.class, Semaphore.class))) {
            hold(new Semaphore(0), new Semaphore(1));
        }
        heldTag = 6;
        Semaphore ready = new Semaphore(0), done = new Semaphore(0);
        Thread holder = tagged(Thread.ofVirtual().unstarted(() -> hold(ready, done)), 50);
        holder.start();
        ready.acquire();
        collect();
        System.out.println(walk(0, Base.class, null).lines().sorted().toList());
        // This throws if no frame is compiled.
        Observe.reach(holder, Thread.State.WAITING);
        for (int depth = 0; isCompiled && !WhiteBox.isFrameCompiled(holder, depth); ) depth++;
        tag(holder, 0);
        show("from the roots", 0, null, null);
        show("one class", 0, Node.class, Node.root);
        show("all", 1, null, null);
        show("instances", 2, Base.class, null);
        show("from one", 3, null, Node.root);
        done.release();
        holder.join();
        holder = null;

        Object[] many = new Object[2000];
        for (int index = 0; index < many.length; index++) {
            many[index] = tagged(new byte[500], 1000 + index);
        }
        long expected = 6;
        for (int index = 1; index < many.length; index += 2) {
            many[index] = null;
            expected += 1000 + index;
        }
        // A VM may post ObjectFree after the collection has ended.
        while (collect() < expected) Thread.sleep(10);
        System.out.println("freed " + (collect() == expected) + " " + withTag(1001));
        for (int index = 0; index < many.length; index += 2) {
            if (tagOf(many[index]) != 1000 + index) throw new AssertionError(index);
        }
        System.out.println("found " + (withTag(1002) == many[2]));

        shutGate();
        many[0] = null;
        collect();
        collect();
        System.out.println("freed behind the gate " + (openGate() - expected));

        Loose[] loose = {new Loose(1), new Loose(2)};
        System.out.println("calls " + tagOneAndAbort(Loose.class));
        System.out.println("tags " + (tagOf(loose[0]) + tagOf(loose[1])));
        System.out.println("hash " + (hash(many) == System.identityHashCode(many)));
        System.out.println("size " + size(new long[100]));

        // The agent takes every tagged array that it reaches for an int[].
        java.util.Arrays.fill(many, null);
        loadPlugin();
        System.out.print("a plugin is reached " + linksFromPlugin());
        pluginLoader = null;
        System.out.println(", and without its loader " + linksFromPlugin());
    }
}
