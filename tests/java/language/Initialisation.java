/** When classes are initialised, in what order, and what a failure leaves behind. */
public class Initialisation {
    static int note(String name) {
        System.out.println("  initialising " + name);
        return 1;
    }

    interface Bare {
        int BARE = note("Bare");
    }

    interface WithDefault {
        int WITH_DEFAULT = note("WithDefault");

        default void method() {}
    }

    interface Below extends WithDefault {
        int BELOW = note("Below");
    }

    static class Parent {
        static int inherited = note("Parent");
    }

    static class Child extends Parent implements Bare, Below {
        static final String CONSTANT = "constant";
        static int own = note("Child");
    }

    static class Named {
        static int value = note("Named");
    }

    static class Egg {
        static int value = Hen.value + 1;
    }

    static class Hen {
        static int value = Egg.value + 10;
    }

    static class Broken {
        static int value = 1 / (note("Broken") - 1);
    }

    static class HeirOfBroken extends Broken {}

    static class Fatal {
        static {
            if (note("Fatal") == 1) throw new AssertionError("not wrapped");
        }
    }

    static class Base {
        Base() {
            describe();
        }

        void describe() {}
    }

    static class Derived extends Base {
        final int early;
        int late = 2;

        Derived() {
            early = 1;
            super();
            describe();
        }

        @Override
        void describe() {
            Observe.show("fields", early, late);
        }
    }

    public static void main(String[] args) throws Exception {
        Observe.show("passive uses", Child.CONSTANT, Child.class, new Child[1].length, (Object) args instanceof Child);
        Observe.show("an inherited field", Child.inherited);
        Observe.show("its own field", Child.own);
        Observe.show("an interface's field", Child.BELOW);
        ClassLoader loader = Initialisation.class.getClassLoader();
        Observe.show("loaded", Class.forName("Initialisation$Named", false, loader).getDeclaredFields().length);
        Observe.show("by name", Class.forName("Initialisation$Named"));
        Observe.show("a cycle", Egg.value, Hen.value);
        Observe.outcome("first failure", () -> Broken.value);
        Observe.attempt("second failure", () -> Broken.value);
        Observe.outcome("its cause", () -> new Broken());
        Observe.attempt("a subclass", () -> new HeirOfBroken());
        Observe.attempt("the subclass again", () -> new HeirOfBroken());
        Observe.attempt("an Error", () -> new Fatal());
        new Derived();
    }
}
