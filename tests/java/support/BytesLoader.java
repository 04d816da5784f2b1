import module java.base;

/** A loader that defines the classes it has been given, before it asks its parent. */
class BytesLoader extends ClassLoader {
    private final Map<String, byte[]> classes = new HashMap<>();

    BytesLoader() {
        super("bytes", BytesLoader.class.getClassLoader());
    }

    static byte[] bytesOf(String name) throws IOException {
        try (InputStream in = getSystemResourceAsStream(name.replace('.', '/') + ".class")) {
            return in.readAllBytes();
        }
    }

    /** Replaces text in a class file by text of the same length. */
    static byte[] replace(byte[] bytes, String from, String to) {
        String text = new String(bytes, StandardCharsets.ISO_8859_1);
        return text.replace(from, to).getBytes(StandardCharsets.ISO_8859_1);
    }

    /** A public class whose static method {@code run} takes nothing and returns an Object. */
    static byte[] withRun(String name, int version, Consumer<CodeBuilder> code, ClassFile.Option... options) {
        MethodTypeDesc type = MethodTypeDesc.of(ConstantDescs.CD_Object);
        return ClassFile.of(options).build(ClassDesc.of(name), builder -> builder
                .withVersion(version, 0)
                .withFlags(ClassFile.ACC_PUBLIC | ClassFile.ACC_SUPER)
                .withMethodBody("run", type, ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC, code));
    }

    BytesLoader with(String name, byte[] bytes) {
        classes.put(name, bytes);
        return this;
    }

    BytesLoader withCopies(Class<?>... originals) throws IOException {
        for (Class<?> original : originals) {
            with(original.getName(), bytesOf(original.getName()));
        }
        return this;
    }

    Class<?> define(String name, byte[] bytes) {
        return defineClass(name, bytes, 0, bytes.length);
    }

    /** Calls the static method {@code run} of a class, and throws what it throws. */
    Object run(String name) throws Throwable {
        Method run = loadClass(name).getDeclaredMethod("run");
        run.setAccessible(true);
        try {
            return run.invoke(null);
        } catch (InvocationTargetException wrapper) {
            throw wrapper.getCause();
        }
    }

    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        if (!classes.containsKey(name)) {
            return super.loadClass(name, resolve);
        }
        if (classes.get(name) == null) {
            throw new ClassNotFoundException(name);
        }
        Class<?> loaded = findLoadedClass(name);
        return loaded != null ? loaded : define(name, classes.get(name));
    }
}
