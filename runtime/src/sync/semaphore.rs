//! A count of permits, served in order.

use std::time::Duration;

use crate::Cancelled;
use crate::explore;
use crate::facade::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use crate::facade::{ConstAtomicUsize, Lock};
use crate::thread::state::WaitReason;
use crate::thread::{GaveUp, Limit, checkpoint};
use crate::wait_queue::{WaitQueue, Waiting, Wakes};

/// While this is set, permits are taken only under the queue's lock, and for its oldest waiter.
const QUEUED: usize = 1;
const PERMIT: usize = 2;

/// Hands out a limited number of permits, in the order in which they were asked for.
pub struct Semaphore {
    word: ConstAtomicUsize,
    /// Each waiter with the number of permits that it needs.
    waiters: Lock<WaitQueue<usize>>,
}

/// Gives its permits back when it is dropped.
#[derive(Debug)]
#[must_use]
pub struct SemaphorePermit<'a> {
    semaphore: &'a Semaphore,
    count: usize,
}

impl Semaphore {
    /// The most permits that a semaphore can have.
    pub const MAX_PERMITS: usize = usize::MAX >> 3;

    /// A semaphore with `permits` to hand out.
    ///
    /// # Panics
    ///
    /// If that is more than [`MAX_PERMITS`](Self::MAX_PERMITS).
    pub const fn new(permits: usize) -> Self {
        assert!(
            permits <= Self::MAX_PERMITS,
            "more permits than Semaphore::MAX_PERMITS"
        );
        Self {
            word: ConstAtomicUsize::new(permits * PERMIT),
            waiters: Lock::new(WaitQueue::new()),
        }
    }

    /// Waits for a permit.
    pub fn acquire(&self) -> SemaphorePermit<'_> {
        self.acquire_many(1)
    }

    /// Waits until it can take `count` permits at once. Later requests wait behind it.
    ///
    /// # Panics
    ///
    /// If that is more than [`MAX_PERMITS`](Self::MAX_PERMITS).
    pub fn acquire_many(&self, count: usize) -> SemaphorePermit<'_> {
        assert!(
            count <= Self::MAX_PERMITS,
            "more permits than Semaphore::MAX_PERMITS"
        );
        self.permits(count, Limit::NONE)
            .expect("the wait has no limit")
    }

    /// Takes a permit if there is one, and nobody is waiting.
    pub fn try_acquire(&self) -> Option<SemaphorePermit<'_>> {
        explore::step("tries to take a permit");
        self.try_take(1).then(|| SemaphorePermit {
            semaphore: self,
            count: 1,
        })
    }

    /// Waits no longer than `timeout` for a permit.
    pub fn try_acquire_for(&self, timeout: Duration) -> Option<SemaphorePermit<'_>> {
        self.permits(1, Limit::NONE.within(timeout)).ok()
    }

    /// Waits for a permit, unless the thread is cancelled.
    ///
    /// # Errors
    ///
    /// If the thread is cancelled before it has one.
    pub fn acquire_cancellable(&self) -> Result<SemaphorePermit<'_>, Cancelled> {
        self.permits(1, Limit::CANCELLABLE).map_err(|_| Cancelled)
    }

    /// Adds `count` permits.
    ///
    /// # Panics
    ///
    /// If that makes more than [`MAX_PERMITS`](Self::MAX_PERMITS).
    #[inline]
    pub fn add_permits(&self, count: usize) {
        explore::step("gives permits");
        self.give(count);
    }

    #[inline]
    pub(super) fn give(&self, count: usize) {
        let add = |word: usize| {
            (count <= Self::MAX_PERMITS - word / PERMIT).then(|| word + count * PERMIT)
        };
        let before = self.word.fetch_update(AcqRel, Relaxed, add);
        if before.expect("more permits than Semaphore::MAX_PERMITS") & QUEUED != 0 {
            let mut wakes = Wakes::new();
            self.serve(&mut self.waiters.lock(), &mut wakes);
        }
    }

    /// How many permits are not taken.
    pub fn available_permits(&self) -> usize {
        explore::step("looks at a lock or a semaphore");
        self.word.load(Relaxed) / PERMIT
    }

    fn permits(&self, count: usize, limit: Limit) -> Result<SemaphorePermit<'_>, GaveUp> {
        self.take(
            count,
            Waiting::new(
                checkpoint("takes permits"),
                WaitReason::Semaphore,
                self,
                limit,
            ),
        )?;
        Ok(SemaphorePermit {
            semaphore: self,
            count,
        })
    }

    #[inline]
    pub(super) fn try_take(&self, count: usize) -> bool {
        let take = |word: usize| {
            (word & QUEUED == 0 && word / PERMIT >= count).then(|| word - count * PERMIT)
        };
        self.word.fetch_update(Acquire, Relaxed, take).is_ok()
    }

    #[inline]
    pub(super) fn take(&self, count: usize, waiting: Waiting) -> Result<(), GaveUp> {
        waiting.check_cancelled()?;
        if self.try_take(count) {
            Ok(())
        } else {
            self.take_contended(count, waiting)
        }
    }

    #[cold]
    fn take_contended(&self, count: usize, waiting: Waiting) -> Result<(), GaveUp> {
        let mut wakes = Wakes::new();
        let mut waiters = self.waiters.lock();
        while !self.try_take(count) {
            let must_wait = |word: usize| {
                (word & QUEUED != 0 || word / PERMIT < count).then_some(word | QUEUED)
            };
            if self.word.fetch_update(Relaxed, Relaxed, must_wait).is_ok() {
                let served;
                (waiters, served) =
                    waiting.queue_in(&self.waiters, waiters, |waiters| waiters, count);
                if served.is_err() {
                    // Those behind us may need fewer.
                    self.serve(&mut waiters, &mut wakes);
                }
                return served;
            }
        }
        Ok(())
    }

    #[cold]
    fn serve(&self, waiters: &mut WaitQueue<usize>, wakes: &mut Wakes) {
        while let Some(&count) = waiters.front() {
            let take = |word: usize| (word / PERMIT >= count).then(|| word - count * PERMIT);
            if self.word.fetch_update(Acquire, Relaxed, take).is_err() {
                return;
            }
            wakes.add(waiters.pop().expect("it has a front").0);
        }
        self.word.fetch_and(!QUEUED, Relaxed);
    }
}

impl SemaphorePermit<'_> {
    /// Keeps the permits from ever going back.
    pub fn forget(self) {
        std::mem::forget(self);
    }
}

impl Drop for SemaphorePermit<'_> {
    fn drop(&mut self) {
        self.semaphore.add_permits(self.count);
    }
}
