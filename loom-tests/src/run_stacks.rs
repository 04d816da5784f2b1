use pirn::{JoinHandle, Runtime};

use crate::{carriers, check, keeping_locals, migrating, on_one_run_stack};

fn start_parker(runtime: &Runtime, seed: u64) -> JoinHandle<()> {
    let parker = runtime.spawn(move || keeping_locals(seed, pirn::park));
    wait_until_parked(runtime, &parker);
    parker
}

pub(crate) fn wait_until_parked(runtime: &Runtime, parker: &JoinHandle<()>) {
    while !matches!(
        runtime.inspector().status(parker.thread()).state,
        pirn::inspect::State::Waiting { .. }
    ) {
        loom::thread::yield_now();
    }
}

/// Two parked threads share a run stack. Both are woken, and each carrier may take one.
#[test]
fn eviction_against_mount() {
    check(on_one_run_stack(migrating(carriers(2))), |runtime| {
        loom::stop_exploring();
        // Of three threads on two run stacks, two must share.
        let parkers = [1, 2, 3].map(|seed| start_parker(runtime, seed));
        loom::explore();
        let [first, second, third] = parkers;
        for parker in [&second, &third] {
            parker.thread().unpark();
        }
        second.join().unwrap();
        third.join().unwrap();
        loom::stop_exploring();
        first.thread().unpark();
        first.join().unwrap();
        loom::explore();
    });
}

#[test]
fn eviction_against_inspection() {
    check(on_one_run_stack(carriers(1)), |runtime| {
        loom::stop_exploring();
        let occupant = start_parker(runtime, 1);
        let before = runtime.inspector().stack(occupant.thread()).unwrap();
        loom::explore();
        let evictor = runtime.spawn(|| keeping_locals(2, || ()));
        assert_eq!(
            runtime.inspector().stack(occupant.thread()).unwrap(),
            before
        );
        evictor.join().unwrap();
        occupant.thread().unpark();
        occupant.join().unwrap();
    });
}
