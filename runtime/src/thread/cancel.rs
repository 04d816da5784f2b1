//! Cancellation: a request, which lasts, that a thread should finish.

use std::io;

use super::state::Token;
use super::{Thread, current_record};
use crate::explore;
use crate::scheduler::Urgency;

/// The error of a call that stopped because its thread was [cancelled](Thread::cancel).
///
/// As an [`io::Error`] its kind is `Other`, which nothing takes for a disconnect or retries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the thread was cancelled")]
pub struct Cancelled;

impl Cancelled {
    /// Whether `error` is a cancellation.
    pub fn is(error: &io::Error) -> bool {
        error.get_ref().is_some_and(|cause| cause.is::<Self>())
    }
}

impl From<Cancelled> for io::Error {
    fn from(cancelled: Cancelled) -> Self {
        Self::other(cancelled)
    }
}

impl Thread {
    /// Asks the thread to finish, and with it the threads of its [scopes](crate::scope).
    ///
    /// From then on its blocking socket and channel calls fail, as do the calls whose names end in
    /// `_cancellable`, and a [`park`](crate::park) returns once. Nothing is unwound, and other waits
    /// go on as before.
    pub fn cancel(&self) {
        explore::step("cancels a thread");
        cancel_all(vec![self.clone()]);
    }
}

/// A loop, since scopes may nest more deeply than a stack would allow.
pub(crate) fn cancel_all(mut threads: Vec<Thread>) {
    while let Some(thread) = threads.pop() {
        if thread.record.state.cancel() {
            thread.wake(Token::Signal, Urgency::Last);
            if let Some(extras) = thread.record.extras() {
                extras
                    .scopes
                    .lock()
                    .iter()
                    .for_each(|scope| threads.extend(scope.mark_cancelled()));
            }
        }
    }
}

/// Whether the calling thread has been [cancelled](Thread::cancel), by itself, through a scope, or
/// by its runtime's shutdown.
pub fn is_cancelled() -> bool {
    explore::step("asks whether it is cancelled");
    current_record().state.load().is_cancelled()
}

/// Runs `clean_up` as if the calling thread had not been cancelled.
pub fn uncancellable<T>(clean_up: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            current_record().state.shield(self.0);
        }
    }
    let state = &current_record().state;
    let _restore = Restore(state.load().is_shielded());
    state.shield(true);
    clean_up()
}
