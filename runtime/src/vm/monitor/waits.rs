//! The halves that park.
//!
//! Each looks before it first waits: the VM may have waited for something else since the first half,
//! and that wait may have taken the wake.

use std::time::Duration;
use std::{fmt, ptr};

use super::Locker;
use super::inflated::{Contender, Locked, Monitor};
use super::locker::Profile;
use crate::Thread;
use crate::facade::atomic::Ordering::{Relaxed, Release};
use crate::inspect::Blocker;
use crate::recorder::{Event, EventKind, hooks};
use crate::thread::record::Record;
use crate::thread::state::WaitReason;
use crate::thread::{Limit, current_record, heed_suspension, wait_within};
use crate::wait_queue::Ticket;

/// A thread that is in one of a monitor's queues.
#[derive(Clone, Copy)]
struct Claim {
    thread: &'static Record,
    monitor: Monitor,
    locker: u32,
    /// The count with which it will own the monitor.
    entries: u64,
}

impl Claim {
    fn new(monitor: &Locked, me: &Locker, entries: u64) -> Self {
        Self {
            thread: current_record(),
            monitor: monitor.monitor(),
            locker: me.id(),
            entries,
        }
    }

    #[track_caller]
    fn assert_made_by(&self, me: &Locker) {
        assert!(
            self.locker == me.id() && ptr::eq(self.thread, current_record()),
            "a wait for a monitor must be finished by the thread and the locker that began it"
        );
    }

    /// For [`blocker_of_locker`]. It points to nothing, so it holds wherever the frames are.
    fn subject(&self) -> usize {
        (self.monitor.index as usize) << u32::BITS | self.locker as usize
    }
}

/// What a thread waits for, given the reason and the subject of its wait in a monitor.
pub(crate) fn blocker_of_locker(reason: WaitReason, subject: usize) -> Blocker {
    let (monitor, locker) = (Monitor::at((subject >> u32::BITS) as u32), subject as u32);
    let address = monitor.address();
    if reason == WaitReason::MonitorWait && !Profile::of(locker).notified.load(Relaxed) {
        return Blocker::Object { address };
    }
    let owner = monitor.lock().owner();
    let owner = owner.and_then(|owner| Thread::upgrade(Profile::of(owner).thread()?));
    Blocker::Lock {
        address,
        owner: owner.map(|owner| owner.id()),
    }
}

/// A place in the queue for a monitor.
///
/// Its thread may do anything before it [waits](Self::wait), except use that same monitor. If it
/// never waits, the others pass it over, and the monitor stays inflated.
#[must_use = "the monitor is not owned until `wait` returns"]
pub struct Contention(Claim);

impl Contention {
    pub(super) fn begin(mut monitor: Locked, me: &Locker, entries: u64) -> Self {
        let claim = Claim::new(&monitor, me, entries);
        monitor.queue(claim.thread, Contender::new(claim.locker));
        monitor.unlock_and_wake();
        Self(claim)
    }

    /// Parks until the caller owns the monitor. Neither an interrupt nor a cancellation ends it.
    ///
    /// # Panics
    ///
    /// If another thread or locker was queued.
    #[track_caller]
    pub fn wait(self, me: &Locker) {
        if hooks::times_waits() {
            return self.wait_recorded(me);
        }
        self.wait_unrecorded(me);
    }

    /// The thread that has the monitor now, if any.
    pub fn owner(&self) -> Option<Thread> {
        let monitor = self.0.monitor.lock();
        Thread::upgrade(Profile::of(monitor.owner()?).thread()?)
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn wait_recorded(self, me: &Locker) {
        let timer = hooks::time_wait(EventKind::MonitorEnter);
        let (previous_owner, address) = (self.owner(), self.0.monitor.address());
        self.wait_unrecorded(me);
        timer.commit(EventKind::MonitorEnter, || Event::MonitorEnter {
            class: None,
            previous_owner,
            address,
        });
    }

    #[inline(always)]
    #[track_caller]
    fn wait_unrecorded(self, me: &Locker) {
        let claim = &self.0;
        claim.assert_made_by(me);
        // A thread that has been suspended should not take a monitor with it.
        heed_suspension();
        let (mut contender, reason) = (Contender::new(claim.locker), WaitReason::MonitorEnter);
        while !self.look(&mut contender) {
            _ = wait_within(claim.thread, reason, claim.subject(), Limit::NONE);
        }
    }

    /// Not inlined, since under `compact_stacks` each waiter pays for its caller's frame.
    #[inline(never)]
    fn look(&self, contender: &mut Contender) -> bool {
        let claim = &self.0;
        let mut monitor = claim.monitor.lock();
        let is_owner = monitor.take_turn(claim.thread, contender, claim.entries);
        monitor.unlock_and_wake();
        let notified = &Profile::of(claim.locker).notified;
        if is_owner && notified.load(Relaxed) {
            notified.store(false, Release);
        }
        is_owner
    }
}

/// What ended a [`Waiting::wait`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wakeup {
    /// A notification chose this thread. An interrupt that came too is left for the next call.
    Notified,
    /// Its time ran out before any notification chose it.
    TimedOut,
    /// It was [interrupted](Locker::interrupt) before any notification chose it.
    Interrupted,
}

