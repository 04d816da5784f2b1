//! The list of live platform threads.

use std::ptr;
use std::sync::Arc;

use parking_lot::Mutex;
use pirn::vm::Guest;

use super::{OtherThread, State};
use crate::explore;
use crate::prelude::*;

struct Roster {
    /// Oldest first, each with whether it is a daemon.
    live: Vec<(OtherThread, bool)>,
    started: usize,
    peak: usize,
}

impl Roster {
    fn guests(&self) -> impl Iterator<Item = &OtherThread> {
        self.live.iter().map(|(guest, _)| guest)
    }

    fn non_daemons(&self) -> impl Iterator<Item = &OtherThread> {
        (self.live.iter()).filter_map(|(guest, is_daemon)| (!is_daemon).then_some(guest))
    }
}

static PLATFORM: Mutex<Roster> = Mutex::new(Roster {
    live: Vec::new(),
    started: 0,
    peak: 0,
});
static PLATFORM_CHANGED: parking_lot::Condvar = parking_lot::Condvar::new();
/// Takes its place in an exploration.
static LAST_THREAD: explore::Sleeper = explore::Sleeper::new();

/// Of platform threads.
#[derive(Clone, Copy)]
pub(crate) struct Counts {
    pub(crate) started: usize,
    pub(crate) peak: usize,
    pub(crate) live: usize,
    pub(crate) daemons: usize,
}

pub(super) fn add(guest: &OtherThread, is_daemon: bool) {
    let mut platform = PLATFORM.lock();
    platform.live.push((Arc::clone(guest), is_daemon));
    platform.started += 1;
    platform.peak = platform.peak.max(platform.live.len());
}

/// Does nothing for a virtual thread.
pub(super) fn remove(guest: &Guest<State>) {
    if guest.is_virtual {
        return;
    }
    let mut platform = PLATFORM.lock();
    platform.live.retain(|(other, _)| !ptr::eq(&**other, guest));
    if explore::is_on() && platform.non_daemons().count() <= 1 {
        LAST_THREAD.wake();
    }
    drop(platform);
    PLATFORM_CHANGED.notify_all();
}

/// The live platform threads, those of agents too.
pub(crate) fn platform_guests() -> Vec<OtherThread> {
    PLATFORM.lock().guests().cloned().collect()
}

/// Those that Java code can find.
pub(crate) fn platform_threads(thread: &JavaThread) -> Vec<Ref> {
    // A listed thread's object changes only while the world is stopped.
    PLATFORM
        .lock()
        .guests()
        .filter_map(|guest| guest.object())
        .filter(|&object| !crate::jvmti::is_agent_thread(object))
        .map(|object| thread.local(object))
        .collect()
}

/// The platform threads that are inside the world now.
pub(super) fn platform_threads_inside() -> Vec<OtherThread> {
    let platform = PLATFORM.lock();
    let inside = platform.guests().filter(|guest| guest.is_inside());
    inside.cloned().collect()
}

pub(crate) fn platform_counts() -> Counts {
    let platform = PLATFORM.lock();
    Counts {
        started: platform.started,
        peak: platform.peak,
        live: platform.live.len(),
        daemons: platform.live.len() - platform.non_daemons().count(),
    }
}

pub(crate) fn reset_peak_count() {
    let mut platform = PLATFORM.lock();
    platform.peak = platform.live.len();
}

/// Returns when every other platform thread is a daemon.
pub(crate) fn wait_for_non_daemons(thread: &JavaThread) {
    let is_other = |guest: &OtherThread| !ptr::eq(&**guest, thread.guest());
    let must_wait = |platform: &mut Roster| platform.non_daemons().any(is_other);
    thread.outside(|| {
        while explore::is_directed() && must_wait(&mut PLATFORM.lock()) {
            LAST_THREAD.wait();
        }
        PLATFORM_CHANGED.wait_while(&mut PLATFORM.lock(), must_wait)
    });
}
