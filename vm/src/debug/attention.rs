//! Why a thread must leave its fast paths. With no reason, each of them costs one load.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use pirn_jvmti::host::Probes;

use crate::thread::State;

/// The bits above those of [`Probes`] and [`WAY_BACK`].
#[derive(Clone, Copy)]
pub(crate) enum Reason {
    Suspended = 1 << 5,
    HasOrder = 1 << 6,
    /// Agents have heard of its unmount, and not yet of the next mount.
    Unmounted = 1 << 7,
}

/// A probe that begins a loop serves this. All threads have it while no request needs every method
/// probed, so that their frames can go back to plain code, and from there to compiled code.
pub(crate) const WAY_BACK: u8 = 1 << 4;

const REASONS: u8 = !(Probes::all().bits() | WAY_BACK);
const _: () = assert!(Probes::all().bits() < WAY_BACK);

/// A thread's reasons, and its own probes.
#[derive(Default)]
pub(crate) struct Attention(AtomicU8);

/// The probes that all threads have besides their own.
pub(super) static COMMON: Attention = Attention(AtomicU8::new(WAY_BACK));

/// What each new virtual thread starts with. It changes only while the world is stopped.
pub(super) static NEWCOMERS: Attention = Attention(AtomicU8::new(0));

impl Attention {
    #[inline(always)]
    pub(crate) fn is_wanted(&self) -> bool {
        self.0.load(Relaxed) & REASONS != 0
    }

    /// Whether the thread stops at a probe that serves these [`Probes`].
    #[inline(always)]
    pub(crate) fn stops_at(&self, served: u16) -> bool {
        let all = self.0.load(Relaxed) | COMMON.0.load(Relaxed);
        let due = all & (served as u8 | REASONS);
        // A marked frame cannot go back, and a step over a call would ask at each round of its loop.
        due != 0 && (due != WAY_BACK || all & Probes::MARKED_EXITS.bits() == 0)
    }

    #[inline(always)]
    pub(crate) fn has(&self, reason: Reason) -> bool {
        self.0.load(Acquire) & reason as u8 != 0
    }

    #[inline(always)]
    pub(crate) fn has_order(&self) -> bool {
        self.has(Reason::HasOrder)
    }

    /// Whether the thread has any of these, of its own or in common with all.
    pub(super) fn has_any(&self, probes: Probes) -> bool {
        (self.own_probes() | COMMON.own_probes()).intersects(probes)
    }

    pub(super) fn own_probes(&self) -> Probes {
        Probes::from_bits_truncate(self.0.load(Acquire))
    }

    /// Only one thread at a time may call this.
    pub(super) fn set_probes(&self, probes: Probes) {
        self.0
            .fetch_xor((self.own_probes() ^ probes).bits(), AcqRel);
    }

    /// Returns whether that has changed anything.
    pub(crate) fn set(&self, reason: Reason, is_set: bool) -> bool {
        self.set_bit(reason as u8, is_set)
    }

    pub(super) fn set_bit(&self, bit: u8, is_set: bool) -> bool {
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
    if thread.is_virtual {
        thread.attention.0.store(NEWCOMERS.0.load(Relaxed), Relaxed);
    }
}
