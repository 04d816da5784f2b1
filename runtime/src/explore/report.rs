//! What the user is told.

use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::ops::Range;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Strategy;
use super::script::{Fault, Script};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// An exploration in which no schedule failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// How many schedules were run.
    pub schedules: u64,
    /// Whether those are all there are, within the bound of an [exhaustive](Strategy::Exhaustive)
    /// search. It is false if a thread was made to give way, as one that spins is.
    pub is_complete: bool,
    pub(super) strategy: Strategy,
    pub(super) seeds: Range<u64>,
    pub(super) max_stall: Duration,
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, strategy) = (self.schedules, self.strategy);
        let noun = if count == 1 { "schedule" } else { "schedules" };
        write!(formatter, "{count} {noun} passed ({strategy}")?;
        if !matches!(strategy, Strategy::Exhaustive { .. }) {
            write!(formatter, ", seeds {:?}", self.seeds)?;
        }
        let extent = match strategy {
            _ if !self.is_complete => "not complete",
            Strategy::Exhaustive { preemptions: None } => "complete",
            _ => "complete within its bound",
        };
        write!(
            formatter,
            "). The search is {extent}. It covers sequentially consistent runs only, in which \
             timeouts come up to {:?} early.",
            self.max_stall
        )
    }
}

/// Why an exploration failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Cause {
    /// A thread ended with a panic, or in a VM with an exception.
    Panic,
    /// A VM's program exited with a status other than zero, or its process died.
    Exit,
    /// Every thread that is left waits, with no timeout.
    Deadlock,
    /// The threads took [too many steps](super::Explorer::max_steps).
    Livelock,
    /// The program did what no schedule controls, such as real I/O.
    Uncontrolled,
    /// A replay token is malformed, or is not this program's.
    StaleToken,
    /// The exploration could not start.
    Setup,
}

/// An exploration that failed. It displays as the fault, and the schedule that led to it.
#[derive(Clone, PartialEq, Eq)]
pub struct Failure {
    cause: Cause,
    message: String,
    story: String,
    token: Option<String>,
    schedules: u64,
}

impl Failure {
    pub(super) fn new(fault: Fault) -> Self {
        Self {
            cause: fault.cause,
            message: fault.message,
            story: String::new(),
            token: None,
            schedules: 0,
        }
    }

    pub(super) fn told(self, story: String) -> Self {
        Self { story, ..self }
    }

    pub(super) fn replayed_by(self, script: &Script) -> Self {
        Self {
            token: Some(script.to_string()),
            ..self
        }
    }

    pub(super) fn after(self, schedules: u64) -> Self {
        Self { schedules, ..self }
    }

    /// What kind of failure it is.
    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// What [`Explorer::replay`](super::Explorer::replay) takes, if a schedule is to blame.
    pub fn token(&self) -> Option<&str> {
        self.token.as_deref()
    }

    /// How many schedules were run, with the one that failed. A replay counts none.
    pub fn schedules(&self) -> u64 {
        self.schedules
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.schedules > 0 {
            write!(formatter, "schedule {} failed: ", self.schedules)?;
        }
        formatter.write_str(self.message.trim_end())?;
        match self.story.trim_end() {
            "" => Ok(()),
            story => write!(formatter, "\n\n{story}"),
        }
    }
}

/// As `Display`, with the token, since `unwrap` and a test's `?` show this.
impl fmt::Debug for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{self}")?;
        self.token
            .iter()
            .try_for_each(|token| write!(formatter, "\n\nTo replay it, set PIRN_REPLAY={token}"))
    }
}

impl std::error::Error for Failure {}

/// A line that keeps the count, if standard error is a terminal.
pub(super) struct Progress {
    /// When the line is next written.
    due: Option<Instant>,
    is_shown: bool,
}

impl Progress {
    pub(super) fn new() -> Self {
        let is_wanted = io::stderr().is_terminal();
        Self {
            due: is_wanted.then(|| Instant::now() + PROGRESS_INTERVAL),
            is_shown: false,
        }
    }

    pub(super) fn show(&mut self, line: fmt::Arguments<'_>) {
        if self.due.is_some_and(|due| Instant::now() >= due) {
            (self.due, self.is_shown) = (Some(Instant::now() + PROGRESS_INTERVAL), true);
            // Not `eprint!`, which a test harness would hold back.
            _ = write!(io::stderr(), "\r{line}\x1b[K");
        }
    }

    pub(super) fn clear(&mut self) {
        if std::mem::take(&mut self.is_shown) {
            _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}
