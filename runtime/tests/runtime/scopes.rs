use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use pirn::inspect::Blocker;
use pirn::{Builder, Cancelled};

use crate::{
    DEFAULT, Flag, MODES, OnDrop, PATIENCE, eventually, in_each_mode, park_until_cancelled,
};

#[test]
fn children_and_grandchildren_borrow_and_are_waited_for() {
    let test = || {
        let (mut squares, late) = ([0; 100], AtomicUsize::new(0));
        let first = pirn::scope(|scope| {
            for (n, square) in squares.iter_mut().enumerate() {
                let late = &late;
                scope.spawn(move || {
                    pirn::yield_now();
                    *square = n * n;
                    scope.spawn(|| {
                        (
                            pirn::sleep(Duration::from_micros(200)),
                            late.fetch_add(1, SeqCst),
                        )
                    });
                });
            }
            scope.spawn(|| "joined").join().unwrap()
        });
        assert_eq!(
            (first, squares.iter().sum::<usize>(), late.into_inner()),
            ("joined", 328_350, 100)
        );
    };
    in_each_mode(2, |runtime, _| runtime.run(test));
    test();
}

#[test]
fn an_unwanted_result_is_dropped_before_the_scope_ends() {
    in_each_mode(2, |runtime, _| {
        let dropped = AtomicUsize::new(0);
        let result = || {
            OnDrop(|| {
                (
                    pirn::sleep(Duration::from_micros(100)),
                    _ = dropped.fetch_add(1, SeqCst),
                )
                    .0
            })
        };
        runtime.run(|| {
            pirn::scope(|scope| (0..50).for_each(|_| drop(scope.spawn(result))));
            assert_eq!(dropped.load(SeqCst), 50);
        });
    });
}

#[test]
fn a_panic_ends_the_scope_only_after_the_others_and_only_if_nobody_joined_it() {
    DEFAULT.runtime(2).run(|| {
        let fail = || panic::resume_unwind(Box::new("child"));
        pirn::scope(|scope| assert!(scope.spawn::<_, ()>(fail).join().is_err()));
        for body_fails in [false, true] {
            let finished = Flag::default();
            let payload = panic::catch_unwind(AssertUnwindSafe(|| {
                pirn::scope(|scope| {
                    scope.spawn(|| (pirn::sleep(Duration::from_millis(2)), finished.raise()));
                    if body_fails {
                        fail()
                    } else {
                        drop(scope.spawn::<_, ()>(fail))
                    }
                });
            }));
            let message = *payload.unwrap_err().downcast::<&str>().unwrap();
            assert!(
                finished.is_raised() && (message == "child") == body_fails,
                "{message}"
            );
        }
    });
}

#[test]
fn a_scope_on_a_shared_stack_names_the_way_out() {
    for mode in MODES {
        let outcome = mode.runtime(1).spawn(|| pirn::scope(|_| ())).join();
        let message = outcome
            .err()
            .map(|payload| *payload.downcast::<String>().unwrap());
        assert_eq!(
            message.is_some_and(|message| message.contains("private_stack")),
            mode.run_stacks.is_some()
        );
    }
}

#[test]
fn cancellation_reaches_nested_scopes_while_their_owners_are_busy_elsewhere() {
    fn nest(depth: usize, arrived: &Flag) {
        if depth == 0 {
            arrived.raise();
            return assert_eq!(pirn::sleep_cancellable(PATIENCE * 100), Err(Cancelled));
        }
        pirn::scope(|scope| {
            let child = Builder::new()
                .private_stack(true)
                .spawn_scoped(scope, || nest(depth - 1, arrived));
            // A join is not cancellable, so the child must be reached directly.
            child.unwrap().join().unwrap();
            assert!(scope.spawn(park_until_cancelled).join().is_ok());
        });
    }
    in_each_mode(2, |runtime, _| {
        let arrived = Flag::default();
        let raised = arrived.clone();
        let root = Builder::new()
            .private_stack(true)
            .spawn_on(&runtime.handle(), move || nest(300, &raised));
        let root = root.unwrap();
        arrived.spin_until_raised();
        root.cancel();
        root.join().unwrap();
    });
}

#[test]
fn cancelling_a_scope_spares_its_owner() {
    let runtime = DEFAULT.runtime(2);
    runtime.run(|| {
        pirn::scope(|scope| {
            scope.spawn(park_until_cancelled);
            scope.cancel();
            scope.spawn(park_until_cancelled);
        });
        assert!(!pirn::is_cancelled());
    });
}

#[test]
fn clean_up_can_be_shielded_from_cancellation() {
    DEFAULT.runtime(1).run(|| {
        pirn::current().cancel();
        let nap = || pirn::sleep_cancellable(Duration::from_micros(100));
        pirn::uncancellable(|| {
            assert_eq!(pirn::uncancellable(nap), Ok(()));
            assert_eq!(pirn::scope(|scope| scope.spawn(nap).join().unwrap()), nap());
        });
        assert_eq!(nap(), Err(Cancelled));
        let error = std::io::Error::from(Cancelled);
        assert!(Cancelled::is(&error) && error.kind() == std::io::ErrorKind::Other);
    });
}

#[test]
fn an_owner_that_waits_names_its_unfinished_children() {
    let runtime = DEFAULT.runtime(1);
    let (send, receive) = std::sync::mpsc::channel();
    let owner = runtime.spawn(move || {
        pirn::scope(|scope| {
            scope.spawn(|| ());
            send.send(scope.spawn(park_until_cancelled).thread().id())
                .unwrap();
        });
    });
    let waited_for = Some(Blocker::Threads(vec![receive.recv().unwrap()]));
    eventually(|| runtime.inspector().blocker(owner.thread()) == waited_for);
}
