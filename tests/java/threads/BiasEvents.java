import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import jdk.jfr.consumer.RecordedClass;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedThread;
import jdk.jfr.consumer.RecordingFile;

/** Counts the bias events in a recording of {@code BiasRevocations}, each with its VM operation. */
public class BiasEvents {
    static final String PROGRAM = "BiasRevocations";

    public static void main(String[] args) throws Exception {
        List<RecordedEvent> events = RecordingFile.readAllEvents(Path.of(args[0]));
        Map<Long, String> operations = new HashMap<>();
        for (RecordedEvent event : events) {
            if (event.getEventType().getName().equals("jdk.ExecuteVMOperation") && event.getBoolean("safepoint")) {
                Long id = event.getValue("safepointId");
                check(operations.put(id, event.getString("operation")) == null, "two operations have the id " + id);
            }
        }

        Map<String, Integer> counts = new TreeMap<>();
        long least = Long.MAX_VALUE;
        for (RecordedEvent event : events) {
            String type = event.getEventType().getName();
            if (!type.startsWith("jdk.BiasedLock")) {
                continue;
            }
            boolean isBulk = type.equals("jdk.BiasedLockClassRevocation");
            String what = "self";
            if (!type.equals("jdk.BiasedLockSelfRevocation")) {
                Long id = event.getValue("safepointId");
                least = Math.min(least, id);
                // Removed, so that no two events share an operation.
                String operation = operations.remove(id);
                check((isBulk ? "BulkRevokeBias" : "RevokeBias").equals(operation), operation + " did " + event);
                what = isBulk
                        ? "class, disableBiasing " + event.getBoolean("disableBiasing")
                        : "from " + name(event.getValue("previousOwner"));
            }
            RecordedClass lockClass = event.getValue(isBulk ? "revokedClass" : "lockClass");
            if (lockClass.getName().startsWith(PROGRAM + "$")) {
                String method = event.getStackTrace().getFrames().stream()
                        .map(frame -> frame.getMethod())
                        .filter(it -> it.getType().getName().equals(PROGRAM))
                        .findFirst().orElseThrow().getName();
                String shortName = lockClass.getName().substring(PROGRAM.length() + 1);
                counts.merge(shortName + ": " + what + ", by " + name(event.getThread()) + " in " + method, 1, Integer::sum);
            }
        }
        counts.forEach((what, count) -> System.out.println(count + " " + what));
        System.out.println(counts.isEmpty() ? "none" : "every id is above 2^32: " + (least > 1L << 32));
    }

    static String name(RecordedThread thread) {
        return thread == null ? "nobody" : thread.getJavaName();
    }

    static void check(boolean condition, String fault) {
        if (!condition) {
            throw new AssertionError(fault);
        }
    }
}
