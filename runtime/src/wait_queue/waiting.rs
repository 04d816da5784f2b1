//! A thread's side of a wait in a queue.

use std::ptr;

use super::{Ticket, WaitQueue, Withdrawal};
use crate::facade::{Guard, Lock};
use crate::thread::record::Record;
use crate::thread::state::WaitReason;
use crate::thread::{GaveUp, Limit, wait_within};

/// A thread that is about to wait, and on what terms.
#[derive(Clone, Copy)]
pub(crate) struct Waiting {
    pub(crate) caller: &'static Record,
    reason: WaitReason,
    subject: usize,
    limit: Limit,
}

impl Waiting {
    /// `subject` is what [`Blocker`](crate::inspect::Blocker) expects for `reason`.
    #[inline(always)]
    pub(crate) fn new<Subject>(
        caller: &'static Record,
        reason: WaitReason,
        subject: &Subject,
        limit: Limit,
    ) -> Self {
        Self {
            caller,
            reason,
            subject: ptr::from_ref(subject).expose_provenance(),
            limit,
        }
    }

    #[inline(always)]
    pub(crate) fn check_cancelled(&self) -> Result<(), GaveUp> {
        self.limit.check_cancelled(self.caller)
    }

    /// Waits for a wake. It may return early.
    #[inline(always)]
    pub(crate) fn wait(&self) -> Result<(), GaveUp> {
        wait_within(self.caller, self.reason, self.subject, self.limit)
    }

    /// Joins `queue` and waits to be served. Returns with the lock held again.
    #[inline(always)]
    pub(crate) fn queue_in<'a, State, Data>(
        &self,
        lock: &'a Lock<State>,
        mut guard: Guard<'a, State>,
        queue: impl Fn(&mut State) -> &mut WaitQueue<Data>,
        data: Data,
    ) -> (Guard<'a, State>, Result<(), GaveUp>) {
        let ticket = queue(&mut guard).push(self.caller, data);
        drop(guard);
        self.until_served(lock, queue, ticket)
    }

    /// Waits for the entry with `ticket` to be served. Returns with the lock held.
    #[inline(always)]
    pub(crate) fn until_served<'a, State, Data>(
        &self,
        lock: &'a Lock<State>,
        queue: impl Fn(&mut State) -> &mut WaitQueue<Data>,
        ticket: Ticket,
    ) -> (Guard<'a, State>, Result<(), GaveUp>) {
        let (guard, outcome) = self.until_served_or_closed(lock, queue, ticket, |_| false);
        let outcome = outcome.map_err(|(cause, _)| match cause {
            Withdrawal::GaveUp(cause) => cause,
            Withdrawal::Closed => unreachable!("it never closes"),
        });
        (guard, outcome)
    }

    /// As [`until_served`](Self::until_served), but it also withdraws once the object `is_closed`,
    /// and gives the data back.
    #[inline(always)]
    pub(crate) fn until_served_or_closed<'a, State, Data>(
        &self,
        lock: &'a Lock<State>,
        queue: impl Fn(&mut State) -> &mut WaitQueue<Data>,
        ticket: Ticket,
        is_closed: impl Fn(&State) -> bool,
    ) -> (Guard<'a, State>, Result<(), (Withdrawal, Data)>) {
        loop {
            let woken = self.wait();
            let mut guard = lock.lock();
            let is_closed = is_closed(&guard);
            if let Some(outcome) = queue(&mut guard).outcome(ticket, woken, is_closed) {
                return (guard, outcome);
            }
        }
    }
}
