import java.lang.classfile.ClassFile;
import java.lang.constant.ClassDesc;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Shows classes of every kind to the agent {@code classes.c}. */
public class Described {
    static native void describe(Class<?> type);
    static native String signature(Class<?> type);
    static native void widen(Module base, Module unnamed, ClassLoader loader, Object other);
    static native void search(String jar, boolean boot);
    static native long time(boolean ofProcessor);

    interface Source<T> extends Supplier<T> {
        int LIMIT = 3;

        default void reset() {}
    }

    abstract class Sample<T extends Number> implements Source<List<T>>, Cloneable {
        private static volatile long total;
        protected List<T> items;

        public List<T> get() {
            for (T item : items) {
                double wide = item.doubleValue();
                total += wide + Described.this.hashCode();
            }
            return items;
        }

        abstract void later(long first, double second);

        static synchronized native void outside(int value);
    }

    static class Unlinked {}

    static class Broken {
        static int value = 1 / Integer.parseInt("0");
    }

    static class LateParent {
        static { System.out.println("parent runs"); }
    }

    static class LateChild extends LateParent {
        static { System.out.println("child runs"); }
    }

    static class LateUsed {
        static { System.out.println("used runs"); }
    }

    static class LateRaced {
        static { System.out.println("raced runs"); }
    }

    static Thread racer;

    /** Called in ClassPrepare. The other thread must not get past the class before that returns. */
    static void race() throws InterruptedException {
        racer = Thread.ofPlatform().start(() -> new LateRaced());
        racer.join(100);
    }

    static String jarWith(String name) throws Exception {
        Path jar = Files.createTempFile(name, ".jar");
        jar.toFile().deleteOnExit();
        try (var zip = new ZipOutputStream(Files.newOutputStream(jar))) {
            zip.putNextEntry(new ZipEntry(name + ".class"));
            zip.write(ClassFile.of().build(ClassDesc.of(name), builder -> {}));
        }
        return jar.toString();
    }

    public static void main(String[] arguments) throws Exception {
        new LateChild();
        new LateUsed();
        new LateRaced();
        racer.join();

        Sample.class.getDeclaredMethods();
        try {
            new Broken();
        } catch (ExceptionInInitializerError expected) {
            describe(Broken.class);
        }
        for (var type : List.of(Sample.class, Source.class, Unlinked.class, LateChild.class,
                Sample[][].class, int[].class, int.class, void.class)) {
            describe(type);
        }
        Runnable lambda = () -> {};
        String hidden = "L" + lambda.getClass().getName().replace('/', '.') + ";";
        System.out.println("hidden " + signature(lambda.getClass()).equals(hidden));

        Module base = Object.class.getModule(), own = Described.class.getModule();
        widen(base, own, Described.class.getClassLoader(), "neither a module nor a class");
        System.out.println(List.of(base.canRead(own), base.isExported("jdk.internal.misc", own),
                base.isOpen("java.util", own), base.canUse(Described.class)));

        search(jarWith("OnBoot"), true);
        search(jarWith("OnSystem"), false);
        System.out.println("boot " + Class.forName("OnBoot").getClassLoader());
        System.out.println("system " + Class.forName("OnSystem").getClassLoader().getName());
        System.out.println(System.getProperty("given"));
        System.out.println(System.getProperty("java.class.path").endsWith(":added-early"));

        long before = System.nanoTime(), now = time(false), spent = time(true);
        System.out.println("clocks " + (before <= now && now <= System.nanoTime() && spent > 0));
    }
}
