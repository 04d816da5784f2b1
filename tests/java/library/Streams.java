import module java.base;

/** Streams and the collections under them. */
public class Streams {
    record City(String name, String country, int people) {}

    public static void main(String[] args) {
        List<City> cities = List.of(new City("Lyon", "FR", 520), new City("Porto", "PT", 230),
                new City("Paris", "FR", 2100), new City("Graz", "AT", 290), new City("Lisbon", "PT", 550));
        Observe.show("grouped", cities.stream().collect(
                Collectors.groupingBy(City::country, TreeMap::new, Collectors.summingInt(City::people))));
        Observe.show("sorted", cities.stream()
                .sorted(Comparator.comparing(City::country).thenComparing(City::people, Comparator.reverseOrder()))
                .map(City::name).collect(Collectors.joining(", ")));
        Observe.show("statistics", cities.stream().mapToInt(City::people).summaryStatistics());
        Observe.show("letters", cities.stream().flatMapToInt(city -> city.name().chars()).distinct().count());
        Observe.show("endless", Stream.iterate(BigInteger.ONE, n -> n.shiftLeft(20)).skip(3).limit(2).toList());
        Observe.show("windows", Stream.of(1, 2, 3, 4).gather(Gatherers.windowSliding(2)).toList());
        Observe.show("parallel", LongStream.range(0, 20_000).parallel().filter(n -> n % 3 == 0).map(n -> n * n).sum());
        Observe.attempt("duplicate", () -> cities.stream().collect(Collectors.toMap(City::country, City::name)));

        int[] numbers = new Random(1).ints(5_000).toArray();
        Arrays.sort(numbers);
        Observe.show("sort", numbers[0], Arrays.hashCode(numbers), Arrays.binarySearch(numbers, numbers[77]));
        Map<Long, Integer> colliding = new HashMap<>();
        for (int i = 0; i < 100; i++) {
            colliding.put((long) i << 32 | i, i);
        }
        Observe.show("one bucket", colliding.size(), colliding.get(5L << 32 | 5));
        List<Integer> list = new ArrayList<>(List.of(1, 2, 3));
        Observe.attempt("changed meanwhile", () -> list.forEach(list::add));
    }
}
