use std::sync::Arc;

use pirn::inspect::{Event, InspectError, Subscription};
use pirn::{Runtime, Thread};

use crate::{Counter, carriers, check, keeping_locals};

/// Makes each mount and unmount two steps, with `Mounting` or `Unmounting` between them.
fn observe(runtime: &Runtime) -> Subscription {
    let subscription = runtime.inspector().observe(Arc::new(|_, _: &Thread| ()));
    subscription.listen(&Event::ALL);
    subscription
}

fn inspect_a_yielding_thread(runtime: &Runtime) {
    inspect_a_yielding_thread_after(runtime, || ());
}

fn inspect_a_yielding_thread_after(runtime: &Runtime, wait: impl FnOnce()) {
    let yielder = runtime.spawn(|| keeping_locals(1, pirn::yield_now));
    wait();
    match runtime.inspector().stack(yielder.thread()) {
        Ok(view) if view.frames().is_empty() => assert_eq!(view.raw().count(), 0),
        Ok(view) => assert!(
            view.frames()[0]
                .symbol()
                .name
                .unwrap()
                .contains("keeping_locals")
        ),
        Err(error) => assert_eq!(error, InspectError::Finished),
    }
    yielder.join().unwrap();
}

fn suspend_a_yielding_thread(runtime: &Runtime) {
    let (inspector, turns) = (runtime.inspector(), Counter::default());
    let counted = turns.clone();
    let yielder = runtime.spawn(move || {
        counted.bump();
        pirn::yield_now();
        counted.bump();
    });
    let thread = yielder.thread();
    match inspector.suspend(thread) {
        Ok(()) => {
            let sample = || (inspector.stack(thread).unwrap(), turns.get());
            assert_eq!(sample(), sample(), "a suspended thread changed");
            inspector.resume(thread).unwrap();
        }
        Err(error) => assert_eq!(error, InspectError::Finished),
    }
    yielder.join().unwrap();
    assert_eq!(turns.get(), 2);
}

#[test]
fn inspect_against_both_transitions() {
    check(carriers(1), inspect_a_yielding_thread);
}

#[test]
fn inspect_against_observed_transitions() {
    check(carriers(1), |runtime| {
        let _subscription = observe(runtime);
        inspect_a_yielding_thread(runtime);
    });
}

/// Waiting for the mount to begin saves the preemption that it would take to get there.
#[test]
fn inspect_against_a_mount_that_is_under_way() {
    check(carriers(1), |runtime| {
        let mounting = Arc::new(loom::sync::Notify::new());
        let announced = mounting.clone();
        let announce = Arc::new(move |_, _: &Thread| announced.notify());
        let subscription = runtime.inspector().observe(announce);
        subscription.listen(&[Event::Mount]);
        inspect_a_yielding_thread_after(runtime, || mounting.wait());
    });
}

#[test]
fn suspend_against_both_transitions() {
    check(carriers(1), suspend_a_yielding_thread);
}

#[test]
fn suspend_against_observed_transitions() {
    check(carriers(1), |runtime| {
        let _subscription = observe(runtime);
        suspend_a_yielding_thread(runtime);
    });
}
