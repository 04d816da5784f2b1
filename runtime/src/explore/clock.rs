//! When virtual time may pass.
//!
//! Steps take no time. When every thread waits, the clock skips to the next deadline. It may also
//! skip there while threads are ready, as if they had stalled, but only so far: otherwise no program
//! could use a timeout as a safety net. A thread that spins until a sleeper wakes must not stop the
//! clock for ever, so after many steps it skips regardless.

use std::time::Duration;

use super::director::FAIR_STEPS;
use super::script::Limits;
use crate::facade::Instant;

/// Each seed starts at a time between this and twice this, some 13 to 26 days.
const EARLIEST_START: u64 = 1 << 50;

/// Earlier than any run starts.
pub(super) const BEFORE_ANY_RUN: Instant = Instant(EARLIEST_START / 2);

/// What a program's look at the time takes, so that a loop which waits for a time ends.
pub(super) const TICK: Duration = Duration::from_micros(1);

pub(super) fn start_of(seed: u64) -> Instant {
    Instant(EARLIEST_START + fastrand::Rng::with_seed(!seed).u64(..EARLIEST_START))
}

/// Whether the clock skips to a deadline while threads are ready.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Skip {
    MayNot,
    May,
    Must,
}

pub(super) struct Clock {
    max_stall: Duration,
    stall_left: Duration,
    /// After so many steps with a deadline ahead, the threads are taken to spin.
    spin_steps: u64,
    is_spinning: bool,
    /// The last step at which it skipped, or had no deadline to skip to.
    still_since: u64,
    /// How often every thread has waited.
    pub(super) idle_count: u64,
}

impl Clock {
    pub(super) fn new(limits: Limits) -> Self {
        Self {
            max_stall: limits.max_stall,
            stall_left: limits.max_stall,
            spin_steps: limits.max_steps / 10,
            is_spinning: false,
            still_since: 0,
            idle_count: 0,
        }
    }

    /// `distance` is that of the next deadline, if there is one.
    pub(super) fn may_skip(&mut self, distance: Option<Duration>, step: u64) -> Skip {
        let Some(distance) = distance else {
            self.still_since = step;
            return Skip::MayNot;
        };
        let (still, is_near) = (step - self.still_since, distance <= self.stall_left);
        self.is_spinning |= still >= self.spin_steps;
        match () {
            () if still >= FAIR_STEPS && (is_near || self.is_spinning) => Skip::Must,
            () if is_near => Skip::May,
            () => Skip::MayNot,
        }
    }

    pub(super) fn stall(&mut self, distance: Duration, step: u64) {
        self.stall_left = self.stall_left.saturating_sub(distance);
        self.still_since = step;
    }

    pub(super) fn idle(&mut self, step: u64) {
        (self.stall_left, self.is_spinning) = (self.max_stall, false);
        self.still_since = step;
        self.idle_count += 1;
    }
}
