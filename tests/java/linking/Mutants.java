import module java.base;
import java.lang.classfile.Attributes;

/**
 * Damages a class file at random, then defines, links, initialises and calls it. Only Java errors
 * may come of that. Arguments: the seed, the number of mutants, and any third to list each one's fate.
 */
public class Mutants {
    enum Fate {
        NOT_DEFINED,
        NOT_LINKED,
        MAY_LOOP,
        THREW,
        RAN
    }

    /** The method that keeps backward branches in the verifier's diet, and is never called. */
    static final String LOOPING = "loops";

    static final ClassFile READER =
            ClassFile.of(ClassFile.DebugElementsOption.DROP_DEBUG, ClassFile.LineNumbersOption.DROP_LINE_NUMBERS);

    static byte[] mutate(byte[] original, Random random) {
        byte[] bytes = original.clone();
        for (int changes = 1 + random.nextInt(2); changes > 0; changes--) {
            // The later half has the code; the earlier is mostly names.
            int at = random.nextBoolean() ? random.nextInt(bytes.length) : random.nextInt(bytes.length / 2,
                    bytes.length);
            switch (random.nextInt(10)) {
                case 0, 1, 2 -> bytes[at] ^= (byte) (1 << random.nextInt(8));
                case 3, 4 -> bytes[at] = (byte) random.nextInt(256);
                case 5, 6 -> bytes[at] += (byte) (random.nextBoolean() ? 1 : -1);
                case 7 -> bytes[at] = bytes[random.nextInt(bytes.length)];
                case 8 -> Arrays.fill(bytes, at, Math.min(at + 2, bytes.length), (byte) -random.nextInt(2));
                default -> System.arraycopy(bytes, at + 1, bytes, at, bytes.length - at - 1);
            }
        }
        return bytes;
    }

    static boolean goesBack(CodeAttribute code) {
        int position = 0;
        for (CodeElement element : code) {
            List<Label> targets = switch (element) {
                case BranchInstruction branch -> List.of(branch.target());
                case TableSwitchInstruction table -> targets(table.defaultTarget(), table.cases());
                case LookupSwitchInstruction lookup -> targets(lookup.defaultTarget(), lookup.cases());
                default -> List.of();
            };
            for (Label target : targets) {
                if (code.labelToBci(target) <= position) return true;
            }
            if (element instanceof ExceptionCatch handler
                    && code.labelToBci(handler.handler()) < code.labelToBci(handler.tryEnd())) {
                return true;
            }
            position += element instanceof Instruction instruction ? instruction.sizeInBytes() : 0;
        }
        return false;
    }

    static List<Label> targets(Label otherwise, List<SwitchCase> cases) {
        return Stream.concat(Stream.of(otherwise), cases.stream().map(SwitchCase::target)).toList();
    }

    static boolean mayLoop(byte[] bytes, Predicate<String> methods) {
        try {
            for (MethodModel method : READER.parse(bytes).methods()) {
                if (methods.test(method.methodName().stringValue())
                        && method.findAttribute(Attributes.code()).filter(Mutants::goesBack).isPresent()) {
                    return true;
                }
            }
            return false;
        } catch (RuntimeException unreadable) {
            return true;
        }
    }

    static Fate fateOf(byte[] bytes) throws ReflectiveOperationException {
        BytesLoader loader = new BytesLoader();
        Class<?> mutant;
        try {
            mutant = loader.define(null, bytes);
        } catch (LinkageError | SecurityException refused) {
            return Fate.NOT_DEFINED;
        }
        if (mayLoop(bytes, ConstantDescs.CLASS_INIT_NAME::equals)) return Fate.MAY_LOOP;
        Method[] methods;
        try {
            methods = Class.forName(mutant.getName(), true, loader).getDeclaredMethods();
        } catch (LinkageError | OutOfMemoryError | StackOverflowError refused) {
            return Fate.NOT_LINKED;
        }
        if (mayLoop(bytes, name -> !name.equals(LOOPING))) return Fate.MAY_LOOP;

        Fate fate = Fate.RAN;
        for (Method method : methods) {
            if (!method.getName().equals("run") || !Modifier.isStatic(method.getModifiers())
                    || method.getParameterCount() > 0) continue;
            method.setAccessible(true);
            try {
                method.invoke(null);
            } catch (InvocationTargetException wrapper) {
                if (wrapper.getCause() instanceof InternalError fault) throw fault;
                fate = Fate.THREW;
            }
        }
        return fate;
    }

    public static void main(String[] args) throws Exception {
        Random random = new Random(Long.parseLong(args[0]));
        int count = Integer.parseInt(args[1]);
        byte[] original = BytesLoader.bytesOf("Specimen");
        Observe.show("the original", fateOf(original), Specimen.run());
        Set<Fate> seen = EnumSet.noneOf(Fate.class);
        for (int i = 0; i < count; i++) {
            Fate fate = fateOf(mutate(original, random));
            seen.add(fate);
            if (args.length > 2) Observe.show("mutant", i, fate);
        }
        System.gc();
        Observe.show("fates of " + count, seen);
    }
}
