//! Thread dumps: every thread's state and stack, and the deadlocks among them.
//!
//! | File       | Job |
//! |------------|-----|
//! | `runtimes` | the list of the process's runtimes |
//! | `capture`  | reading the threads, one at a time |
//! | `stack`    | keeping each distinct stack once, and naming its frames |
//! | `deadlock` | finding cycles, and proving them |
//! | `text`, `json` | the two ways to write a dump |
//! | `signal`   | dumping on `SIGQUIT` |

mod capture;
mod deadlock;
mod json;
mod runtimes;
mod signal;
mod stack;
mod text;

use std::cmp::Reverse;
use std::fmt;

pub use deadlock::Deadlock;
pub(crate) use runtimes::{all as all_runtimes, register, registered};
use rustc_hash::FxHashMap;
pub use signal::dump_on_sigquit;
pub use stack::{DumpedFrame, DumpedStack};

use super::{Blocker, InspectError, Inspector, State, Status};
use crate::scheduler::Carrier;
use crate::{Stats, Thread, ThreadId};

/// Dumps the caller's runtime or, on an OS thread, every runtime of the process. It starts none.
///
/// ```
/// let worker = pirn::Builder::new().name("worker").spawn(pirn::park)?;
/// let dump = pirn::dump();
/// assert!(dump.to_string().contains("'worker'"));
/// assert!(dump.deadlocks().is_empty());
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn dump() -> Dump {
    let own = Carrier::with_current(|carrier| Some(Inspector::new(carrier?.shared().arc())));
    Dump::of(own.map_or_else(runtimes::all, |own| vec![own]))
}

/// What the virtual threads of some runtimes were doing. See [`dump`](fn@crate::dump).
///
/// The threads are read one at a time while the others run on, so each entry is true of an instant
/// of its own, and a thread that starts or ends meanwhile may be missing. A [`Deadlock`], however,
/// was seen whole.
///
/// [`Display`](fmt::Display) writes a report whose length is bounded however many threads there
/// are; `{:#}` leaves nothing out. [`to_json`](Self::to_json) and [`serde::Serialize`] give the
/// whole dump to programs.
#[derive(Clone)]
pub struct Dump {
    runtimes: Vec<DumpedRuntime>,
    threads: Vec<DumpedThread>,
    stacks: Vec<DumpedStack>,
    groups: Vec<ThreadGroup>,
    deadlocks: Vec<Deadlock>,
}

/// One runtime in a [`Dump`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DumpedRuntime {
    /// Its carriers, in order.
    pub carriers: Vec<DumpedCarrier>,
    /// Its counters.
    pub stats: Stats,
}

/// One carrier in a [`Dump`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DumpedCarrier {
    /// Its place in [`Stats::carriers`].
    pub index: usize,
    /// The carrier itself.
    pub thread: Thread,
    /// What it was doing.
    pub status: Status,
    /// The virtual thread that it had mounted.
    pub mounted: Option<Thread>,
}

/// One virtual thread in a [`Dump`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DumpedThread {
    /// The thread itself, with its id and name.
    pub thread: Thread,
    /// Its runtime's place in [`Dump::runtimes`].
    pub runtime: usize,
    /// The [index](DumpedCarrier::index) of the carrier that had it mounted, or that it is bound to.
    pub carrier: Option<usize>,
    /// What it was doing.
    pub status: Status,
    /// What it was waiting for.
    pub blocker: Option<Blocker>,
    /// A place in `Dump::stacks`.
    stack: Result<usize, InspectError>,
}

/// Threads that have the same status and the same stack.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ThreadGroup {
    /// Their places in [`Dump::threads`], in order. There is at least one.
    pub members: Vec<usize>,
}

impl Dump {
    pub(crate) fn of(runtimes: Vec<Inspector>) -> Self {
        // Debug information takes more time and stack to parse than a virtual thread may have.
        crate::blocking(move || capture::take(&runtimes))
    }

    /// The runtimes, oldest first.
    pub fn runtimes(&self) -> &[DumpedRuntime] {
        &self.runtimes
    }

    /// The virtual threads, by id.
    pub fn threads(&self) -> &[DumpedThread] {
        &self.threads
    }

    /// The virtual thread that has this id.
    pub fn thread(&self, id: ThreadId) -> Option<&DumpedThread> {
        Some(&self.threads[place_of(&self.threads, id)?])
    }

    /// The stack of one of this dump's threads.
    ///
    /// # Errors
    ///
    /// [`Unreadable`](InspectError::Unreadable).
    pub fn stack(&self, thread: &DumpedThread) -> Result<&DumpedStack, InspectError> {
        thread.stack.map(|place| &self.stacks[place])
    }

    /// The groups of threads that are alike: those that were running, and then the others from the
    /// largest group down.
    pub fn groups(&self) -> &[ThreadGroup] {
        &self.groups
    }

    /// The cycles of threads that wait for each other. No thread is in two.
    pub fn deadlocks(&self) -> &[Deadlock] {
        &self.deadlocks
    }
}

impl fmt::Debug for Dump {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Dump")
            .field("threads", &self.threads.len())
            .field("deadlocks", &self.deadlocks)
            .finish_non_exhaustive()
    }
}

fn place_of(threads: &[DumpedThread], id: ThreadId) -> Option<usize> {
    threads
        .binary_search_by_key(&id, |entry| entry.thread.id())
        .ok()
}

fn group(threads: &[DumpedThread]) -> Vec<ThreadGroup> {
    let mut alike = FxHashMap::<_, Vec<usize>>::default();
    for (place, entry) in threads.iter().enumerate() {
        let key = (entry.status, entry.stack.ok());
        alike.entry(key).or_default().push(place);
    }
    let mut groups: Vec<_> = alike
        .into_values()
        .map(|members| ThreadGroup { members })
        .collect();
    groups.sort_unstable_by_key(|ThreadGroup { members }| {
        let running = threads[members[0]].status.state == State::Running;
        (Reverse((running, members.len())), members[0])
    });
    groups
}

/// The name of a state, in text and in JSON.
fn state_name(state: State) -> &'static str {
    match state {
        State::New => "new",
        State::Runnable => "runnable",
        State::Mounting => "mounting",
        State::Running => "running",
        State::Unmounting => "unmounting",
        State::Waiting { .. } => "waiting",
        State::Carrying => "carrying",
        State::Idle => "idle",
        State::Finished => "finished",
    }
}
