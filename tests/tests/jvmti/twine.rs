//! A host that is not Java: the agent sees the frames of the example interpreter.

use std::collections::BTreeSet;
use std::{fs, io};

use pirn::Runtime;
use pirn_examples::twine::{Agents, Machine};
use pirn_test_support::runtime::{PATIENCE, eventually};
use pirn_tests::AgentLibrary;

/// It leaves 20 threads parked, and one that allocates for ever.
const PROGRAM: &str = "
    (define (inner list) (signal 0) (await 1) list)
    (define (outer) (car (inner (cons 1 nil))))
    (define (start n) (if (< 0 n) (do (spawn outer) (await 0) (start (- n 1))) nil))
    (define (litter) (cons 1 2) (litter))
    (define (busy) (litter) nil)
    (define (main) (start 20) (spawn busy) (collect))";

#[test]
fn an_agent_sees_the_frames_of_running_parked_and_compacted_threads() {
    let Some(agent) = AgentLibrary::compile_or_skip("tracer", "") else {
        return;
    };
    let (library, journal) = (agent.path(), agent.folder().join("journal"));
    let machine = Machine::new(PROGRAM, io::sink()).unwrap();
    // SAFETY: only the machine runs on it.
    let runtime = unsafe { Machine::runtime(Runtime::builder().carriers(2).run_stacks(1)) };
    let runtime = runtime.unwrap();
    let libraries = [(&*library, journal.to_str().unwrap())];
    // SAFETY: the agent is ours, and keeps to the specifications.
    let agents = unsafe { Agents::load(machine, &runtime, libraries) }.unwrap();
    machine.run(&runtime).unwrap();

    let read = || fs::read_to_string(&journal).unwrap();
    eventually(|| machine.collections().young > 3 && read().contains(" busy@0\n"));
    let inspector = runtime.inspector();
    let waits = |thread: &&pirn::Thread| {
        matches!(
            inspector.status(thread).state,
            pirn::inspect::State::Waiting { .. }
        )
    };
    eventually(|| inspector.threads().iter().filter(waits).count() == 20);
    assert!(runtime.stats().saved_frame_bytes > 0);
    drop(agents);

    let journal = read();
    let left: Vec<_> = journal
        .lines()
        .filter(|it| it.starts_with("left"))
        .collect();
    let parked = left.iter().filter(|it| **it == "left inner@4 outer@3");
    assert_eq!((parked.count(), left.len()), (20, 21), "{left:#?}");
    // The busy thread is seen only where it polls or collects, or before its first call.
    let of_busy: BTreeSet<_> = journal.lines().filter(|it| it.contains("busy")).collect();
    let stops = ["busy@0", "litter@0 busy@0", "litter@1 busy@0"];
    let is_a_stop = |line: &&str| stops.contains(&line.split_once(' ').unwrap().1);
    assert!(of_busy.iter().all(is_a_stop), "{of_busy:#?}");
    assert!(
        of_busy.iter().any(|it| it.contains("litter")),
        "{of_busy:#?}"
    );
    runtime.shutdown(PATIENCE).unwrap();
}
