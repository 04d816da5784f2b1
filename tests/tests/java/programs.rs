//! One test for each program.

use std::fs;

use crate::setup::{DEOPTIMIZING, EAGER, STRESS, Setup, UNBIASED, Vm, source_folder, sources};

/// Flags that compile early and deoptimise all the time.
fn restless() -> String {
    format!("-XX:CompileThreshold=100 {DEOPTIMIZING}")
}

/// Checks that both VMs print the same and succeed. `pirn-java` runs once with each of `own_flags`.
#[track_caller]
fn compare(own_flags: &[&str], arguments: &str) {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let oracle = setup.run(Vm::HotSpot, arguments);
    assert!(!oracle.assert_code(0).stdout.is_empty());
    for flags in own_flags {
        let ours = setup.run(Vm::Pirn, &format!("{flags} {arguments}"));
        ours.assert_matches(&oracle);
    }
}

/// For what HotSpot cannot do, or takes long over.
#[track_caller]
fn expect(arguments: &str, output: &str) {
    if let Some(setup) = Setup::get_or_skip() {
        assert_eq!(setup.run(Vm::Pirn, arguments).assert_code(0).stdout, output);
    }
}

macro_rules! programs {
    ($own_flags:expr; $($name:ident: $arguments:literal,)*) => {$(
        #[test]
        fn $name() {
            compare($own_flags, $arguments);
        }
    )*};
}

/// These also run without biased locking, and with a collection at nearly every turn.
macro_rules! stressed_programs {
    ($($rows:tt)*) => {
        programs!(&["", UNBIASED, &restless()]; $($rows)*);

        mod under_frequent_collections {
            use super::*;

            programs!(&[STRESS]; $($rows)*);
        }
    };
}

programs! {
    &["", &restless()];
    hello: "Hello",
    integer_arithmetic: "IntegerArithmetic",
    float_arithmetic: "FloatArithmetic",
    control_flow: "ControlFlow",
    arrays_and_casts: "ArraysAndCasts",
    exceptions: "Exceptions",
    null_messages: "NullMessages",
    initialisation: "Initialisation",
    dispatch: "Dispatch",
    patterns: "Patterns",
    lambdas: "Lambdas",
    assertions: "-ea -da:Exempt -ea:java.util.zip... Assertions",

    strings: "Strings",
    streams: "Streams",
    formatting: "Formatting",
    reflection: "Reflection",
    annotations: "Annotations",
    // HotSpot's top tier crashes on a string with no value.
    internals: "-XX:TieredStopAtLevel=1 --add-opens=java.base/java.lang=ALL-UNNAMED --add-opens=java.base/jdk.internal.reflect=ALL-UNNAMED \
        --add-opens=java.base/jdk.internal.misc=ALL-UNNAMED Internals",
    proxies: "Proxies",
    method_handles: "Handles",
    variable_handles: "VariableHandles",
    serialization: "Serialization",
    platform: "-XX:ActiveProcessorCount=3 Platform",

    loaders: "Loaders",
    hidden_classes: "HiddenClasses",
    module_access: "ModuleAccess",
    linkage_errors: "LinkageErrors",
    rare_bytecodes: "RareBytecodes",
    bad_classes: "BadClasses",
    mutants: "-Xmx128m Mutants 1 1000",

    references: "-Xmx48m References",
    finalizers: "Finalizers",
    collecting: "-Xmx48m Collecting",
    out_of_memory: "-Xmx48m -XX:MaxDirectMemorySize=4m OutOfMemory",
    stack_overflow: "StackOverflow",

    files: "FileAccess",
    processes: "Processes",
    http: "Http",
}

