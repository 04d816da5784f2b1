//! Threads whose call chains are known.
//!
//! A thread may be caught at any instruction, so no function here may call anything but the next
//! one or a transition function. A debug build inlines nothing, not even `black_box`.

use std::arch::asm;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

/// What the threads of one run share.
#[derive(Default)]
pub(super) struct Control {
    /// How many threads have reached the end of their chain.
    pub(super) arrived: AtomicUsize,
    pub(super) stop: AtomicBool,
}

pub(super) type Function = fn(&Step);

/// One frame of a chain.
pub(super) struct Step {
    pub(super) function: Function,
    pub(super) next: Option<&'static Step>,
    pub(super) control: &'static Control,
}

// The test's bookkeeping is no part of a chain.
pirn::transition! {
    fn arrive(step: &Step) {
        step.control.arrived.fetch_add(1, SeqCst);
        std::hint::black_box(());
    }

    pub(super) fn goes_on(control: &Control) -> bool {
        // With fewer cores than busy threads, a carrier that kept its core for a whole time slice
        // would hold up the agent for as long.
        std::thread::yield_now();
        std::hint::black_box(!control.stop.load(SeqCst))
    }
}

/// After a call, keeps it from being a tail call. A distinct number also keeps the optimiser from
/// merging two functions.
macro_rules! mark {
    ($number:expr) => {
        // SAFETY: it is a comment.
        unsafe { asm!("/* {} */", const $number, options(nomem, nostack, preserves_flags)) }
    };
}

#[inline(never)]
fn link<const NUMBER: usize>(step: &Step) {
    if let Some(next) = step.next {
        (next.function)(next);
    }
    mark!(NUMBER);
}

pub(super) const LINKS: [Function; 7] = [
    link::<0>, link::<1>, link::<2>, link::<3>, link::<4>, link::<5>, link::<6>,
];

/// Defines functions that repeat their bodies until the test stops.
macro_rules! loops {
    ($($(#[$doc:meta])* fn $name:ident($step:ident) $body:block)*) => {$(
        $(#[$doc])*
        #[inline(never)]
        pub(super) fn $name($step: &Step) {
            arrive($step);
            while goes_on($step.control) $body
        }
    )*};
}

const NAP: Duration = Duration::from_micros(100);

loops! {
    fn yielder(step) {
        pirn::yield_now();
    }

    fn parker(step) {
        pirn::park();
    }

    fn sleeper(step) {
        pirn::sleep(NAP);
    }

    /// Runs a while with no safepoint.
    fn spinner(step) {
        let mut turns = 0;
        while turns < 5_000 {
            mark!(0);
            turns += 1;
        }
        pirn::yield_now();
    }

    /// Goes down the rest of its chain and back, so its depth changes between mounts.
    fn climber(step) {
        if let Some(next) = step.next {
            (next.function)(next);
        }
    }
}

#[inline(never)]
fn rung<const NUMBER: usize>(step: &Step) {
    pirn::yield_now();
    if let Some(next) = step.next {
        (next.function)(next);
    }
    mark!(NUMBER);
}

pub(super) const RUNGS: [Function; 3] = [rung::<0>, rung::<1>, rung::<2>];

/// The first step of a chain of `functions`, oldest first.
pub(super) fn build(functions: &[Function], control: &'static Control) -> &'static Step {
    let add = |next, &function| {
        Some(&*Box::leak(Box::new(Step {
            function,
            next,
            control,
        })))
    };
    functions
        .iter()
        .rev()
        .fold(None, add)
        .expect("a chain is not empty")
}
