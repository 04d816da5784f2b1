import module java.base;

/** Code that lives on is compiled against classes that do not. Their shapes then go to others. */
public class CompiledUnloading {
    static final int CALLS = 8000;

    public abstract static class Rule {
        public abstract int apply(int number);
    }

    public static class Adder extends Rule implements IntSupplier {
        static final int[] AMOUNT = {3};

        @Override
        public int apply(int number) {
            return number + AMOUNT[0];
        }

        @Override
        public int getAsInt() {
            return 1;
        }

        @Override
        public int hashCode() {
            return 5;
        }
    }

    /** It is no supplier, so a stale verdict on its shape would show. */
    public static class Doubler extends Rule {
        @Override
        public int apply(int number) {
            return 2 * number;
        }

        @Override
        public int hashCode() {
            return 11;
        }
    }

    static volatile Rule current;

    static int use(Rule rule, Object[] box, int number) {
        box[0] = rule;
        int sum = rule.apply(number) + Objects.hashCode(rule) + box[0].getClass().getName().length();
        // A mirror is a receiver too, and has a shape of its own.
        sum += Objects.equals(rule.getClass(), box) ? 1 : 0;
        return sum + (rule instanceof IntSupplier supplier ? supplier.getAsInt() : 0);
    }

    static Reference<?> deploy(Class<?> original) throws Exception {
        Class<?> copy = new BytesLoader().withCopies(original).loadClass(original.getName());
        current = (Rule) copy.getConstructor().newInstance();
        return new WeakReference<>(copy);
    }

    static long useCurrent() {
        Object[] box = (Object[]) Array.newInstance(current.getClass(), 1);
        long sum = 0;
        for (int number = 0; number < CALLS; number++) sum += use(current, box, number);
        return sum;
    }

    static void undeploy(Reference<?> type) throws InterruptedException {
        current = null;
        Observe.collectUntil(() -> type.refersTo(null));
    }

    /** Its compiled frame has the rule inlined, and waits in a call while the rule is unloaded. */
    static long serve(BlockingQueue<Integer> batches, Semaphore done) throws InterruptedException {
        long sum = 0;
        for (int number = 0, left = batches.take(); left > 0; number++) {
            sum += current.apply(number);
            if (--left % 100 == 0) left = refill(left, batches, done);
        }
        return sum;
    }

    static int refill(int left, BlockingQueue<Integer> batches, Semaphore done) throws InterruptedException {
        if (left > 0) return left;
        done.release();
        return batches.take();
    }

    /** With an argument, it also waits for what HotSpot does not do: a frame's code does not keep a class alive. */
    public static void main(String[] args) throws Exception {
        List<Class<?>> originals = List.of(Adder.class, Doubler.class, Doubler.class, Adder.class, Doubler.class);
        for (Class<?> original : originals) {
            Reference<?> type = deploy(original);
            Observe.show(original.getName(), useCurrent());
            undeploy(type);
        }

        BlockingQueue<Integer> batches = new LinkedBlockingQueue<>();
        Semaphore done = new Semaphore(0);
        FutureTask<Long> server = new FutureTask<>(() -> serve(batches, done));
        Thread.startVirtualThread(server);
        for (Class<?> original : originals) {
            Reference<?> type = deploy(original);
            batches.put(CALLS);
            done.acquire();
            undeploy(args.length > 0 ? type : new WeakReference<>(null));
        }
        batches.put(0);
        Observe.show("served", server.get());
    }
}
