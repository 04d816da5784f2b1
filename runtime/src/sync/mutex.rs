//! The typed mutex.

use super::{RawMutex, typed_lock};
use crate::Cancelled;
use crate::thread::Limit;
use crate::thread::state::WaitReason;

typed_lock! {
    /// A lock that one thread holds at a time. `lock`, `try_lock`, `try_lock_for` and
    /// `try_lock_until` come from [`lock_api::Mutex`].
    ///
    /// A running thread may take it ahead of those that wait, which is what makes it fast. A waiter
    /// that has been passed over for half a millisecond is handed it directly.
    Mutex, RawMutex
}

/// Unlocks a [`Mutex`] when it is dropped.
pub type MutexGuard<'a, T> = lock_api::MutexGuard<'a, RawMutex, T>;

/// A [`MutexGuard`] that gives a part of the value.
pub type MappedMutexGuard<'a, T> = lock_api::MappedMutexGuard<'a, RawMutex, T>;

impl<T: ?Sized> Mutex<T> {
    /// Waits for the lock, unless the thread is cancelled.
    ///
    /// # Errors
    ///
    /// If the thread is cancelled before it has the lock.
    pub fn lock_cancellable(&self) -> Result<MutexGuard<'_, T>, Cancelled> {
        // SAFETY: a guard is made only for a lock that this call has taken.
        unsafe {
            self.raw()
                .lock_within(WaitReason::Mutex, Limit::CANCELLABLE)
                .map_err(|_| Cancelled)?;
            Ok(self.make_guard_unchecked())
        }
    }
}
