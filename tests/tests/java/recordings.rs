//! Recordings of a Rust program and of `pirn-java`, read with the JDK's own tools.

use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, io};

use pirn::recorder::{Event, Options, Recording, emit};
use pirn::vm::{LockWord, Locker, World};
use pirn_test_support::in_child_process;
use pirn_test_support::runtime::eventually;
use pirn_tests::Jdk;
use serde_json::Value;
use tempfile::TempDir;

use crate::process::Running;
use crate::setup::{Setup, Vm};

const PROGRAM: &str = "--add-exports java.base/jdk.internal.vm=ALL-UNNAMED Recorded";
const MILLISECOND: Duration = Duration::from_millis(1);

/// The lines of `RecordedEvents`, which uses `RecordingFile`.
struct Events(String);

impl Events {
    fn read(setup: &Setup, file: &Path) -> Self {
        let read = setup.run(Vm::HotSpot, &format!("RecordedEvents {}", file.display()));
        Self(read.assert_code(0).stdout.clone())
    }

    /// Also checks that `jfr summary` and `jfr print --json` find the same events.
    fn read_in_each_way(setup: &Setup, file: &Path) -> Self {
        let jdk = Jdk::find_or_skip().unwrap();
        let jfr = |arguments: &[&str]| {
            let mut command = Command::new(jdk.home().join("bin/jfr"));
            Running::start(command.args(arguments).arg(file))
        };
        let (summary, json) = (jfr(&["summary"]), jfr(&["print", "--json"]));
        let events = Self::read(setup, file);
        // serde refuses a lone surrogate.
        let json = json.finish().assert_code(0).stdout.replace("\\ud800", "");
        let json: Value = serde_json::from_str(&json).unwrap();
        let printed = json["recording"]["events"].as_array().unwrap();
        assert_eq!(printed.len(), events.0.lines().count());
        let mut summarised = 0;
        for line in summary.finish().assert_code(0).stdout.lines() {
            if let [name, count, _] = line.split_whitespace().collect::<Vec<_>>()[..]
                && let Ok(count) = count.parse::<usize>()
                && !["Duration:", "jdk.Metadata", "jdk.Checkpoint"].contains(&name)
            {
                assert_eq!(
                    count,
                    printed.iter().filter(|it| it["type"] == name).count()
                );
                summarised += count;
            }
        }
        assert_eq!(summarised, printed.len());
        events
    }

    fn of(&self, name: &str) -> impl Iterator<Item = &str> {
        let start = format!("{name};");
        self.0.lines().filter(move |line| line.starts_with(&start))
    }

    /// Each row is an event's name, and then parts of its line, with ` | ` between.
    #[track_caller]
    fn assert_has(&self, rows: &str) {
        for row in rows.trim().lines() {
            let parts: Vec<_> = row.trim().split(" | ").collect();
            let is_it = |line: &str| parts.iter().all(|part| line.contains(part));
            let some: Vec<_> = self.of(parts[0]).take(12).collect();
            assert!(self.of(parts[0]).any(is_it), "{row}\n{some:#?}");
        }
    }
}

#[inline(never)]
fn wait_in_each_way() {
    pirn::park_timeout(2 * MILLISECOND);
    pirn::sleep(3 * MILLISECOND);
    pirn::vm::pin();
    pirn::sleep(4 * MILLISECOND);
    pirn::vm::unpin();
}

#[inline(never)]
fn spin() {
    let start = Instant::now();
    while start.elapsed() < 200 * MILLISECOND {}
}

fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> pirn::JoinHandle<()> {
    pirn::Builder::new().name(name).spawn(body).unwrap()
}

fn rust_program() {
    static WORLD: World<()> = World::new();
    static WORD: LockWord = LockWord::new();
    spawn("a\"b\\\n\0é🧵", wait_in_each_way).join().unwrap();
    spawn("spinner", spin).join().unwrap();
    spawn("stopper", || drop(WORLD.stop("Tidy")))
        .join()
        .unwrap();
    let host = spawn("host", || {
        let me = Locker::new();
        WORD.enter(&me).unwrap();
        let guest = spawn("guest", || {
            let me = Locker::new();
            WORD.enter(&me).unwrap_err().wait(&me);
            WORD.notify(&me).unwrap();
            WORD.exit(&me).unwrap();
        });
        let inspector = pirn::Handle::current().inspector();
        pirn_test_support::runtime::wait_until_waiting(&inspector, guest.thread());
        WORD.begin_wait(&me).unwrap().wait(&me, None).1.wait(&me);
        WORD.exit(&me).unwrap();
    });
    host.join().unwrap();
}

