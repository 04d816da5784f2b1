//! A monitor that has queues, and whose turn it is.
//!
//! A monitor that falls free wakes its oldest contender, the *heir*, which keeps its place until it
//! has the monitor. Nobody else is woken while the heir is on its way. Newcomers may overtake it,
//! which keeps a busy monitor on one core, until it has lost for so long that it is *starving*.
//!
//! Even then the monitor is only kept free for it, and never handed over: the heir may be suspended,
//! and ownership could not be taken back. The patrol *passes over* an heir that is late, by taking it
//! out of the queue. When that thread does run, it takes the monitor if it is free. If not, it queues
//! again and is given twice as long, so that a thread that is merely slow has its turn in the end.

use std::collections::BTreeSet;
use std::ops::{Deref, DerefMut};
use std::time::Duration;
use std::{mem, ptr};

use super::locker::Profile;
use super::patrol;
use super::pool::Pool;
use super::word::MAX_MONITOR;
use crate::facade::atomic::Ordering::Relaxed;
use crate::facade::{Guard, Instant, Lock, MODEL, global};
use crate::scheduler::Urgency;
use crate::thread::record::Record;
use crate::wait_queue::{Ticket, WaitQueue, Wakes};

/// An heir that has been losing for this long is starving.
const STARVATION: Duration = Duration::from_micros(if MODEL { 0 } else { 500 });

/// The patrol's patience with one contender doubles at most this often.
const MAX_MISSES: u8 = 8;

global! {
    static MONITORS: Pool<Lock<State>> = Pool::new();
}

/// An entry of the table.
#[derive(Clone, Copy)]
pub(super) struct Monitor {
    pub(super) index: u32,
}

impl Monitor {
    #[inline]
    pub(super) fn at(index: u32) -> Self {
        Self { index }
    }

    /// One that no word names. It is the caller's until it is [vacated](Locked::vacate).
    pub(super) fn vacant() -> Locked {
        let index = MONITORS.take();
        assert!(index <= MAX_MONITOR, "too many monitors are inflated");
        Self::at(index).lock()
    }

    #[inline]
    pub(super) fn lock(self) -> Locked {
        Locked {
            monitor: self,
            state: MONITORS.get(self.index).lock(),
        }
    }

