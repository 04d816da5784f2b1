//! Tests of thread dumps. Most run once in each mode.

mod churn;
mod contents;
mod deadlocks;
mod formats;
mod monitors;
mod process;

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use pirn::inspect::{DumpedThread, State};
use pirn::{Builder, Dump, JoinHandle, Runtime, Thread};
use pirn_test_support::runtime::PATIENCE;

fn in_each_mode(carriers: usize, test: impl Fn(&Runtime)) {
    pirn_test_support::runtime::in_each_mode(carriers, |runtime, _| test(runtime));
}

fn runtime(carriers: usize) -> Runtime {
    Runtime::builder().carriers(carriers).build().unwrap()
}

fn start(runtime: &Runtime, name: &str, body: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    let builder = Builder::new().name(name);
    builder.spawn_on(&runtime.handle(), body).unwrap()
}

/// The first dump of which `condition` holds.
#[track_caller]
fn dump_when(runtime: &Runtime, condition: impl Fn(&Dump) -> bool) -> Dump {
    let start = Instant::now();
    loop {
        let dump = runtime.dump();
        if condition(&dump) {
            return dump;
        }
        assert!(start.elapsed() < PATIENCE, "it never held:\n{dump}");
        pirn::sleep(Duration::from_millis(1));
    }
}

/// A dump in which there are this many threads, and all of them wait.
#[track_caller]
fn dump_at_rest(runtime: &Runtime, threads: usize) -> Dump {
    let waits = |entry: &DumpedThread| {
        matches!(entry.status.state, State::Waiting { .. })
            && runtime.inspector().carrier_of(&entry.thread).is_none()
    };
    dump_when(runtime, |dump| {
        dump.threads().len() == threads && dump.threads().iter().all(waits)
    });
    runtime.dump()
}

#[track_caller]
fn named<'a>(dump: &'a Dump, name: &str) -> &'a DumpedThread {
    let mut threads = dump.threads().iter();
    threads
        .find(|entry| entry.thread.name() == Some(name))
        .unwrap_or_else(|| panic!("no {name:?} in:\n{dump}"))
}

/// Whether `thread` is in the dump, with a frame of `function`.
fn is_in(dump: &Dump, thread: &Thread, function: &str) -> bool {
    let stack = dump.thread(thread.id()).map(|entry| dump.stack(entry));
    let frames = stack.into_iter().flatten().flat_map(|stack| &stack.frames);
    frames
        .filter_map(|frame| frame.symbol.name.as_ref())
        .any(|name| name.ends_with(function))
}

#[inline(never)]
fn park_until_cancelled() {
    while !pirn::is_cancelled() {
        pirn::park();
    }
}

#[inline(never)]
fn park_at_depth(depth: usize) {
    match depth {
        0 => park_until_cancelled(),
        _ => park_at_depth(depth - 1),
    }
    black_box(depth);
}

/// A thread that makes no call into the runtime until this is dropped.
struct Spinner {
    thread: Thread,
    stop: Arc<AtomicBool>,
}

impl Spinner {
    fn start(runtime: &Runtime) -> Self {
        #[inline(never)]
        fn spin(stop: &AtomicBool) {
            while !stop.load(Ordering::Relaxed) {}
        }
        let stop = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&stop);
        let thread = start(runtime, "spinner", move || spin(&flag));
        let thread = thread.thread().clone();
        dump_when(runtime, |dump| is_in(dump, &thread, "::spin"));
        Self { thread, stop }
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
    }
}
