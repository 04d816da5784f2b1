//! What other threads see of a carrier, and how they reach it.

use std::sync::{Arc, OnceLock};
use std::{io, iter};

use crossbeam_utils::CachePadded;

use super::Runnable;
use super::loot::Loot;
use super::placement::Offers;
use super::queue::RunQueue;
use super::run_stack::RunStack;
use super::timers::Timers;
use crate::config::Config;
use crate::facade::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::facade::atomic::{AtomicPtr, AtomicU8, fence};
use crate::facade::{Injector, Instant, Parker, hint, settle};
use crate::inspect::Sampler;
use crate::reactor::Reactor;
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
    /// Its suspension, its duty or the observers may have changed, or its chores are due.
    Check = 1 << 2,
    Stop = 1 << 3,
    /// It has been made a searcher.
    Search = 1 << 4,
}

/// Shares the word of the signals, so that one atomic step on each side decides who was first.
const ASLEEP: u8 = 1 << 7;
const ASLEEP_IN_REACTOR: u8 = 1 << 6;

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
    pub(super) run_stacks: Box<[RunStack]>,
    /// Made when one of its threads first waits for a descriptor.
    reactor: OnceLock<Arc<Reactor>>,
    /// The kernel's id of its OS thread, once that can run threads.
    pub(super) os_thread: OnceLock<libc::pid_t>,
    /// A spare that is not needed runs only the threads that are bound to it.
    off_duty: hint::AtomicBool,
}

/// Written only by the carrier, with plain stores.
#[derive(Default)]
pub(crate) struct Activity {
    /// The thread that it has mounted, or null.
    pub(crate) mounted: AtomicPtr<Record>,
    pub(crate) idle: hint::AtomicBool,
    /// See `Stall`.
    pub(super) excused: hint::AtomicBool,
    pub(super) waits_pinned: hint::AtomicBool,
    /// See `vm::expect_blocking`.
    pub(crate) expects_blocking: hint::AtomicBool,
    /// While this stands still and the carrier is not idle, it is held up.
    pub(crate) mounts: hint::AtomicU64,
    pub(crate) spawned: hint::AtomicU64,
    pub(crate) finished: hint::AtomicU64,
    pub(crate) steals: hint::AtomicU64,
    pub(crate) parks: hint::AtomicU64,
    /// The bytes of frames that it has copied out, less those that it has put back. It may wrap.
    pub(crate) saved_bytes: hint::AtomicU64,
}

/// Adds one to a counter that has no other writer.
#[inline(always)]
pub(super) fn count(counter: &hint::AtomicU64) {
    add(counter, 1);
}

#[inline(always)]
pub(super) fn add(counter: &hint::AtomicU64, amount: i64) {
    // Partner: `Shared::live_count`.
    counter.store(counter.load(Relaxed).wrapping_add_signed(amount), Release);
}

impl Post {
    pub(super) fn new(config: &Config) -> (Self, RunQueue) {
        let run_stacks = if config.compact_stacks {
            config.run_stacks
        } else {
            0
        };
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
            run_stacks: iter::repeat_with(RunStack::default)
                .take(run_stacks)
                .collect(),
            reactor: OnceLock::new(),
            os_thread: OnceLock::new(),
            off_duty: hint::AtomicBool::new(false),
        };
        (post, queue)
    }

    pub(crate) fn signal(&self, signal: Signal) {
        match self.signals.fetch_or(signal as u8, SeqCst) {
            ASLEEP => self.parker.unpark(),
            ASLEEP_IN_REACTOR => self.reactor.get().expect("it sleeps there").interrupt(),
            _ => {}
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

    /// Sleeps until a signal, a descriptor's event or `deadline`. It may return early.
    pub(super) fn sleep_until(&self, deadline: Instant) {
        let Some(reactor) = self.active_reactor() else {
            return self.sleep_as(ASLEEP, || self.parker.park_until(deadline));
        };
        // The turn comes first, or another poller could take the interrupt that is meant for us.
        let mut turn = reactor.turn();
        self.sleep_as(ASLEEP_IN_REACTOR, || turn.wait_until(deadline));
        turn.dispatch();
    }

    fn sleep_as(&self, asleep: u8, sleep: impl FnOnce()) {
        if self
            .signals
            .compare_exchange(0, asleep, SeqCst, SeqCst)
            .is_ok()
        {
            sleep();
            self.signals.fetch_and(!asleep, SeqCst);
        }
    }

    /// Only the carrier itself calls this, so it is awake when its reactor gains a descriptor.
    pub(crate) fn reactor(&self) -> io::Result<&Arc<Reactor>> {
        if self.reactor.get().is_none() {
            _ = self.reactor.set(Reactor::new()?);
        }
        Ok(self.reactor.wait())
    }

    #[inline]
    pub(super) fn active_reactor(&self) -> Option<&Arc<Reactor>> {
        self.reactor.get().filter(|reactor| reactor.has_sources())
    }

    /// Returns the number of events.
    #[inline]
    pub(super) fn poll_reactor(&self) -> usize {
        self.active_reactor()
            .map_or(0, |reactor| reactor.poll_now())
    }

    pub(super) fn close_reactor(&self) {
        if let Some(reactor) = self.active_reactor() {
            reactor.close();
        }
    }

    pub(super) fn is_on_duty(&self) -> bool {
        !self.off_duty.load(Relaxed)
    }

    pub(super) fn set_on_duty(&self, on_duty: bool) {
        self.off_duty.store(!on_duty, Relaxed);
        self.signal(Signal::Check);
    }

    /// Marks a carrier that could not start.
    pub(super) fn write_off(&self) {
        self.off_duty.store(true, Relaxed);
        self.activity.idle.store(true, Relaxed);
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
