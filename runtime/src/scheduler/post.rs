//! What other threads see of a carrier, and how they reach it.

use std::sync::OnceLock;

use crossbeam_utils::CachePadded;

use super::Runnable;
use super::placement::Offers;
use super::queue::{Loot, RunQueue};
use super::timers::Timers;
use crate::facade::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::facade::atomic::{AtomicPtr, AtomicU8, fence};
use crate::facade::{Injector, Instant, Parker, hint, settle};
use crate::inspect::Sampler;
use crate::thread::Thread;
use crate::thread::record::Record;

/// A reason for a carrier to leave its inner loop, or its sleep.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum Signal {
    /// Its inbox has threads.
    Mail = 1 << 0,
    /// Another carrier has offered it threads.
    Offer = 1 << 1,
    /// Its suspension, the observers or the injector may have changed.
    Check = 1 << 2,
    Stop = 1 << 3,
    /// It has been made a searcher.
    Search = 1 << 4,
}

/// Shares the word of the signals, so that one atomic step on each side decides who was first.
const ASLEEP: u8 = 1 << 7;

#[derive(Clone, Copy)]
pub(super) struct Signals(u8);

impl Signals {
    pub(super) fn has(self, signal: Signal) -> bool {
        self.0 & signal as u8 != 0
    }

    #[inline(always)]
    pub(super) fn is_only(self, signal: Signal) -> bool {
        self.0 == signal as u8
    }
}

pub(crate) struct Post {
    /// The carrier as a thread, once it has started.
    pub(crate) thread: OnceLock<Thread>,
    pub(crate) sampler: Sampler,
    pub(crate) activity: CachePadded<Activity>,
    signals: CachePadded<AtomicU8>,
    parker: Parker,
    /// Threads that are bound to this carrier, and were woken elsewhere.
    inbox: Injector<Runnable>,
    pub(super) loot: Loot,
    pub(super) offers: Offers,
    pub(super) timers: CachePadded<Timers>,
}

/// Written only by the carrier, with plain stores.
#[derive(Default)]
pub(crate) struct Activity {
    /// The thread that it has mounted, or null.
    pub(crate) mounted: AtomicPtr<Record>,
    pub(crate) idle: hint::AtomicBool,
    /// While this stands still and the carrier is not idle, it is held up.
    pub(crate) mounts: hint::AtomicU64,
    pub(crate) spawned: hint::AtomicU64,
    pub(crate) finished: hint::AtomicU64,
    pub(crate) steals: hint::AtomicU64,
}

/// Adds one to a counter that has no other writer.
#[inline(always)]
pub(super) fn count(counter: &hint::AtomicU64) {
    // Partner: `Shared::is_quiet`.
    counter.store(counter.load(Relaxed) + 1, Release);
}

impl Post {
    pub(super) fn new() -> (Self, RunQueue) {
        let (queue, loot) = RunQueue::new();
        let post = Self {
            thread: OnceLock::new(),
            sampler: Sampler::default(),
            activity: CachePadded::default(),
            signals: CachePadded::default(),
            parker: Parker::default(),
            inbox: Injector::new(),
            loot,
            offers: Offers::default(),
            timers: CachePadded::default(),
        };
        (post, queue)
    }

    pub(crate) fn signal(&self, signal: Signal) {
        let before = self.signals.fetch_or(signal as u8, SeqCst);
        if before == ASLEEP {
            self.parker.unpark();
        }
    }

    pub(super) fn deliver(&self, thread: Runnable) {
        self.inbox.push(thread);
        // In a stream of mail the signal is mostly there, and reading it leaves its line shared.
        fence(SeqCst); // Partner: `take_signals`.
        if !self.signals().has(Signal::Mail) {
            self.signal(Signal::Mail);
        }
    }

    #[inline(always)]
    pub(super) fn signals(&self) -> Signals {
        Signals(self.signals.load(SeqCst))
    }

    #[inline(always)]
    pub(super) fn is_signalled(&self) -> bool {
        self.signals().0 != 0
    }

    pub(super) fn take_signals(&self) -> Signals {
        if !self.is_signalled() {
            return Signals(0);
        }
        let signals = Signals(self.signals.swap(0, SeqCst));
        fence(SeqCst); // Partner: `deliver`.
        signals
    }

    /// Clears [`Signal::Search`], which needs no answer from a carrier that is searching.
    pub(super) fn has_other_signals(&self) -> bool {
        let search = Signal::Search as u8;
        self.is_signalled() && self.signals.fetch_and(!search, SeqCst) != search
    }

    pub(super) fn take_mail(&self) -> Option<Runnable> {
        settle(|| self.inbox.steal())
    }

    /// Sleeps until a signal or `deadline`. It may return early.
    pub(super) fn sleep_until(&self, deadline: Instant) {
        if self
            .signals
            .compare_exchange(0, ASLEEP, SeqCst, SeqCst)
            .is_ok()
        {
            self.parker.park_until(deadline);
            self.signals.fetch_and(!ASLEEP, SeqCst);
        }
    }

    /// The thread that the carrier has mounted, given the carrier's `index`.
    pub(crate) fn mounted(&self, index: usize) -> Option<Thread> {
        let mounted = &self.activity.mounted;
        // SAFETY: rule 6 of the record.
        let thread = Thread::upgrade(unsafe { mounted.load(Acquire).as_ref() }?)?;
        // The record may have been reused before we took our reference.
        let still_here = thread.record().state.load().carrier() == Some(index)
            && std::ptr::eq(mounted.load(Acquire), thread.record());
        still_here.then_some(thread)
    }
}
