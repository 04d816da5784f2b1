/** What is timed is the whole process. */
final class Hello {
    public static void main(String[] args) {
        System.out.println("Hello, world!");
    }
}
