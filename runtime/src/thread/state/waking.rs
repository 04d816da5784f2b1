//! Waiting and waking.

use super::*;

#[derive(Clone, Copy)]
#[repr(u64)]
pub(crate) enum Token {
    Permit = PERMIT,
    Signal = SIGNAL,
}

#[must_use]
pub(crate) enum Wake {
    Nothing,
    Schedule {
        home: Option<usize>,
    },
    /// The waker is given a reference, since the thread may now finish at any moment.
    UnblockOsThread,
}

impl State {
    #[inline]
    pub(crate) fn wake(&self, token: Token) -> Wake {
        self.transition(|word| match word.wait() {
            Some(wait) if wait.tokens() & token as u64 != 0 => {
                if word.phase() == Phase::Waiting {
                    let ready = word.without(WAIT).in_phase(Phase::Ready);
                    (Some(ready), Wake::Schedule { home: word.home() })
                } else {
                    (
                        Some(Word(word.0 + REFERENCE).without(WAIT)),
                        Wake::UnblockOsThread,
                    )
                }
            }
            // Written even if the token is there, so that its taker sees this waker's writes too.
            _ => (Some(word.with(token as u64)), Wake::Nothing),
        })
    }

    /// Notes that the thread has set its timer.
    #[inline]
    pub(crate) fn arm(&self) {
        self.transition(|word| (Some(word.with(ARMED).without(RANG)), ()));
    }

    /// Fires the thread's timer. It leaves no token: a timed wait checks that it is still armed.
    pub(crate) fn ring(&self) -> Wake {
        self.transition(|word| {
            if word.phase() == Phase::Waiting && word.wait().is_some_and(Wait::is_timed) {
                let ready = word.without(WAIT | ARMED).with(RANG).in_phase(Phase::Ready);
                (Some(ready), Wake::Schedule { home: word.home() })
            } else {
                (Some(word.without(ARMED)), Wake::Nothing)
            }
        })
    }

    /// Marks the thread as cancelled, and returns whether that is news. It still needs a wake.
    #[must_use]
    pub(crate) fn cancel(&self) -> bool {
        !self.set(CANCELLED).has(CANCELLED)
    }

    pub(crate) fn shield(&self, shielded: bool) {
        let bit = if shielded { SHIELDED } else { 0 };
        self.transition(|word| (Some(word.without(SHIELDED).with(bit)), ()));
    }

    /// Takes the token that would end `wait`, if there is one.
    #[inline(always)]
    #[must_use]
    pub(crate) fn take_token(&self, wait: Wait) -> bool {
        self.transition(|word| {
            let found = word.has(wait.tokens());
            (found.then(|| word.without(wait.tokens())), found)
        })
    }

    /// Starts a wait that blocks the OS thread, or takes a token and returns `false`.
    #[must_use]
    pub(crate) fn block(&self, wait: Wait) -> bool {
        self.transition(|word| match word.has(wait.tokens()) {
            true => (Some(word.without(wait.tokens())), false),
            false => (Some(word.waiting_for(wait)), true),
        })
    }

    /// Ends a blocking wait at its deadline.
    pub(crate) fn unblock(&self) {
        self.0.fetch_and(!WAIT, SeqCst);
    }
}
