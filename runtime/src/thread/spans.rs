//! Keeps each thread's `tracing` spans its own.
//!
//! A subscriber holds the entered spans in a thread-local, which threads share with their carrier.
//! So a thread exits its spans before it is unmounted, and enters them again afterwards.

use tracing::Id;
use tracing::dispatcher::get_default;

use super::record::Suspender;
use super::state::Wait;

/// Bounds the loop for a subscriber whose `exit` does not change its current span.
const MAX_SPANS: usize = 1024;

#[cold]
#[inline(never)]
pub(super) fn suspend_outside_spans(suspender: &Suspender, wait: Option<Wait>) {
    let entered = exit_all();
    suspender.suspend(wait);
    if !entered.is_empty() {
        enter_all(&entered);
    }
}

// Neither is inlined: they use thread-locals, and may run on different OS threads.

#[inline(never)]
pub(crate) fn exit_all() -> Vec<Id> {
    get_default(|subscriber| {
        let exit_one = || {
            subscriber
                .current_span()
                .id()
                .cloned()
                .inspect(|span| subscriber.exit(span))
        };
        std::iter::from_fn(exit_one).take(MAX_SPANS).collect()
    })
}

#[inline(never)]
pub(crate) fn enter_all(innermost_first: &[Id]) {
    get_default(|subscriber| {
        innermost_first
            .iter()
            .rev()
            .for_each(|span| subscriber.enter(span))
    });
}
