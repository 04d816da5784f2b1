//! What a channel holds, and the steps that change it. All of this runs under its lock.
//!
//! Serving a waiter commits it, so nobody is woken in vain and the oldest is served first. A served
//! sender's message is in the buffer already. A served receiver has a *claim* on one message, which
//! others must leave, unless it has been given one through the [handoff](super::handoff).
//! A `select` learns what it sends only after it has chosen, so it takes a *slot*
//! and fills that later. A rendezvous is the same with no room: its buffer holds only what is claimed.
//!
//! Waking a sender for each message that leaves a full buffer would cost a switch for each. Instead
//! one is woken at a time. It can then send many, and it wakes the next if there is still room.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::facade::atomic::AtomicUsize;
use crate::facade::atomic::Ordering::{AcqRel, Acquire};
use crate::wait_queue::{Ticket, WaitQueue, Waiter, Wakes};

/// Which operation of a waiting `select` has been served.
#[derive(Clone)]
pub(super) struct Selection(Arc<AtomicUsize>);

impl Selection {
    const OPEN: usize = usize::MAX;
    const WITHDRAWN: usize = usize::MAX - 1;

    pub(super) fn new() -> Self {
        Self(Arc::new(AtomicUsize::new(Self::OPEN)))
    }

    fn choose(&self, operation: usize) -> Result<usize, usize> {
        self.0
            .compare_exchange(Self::OPEN, operation, AcqRel, Acquire)
    }

    /// Ends the wait, and returns the operation that was served before that, if any.
    pub(super) fn close(&self) -> Option<usize> {
        self.choose(Self::WITHDRAWN).err()
    }

    fn could_meet(&self, other: &Self) -> bool {
        !Arc::ptr_eq(&self.0, &other.0) && self.0.load(Acquire) == Self::OPEN
    }
}

/// One operation of a waiting `select`.
pub(super) struct Choice {
    pub(super) selection: Selection,
    pub(super) operation: usize,
}

impl Choice {
    fn commit(&self) -> bool {
        self.selection.choose(self.operation).is_ok()
    }
}

pub(super) enum Offer<T> {
    Message(T),
    Choice(Choice),
}

pub(super) struct State<T> {
    pub(super) buffer: VecDeque<T>,
    pub(super) capacity: usize,
    /// Messages, here or to come, that receivers have a right to.
    claims: usize,
    /// Messages that a `select` has chosen to send, but has not given yet.
    slots: usize,
    /// Senders that have been served, and have not run since.
    waking_senders: usize,
    pub(super) disconnected: bool,
    pub(super) senders: WaitQueue<Offer<T>>,
    pub(super) receivers: WaitQueue<Option<Choice>>,
    /// Receivers whose claim is on a slot.
    pub(super) collectors: WaitQueue,
}

/// What a claim yields.
pub(super) enum Collected<T> {
    Message(T),
    /// The slot has not been filled yet.
    Pending,
    /// The `select` that had the slot gave it up.
    Void,
}

