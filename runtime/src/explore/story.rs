//! A run in words.

use std::fmt::Write;

use super::script::Script;
use crate::inspect::WaitReason;

/// The step between a mutex's lock and its unlock, at which another thread can find it locked.
pub(crate) const HOLDS_THE_MUTEX: &str = "goes on with the mutex";

/// So many steps at each end of a run are looked into.
const WATCHED_STEPS: u64 = 2_000;

/// So many lines at each end of a story are shown.
const FIRST_LINES: usize = 30;
const LAST_LINES: usize = 50;

/// So many of the threads that are left are listed.
pub(super) const LISTED_THREADS: usize = 20;

#[derive(PartialEq, Eq)]
pub(super) struct Line {
    pub(super) who: String,
    pub(super) what: String,
    pub(super) site: String,
}

pub(super) struct Story {
    /// The step from which the end of the run is watched.
    ending: u64,
    /// Each with how many times in a row it happened. `None` stands for lines that are left out.
    lines: Vec<Option<(Line, u64)>>,
    left: Vec<Line>,
    unlisted: usize,
}

impl Story {
    pub(super) fn new(script: &Script) -> Self {
        let steps = script.expected.map_or(u64::MAX, |trace| trace.steps);
        Self {
            ending: steps.saturating_sub(WATCHED_STEPS),
            lines: Vec::new(),
            left: Vec::new(),
            unlisted: 0,
        }
    }

    pub(super) fn watches(&self, step: u64) -> bool {
        let is_near = |start: u64| {
            step.checked_sub(start)
                .is_some_and(|it| it <= WATCHED_STEPS)
        };
        is_near(0) || is_near(self.ending)
    }

    pub(super) fn add(&mut self, step: u64, line: impl FnOnce() -> Line) {
        match (self.watches(step).then(line), self.lines.last_mut()) {
            (None, Some(None)) => {}
            (Some(line), Some(Some((last, count)))) if line == *last => *count += 1,
            (Some(line), Some(Some((last, _))))
                if line.what == HOLDS_THE_MUTEX && line.who == last.who => {}
            (line, _) => self.lines.push(line.map(|line| (line, 1))),
        }
    }

    /// Lists the threads that have not ended, apart from `unlisted` more.
    pub(super) fn leave(&mut self, left: Vec<Line>, unlisted: usize) {
        (self.left, self.unlisted) = (left, unlisted);
    }

    pub(super) fn tell(mut self) -> String {
        if self.lines.len() > FIRST_LINES + LAST_LINES {
            let middle = FIRST_LINES..self.lines.len() - LAST_LINES;
            self.lines.splice(middle, [None]);
        }
        let all = || {
            let told = self.lines.iter().flatten().map(|(line, _)| line);
            told.chain(&self.left)
        };
        let width = |part: fn(&Line) -> &String| {
            let widths = all().map(|line| part(line).chars().count());
            widths.max().unwrap_or(0)
        };
        let (names, actions) = (width(|line| &line.who), width(|line| &line.what));
        let row = |Line { who, what, site }: &Line| {
            let row = format!("  {who:names$}  {what:actions$}  {site}");
            row.trim_end().to_owned()
        };
        let mut text = String::new();
        if !self.lines.is_empty() {
            text.push_str("The schedule:\n");
        }
        for line in &self.lines {
            _ = match line {
                Some((line, 1)) => writeln!(text, "{}", row(line)),
                Some((line, count)) => writeln!(text, "{}  ({count} steps)", row(line)),
                None => writeln!(text, "  ..."),
            };
        }
        if !self.left.is_empty() {
            text.push_str("The threads that are left:\n");
        }
        for line in &self.left {
            _ = writeln!(text, "{}", row(line));
        }
        if self.unlisted > 0 {
            _ = writeln!(text, "  and {} more", self.unlisted);
        }
        text
    }
}

/// What a thread does that waits for `reason`.
pub(super) fn waiting(reason: WaitReason) -> &'static str {
    match reason {
        WaitReason::Park => "parks",
        WaitReason::Sleep => "sleeps",
        WaitReason::Join => "waits for a thread",
        WaitReason::Scope => "waits for its scope",
        WaitReason::Mutex => "waits for a mutex",
        WaitReason::RwLock => "waits for a RwLock",
        WaitReason::Condvar | WaitReason::MonitorWait => "waits to be notified",
        WaitReason::Semaphore => "waits for a permit",
        WaitReason::Barrier => "waits at a barrier",
        WaitReason::Once => "waits for an initialiser",
        WaitReason::Send => "waits to send",
        WaitReason::Receive => "waits to receive",
        WaitReason::Select => "waits in a select",
        WaitReason::Future => "waits for a future",
        WaitReason::MonitorEnter => "waits for a monitor",
        WaitReason::Readiness | WaitReason::Read | WaitReason::Write | WaitReason::Blocking => {
            "waits for I/O"
        }
    }
}
