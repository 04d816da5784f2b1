//! The runtimes of the process, for a dump that is asked for from outside all of them.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::inspect::Inspector;
use crate::scheduler::Shared;

/// No protocol relies on this list, so it bypasses the facade.
static RUNTIMES: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

pub(crate) fn register(runtime: &Arc<Shared>) {
    let mut runtimes = RUNTIMES.lock();
    runtimes.retain(|known| known.strong_count() > 0);
    runtimes.push(Arc::downgrade(runtime));
    drop(runtimes);
    crate::recorder::hooks::runtime_was_added();
}

/// Oldest first, whether they have started or shut down or not.
pub(crate) fn registered() -> Vec<Arc<Shared>> {
    RUNTIMES.lock().iter().filter_map(Weak::upgrade).collect()
}

/// Oldest first. A runtime that has shut down counts for as long as it has stragglers.
pub(crate) fn all() -> Vec<Inspector> {
    let is_live = |runtime: &Inspector| {
        let is_unfinished = |thread: &crate::Thread| !thread.record().state.load().is_finished();
        runtime.carriers().iter().any(is_unfinished) || !runtime.shared.is_quiet()
    };
    registered()
        .into_iter()
        .map(Inspector::new)
        .filter(is_live)
        .collect()
}
