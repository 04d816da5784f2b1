import module java.base;
import java.lang.reflect.Proxy;

/** Dynamic proxies, for public interfaces and others. */
public class Proxies {
    interface Calculator {
        long add(int a, long b);

        void fail(Throwable what) throws IOException;

        int nothing();

        default String greet(String name) {
            return "hello " + name + add(1, 2);
        }
    }

    static Object handle(Object proxy, Method method, Object[] arguments) throws Throwable {
        Observe.show("  called", method.getName(), arguments);
        return switch (method.getName()) {
            case "add" -> (Integer) arguments[0] + (Long) arguments[1];
            case "fail" -> throw (Throwable) arguments[0];
            case "greet" -> InvocationHandler.invokeDefault(proxy, method, arguments);
            case "toString", "get" -> "a proxy";
            default -> null;
        };
    }

    public static void main(String[] args) throws Throwable {
        ClassLoader loader = Proxies.class.getClassLoader();
        Calculator calculator = (Calculator) Proxy.newProxyInstance(loader,
                new Class<?>[] {Calculator.class, Runnable.class}, Proxies::handle);
        Observe.show("results", calculator.add(1, 1L << 40), calculator.greet("you"), calculator.toString());
        ((Runnable) calculator).run();
        Observe.outcome("declared", () -> calculator.fail(new IOException()));
        Observe.outcome("undeclared", () -> calculator.fail(new TimeoutException()));
        Observe.outcome("null for an int", () -> calculator.nothing());

        Supplier<?> supplier = (Supplier<?>) Proxy.newProxyInstance(null, new Class<?>[] {Supplier.class},
                Proxies::handle);
        Observe.show("in a module of its own", supplier.get(), supplier.getClass().getModule().isNamed(),
                Proxy.isProxyClass(supplier.getClass()), calculator.getClass().getModule().isNamed());
        Observe.attempt("not an interface",
                () -> Proxy.newProxyInstance(loader, new Class<?>[] {String.class}, Proxies::handle));
        MethodHandle constant = MethodHandles.constant(int.class, 42);
        Observe.show("of a handle", MethodHandleProxies.asInterfaceInstance(IntSupplier.class, constant).getAsInt());
    }
}
