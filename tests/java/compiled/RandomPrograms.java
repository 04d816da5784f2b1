import module java.base;

/** Runs the generated programs with these seeds side by side, the odd ones on virtual threads. */
public class RandomPrograms {
    public static void main(String[] seeds) throws Exception {
        long[][] hashes = new long[seeds.length][];
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < seeds.length; i++) {
            int index = i;
            Callable<?> program = (Callable<?>) Class.forName("Seed" + seeds[i]).getConstructor().newInstance();
            Kind kind = Long.parseLong(seeds[i]) % 2 == 0 ? Kind.PLATFORM : Kind.VIRTUAL;
            threads.add(kind.start(() -> hashes[index] = (long[]) program.call()));
        }
        Kind.joinAll(threads);
        StringBuilder report = new StringBuilder();
        for (int i = 0; i < seeds.length; i++) {
            for (int round = 0; round < hashes[i].length; round++) {
                report.append("seed " + seeds[i] + ", round " + round + ": " + hashes[i][round] + "\n");
            }
        }
        System.out.print(report);
    }
}
