import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.stream.Collectors;
import jdk.jfr.consumer.RecordedClass;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedStackTrace;
import jdk.jfr.consumer.RecordedThread;
import jdk.jfr.consumer.RecordingFile;

/** Prints each event of a recording on a line, in ASCII: its type, and then {@code field=value;}. */
public class RecordedEvents {
    public static void main(String[] args) throws Exception {
        StringBuilder out = new StringBuilder();
        for (RecordedEvent event : RecordingFile.readAllEvents(Path.of(args[0]))) {
            Duration age = Duration.between(event.getEndTime(), Instant.now());
            if (age.isNegative() || age.toHours() > 0) {
                throw new AssertionError("the time is wrong in " + event);
            }
            out.append(event.getEventType().getName()).append(';');
            for (var field : event.getFields()) {
                String text = field.getName() + "=" + show(event.getValue(field.getName())) + ";";
                text.chars().forEach(c -> out.append(c < ' ' || c > '~' ? "\\u%04x".formatted(c) : (char) c));
            }
            out.append('\n');
        }
        System.out.print(out);
    }

    static String show(Object value) {
        return switch (value) {
            case RecordedThread thread -> thread.getJavaName() + (thread.isVirtual() ? "(virtual)" : "#" + thread.getJavaThreadId());
            case RecordedClass type -> type.getName();
            case RecordedStackTrace stack -> stack.getFrames().stream()
                    .map(frame -> frame.getMethod().getType().getName() + "." + frame.getMethod().getName())
                    .collect(Collectors.joining(" ", "", stack.isTruncated() ? " ..." : ""));
            case null, default -> String.valueOf(value);
        };
    }
}
