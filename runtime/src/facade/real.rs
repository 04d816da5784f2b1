//! The facade in a normal build.

pub(crate) use std::hint::spin_loop;
pub(crate) use std::sync::atomic;
pub(crate) use std::thread::yield_now as yield_os_thread;
pub(crate) use std::thread::{Builder as OsThreadBuilder, JoinHandle as OsThread};

pub(crate) use boxcar::Vec as AppendOnly;
pub(crate) use crossbeam_deque::{Injector, Steal, Stealer, Worker};
pub(crate) use crossbeam_utils::Backoff;
pub(crate) use parking_lot::Mutex;
use parking_lot::MutexGuard;

use super::Instant;
pub(crate) use super::asymmetric::{enable_asymmetric_fences, heavy_fence, light_fence};
pub(crate) use super::spin_lock::{Guard, Lock};
pub(crate) use crate::os::{join_within, monotonic_nanos};
pub(crate) use std::sync::atomic::AtomicUsize as ConstAtomicUsize;

/// Whether loom is running the code. Spinning, patience and signals mean nothing to it.
pub(crate) const MODEL: bool = false;

/// A `static` that each run of a model gets anew.
macro_rules! global {
    (static $name:ident: $type:ty = $value:expr;) => {
        static $name: $type = $value;
    };
}
pub(crate) use global;

/// A thread-local with a constant first value.
macro_rules! const_thread_local {
    (static $name:ident: $type:ty = $value:expr;) => {
        ::std::thread_local!(static $name: $type = const { $value });
    };
}
pub(crate) use const_thread_local;

/// A cell with loom's interface, which shows where each access begins and ends.
#[derive(Default)]
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    #[inline(always)]
    pub(crate) fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    #[inline(always)]
    pub(crate) fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}

/// A condition variable with loom's interface. It blocks the OS thread.
#[derive(Default)]
pub(crate) struct Condvar(parking_lot::Condvar);

impl Condvar {
    pub(crate) fn wait<'a, T>(&self, mut guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        self.0.wait(&mut guard);
        guard
    }

    pub(crate) fn notify_all(&self) {
        self.0.notify_all();
    }
}

/// Blocks an OS thread. An unpark that comes first is remembered.
#[derive(Default)]
pub(crate) struct Parker {
    unparked: Mutex<bool>,
    changed: parking_lot::Condvar,
}

impl Parker {
    /// May return early.
    pub(crate) fn park_until(&self, deadline: Instant) {
        let mut unparked = self.unparked.lock();
        if !*unparked {
            if deadline == Instant::NEVER {
                self.changed.wait(&mut unparked);
            } else {
                self.changed
                    .wait_for(&mut unparked, deadline.since(Instant::now()));
            }
        }
        *unparked = false;
    }

    pub(crate) fn unpark(&self) {
        *self.unparked.lock() = true;
        self.changed.notify_one();
    }
}