#[test]
fn the_jdk_reads_what_a_killed_rust_program_had_finished() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("rust.jfr");
    let ending = in_child_process(&[("FILE", file.to_str().unwrap())], || {
        _ = fs::remove_dir(folder.path());
        let options = Options::new().file(env::var("FILE").unwrap()).all_events();
        let options = options.sample_period(5 * MILLISECOND);
        let recording = Recording::start(options.chunk_period(Duration::MAX)).unwrap();
        let runtime = pirn::Runtime::builder().carriers(2).build().unwrap();
        runtime.run(rust_program);
        recording.flush();
        // SAFETY: it takes no pointers.
        unsafe { libc::raise(libc::SIGKILL) };
    });
    ending.assert_signal(libc::SIGKILL);
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    Events::read_in_each_way(setup, &file).assert_has(
        r#"
        jdk.VirtualThreadStart | eventThread=a"b\\u000a\u0000\u00e9\ud83e\uddf5(virtual);
        jdk.VirtualThreadEnd | eventThread=spinner(virtual);
        jdk.ThreadPark | stackTrace=java::recordings.wait_in_each_way | parkedClass=null;
        jdk.ThreadPark | parkedClass=pirn::JoinHandle; | .rust_program
        jdk.ThreadSleep | stackTrace=java::recordings.wait_in_each_way | time=3000000;
        jdk.VirtualThreadPinned | .wait_in_each_way | blockingOperation=sleep; | carrierThread=carrier-
        jdk.JavaMonitorEnter | eventThread=guest(virtual); | previousOwner=host(virtual); | rust_program
        jdk.JavaMonitorWait | eventThread=host(virtual); | notifier=guest(virtual); | timedOut=false;
        jdk.ExecutionSample | sampledThread=spinner(virtual); | java::recordings.spin
        jdk.SafepointBegin | safepointId=1;
        jdk.ExecuteVMOperation | operation=Tidy;safepoint=true;blocking=true;caller=stopper(virtual);safepointId=1;
        "#,
    );
}

/// The size that the chunk at `start` claims, once it has a header.
fn chunk_size(file: &fs::File, start: u64) -> Option<u64> {
    let mut size = [0; 8];
    file.read_exact_at(&mut size, start + 8).ok()?;
    Some(u64::from_be_bytes(size))
}

/// Finishes a small chunk, and dies once a large one's header claims at least `claimed` bytes.
fn die_during_a_write(path: &str, claimed: u64) {
    let options = Options::new().file(path).chunk_period(Duration::MAX);
    let recording = Recording::start(options.buffer_bytes(32 << 20)).unwrap();
    let revoke = |lock_class| emit(Event::BiasedLockSelfRevocation { lock_class });
    revoke("Finished".into());
    let (end, file) = (recording.flush(), fs::File::open(path).unwrap());
    revoke("x".repeat(16 << 20));
    std::thread::spawn(move || recording.flush());
    let start = Instant::now();
    while chunk_size(&file, end).is_none_or(|size| size < claimed) {
        assert!(start.elapsed() < Duration::from_secs(60), "no chunk came");
    }
    // SAFETY: it takes no pointers.
    unsafe { libc::raise(libc::SIGKILL) };
}

#[test]
fn the_jdk_reads_a_file_whose_writer_was_killed_in_the_middle_of_a_chunk() {
    let folder = TempDir::new().unwrap();
    // The first dies as the file grows, and the second as the new pages are filled.
    let files = [1, 16 << 20].map(|claimed: u64| {
        let file = folder.path().join(format!("{claimed}.jfr"));
        let claimed = claimed.to_string();
        let variables = [("FILE", file.to_str().unwrap()), ("CLAIMED", &claimed)];
        let is_killed_in_time = |_| {
            let ending = in_child_process(&variables, || {
                _ = fs::remove_dir(folder.path());
                let claimed = env::var("CLAIMED").unwrap().parse().unwrap();
                die_during_a_write(&env::var("FILE").unwrap(), claimed);
            });
            ending.assert_signal(libc::SIGKILL);
            // A chunk that is whole has the start of the name in its first page.
            let bytes = fs::read(&file).unwrap();
            let newest = bytes.chunks(4096).rfind(|it| it.starts_with(b"FLR"));
            newest.is_some_and(|it| !it.ends_with(b"xxxx"))
        };
        // A kill that comes after the write shows nothing.
        assert!((0..100).any(is_killed_in_time), "no kill cut a write");
        file
    });
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    for file in files {
        let events = Events::read_in_each_way(setup, &file);
        events.assert_has("jdk.BiasedLockSelfRevocation | lockClass=Finished;");
        assert_eq!(events.of("jdk.BiasedLockSelfRevocation").count(), 1);
    }
}

