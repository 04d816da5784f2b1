import module java.base;

/** What a collection must keep: old objects' young fields, hash codes, locks, and every kind of root. */
public class Collecting {
    static final class Node {
        final int value;
        Node next;

        Node(int value, Node next) {
            this.value = value;
            this.next = next;
        }
    }

    static Node fromAStatic;
    static volatile Object garbage;

    static int churn() {
        for (int i = 0; i < 400; i++) {
            garbage = new byte[16 * 1024];
        }
        return 0;
    }

    static long sum(Node[] nodes) {
        long sum = 0;
        for (Node first : nodes) {
            for (Node node = first; node != null; node = node.next) sum = 31 * sum + node.value;
        }
        return sum;
    }

    /** Its slots hold references and numbers by turns, and one object waits for its constructor. */
    static int inFrames(int depth) {
        {
            long looksLikeAnAddress = 0x2000_0000_0000L + depth;
            garbage = looksLikeAnAddress;
        }
        Node local = new Node(depth, null);
        Node built = new Node(depth == 0 ? churn() : inFrames(depth - 1), local);
        return built.value + built.next.value;
    }

    public static void main(String[] args) throws Exception {
        Node[] small = new Node[100];
        Node[] large = new Node[50_000];
        Node old = new Node(0, null);
        AtomicReference<Node> atomic = new AtomicReference<>();
        Field next = Node.class.getDeclaredField("next");
        Node reflected = new Node(0, null);
        System.gc();
        for (int round = 1; round <= 8; round++) {
            small[round] = new Node(round, small[round - 1]);
            large[round * 6_000] = new Node(round, null);
            System.arraycopy(new Node[] {new Node(-round, null)}, 0, large, round, 1);
            old.next = new Node(round, old.next);
            fromAStatic = new Node(round, fromAStatic);
            atomic.compareAndSet(atomic.get(), new Node(round, atomic.get()));
            next.set(reflected, new Node(round, reflected.next));
            Node[] copy = large.clone();
            churn();
            Observe.show("round", round, sum(small), sum(copy),
                    sum(new Node[] {old, fromAStatic, atomic.get(), reflected}));
        }

        Map<Object, Integer> byIdentity = new IdentityHashMap<>();
        List<Object> keys = new ArrayList<>();
        for (int i = 0; i < 1000; i++) {
            keys.add(i % 2 == 0 ? new Object() : new byte[i]);
            byIdentity.put(keys.getLast(), i);
        }
        Object lock = new Object();
        synchronized (lock) {
            int hash = lock.hashCode();
            churn();
            System.gc();
            Observe.show("locked and hashed", Thread.holdsLock(lock), hash == lock.hashCode());
        }
        Observe.show("hash codes", keys.stream().mapToInt(byIdentity::get).sum());
        Observe.show("frames", inFrames(50));

        Node chain = null;
        for (int i = 0; i < 300_000; i++) chain = new Node(i, chain);
        System.gc();
        Observe.show("a long chain", sum(new Node[] {chain}));
    }
}
