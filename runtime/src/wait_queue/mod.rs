//! The one mechanism under every lock, channel and socket.
//!
//! An object keeps its state and its [`WaitQueue`]s under one short lock. A thread that cannot
//! go on joins a queue under that lock, lets go, and waits. A waker takes it out of the queue under
//! the lock, and wakes it afterwards. **Being out of the queue is the message**; the wake is only a
//! hint to look. So a timeout or a cancellation that races with a wake is settled by the lock: the
//! waiter either finds its entry and withdraws it, or finds it gone and has been served.
//!
//! Entries are values in the queue, not nodes on the waiter's stack, which `compact_stacks` may
//! move. They hold no reference to the thread either. Records are never freed, so a wake that comes
//! after its waiter has left is at worst a spurious one for the record's next thread.

#[cfg(all(test, not(loom)))]
mod tests;
mod waiting;
mod wakes;

use std::collections::VecDeque;
use std::num::NonZeroU64;

pub(crate) use waiting::Waiting;
pub(crate) use wakes::Wakes;

use crate::scheduler::Urgency;
use crate::thread::record::Record;
use crate::thread::state::Token;
use crate::thread::{GaveUp, wake};

/// An entry this near the front is shifted out. One further back is left as a gap.
const NEAR_FRONT: usize = 128;

/// An empty queue keeps room for this many.
const KEPT_CAPACITY: usize = 1024;

/// A place in one queue. Places are never used twice, and rise from front to back.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(NonZeroU64);

impl Ticket {
    /// It is never zero.
    #[inline(always)]
    pub(crate) fn number(self) -> u64 {
        self.0.get()
    }
}

/// A thread that has been taken out of a queue, or is to be nudged in it.
#[derive(Clone, Copy)]
#[must_use]
pub(crate) struct Waiter(&'static Record);

impl Waiter {
    pub(crate) fn record(self) -> &'static Record {
        self.0
    }

    #[inline]
    pub(crate) fn wake(self, urgency: Urgency) {
        wake(self.0, Token::Signal, urgency);
    }
}

/// Waiting threads, oldest first, each with some `Data`. Neither end is ever a gap.
pub(crate) struct WaitQueue<Data = ()> {
    entries: VecDeque<(Ticket, Option<(Waiter, Data)>)>,
    next: u64,
    gaps: usize,
}

impl<Data> WaitQueue<Data> {
    pub(crate) const fn new() -> Self {
        Self {
            entries: VecDeque::new(),
            next: 0,
            gaps: 0,
        }
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len() - self.gaps
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Waiter, &Data)> {
        self.entries
            .iter()
            .flat_map(|(_, entry)| entry)
            .map(|(waiter, data)| (*waiter, data))
    }

    pub(crate) fn front(&self) -> Option<&Data> {
        self.oldest().map(|(_, data)| data)
    }

    #[inline(always)]
    pub(crate) fn oldest(&self) -> Option<(Ticket, &Data)> {
        let (ticket, entry) = self.entries.front()?;
        entry.as_ref().map(|(_, data)| (*ticket, data))
    }

    #[inline]
    pub(crate) fn push(&mut self, thread: &'static Record, data: Data) -> Ticket {
        let ticket = Ticket(NonZeroU64::MIN.saturating_add(self.next));
        self.next += 1;
        // An entry that lives across a call is copied through the stack, and stalls the processor.
        if self.entries.len() == self.entries.capacity() {
            self.insert(self.entries.len(), ticket, thread, data);
        } else {
            self.entries
                .push_back((ticket, Some((Waiter(thread), data))));
        }
        ticket
    }

    /// Gives a thread that was taken out from near the front its old place again.
    pub(crate) fn put_back(&mut self, ticket: Ticket, thread: &'static Record, data: Data) {
        let index = self
            .entries
            .iter()
            .take_while(|(other, _)| *other < ticket)
            .count();
        self.insert(index, ticket, thread, data);
    }

    #[inline(never)]
    fn insert(&mut self, index: usize, ticket: Ticket, thread: &'static Record, data: Data) {
        self.entries
            .insert(index, (ticket, Some((Waiter(thread), data))));
    }

