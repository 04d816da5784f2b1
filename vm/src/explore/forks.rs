//! A copy of the booted VM for each schedule.
//!
//! The program's threads are all on the carrier, which is the OS thread that forks, so a child has
//! every one of them. It lacks the collector's, which it starts again if it needs them.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use pirn::explore::Cause;
use pirn::explore::host::{Fault, Outcome};

use crate::os::{self, Child};
use crate::{boot, collector};

pub(super) struct Forks {
    patience: Duration,
    nowhere: File,
    /// It has reported. The kernel takes it apart while the next one runs.
    last: Option<Child>,
}

/// A child's line to its parent.
pub(super) struct Parent(UnixStream);

impl Parent {
    pub(super) fn report(&self, outcome: &Outcome) -> ! {
        // These fail only if the parent has gone.
        _ = (&self.0).write_all(&outcome.to_bytes());
        _ = self.0.shutdown(Shutdown::Write);
        os::exit_at_once()
    }
}

impl Forks {
    /// The caller is outside the world, and no other thread runs Java code.
    pub(super) fn new(patience: Duration) -> Self {
        collector::dismiss_threads();
        let nowhere = File::create("/dev/null");
        Self {
            patience,
            nowhere: nowhere.unwrap_or_else(|error| boot::fail(format_args!("/dev/null: {error}"))),
            last: None,
        }
    }

    /// Calls `play` in a child, which ends by reporting. Its output is dropped unless it `is_shown`.
    pub(super) fn run(&mut self, is_shown: bool, play: impl FnOnce(Parent)) -> Outcome {
        self.try_run(is_shown, play).unwrap_or_else(|error| {
            let message = format!("there is no process to run it in: {error}");
            Outcome::cut_off(Fault::new(Cause::Setup, message))
        })
    }

    fn try_run(&mut self, is_shown: bool, play: impl FnOnce(Parent)) -> io::Result<Outcome> {
        // A socket, because a pipe has no read timeout.
        let (mut ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(self.patience))?;
        // SAFETY: the only other OS thread is the launcher's, which is parked.
        let Some(child) = (unsafe { os::fork() })? else {
            if !is_shown {
                os::redirect_output(&self.nowhere);
            }
            play(Parent(theirs));
            unreachable!("a child ends by reporting")
        };
        drop(theirs);
        self.last.take().map(Child::wait);
        let mut bytes = Vec::new();
        let is_late =
            (ours.read_to_end(&mut bytes)).is_err_and(|it| it.kind() == ErrorKind::WouldBlock);
        if let Some(outcome) = Outcome::from_bytes(&bytes) {
            self.last = Some(child);
            return Ok(outcome);
        }
        Ok(Outcome::cut_off(if is_late {
            child.kill();
            let message = format!(
                "it has not ended after {:?} (-XX:ExplorePatience). A thread loops without a step, \
                 or blocks in native code.",
                self.patience
            );
            Fault::new(Cause::Uncontrolled, message)
        } else {
            let message = format!("its process ended with {}", child.wait());
            Fault::new(Cause::Exit, message)
        }))
    }
}

impl Drop for Forks {
    fn drop(&mut self) {
        self.last.take().map(Child::wait);
    }
}
