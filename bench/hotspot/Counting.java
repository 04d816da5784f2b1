/** A small program to explore: a platform and a virtual thread add to one counter. */
public class Counting {
    private static final int EACH = 10;

    private static int count;

    private static synchronized void add() {
        count++;
    }

    public static void main(String[] arguments) throws InterruptedException {
        Runnable adding = () -> {
            for (int turn = 0; turn < EACH; turn++) {
                add();
            }
        };
        Thread platform = Thread.ofPlatform().start(adding);
        Thread virtual = Thread.ofVirtual().start(adding);
        platform.join();
        virtual.join();
        if (count != 2 * EACH) {
            throw new AssertionError("the count is " + count);
        }
    }
}
