//! What the revocations of one class of locks lead to.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use super::bias::{EPOCH, ONE_EPOCH};
use super::word::BIASED;
use crate::facade::atomic::AtomicU32;
use crate::facade::atomic::Ordering::Relaxed;
use crate::facade::{Instant, Lock};

/// No word has these low bits and an owner.
const NOT_BIASING: u32 = 0;

/// When a class's biases are revoked in bulk. A locker that gives up its own bias stops nobody, and
/// is not counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BiasPolicy {
    /// At this revocation every bias expires, and each lock goes to the next locker that enters it.
    pub rebias_at: u32,
    /// At this one biasing ends for good.
    pub disable_at: u32,
    /// This long after a bulk rebias, the count starts again from zero.
    pub decay: Duration,
}

impl Default for BiasPolicy {
    /// 20 revocations, 40, and 25 seconds.
    fn default() -> Self {
        Self {
            rebias_at: 20,
            disable_at: 40,
            decay: Duration::from_secs(25),
        }
    }
}

/// Locks that are likely to be shared in the same way, such as the objects of one class.
pub struct BiasClass {
    /// The epoch and tag of a word whose bias is in force. It changes only at a safepoint.
    pub(super) mark: AtomicU32,
    name: Cow<'static, str>,
    policy: BiasPolicy,
    history: Lock<History>,
}

#[derive(Clone, Copy, Default)]
struct History {
    revocations: u32,
    rebiased: Option<Instant>,
}

/// What a revocation does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Single,
    Rebias,
    Disable,
}

impl BiasClass {
    /// A class with the default policy. Recordings show its `name`.
    pub fn new(name: impl Into<Cow<'static, str>>) -> Self {
        Self::with_policy(name, BiasPolicy::default())
    }

    /// A class with a policy of its own.
    pub fn with_policy(name: impl Into<Cow<'static, str>>, policy: BiasPolicy) -> Self {
        Self {
            mark: AtomicU32::new(BIASED),
            name: name.into(),
            policy,
            history: Lock::new(History::default()),
        }
    }

    /// The name that it was made with.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether its locks are still given biases.
    #[inline]
    pub fn is_biasing(&self) -> bool {
        self.mark() != NOT_BIASING
    }

    #[inline(always)]
    pub(super) fn mark(&self) -> u32 {
        self.mark.load(Relaxed)
    }

    fn history_at(&self, now: Instant) -> History {
        let history = *self.history.lock();
        match history.rebiased {
            Some(then) if now.since(then) >= self.policy.decay => History::default(),
            _ => history,
        }
    }

    pub(super) fn next_step(&self, now: Instant) -> Step {
        match self.history_at(now).revocations + 1 {
            // A word that was held when biasing ended still needs a revocation of its own.
            _ if !self.is_biasing() => Step::Single,
            count if count >= self.policy.disable_at => Step::Disable,
            count if count == self.policy.rebias_at => Step::Rebias,
            _ => Step::Single,
        }
    }

    /// Counts a revocation. The world is stopped.
    pub(super) fn take(&self, step: Step, now: Instant) {
        let mut history = self.history_at(now);
        history.revocations += u32::from(self.is_biasing());
        match step {
            Step::Single => {}
            Step::Rebias => {
                history.rebiased = Some(now);
                let next = (self.mark() + ONE_EPOCH) & EPOCH | BIASED;
                self.mark.store(next, Relaxed);
            }
            Step::Disable => self.mark.store(NOT_BIASING, Relaxed),
        }
        *self.history.lock() = history;
    }
}

impl fmt::Debug for BiasClass {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("BiasClass");
        fields
            .field("name", &self.name)
            .field("biasing", &self.is_biasing())
            .finish_non_exhaustive()
    }
}
