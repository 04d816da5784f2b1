//! The lock around a wait queue.
//!
//! It is held for a few instructions and never across an unmount, so it needs no queue of its own.
//! That makes the unlock a plain store, which halves the atomic steps of a channel operation.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread;
use std::time::Duration;

use super::spin_for;

/// The pauses after each failed try. They are long because each try takes the cache line from the
/// holder: a busy lock is quickest if each core has it for a long run.
const SPINS: [u32; 5] = [2, 64, 256, 256, 256];

/// After this many yields the holder must be waiting for a core that a yield does not give it.
const YIELDS: usize = 64;

#[derive(Default)]
pub(crate) struct Lock<T> {
    locked: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: the lock gives one thread at a time the value.
unsafe impl<T: Send> Sync for Lock<T> {}

pub(crate) struct Guard<'a, T> {
    lock: &'a Lock<T>,
    value: PhantomData<&'a mut T>,
}

impl<T> Lock<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self {
            locked: AtomicBool::new(false),
            value: UnsafeCell::new(value),
        }
    }

    #[inline(always)]
    pub(crate) fn lock(&self) -> Guard<'_, T> {
        if self.locked.swap(true, Acquire) {
            lock_contended(&self.locked);
        }
        Guard {
            lock: self,
            value: PhantomData,
        }
    }
}

#[cold]
fn lock_contended(locked: &AtomicBool) {
    for attempt in 0.. {
        match SPINS.get(attempt) {
            Some(&pauses) => spin_for(pauses),
            None if attempt < YIELDS => thread::yield_now(),
            None => thread::sleep(Duration::from_micros(50)),
        }
        if !locked.load(Relaxed) && !locked.swap(true, Acquire) {
            return;
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: we hold the lock.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: we hold the lock.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.lock.locked.store(false, Release);
    }
}
