import module java.base;
import java.lang.module.Configuration;
import java.util.spi.ToolProvider;

/** The boot layer, and the checks that the VM makes between the modules of a new one. */
public class ModuleAccess {
    static final MethodTypeDesc RUN = MethodTypeDesc.of(ConstantDescs.CD_Object);

    static byte[] calling(String name, String callee) {
        return BytesLoader.withRun(name, 69, code -> code.invokestatic(ClassDesc.of(callee), "run", RUN).areturn());
    }

    static byte[] answering(String name) {
        return BytesLoader.withRun(name, 69, code -> code.loadConstant(name).areturn());
    }

    static ModuleFinder finder(ModuleDescriptor... descriptors) {
        Map<String, ModuleReference> modules = new HashMap<>();
        for (ModuleDescriptor descriptor : descriptors) {
            modules.put(descriptor.name(), new ModuleReference(descriptor, null) {
                @Override
                public ModuleReader open() {
                    throw new UnsupportedOperationException("the loader has the classes");
                }
            });
        }
        return new ModuleFinder() {
            @Override
            public Optional<ModuleReference> find(String name) {
                return Optional.ofNullable(modules.get(name));
            }

            @Override
            public Set<ModuleReference> findAll() {
                return Set.copyOf(modules.values());
            }
        };
    }

    public static void main(String[] args) throws Throwable {
        Module base = Object.class.getModule();
        Module own = ModuleAccess.class.getModule();
        Observe.show("boot layer", base, int[].class.getModule(), java.sql.Date.class.getModule(), own.isNamed(),
                base.isExported("java.lang"), base.isExported("jdk.internal.misc"), base.isOpen("java.lang", own),
                base.canRead(own));
        Observe.show("a service", ToolProvider.findFirst("jar").orElseThrow().getClass().getModule());
        Observe.outcome("an internal class",
                () -> new BytesLoader().with("Spy", calling("Spy", "jdk.internal.misc.VM")).run("Spy"));

        BytesLoader loader = new BytesLoader()
                .with("open.Api", answering("open.Api")).with("closed.Inner", answering("closed.Inner"))
                .with("far.Away", answering("far.Away"));
        for (String attempt : List.of("Early", "Late")) {
            for (String callee : List.of("open.Api", "closed.Inner", "far.Away")) {
                String name = "user." + attempt + callee.replace(".", "");
                loader.with(name, calling(name, callee));
            }
        }
        ModuleFinder finder = finder(
                ModuleDescriptor.newModule("library").version("1.2").exports("open").packages(Set.of("closed")).build(),
                ModuleDescriptor.newModule("unread").exports("far").build(),
                ModuleDescriptor.newOpenModule("user").requires("library").packages(Set.of("user")).build());
        Configuration graph = ModuleLayer.boot().configuration()
                .resolve(finder, ModuleFinder.of(), Set.of("user", "unread"));
        ModuleLayer.Controller controller = ModuleLayer.defineModules(graph, List.of(ModuleLayer.boot()), _ -> loader);
        Module library = loader.loadClass("open.Api").getModule();
        Module user = controller.layer().findModule("user").orElseThrow();
        Observe.show("a new layer", library, library.getDescriptor().toNameAndVersion(), user.canRead(library));

        Observe.outcome("exported", () -> loader.run("user.EarlyopenApi"));
        Observe.outcome("not exported", () -> loader.run("user.EarlyclosedInner"));
        Observe.outcome("not read", () -> loader.run("user.EarlyfarAway"));
        controller.addExports(library, "closed", user).addReads(user, loader.loadClass("far.Away").getModule());
        Observe.outcome("now exported", () -> loader.run("user.LateclosedInner"));
        Observe.outcome("now read", () -> loader.run("user.LatefarAway"));
        Observe.outcome("a failure stays", () -> loader.run("user.EarlyclosedInner"));
        Observe.outcome("the same packages again",
                () -> ModuleLayer.defineModules(graph, List.of(ModuleLayer.boot()), _ -> loader));
    }
}
