//! What may end a wait early.

use std::io;
use std::time::Duration;

use super::Cancelled;
use super::record::Record;
use crate::facade::Instant;

/// Packed, since each waiting thread has one in its frames.
#[derive(Clone, Copy)]
#[repr(Rust, packed)]
pub(crate) struct Limit {
    pub(crate) deadline: Instant,
    pub(crate) cancellable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GaveUp {
    TimedOut,
    Cancelled,
}

impl Limit {
    pub(crate) const NONE: Self = Self {
        deadline: Instant::NEVER,
        cancellable: false,
    };
    pub(crate) const CANCELLABLE: Self = Self {
        cancellable: true,
        ..Self::NONE
    };

    #[inline]
    pub(crate) fn within(self, timeout: Duration) -> Self {
        Self {
            deadline: Instant::now() + timeout,
            ..self
        }
    }

    #[inline]
    pub(crate) fn within_opt(self, timeout: Option<Duration>) -> Self {
        timeout.map_or(self, |timeout| self.within(timeout))
    }

    pub(crate) fn until(self, deadline: std::time::Instant) -> Self {
        self.within(deadline.saturating_duration_since(crate::now()))
    }

    /// `caller` is the calling thread.
    #[inline(always)]
    pub(crate) fn check_cancelled(self, caller: &Record) -> Result<(), GaveUp> {
        if self.cancellable && caller.state.load().is_cancelled() {
            Err(GaveUp::Cancelled)
        } else {
            Ok(())
        }
    }
}

impl From<GaveUp> for io::Error {
    fn from(cause: GaveUp) -> Self {
        match cause {
            GaveUp::TimedOut => io::ErrorKind::TimedOut.into(),
            GaveUp::Cancelled => Cancelled.into(),
        }
    }
}
