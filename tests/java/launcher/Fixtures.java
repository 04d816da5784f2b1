import static java.lang.constant.ConstantDescs.*;

import module java.base;
import java.util.jar.Attributes;

/** Writes the jars, modules and broken classes that the launcher's tests start, in the working folder. */
public class Fixtures {
    static void write(String name, byte[] bytes) throws IOException {
        Path path = Path.of(name).toAbsolutePath();
        Files.createDirectories(path.getParent());
        Files.write(path, bytes);
    }

    static void jar(String name, Map<String, String> attributes, Map<String, byte[]> files) throws IOException {
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
        attributes.forEach(manifest.getMainAttributes()::putValue);
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (JarOutputStream out = new JarOutputStream(bytes, manifest)) {
            for (Map.Entry<String, byte[]> file : files.entrySet()) {
                out.putNextEntry(new JarEntry(file.getKey()));
                out.write(file.getValue());
            }
        }
        write(name, bytes.toByteArray());
    }

    public static void main(String[] args) throws IOException {
        byte[] main = BytesLoader.bytesOf("app.Main");
        jar("lib/library.jar", Map.of(), Map.of("app/Main.class", main));
        jar("app.jar", Map.of("Main-Class", "app.Main", "Class-Path", "lib/library.jar", "Add-Opens",
                "java.base/java.lang"), Map.of());
        jar("rewriter.jar", Map.of("Premain-Class", "Rewriter"), Map.of("only-in-the-agent", new byte[0]));
        write("modules/app/app/Main.class", main);
        write("modules/app/module-info.class", ClassFile.of().buildModule(
                ModuleAttribute.of(ModuleDesc.of("app"),
                        module -> module.requires(ModuleDesc.of("java.base"), ClassFile.ACC_MANDATED, null)),
                module -> module.with(ModuleMainClassAttribute.of(ClassDesc.of("app.Main")))));
        write("patch/app/Main.class", BytesLoader.replace(main, "arguments", "PATCHED, "));
        write("arguments", ("# a comment\r\n-cp lib/library.jar\r\n"
                + "\"-Dgreeting=two \\\r\n   words\"\r\napp.Main 'a b'\r\n").getBytes());
        write("Broken.java", "class Broken { int number = \"text\"; }".getBytes());

        byte[] hello = BytesLoader.bytesOf("Hello");
        write("truncated/Hello.class", Arrays.copyOf(hello, hello.length / 2));
        write("misnamed/Other.class", hello);
        write("unverifiable/Hello.class",
                ClassFile.of(ClassFile.StackMapsOption.DROP_STACK_MAPS).build(ClassDesc.of("Hello"),
                type -> type.withMethodBody("main", MethodTypeDesc.of(CD_void, CD_String.arrayType()),
                        ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC, code -> code.iconst_1().athrow())));
        hello[7] = 99;
        write("future/Hello.class", hello);
    }
}
