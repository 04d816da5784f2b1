//! Atomics, cells, locks, queues, parking, thread-locals and time. Everything concurrent comes
//! through here, so that `--cfg loom` checks the code that ships.

use std::ops::Add;
use std::time::Duration;

#[cfg(not(loom))]
mod asymmetric;
#[cfg_attr(loom, path = "model.rs")]
#[cfg_attr(not(loom), path = "real.rs")]
mod backend;
#[cfg(not(loom))]
mod spin_lock;

pub(crate) use backend::*;
#[cfg(loom)]
pub use backend::{advance_clock, begin_model_run};

/// Atomics for statistics and heuristics, which no protocol relies on. Loom does not see them, and
/// so spends no runs on their stale values.
pub(crate) mod hint {
    pub(crate) use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize};
}

/// A point on the monotonic clock, in nanoseconds, so that it fits an atomic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Instant(pub(crate) u64);

impl Instant {
    pub(crate) const NEVER: Self = Self(u64::MAX);

    pub(crate) fn now() -> Self {
        crate::explore::virtual_now().unwrap_or_else(|| Self(backend::monotonic_nanos()))
    }

    pub(crate) fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    /// Saturates at [`Instant::NEVER`].
    fn add(self, duration: Duration) -> Self {
        Self(
            self.0
                .saturating_add(duration.as_nanos().try_into().unwrap_or(u64::MAX)),
        )
    }
}

/// Lets the other hardware threads get on, for some tens of nanoseconds a pause.
#[inline]
pub(crate) fn spin_for(pauses: u32) {
    (0..pauses).for_each(|_| spin_loop());
}

/// Repeats a steal that lost a race, until it has an answer.
#[inline]
pub(crate) fn settle<T>(mut steal: impl FnMut() -> Steal<T>) -> Option<T> {
    loop {
        match steal() {
            Steal::Retry => spin_loop(),
            outcome => return outcome.success(),
        }
    }
}
