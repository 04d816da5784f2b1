//! The memory of one thread.
//!
//! # Who may touch what
//!
//! 1. `identity` is written while the record is free, and from then on only read, by anyone who
//!    holds a reference.
//! 2. `frames` belongs to the owner of the stack, as the state word names it. While the thread
//!    lends its run stack, they belong to the holder of that stack's lock.
//! 3. `payload` holds the closure, which belongs to the carrier that first runs the thread. It then
//!    holds the result, which belongs to the `JoinHandle` once the thread has finished or the word
//!    shows a result, and to the thread if the word showed it to be detached.
//!    In between it is the thread's [`Scratch`], which an inspector may read while the thread waits.
//! 4. `joiner` is written by the `JoinHandle` before the word announces it, and then only read. The
//!    reference in it belongs to whoever withdraws the announcement.
//! 5. A runtime's `Shared` outlives its unfinished threads.
//! 6. Records are reused but never freed, so `state` may be read through a stale pointer.

use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::{Arc, OnceLock};
use std::task::Waker;

use pirn_continuation::{Continuation, SavedFrames, Snapshot, Stack, StackError};

use super::locals::Locals;
use super::state::{State, Wait};
use super::{Children, ThreadId, ThreadKind};
use crate::facade::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use crate::facade::atomic::{AtomicPtr, AtomicU32};
use crate::facade::{Mutex, Parker, UnsafeCell, hint};
use crate::scheduler::{Shared, Timer};

/// A thread's continuation. It suspends with what it waits for, or with `None` to yield.
pub(crate) type Fiber = Continuation<(), Option<Wait>, ()>;
pub(crate) type Suspender = pirn_continuation::Suspender<(), Option<Wait>>;

