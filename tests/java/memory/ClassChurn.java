import module java.base;
import java.lang.management.ManagementFactory;

/** Defines classes that take much native memory and little heap, and never asks for a collection. */
public class ClassChurn {
    static final int CLASSES = 1500;
    static final int TEXTS = 4;
    static final int TEXT_BYTES = 60_000;

    static long residentBytes() throws IOException {
        String line = Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(each -> each.startsWith("VmHWM:")).findAny().orElseThrow();
        return Long.parseLong(line.replaceAll("\\D", "")) << 10;
    }

    public static void main(String[] args) throws Throwable {
        byte[] bytes = BytesLoader.withRun("Bulky", ClassFile.JAVA_25_VERSION, code -> {
            for (int index = 0; index < TEXTS; index++) {
                code.constantPool().utf8Entry(String.valueOf(index).repeat(TEXT_BYTES));
            }
            code.ldc("ran").areturn();
        });
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        long before = residentBytes();
        if (args[0].equals("refused")) {
            refuse(lookup, BytesLoader.replace(bytes, "java/lang/Object", "java/lang/String"));
        } else {
            churn(lookup, bytes, args[0].equals("hidden"));
        }
        Observe.show("memory grew by under a third of theirs", residentBytes() - before < (long) CLASSES * bytes.length / 3);
    }

    /** The application's loader is never unloaded. */
    static void refuse(MethodHandles.Lookup lookup, byte[] heirOfAFinalClass) throws Throwable {
        int refusals = 0;
        for (int count = 0; count < CLASSES; count++) {
            try {
                if (count % 2 == 0) lookup.defineClass(heirOfAFinalClass);
                else lookup.defineHiddenClass(heirOfAFinalClass, false, MethodHandles.Lookup.ClassOption.STRONG);
            } catch (IncompatibleClassChangeError expected) {
                refusals++;
            }
        }
        Observe.show("all were refused", refusals == CLASSES);
    }

    static void churn(MethodHandles.Lookup lookup, byte[] bytes, boolean areHidden) throws Throwable {
        for (int count = 0; count < CLASSES; count++) {
            Class<?> type = areHidden
                    ? lookup.defineHiddenClass(bytes, false).lookupClass()
                    : new BytesLoader().define("Bulky", bytes);
            if (count % 100 == 0 && type.getMethod("run").invoke(null) != "ran") throw new AssertionError();
        }
        long unloaded = ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount();
        Observe.show("most were unloaded", unloaded > CLASSES * 9 / 10);
    }
}