/// A place in a monitor's wait set. What [`Contention`] says of the time before the wait holds here.
#[must_use = "the monitor has been released, and only `wait` leads back to it"]
pub struct Waiting {
    claim: Claim,
    ticket: Ticket,
}

impl Waiting {
    pub(super) fn begin(mut monitor: Locked, me: &Locker) -> Self {
        let entries = monitor.release();
        let claim = Claim::new(&monitor, me, entries);
        let ticket = monitor.wait_set().push(claim.thread, claim.locker);
        monitor.unlock_and_wake();
        Self { claim, ticket }
    }

    /// Parks until the caller has been notified and its turn has come, or it is interrupted, or
    /// `timeout` has passed. It never returns for no reason. The [`Contention`] then takes the monitor
    /// back, with the count that the caller had.
    ///
    /// # Panics
    ///
    /// If another thread or locker began the wait.
    #[track_caller]
    pub fn wait(self, me: &Locker, timeout: Option<Duration>) -> (Wakeup, Contention) {
        if hooks::times_waits() {
            return self.wait_recorded(me, timeout);
        }
        self.wait_unrecorded(me, timeout)
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn wait_recorded(self, me: &Locker, timeout: Option<Duration>) -> (Wakeup, Contention) {
        let timer = hooks::time_wait(EventKind::MonitorWait);
        let (wakeup, contention) = self.wait_unrecorded(me, timeout);
        timer.commit(EventKind::MonitorWait, || Event::MonitorWait {
            class: None,
            notifier: me.take_notifier().filter(|_| wakeup == Wakeup::Notified),
            timeout,
            timed_out: wakeup == Wakeup::TimedOut,
            address: contention.0.monitor.address(),
        });
        (wakeup, contention)
    }

    #[inline(always)]
    #[track_caller]
    fn wait_unrecorded(self, me: &Locker, timeout: Option<Duration>) -> (Wakeup, Contention) {
        let (claim, limit) = (&self.claim, Limit::NONE.within_opt(timeout));
        claim.assert_made_by(me);
        let _listening = me.listen(claim.thread);
        let (mut timed_out, reason) = (false, WaitReason::MonitorWait);
        loop {
            if let Some(wakeup) = self.look(me, timed_out) {
                return (wakeup, Contention(self.claim));
            }
            timed_out = wait_within(claim.thread, reason, claim.subject(), limit).is_err();
        }
    }

    /// If the wait is over, the thread is a contender.
    #[inline(never)]
    fn look(&self, me: &Locker, timed_out: bool) -> Option<Wakeup> {
        let claim = &self.claim;
        let mut monitor = claim.monitor.lock();
        if !monitor.is_in_wait_set(self.ticket) {
            if !(timed_out || monitor.is_called(claim.locker)) {
                return None;
            }
            return Some(Wakeup::Notified);
        }
        let wakeup = match me.take_interrupt() {
            true => Wakeup::Interrupted,
            false => timed_out.then_some(Wakeup::TimedOut)?,
        };
        monitor.wait_set().remove(self.ticket);
        monitor.queue(claim.thread, Contender::new(claim.locker));
        monitor.unlock_and_wake();
        Some(wakeup)
    }
}

impl fmt::Debug for Contention {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Contention").finish_non_exhaustive()
    }
}

impl fmt::Debug for Waiting {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Waiting").finish_non_exhaustive()
    }
}