/// Lays the thread's closure out on a stack, or fails the thread for want of one.
pub(crate) type Launch = unsafe fn(&'static Record, Result<Stack, StackError>) -> Option<Fiber>;

#[derive(Default)]
#[repr(C, align(128))]
pub(crate) struct Record {
    // What a mount touches comes first, and fits one cache line.
    pub(crate) state: State,
    pub(crate) frames: UnsafeCell<Frames>,
    /// The index of the run stack that the thread's frames belong on, or one of the values below.
    pub(crate) run_stack: AtomicU32,
    /// The low half of a VM's own number for the thread.
    pub(crate) alias: hint::AtomicU32,
    pub(super) identity: UnsafeCell<Identity>,
    pub(super) joiner: UnsafeCell<Option<NonNull<Record>>>,
    pub(super) extras: AtomicPtr<Extras>,
    pub(super) payload: UnsafeCell<Payload>,
}

/// The thread has, or will get, a stack of its own.
pub(crate) const PRIVATE_STACK: u32 = u32::MAX;
/// The thread will share a run stack, but none is chosen yet.
pub(crate) const ANY_RUN_STACK: u32 = u32::MAX - 1;

#[cfg(not(loom))]
const _: () = assert!(size_of::<Record>() == 128);

// SAFETY: the rules above order every access to the cells. The closure and the result are `Send`,
// and a started thread's frames move to another OS thread only under the contract of `migrate`.
unsafe impl Sync for Record {}

#[derive(Clone, Copy, Default)]
pub(crate) struct Identity {
    pub(crate) id: ThreadId,
    /// `None` for an OS thread that is not a carrier.
    pub(crate) runtime: Option<NonNull<Shared>>,
    /// `None` for any OS thread.
    pub(crate) launch: Option<Launch>,
}

impl Identity {
    pub(crate) fn kind(&self) -> ThreadKind {
        match (self.launch, self.runtime) {
            (Some(_), _) => ThreadKind::Virtual,
            (None, Some(_)) => ThreadKind::Carrier,
            (None, None) => ThreadKind::Os,
        }
    }
}

#[derive(Default)]
pub(crate) struct Frames {
    /// `None` before the thread's first instruction and after its last.
    pub(crate) fiber: Option<Fiber>,
    /// The frames, while another thread has their run stack.
    pub(crate) saved: Option<SavedFrames>,
}

/// What few threads need, and so is allocated on demand.
#[derive(Default)]
pub(crate) struct Extras {
    pub(crate) name: Option<Box<str>>,
    /// A VM's own name for it, in UTF-16.
    pub(crate) alias: OnceLock<Box<[u16]>>,
    /// The high half of a VM's own number for it.
    pub(crate) alias_high: hint::AtomicU32,
    /// The kernel's id, or zero for a virtual thread.
    pub(crate) os_id: libc::pid_t,
    pub(crate) stack_size: Option<usize>,
    /// The view of a thread that was suspended while it ran.
    pub(crate) frozen: Mutex<Option<Snapshot>>,
    /// For waits that block the OS thread.
    pub(crate) parker: Parker,
    pub(super) locals: Locals,
    /// The scopes that it has open.
    pub(super) scopes: Mutex<Vec<Arc<Children>>>,
    /// The task that awaits its end.
    pub(super) waker: Mutex<Option<Waker>>,
}

/// What a running thread keeps in its record, where it stays in place and can be found.
#[derive(Default)]
pub(crate) struct Scratch {
    /// What its latest wait is for.
    pub(crate) subject: usize,
    /// The timer that it set last, which may have fired.
    pub(crate) timer: Option<Timer>,
}

const _: () = assert!(Payload::fits::<Scratch>());

impl Frames {
    /// Whether `address` is in frames that have been copied out.
    pub(crate) fn has_saved(&self, address: usize) -> bool {
        let (Some(fiber), Some(saved)) = (&self.fiber, &self.saved) else {
            return false;
        };
        let top = fiber.suspender().addr();
        (top - saved.bytes()..top).contains(&address)
    }
}

impl Record {
    #[inline(always)]
    pub(crate) fn identity(&self) -> Identity {
        // SAFETY: rule 1.
        self.identity.with(|identity| unsafe { *identity })
    }

    #[inline(always)]
    pub(crate) fn belongs_to(&self, runtime: &Shared) -> bool {
        self.identity().runtime == Some(NonNull::from(runtime))
    }

    #[inline]
    pub(crate) fn extras(&self) -> Option<&Extras> {
        // SAFETY: extras are freed only with the thread's last reference.
        unsafe { self.extras.load(Acquire).as_ref() }
    }

    pub(crate) fn extras_or_default(&self) -> &Extras {
        if self.extras().is_none() {
            let new = Box::into_raw(Box::default());
            if self
                .extras
                .compare_exchange(ptr::null_mut(), new, AcqRel, Acquire)
                .is_err()
            {
                // SAFETY: nobody else has seen the box.
                drop(unsafe { Box::from_raw(new) });
            }
        }
        self.extras().expect("just set")
    }

    /// # Safety
    ///
    /// The thread has no references left.
    #[inline]
    pub(super) unsafe fn drop_extras(&self) {
        let extras = self.extras.load(Relaxed);
        if !extras.is_null() {
            self.extras.store(ptr::null_mut(), Relaxed);
            // SAFETY: the pointer is from a box, and the caller rules out other users.
            drop(unsafe { Box::from_raw(extras) });
        }
    }
}

/// Room for one value of any type: in place if it is small, and boxed if not.
pub(super) struct Payload(MaybeUninit<[usize; 4]>);

impl Default for Payload {
    fn default() -> Self {
        Self(MaybeUninit::uninit())
    }
}

impl Payload {
    pub(super) const fn fits<T>() -> bool {
        size_of::<T>() <= size_of::<Self>() && align_of::<T>() <= align_of::<Self>()
    }
}

impl Record {
    /// # Safety
    ///
    /// The payload is a `Scratch` and the caller's under rule 3, and `edit` does not wait.
    #[inline(always)]
    pub(crate) unsafe fn with_scratch<T>(&self, edit: impl FnOnce(&mut Scratch) -> T) -> T {
        // SAFETY: the caller's promise.
        self.payload
            .with_mut(|payload| edit(unsafe { &mut *payload.cast() }))
    }

    /// # Safety
    ///
    /// The payload is the caller's under rule 3.
    #[inline]
    pub(super) unsafe fn put_payload<T>(&self, value: T) {
        // SAFETY: the value or its box fits.
        self.payload.with_mut(|payload| unsafe {
            let slot = (*payload).0.as_mut_ptr();
            if Payload::fits::<T>() {
                slot.cast::<T>().write(value);
            } else {
                slot.cast::<Box<T>>().write(Box::new(value));
            }
        });
    }

    /// # Safety
    ///
    /// The payload is the caller's under rule 3, and holds a `T`.
    #[inline]
    pub(super) unsafe fn take_payload<T>(&self) -> T {
        // SAFETY: this reads what `put_payload` wrote.
        self.payload.with_mut(|payload| unsafe {
            let slot = (*payload).0.as_mut_ptr();
            if Payload::fits::<T>() {
                slot.cast::<T>().read()
            } else {
                *slot.cast::<Box<T>>().read()
            }
        })
    }
}