impl<T> State<T> {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            buffer: VecDeque::new(),
            capacity,
            claims: 0,
            slots: 0,
            waking_senders: 0,
            disconnected: false,
            senders: WaitQueue::new(),
            receivers: WaitQueue::new(),
            collectors: WaitQueue::new(),
        }
    }

    /// How many messages any receiver could take.
    #[inline(always)]
    pub(super) fn unclaimed(&self) -> usize {
        self.buffer.len().saturating_sub(self.claims)
    }

    #[inline(always)]
    pub(super) fn has_room(&self) -> bool {
        (self.buffer.len() + self.slots).saturating_sub(self.claims) < self.capacity
    }

    /// Whether senders wait for room that a woken one is about to let them have.
    #[inline(always)]
    pub(super) fn expects_a_sender(&self) -> bool {
        self.waking_senders > 0 && self.capacity > 1 && !self.senders.is_empty()
    }

    /// The oldest waiting receiver, if a new message may reach it past the buffer.
    #[inline(always)]
    pub(super) fn direct_receiver(&self) -> Option<Ticket> {
        let (ticket, choice) = self.receivers.oldest()?;
        (choice.is_none() && self.buffer.is_empty()).then_some(ticket)
    }

    /// Gives the oldest waiting receiver a claim.
    #[inline(always)]
    pub(super) fn serve_receiver(&mut self) -> Option<Waiter> {
        while let Some((receiver, choice)) = self.receivers.pop() {
            if choice.as_ref().is_none_or(Choice::commit) {
                self.claims += 1;
                return Some(receiver);
            }
        }
        None
    }

    /// Takes a message if there is one, and taking it gives nobody a turn.
    #[inline(always)]
    pub(super) fn take_quietly(&mut self) -> Option<T> {
        let quiet = self.senders.is_empty() || self.waking_senders > 0;
        if quiet && self.buffer.len() > self.claims {
            self.buffer.pop_front()
        } else {
            None
        }
    }

    /// Takes the oldest waiting sender's message, or gives it a slot.
    #[inline]
    fn serve_sender(&mut self, wakes: &mut Wakes) -> bool {
        while let Some((sender, offer)) = self.senders.pop() {
            match offer {
                Offer::Message(message) => self.buffer.push_back(message),
                Offer::Choice(choice) if choice.commit() => self.slots += 1,
                Offer::Choice(_) => continue,
            }
            self.waking_senders += 1;
            wakes.add(sender);
            return true;
        }
        false
    }

    /// Serves whoever can go on, after any change.
    #[inline(always)]
    fn settle(&mut self, wakes: &mut Wakes) {
        let senders_can = !self.senders.is_empty() && self.waking_senders == 0;
        if senders_can || !self.receivers.is_empty() || !self.collectors.is_empty() {
            self.serve_all(wakes);
        }
    }

    #[inline(never)]
    fn serve_all(&mut self, wakes: &mut Wakes) {
        wakes.add_all(&mut self.collectors);
        loop {
            while self.unclaimed() > 0
                && let Some(receiver) = self.serve_receiver()
            {
                wakes.add(receiver);
            }
            // The room that a disconnect leaves is no use to anyone.
            let admits = self.waking_senders == 0 && self.has_room() && !self.disconnected;
            if !(admits && self.serve_sender(wakes)) {
                return;
            }
        }
    }

    /// Whether a message may be sent now. If so, one must be, or a slot taken.
    #[inline(always)]
    pub(super) fn accepts(&mut self, wakes: &mut Wakes) -> bool {
        self.serve_receiver()
            .map(|receiver| wakes.add(receiver))
            .is_some()
            || self.has_room()
    }

    /// Whether a message may be received now. If so, one must be claimed.
    #[inline(always)]
    pub(super) fn offers(&mut self, wakes: &mut Wakes) -> bool {
        self.unclaimed() > 0 || (!self.senders.is_empty() && self.serve_sender(wakes))
    }

    pub(super) fn take_slot(&mut self) {
        self.slots += 1;
    }

    /// Fills a slot, or with `None` gives it up.
    pub(super) fn fill_slot(&mut self, message: Option<T>, wakes: &mut Wakes) {
        self.slots -= 1;
        self.buffer.extend(message);
        self.settle(wakes);
    }

    #[inline(always)]
    pub(super) fn claim(&mut self) {
        self.claims += 1;
    }

    pub(super) fn drop_claim(&mut self, wakes: &mut Wakes) {
        self.claims -= 1;
        self.settle(wakes);
    }

    /// Redeems a claim. Unless the result is `Pending`, the claim is gone.
    #[inline(always)]
    pub(super) fn collect(&mut self, wakes: &mut Wakes) -> Collected<T> {
        let message = self.buffer.pop_front();
        if message.is_none() && self.claims <= self.slots {
            return Collected::Pending;
        }
        self.claims -= 1;
        if !self.senders.is_empty() {
            self.settle(wakes);
        }
        message.map_or(Collected::Void, Collected::Message)
    }

    /// Called by a sender that has been served.
    #[inline]
    pub(super) fn sender_resumed(&mut self, wakes: &mut Wakes) {
        self.waking_senders -= 1;
        self.settle(wakes);
    }

    /// Whether `selection` could send, if it tried again.
    pub(super) fn could_send(&self, selection: &Selection) -> bool {
        let could_meet = |choice: &Option<Choice>| {
            choice
                .as_ref()
                .is_none_or(|choice| choice.selection.could_meet(selection))
        };
        self.disconnected
            || self.has_room()
            || self.receivers.iter().any(|(_, choice)| could_meet(choice))
    }

    /// Whether `selection` could receive, if it tried again.
    pub(super) fn could_receive(&self, selection: &Selection) -> bool {
        let could_meet = |offer: &Offer<T>| match offer {
            Offer::Message(_) => true,
            Offer::Choice(choice) => choice.selection.could_meet(selection),
        };
        self.disconnected
            || self.unclaimed() > 0
            || self.senders.iter().any(|(_, offer)| could_meet(offer))
    }

    /// Waiters stay queued, so that each withdraws by itself and a sender gets its message back.
    pub(super) fn disconnect(&mut self, wakes: &mut Wakes) {
        self.disconnected = true;
        self.senders
            .iter()
            .for_each(|(sender, _)| wakes.add(sender));
        self.receivers
            .iter()
            .for_each(|(receiver, _)| wakes.add(receiver));
    }
}
