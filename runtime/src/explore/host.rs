//! Exploring the program of a virtual machine.
//!
//! A VM [starts](start) on the carrier of an exploration, and [spawns](crate::spawn) every thread
//! of its program there. Once it is up, it makes a copy of itself for each script that
//! [`Explorer::drive`](super::Explorer::drive) hands it, as by a fork. The copy [begins](begin) the
//! script, runs the program with a [`step`] before each action that other threads can see, and
//! reports the [outcome](end).
//!
//! Waits and yields change threads too, but this crate's locks and atomics are no steps here, so
//! the VM may use them for its own ends. A pinned thread that waits holds up the whole run and its
//! clock, which is how a debugger can stop a replay without changing it.

use std::io;
use std::time::Duration;

use super::clock::TICK;
use super::director::Step;
pub use super::script::{Fault, Outcome, Script};
use super::stage::{Stage, Steps};
use crate::{Runtime, Thread, ThreadId};

/// What a story says of a thread that has stopped.
#[derive(Clone, Debug, Default)]
pub struct Place {
    /// The thread's name. It is numbered if it has none.
    pub name: Option<String>,
    /// What it is about to do, or how it waits, if that can be said better than the runtime would.
    pub action: Option<String>,
    /// Where it is in the program's source.
    pub site: Option<String>,
    /// Who holds the lock that it waits for.
    pub holder: Option<ThreadId>,
}

/// What an exploration asks of a VM.
pub trait Host {
    /// Describes `thread`, which is unmounted: before a step, or in a wait. It is called on the
    /// carrier, and only in a run that [is told](Script::is_told).
    fn place(&self, thread: &Thread, is_waiting: bool) -> Place;
}

/// Starts the carrier, with stacks of `stack_size` bytes, and on it `main` as the first thread.
/// Until a script begins, every choice is the usual one.
///
/// The carrier calls `stopped` when every thread has ended, or a deadlock, a livelock or a fault
/// has ended the run.
///
/// # Errors
///
/// As for [`RuntimeBuilder::build`](crate::RuntimeBuilder::build).
pub fn start(
    host: impl Host + Send + 'static,
    stack_size: usize,
    main: impl FnOnce() + Send + 'static,
    stopped: impl FnOnce(Outcome) + Send + 'static,
) -> io::Result<()> {
    let builder = Runtime::builder().stack_size(stack_size);
    let opened = Stage::open(builder, Steps::Hosts, host, |stage, carrier| {
        drop(crate::spawn(main));
        stage.play(carrier);
        stopped(stage.take_outcome());
    });
    opened.map(drop)
}

/// Whether the caller is on the carrier of an exploration.
#[inline]
pub fn is_directed() -> bool {
    super::is_directed()
}

/// Follows `script` from here on. The other threads are taken for the VM's own: they should be
/// waiting, their present timeouts never come, and a deadlock's story does not list them.
///
/// # Panics
///
/// If the caller is not a thread of an exploration.
pub fn begin(script: &Script) {
    let begun = Stage::with(|stage, carrier| {
        Stage::ask(|director| director.begin_from_here(carrier, script))?;
        stage.set_clock(script);
        Some(())
    });
    begun.expect("only a thread of an exploration can begin a script");
}

/// Lets other threads go first, if the schedule says so. `mark` stands for the place in the
/// program, and helps to tell a stale token. It does nothing on a pinned thread, or on one that is
/// not being explored.
#[inline]
pub fn step(mark: u32) {
    Stage::with(move |stage, carrier| {
        let text = "goes on";
        stage.stop_before(carrier, Step { text, mark });
        Some(())
    });
}

/// Fixes the outcome of the run, unless a fault has done so. After a [panic](super::Cause::Panic)
/// the threads may go on for a while. After any other, the run ends when the caller next stops.
pub fn fail(fault: Fault) {
    Stage::ask(|director| _ = director.conclude(Some(fault)));
}

/// Ends the run, and returns its outcome if the caller is a thread of an exploration.
pub fn end() -> Option<Outcome> {
    Stage::ask(|director| director.conclude(None).clone())
}

/// The virtual clock, if the caller is on the carrier of an exploration. Where it starts follows
/// the seed. A look that `takes_time` moves it on a little, so that a loop which waits for a time
/// ends.
#[inline]
pub fn clock(takes_time: impl FnOnce() -> bool) -> Option<Duration> {
    Stage::with(|stage, _| {
        if takes_time() {
            stage.pass(TICK);
        }
        Some(Duration::from_nanos(stage.now().0))
    })
}
