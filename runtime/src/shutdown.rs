//! Stopping a runtime: cancel, wait, and leave behind what does not finish.

use std::time::Duration;
use std::{fmt, mem};

use crate::facade::atomic::Ordering::{Relaxed, SeqCst};
use crate::facade::atomic::fence;
use crate::facade::{Instant, MODEL, OsThread, OsThreadBuilder, join_within, yield_os_thread};
use crate::runtime::Handle;
use crate::scheduler::{Carrier, Signal};
use crate::thread::{Thread, abandon, sleep};

const FIRST_PAUSE: Duration = Duration::from_micros(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(2);

/// How long a carrier with no threads gets to exit. Only a thread-local's destructor can need it.
pub(crate) const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

/// How many stragglers a message names.
const NAMED: usize = 10;

/// The threads that had not finished when a [shutdown](crate::Runtime::shutdown) returned.
#[derive(Clone, Debug)]
pub struct Stragglers(Vec<Thread>);

impl Stragglers {
    /// The threads, by id.
    pub fn threads(&self) -> &[Thread] {
        &self.0
    }
}

impl fmt::Display for Stragglers {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("these virtual threads did not finish:")?;
        self.0
            .iter()
            .take(NAMED)
            .try_for_each(|thread| write!(formatter, " {thread}"))?;
        match self.0.len().saturating_sub(NAMED) {
            0 => Ok(()),
            more => write!(formatter, " and {more} more"),
        }
    }
}

impl std::error::Error for Stragglers {}

/// What [`join`](crate::JoinHandle::join) fails with if the thread's runtime shut down without it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the thread's runtime shut down before it finished")]
pub struct Abandoned;

pub(crate) fn run(
    runtime: &Handle,
    os_threads: Vec<OsThread<()>>,
    timeout: Duration,
) -> Result<(), Stragglers> {
    cancel(runtime);
    if !Carrier::with_current(|carrier| carrier.is_some_and(|carrier| runtime.has(carrier))) {
        return wait_and_stop(runtime, os_threads, timeout);
    }
    let (left, runtime) = (runtime.inspector().threads(), runtime.clone());
    // If no OS thread can be had, the carriers run on with nobody to stop them.
    _ = OsThreadBuilder::new().spawn(move || _ = wait_and_stop(&runtime, os_threads, timeout));
    Err(Stragglers(left))
}

fn cancel(runtime: &Handle) {
    let (shared, inspector) = (runtime.shared(), runtime.inspector());
    shared.close();
    shared.cancelled.store(true, Relaxed);
    // A thread that the scan below misses is new, and sees the flag: it is queued behind a fence too.
    fence(SeqCst);
    inspector.resume_list(&inspector.carriers());
    if !shared.is_quiet() {
        inspector.resume_all(&[]);
        shared.threads().for_each(|thread| thread.cancel());
    }
}

fn wait_and_stop(
    runtime: &Handle,
    os_threads: Vec<OsThread<()>>,
    timeout: Duration,
) -> Result<(), Stragglers> {
    let shared = runtime.shared();
    let (deadline, mut pause) = (Instant::now() + timeout, FIRST_PAUSE);
    while !shared.is_quiet() && Instant::now() < deadline {
        if MODEL {
            yield_os_thread()
        } else {
            sleep(pause)
        }
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
    shared
        .posts
        .iter()
        .for_each(|post| post.signal(Signal::Stop));
    shared.bell.stop();
    let left = if shared.is_quiet() {
        Vec::new()
    } else {
        runtime.inspector().threads()
    };
    if left.is_empty() && shared.is_quiet() {
        os_threads
            .into_iter()
            .for_each(|thread| join_within(thread, EXIT_TIMEOUT));
        return Ok(());
    }
    // Rule 5 of the record.
    mem::forget(runtime.clone());
    left.iter().for_each(abandon);
    let stragglers = Stragglers(left);
    tracing::warn!(target: "pirn", "at shutdown, {stragglers}");
    Err(stragglers)
}
