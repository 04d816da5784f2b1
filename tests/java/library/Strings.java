import module java.base;

/** Both encodings of strings, interning, character sets and regular expressions. */
public class Strings {
    static final String ODD = "nul\0 é ☃ 😀 \ud800";

    static class Other {
        static String literal() {
            return "shared";
        }
    }

    public static void main(String[] args) {
        Observe.show("a constant", ODD.length(), ODD.codePoints().toArray(), ODD.hashCode());
        String built = new StringBuilder("sha").append("red").toString();
        Observe.show("interning", Other.literal() == "shared", built == "shared", built.intern() == "shared");
        String fresh = "fresh".repeat(3);
        Observe.show("first of its kind", fresh.intern() == fresh);
        System.gc();
        Observe.show("after a collection", "fresh".repeat(3).intern() == fresh);

        for (String text : List.of("the quick brown fox jumps over the lazy dog", "straße ÿ", "Ωμέγα 😀 the end")) {
            Observe.show("text", text.toUpperCase(Locale.ROOT), text.indexOf("the", 1), text.lastIndexOf('e'),
                    text.compareTo("the quick"), text.hashCode(), text.replace(' ', '☃'), text.split(" "),
                    new StringBuilder(text).reverse());
            for (String name : List.of("UTF-8", "UTF-16", "ISO-8859-1", "US-ASCII", "windows-1252")) {
                byte[] bytes = text.getBytes(Charset.forName(name));
                Observe.show(name, HexFormat.of().formatHex(bytes), new String(bytes, Charset.forName(name)));
            }
        }
        Observe.show("malformed", new String(new byte[] {'a', (byte) 0xc3, 'b', (byte) 0xff}, StandardCharsets.UTF_8));
        Observe.attempt("substring", () -> "abc".substring(2, 1));
        Observe.attempt("charAt", () -> "abc".charAt(3));

        Matcher matcher = Pattern.compile("(?<key>\\p{L}+)=(\\d+|\"[^\"]*\")").matcher("año=25, name=\"x y\"");
        while (matcher.find()) {
            Observe.show("match", matcher.group("key"), matcher.group(2), matcher.start());
        }
        Observe.show("base 64", Base64.getEncoder().encodeToString(ODD.getBytes(StandardCharsets.UTF_8)));
    }
}
