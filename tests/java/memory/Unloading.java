import module java.base;
import java.lang.management.ClassLoadingMXBean;
import java.lang.management.ManagementFactory;

/** What keeps a class from being unloaded, and what does not. */
public class Unloading {
    static final String PLUGIN = Plugin.class.getName();
    static final MethodType OBJECT = MethodType.methodType(Object.class);

    static final BytesLoader LASTING = new BytesLoader().with("Lasting", BytesLoader.withRun("Lasting",
            ClassFile.JAVA_25_VERSION, code -> code.ldc(ClassDesc.of("Unloading$Secret")).areturn()));

    /** Another loader's class has no access to it. */
    static class Secret {}

    public static class Plugin implements Supplier<Object> {
        public static Object state = new int[] {42};

        public static Object run() {
            return "state " + ((int[]) state)[0];
        }

        public static Object lambda() {
            return (Supplier<Object>) () -> run();
        }

        public static Object throwable() {
            return new Error("from a plugin");
        }

        public static Object provoke() {
            Unloading.provoke();
            return null;
        }

        public static Object frame() {
            return StackWalker.getInstance().walk(frames -> frames.findFirst()).get();
        }

        @Override
        public Object get() {
            return run();
        }
    }

    public static class Heir extends Plugin {}

    /** It has no lambdas, which a hidden class cannot link. */
    public static class Plain implements Supplier<Object> {
        static Object state = new int[] {7};

        public static Object run() {
            return ((int[]) state)[0];
        }

        @Override
        public Object get() {
            return run();
        }
    }

    public static class Failing {
        static {
            if (true) throw new IllegalStateException();
        }
    }

    public static class Finalized {
        public static Consumer<Object> rescuer;

        @Override
        @SuppressWarnings("removal")
        protected void finalize() {
            rescuer.accept(this);
        }
    }

    interface Use<T> {
        Object of(T subject) throws Throwable;
    }

    /** The only strong reference. No local has one, since a frame may keep a local that it has no use for. */
    static volatile Object held;

    public static void main(String[] args) throws Throwable {
        if (args.length > 0) {
            if (args[0].equals("constraints")) constraints();
            else Observe.show("a loader and a hidden class survive", survives(hold(_ -> null)), survives(hide(_ -> null)));
            return;
        }
        nothingHolds();
        Unloading.<Supplier<?>>holds("an instance", type -> type.getConstructor().newInstance(), Supplier::get);
        Unloading.<Object[]>holds("an empty array", type -> Array.newInstance(type, 0, 0), array -> array.getClass());
        Unloading.<Class<?>>holds("its class", type -> type, type -> call(type, "run"));
        Unloading.<BytesLoader>holds("the loader", Class::getClassLoader, loader -> loader.run(PLUGIN));
        Unloading.<Module>holds("its module", Class::getModule, module -> Class.forName(module, PLUGIN));
        Unloading.<Method>holds("a method", type -> type.getMethod("run"), method -> method.invoke(null));
        Unloading.<MethodHandle>holds("a method handle",
                type -> MethodHandles.publicLookup().findStatic(type, "run", OBJECT), handle -> handle.invoke());
        Unloading.<VarHandle>holds("a variable handle",
                type -> MethodHandles.publicLookup().findStaticVarHandle(type, "state", Object.class), it -> it.get());
        Unloading.<Supplier<?>>holds("a lambda", type -> call(type, "lambda"), Supplier::get);
        Unloading.<Throwable>holds("a throwable", type -> call(type, "throwable"), thrown -> thrown.getStackTrace()[0]);
        Unloading.<StackWalker.StackFrame>holds("a walked frame", type -> call(type, "frame"), it -> it.getMethodName());
        Unloading.<Class<?>>holds("a subclass", Unloading::subclassOf, type -> call(type, "run"));
        Unloading.<ClassLoader>holds("a loader that was asked for it", Unloading::initiatorOf,
                loader -> call(Class.forName(PLUGIN, true, loader), "run"));
        frames();
        hiddenClasses();
        finalizers();
        modules();
    }

    static Class<?> load(Class<?> original) throws Exception {
        return new BytesLoader().withCopies(original).loadClass(original.getName());
    }

    static Object call(Class<?> type, String name) throws Exception {
        return type.getMethod(name).invoke(null);
    }

    static boolean survives(Reference<?> reference) {
        System.gc();
        System.gc();
        return !reference.refersTo(null);
    }

