import module java.base;

/** Object streams, byte for byte. */
@SuppressWarnings("serial")
public class Serialization {
    static class Unserializable {
        int fromConstructor = 7;
    }

    /** Its serialVersionUID is computed, from its members and its having a class initialiser. */
    static class Node extends Unserializable implements Serializable {
        static final Object INITIALISED = new Object();
        final String name;
        transient int skipped = 1;
        Node next;
        long[] numbers = {1, -1};

        Node(String name) {
            this.name = name;
            fromConstructor = 8;
        }

        private void writeObject(ObjectOutputStream out) throws IOException {
            out.defaultWriteObject();
            out.writeUTF("extra");
        }

        private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
            in.defaultReadObject();
            Observe.show("  read", name, in.readUTF());
        }
    }

    record Pair(double weight, List<TimeUnit> units) implements Serializable {}

    static byte[] write(Object value) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(value);
        }
        return bytes.toByteArray();
    }

    static Object read(byte[] bytes) throws IOException, ClassNotFoundException {
        return new ObjectInputStream(new ByteArrayInputStream(bytes)).readObject();
    }

    public static void main(String[] args) throws Exception {
        Node first = new Node("first");
        first.next = new Node("second");
        first.next.next = first;
        byte[] bytes = write(first);
        Observe.show("bytes", HexFormat.of().formatHex(bytes));
        Node copy = (Node) read(bytes);
        Observe.show("cycle", copy.next.next == copy, copy.skipped, copy.fromConstructor, copy.numbers);
        Observe.show("record", read(write(new Pair(0.5, List.of(TimeUnit.DAYS)))));
        Observe.show("library", read(write(new TreeMap<>(Map.of("a", LocalDate.EPOCH, "b", BigInteger.TEN)))));
        int captured = 40;
        Object lambda = read(write((IntUnaryOperator & Serializable) n -> n + captured));
        Observe.show("lambda", ((IntUnaryOperator) lambda).applyAsInt(2));
        Observe.attempt("not serializable", () -> write(new Unserializable()));
        Observe.outcome("truncated", () -> read(Arrays.copyOf(bytes, 40)));
    }
}
