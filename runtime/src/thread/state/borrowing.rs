//! Borrowing the stack, and suspension.

use super::*;

#[must_use]
pub(crate) enum Borrow {
    /// The word as it was.
    Granted(Word),
    Busy,
    Finished,
}

/// What the end of a borrow leaves to do.
#[must_use]
pub(crate) enum Return {
    Nothing,
    Schedule { home: Option<usize> },
    Finish,
}

impl State {
    /// Keeps the thread from entering `Running` until [`give_back`](Self::give_back). With
    /// `suspend`, it is suspended in the same step.
    #[inline]
    pub(crate) fn borrow(&self, suspend: bool) -> Borrow {
        let bits = if suspend {
            BORROWED | SUSPENDED
        } else {
            BORROWED
        };
        self.transition(|word| match word.phase() {
            Phase::Finished => (None, Borrow::Finished),
            _ if word.has(BORROWED) => (None, Borrow::Busy),
            _ => (Some(word.with(bits)), Borrow::Granted(word)),
        })
    }

    /// Borrows the stack only if nobody owns it.
    #[inline]
    #[must_use]
    pub(crate) fn borrow_to_evict(&self) -> bool {
        self.transition(|word| {
            let unowned = word.phase() != Phase::Running && !word.has(BORROWED);
            (unowned.then(|| word.with(BORROWED)), unowned)
        })
    }

    /// Asks the stack's owner to wake the waiters when it lets go. `false` if it has no owner.
    #[must_use]
    pub(crate) fn want(&self) -> bool {
        self.transition(|word| {
            let owned = word.phase() == Phase::Running || word.has(BORROWED);
            (owned.then(|| word.with(WANTED)), owned)
        })
    }

    /// Ends a borrow. With `resume`, it ends the suspension too.
    #[inline]
    pub(crate) fn give_back(&self, resume: bool) -> (Return, Wanted) {
        self.transition(|old| {
            let word = old.without(BORROWED | WANTED | if resume { SUSPENDED } else { 0 });
            let (word, next) = match word.phase() {
                Phase::Deferred if !word.may_run() => (word, Return::Nothing),
                Phase::Deferred if word.has(ENDED) => (word.in_phase(Phase::Ready), Return::Finish),
                Phase::Deferred => (
                    word.in_phase(Phase::Ready),
                    Return::Schedule { home: word.home() },
                ),
                _ => (word, Return::Nothing),
            };
            (Some(word), (next, Wanted::of(old)))
        })
    }

    /// Suspends a thread that has never run, and so has no view to freeze.
    pub(crate) fn suspend_unstarted(&self) {
        self.set(SUSPENDED);
    }
}
