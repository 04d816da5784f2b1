import module java.base;

/** Which method a call selects: overrides, defaults, private methods and bridges. */
public class Dispatch {
    interface Top {
        default String name() {
            return "Top" + secret();
        }

        private String secret() {
            return "!";
        }

        static String kind() {
            return "static";
        }
    }

    interface Left extends Top {
        @Override
        default String name() {
            return "Left/" + Top.super.name();
        }
    }

    interface Right extends Top {}

    interface Again extends Left {
        @Override
        String name();
    }

    static class Diamond implements Right, Left {}

    static class Concrete {
        public String name() {
            return "Concrete";
        }
    }

    static class ClassWins extends Concrete implements Left {}

    abstract static class Silent implements Again {}

    static class Loud extends Silent {
        @Override
        public String name() {
            return "Loud";
        }
    }

    static class Both extends Diamond implements Right {
        @Override
        public String name() {
            return super.name() + "+";
        }
    }

    static class Animal implements Comparable<Animal> {
        String field = "animal";

        private String hidden() {
            return "Animal.hidden";
        }

        Object self() {
            return "Animal";
        }

        @Override
        public int compareTo(Animal other) {
            return 7;
        }
    }

    static class Mammal extends Animal {}

    static class Dog extends Mammal {
        String field = "dog";

        String hidden() {
            return "Dog.hidden";
        }

        @Override
        String self() {
            return "Dog<" + super.self();
        }

        class Tail {
            String owner() {
                return field + Dog.super.field;
            }
        }
    }

    /** HashMap.clone calls a package-private method of this name. */
    static class Outsider extends HashMap<String, String> {
        private static final long serialVersionUID = 1;

        void reinitialize() {
            System.out.println("this overrides nothing");
        }
    }

    @SuppressWarnings({"rawtypes", "unchecked"})
    public static void main(String[] args) {
        for (Top top : new Top[] {new Right() {}, new Diamond(), new ClassWins(), new Loud(), new Both(),
                new Diamond()}) {
            Observe.show("one call site", top.name(), top.equals(top));
        }
        Silent silent = new Loud();
        Observe.show("through an abstract class", silent.name(), Top.kind());
        Dog dog = new Dog();
        Animal animal = dog;
        Observe.show("classes", animal.field, dog.field, animal.hidden(), dog.hidden(), animal.self(),
                dog.new Tail().owner());
        Comparable raw = dog;
        Observe.show("bridge", raw.compareTo(dog));
        Observe.outcome("the bridge casts", () -> raw.compareTo("cat"));
        Outsider outsider = new Outsider();
        outsider.put("a", "b");
        Observe.show("package-private", outsider.clone());
    }
}
