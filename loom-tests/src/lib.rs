//! Loom models of the shipped runtime.
//!
//! Each model drives the public API: on a real `Runtime` with real stacks, or, for most of the locks
//! and channels, on plain OS threads, which gives far fewer runs. Loom tries every interleaving, up
//! to a bound on preemptions, and every stale value that the memory model allows. It fails a run in
//! which two threads touch a cell without an order between them, or in which every thread is blocked.
//!
//! The models need `--cfg loom`. The plain tests in `tests/run` build and run them that way.

#![cfg(all(loom, test))]

mod biases;
mod cancellation;
mod channels;
mod inspection;
mod locks;
mod monitors;
mod run_stacks;
mod scheduling;
mod selects;
mod waiting;
mod worlds;

use std::sync::Arc;
use std::time::Duration;

use loom::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use loom::thread::JoinHandle;
use pirn::sync::Mutex;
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
    explore(preemptions, move || {
        let runtime = builder.clone().build().unwrap();
        // Lets the carriers go to sleep.
        (0..20).for_each(|_| loom::thread::yield_now());
        loom::explore();
        scenario(&runtime);
        loom::stop_exploring();
        runtime.shutdown(Duration::MAX).unwrap();
    });
}

/// Checks `scenario` with no runtime.
fn check_plain(scenario: fn()) {
    explore(PREEMPTIONS, move || {
        // Makes the table of records before any other thread needs it.
        pirn::current();
        loom::explore();
        scenario();
        loom::stop_exploring();
    });
}

fn explore(preemptions: usize, run: impl Fn() + Clone + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(preemptions);
    model.max_branches = 20_000;
    model.expect_explicit_explore = true;
    let runs = Arc::new(std::sync::atomic::AtomicUsize::new(0));
    let counted = runs.clone();
    model.check(move || {
        counted.fetch_add(1, Relaxed);
        pirn::begin_model_run();
        // The model's own first thread has too small a stack for a walk.
        spawn(run.clone()).join().unwrap();
    });
    println!("{} runs", runs.load(Relaxed));
    assert!(
        runs.load(Relaxed) > 1,
        "the model had no choices to explore"
    );
}

/// Starts an OS thread.
fn spawn<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    let builder = loom::thread::Builder::new().stack_size(1 << 15);
    builder.spawn(body).unwrap()
}

/// Starts an OS thread that shares `object`.
fn spawn_with<Object: Send + Sync + 'static, T: Send + 'static>(
    object: &Arc<Object>,
    body: impl FnOnce(&Object) -> T + Send + 'static,
) -> JoinHandle<T> {
    let object = Arc::clone(object);
    spawn(move || body(&object))
}

/// Takes the steps of `set_up` in their first schedule only.
fn unexplored<T>(set_up: impl FnOnce() -> T) -> T {
    loom::stop_exploring();
    let made = set_up();
    // Lets the threads that it started go as far as they can.
    (0..8).for_each(|_| loom::thread::yield_now());
    loom::explore();
    made
}

const TIMEOUT: Duration = Duration::from_secs(1);

/// Ends the timed waits that have begun.
fn expire() {
    pirn::advance_clock(TIMEOUT);
}

/// A count that loom reports if two threads reach it without an order between them.
#[derive(Default)]
struct Guarded(loom::cell::Cell<usize>);

// SAFETY: loom runs one thread at a time, and checks each access.
unsafe impl Sync for Guarded {}

impl Guarded {
    fn bump(&self) {
        self.0.set(self.get() + 1);
    }

    fn get(&self) -> usize {
        self.0.get()
    }
}

/// A mutex whose words loom has seen made, as it must before they are shared.
fn mutex<T>(value: T) -> Mutex<T> {
    let mutex = Mutex::new(value);
    drop(mutex.lock());
    mutex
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
