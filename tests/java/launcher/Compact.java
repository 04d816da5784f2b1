// A compact source file: its class is implicit, and its main is an instance method with no arguments.

String greeting = "from an instance";

void main() {
    IO.println(greeting + " of " + getClass().getName());
}
