//! Waiting for the first of several channel operations.
//!
//! A select tries each operation. If none can go on, it joins the queue of each with one shared
//! `Selection`, and whoever serves it first wins that. The winner is left a claim or a slot, which
//! the caller then redeems.

use std::time::{Duration, Instant};
use std::{fmt, mem, ptr};

use super::state::{Choice, Offer, Selection};
use super::{Receiver, RecvError, SelectTimeoutError, SendError, Sender, TrySelectError};
use crate::explore;
use crate::facade::MODEL;
use crate::thread::state::WaitReason;
use crate::thread::{GaveUp, Limit, checkpoint};
use crate::wait_queue::{Ticket, Waiting, Wakes, Withdrawal};

/// `Ok` for a claim or a slot.
type Readiness = Result<(), Withdrawal>;

/// One end of a channel, whatever its message type.
trait Operation {
    /// Takes a claim or a slot, or finds the channel disconnected.
    fn attempt(&self) -> Option<Readiness>;
    /// Joins the queue, unless another attempt might succeed.
    fn enqueue(&self, waiting: &Waiting, choice: Choice) -> Option<Ticket>;
    fn dequeue(&self, ticket: Ticket, served: bool);
    /// Gives up a claim or a slot.
    fn abandon(&self);
    fn channel(&self) -> *const ();
}

impl<T> Operation for Sender<T> {
    fn attempt(&self) -> Option<Readiness> {
        let mut wakes = Wakes::new();
        let mut state = self.0.state.lock();
        if state.disconnected {
            return Some(Err(Withdrawal::Closed));
        }
        // With room there is no need to commit a receiver before the message is known.
        (state.has_room() || state.accepts(&mut wakes))
            .then(|| state.take_slot())
            .map(Ok)
    }

    fn enqueue(&self, waiting: &Waiting, choice: Choice) -> Option<Ticket> {
        let mut state = self.0.state.lock();
        (!state.could_send(&choice.selection))
            .then(|| state.senders.push(waiting.caller, Offer::Choice(choice)))
    }

    fn dequeue(&self, ticket: Ticket, served: bool) {
        let mut wakes = Wakes::new();
        let mut state = self.0.state.lock();
        state.senders.remove(ticket);
        if served {
            state.sender_resumed(&mut wakes);
        }
    }

    fn abandon(&self) {
        let mut wakes = Wakes::new();
        self.0.state.lock().fill_slot(None, &mut wakes);
    }

    fn channel(&self) -> *const () {
        ptr::from_ref(&self.0.senders).cast()
    }
}

impl<T> Operation for Receiver<T> {
    fn attempt(&self) -> Option<Readiness> {
        let mut wakes = Wakes::new();
        let mut state = self.0.state.lock();
        if state.offers(&mut wakes) {
            state.claim();
            return Some(Ok(()));
        }
        state.disconnected.then_some(Err(Withdrawal::Closed))
    }

    fn enqueue(&self, waiting: &Waiting, choice: Choice) -> Option<Ticket> {
        let mut state = self.0.state.lock();
        (!state.could_receive(&choice.selection))
            .then(|| state.receivers.push(waiting.caller, Some(choice)))
    }

    fn dequeue(&self, ticket: Ticket, _: bool) {
        self.0.state.lock().receivers.remove(ticket);
    }

    fn abandon(&self) {
        let mut wakes = Wakes::new();
        self.0.state.lock().drop_claim(&mut wakes);
    }

    fn channel(&self) -> *const () {
        ptr::from_ref(&self.0.receivers).cast()
    }
}

/// A list of channel operations, of which one is to be done. [`select!`](super::select) is simpler
/// where the list is fixed.
///
/// Among those that are ready, one is chosen at random. An operation on a disconnected channel is
/// ready, and fails. In a cancelled thread, a call that could wait chooses the first, which fails
/// as such.
#[derive(Clone, Default)]
pub struct Select<'a> {
    /// Each with its index, in any order.
    operations: Vec<(usize, &'a dyn Operation)>,
    next_index: usize,
}

impl<'a> Select<'a> {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a send, and returns its index.
    pub fn send<T>(&mut self, sender: &'a Sender<T>) -> usize {
        self.add(sender)
    }

    /// Adds a receive, and returns its index.
    pub fn recv<T>(&mut self, receiver: &'a Receiver<T>) -> usize {
        self.add(receiver)
    }

    fn add(&mut self, operation: &'a dyn Operation) -> usize {
        self.operations.push((self.next_index, operation));
        self.next_index += 1;
        self.next_index - 1
    }

    /// Takes an operation out. The others keep their indexes.
    ///
    /// # Panics
    ///
    /// If no operation has that index.
    pub fn remove(&mut self, index: usize) {
        let Some(place) = self
            .operations
            .iter()
            .position(|(other, _)| *other == index)
        else {
            panic!("no operation has the index {index}");
        };
        self.operations.swap_remove(place);
    }