    static void release(Reference<?> reference) throws InterruptedException {
        held = null;
        Observe.collectUntil(() -> reference.refersTo(null));
    }

    static <T> void holds(String holder, Use<Class<?>> make, Use<T> use) throws Throwable {
        Reference<?> loader = hold(make);
        Observe.show(holder, survives(loader), useHeld(use));
        release(loader);
    }

    static Reference<?> hold(Use<Class<?>> make) throws Throwable {
        Class<?> type = load(Plugin.class);
        held = make.of(type);
        return new WeakReference<>(type.getClassLoader());
    }

    @SuppressWarnings("unchecked")
    static <T> String useHeld(Use<T> use) throws Throwable {
        Object result = use.of((T) held);
        return result instanceof int[] array ? Arrays.toString(array) : result.toString();
    }

    static void nothingHolds() throws Throwable {
        ClassLoadingMXBean bean = ManagementFactory.getClassLoadingMXBean();
        // A few of the JDK's own hidden classes may come and go too.
        int plugins = 50;
        long unloaded = bean.getUnloadedClassCount(), loaded = bean.getTotalLoadedClassCount();
        List<Reference<?>> statics = new ArrayList<>();
        while (statics.size() < plugins) {
            hold(type -> statics.add(new PhantomReference<>(type.getField("state").get(null), null)));
        }
        Observe.collectUntil(() -> statics.stream().allMatch(state -> state.refersTo(null)));
        Observe.show("their statics have died, and each was counted once",
                (bean.getUnloadedClassCount() - unloaded) / plugins, bean.getTotalLoadedClassCount() - loaded >= plugins);
        Observe.show("a loader that has defined nothing", survives(askedInVain()));
        release(failedToInitialize());
        release(hold(type -> call(type, "provoke")));
        provoke();
    }

    /** Classes that live on remember these errors, which a plugin is the first to meet. */
    public static void provoke() {
        try {
            new Failing();
        } catch (LinkageError error) {
            Observe.show("initialising", error.getClass(), Observe.ownFrames(error.getCause().getStackTrace()).get(2));
        }
        Observe.outcome("linking", () -> LASTING.run("Lasting"));
    }

    static Reference<?> askedInVain() throws Exception {
        ClassLoader loader = new BytesLoader();
        Class.forName("java.lang.String", false, loader);
        return new WeakReference<>(loader);
    }

    static Reference<?> failedToInitialize() throws Exception {
        Class<?> type = load(Failing.class);
        Observe.outcome("initialising", () -> Class.forName(type.getName(), true, type.getClassLoader()));
        Observe.outcome("again", () -> Class.forName(type.getName(), true, type.getClassLoader()));
        return new WeakReference<>(type);
    }