    /// Tells it from other locks in a dump.
    pub(super) fn address(self) -> usize {
        ptr::from_ref(MONITORS.get(self.index)).addr()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Contender {
    pub(super) locker: u32,
    /// How often it has been passed over.
    misses: u8,
}

impl Contender {
    pub(super) fn new(locker: u32) -> Self {
        Self { locker, misses: 0 }
    }
}

/// What is known of the oldest contender. It starts afresh when that one leaves the queue.
#[derive(Default)]
struct Heir {
    /// It has been woken, and has not looked yet.
    is_due: bool,
    is_starving: bool,
    /// How often the patrol has found it due since it was woken.
    rounds: u16,
    first_loss: Option<Instant>,
}

#[derive(Default)]
pub(super) struct State {
    owner: Option<u32>,
    entries: u64,
    contenders: WaitQueue<Contender>,
    heir: Heir,
    /// Lockers that have been woken and taken out of `contenders`.
    passed_over: BTreeSet<u32>,
    wait_set: WaitQueue<u32>,
    /// The patrol has this entry on its list, whichever word it serves.
    is_patrolled: bool,
}

/// Owning.
impl State {
    pub(super) fn owner(&self) -> Option<u32> {
        self.owner
    }

    pub(super) fn entries(&self) -> u64 {
        self.entries
    }

    pub(super) fn take(&mut self, owner: u32, entries: u64) {
        (self.owner, self.entries) = (Some(owner), entries);
    }

    /// For the owner, or a newcomer.
    pub(super) fn try_enter(&mut self, locker: u32) -> bool {
        let may = (self.owner).map_or(!self.heir.is_starving, |owner| owner == locker);
        if may {
            self.take(locker, self.entries + 1);
        }
        may
    }

    pub(super) fn exit(&mut self) {
        self.entries -= 1;
        self.owner.take_if(|_| self.entries == 0);
    }

    /// Returns the count that the owner had.
    pub(super) fn release(&mut self) -> u64 {
        self.owner = None;
        mem::take(&mut self.entries)
    }

    pub(super) fn is_unused(&self) -> bool {
        self.owner.is_none()
            && self.contenders.is_empty()
            && self.passed_over.is_empty()
            && self.wait_set.is_empty()
    }
}

/// Contending.
impl State {
    pub(super) fn contenders(&self) -> impl Iterator<Item = u32> {
        let queued = self.contenders.iter().map(|(_, it)| it.locker);
        self.passed_over.iter().copied().chain(queued)
    }

    pub(super) fn queue_length(&self) -> usize {
        self.contenders.len()
    }

    /// `caller` must [look](Self::take_turn) before it next waits.
    pub(super) fn queue(&mut self, caller: &'static Record, contender: Contender) {
        if self.contenders.is_empty() && self.owner.is_none() {
            self.heir.is_due = true;
        }
        self.contenders.push(caller, contender);
    }

    fn is_oldest(&self, locker: u32) -> bool {
        (self.contenders.front()).is_some_and(|oldest| oldest.locker == locker)
    }

    /// Whether a contender has been told to come and look.
    pub(super) fn is_called(&self, locker: u32) -> bool {
        (self.heir.is_due && self.is_oldest(locker)) || self.passed_over.contains(&locker)
    }

    /// A contender's look. Returns whether it owns the monitor now. If not, it is in the queue.
    pub(super) fn take_turn(
        &mut self,
        caller: &'static Record,
        me: &mut Contender,
        entries: u64,
    ) -> bool {
        let is_free = self.owner.is_none();
        if self.is_oldest(me.locker) {
            if is_free {
                self.pop_oldest();
            } else if mem::take(&mut self.heir.is_due) {
                let now = Instant::now();
                let first_loss = *self.heir.first_loss.get_or_insert(now);
                self.heir.is_starving |= now.since(first_loss) >= STARVATION;
            }
        } else if !self.passed_over.remove(&me.locker) {
            return false;
        } else if !is_free {
            me.misses = (me.misses + 1).min(MAX_MISSES);
            self.queue(caller, *me);
        }
        if is_free {
            self.take(me.locker, entries);
        }
        is_free
    }

    fn pop_oldest(&mut self) {
        self.heir = Heir::default();
        _ = self.contenders.pop();
    }

    fn call_heir(&mut self, wakes: &mut Wakes) {
        if self.owner.is_none()
            && !self.heir.is_due
            && let Some((thread, oldest)) = self.contenders.iter().next()
        {
            self.heir.is_due = true;
            self.heir.is_starving |= oldest.misses > 0;
            self.heir.rounds = 0;
            wakes.add(thread);
        }
    }

    fn others_wait_for_heir(&self) -> bool {
        self.heir.is_due && self.contenders.len() > 1
    }

    fn pass_over_heir_if_late(&mut self, wakes: &mut Wakes) {
        let misses = self.contenders.front().map_or(0, |heir| heir.misses);
        self.heir.rounds += 1;
        if self.heir.rounds <= 1 << misses {
            return;
        }
        // A debugger may have suspended thousands, so each round passes over twice as many.
        for place in 0..=self.passed_over.len() {
            let Some((thread, &oldest)) = self.contenders.iter().next() else {
                break;
            };
            if place > 0 && oldest.misses > 0 {
                break;
            }
            self.pop_oldest();
            self.passed_over.insert(oldest.locker);
            if place > 0 {
                wakes.add(thread);
            }
        }
    }
}

/// Waiting to be notified.
impl State {
    pub(super) fn waiters(&self) -> impl Iterator<Item = u32> {
        self.wait_set.iter().map(|(_, &locker)| locker)
    }

    pub(super) fn wait_set(&mut self) -> &mut WaitQueue<u32> {
        &mut self.wait_set
    }

    pub(super) fn is_in_wait_set(&self, ticket: Ticket) -> bool {
        self.wait_set.contains(ticket)
    }
}

pub(super) struct Locked {
    monitor: Monitor,
    state: Guard<'static, State>,
}

impl Locked {
    pub(super) fn monitor(&self) -> Monitor {
        self.monitor
    }

    /// Gives back an entry that is unused, and that no word names.
    pub(super) fn vacate(self) {
        let Self { monitor, state } = self;
        drop(state);
        MONITORS.give_back(monitor.index);
    }

    /// The caller owns the monitor, so there is nobody to wake.
    pub(super) fn notify(&mut self, most: usize) {
        let state = &mut *self.state;
        for (thread, locker) in std::iter::from_fn(|| state.wait_set.pop_any()).take(most) {
            Profile::of(locker).notified.store(true, Relaxed);
            if crate::recorder::is_enabled(crate::recorder::EventKind::MonitorWait) {
                **Profile::of(locker).notifier.lock() = Some(crate::current());
            }
            (state.contenders).push(thread.record(), Contender::new(locker));
        }
    }

    /// Ends each change after which the monitor may be free, or a thread about to wait for it.
    #[inline]
    pub(super) fn unlock_and_wake(mut self) {
        let mut wakes = Wakes::new();
        self.call_heir(&mut wakes);
        // The patrol goes by the real time, and in an exploration no heir is ever stuck.
        let needs_patrol = self.others_wait_for_heir()
            && !crate::explore::is_directed()
            && !mem::replace(&mut self.is_patrolled, true);
        let monitor = self.monitor;
        drop(self);
        if needs_patrol {
            patrol::add(monitor);
        }
    }

    /// One visit of the patrol. Returns whether it must come again.
    pub(super) fn patrol(mut self) -> bool {
        let mut wakes = Wakes::new();
        if self.others_wait_for_heir() {
            self.pass_over_heir_if_late(&mut wakes);
            self.call_heir(&mut wakes);
        }
        let again = self.others_wait_for_heir();
        self.is_patrolled = again;
        drop(self);
        wakes.wake(Urgency::Last);
        again
    }
}

impl Deref for Locked {
    type Target = State;

    #[inline(always)]
    fn deref(&self) -> &State {
        &self.state
    }
}

impl DerefMut for Locked {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut State {
        &mut self.state
    }
}
