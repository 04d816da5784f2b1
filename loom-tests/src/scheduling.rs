use std::sync::Arc;
use std::time::Duration;

use crate::{Counter, TIMEOUT, carriers, check, check_within, keeping_locals, migrating};

fn unpark_a_parking_thread(runtime: &pirn::Runtime) {
    let message = Counter::default();
    let awaited = message.clone();
    let parker = runtime.spawn(move || keeping_locals(1, || awaited.park_until_bumped()));
    message.bump();
    parker.thread().unpark();
    parker.join().unwrap();
}

/// The wake goes through the injector, so one carrier may mount what the other is unmounting.
#[test]
fn mount_against_unmount_on_two_carriers() {
    check(migrating(carriers(2)), unpark_a_parking_thread);
}

#[test]
fn park_against_unpark() {
    check(carriers(1), unpark_a_parking_thread);
}

#[test]
fn park_against_a_timeout_and_an_unpark() {
    check(carriers(1), |runtime| {
        let parker = runtime.spawn(|| keeping_locals(1, || pirn::park_timeout(TIMEOUT)));
        pirn::advance_clock(TIMEOUT);
        parker.thread().unpark();
        parker.join().unwrap();
    });
}

/// The idle carrier may fire the timer before its thread has left the other.
#[test]
fn park_against_a_timeout_on_another_carrier() {
    // The idle carrier keeps watch, which gives loom many turns that are not preemptions.
    check_within(1, migrating(carriers(2)), |runtime| {
        runtime.run(|| pirn::park_timeout(Duration::ZERO));
    });
}

#[test]
fn exit_against_join() {
    check(carriers(1), |runtime| {
        assert_eq!(runtime.spawn(|| Box::new(7)).join().unwrap(), Box::new(7));
    });
}

#[test]
fn exit_against_a_virtual_joiner_on_another_carrier() {
    check(carriers(2), |runtime| {
        assert_eq!(runtime.run(|| pirn::spawn(|| 7).join().unwrap()), 7);
    });
}

#[test]
fn exit_against_detach() {
    check(carriers(1), |runtime| {
        let result = Arc::new(());
        let returned = result.clone();
        let handle = runtime.spawn(move || returned);
        let thread = handle.thread().clone();
        drop(handle);
        while runtime.inspector().status(&thread).state != pirn::inspect::State::Finished {
            loom::thread::yield_now();
        }
        assert_eq!(Arc::strong_count(&result), 1);
    });
}

#[test]
fn going_idle_against_a_thread_from_outside() {
    check(carriers(1), |runtime| {
        runtime.run(|| ());
        runtime.run(|| ());
    });
}

/// The parent blocks its carrier, so only the other one can run the child.
#[test]
fn going_idle_against_a_thread_from_a_busy_carrier() {
    check(carriers(2), |runtime| {
        runtime.run(|| {
            let (send, receive) = loom::sync::mpsc::channel();
            pirn::spawn(move || send.send(()).unwrap());
            receive.recv().unwrap();
        });
    });
}
