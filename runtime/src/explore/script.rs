//! What decides one run, and what came of it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Cause, Failure};

/// Everything that decides one run. As text it is a replay token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    pub(super) seed: u64,
    pub(super) plan: Plan,
    pub(super) limits: Limits,
    /// Whether the run is put into words, which is slow.
    pub(super) is_told: bool,
    /// How the run went when it failed, if that is known.
    pub(super) expected: Option<Trace>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Limits {
    pub(super) max_steps: u64,
    pub(super) max_stall: Duration,
}

/// How choices are made. The *usual* choice lets a thread run until it waits or yields, then takes
/// the one that has been ready longest, and lets no timeout come early.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Plan {
    Random,
    /// `length` is about how many choices a run has.
    Pct {
        depth: u32,
        length: u64,
    },
    /// The rank of each of the first choices, where the usual one is 0. The rest are usual.
    Ranks(Vec<u32>),
    /// All choices but these are usual.
    Detours(Vec<Detour>),
}

impl Plan {
    pub(super) const USUAL: Self = Self::Detours(Vec::new());
}

/// A place in a run. It counts one thread's own moments, so it mostly stays the same place when an
/// earlier detour is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Moment {
    pub(super) thread: u32,
    pub(super) count: u64,
}

/// A choice other than the usual one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Detour {
    pub(super) moment: Moment,
    /// A thread's number, the clock's, or the index of a waiter or of a select's arm.
    pub(super) pick: u32,
}

/// One choice of an exhaustive search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Fork {
    pub(super) rank: u32,
    pub(super) count: u32,
    /// The ranks from this one on are preemptions.
    pub(super) free: u32,
}

/// Tells one run from another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Trace {
    pub(super) steps: u64,
    pub(super) hash: u32,
}

/// What went wrong in a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    pub(super) cause: Cause,
    pub(super) origin: String,
    pub(super) message: String,
}

impl Fault {
    /// A fault that `message` tells the user of.
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self {
            cause,
            origin: String::new(),
            message: message.into(),
        }
    }

    /// Says where it arose. A shorter schedule counts only if it has the same cause and origin.
    #[must_use]
    pub fn at(self, origin: impl Into<String>) -> Self {
        Self {
            origin: origin.into(),
            ..self
        }
    }
}

/// What came of a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub(super) fault: Option<Fault>,
    /// `None` if the run was cut off from outside.
    pub(super) trace: Option<Trace>,
    /// How many times there was more than one way to go on.
    pub(super) choices: u64,
    /// Only of a run that failed.
    pub(super) detours: Vec<Detour>,
    /// Only under [`Plan::Ranks`].
    pub(super) forks: Vec<Fork>,
    /// A choice was forced, for fairness.
    pub(super) was_forced: bool,
    pub(super) story: String,
}

impl Outcome {
    /// The outcome of a run that never reported its own, as when its process has died.
    pub fn cut_off(fault: Fault) -> Self {
        Self {
            fault: Some(fault),
            ..Self::default()
        }
    }

    /// What went wrong, if anything.
    pub fn cause(&self) -> Option<Cause> {
        self.fault.as_ref().map(|fault| fault.cause)
    }

    /// The outcome as bytes, for another process of the same program.
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("it has no maps")
    }

    /// The reverse of [`to_bytes`](Self::to_bytes). `None` if the bytes are not all there.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok()
    }

    pub(super) fn fails_like(&self, other: &Self) -> bool {
        let pair = self.fault.as_ref().zip(other.fault.as_ref());
        self.trace.is_some()
            && pair.is_some_and(|(one, two)| one.cause == two.cause && one.origin == two.origin)
    }
}

impl Script {
    /// What a VM's own random numbers should follow.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Whether this is the run that the user is shown, whose output is wanted.
    pub fn is_told(&self) -> bool {
        self.is_told
    }

    pub(super) fn with_detours(&self, detours: Vec<Detour>) -> Self {
        Self {
            plan: Plan::Detours(detours),
            ..*self
        }
    }

    /// Judges the replay of a token, which has either failed as it did before, or is stale.
    pub fn judge(&self, outcome: Outcome) -> Failure {
        let is_same = self.expected.is_none() || self.expected == outcome.trace;
        let instead = match outcome.fault {
            Some(fault) if is_same => {
                return Failure::new(fault).told(outcome.story).replayed_by(self);
            }
            Some(fault) => format!("Instead, {}", fault.message),
            None => "This one run did not fail, which says nothing of the others.".to_owned(),
        };
        Failure::new(Fault::new(
            Cause::StaleToken,
            format!(
                "the replay token is stale: the program no longer goes as it did when the token \
                 was made. Explore it again.\n{instead}"
            ),
        ))
    }
}
