//! An OS thread that visits the monitors at which contenders are queued behind an heir.
//!
//! If the heir cannot run, and nobody else uses the monitor, no thread is left to notice. Giving the
//! next contender a timeout would not do: that one may be unable to run too, and a wait that has a
//! deadline is never part of a deadlock in a dump. Nor would a runtime's watchdog, since one monitor
//! serves threads of any runtime, or of none.
//!
//! The thread starts when it is first needed, and sleeps while its list is empty.

use std::time::Duration;
use std::{mem, thread};

use super::inflated::Monitor;
use crate::facade::{Lock, MODEL, global};

/// Longer than a time slice, for which an heir may have to wait on its waker's carrier.
const INTERVAL: Duration = Duration::from_millis(5);

global! {
    static PATROL: Lock<Patrol> = Lock::new(Patrol { monitors: Vec::new(), thread: Life::Unstarted });
}

struct Patrol {
    monitors: Vec<Monitor>,
    thread: Life,
}

enum Life {
    Unstarted,
    Awake,
    Asleep(thread::Thread),
}

#[cold]
pub(super) fn add(monitor: Monitor) {
    let mut patrol = PATROL.lock();
    patrol.monitors.push(monitor);
    let life = mem::replace(&mut patrol.thread, Life::Awake);
    drop(patrol);
    match life {
        Life::Unstarted if !MODEL => start(),
        Life::Unstarted | Life::Awake => {}
        Life::Asleep(thread) => thread.unpark(),
    }
}

fn start() {
    let builder = thread::Builder::new().name("pirn-monitors".into());
    if let Err(error) = builder.spawn(run) {
        tracing::warn!(target: "pirn", %error, "the thread that patrols monitors could not start");
        PATROL.lock().thread = Life::Unstarted;
    }
}

fn run() {
    loop {
        thread::sleep(INTERVAL);
        patrol_monitors();
        let mut patrol = PATROL.lock();
        if patrol.monitors.is_empty() {
            patrol.thread = Life::Asleep(thread::current());
            drop(patrol);
            thread::park();
        }
    }
}

/// Makes one round of the patrol that passes over late contenders. A model has no thread for that.
#[cfg_attr(not(loom), expect(unreachable_pub))]
pub fn patrol_monitors() {
    let mut monitors = mem::take(&mut PATROL.lock().monitors);
    monitors.retain(|monitor| monitor.lock().patrol());
    PATROL.lock().monitors.append(&mut monitors);
}
