//! Sending and receiving: the steps of `state`, with the waits between them.

use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use super::handoff::Handoff;
use super::state::{Collected, Offer, State};
use crate::explore::is_directed;
use crate::facade::{Guard, Instant, Lock, MODEL};
use crate::scheduler::Urgency;
use crate::thread::state::WaitReason;
use crate::thread::{GaveUp, Limit, checkpoint, current_record};
use crate::wait_queue::{Waiting, Wakes, Withdrawal};

/// How long a receiver lets a woken sender take, before it takes the others' messages one by one.
const SENDER_PATIENCE: Duration = Duration::from_micros(200);

pub(super) struct Channel<T> {
    pub(super) state: Lock<State<T>>,
    pub(super) handoff: Handoff<T>,
    pub(super) senders: AtomicUsize,
    pub(super) receivers: AtomicUsize,
}

/// A limit that is worked out only if the call has to wait, since that reads the clock. `None`
/// means not to wait, and is reported as a timeout.
pub(super) trait Terms: FnOnce() -> Option<Limit> {}
impl<Function: FnOnce() -> Option<Limit>> Terms for Function {}

const TIMED_OUT: Withdrawal = Withdrawal::GaveUp(GaveUp::TimedOut);

/// Begins a call that may wait.
#[inline(always)]
pub(super) fn begin(step: &'static str) -> Result<(), Withdrawal> {
    Limit::CANCELLABLE
        .check_cancelled(checkpoint(step))
        .map_err(Withdrawal::GaveUp)
}

impl<T> Channel<T> {
    #[inline(always)]
    pub(super) fn send(&self, mut message: T, terms: impl Terms) -> Result<(), (Withdrawal, T)> {
        let mut state = self.state.lock();
        if state.disconnected {
            return Err((Withdrawal::Closed, message));
        }
        if let Some(ticket) = state.direct_receiver() {
            // SAFETY: we hold the lock.
            let Err(refused) = (unsafe { self.handoff.put(ticket, message) }) else {
                let (receiver, _) = state.receivers.pop().expect("it has the ticket");
                drop(state);
                receiver.wake(Urgency::Next);
                return Ok(());
            };
            message = refused;
        }
        let receiver = state.serve_receiver();
        if receiver.is_some() || state.has_room() {
            state.buffer.push_back(message);
            drop(state);
            receiver
                .into_iter()
                .for_each(|receiver| receiver.wake(Urgency::Next));
            return Ok(());
        }
        match terms() {
            Some(limit) => self.wait_to_send(state, message, limit),
            None => Err((TIMED_OUT, message)),
        }
    }

    #[inline(never)]
    fn wait_to_send(
        &self,
        mut state: Guard<'_, State<T>>,
        message: T,
        limit: Limit,
    ) -> Result<(), (Withdrawal, T)> {
        let waiting = Waiting::new(current_record(), WaitReason::Send, self, limit);
        let ticket = state.senders.push(waiting.caller, Offer::Message(message));
        drop(state);
        let mut wakes = Wakes::new();
        let (mut state, served) = waiting.until_served_or_closed(
            &self.state,
            |state| &mut state.senders,
            ticket,
            |state| state.disconnected,
        );
        match served {
            Ok(()) => {
                state.sender_resumed(&mut wakes);
                Ok(())
            }
            // There may be room that an earlier sender has not passed on yet.
            Err((TIMED_OUT, Offer::Message(message))) if state.accepts(&mut wakes) => {
                state.buffer.push_back(message);
                Ok(())
            }
            Err((cause, Offer::Message(message))) => Err((cause, message)),
            Err((_, Offer::Choice(_))) => unreachable!("we queued a message"),
        }
    }

    #[inline(always)]
    pub(super) fn receive(&self, terms: impl Terms) -> Result<T, Withdrawal> {
        let mut state = self.state.lock();
        if let Some(message) = state.take_quietly() {
            return Ok(message);
        }
        let limit = if state.unclaimed() > 0 { None } else { terms() };
        self.wait_to_receive(state, limit)
    }

    #[inline(never)]
    fn wait_to_receive<'a>(
        &'a self,
        mut state: Guard<'a, State<T>>,
        limit: Option<Limit>,
    ) -> Result<T, Withdrawal> {
        let mut patient = !MODEL && limit.is_some() && state.expects_a_sender() && !is_directed();
        loop {
            let mut wakes = Wakes::new();
            if !patient && state.offers(&mut wakes) {
                state.claim();
            } else if state.disconnected {
                return Err(Withdrawal::Closed);
            } else {
                let mut limit = limit.ok_or(TIMED_OUT)?;
                if patient {
                    limit.deadline = limit.deadline.min(Instant::now() + SENDER_PATIENCE);
                }
                let waiting = Waiting::new(current_record(), WaitReason::Receive, self, limit);
                let ticket = state.receivers.push(waiting.caller, None);
                // SAFETY: the ticket is ours.
                let take_handoff = || unsafe { self.handoff.take(ticket) };
                let served = loop {
                    drop(state);
                    let woken = waiting.wait();
                    if let Some(message) = take_handoff() {
                        return Ok(message);
                    }
                    state = self.state.lock();
                    // It may have come since, if something else ended the wait.
                    if let Some(message) = take_handoff() {
                        return Ok(message);
                    }
                    let is_closed = state.disconnected;
                    if let Some(served) = state.receivers.outcome(ticket, woken, is_closed) {
                        break served;
                    }
                };
                match served {
                    Ok(()) => {}
                    Err((TIMED_OUT, _)) if std::mem::take(&mut patient) => continue,
                    Err((cause, _)) => return Err(cause),
                }
            }
            if let Some(message) = self.collect(state, wakes) {
                return Ok(message);
            }
            (state, patient) = (self.state.lock(), false);
        }
    }

    /// Redeems a claim, and unlocks. `None` if it turns out to be void.
    #[inline(always)]
    pub(super) fn collect<'a>(
        &'a self,
        mut state: Guard<'a, State<T>>,
        mut wakes: Wakes,
    ) -> Option<T> {
        loop {
            let message = match state.collect(&mut wakes) {
                Collected::Message(message) => Some(message),
                Collected::Void => None,
                Collected::Pending => {
                    (state, wakes) = (self.wait_for_slot(state, wakes), Wakes::new());
                    continue;
                }
            };
            drop(state);
            return message;
        }
    }

    /// The sender is committed, and needs only to run. So no timeout or cancellation ends this.
    #[cold]
    fn wait_for_slot<'a>(
        &'a self,
        mut state: Guard<'a, State<T>>,
        wakes: Wakes,
    ) -> Guard<'a, State<T>> {
        let waiting = Waiting::new(current_record(), WaitReason::Receive, self, Limit::NONE);
        let ticket = state.collectors.push(waiting.caller, ());
        drop((state, wakes));
        waiting
            .until_served(&self.state, |state| &mut state.collectors, ticket)
            .0
    }
}
