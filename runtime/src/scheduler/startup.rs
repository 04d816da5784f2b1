//! Starts a carrier's OS thread.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::{io, process};

use super::queue::RunQueue;
use super::{Carrier, Shared};
use crate::facade::{Instant, Mutex, OsThread, OsThreadBuilder, Parker};

pub(super) fn name(index: usize) -> String {
    format!("carrier-{index}")
}

/// Returns once the carrier can run threads and be inspected.
pub(super) fn start(
    shared: Arc<Shared>,
    index: usize,
    queue: RunQueue,
) -> io::Result<OsThread<()>> {
    let report = Arc::new((Mutex::new(None), Parker::default()));
    let reporter = Arc::clone(&report);
    let thread = OsThreadBuilder::new().name(name(index)).spawn(move || {
        let report = move |outcome: io::Result<()>| {
            *reporter.0.lock() = Some(outcome);
            reporter.1.unpark();
        };
        // Only a fault of the runtime gets here, and the carrier's threads would wait for ever.
        panic::catch_unwind(AssertUnwindSafe(|| {
            Carrier::serve(shared, index, queue, report)
        }))
        .unwrap_or_else(|_| process::abort());
    })?;
    loop {
        report.1.park_until(Instant::NEVER);
        if let Some(outcome) = report.0.lock().take() {
            return outcome.map(|()| thread);
        }
    }
}
