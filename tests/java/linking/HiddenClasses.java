import static java.lang.invoke.MethodHandles.Lookup.ClassOption.NESTMATE;

import module java.base;

/** Hidden classes, their class data and their nests. */
public class HiddenClasses {
    private static String secret = "secret";

    public static class Template implements Callable<Object> {
        static int instances;

        public Template() {
            instances++;
        }

        @Override
        public Object call() throws IllegalAccessException {
            Object data = MethodHandles.classData(MethodHandles.lookup(), "_", Object.class);
            return Arrays.asList(secret, instances, data,
                    Observe.ownFrames(new Throwable().getStackTrace()).getFirst());
        }
    }

    static Object call(MethodHandles.Lookup hidden) throws Exception {
        return ((Callable<?>) hidden.lookupClass().getConstructor().newInstance()).call();
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes = BytesLoader.bytesOf("HiddenClasses$Template");
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        MethodHandles.Lookup mate = lookup.defineHiddenClass(bytes, true, NESTMATE);
        Class<?> type = mate.lookupClass();
        Observe.show("class", type.isHidden(), type.getName().startsWith("HiddenClasses$Template/"),
                type.getCanonicalName(),
                type.getNestHost(), type.describeConstable(), type.arrayType().isHidden());
        Observe.show("a nestmate", call(mate), call(mate));
        Observe.show("with data", call(lookup.defineHiddenClassWithClassData(bytes, "data", false, NESTMATE)));
        MethodHandles.Lookup stranger = lookup.defineHiddenClass(bytes, true);
        Observe.show("a stranger", stranger.lookupClass().getNestHost() == stranger.lookupClass());
        Observe.outcome("has no access", () -> call(stranger));
        Observe.outcome("by name", () -> Class.forName(type.getName()));
        Observe.show("the original", Template.instances);
        Observe.show("not hidden", lookup.defineClass(BytesLoader.replace(bytes, "$Template", "$Imitator")),
                Class.forName("HiddenClasses$Imitator").isHidden());
    }
}
