//! Exploring a program's schedules, and replaying one.

use std::collections::HashSet;
use std::env;

use crate::debugging::{JDWP, port, without_ports};
use crate::process::{Ending, Running};
use crate::setup::{STRESS, Setup, Vm};

const REPLAY: &str = "-XX:ReplaySchedule=";

fn explore(setup: &Setup, schedules: u32, arguments: &str) -> Ending {
    let arguments = format!("-XX:ExploreSchedules={schedules} {arguments}");
    setup.run(Vm::Pirn, &arguments)
}

/// The flag that replays the failure.
#[track_caller]
fn replay_flag(failure: &Ending) -> String {
    let said = &failure.assert_complains(REPLAY).stderr;
    said[said.find(REPLAY).unwrap()..].trim().to_owned()
}

/// What the failure's replay is to say: the same, but for the count of schedules.
#[track_caller]
fn retold(failure: &Ending) -> String {
    let (before, rest) = failure.stderr.split_once("schedule ").unwrap();
    format!("{before}{}", rest.split_once(" failed: ").unwrap().1)
}

/// Finds a bug, replays it, and passes its fix. `PIRN_TEST_REPLAYS` says how many processes replay
/// it, and `PIRN_TEST_SCHEDULES` how many schedules the fix gets.
#[track_caller]
fn check(bug: &str, texts: &[&str]) {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let count = |name: &str, usual: u32| env::var(name).map_or(usual, |it| it.parse().unwrap());
    let failure = explore(setup, 10_000, &format!("Bugs {bug}"));
    for text in texts {
        failure.assert_code(1).assert_complains(text);
    }
    let flag = replay_flag(&failure);
    for _ in 0..count("PIRN_TEST_REPLAYS", 1) {
        let replay = setup.run(Vm::Pirn, &format!("{flag} Bugs {bug}"));
        assert_eq!(replay.assert_code(1).stderr, retold(&failure));
    }
    let schedules = count("PIRN_TEST_SCHEDULES", 50);
    explore(setup, schedules, &format!("Bugs {bug} fixed"))
        .assert_code(0)
        .assert_complains(&format!("{schedules} schedules passed"))
        .assert_complains("sequentially consistent");
}

#[test]
fn a_lost_update() {
    check("lostUpdate", &["Error: 1, not 2", "writes Bugs.count"]);
}

#[test]
fn a_lock_order_deadlock() {
    let holders = ["lock, held by virtual", "monitor, held by platform"];
    check("lockOrder", &["deadlock", holders[0], holders[1]]);
}

#[test]
fn a_missed_notify() {
    check("missedNotify", &["deadlock", "waits in Object.wait"]);
}

#[test]
fn check_then_act_on_a_concurrent_map() {
    check("checkThenAct", &["Error: 2, not 1", "Map.containsKey"]);
}

#[test]
fn a_timeout_race() {
    check("timeoutRace", &["Error: 2, not 1", "times out"]);
}

#[test]
fn the_exhaustive_search_meets_each_interleaving_once() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    // The second thread's end is a step too, so these are 4 choose 2, and 7 choose 3.
    for (writes, count) in [("2 1", 6), ("3 3", 35)] {
        let arguments = format!("-XX:ExploreStrategy=exhaustive Explored writes {writes}");
        let said =
            format!("pirn-java: {count} schedules passed (exhaustive). The search is complete");
        let ending = explore(setup, 1000, &arguments);
        ending.assert_code(0).assert_complains(&said);
    }
}

#[test]
fn clocks_hashes_and_random_numbers_follow_the_seed() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    explore(setup, 1, "Explored hour").assert_code(0);
    let [one, two] = [1, 2].map(|seed| {
        let flags = format!("-XX:ExploreStrategy=random -XX:ExploreFirstSeed={seed}");
        explore(setup, 1, &format!("{flags} Explored seeded"))
    });
    one.assert_code(1).assert_complains("exited with status 3");
    let lines: HashSet<_> = one.stdout.lines().chain(two.stdout.lines()).collect();
    assert_eq!(lines.len(), 2 * 9, "{}\n{}", one.stdout, two.stdout);

    let flags = format!("{} {JDWP},suspend=n,quiet=y", replay_flag(&one));
    let replay = setup.run(Vm::Pirn, &format!("{flags} {STRESS} Explored seeded"));
    assert_eq!(replay.assert_code(1).stdout, one.stdout);
}

#[test]
fn the_library_and_the_collector_work_in_each_schedule() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    explore(setup, 3, "Explored library").assert_code(0);
    // Without stress the collector's threads first start after the fork, and with it before.
    for flags in ["", STRESS] {
        explore(setup, 2, &format!("{flags} Explored collects")).assert_code(0);
    }
    let failure = explore(setup, 100, "Explored waiters");
    failure
        .assert_code(1)
        .assert_complains("in thread \"last\"");
}

#[test]
fn what_no_schedule_controls_never_passes() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    for (arguments, code, text) in [
        ("Explored file", 2, "real I/O in java.io.FileInputStream"),
        ("Explored path", 2, "real I/O in sun.nio.fs."),
        ("Explored pipe", 2, "from Explored.main(Explored.java:"),
        ("Explored input", 2, "real I/O"),
        ("-XX:ExplorePatience=200 Explored computes", 2, "not ended"),
        ("-XX:ExploreMaxSteps=999 Explored spins", 1, "livelock"),
        ("-XX:ExploreStrategy=best Hello", 2, "is no strategy"),
        ("-agentlib:jdwp Hello", 2, "no agent"),
        ("--source 25 script", 2, "compile it first"),
        ("-XX:ReplaySchedule=pirn1-0 Hello", 2, "not a replay token"),
    ] {
        let ending = explore(setup, 5, arguments);
        ending.assert_code(code).assert_complains(text);
    }
}

/// Plays the session of docs/exploring.md.
#[test]
fn a_replay_stays_the_same_under_jdb_and_is_stale_for_another_program() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let failure = explore(setup, 10_000, "Tickets");
    let flag = replay_flag(failure.assert_code(1));
    let stale = setup.run(Vm::Pirn, &format!("{flag} Hello"));
    stale.assert_code(2).assert_complains("token is stale");

    let mut debuggee = setup.start(Vm::Pirn, &format!("{flag} {JDWP} Tickets"));
    let address = format!("127.0.0.1:{}", port(&mut debuggee));
    let mut jdb = Running::start(setup.tool("jdb").args(["-attach", &address]));
    jdb.read_through("main[1] ");
    jdb.ask("stop at Tickets:7", "main[1] ");
    for _ in 0..2 {
        jdb.ask("cont", "line=7");
        jdb.read_through("[1] ");
        jdb.ask("print Tickets.left", "Tickets.left = ");
        jdb.ask(
            "print java.lang.Thread.currentThread().toString()",
            "Thread[",
        );
    }
    jdb.ask("next", "Step completed");
    jdb.read_through("[1] ");
    jdb.ask("cont", "Exception occurred");
    jdb.read_through("[1] ");
    jdb.ask("cont", "The application exited");
    let replay = without_ports(debuggee.finish());
    assert_eq!(replay.assert_code(1).stderr, retold(&failure));
}