    /** A loader that has the class on hand only until it is first asked for it. */
    static BytesLoader lending(Class<?> type) {
        Map<String, Class<?>> lent = new HashMap<>(Map.of(type.getName(), type));
        return new BytesLoader() {
            @Override
            protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
                return lent.containsKey(name) ? lent.remove(name) : super.loadClass(name, resolve);
            }
        };
    }

    static Object subclassOf(Class<?> type) throws Exception {
        return lending(type).withCopies(Heir.class).loadClass(Heir.class.getName());
    }

    static Object initiatorOf(Class<?> type) throws Exception {
        ClassLoader loader = lending(type);
        Class.forName(PLUGIN, false, loader);
        return loader;
    }

    /** Only a frame leads to the class once it has parked. */
    static Reference<?> parkInAPlugin() throws Exception {
        BytesLoader loader = new BytesLoader();
        Runnable parker = (Runnable) loader.define("Parker", parker()).getConstructor().newInstance();
        AtomicReference<Runnable> task = new AtomicReference<>(parker);
        held = Observe.reach(Thread.startVirtualThread(() -> task.getAndSet(null).run()), Thread.State.WAITING);
        return new WeakReference<>(loader);
    }

    static void frames() throws Throwable {
        Reference<?> loader = parkInAPlugin();
        Observe.show("a parked frame", survives(loader), Unloading.<Thread>useHeld(thread -> {
            String frame = Observe.ownFrames(thread.getStackTrace()).get(1);
            thread.interrupt();
            thread.join();
            return frame;
        }));
        release(loader);
    }

    /** Its {@code run} forgets {@code this}, which javac cannot be told to do, and parks. */
    static byte[] parker() {
        MethodTypeDesc nothing = ConstantDescs.MTD_void;
        return ClassFile.of().build(ClassDesc.of("Parker"), type -> type
                .withFlags(ClassFile.ACC_PUBLIC)
                .withInterfaceSymbols(ClassDesc.of("java.lang.Runnable"))
                .withMethodBody("<init>", nothing, ClassFile.ACC_PUBLIC,
                        code -> code.aload(0).invokespecial(ConstantDescs.CD_Object, "<init>", nothing).return_())
                .withMethodBody("run", nothing, ClassFile.ACC_PUBLIC, code -> code.aconst_null().astore(0)
                        .invokestatic(ClassDesc.of("Unloading"), "park", nothing).return_()));
    }

    public static void park() {
        while (!Thread.interrupted()) LockSupport.park();
    }

    static Reference<?> hide(Use<MethodHandles.Lookup> make, MethodHandles.Lookup.ClassOption... options) throws Throwable {
        byte[] bytes = BytesLoader.bytesOf(Plain.class.getName());
        MethodHandles.Lookup lookup = MethodHandles.lookup().defineHiddenClass(bytes, true, options);
        held = make.of(lookup);
        return new WeakReference<>(lookup.lookupClass());
    }

    static void hiddenClasses() throws Throwable {
        Reference<?> type = hide(lookup -> lookup.lookupClass().getConstructor().newInstance());
        Observe.show("a hidden class's instance", survives(type), Unloading.<Supplier<?>>useHeld(Supplier::get));
        release(type);
        type = hide(lookup -> lookup.findStatic(lookup.lookupClass(), "run", OBJECT));
        Observe.show("a hidden class's handle", survives(type), Unloading.<MethodHandle>useHeld(it -> it.invoke()));
        release(type);
        type = hide(lookup -> lookup.defineHiddenClass(BytesLoader.bytesOf(Plain.class.getName()), false,
                MethodHandles.Lookup.ClassOption.NESTMATE).lookupClass());
        Observe.show("a hidden nestmate", survives(type), Unloading.<Class<?>>useHeld(it -> call(it.getNestHost(), "run")));
        release(type);
        Observe.show("a strong hidden class", survives(hide(_ -> null, MethodHandles.Lookup.ClassOption.STRONG)));
    }

    static Reference<?> abandonFinalized() throws Exception {
        Class<?> type = load(Finalized.class);
        type.getField("rescuer").set(null, (Consumer<Object>) object -> held = object);
        type.getConstructor().newInstance();
        return new PhantomReference<>(type.getClassLoader(), null);
    }

    static void finalizers() throws Throwable {
        Reference<?> loader = abandonFinalized();
        Observe.collectUntil(() -> held != null);
        Observe.show("a rescued instance", survives(loader), useHeld(Object::getClass));
        release(loader);
    }

    /** A proxy is in a module of its own, which its loader has. */
    static Reference<?> proxy() {
        ClassLoader loader = new BytesLoader();
        Supplier<?> proxy = (Supplier<?>) java.lang.reflect.Proxy.newProxyInstance(loader, new Class<?>[] {Supplier.class},
                (self, _, _) -> self.getClass().getModule().isNamed());
        Observe.show("a proxy's module is named", proxy.get());
        return new WeakReference<>(loader);
    }

    static void modules() throws Exception {
        release(proxy());
        release(proxy());
    }

    public static class Owner {
        public static Plugin shared;

        public static Object run() {
            return shared.get();
        }
    }

    public static class User {
        public static Object run() {
            return Owner.shared = new Plugin();
        }
    }

    /** Has a loader that is then dropped store a plugin of a third loader's in the owner's field. */
    static Reference<?> storeIn(Class<?> owner) throws Throwable {
        Class<?> plugin = load(Plugin.class);
        BytesLoader user = new BytesLoader() {
            @Override
            protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
                return name.equals(PLUGIN) ? plugin : name.equals(owner.getName()) ? owner : super.loadClass(name, resolve);
            }
        };
        user.withCopies(User.class).run(User.class.getName());
        return new WeakReference<>(user);
    }

    /** A constraint outlives the loader that brought it about. */
    static void constraints() throws Throwable {
        BytesLoader owner = new BytesLoader().withCopies(Owner.class, Plugin.class);
        release(storeIn(owner.loadClass(Owner.class.getName())));
        Observe.outcome("a plugin of the owner's own", () -> owner.run(Owner.class.getName()));
    }
}
