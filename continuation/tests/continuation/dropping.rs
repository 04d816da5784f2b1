use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use corosensei::stack::Stack as _;
use pirn_continuation::{Continuation, Stack, Suspender};

use crate::{OnDrop, continuation};

type Log = Rc<RefCell<Vec<&'static str>>>;

fn noting(log: &Log, entry: &'static str) -> OnDrop<impl FnMut() + use<>> {
    let log = log.clone();
    OnDrop(move || log.borrow_mut().push(entry))
}

#[test]
fn an_unstarted_body_is_dropped_and_not_run() {
    let log = Log::default();
    let captured = noting(&log, "captured");
    drop(continuation::<(), (), ()>(move |_, ()| {
        let _captured = captured;
        unreachable!();
    }));
    assert_eq!(*log.borrow(), ["captured"]);
}

#[test]
fn a_body_that_catches_the_unwind_and_suspends_again_is_unwound_again() {
    let log = Log::default();
    let inner = log.clone();
    let mut stubborn = continuation(move |suspender, ()| {
        let _outer = noting(&inner, "outer");
        let caught = panic::catch_unwind(AssertUnwindSafe(|| {
            let _inner = noting(&inner, "inner");
            suspender.suspend(());
        }));
        assert!(caught.is_err());
        let _late = noting(&inner, "late");
        suspender.suspend(());
        inner.borrow_mut().push("went on");
    });
    stubborn.resume(());
    drop(stubborn);
    assert_eq!(*log.borrow(), ["inner", "late", "outer"]);
}

#[test]
fn a_body_that_never_stops_catching_keeps_its_stack() {
    // No other test uses this pool.
    const SIZE: usize = 4 << 20;
    let body = |suspender: &Suspender<(), ()>, ()| loop {
        _ = panic::catch_unwind(AssertUnwindSafe(|| suspender.suspend(())));
    };
    // SAFETY: the body touches no thread-local.
    let mut endless = unsafe { Continuation::<_, _, ()>::new(Stack::new(SIZE).unwrap(), body) };
    endless.resume(());
    let base = endless.stack().base();
    drop(endless);
    assert_ne!(Stack::new(SIZE).unwrap().base(), base);
}

#[test]
fn a_new_panic_during_the_drop_reaches_the_dropper() {
    let mut failing = continuation(|suspender, ()| {
        _ = panic::catch_unwind(AssertUnwindSafe(|| suspender.suspend(())));
        panic::resume_unwind(Box::new("new"))
    });
    let _: pirn_continuation::Step<(), ()> = failing.resume(());
    let payload = panic::catch_unwind(AssertUnwindSafe(|| drop(failing))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&"new"));
}