stressed_programs! {
    monitors: "Monitors",
    interrupts: "Interrupts",
    before_the_first_run: "BeforeTheFirstRun",
    thread_states: "ThreadStates",
    thread_values: "ThreadValues",
    thread_bean: "ThreadBean",
    concurrency: "Concurrency",
    concurrency_on_one_carrier: "-Djdk.virtualThreadScheduler.parallelism=1 Concurrency",
    memory_model: "MemoryModel",
    racing_to_link: "RacingToLink",
    structured_tasks: "--enable-preview StructuredTasks",
    many_threads: "ManyThreads 5000",
    traces_during_churn: "TracesDuringChurn",
    stack_walking: "StackWalking",
    corners: "Corners",
    zips: "Zips",
    sockets: "Sockets",
}

#[test]
fn classes_are_unloaded_once_nothing_holds_them() {
    compare(&["", STRESS, &restless()], "Unloading");
}

#[test]
fn no_class_is_unloaded_under_noclassgc() {
    expect(
        "-Xnoclassgc Unloading abandoned",
        "a loader and a hidden class survive: true true\n",
    );
}

/// HotSpot is no oracle here, since 25.0.2 crashes on it.
#[test]
fn a_loading_constraint_outlives_the_loader_that_brought_it_about() {
    expect(
        "Unloading constraints",
        "a plugin of the owner's own: [java.lang.LinkageError]\n",
    );
}

#[test]
fn code_that_was_compiled_against_an_unloaded_class_runs_right() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let oracle = setup.run(Vm::HotSpot, "CompiledUnloading");
    let only = "-XX:CompileCommand=compileonly,CompiledUnloading*::* \
                -XX:CompileCommand=compileonly,java.util.Objects::*";
    for flags in [String::new(), format!("{EAGER} {only}"), restless()] {
        let ours = setup.run(Vm::Pirn, &format!("{flags} CompiledUnloading strictly"));
        ours.assert_matches(oracle.assert_code(0));
    }
}

#[test]
fn classes_that_come_and_go_take_bounded_memory() {
    for sort in ["loaders", "hidden"] {
        expect(
            &format!("ClassChurn {sort}"),
            "most were unloaded: true\nmemory grew by under a third of theirs: true\n",
        );
    }
}

#[test]
fn a_class_that_is_refused_leaves_nothing_behind() {
    expect(
        "ClassChurn refused",
        "all were refused: true\nmemory grew by under a third of theirs: true\n",
    );
}

#[test]
fn a_million_threads_park_are_collected_around_and_finish() {
    expect(
        "-Xmx2g ManyThreads 1000000",
        "parked: 1000000\none of them: [ManyThreads.lambda$main$0]\nfinished: 499999500000 true\n",
    );
}

/// Calls `check` with the flags for each way to schedule.
fn on_few_carriers(check: impl Fn(&str)) {
    let carriers = "-Djdk.virtualThreadScheduler.parallelism";
    check(&format!("{carriers}=1"));
    check(&format!("{carriers}=2 {STRESS}"));
    check(&format!("{carriers}=2 {UNBIASED}"));
    check(&format!("{carriers}=2 {}", restless()));
}

#[test]
fn more_threads_than_carriers_wait_for_an_initialiser_that_parks() {
    on_few_carriers(|flags| expect(&format!("{flags} ParkingInitialiser"), "finished: 300\n"));
}

#[test]
fn others_run_while_every_carrier_has_a_spinning_thread() {
    let hogs = [
        "a loop",
        "calls with no loop",
        "a loop in a monitor",
        "pairs that wake each other",
    ];
    let output = hogs.map(|hog| format!("{hog}: the others ran\n")).concat();
    on_few_carriers(|flags| expect(&format!("{flags} Spinners"), &output));
}

#[test]
fn every_program_has_a_test() {
    let files = sources(&source_folder().with_file_name("tests/java"));
    let read = |file| fs::read_to_string(file).unwrap();
    let tests: String = files.iter().map(read).collect();
    let words: Vec<&str> = tests.split(|c: char| !c.is_alphanumeric()).collect();
    for source in sources(&source_folder()) {
        let name = source.file_stem().unwrap().to_str().unwrap();
        let is_program = fs::read_to_string(&source).unwrap().contains("void main(");
        assert!(!is_program || words.contains(&name), "no test runs {name}");
    }
}
