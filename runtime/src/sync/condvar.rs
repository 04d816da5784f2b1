//! A condition variable.

use std::time::{Duration, Instant};

use super::MutexGuard;
use crate::Cancelled;
use crate::explore;
use crate::facade::Lock;
use crate::thread::state::WaitReason;
use crate::thread::{GaveUp, Limit, current_record};
use crate::wait_queue::{WaitQueue, Waiting, Wakes};

/// Lets a thread that holds a [`Mutex`](super::Mutex) wait until another has changed its value.
///
/// There are no spurious wakes, and a notification is never spent on a wait that gives up.
#[derive(Default)]
pub struct Condvar {
    waiters: Lock<WaitQueue>,
}

/// Whether a timed wait on a [`Condvar`] ran out of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitTimeoutResult(bool);

impl WaitTimeoutResult {
    /// Whether the wait ended without a notification.
    pub fn timed_out(self) -> bool {
        self.0
    }
}

impl Condvar {
    /// A condition variable with no waiters.
    pub const fn new() -> Self {
        Self {
            waiters: Lock::new(WaitQueue::new()),
        }
    }

    /// Unlocks the mutex, waits for a notification, and locks it again.
    pub fn wait<T: ?Sized>(&self, guard: &mut MutexGuard<'_, T>) {
        _ = self.wait_within(guard, Limit::NONE);
    }

    /// Waits for as long as `condition` holds.
    pub fn wait_while<T: ?Sized>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        mut condition: impl FnMut(&mut T) -> bool,
    ) {
        while condition(guard) {
            self.wait(guard);
        }
    }

    /// Waits as [`wait`](Self::wait) does, but no longer than `timeout`.
    pub fn wait_for<T: ?Sized>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        timeout: Duration,
    ) -> WaitTimeoutResult {
        WaitTimeoutResult(
            self.wait_within(guard, Limit::NONE.within(timeout))
                .is_err(),
        )
    }

    /// Waits as [`wait`](Self::wait) does, but not beyond `deadline`.
    pub fn wait_until<T: ?Sized>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        deadline: Instant,
    ) -> WaitTimeoutResult {
        WaitTimeoutResult(
            self.wait_within(guard, Limit::NONE.until(deadline))
                .is_err(),
        )
    }

    /// Waits for as long as `condition` holds, but no longer than `timeout` in all.
    pub fn wait_while_for<T: ?Sized>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        mut condition: impl FnMut(&mut T) -> bool,
        timeout: Duration,
    ) -> WaitTimeoutResult {
        let limit = Limit::NONE.within(timeout);
        while condition(guard) {
            if self.wait_within(guard, limit).is_err() {
                return WaitTimeoutResult(condition(guard));
            }
        }
        WaitTimeoutResult(false)
    }

    /// Waits as [`wait`](Self::wait) does, unless the thread is cancelled.
    ///
    /// # Errors
    ///
    /// If the thread is cancelled before it is notified. The mutex is locked again either way.
    pub fn wait_cancellable<T: ?Sized>(
        &self,
        guard: &mut MutexGuard<'_, T>,
    ) -> Result<(), Cancelled> {
        self.wait_within(guard, Limit::CANCELLABLE)
            .map_err(|_| Cancelled)
    }

    /// Wakes one thread, and returns whether there was one. That is the one that has waited
    /// longest, but an [exploration](mod@crate::explore) tries the others too.
    pub fn notify_one(&self) -> bool {
        explore::step("notifies one waiter");
        let mut wakes = Wakes::new();
        let chosen = self.waiters.lock().pop_any();
        chosen.map(|(waiter, ())| wakes.add(waiter)).is_some()
    }

    /// Wakes every waiting thread. Returns how many there were.
    pub fn notify_all(&self) -> usize {
        explore::step("notifies every waiter");
        let mut wakes = Wakes::new();
        let mut waiters = self.waiters.lock();
        wakes.add_all(&mut waiters)
    }

    fn wait_within<T: ?Sized>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        limit: Limit,
    ) -> Result<(), GaveUp> {
        explore::step("begins a condvar's wait");
        let waiting = Waiting::new(current_record(), WaitReason::Condvar, self, limit);
        // Queued before the unlock, so whoever changes the value next finds us.
        let ticket = self.waiters.lock().push(waiting.caller, ());
        MutexGuard::unlocked(guard, || {
            waiting
                .until_served(&self.waiters, |waiters| waiters, ticket)
                .1
        })
    }
}
