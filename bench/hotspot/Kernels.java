import java.util.HashMap;
import java.util.Map;

/** Plain computation on one thread. Each kernel leans on another part of the instruction set. */
final class Kernels {
    static long sieve(int limit) {
        boolean[] isComposite = new boolean[limit];
        long primes = 0;
        for (int candidate = 2; candidate < limit; candidate++) {
            if (!isComposite[candidate]) {
                primes++;
                for (long multiple = 2L * candidate; multiple < limit; multiple += candidate) {
                    isComposite[(int) multiple] = true;
                }
            }
        }
        return primes;
    }

    static long matrix(int size) {
        double[][] left = new double[size][size];
        double[][] right = new double[size][size];
        for (int row = 0; row < size; row++) {
            for (int column = 0; column < size; column++) {
                left[row][column] = row;
                right[row][column] = column;
            }
        }
        long total = 0;
        for (int row = 0; row < size; row++) {
            for (int column = 0; column < size; column++) {
                double product = 0;
                for (int i = 0; i < size; i++) {
                    product += left[row][i] * right[i][column];
                }
                total += (long) product;
            }
        }
        return total;
    }

    private interface Tree {
        long sum();
    }

    private record Leaf(int number) implements Tree {
        @Override
        public long sum() {
            return number;
        }
    }

    private record Branch(Tree left, Tree right) implements Tree {
        @Override
        public long sum() {
            return left.sum() + right.sum();
        }
    }

    static long tree(int leaves) {
        return grow(0, leaves).sum();
    }

    private static Tree grow(int first, int leaves) {
        int half = leaves / 2;
        return leaves == 1 ? new Leaf(first) : new Branch(grow(first, half), grow(first + half, leaves - half));
    }

    static long words(int count) {
        Map<String, Integer> numbers = new HashMap<>();
        for (int i = 0; i < count; i++) {
            numbers.put("word" + i, i);
        }
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += numbers.get("word" + i);
        }
        return sum;
    }
}
