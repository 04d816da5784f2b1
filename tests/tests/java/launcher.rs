//! Starting and ending, from the command line to the exit code.

use crate::process::{Ending, Running};
use crate::setup::{Setup, Vm, source_folder};

/// Runs a launcher among the files that `Fixtures.java` wrote. Leading `NAME=VALUE` words are
/// variables, and `SOURCES` is the folder of the programs.
fn launch(setup: &Setup, vm: Vm, line: &str) -> Ending {
    let mut command = setup.command(vm);
    let mut words = line.split_whitespace().peekable();
    while let Some(variable) = words.next_if(|word| !word.starts_with('-') && word.contains('=')) {
        command.envs(variable.split_once('='));
    }
    command.args(words.map(|word| match word.strip_prefix("SOURCES/") {
        Some(source) => source_folder().join(source),
        None => word.into(),
    }));
    Running::start(command.current_dir(&setup.folder)).finish()
}

/// Checks that both VMs print the same, exit with `code`, and have `complaint` on standard error.
#[track_caller]
fn compare(line: &str, code: i32, complaint: &str) {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let oracle = launch(setup, Vm::HotSpot, line);
    oracle.assert_code(code).assert_complains(complaint);
    let ours = launch(setup, Vm::Pirn, line);
    ours.assert_matches(&oracle).assert_complains(complaint);
    assert_eq!(
        ours.stderr.is_empty(),
        oracle.stderr.is_empty(),
        "{}",
        ours.stderr
    );
}

macro_rules! cases {
    ($($name:ident: $line:literal => $code:literal $($complaint:literal)?,)*) => {$(
        #[test]
        fn $name() {
            compare($line, $code, concat!($($complaint)?));
        }
    )*};
}

cases! {
    class: "-ea -Dgreeting=grüß --add-opens java.base/java.lang=ALL-UNNAMED app.Main ☃ -x" => 0,
    wildcard: "-cp lib/* app/Main" => 0,
    jar: "-jar app.jar one" => 0,
    module: "-p modules -m app one" => 0,
    patched_module: "-p modules --patch-module app=patch --module=app/app.Main" => 0,
    boot_class_path: "-Xbootclasspath/a:lib/library.jar app.Main" => 0,
    argfile: "@arguments @last" => 0,
    tool_options: "JAVA_TOOL_OPTIONS=-Dgreeting=hi app.Main" => 0 "Picked up JAVA_TOOL_OPTIONS: -Dgreeting=hi\n",
    instance_main: "Compact" => 0,
    source_file: "SOURCES/launcher/Compact.java" => 0,
    dry_run: "--dry-run Hello" => 0,
    list_modules: "--limit-modules java.sql --list-modules" => 0,
    describe_module: "-p modules -d app" => 0,
    version: "-version" => 0 "openjdk version \"25",

    unknown_flag: "-no-such-flag Hello" => 1 "Unrecognized option: -no-such-flag\n",
    missing_class: "Absent" => 1 "Error: Could not find or load main class Absent\nCaused by: java.lang.ClassNotFoundException: Absent\n",
    missing_main_method: "Specimen" => 1 "Error: Main method not found in class Specimen",
    missing_jar: "-jar absent.jar" => 1 "Error: Unable to access jarfile absent.jar\n",
    missing_main_attribute: "-jar lib/library.jar" => 1 "no main manifest attribute, in lib/library.jar\n",
    missing_module: "-m absent" => 1,
    misnamed_class: "-cp misnamed Other" => 1 "java.lang.NoClassDefFoundError",
    truncated_class: "-cp truncated Hello" => 1 "main class Hello\n\tjava.lang.ClassFormatError",
    unverifiable_class: "-cp unverifiable Hello" => 1 "Unable to initialize main class Hello\nCaused by: java.lang.VerifyError",
    class_from_the_future: "-cp future Hello" => 1 "java.lang.UnsupportedClassVersionError",
    preview_not_enabled: "StructuredTasks" => 1 "--enable-preview",
    source_with_an_error: "Broken.java" => 1 "error: compilation failed",

    main_returns: "Endings return" => 0,
    main_throws: "Endings throw" => 1 "Exception in thread \"main\" java.lang.IllegalStateException: from main\n\tat Endings.main(",
    another_thread_throws: "Endings throw-elsewhere" => 0 "Exception in thread \"other\" java.lang.NumberFormatException",
    exit: "Endings exit" => 3,
    exit_on_a_virtual_thread: "Endings exit-virtual" => 4,
    halt: "Endings halt" => 5,
    halt_in_a_hook: "Endings halt-in-hook" => 9,
}

#[test]
fn sigterm_runs_the_hooks() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let [oracle, ours] = [Vm::HotSpot, Vm::Pirn].map(|vm| {
        let mut running = setup.start(vm, "Endings signal");
        running.await_output("ready");
        running.signal(libc::SIGTERM);
        running.finish()
    });
    ours.assert_matches(oracle.assert_code(128 + libc::SIGTERM));
}

#[test]
fn sigquit_prints_virtual_threads_and_a_deadlock() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let mut running = setup.start(Vm::Pirn, "Stuck");
    running.await_output("ready");
    running.signal(libc::SIGQUIT);
    running.await_output("deadlock");
    let ending = running.finish();
    let dump = &ending.assert_code(0).stdout;
    for text in [
        "idle-virtual",
        "Stuck.waitForEver",
        "Stuck.lockBoth",
        "Stuck.main",
        "went on",
    ] {
        assert!(dump.contains(text), "no {text:?} in:\n{dump}");
    }
    // Once among the threads, and again in the deadlock.
    for name in ["stuck-virtual", "stuck-platform"] {
        assert!(
            dump.matches(name).count() >= 2,
            "{name} is in no deadlock:\n{dump}"
        );
    }
}

#[test]
fn tuning_flags_get_one_warning() {
    if let Some(setup) = Setup::get_or_skip() {
        let flags = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1";
        let ending = setup.run(
            Vm::Pirn,
            &format!("-XX:+UnlockDiagnosticVMOptions {flags} Hello"),
        );
        ending.assert_code(0).assert_complains(flags);
        assert_eq!(
            (&*ending.stdout, ending.stderr.lines().count()),
            ("Hello, world!\n", 1)
        );
    }
}