    #[inline]
    pub(crate) fn pop(&mut self) -> Option<(Waiter, Data)> {
        // As in `push`, the usual way makes no call while it holds the entry.
        if self.gaps == 0 && self.entries.capacity() <= KEPT_CAPACITY {
            return self.entries.pop_front()?.1;
        }
        self.take(0)
    }

    /// Takes out the oldest thread, or in an exploration the one that the schedule chooses.
    #[inline]
    pub(crate) fn pop_any(&mut self) -> Option<(Waiter, Data)> {
        let Some(chosen) = crate::explore::choose(self.len()) else {
            return self.pop();
        };
        let mut places = (0..self.entries.len()).filter(|&index| self.entries[index].1.is_some());
        let index = places.nth(chosen)?;
        self.take(index)
    }

    /// Takes out the oldest thread near the front whose data is `wanted`.
    pub(crate) fn pop_where(&mut self, wanted: impl Fn(&Data) -> bool) -> Option<(Waiter, Data)> {
        let mut near = self.entries.iter().take(NEAR_FRONT);
        let index =
            near.position(|(_, entry)| entry.as_ref().is_some_and(|(_, data)| wanted(data)))?;
        self.take(index)
    }

    /// Withdraws an entry. `None` if it has been taken out.
    pub(crate) fn remove(&mut self, ticket: Ticket) -> Option<Data> {
        self.take(self.find(ticket)?).map(|(_, data)| data)
    }

    /// What has become of an entry whose thread was `woken`, or `None` if it should go on waiting.
    /// Unless it has been served, it is withdrawn at its limit, or if the object `is_closed`.
    #[inline(always)]
    pub(crate) fn outcome(
        &mut self,
        ticket: Ticket,
        woken: Result<(), GaveUp>,
        is_closed: bool,
    ) -> Option<Result<(), (Withdrawal, Data)>> {
        if !self.contains(ticket) {
            return Some(Ok(()));
        }
        let cause = match woken {
            _ if is_closed => Withdrawal::Closed,
            Err(cause) => Withdrawal::GaveUp(cause),
            Ok(()) => return None,
        };
        let data = self.remove(ticket).expect("it was just found");
        Some(Err((cause, data)))
    }

    #[inline]
    pub(crate) fn contains(&self, ticket: Ticket) -> bool {
        self.find(ticket).is_some()
    }

    #[inline]
    fn find(&self, ticket: Ticket) -> Option<usize> {
        if ticket < self.entries.front()?.0 {
            return None;
        }
        let index = self
            .entries
            .binary_search_by_key(&ticket, |(ticket, _)| *ticket)
            .ok()?;
        self.entries[index].1.is_some().then_some(index)
    }

    #[inline(never)]
    fn take(&mut self, index: usize) -> Option<(Waiter, Data)> {
        let entry = if index < NEAR_FRONT {
            self.entries.remove(index)?.1
        } else {
            self.gaps += 1;
            self.entries[index].1.take()
        };
        self.tidy();
        entry
    }

    #[inline(always)]
    fn tidy(&mut self) {
        if self.gaps > 0 || (self.is_empty() && self.entries.capacity() > KEPT_CAPACITY) {
            self.close_gaps();
        }
    }

    #[cold]
    fn close_gaps(&mut self) {
        let is_gap = |(_, entry): &mut (Ticket, Option<_>)| entry.is_none();
        while self
            .entries
            .pop_front_if(is_gap)
            .or_else(|| self.entries.pop_back_if(is_gap))
            .is_some()
        {
            self.gaps -= 1;
        }
        if self.gaps > self.entries.len() / 2 {
            self.entries.retain(|(_, entry)| entry.is_some());
            self.gaps = 0;
        }
        if self.is_empty() {
            self.entries.shrink_to(KEPT_CAPACITY);
        }
    }
}

impl<Data> Default for WaitQueue<Data> {
    fn default() -> Self {
        Self::new()
    }
}

/// Why a thread withdrew from a queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Withdrawal {
    GaveUp(GaveUp),
    /// What it waited for can no longer happen.
    Closed,
}
