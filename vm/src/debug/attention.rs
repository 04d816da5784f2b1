//! Why a thread must leave its fast paths. With no reason, each of them costs one load.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use crate::thread::State;

#[derive(Clone, Copy)]
pub(crate) enum Reason {
    Suspended = 1,
    /// Each probe stops it.
    Probed = 2,
    HasOrder = 4,
    /// Agents have heard of its unmount, and not yet of the next mount.
    Unmounted = 8,
}

#[derive(Default)]
pub(crate) struct Attention(AtomicU8);

/// What each new platform thread starts with, and each new virtual thread. They change only while the
/// world is stopped.
pub(super) static NEWCOMERS: [Attention; 2] = [const { Attention(AtomicU8::new(0)) }; 2];

impl Attention {
    #[inline(always)]
    pub(crate) fn is_wanted(&self) -> bool {
        self.0.load(Relaxed) != 0
    }

    #[inline(always)]
    pub(crate) fn has(&self, reason: Reason) -> bool {
        self.0.load(Acquire) & reason as u8 != 0
    }

    #[inline(always)]
    pub(crate) fn has_order(&self) -> bool {
        self.has(Reason::HasOrder)
    }

    /// Returns whether that has changed anything.
    pub(crate) fn set(&self, reason: Reason, is_set: bool) -> bool {
        let bit = reason as u8;
        let before = if is_set {
            self.0.fetch_or(bit, AcqRel)
        } else {
            self.0.fetch_and(!bit, AcqRel)
        };
        (before & bit != 0) != is_set
    }
}

/// Subjects a new thread to what holds for all. The caller is inside, so no such change is under way.
#[inline]
pub(crate) fn welcome(thread: &State) {
    let reasons = NEWCOMERS[usize::from(thread.is_virtual)].0.load(Relaxed);
    thread.attention.0.store(reasons, Relaxed);
}
