import module java.base;

/** Compression, whose native code works on arrays in the heap, and zip files. */
public class Zips {
    static long checksum(Checksum checksum, byte[] bytes) {
        checksum.update(bytes);
        return checksum.getValue();
    }

    public static void main(String[] args) throws Exception {
        byte[] text = "a line that says much the same each time\n".repeat(2_000).getBytes();
        Observe.show("checksums", checksum(new CRC32(), text), checksum(new Adler32(), text),
                checksum(new CRC32C(), text));

        Set<Object> results = ConcurrentHashMap.newKeySet();
        Kind.joinAll(Kind.VIRTUAL.startAll(20, () -> {
            ByteArrayOutputStream packed = new ByteArrayOutputStream();
            try (OutputStream out = new GZIPOutputStream(packed)) {
                out.write(text);
            }
            try (InputStream in = new GZIPInputStream(new ByteArrayInputStream(packed.toByteArray()))) {
                results.add(List.of(packed.size(), Arrays.equals(in.readAllBytes(), text)));
            }
        }));
        Observe.show("gzip", results);
        Observe.attempt("damaged", () -> new InflaterInputStream(new ByteArrayInputStream(text)).read());

        Path archive = Path.of("archive.zip");
        try (ZipOutputStream out = new ZipOutputStream(Files.newOutputStream(archive))) {
            for (String name : List.of("one.txt", "folder/twö.txt")) {
                out.putNextEntry(new ZipEntry(name));
                out.write(text, 0, 1000 * name.length());
            }
        }
        try (FileSystem zip = FileSystems.newFileSystem(archive)) {
            Files.copy(zip.getPath("one.txt"), zip.getPath("folder/three.txt"));
        }
        try (ZipFile zip = new ZipFile(archive.toFile())) {
            for (ZipEntry entry : Collections.list(zip.entries())) {
                Observe.show(entry.getName(), entry.getCrc(), zip.getInputStream(entry).readAllBytes().length);
            }
        }
        Observe.attempt("no zip", () -> new ZipFile(Files.write(Path.of("text"), text).toFile()));
    }
}
