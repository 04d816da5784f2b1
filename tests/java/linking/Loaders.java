import module java.base;

/** User class loaders: namespaces, delegation, constraints and run-time packages. */
public class Loaders {
    public static class Counter {
        static int count;

        static Object run() {
            return ++count;
        }
    }

    public static class Token {}

    public static class Maker {
        public static Token make() {
            return new Token();
        }
    }

    public static class Taker {
        static Object run() {
            new Token();
            return Maker.make();
        }
    }

    public static class Neighbour {
        static Object run() {
            return Counter.run();
        }
    }

    public static class Guarded {
        protected Guarded() {}

        String local() {
            return "not overridden";
        }

        public String callLocal() {
            return local();
        }
    }

    public static class Heir extends Guarded {
        @Override
        String local() {
            return "overridden";
        }

        static Object run() {
            return new Heir().callLocal();
        }
    }

    public static void main(String[] args) throws Throwable {
        String counter = Counter.class.getName();
        BytesLoader first = new BytesLoader().withCopies(Counter.class);
        BytesLoader second = new BytesLoader().withCopies(Counter.class);
        Observe.show("statics", first.run(counter), first.run(counter), second.run(counter), Counter.count);
        Class<?> copy = first.loadClass(counter);
        Observe.show("identity", copy == Counter.class, copy == Class.forName(counter, false, first),
                copy.arrayType().getClassLoader() == first, copy.getModule() == first.getUnnamedModule());
        Observe.outcome("cast", () -> (Counter) copy.getConstructor().newInstance());
        byte[] bytes = BytesLoader.bytesOf(counter);
        Observe.outcome("defined twice", () -> first.define(counter, bytes));
        Observe.outcome("wrong name", () -> first.define("Other", bytes));
        Observe.outcome("no name", () -> new BytesLoader().define(null, bytes));
        Observe.outcome("a java package", () -> first.define("java.lang.Mine", bytes));
        Observe.outcome("a java package, unnamed",
                () -> first.define(null, BytesLoader.replace(bytes, "Loaders$Counter", "java/lang/Count")));

        Observe.outcome("constraint",
                () -> new BytesLoader().withCopies(Taker.class, Token.class).run(Taker.class.getName()));
        Observe.outcome("package-private",
                () -> new BytesLoader().withCopies(Neighbour.class).run(Neighbour.class.getName()));
        Observe.show("overriding", Heir.run(), new BytesLoader().withCopies(Heir.class).run(Heir.class.getName()));

        List<String> asked = new ArrayList<>();
        BytesLoader failing = new BytesLoader() {
            @Override
            protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
                if (name.equals(counter)) {
                    asked.add(name);
                    throw new ClassNotFoundException(name);
                }
                return super.loadClass(name, resolve);
            }
        }.withCopies(Neighbour.class);
        Observe.outcome("missing", () -> failing.run(Neighbour.class.getName()));
        Observe.attempt("the failure is remembered", () -> failing.run(Neighbour.class.getName()));
        Observe.show("asked", asked);

        Observe.show("built in", String.class.getClassLoader(), java.sql.Date.class.getClassLoader().getName(),
                Loaders.class.getClassLoader().getName(), String.class.getPackage(),
                Object.class.getResource("Object.class"));
        URL classes = Loaders.class.getProtectionDomain().getCodeSource().getLocation();
        try (URLClassLoader isolated = new URLClassLoader(new URL[] {classes}, null)) {
            Observe.show("by URL", isolated.loadClass("Hello").getClassLoader() == isolated);
            Observe.attempt("isolated", () -> isolated.loadClass("java.sql.Date"));
        }
    }
}
