//! One-time initialisation.

use std::time::Duration;

use lock_api::RawMutex as _;

use super::RawMutex;
use crate::Cancelled;
use crate::facade::atomic::Ordering::{Acquire, Release};
use crate::facade::{ConstAtomicUsize, Lock};
use crate::thread::state::WaitReason;
use crate::thread::{GaveUp, Limit, checkpoint};
use crate::wait_queue::{WaitQueue, Waiting, Wakes};

/// Runs an initialiser once, which may park. If it panics, the next caller's is tried.
pub struct Once {
    completed: ConstAtomicUsize,
    /// Held while an initialiser runs.
    running: RawMutex,
    /// Those that wait without an initialiser of their own.
    watchers: Lock<WaitQueue>,
}

impl Once {
    /// One that has not run.
    pub const fn new() -> Self {
        Self {
            completed: ConstAtomicUsize::new(0),
            running: RawMutex::new(),
            watchers: Lock::new(WaitQueue::new()),
        }
    }

    /// Whether an initialiser has returned.
    #[inline]
    pub fn is_completed(&self) -> bool {
        crate::explore::step("looks for an initialiser");
        self.has_run()
    }

    #[inline]
    fn has_run(&self) -> bool {
        self.completed.load(Acquire) != 0
    }

    /// Runs `initialise` unless one has completed, and waits for one that is running.
    #[inline]
    pub fn call_once(&self, initialise: impl FnOnce()) {
        struct Running<'a>(&'a RawMutex);
        impl Drop for Running<'_> {
            fn drop(&mut self) {
                // SAFETY: this is made only while the lock is held.
                unsafe { self.0.unlock() };
            }
        }
        if self.has_run() {
            return;
        }
        _ = self.running.lock_within(WaitReason::Once, Limit::NONE);
        let _running = Running(&self.running);
        if !self.has_run() {
            initialise();
            self.completed.store(1, Release);
            let mut wakes = Wakes::new();
            wakes.add_all(&mut self.watchers.lock());
        }
    }

    /// Waits until an initialiser has completed.
    pub fn wait(&self) {
        _ = self.wait_within(Limit::NONE);
    }

    /// Waits no longer than `timeout`. Returns whether an initialiser has completed.
    pub fn wait_for(&self, timeout: Duration) -> bool {
        self.wait_within(Limit::NONE.within(timeout)).is_ok()
    }

    /// Waits until an initialiser has completed, unless the thread is cancelled.
    ///
    /// # Errors
    ///
    /// If the thread is cancelled before that.
    pub fn wait_cancellable(&self) -> Result<(), Cancelled> {
        self.wait_within(Limit::CANCELLABLE).map_err(|_| Cancelled)
    }

    fn wait_within(&self, limit: Limit) -> Result<(), GaveUp> {
        let caller = checkpoint("looks for an initialiser");
        let waiting = Waiting::new(caller, WaitReason::Once, &self.running.word, limit);
        let watchers = self.watchers.lock();
        if self.has_run() {
            return Ok(());
        }
        waiting
            .queue_in(&self.watchers, watchers, |watchers| watchers, ())
            .1
    }
}

impl Default for Once {
    fn default() -> Self {
        Self::new()
    }
}
