import module java.base;

/** Files, through java.io and java.nio, in the working folder. */
public class FileAccess {
    static void streams(Path folder) throws IOException {
        File file = folder.resolve("naïve ☃.txt").toFile();
        try (Writer out = new FileWriter(file, StandardCharsets.UTF_8)) {
            out.write("first\nsecond ☃\n");
        }
        try (BufferedReader in = new BufferedReader(new FileReader(file, StandardCharsets.UTF_8))) {
            Observe.show("lines", in.lines().toList(), file.length(), folder.toFile().list());
        }
        try (RandomAccessFile random = new RandomAccessFile(file, "rw")) {
            random.seek(100);
            random.writeLong(-2);
            random.seek(104);
            Observe.show("random access", random.readInt(), random.read(), random.length());
        }
        Observe.attempt("missing", () -> new FileInputStream("missing"));
        Observe.show("deleted", file.delete(), file.exists());
    }

    static void channels(Path file) throws IOException {
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.CREATE_NEW, StandardOpenOption.READ,
                StandardOpenOption.WRITE)) {
            channel.write(new ByteBuffer[] {ByteBuffer.wrap(new byte[70_000]),
                    ByteBuffer.allocateDirect(8).putLong(0, 77)});
            MappedByteBuffer mapped = channel.map(FileChannel.MapMode.READ_WRITE, 0, channel.size());
            mapped.put(1, (byte) 9);
            mapped.force();
            ByteBuffer start = ByteBuffer.allocate(3);
            channel.read(start, 0);
            Observe.show("mapped", mapped.getLong(70_000), start.array(), channel.tryLock().isValid());
            Thread.currentThread().interrupt();
            Observe.outcome("interrupted", () -> channel.read(start.clear()));
            Observe.show("and closed", Thread.interrupted(), channel.isOpen());
        }
    }

    static void paths(Path folder) throws IOException {
        Path file = Files.writeString(Files.createDirectories(folder.resolve("a/b")).resolve("c"), "text");
        Path link = Files.createSymbolicLink(folder.resolve("link"), Path.of("a/b/c"));
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-r-----"));
        Files.setLastModifiedTime(file, FileTime.fromMillis(86_400_000));
        Files.move(Files.copy(link, folder.resolve("copy")), folder.resolve("a/moved"));
        Observe.show("attributes", Files.readString(link), Files.isSameFile(link, file),
                Files.getLastModifiedTime(link),
                PosixFilePermissions.toString(Files.getPosixFilePermissions(file)));
        try (Stream<Path> all = Files.walk(folder)) {
            Observe.show("walk", all.sorted().toList());
        }
        Observe.attempt("not empty", () -> Files.delete(folder.resolve("a")));
        Observe.attempt("exists", () -> Files.createFile(file));
    }

    public static void main(String[] args) throws Exception {
        for (Kind kind : Kind.values()) {
            Path folder = Files.createDirectory(Path.of(kind.name()));
            kind.run(() -> {
                streams(folder);
                channels(folder.resolve("channel"));
                paths(folder);
            });
        }

        // The JDK keeps the buffers behind these calls for each carrier.
        AtomicInteger next = new AtomicInteger();
        AtomicInteger intact = new AtomicInteger();
        Kind.joinAll(Kind.VIRTUAL.startAll(100, () -> {
            String name = "file" + next.getAndIncrement();
            String text = name.repeat(500);
            if (Files.readString(Files.writeString(Path.of(name), text)).equals(text)) intact.incrementAndGet();
        }));
        Observe.show("at once", intact);
    }
}
