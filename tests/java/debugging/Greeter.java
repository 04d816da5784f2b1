/** Something for jdb to stop in, on a virtual thread. */
public class Greeter {
    static void greet(int times) {
        System.out.println("hello".repeat(times));
    }

    public static void main(String[] args) throws InterruptedException {
        Thread.ofVirtual().name("greeter").start(() -> greet(1)).join();
    }
}