#[test]
fn the_jdk_reads_a_recording_of_pirn_java() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let (file, timeline) = (folder.path().join("j.jfr"), folder.path().join("j.json"));
    let options = format!(
        "filename={},timeline={},settings=all,flush-interval=100ms,ExecutionSample#period=5ms",
        file.display(),
        timeline.display()
    );
    let arguments = format!("-XX:StartFlightRecording={options} {PROGRAM}");
    setup.run(Vm::Pirn, &arguments).assert_code(0);
    let events = Events::read_in_each_way(setup, &file);
    events.assert_has(
        r#"
        jdk.VirtualThreadStart | eventThread=a"b\\u000a\u0000\u00e9\ud83e\uddf5\ud800(virtual);
        jdk.VirtualThreadEnd | eventThread=guest(virtual);
        jdk.ThreadPark | stackTrace=jdk.internal.misc.Unsafe.park | Recorded.waitInEachWay | parkedClass=Recorded$Lock;timeout=2000000;
        jdk.ThreadSleep | Recorded.sleep Recorded.waitInEachWay | time=3000000;
        jdk.VirtualThreadPinned | eventThread=pinned(virtual); | Recorded.sleepPinned | carrierThread=carrier-
        jdk.JavaMonitorEnter | stackTrace=Recorded.enterAndWait | monitorClass=Recorded$Lock;previousOwner=main#3;
        jdk.JavaMonitorWait | eventThread=guest(virtual); | Recorded.enterAndWait | monitorClass=Recorded$Lock;notifier=main#3;timeout=0;timedOut=false;
        jdk.ExecutionSample | sampledThread=spinner(virtual); | Recorded.spin Recorded.spin ...;
        jdk.GarbageCollection | name=Full;cause=System.gc();
        jdk.SafepointBegin | totalThreadCount=
        jdk.ExecuteVMOperation | operation=CollectGarbage;
        pirn.Run | eventThread=spinner(virtual);carrierThread=carrier-
        pirn.Wake | eventThread=main#3;wokenThread=guest(virtual);
        "#,
    );
    assert_eq!(events.of("jdk.VirtualThreadStart").count(), 4);
    assert_eq!(events.of("jdk.VirtualThreadPinned").count(), 1);
    let records: Vec<Value> = serde_json::from_slice(&fs::read(timeline).unwrap()).unwrap();
    for name in ["a\"b\\\n\0é🧵\u{FFFD}", "wake guest", "CollectGarbage"] {
        assert!(records.iter().any(|it| it["name"] == name), "{name}");
    }
}

#[test]
fn a_recording_that_cannot_start_is_reported_before_main() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    for (options, fault) in [
        ("filename=no/such.jfr", "cannot write no/such.jfr: No such"),
        ("delay=1h", "'delay' is not supported"),
        ("maxsize=big", "maxsize must be a size"),
    ] {
        let arguments = format!("-XX:StartFlightRecording:{options} {PROGRAM}");
        let ending = setup.run(Vm::Pirn, &arguments);
        let said = &ending.assert_code(1).stdout;
        assert!(said.contains(fault) && !said.contains("done"), "{said}");
    }
}

/// A limit on the size of files stands in for the disk: a write is cut short, and the next fails.
#[test]
fn a_full_disk_stops_the_recording_and_not_the_program() {
    const ROOM: u64 = 42 << 10;
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("full.jfr");
    let options = "settings=all,flush-interval=10ms,ExecutionSample#period=2ms";
    let mut command = setup.command(Vm::Pirn);
    let flag = format!("-XX:StartFlightRecording={options},filename=");
    command.arg(format!("{flag}{}", file.display()));
    let limit = libc::rlimit {
        rlim_cur: ROOM,
        rlim_max: ROOM,
    };
    // SAFETY: the closure makes one system call.
    unsafe {
        command.pre_exec(move || match libc::setrlimit(libc::RLIMIT_FSIZE, &limit) {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        })
    };
    let mut running = Running::start(command.args(PROGRAM.split(' ')));
    running.await_output("done");
    let message = "the recording has stopped: cannot write";
    eventually(|| running.output().contains(message));
    assert_eq!(running.finish().assert_code(0).stdout, "done\nended\n");
    Events::read(setup, &file).assert_has("jdk.ExecutionSample | sampledThread=main#3;");
}
