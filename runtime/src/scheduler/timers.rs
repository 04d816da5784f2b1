//! Deadlines. Each carrier has its own, and a peer fires them if it is held up.

use std::collections::BTreeMap;

use super::idle::Backlog;
use super::{Carrier, Post, Urgency};
use crate::facade::atomic::AtomicU64;
use crate::facade::atomic::Ordering::Relaxed;
use crate::facade::{Instant, Mutex};
use crate::thread::state::Token;
use crate::thread::{Thread, ThreadId};

/// A thread has at most one timer, so its id tells equal deadlines apart.
type Key = (Instant, ThreadId);

pub(super) struct Timers {
    pending: Mutex<BTreeMap<Key, Thread>>,
    /// The first deadline in `pending`.
    earliest: AtomicU64,
}

impl Default for Timers {
    fn default() -> Self {
        Self {
            pending: Mutex::default(),
            earliest: AtomicU64::new(Instant::NEVER.0),
        }
    }
}

impl Timers {
    pub(super) fn earliest(&self) -> Instant {
        Instant(self.earliest.load(Relaxed))
    }

    fn change<T>(&self, change: impl FnOnce(&mut BTreeMap<Key, Thread>) -> T) -> T {
        let mut pending = self.pending.lock();
        let outcome = change(&mut pending);
        let earliest = pending
            .first_key_value()
            .map_or(Instant::NEVER, |(key, _)| key.0);
        self.earliest.store(earliest.0, Relaxed);
        outcome
    }

    fn take_due(&self, now: Instant) -> Option<Thread> {
        if self.earliest() > now {
            return None;
        }
        self.change(|pending| {
            Some(
                pending
                    .first_entry()
                    .filter(|first| first.key().0 <= now)?
                    .remove(),
            )
        })
    }
}

/// A timer that may not have fired yet.
pub(crate) struct Timer {
    timers: *const Timers,
    key: Key,
}

impl Timer {
    /// # Safety
    ///
    /// The thread that set the timer has not finished.
    pub(crate) unsafe fn cancel(self) {
        // SAFETY: rule 5 of the record.
        unsafe { &*self.timers }.change(|pending| pending.remove(&self.key));
    }
}

impl Carrier {
    /// Wakes the mounted thread at `deadline`.
    pub(crate) fn set_timer(&self, deadline: Instant) -> Timer {
        let (timers, thread) = (&*self.post().timers, self.current_thread());
        let key = (deadline, thread.id());
        timers.change(|pending| pending.insert(key, thread));
        self.look_at_clock_soon();
        if self.migrate {
            self.announce(Backlog::Reserved);
        }
        Timer { timers, key }
    }

    pub(super) fn fire_timers(&self, post: &Post, now: Instant) {
        while let Some(thread) = post.timers.take_due(now) {
            thread.wake(Token::Signal, Urgency::Last);
        }
    }
}
