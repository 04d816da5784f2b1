//! A reader-writer lock: a semaphore of which a reader takes one permit, and a writer all.

use std::time::{Duration, Instant};

use super::{OwnerWord, Semaphore, typed_lock};
use crate::Cancelled;
use crate::explore;
use crate::facade::atomic::Ordering::Relaxed;
use crate::thread::state::WaitReason;
use crate::thread::{Limit, checkpoint, current_record};
use crate::wait_queue::Waiting;

const READ: usize = 1;
const WRITE: usize = Semaphore::MAX_PERMITS;

typed_lock! {
    /// A lock for many readers or one writer. `read`, `write` and their `try_` forms come from
    /// [`lock_api::RwLock`].
    ///
    /// Waiters are served in order, so neither kind starves. A thread that reads again while it
    /// holds a read guard therefore deadlocks if a writer has come in between.
    RwLock, RawRwLock
}

/// Ends a read of a [`RwLock`] when it is dropped.
pub type RwLockReadGuard<'a, T> = lock_api::RwLockReadGuard<'a, RawRwLock, T>;

/// Ends a write of a [`RwLock`] when it is dropped.
pub type RwLockWriteGuard<'a, T> = lock_api::RwLockWriteGuard<'a, RawRwLock, T>;

impl<T: ?Sized> RwLock<T> {
    /// Waits to read, unless the thread is cancelled.
    ///
    /// # Errors
    ///
    /// If the thread is cancelled before it has the lock.
    pub fn read_cancellable(&self) -> Result<RwLockReadGuard<'_, T>, Cancelled> {
        // SAFETY: a guard is made only for a lock that this call has taken.
        unsafe {
            self.raw()
                .take(READ, Limit::CANCELLABLE)
                .then(|| self.make_read_guard_unchecked())
        }
        .ok_or(Cancelled)
    }

    /// Waits to write, unless the thread is cancelled.
    ///
    /// # Errors
    ///
    /// If the thread is cancelled before it has the lock.
    pub fn write_cancellable(&self) -> Result<RwLockWriteGuard<'_, T>, Cancelled> {
        // SAFETY: a guard is made only for a lock that this call has taken.
        unsafe {
            self.raw()
                .take(WRITE, Limit::CANCELLABLE)
                .then(|| self.make_write_guard_unchecked())
        }
        .ok_or(Cancelled)
    }
}

/// The lock under a [`RwLock`], with no data.
pub struct RawRwLock {
    permits: Semaphore,
    writer: OwnerWord,
}

impl RawRwLock {
    #[inline]
    fn take(&self, permits: usize, limit: Limit) -> bool {
        let caller = checkpoint(match permits {
            READ => "locks to read",
            _ => "locks to write",
        });
        let waiting = Waiting::new(caller, WaitReason::RwLock, &self.writer, limit);
        let taken = self.permits.take(permits, waiting).is_ok();
        if taken && permits == WRITE {
            self.writer
                .0
                .store(OwnerWord::naming(waiting.caller), Relaxed);
        }
        taken
    }

    #[inline]
    fn end_write(&self, permits: usize) {
        explore::step("ends a write");
        self.writer.0.store(0, Relaxed);
        self.permits.give(permits);
    }
}

// SAFETY: a writer holds every permit, and so excludes all others. Taking a permit acquires, and
// giving one back releases.
unsafe impl lock_api::RawRwLock for RawRwLock {
    const INIT: Self = Self {
        permits: Semaphore::new(WRITE),
        writer: OwnerWord::new(),
    };

    type GuardMarker = lock_api::GuardNoSend;

    #[inline]
    fn lock_shared(&self) {
        self.take(READ, Limit::NONE);
    }

    #[inline]
    fn try_lock_shared(&self) -> bool {
        explore::step("tries to lock to read");
        self.permits.try_take(READ)
    }

    #[inline]
    unsafe fn unlock_shared(&self) {
        explore::step("ends a read");
        self.permits.give(READ);
    }

    #[inline]
    fn lock_exclusive(&self) {
        self.take(WRITE, Limit::NONE);
    }

    fn try_lock_exclusive(&self) -> bool {
        explore::step("tries to lock to write");
        let taken = self.permits.try_take(WRITE);
        if taken {
            self.writer
                .0
                .store(OwnerWord::naming(current_record()), Relaxed);
        }
        taken
    }

    #[inline]
    unsafe fn unlock_exclusive(&self) {
        self.end_write(WRITE);
    }

    // lock_api's own would try to lock, and take a waiting writer for one that holds it.
    fn is_locked(&self) -> bool {
        self.permits.available_permits() < WRITE
    }

    fn is_locked_exclusive(&self) -> bool {
        self.permits.available_permits() == 0
    }
}

// SAFETY: the writer keeps one permit throughout.
unsafe impl lock_api::RawRwLockDowngrade for RawRwLock {
    unsafe fn downgrade(&self) {
        self.end_write(WRITE - READ);
    }
}

// SAFETY: as for the untimed forms.
unsafe impl lock_api::RawRwLockTimed for RawRwLock {
    type Duration = Duration;
    type Instant = Instant;

    fn try_lock_shared_for(&self, timeout: Duration) -> bool {
        self.take(READ, Limit::NONE.within(timeout))
    }

    fn try_lock_shared_until(&self, deadline: Instant) -> bool {
        self.take(READ, Limit::NONE.until(deadline))
    }

    fn try_lock_exclusive_for(&self, timeout: Duration) -> bool {
        self.take(WRITE, Limit::NONE.within(timeout))
    }

    fn try_lock_exclusive_until(&self, deadline: Instant) -> bool {
        self.take(WRITE, Limit::NONE.until(deadline))
    }
}
