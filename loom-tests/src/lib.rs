//! Loom models of the shipped runtime.
//!
//! Each model starts a real `Runtime`, with real stacks, and drives it through its public API. Loom
//! tries every interleaving of the carriers and the caller, up to a bound on preemptions, and every
//! stale value that the memory model allows. It fails a run in which two threads touch a record's
//! cell without an order between them, or in which every thread is blocked.
//!
//! The models need `--cfg loom`. The plain tests in `tests/run` build and run them that way.

#![cfg(all(loom, test))]

mod inspection;
mod run_stacks;
mod scheduling;

use std::sync::Arc;

use loom::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use pirn::{Runtime, RuntimeBuilder};

/// `LOOM_MAX_PREEMPTIONS` overrides it.
const PREEMPTIONS: usize = 2;

fn carriers(count: usize) -> RuntimeBuilder {
    Runtime::builder().carriers(count)
}

fn migrating(builder: RuntimeBuilder) -> RuntimeBuilder {
    // SAFETY: no model holds a thread-local.
    unsafe { builder.migrate(true) }
}

fn on_one_run_stack(builder: RuntimeBuilder) -> RuntimeBuilder {
    // SAFETY: no model lends a thread's locals.
    unsafe { builder.compact_stacks(true) }.run_stacks(1)
}

/// Checks `scenario` on a new runtime. Start-up and shutdown take only their first schedule.
fn check(builder: RuntimeBuilder, scenario: fn(&Runtime)) {
    check_within(PREEMPTIONS, builder, scenario);
}

fn check_within(preemptions: usize, builder: RuntimeBuilder, scenario: fn(&Runtime)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(preemptions);
    model.max_branches = 20_000;
    model.expect_explicit_explore = true;
    let runs = Arc::new(std::sync::atomic::AtomicUsize::new(0));
    let counted = runs.clone();
    model.check(move || {
        counted.fetch_add(1, Relaxed);
        pirn::begin_model_run();
        let builder = builder.clone();
        // The model's own first thread has too small a stack for a walk.
        let caller = loom::thread::Builder::new()
            .stack_size(1 << 15)
            .spawn(move || {
                let runtime = builder.build().unwrap();
                // Lets the carriers go to sleep.
                (0..20).for_each(|_| loom::thread::yield_now());
                loom::explore();
                scenario(&runtime);
                loom::stop_exploring();
                runtime.shutdown(std::time::Duration::MAX).unwrap();
            });
        caller.unwrap().join().unwrap();
    });
    println!("{} runs", runs.load(Relaxed));
    assert!(
        runs.load(Relaxed) > 1,
        "the model had no choices to explore"
    );
}

/// A counter that orders nothing by itself, so whatever order is seen is the runtime's.
#[derive(Clone, Default)]
struct Counter(Arc<AtomicUsize>);

impl Counter {
    fn bump(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    fn park_until_bumped(&self) {
        while self.get() == 0 {
            pirn::park();
        }
    }
}

/// Checks that its locals survive `pause`.
#[inline(never)]
fn keeping_locals(seed: u64, pause: impl FnOnce()) {
    let locals = [seed; 4];
    std::hint::black_box(&locals);
    pause();
    assert_eq!(*std::hint::black_box(&locals), [seed; 4]);
}
