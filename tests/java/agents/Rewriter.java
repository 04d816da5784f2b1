import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;
import java.util.List;

/** A Java agent that changes a constant of {@link Witnessed.Late} as it loads. */
public class Rewriter implements ClassFileTransformer {
    public static void premain(String options, Instrumentation instrumentation) throws ClassNotFoundException {
        Observe.show("premain", options, Thread.currentThread().getName());
        Observe.show("its jar is searched", ClassLoader.getSystemResource("only-in-the-agent") != null);
        Observe.show("loaded", List.of(instrumentation.getAllLoadedClasses()).contains(Rewriter.class));
        Observe.show("size", instrumentation.getObjectSize(new long[100]) / 100);
        instrumentation.addTransformer(new Rewriter());
    }

    @Override
    public byte[] transform(Module module, ClassLoader loader, String name, Class<?> redefined,
            ProtectionDomain domain, byte[] bytes) {
        if (!"Witnessed$Late".equals(name)) return null;
        Observe.show("transforming", module.isNamed(), loader.getName(), redefined, domain.getCodeSource() != null);
        return BytesLoader.replace(bytes, "as compiled", "transformed");
    }
}
