import module java.base;

/** ThreadLocal and ScopedValue follow a thread wherever it is mounted. */
public class ThreadValues {
    static final ThreadLocal<Integer> LOCAL = ThreadLocal.withInitial(() -> -1);
    static final InheritableThreadLocal<String> INHERITED = new InheritableThreadLocal<>();
    static final ScopedValue<String> USER = ScopedValue.newInstance();
    static final ScopedValue<Integer> NUMBER = ScopedValue.newInstance();

    static void nest() {
        Observe.outcome("unbound", () -> USER.get());
        ScopedValue.where(USER, "outer").where(NUMBER, 1).run(() -> {
            Observe.show("rebound", ScopedValue.where(USER, "inner").call(() -> USER.get() + NUMBER.get()), USER.get());
            Observe.outcome("thrown through", () -> ScopedValue.where(USER, "lost").call(() -> 1 / (NUMBER.get() - 1)));
            Observe.show("restored", USER.get());
        });
        Observe.show("afterwards", USER.isBound(), USER.orElse("nobody"));
    }

    public static void main(String[] args) throws Exception {
        INHERITED.set("from main");
        for (Kind kind : Kind.values()) {
            kind.run(() -> nest());
            ScopedValue.where(USER, "main").call(() -> {
                kind.run(() -> Observe.show("a new thread", LOCAL.get(), INHERITED.get(), USER.isBound()));
                return null;
            });

            AtomicInteger next = new AtomicInteger();
            AtomicInteger right = new AtomicInteger();
            Kind.joinAll(kind.startAll(kind == Kind.VIRTUAL ? 300 : 8, () -> {
                int own = next.getAndIncrement();
                Thread self = Thread.currentThread();
                LOCAL.set(own);
                ScopedValue.where(NUMBER, own).run(() -> {
                    for (int i = 0; i < 10; i++) {
                        if (i % 2 == 0) Thread.yield(); else LockSupport.parkNanos(100_000);
                        if (LOCAL.get() == own && NUMBER.get() == own
                                && Thread.currentThread() == self) right.incrementAndGet();
                    }
                });
            }));
            Observe.show("each saw its own", right);
        }
    }
}
