//! How threads ask for a collection and wait for it, and what happens around MMTk's part of one.
//!
//! Collections are numbered as they stop the world. A thread that is running reads the last number,
//! so any collection with a higher one sees all that the thread has done. It then waits, stopped,
//! for one that is later and deep enough, and asks for that itself whenever none is under way.
//!
//! MMTk never decides to collect, and no thread waits inside it. Its own requests cannot say how
//! deep to go, and one that meets a collection under way is lost.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::heap::heap;
use crate::host::Roots;
use crate::sizing::{Bytes, Depth, Outcome, Plan};
use crate::{engine, groups, old_bits, references, threads};

struct Turns {
    /// The collection that has been asked for and has not ended, and since when.
    under_way: Option<(Plan, Instant)>,
    /// For each depth, the number and outcome of the last collection that went at least so deep.
    ended: [Option<(u64, Outcome)>; Depth::COUNT],
}

static TURNS: Mutex<Turns> = Mutex::new(Turns {
    under_way: None,
    ended: [None; Depth::COUNT],
});
static ENDED: Condvar = Condvar::new();

/// It changes only while the world is stopped, which orders it.
static LAST_NUMBER: AtomicU64 = AtomicU64::new(0);

/// Returns when a collection of at least `depth`, which stopped the world after the call, has ended.
pub(crate) fn collect(depth: Depth) -> Outcome {
    let engine = engine::with_collectors();
    let last = LAST_NUMBER.load(Relaxed);
    let mut outcome = Outcome::default();
    heap().host.while_stopped(&mut || {
        let mut turns = TURNS.lock();
        outcome = loop {
            match turns.ended[depth as usize] {
                Some((number, outcome)) if number > last => break outcome,
                _ if turns.under_way.is_some() => ENDED.wait(&mut turns),
                _ => {
                    let plan = heap().sizing.plan(depth);
                    turns.under_way = Some((plan, Instant::now()));
                    MutexGuard::unlocked(&mut turns, || engine.request(plan));
                }
            }
        };
    });
    outcome
}

fn under_way() -> (Plan, Instant) {
    TURNS.lock().under_way.expect("a collection was asked for")
}

/// Stops the world, and returns what the collection is to do.
///
/// # Safety
/// No collector is tracing.
pub(crate) unsafe fn begin() -> Plan {
    heap().host.stop_world();
    LAST_NUMBER.fetch_add(1, Relaxed);
    let (plan, _) = under_way();
    if plan.is_full() {
        // SAFETY: the caller's promise, and the world has stopped.
        unsafe { old_bits::clear_all() };
    }
    references::begin(plan.depth >= Depth::ClearingSoft);
    plan
}

/// Whether the collection under way is a full one.
///
/// # Panics
/// If there is none.
pub fn is_full() -> bool {
    under_way().0.is_full()
}

/// # Safety
/// It comes once between [`begin`] and the start of tracing.
pub(crate) unsafe fn report_roots(roots: &mut Roots<'_>) {
    let full = is_full();
    // SAFETY: the world is stopped.
    for remembered in unsafe { threads::interrupt_all() } {
        if !full {
            // SAFETY: the world is stopped for a young collection.
            unsafe { remembered.report(roots) };
        }
    }
    if full {
        for &object in heap().unmoved.lock().permanent() {
            roots.pinned(object);
        }
    }
    groups::begin(full, roots);
    references::report_pending(roots);
    heap().host.strong_roots(full, roots);
}

/// Resumes the world, and the threads that wait. Compactions could free `waste` bytes.
///
/// # Safety
/// It comes once after [`begin`], when tracing has finished.
pub(crate) unsafe fn end(traced: Bytes, engine_occupied: usize, waste: usize) {
    let heap = heap();
    let (plan, since) = under_way();
    let mut unmoved = heap.unmoved.lock();
    if plan.is_full() {
        // SAFETY: the caller's promise.
        unsafe { unmoved.sweep() };
    }
    let occupied = Bytes {
        engine: engine_occupied,
        unmoved: unmoved.occupied(),
    };
    drop(unmoved);
    let outcome = heap
        .sizing
        .record(plan, traced, occupied, waste, since.elapsed());
    // SAFETY: the caller's promise.
    let discard = || unsafe { engine::discard_free_pages() };
    heap.sizing
        .allow_for_free_pages(engine_occupied, engine::resident_bytes, discard);

    let are_pending = references::has_pending_references();
    heap.host.resume_world();
    if are_pending {
        heap.host.references_are_pending();
    }

    let mut turns = TURNS.lock();
    turns.under_way = None;
    turns.ended[..=plan.depth as usize].fill(Some((LAST_NUMBER.load(Relaxed), outcome)));
    drop(turns);
    ENDED.notify_all();
}
