//! Threads of pirn that are there to be inspected.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use pirn::inspect::State;
use pirn::{JoinHandle, Runtime};

pub(super) struct Parked {
    pub(super) handles: Vec<JoinHandle<()>>,
    released: Arc<AtomicBool>,
}

impl Parked {
    /// Returns when each of `count` threads has parked, below `calls` recursive calls.
    pub(super) fn start(runtime: &Runtime, count: u64, calls: u64) -> Self {
        let released = Arc::new(AtomicBool::new(false));
        let spawn = |_| {
            let released = Arc::clone(&released);
            runtime.spawn(move || park_below(calls, &released))
        };
        let handles: Vec<JoinHandle<()>> = (0..count).map(spawn).collect();
        let inspector = runtime.inspector();
        for thread in handles.iter().map(JoinHandle::thread) {
            while !matches!(inspector.status(thread).state, State::Waiting { .. }) {
                std::thread::yield_now();
            }
        }
        Self { handles, released }
    }

    pub(super) fn release(self) {
        self.released.store(true, Relaxed);
        for handle in &self.handles {
            handle.thread().unpark();
        }
        for handle in self.handles {
            handle.join().expect("the thread failed");
        }
    }
}

#[inline(never)]
fn park_below(calls: u64, released: &AtomicBool) {
    if calls > 0 {
        park_below(calls - 1, released);
    }
    // Coming after the call, this loop also keeps the recursion from being optimised away.
    while !released.load(Relaxed) {
        pirn::park();
    }
}
