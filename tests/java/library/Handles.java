import static java.lang.invoke.MethodHandles.*;
import static java.lang.invoke.MethodType.methodType;

import module java.base;

/** Method handles: each kind of direct one, the combinators, and call sites. */
public class Handles {
    static class Base {
        String name() {
            return "base";
        }
    }

    static class Box extends Base {
        static long total = 3;
        double weight;

        Box(double weight) {
            this.weight = weight;
        }

        @Override
        String name() {
            return "box";
        }

        static Lookup inside() {
            return lookup();
        }
    }

    static class Lazy {
        static {
            System.out.println("Lazy is initialised");
        }

        static int one() {
            return 1;
        }
    }

    static int step(int sum, int index) {
        return sum + index;
    }

    static String trace() {
        return Observe.ownFrames(new Throwable().getStackTrace()).toString();
    }

    public static void main(String[] args) throws Throwable {
        Lookup lookup = lookup();
        Box box = (Box) lookup.findConstructor(Box.class, methodType(void.class, double.class)).invokeExact(1.5);
        MethodType toText = methodType(String.class);
        MethodHandle name = lookup.findVirtual(Base.class, "name", toText);
        MethodHandle size = lookup.findVirtual(List.class, "size", methodType(int.class));
        Observe.show("calls", (String) name.invokeExact((Base) box), size.invoke(List.of(1, 2)),
                Box.inside().findSpecial(Base.class, "name", toText, Box.class).invoke(box),
                lookup.findVirtual(int[].class, "clone", methodType(Object.class)).invoke(new int[] {4}));
        lookup.findSetter(Box.class, "weight", double.class).invoke(box, 2);
        Observe.show("fields", lookup.findGetter(Box.class, "weight", double.class).invoke(box),
                (long) lookup.findStaticGetter(Box.class, "total", long.class).invokeExact());
        Observe.show("revealed", lookup.revealDirect(name), reflectAs(Method.class, size));
        Observe.show("hidden frames", lookup.unreflect(Handles.class.getDeclaredMethod("trace")).invoke());
        MethodHandle one = lookup.findStatic(Lazy.class, "one", methodType(int.class));
        System.out.println("found");
        Observe.show("called", (int) one.invokeExact());

        Observe.attempt("not exact", () -> (String) name.invokeExact(box));
        Observe.outcome("null receiver", () -> name.invoke(null));
        Observe.outcome("wrong receiver", () -> size.invoke("text"));
        Observe.outcome("no such method", () -> lookup.findVirtual(Box.class, "none", toText));
        Observe.outcome("no such field", () -> lookup.findGetter(Box.class, "weight", int.class));
        Observe.outcome("not static", () -> lookup.findStatic(Box.class, "name", toText));
        Observe.outcome("not public", () -> publicLookup().findVirtual(Box.class, "name", toText));

        MethodHandle divide = lookup.findStatic(Math.class, "floorDiv", methodType(int.class, int.class, int.class));
        MethodHandle safe = catchException(divide, ArithmeticException.class,
                dropArguments(constant(int.class, -1), 0, ArithmeticException.class));
        MethodHandle isEmpty = lookup.findVirtual(List.class, "isEmpty", methodType(boolean.class));
        MethodHandle step = lookup.findStatic(Handles.class, "step", divide.type());
        Observe.show("combinators", safe.invoke(7, 0), insertArguments(divide, 1, 2).invoke(9),
                permuteArguments(divide, divide.type(), 1, 0).invoke(2, 12),
                filterArguments(divide, 1, size).invoke(9, List.of(1, 2, 3)),
                guardWithTest(isEmpty, dropArguments(one, 0, List.class), size).invoke(List.of()),
                countedLoop(constant(int.class, 10), one, step).invoke(),
                divide.asSpreader(int[].class, 2).invoke(new int[] {8, 2}), divide.invokeWithArguments(6, (byte) 3),
                lookup.findStatic(Arrays.class, "asList", methodType(List.class, Object[].class)).invoke(1, 2.0, "c"));

        MutableCallSite site = new MutableCallSite(one);
        MethodHandle dynamic = site.dynamicInvoker();
        int sum = 0;
        // Often enough for the JDK to give the handle code of its own.
        for (int i = 0; i < 300; i++) {
            sum += (int) dynamic.invokeExact();
            if (i == 200) site.setTarget(constant(int.class, 1000));
        }
        Observe.show("call site", sum);
    }
}
