import module java.base;

/** Cleaners and finalizers. */
@SuppressWarnings("removal")
public class Finalizers {
    static final AtomicInteger FINALIZED = new AtomicInteger();
    static volatile Phoenix risen;

    static class Phoenix {
        final int[] payload = {1, 2, 3};

        @Override
        protected void finalize() {
            FINALIZED.incrementAndGet();
            risen = this;
        }
    }

    static class Counted implements Cloneable {
        Counted(boolean fails) {
            if (fails) throw new IllegalStateException();
        }

        Object copy() throws CloneNotSupportedException {
            return clone();
        }

        @Override
        protected void finalize() {
            FINALIZED.incrementAndGet();
            throw new IllegalStateException("nobody hears this");
        }
    }

    static List<Reference<Phoenix>> abandonAPhoenix() {
        Phoenix phoenix = new Phoenix();
        return List.of(new WeakReference<>(phoenix), new PhantomReference<>(phoenix, null));
    }

    public static void main(String[] args) throws Exception {
        Cleaner cleaner = Cleaner.create();
        AtomicInteger cleaned = new AtomicInteger();
        Object kept = new Object();
        Cleaner.Cleanable cleanable = cleaner.register(kept, () -> cleaned.addAndGet(1000));
        for (int i = 0; i < 100; i++) {
            cleaner.register(new Object(), cleaned::incrementAndGet);
        }
        Observe.collectUntil(() -> cleaned.get() >= 100);
        Observe.show("cleaned", cleaned);
        cleanable.clean();
        cleanable.clean();
        Reference.reachabilityFence(kept);
        Observe.show("by hand, once", cleaned);

        List<Reference<Phoenix>> references = abandonAPhoenix();
        Observe.collectUntil(() -> risen != null);
        Observe.show("risen", risen.payload, references.get(0).refersTo(null), references.get(1).refersTo(null));
        risen = null;
        Observe.collectUntil(() -> references.get(1).refersTo(null));
        Observe.show("finalized once", FINALIZED.getAndSet(0), risen);

        new Counted(false).copy();
        Observe.outcome("constructor", () -> new Counted(true));
        Observe.collectUntil(() -> FINALIZED.get() >= 3);
        Observe.show("an original, a clone and a failure", FINALIZED);
    }
}
