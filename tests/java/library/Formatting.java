import module java.base;

/** Formatting and parsing of numbers, dates and messages. */
public class Formatting {
    public static void main(String[] args) {
        System.out.printf("%5d|%-5s|%05x|%,d|%+.3f|%e|%10.4g|%c|%b|%a%n", 42, "ab", 255, 1L << 40, Math.PI, 1e-7, 2.5,
                'x', null, 0.1);
        Observe.attempt("wrong conversion", () -> "%d".formatted("a"));
        Observe.show("doubles", 0.1 + 0.2, 1e23, 2e-3, 1.0f / 3, Double.parseDouble("2.2250738585072012e-308"));
        Observe.show("radix", Long.toUnsignedString(-1, 36), Integer.parseInt("-zz", 36));
        Observe.show("big", BigInteger.valueOf(3)
                .modPow(BigInteger.TEN.pow(30), BigInteger.TWO.pow(127).subtract(BigInteger.ONE)),
                BigDecimal.TWO.sqrt(new MathContext(40)), new BigDecimal("2.675").setScale(2, RoundingMode.HALF_EVEN));
        Observe.show("pattern", new DecimalFormat("#,##0.00;(#)").format(-1234567.891));
        Observe.show("another locale", String.format(Locale.GERMANY, "%,.2f", 1234567.891));
        Observe.show("message", MessageFormat.format("{0} has {1,choice,0#none|1#one|1<{1} items}", "it", 3));

        ZonedDateTime time = LocalDateTime.parse("2024-03-31T00:30").atZone(ZoneId.of("Europe/Lisbon"));
        Observe.show("summer time", time.plusHours(1), time.toInstant(), Duration.ofSeconds(100_000));
        Observe.show("date", DateTimeFormatter.ofPattern("EEEE d MMMM uuuu", Locale.US).format(time));
    }
}
