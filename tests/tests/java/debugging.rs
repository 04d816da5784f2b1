//! Debuggers, which run on HotSpot and attach to the JDK's own JDWP agent over loopback.

use crate::process::{Ending, Running};
use crate::setup::{STRESS, Setup, UNBIASED, Vm};

pub(crate) const JDWP: &str = "-agentlib:jdwp=transport=dt_socket,server=y,suspend=y,address=127.0.0.1:0,\
                    includevirtualthreads=y";

const LISTENING: &str = "Listening for transport dt_socket at address: ";

/// The port that the debuggee announces next.
pub(crate) fn port(debuggee: &mut Running) -> String {
    debuggee.read_through(LISTENING);
    debuggee.read_through("\n").trim().to_owned()
}

/// Runs jdb as far as its answer to `where all`, which it gives with a virtual thread stopped.
fn where_all(setup: &Setup, flags: &str) -> (Running, Running, String) {
    let mut debuggee = setup.start(Vm::Pirn, &format!("{flags} {JDWP} Greeter"));
    let address = format!("127.0.0.1:{}", port(&mut debuggee));
    let mut jdb = Running::start(setup.tool("jdb").args(["-attach", &address]));
    jdb.read_through("main[1] ");
    jdb.ask("stop in Greeter.greet", "main[1] ");
    jdb.ask("cont", "greeter[1] ");
    // After an error there may be no prompt, so a second command marks the end.
    jdb.send("where all");
    let stacks = jdb.ask("version", "This is jdb");
    (debuggee, jdb, stacks)
}

#[test]
fn jdb_stops_in_a_virtual_thread_and_shows_every_stack() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let (debuggee, mut jdb, stacks) = where_all(setup, "");
    for text in [
        "Greeter.main (Greeter.java:8)",
        "[1] Greeter.greet (Greeter.java:4)",
        "[2] Greeter.lambda$main$0",
        "\ncarrier-",
    ] {
        assert!(stacks.contains(text), "no {text:?} in:\n{stacks}");
    }
    jdb.ask("locals", "times = 1");
    jdb.ask("set times = 2", "= 2");
    jdb.ask("next", "Step completed");
    assert!(jdb.read_through("greeter[1] ").contains("line=5"));
    jdb.ask("cont", "The application exited");
    assert_eq!(jdb.finish().stderr, "");
    let ending = without_ports(debuggee.finish());
    assert_eq!(ending.assert_code(0).stdout, "hellohello\n");
    assert_eq!(ending.stderr, "");
}

#[test]
fn jdb_gets_error_113_from_the_faulty_walk() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let (debuggee, jdb, stacks) = where_all(setup, "-XX:+ReproduceError113");
    let said = stacks + &jdb.finish().stderr;
    assert!(said.contains("Unexpected JDWP Error: 113"), "{said}");
    let ending = debuggee.finish();
    ending.assert_code(0).assert_complains("ReproduceError113");
}

fn start_debuggee(setup: &Setup, vm: Vm, flags: &str, scenes: &str) -> Running {
    setup.start(vm, &format!("{flags} {JDWP} Debuggee {scenes}"))
}

fn run_debugger(setup: &Setup, debuggee: &mut Running) -> Ending {
    let arguments = format!("-XX:TieredStopAtLevel=1 Debugger {}", port(debuggee));
    let ending = setup.run(Vm::HotSpot, &arguments);
    if !ending.status.success() {
        eprintln!("The debuggee:\n{}", debuggee.output());
    }
    ending.assert_code(0);
    ending
}

/// What the debugger and the debuggee printed.
#[track_caller]
fn play(setup: &Setup, vm: Vm, flags: &str, scenes: &str) -> [Ending; 2] {
    let mut debuggee = start_debuggee(setup, vm, flags, scenes);
    let debugger = run_debugger(setup, &mut debuggee);
    let debuggee = without_ports(debuggee.finish());
    debuggee.assert_code(0);
    [debugger, debuggee]
}

pub(crate) fn without_ports(mut ending: Ending) -> Ending {
    let lines = ending.stdout.split_inclusive('\n');
    ending.stdout = lines.filter(|line| !line.starts_with(LISTENING)).collect();
    ending
}

#[test]
fn scripts_give_the_same_results_as_on_hotspot() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let scenes = "PLATFORM,VIRTUAL stepping locals invocation watchpoints exceptions popFrame \
                  earlyReturn entriesAndExits monitors monitorEvents instances classes \
                  interruptAndStop unloading";
    let [their_debugger, their_debuggee] = play(setup, Vm::HotSpot, "", scenes);
    let played = their_debugger.stdout.matches("== ").count();
    assert_eq!(played, 2 * scenes.split_whitespace().skip(1).count());
    for flags in ["", &format!("{STRESS} {UNBIASED}")] {
        let [debugger, debuggee] = play(setup, Vm::Pirn, flags, scenes);
        debugger.assert_matches(&their_debugger);
        debuggee.assert_matches(&their_debuggee);
    }
}

/// HotSpot can do neither.
#[test]
fn a_breakpoint_on_the_only_carrier_starves_nobody_and_parked_locals_change() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let flags = "-Djdk.virtualThreadScheduler.parallelism=1";
    let [debugger, debuggee] = play(setup, Vm::Pirn, flags, "VIRTUAL starvation parkedLocals");
    assert_eq!(
        debugger.stdout,
        "== starvation: VIRTUAL-starvation true\n\
         the other ran: true\n\
         == parkedLocals: VIRTUAL-parkedLocals true\n\
         arguments: [\"five\", 1, 2199023255552, 3.5, 4.5]\n"
    );
    assert_eq!(
        debuggee.stdout,
        "parked: -1 -9223372036854775808 -3.0 -4.0 changed\n"
    );
}

#[test]
fn when_a_debugger_vanishes_the_program_goes_on_and_another_attaches() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let mut debuggee = start_debuggee(setup, Vm::Pirn, "", "VIRTUAL vanishing");
    let first = run_debugger(setup, &mut debuggee);
    assert!(first.stdout.starts_with("== vanishing"));
    debuggee.await_output("went on");
    let second = run_debugger(setup, &mut debuggee);
    assert!(second.stdout.starts_with("== release"));
    let ending = without_ports(debuggee.finish());
    assert_eq!(ending.assert_code(0).stdout, "went on\nreleased\n");
}
