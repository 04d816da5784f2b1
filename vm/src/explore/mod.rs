//! `-XX:ExploreSchedules` and `-XX:ReplaySchedule`: the VM as a [host].
//!
//! | File | Job |
//! |---|---|
//! | `session` | from the start of the carrier to the verdict |
//! | `forks` | a copy of the booted VM for each schedule |
//! | `warm_up` | doing before the fork what every schedule would do |
//! | `steps` | where threads may change over |
//! | `machinery` | the JDK's code in which they do not |
//! | `outside` | the clocks, hashes and I/O that a schedule must control or refuse |
//! | `places` | what a story says of a thread |
//!
//! Every thread of the program, platform or virtual, is a thread of one carrier. An agent's threads
//! and the collector's keep their OS threads, and take no part.
//!
//! A replay must take the same steps as the run that made its token, with or without a debugger.
//! So both warm up alike, no step depends on when a collection comes, and a thread that a debugger
//! stops keeps the carrier.

mod forks;
mod machinery;
mod outside;
mod places;
mod session;
mod steps;
mod warm_up;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use outside::{check_native, hash_seed, monotonic_time, wall_time};
use parking_lot::Mutex;
use pirn::explore::host;
pub(crate) use session::{exit_code, note_uncaught, run, runtime, start};
pub(crate) use steps::{step, step_at_entry, step_before, step_before_end};

/// It is set before any Java code is translated.
static IS_ON: AtomicBool = AtomicBool::new(false);

/// The program is running under a script, and nothing has failed yet.
static IS_PLAYING: AtomicBool = AtomicBool::new(false);

/// Whether the VM explores or replays. Its code then has steps in it.
#[inline]
pub(crate) fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Whether the caller is one of the threads that the schedule controls.
#[inline]
pub(crate) fn is_directed() -> bool {
    is_on() && host::is_directed()
}

#[inline]
fn is_playing() -> bool {
    IS_PLAYING.load(Relaxed) && host::is_directed()
}

/// Calls `wait`. In a replay no other thread runs meanwhile, and no time passes.
pub(crate) fn holding_its_turn(wait: impl FnOnce()) {
    if !is_directed() {
        return wait();
    }
    pirn::vm::pin();
    wait();
    pirn::vm::unpin();
}

/// Stands in for a condition variable that would block the carrier. One thread waits in it.
pub(crate) struct Sleeper(Mutex<Option<pirn::Thread>>);

impl Sleeper {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// The caller is directed and outside the world. It may return early.
    pub(crate) fn wait(&self) {
        *self.0.lock() = Some(pirn::current());
        pirn::park();
    }

    /// Does nothing unless the caller is directed, since it would come at no fixed point.
    #[inline]
    pub(crate) fn wake(&self) {
        if is_directed() {
            self.0.lock().take().iter().for_each(pirn::vm::unpark);
        }
    }
}
