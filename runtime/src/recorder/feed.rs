//! From the thread that has an event to the queues of the recordings that want it.

use std::cell::Cell;
use std::hint::black_box;
use std::num::NonZeroU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, LazyLock, PoisonError};

use crossbeam_utils::CachePadded;
use crossbeam_utils::sync::ShardedLock;

use super::event::{Entry, KINDS};
use super::writer::Queue;
use super::{Event, EventKind, MAX_DEPTH, hooks, host};
use crate::Thread;
use crate::facade::MODEL;
use crate::os::monotonic_nanos;
use crate::thread::current_record;

/// A recording is running.
const ANY: u32 = 1 << 31;
/// The runtime times waits itself, since some are wanted and there is no host.
const OWN_WAITS: u32 = 1 << 30;

/// The kinds to be timed or emitted, and the bits above. With nothing on, events cost this one load.
static WANTED: CachePadded<AtomicU32> = CachePadded::new(AtomicU32::new(0));
/// The least of the recordings' thresholds for each kind.
static THRESHOLDS: [AtomicU64; KINDS] = [const { AtomicU64::new(u64::MAX) }; KINDS];
static QUEUES: LazyLock<ShardedLock<Vec<Arc<Queue>>>> = LazyLock::new(ShardedLock::default);

std::thread_local! {
    /// The virtual thread that last blocked this carrier, and when it began to.
    static PINNED: Cell<(u64, u64)> = const { Cell::new((0, 0)) };
}

#[inline(always)]
fn wants(bits: u32) -> bool {
    !MODEL && WANTED.load(Relaxed) & bits != 0
}

/// Whether any recording is running.
#[inline(always)]
pub fn is_recording() -> bool {
    wants(ANY)
}

/// Whether an event of this kind may be wanted, and so is worth making.
#[inline(always)]
pub fn is_enabled(kind: EventKind) -> bool {
    wants(kind.bit())
}

#[inline(always)]
pub(super) fn times_own_waits() -> bool {
    wants(OWN_WAITS)
}

/// Adds or removes recordings.
pub(super) fn change(edit: impl FnOnce(&mut Vec<Arc<Queue>>)) {
    let mut queues = QUEUES.write().unwrap_or_else(PoisonError::into_inner);
    edit(&mut queues);
    let least = |kind| queues.iter().filter_map(|it| it.threshold(kind)).min();
    let mut wanted = if queues.is_empty() { 0 } else { ANY };
    for &kind in EventKind::ALL {
        THRESHOLDS[kind as usize].store(least(kind).unwrap_or(u64::MAX), Relaxed);
        let is_wait = kind.blocking_operation().is_some();
        if least(kind).is_some() || (is_wait && least(EventKind::VirtualThreadPinned).is_some()) {
            wanted |= kind.bit();
            if is_wait && host::host().is_none() {
                wanted |= OWN_WAITS;
            }
        }
    }
    WANTED.store(wanted, Relaxed);
    drop(queues);
    hooks::update_observers();
}

pub(super) fn publish(entry: Entry) {
    let queues = QUEUES.read().unwrap_or_else(PoisonError::into_inner);
    if let Some((last, others)) = queues.split_last() {
        others.iter().for_each(|queue| queue.offer(entry.clone()));
        last.offer(entry);
    }
}

/// Records that `event` happens now, on the calling thread. It never parks or waits for a file.
#[inline]
pub fn emit(event: Event) {
    if is_enabled(event.kind()) {
        record(event, monotonic_nanos(), 0);
    }
}

/// The start of an event that takes time.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Timer(Option<NonZeroU64>);

impl Timer {
    pub(crate) const OFF: Self = Self(None);

    /// Reads the clock, if events of this kind are wanted.
    #[inline(always)]
    pub fn start(kind: EventKind) -> Self {
        if is_enabled(kind) {
            Self::now()
        } else {
            Self::OFF
        }
    }

    /// Reads the clock in any case, for an event that a recording may begin in the middle of.
    pub fn now() -> Self {
        Self(NonZeroU64::new(monotonic_nanos()))
    }

    /// Whether it has read the clock.
    #[inline(always)]
    pub fn is_running(self) -> bool {
        self.0.is_some()
    }

    /// Records the event as ending now, on the calling thread. `event` is called only if it has
    /// lasted long enough to be wanted. It never parks or waits for a file.
    #[inline(always)]
    pub fn commit(self, kind: EventKind, event: impl FnOnce() -> Event) {
        #[cold]
        #[inline(never)]
        fn end(start: u64, kind: EventKind, event: impl FnOnce() -> Event) {
            let duration = monotonic_nanos().saturating_sub(start);
            if is_long_enough(kind, duration) {
                record(event(), start, duration);
            }
            if let Some(operation) = kind.blocking_operation()
                && is_long_enough(EventKind::VirtualThreadPinned, duration)
                && has_blocked_carrier_since(start)
            {
                let carrier = hooks::own_carrier();
                let event = Event::VirtualThreadPinned { operation, carrier };
                record(event, start, duration);
            }
        }
        if let Some(start) = self.0 {
            end(start.get(), kind, event);
        }
    }
}

fn is_long_enough(kind: EventKind, duration: u64) -> bool {
    duration >= THRESHOLDS[kind as usize].load(Relaxed)
}

// These two are never inlined, for the reason given at `Carrier::with_current`.
#[inline(never)]
pub(super) fn note_blocked_carrier() {
    PINNED.set((current_record().identity().id.as_u64(), monotonic_nanos()));
}

#[inline(never)]
fn has_blocked_carrier_since(start: u64) -> bool {
    let (thread, since) = PINNED.get();
    since >= start && thread == current_record().identity().id.as_u64()
}

crate::transition! {
    fn record(event: Event, start: u64, duration: u64) {
        let thread = crate::current();
        let stack = match event.kind() {
            // It has no frames yet, and this may be its carrier's stack.
            EventKind::VirtualThreadStart => Vec::new(),
            kind if kind.has_stack() => host::own_stack(&thread),
            _ => Vec::new(),
        };
        publish(entry(event, thread, start, duration, stack));
        // No tail call: this frame hides its callees.
        black_box(());
    }
}

pub(super) fn entry(
    event: Event,
    thread: Thread,
    start: u64,
    duration: u64,
    mut stack: Vec<u64>,
) -> Entry {
    stack.truncate(MAX_DEPTH + 1);
    Entry {
        event,
        thread,
        start,
        duration,
        stack: stack.into(),
    }
}
