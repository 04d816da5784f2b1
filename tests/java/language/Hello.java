/** The least that a VM must do: no lambda, and no string concatenation. */
public class Hello {
    public static void main(String[] args) {
        System.out.println("Hello, world!");
    }
}
