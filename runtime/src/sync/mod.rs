//! Locks that park the virtual thread and not its carrier. They work from OS threads too.
//!
//! They are as in parking_lot: there is no poisoning, each can be made in a `static`, and a guard
//! may be held across any call. A wait goes on through a [cancellation](crate::Thread::cancel),
//! unless its name ends in `_cancellable`.

pub mod atomic;
mod barrier;
mod condvar;
mod mutex;
mod once;
mod owner_word;
mod raw_mutex;
mod rwlock;
mod semaphore;
mod succession;

pub use barrier::{Barrier, BarrierWaitResult};
pub use condvar::{Condvar, WaitTimeoutResult};
pub use mutex::{MappedMutexGuard, Mutex, MutexGuard};
pub use once::Once;
pub(crate) use owner_word::OwnerWord;
pub use raw_mutex::RawMutex;
pub use rwlock::{RawRwLock, RwLock, RwLockReadGuard, RwLockWriteGuard};
pub use semaphore::{Semaphore, SemaphorePermit};

/// Defines `$name<T>` around lock_api's type of that name, so that it can have more methods.
macro_rules! typed_lock {
    ($(#[$doc:meta])* $name:ident, $raw:ty) => {
        $(#[$doc])*
        #[derive(Default)]
        pub struct $name<T: ?Sized>(lock_api::$name<$raw, T>);

        impl<T> $name<T> {
            /// An unlocked lock around `value`.
            pub const fn new(value: T) -> Self {
                Self(lock_api::$name::new(value))
            }

            /// Takes the value out.
            pub fn into_inner(self) -> T {
                self.0.into_inner()
            }
        }

        impl<T> From<T> for $name<T> {
            fn from(value: T) -> Self {
                Self::new(value)
            }
        }

        impl<T: ?Sized> std::ops::Deref for $name<T> {
            type Target = lock_api::$name<$raw, T>;

            #[inline(always)]
            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        impl<T: ?Sized> std::ops::DerefMut for $name<T> {
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.0
            }
        }

        impl<T: ?Sized + std::fmt::Debug> std::fmt::Debug for $name<T> {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(formatter)
            }
        }
    };
}
use typed_lock;

/// Gives types whose state is behind a lock a `Debug` that shows only their name.
macro_rules! opaque_debug {
    ($($name:ident)*) => {$(
        impl std::fmt::Debug for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

opaque_debug!(Barrier Condvar Once RawMutex RawRwLock Semaphore);
