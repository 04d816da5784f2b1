//! What random programs reach badly. Each test makes sure that its methods really were compiled.

use std::fs;

use crate::process::Ending;
use crate::setup::{DEOPTIMIZING, STRESS, Setup, UNBIASED, Vm};

const BATCH: &str = "-Xbatch -XX:CompileThreshold=200 -XX:+DumpPerfMapAtExit";

/// Runs a program on `pirn-java`, and returns its output and its perf map.
#[track_caller]
fn run_mapped(setup: &Setup, arguments: &str) -> (Ending, String) {
    let running = setup.start(Vm::Pirn, &format!("{BATCH} {arguments}"));
    let path = format!("/tmp/perf-{}.map", running.id());
    let ending = running.finish();
    ending.assert_code(0);
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    (ending, map)
}

#[track_caller]
fn assert_names(map: &str, methods: &[&str]) {
    for method in methods {
        let is_named =
            |line: &str| line.contains(" Compiled") && line.contains(&format!("::{method}("));
        assert!(map.lines().any(is_named), "{method} was not compiled");
    }
}

/// Checks that both VMs print the same, with `methods` compiled. `pirn-java` runs again with each of
/// `further_flags`.
#[track_caller]
fn compare(arguments: &str, methods: &[&str], further_flags: &[&str]) {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let oracle = setup.run(Vm::HotSpot, arguments);
    assert!(!oracle.assert_code(0).stdout.is_empty());
    let (ours, map) = run_mapped(setup, arguments);
    ours.assert_matches(&oracle);
    assert_names(&map, methods);
    for flags in further_flags {
        let (ours, _) = run_mapped(setup, &format!("{flags} {arguments}"));
        ours.assert_matches(&oracle);
    }
}

#[test]
fn threads_see_stores_in_the_promised_order() {
    let waits = [
        "awaitVolatile",
        "awaitAcquire",
        "awaitFence",
        "awaitExchange",
        "awaitMonitor",
    ];
    compare("CompiledOrdering", &waits, &[UNBIASED]);
}

#[test]
fn fences_and_locks_keep_objects_alive() {
    let methods = [
        "fenced",
        "fencedInABox",
        "locked",
        "dropped",
        "readTwice",
        "awaitClearing",
        "clearedInPlace",
    ];
    let collects_in_a_call = "-XX:CompileCommand=dontinline,*::collect";
    compare("CompiledReachability", &methods, &[collects_in_a_call]);
}

#[test]
fn traces_walkers_and_scoped_values_see_inlined_frames() {
    compare(
        "-XX:-OmitStackTraceInFastThrow CompiledFrames",
        &["outer", "waitOuter", "rebound"],
        &[&format!("{DEOPTIMIZING} {STRESS}")],
    );
}

#[test]
fn handlers_that_are_new_to_compiled_code_run_and_monitors_are_exited() {
    compare(
        "CompiledExceptions",
        &["choose", "fail", "loopAndFail", "lockEach", "overflow"],
        &[&format!("{DEOPTIMIZING} {STRESS} {UNBIASED}")],
    );
}

/// Only the rebuilding of removed objects can throw there, so the error shows that they were removed.
#[test]
fn a_frame_is_deoptimised_in_a_full_heap() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let flags = "-Xmx24m -XX:CompileCommand=dontinline,*::fill";
    for (kind, locking) in [("PLATFORM", ""), ("VIRTUAL", ""), ("VIRTUAL", UNBIASED)] {
        let (ending, map) = run_mapped(
            setup,
            &format!("{flags} {locking} CompiledOutOfMemory {kind}"),
        );
        assert_eq!(
            ending.stdout,
            "thrown: true\nstill locked: false\nafterwards: 42\nanother thread: has the lock\n"
        );
        assert_names(&map, &["work"]);
    }
}

/// HotSpot has no time slices, so it cannot be the oracle.
#[test]
fn endless_loops_are_time_sliced_and_let_collections_happen() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let (ending, map) = run_mapped(
        setup,
        "-Djdk.virtualThreadScheduler.parallelism=1 CompiledLoops",
    );
    assert_eq!(
        ending.stdout,
        "no store was lost: true true\nthe others ran: true\n"
    );
    assert_names(&map, &["counted", "empty", "throwing", "holding"]);
}

/// perf reads `START SIZE NAME`, with the numbers in hexadecimal.
#[test]
fn the_perf_map_has_a_range_of_its_own_for_each_method() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let (_, map) = run_mapped(setup, "CompiledReachability");
    let range = |line: &str| {
        let mut words = line.splitn(3, ' ');
        let mut number = || u64::from_str_radix(words.next()?.trim_start_matches("0x"), 16).ok();
        let (start, size) = (number()?, number()?);
        (size > 0 && !words.next()?.is_empty()).then_some((start, start + size))
    };
    let mut ranges: Vec<_> = map.lines().map(|line| range(line).expect(line)).collect();
    ranges.sort_unstable();
    assert!(ranges.is_sorted_by(|a, b| a.1 <= b.0), "{map}");
    assert_names(&map, &["fenced"]);
}
