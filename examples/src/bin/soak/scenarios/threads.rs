//! Scopes, timers and the blocking pool.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use pirn::Builder;

use crate::chaos::{CANCELLATIONS, Crew, Dice, survived};

/// Only a cancellation ends it, and its timer must not stay behind.
const AGES: Duration = Duration::from_secs(1_000_000);

const CHILDREN: usize = 3;
const DEPTH: u32 = 2;

/// The leaves of a tree of scopes wait until the cancellation of its root reaches them.
pub(super) fn scopes(dice: &mut Dice) {
    let mut of_root = dice.fork();
    let root = Builder::new().private_stack(true);
    let root = root.spawn(move || branch(&mut of_root, DEPTH));
    let root = root.expect("the runtime is running");
    (0..dice.below(20)).for_each(|_| dice.dawdle());
    CANCELLATIONS.fetch_add(1, Relaxed);
    root.cancel();
    survived(root.join());
}

fn branch(dice: &mut Dice, depth: u32) {
    dice.maybe_panic();
    if depth == 0 {
        return assert!(pirn::sleep_cancellable(AGES).is_err());
    }
    let finished = AtomicUsize::new(0);
    // The scope must wait for its children even when its own closure panics.
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        pirn::scope(|scope| {
            for _ in 0..CHILDREN {
                let (mut dice, finished) = (dice.fork(), &finished);
                let child = move || {
                    let grow = AssertUnwindSafe(|| branch(&mut dice, depth - 1));
                    survived(panic::catch_unwind(grow));
                    finished.fetch_add(1, Relaxed);
                };
                let builder = Builder::new().private_stack(depth > 1);
                let spawned = builder.spawn_scoped(scope, child);
                spawned.expect("the runtime is running");
            }
            dice.dawdle();
            dice.maybe_panic();
        });
    }));
    survived(outcome);
    assert_eq!(
        finished.into_inner(),
        CHILDREN,
        "a child outlived its scope"
    );
}

pub(super) fn timers(dice: &mut Dice) {
    let mut crew = Crew::new(dice);
    crew.spawn(12, |dice| {
        for _ in 0..4 {
            let (start, duration) = (Instant::now(), dice.moment());
            match dice.one_in(2) {
                true => pirn::sleep(duration),
                false if pirn::sleep_cancellable(duration).is_err() => return,
                false => {}
            }
            assert!(start.elapsed() >= duration, "a sleep ended early");
            dice.maybe_panic();
        }
        assert!(pirn::sleep_cancellable(AGES).is_err());
    });
    crew.cancel_one_in(1);
    crew.join();
}

pub(super) fn blocking(dice: &mut Dice) {
    let mut crew = Crew::new(dice);
    crew.spawn(3, |dice| {
        for _ in 0..3 {
            let (number, mut of_pool) = (dice.below(1000), dice.fork());
            let text = pirn::blocking(move || {
                std::thread::sleep(of_pool.moment());
                of_pool.maybe_panic();
                number.to_string()
            });
            assert_eq!(text.parse(), Ok(number));
        }
    });
    crew.cancel_one_in(3);
    crew.join();
}
