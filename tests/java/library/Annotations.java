import module java.base;

/** Annotations in every place, with every kind of value. */
public class Annotations {
    @Retention(RetentionPolicy.RUNTIME)
    @Inherited
    @interface Everything {
        byte small() default -1;
        char letter() default '☃';
        long big() default Long.MIN_VALUE;
        float ratio() default 0.5f;
        double[] weights() default {1e300, Double.NaN};
        boolean flag() default true;
        String text() default "nul\0";
        Class<?> type() default int[].class;
        TimeUnit unit() default TimeUnit.DAYS;
        Tag nested() default @Tag(0);
    }

    @Retention(RetentionPolicy.RUNTIME)
    @Repeatable(Tags.class)
    @interface Tag {
        int value();
    }

    @Retention(RetentionPolicy.RUNTIME)
    @interface Tags {
        Tag[] value();
    }

    @Retention(RetentionPolicy.RUNTIME)
    @Target(ElementType.TYPE_USE)
    @interface Use {}

    @interface Invisible {}

    @Everything(big = 3, type = void.class)
    @Invisible
    static class Parent {}

    @Tag(1)
    @Tag(2)
    static class Child extends @Use Parent {
        @Tag(3)
        List<@Use String> field;

        @Tag(4)
        Child(@Tag(5) int number) {}

        @Tag(6)
        @Use
        String method(int plain, @Tag(7) String tagged) {
            return tagged;
        }
    }

    record Point(@Tag(8) @Use int x) {}

    public static void main(String[] args) throws Exception {
        Everything all = Child.class.getAnnotation(Everything.class);
        Observe.show("values", all.small(), all.letter(), all.big(), all.ratio(), all.weights(), all.flag(),
                all.text().length(), all.type(), all.unit(), all.nested());
        Observe.show("default", Everything.class.getMethod("type").getDefaultValue());
        Observe.show("class", Parent.class.getAnnotations().length, Child.class.getAnnotationsByType(Tag.class),
                Child.class.getAnnotatedSuperclass());
        Field field = Child.class.getDeclaredField("field");
        Observe.show("field", field.getAnnotations(), field.getAnnotatedType());
        Constructor<?> constructor = Child.class.getDeclaredConstructor(int.class);
        Observe.show("constructor", constructor.getAnnotations(), constructor.getParameterAnnotations());
        Method method = Child.class.getDeclaredMethod("method", int.class, String.class);
        Observe.show("method", method.getAnnotations(), method.getParameterAnnotations(),
                method.getAnnotatedReturnType());
        RecordComponent x = Point.class.getRecordComponents()[0];
        Observe.show("component", x.getAnnotations(), x.getAnnotatedType(), x.getAccessor().getAnnotations());
        Observe.show("in the JDK", Runnable.class.getAnnotations(),
                Date.class.getMethod("getDay").isAnnotationPresent(Deprecated.class));
    }
}
