//! What a thread waits for, as the state word holds it.

use super::{PERMIT, SIGNAL};

macro_rules! wait_reasons {
    ($($(#[$doc:meta])* $reason:ident,)*) => {
        /// The call in which a thread waits.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum WaitReason {
            $($(#[$doc])* $reason,)*
        }

        const REASONS: &[WaitReason] = &[$(WaitReason::$reason,)*];
    };
}

wait_reasons! {
    /// [`park`](crate::park) or [`park_timeout`](crate::park_timeout).
    Park,
    /// [`park_until_ready`](crate::vm::park_until_ready).
    Readiness,
    /// [`sleep`](crate::sleep) or [`Locker::sleep`](crate::vm::Locker::sleep).
    Sleep,
    /// [`JoinHandle::join`](crate::JoinHandle::join).
    Join,
    /// The end of a [`scope`](crate::scope).
    Scope,
    /// [`Mutex`](crate::sync::Mutex).
    Mutex,
    /// [`RwLock`](crate::sync::RwLock).
    RwLock,
    /// [`Condvar`](crate::sync::Condvar).
    Condvar,
    /// [`Semaphore`](crate::sync::Semaphore).
    Semaphore,
    /// [`Barrier`](crate::sync::Barrier).
    Barrier,
    /// [`Once`](crate::sync::Once).
    Once,
    /// [`Sender::send`](crate::channel::Sender::send).
    Send,
    /// [`Receiver::recv`](crate::channel::Receiver::recv).
    Receive,
    /// [`Select`](crate::channel::Select).
    Select,
    /// A descriptor that has nothing to read or accept.
    Read,
    /// A descriptor that has no room to write, or is connecting.
    Write,
    /// [`blocking`](crate::blocking).
    Blocking,
    /// [`block_on`](crate::block_on).
    Future,
    /// [`Contention::wait`](crate::vm::Contention::wait), to own a monitor.
    MonitorEnter,
    /// [`Waiting::wait`](crate::vm::Waiting::wait), to be notified and then for its turn.
    MonitorWait,
}

/// A [`WaitReason`], and whether the wait has a deadline. It is never zero, and fits six bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Wait(pub(super) u8);

impl Wait {
    /// No wait, and never in a word: the thread has foreign code for its carrier to run.
    pub(crate) const ERRAND: Self = Self(1);

    #[inline(always)]
    pub(crate) const fn new(reason: WaitReason, timed: bool) -> Self {
        Self((reason as u8 + 1) << 1 | timed as u8)
    }

    pub(crate) fn reason(self) -> WaitReason {
        REASONS[usize::from(self.0 >> 1) - 1]
    }

    #[inline(always)]
    pub(crate) fn is_timed(self) -> bool {
        self.0 & 1 != 0
    }

    #[inline(always)]
    pub(super) fn is(self, reason: WaitReason) -> bool {
        self.0 >> 1 == reason as u8 + 1
    }

    /// The tokens that end this wait.
    #[inline(always)]
    pub(super) fn tokens(self) -> u64 {
        if self.is(WaitReason::Park) || self.is(WaitReason::Readiness) {
            PERMIT | SIGNAL
        } else {
            SIGNAL
        }
    }
}