    /// Chooses an operation that is ready now.
    ///
    /// # Errors
    ///
    /// If none is.
    pub fn try_select(&mut self) -> Result<SelectedOperation<'a>, TrySelectError> {
        explore::step("tries to select");
        self.attempt_each()
    }

    fn attempt_each(&mut self) -> Result<SelectedOperation<'a>, TrySelectError> {
        // Shuffles as it goes. Starting at a random place would favour whatever follows idle ones.
        for place in 0..self.operations.len() {
            let other = place + random_below(self.operations.len() - place);
            self.operations.swap(place, other);
            if let Some(readiness) = self.operations[place].1.attempt() {
                return Ok(self.selected(place, readiness));
            }
        }
        Err(TrySelectError)
    }

    /// Waits until an operation is ready, and chooses it.
    ///
    /// # Panics
    ///
    /// If the list is empty.
    pub fn select(&mut self) -> SelectedOperation<'a> {
        assert!(
            !self.operations.is_empty(),
            "there is no operation to select"
        );
        self.select_within(Limit::CANCELLABLE)
            .expect("the wait has no deadline")
    }

    /// Selects as [`select`](Self::select) does, but waits no longer than `timeout`.
    ///
    /// # Errors
    ///
    /// If the time runs out.
    pub fn select_timeout(
        &mut self,
        timeout: Duration,
    ) -> Result<SelectedOperation<'a>, SelectTimeoutError> {
        self.select_within(Limit::CANCELLABLE.within(timeout))
    }

    /// Selects as [`select`](Self::select) does, but does not wait beyond `deadline`.
    ///
    /// # Errors
    ///
    /// If the time runs out.
    pub fn select_deadline(
        &mut self,
        deadline: Instant,
    ) -> Result<SelectedOperation<'a>, SelectTimeoutError> {
        self.select_within(Limit::CANCELLABLE.until(deadline))
    }

    fn select_within(&mut self, limit: Limit) -> Result<SelectedOperation<'a>, SelectTimeoutError> {
        let waiting = Waiting::new(checkpoint("selects"), WaitReason::Select, self, limit);
        let mut woken = waiting.check_cancelled();
        loop {
            if woken == Err(GaveUp::Cancelled) && !self.operations.is_empty() {
                self.operations.sort_unstable_by_key(|(index, _)| *index);
                return Ok(self.selected(0, Err(Withdrawal::GaveUp(GaveUp::Cancelled))));
            }
            match self.attempt_each() {
                Ok(operation) => return Ok(operation),
                Err(_) if woken.is_err() => return Err(SelectTimeoutError),
                Err(_) => {}
            }
            let selection = Selection::new();
            let enqueue = |(place, (_, operation)): (usize, &(usize, &dyn Operation))| {
                operation.enqueue(
                    &waiting,
                    Choice {
                        selection: selection.clone(),
                        operation: place,
                    },
                )
            };
            let tickets: Vec<_> = self
                .operations
                .iter()
                .enumerate()
                .map_while(enqueue)
                .collect();
            if tickets.len() == self.operations.len() {
                woken = waiting.wait();
            }
            let served = selection.close();
            for (place, ticket) in tickets.into_iter().enumerate() {
                self.operations[place]
                    .1
                    .dequeue(ticket, served == Some(place));
            }
            if let Some(place) = served {
                return Ok(self.selected(place, Ok(())));
            }
        }
    }

    fn selected(&self, place: usize, readiness: Readiness) -> SelectedOperation<'a> {
        let (index, operation) = self.operations[place];
        SelectedOperation {
            index,
            operation,
            readiness,
        }
    }
}

// Never inlined, because it uses a thread-local.
#[inline(never)]
fn random_below(count: usize) -> usize {
    if MODEL || count == 1 {
        0
    } else {
        explore::choose(count).unwrap_or_else(|| fastrand::usize(..count))
    }
}

impl fmt::Debug for Select<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Select").finish_non_exhaustive()
    }
}

/// The operation that a [`Select`] chose. It must be completed at once, since the other end may be
/// waiting for it, even in a `try_` call or beyond its timeout.
///
/// Dropping it undoes the choice, and loses no message. A sender that it had met has sent, so its
/// message stays in the channel. A selected receive that it had met waits for the next message.
#[must_use]
pub struct SelectedOperation<'a> {
    index: usize,
    operation: &'a dyn Operation,
    readiness: Readiness,
}

impl SelectedOperation<'_> {
    /// The index that the operation was given when it was added.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Completes a send.
    ///
    /// # Errors
    ///
    /// As for [`Sender::send`].
    ///
    /// # Panics
    ///
    /// If a send on this channel is not what was chosen.
    pub fn send<T>(self, sender: &Sender<T>, message: T) -> Result<(), SendError<T>> {
        if let Err(cause) = self.redeem(sender) {
            return Err(SendError::new((cause, message)));
        }
        let mut wakes = Wakes::new();
        let mut state = sender.0.state.lock();
        if state.disconnected {
            state.fill_slot(None, &mut wakes);
            return Err(SendError::Disconnected(message));
        }
        state.fill_slot(Some(message), &mut wakes);
        Ok(())
    }

    /// Completes a receive.
    ///
    /// # Errors
    ///
    /// As for [`Receiver::recv`].
    ///
    /// # Panics
    ///
    /// If a receive on this channel is not what was chosen.
    pub fn recv<T>(self, receiver: &Receiver<T>) -> Result<T, RecvError> {
        self.redeem(receiver).map_err(RecvError::new)?;
        // The claim is void only if it was on another select's send, and that was dropped.
        receiver
            .0
            .collect(receiver.0.state.lock(), Wakes::new())
            .map_or_else(|| receiver.recv(), Ok)
    }

    fn redeem(self, end: &dyn Operation) -> Readiness {
        assert_eq!(
            self.operation.channel(),
            end.channel(),
            "that is not the selected operation"
        );
        mem::ManuallyDrop::new(self).readiness
    }
}

impl Drop for SelectedOperation<'_> {
    fn drop(&mut self) {
        if self.readiness.is_ok() {
            self.operation.abandon();
        }
    }
}

impl fmt::Debug for SelectedOperation<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("SelectedOperation")
            .field("index", &self.index)
            .finish_non_exhaustive()
    }
}
