/** The program of docs/exploring.md, with its bug. */
public class Tickets {
    static int left = 1;

    static void sell() {
        if (left > 0) {
            left--;
        }
        if (left < 0) {
            throw new IllegalStateException("oversold");
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread web = Thread.ofVirtual().name("web").start(Tickets::sell);
        Thread desk = Thread.ofPlatform().name("desk").start(Tickets::sell);
        web.join();
        desk.join();
    }
}
