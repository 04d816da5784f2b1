//! When a collection happens, and of which kind.
//!
//! A young collection sweeps all blocks and may rescan a huge array, so the nursery grows with the
//! heap. A full one comes when the heap has doubled since the last. Both keep the total work
//! linear in what is allocated. The nursery also grows while much of it survives.
//!
//! Free pages that MMTk keeps in memory count towards the maximum, since the next objects may go
//! to another space. They are given back only if they leave too little room, as reuse is quicker.
//! A collection's copies count too, so it may take several to compact a full heap.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::addresses::MIB;
use crate::object::{ALIGNMENT, MAX_SMALL_BYTES};

const MIN_NURSERY: usize = 32 * MIB;
const MAX_NURSERY: usize = 256 * MIB;
/// The nursery is doubled if more than one byte in so many survives it, and halved if under a quarter
/// of that does. Copying a byte takes many times as long as allocating it.
const BYTES_A_SURVIVOR: usize = 48;
/// A heap below this size is not worth a full collection.
const MIN_FULL_AT: usize = 64 * MIB;
/// Free pages may take the heap past its maximum by one part in so many. With no such margin, a
/// nursery of half the room would be given back and touched again at each collection.
const FREE_PAGES_MARGIN: usize = 16;
/// A collection's copies may take it further by one part in so many.
const COPIES_MARGIN: usize = 16;
/// With less, the survivors in a small heap would seldom move.
const MIN_ROOM_FOR_COPIES: usize = 4 * MIB;
/// A compaction is not tried unless it could free one part in so many of the maximum.
const WORTH_COMPACTING: usize = 1024;
/// The most compactions for one allocation: enough to move every object, while other threads take
/// half of the room. Those could otherwise keep it waiting for ever.
pub(crate) const MAX_COMPACTIONS: usize = 2 * COPIES_MARGIN;
/// Under stress, one collection in so many is full.
const STRESS_PERIOD: u64 = 8;

/// The heap's size and history. `used <= committed <= max` always holds.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// The bytes of all objects that have not been found dead, and of threads' buffers.
    pub used: usize,
    /// The bytes that the heap may fill before the next collection.
    pub committed: usize,
    /// The bytes that it may grow to.
    pub max: usize,
    /// How many young collections have ended.
    pub young_collections: u64,
    /// How many full collections have ended.
    pub full_collections: u64,
    /// How long they took together, with the time to stop the world.
    pub paused: Duration,
    /// When the last full collection ended, or else when the heap started.
    pub last_full: Instant,
}

/// How hard a collection tries. Each does all that those before it do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Depth {
    Young,
    Full,
    ClearingSoft,
    Compacting,
}

impl Depth {
    pub(crate) const COUNT: usize = Depth::Compacting as usize + 1;
}

/// What one collection is to do.
#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub(crate) depth: Depth,
    /// Whether it is to empty the blocks with the fewest live bytes. Immix by itself empties only
    /// those with many free lines, and one small survivor holds a whole line.
    pub(crate) compacts: bool,
}

impl Plan {
    pub(crate) fn is_full(self) -> bool {
        self.depth >= Depth::Full
    }
}

/// A number of bytes for each part of the heap.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bytes {
    pub(crate) engine: usize,
    pub(crate) unmoved: usize,
}

impl Bytes {
    fn total(self) -> usize {
        self.engine + self.unmoved
    }
}

/// What a collection means for a thread that needs memory.
#[derive(Clone, Copy, Default)]
pub(crate) struct Outcome {
    /// The largest allocation that it made room for.
    pub(crate) room: usize,
    /// At least the room that compactions could add.
    waste: usize,
}

impl Outcome {
    /// What to try after a collection of `depth` has not let so many `bytes` be allocated.
    pub(crate) fn next(self, depth: Depth, bytes: usize) -> Option<Depth> {
        match depth {
            Depth::Young => Some(Depth::Full),
            Depth::Full => Some(Depth::ClearingSoft),
            Depth::ClearingSoft | Depth::Compacting => {
                let could_help = self.room < bytes && bytes <= self.room + self.waste;
                could_help.then_some(Depth::Compacting)
            }
        }
    }
}

/// At least what so many bytes of blocks occupy, with their shares of the side tables.
fn with_tables(bytes: usize) -> usize {
    bytes + bytes / 8
}

/// What an allocation must stay within.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Limit {
    Nursery,
    /// For a thread that has just waited for a collection, which others must not starve.
    Heap,
}

/// As of the end of the last collection.
#[derive(Default)]
struct History {
    /// The objects that have not been found dead.
    kept: Bytes,
    /// The memory that they hold.
    occupied: usize,
    /// The next collection is full once the old objects hold this much. The first one is full,
    /// since nothing has marked the unmoved space before it.
    full_at: usize,
    is_fragmented: bool,
    young_collections: u64,
    full_collections: u64,
    paused: Duration,
    full_ended: Option<Instant>,
    /// At least what MMTk's spaces have in memory. It saves asking the kernel each time.
    resident: usize,
}

pub(crate) struct Sizing {
    initial: usize,
    max: usize,
    stress: Option<usize>,
    started: Instant,
    /// The bytes of the allocations that wait for a collection.
    awaited: AtomicUsize,
    /// Since the last collection.
    allocated: AtomicUsize,
    /// The part of `allocated` that a young collection cannot free.
    born_old: AtomicUsize,
    /// The limits of `allocated`. They change only while the world is stopped.
    nursery: AtomicUsize,
    room: AtomicUsize,
    /// `room`, less the free pages that are in memory.
    fresh_room: AtomicUsize,
    history: Mutex<History>,
}

impl Sizing {
    pub(crate) fn new(initial: usize, max: usize, stress: Option<usize>) -> Self {
        let sizing = Sizing {
            initial,
            max,
            stress,
            started: Instant::now(),
            awaited: AtomicUsize::new(0),
            allocated: AtomicUsize::new(0),
            born_old: AtomicUsize::new(0),
            nursery: AtomicUsize::new(0),
            room: AtomicUsize::new(0),
            fresh_room: AtomicUsize::new(max),
            history: Mutex::default(),
        };
        sizing.open_nursery(0, 0);
        sizing
    }

    pub(crate) fn max(&self) -> usize {
        self.max
    }

    pub(crate) fn is_stressed(&self) -> bool {
        self.stress.is_some()
    }

    /// The bytes allocated since the last collection.
    pub(crate) fn allocated(&self) -> usize {
        self.allocated.load(Relaxed)
    }

    /// The most that a thread may allocate without asking again. No large object fits in it.
    pub(crate) fn buffer_bytes(&self) -> usize {
        let bytes = self.stress.unwrap_or(usize::MAX).min(MAX_SMALL_BYTES);
        bytes - bytes % ALIGNMENT
    }

    /// Counts `bytes` as allocated, unless a collection must come first.
    pub(crate) fn try_charge(&self, bytes: usize, limit: Limit) -> bool {
        let (nursery, room) = match limit {
            Limit::Nursery => (self.nursery.load(Relaxed), self.fresh_room.load(Relaxed)),
            Limit::Heap => (usize::MAX, self.room.load(Relaxed)),
        };
        let charged = self.allocated.fetch_update(Relaxed, Relaxed, |before| {
            let after = before.checked_add(bytes)?;
            (after <= room && before < nursery).then_some(after)
        });
        charged.is_ok()
    }

    /// Counts `taken` bytes as allocated whatever the limits are, and `returned` bytes no longer.
    pub(crate) fn adjust(&self, taken: usize, returned: usize) {
        self.allocated
            .fetch_add(taken.wrapping_sub(returned), Relaxed);
    }

    pub(crate) fn note_born_old(&self, bytes: usize) {
        self.born_old.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn note_awaited(&self, bytes: usize) {
        self.awaited.fetch_add(bytes.min(self.max), Relaxed);
    }

    /// Plans a collection of at least the `wanted` depth.
    pub(crate) fn plan(&self, wanted: Depth) -> Plan {
        let history = self.history.lock();
        let number = history.young_collections + history.full_collections;
        let is_due = history.occupied + self.born_old.load(Relaxed) >= history.full_at
            || self.stress.is_some() && number.is_multiple_of(STRESS_PERIOD);
        let depth = wanted.max(if is_due { Depth::Full } else { Depth::Young });
        let compacts = depth == Depth::Compacting
            || depth >= Depth::Full && (history.is_fragmented || self.stress.is_some());
        Plan { depth, compacts }
    }

    /// The bytes that the collection which begins may copy, beside the `unmoved` space's.
    pub(crate) fn room_for_copies(
        &self,
        plan: Plan,
        unmoved: usize,
        measure_resident: impl FnOnce() -> usize,
    ) -> usize {
        if self.is_stressed() {
            return usize::MAX;
        }
        let margin = (self.max / COPIES_MARGIN).max(MIN_ROOM_FOR_COPIES);
        let limit = self.max + self.max / FREE_PAGES_MARGIN;
        let room = |resident: usize| margin + limit.saturating_sub(unmoved + resident);
        let least = room(self.history.lock().resident + 2 * self.allocated());
        if plan.compacts || least < self.allocated() {
            room(measure_resident())
        } else {
            least
        }
    }

    /// Sizes the heap after a collection, which `traced` some objects and left memory `occupied`.
    /// Compactions could free `waste` bytes of that.
    pub(crate) fn record(
        &self,
        plan: Plan,
        traced: Bytes,
        occupied: Bytes,
        waste: usize,
        pause: Duration,
    ) -> Outcome {
        let mut history = self.history.lock();
        let born_old = self.born_old.swap(0, Relaxed);
        let was_futile = plan.depth == Depth::Compacting
            && occupied.total() >= history.occupied + self.allocated();
        // Without a margin a heap that is all but full would collect for each buffer. It also
        // leaves the VM room to report the failure.
        let margin = self.max / 64;
        let could_clear_margin = occupied.total() + margin < self.max + with_tables(waste);
        let is_worth_it = waste > self.max / WORTH_COMPACTING && could_clear_margin && !was_futile;
        let waste = if is_worth_it { waste } else { 0 };
        history.paused += pause;
        // Rounding up to pages never doubles an object, and each survivor may have been copied.
        history.resident += 2 * self.allocated.load(Relaxed) + traced.engine;
        history.occupied = occupied.total();
        let nursery = self.nursery.load(Relaxed);
        let paced = match traced.engine * BYTES_A_SURVIVOR {
            _ if plan.is_full() => nursery,
            wanted if wanted > nursery => 2 * nursery,
            wanted if wanted < nursery / 4 => nursery / 2,
            _ => nursery,
        };
        let room = self.open_nursery(history.occupied, paced);
        if plan.is_full() {
            history.full_collections += 1;
            history.full_ended = Some(Instant::now());
            history.kept = traced;
            history.is_fragmented =
                waste > room.min(traced.engine.max(self.max.min(MIN_FULL_AT) / 8));
            history.full_at = (2 * history.occupied)
                .max(MIN_FULL_AT.max(self.initial))
                .min(history.occupied + room / 2);
        } else {
            history.young_collections += 1;
            history.kept.engine += traced.engine;
            history.kept.unmoved += born_old;
        }
        Outcome {
            room: room.saturating_sub(margin),
            waste: with_tables(waste),
        }
    }

    /// Follows [`record`](Self::record), and takes MMTk's free pages out of the room. If the nursery
    /// and the awaited allocations would then not fit, it has those pages discarded instead.
    pub(crate) fn allow_for_free_pages(
        &self,
        occupied: usize,
        measure_resident: impl FnOnce() -> usize,
        discard: impl FnOnce(),
    ) {
        let (mut history, began) = (self.history.lock(), Instant::now());
        let (room, awaited) = (self.room.load(Relaxed), self.awaited.swap(0, Relaxed));
        let wanted = room.min(awaited + self.nursery.load(Relaxed));
        let excused = occupied + self.max / FREE_PAGES_MARGIN;
        let left = |resident: usize| room.saturating_sub(resident.saturating_sub(excused));
        if left(history.resident) < wanted {
            history.resident = measure_resident();
        }
        if left(history.resident) < wanted {
            discard();
            history.resident = occupied;
        }
        self.fresh_room.store(left(history.resident), Relaxed);
        history.paused += began.elapsed();
    }

    /// Returns the room below the maximum.
    fn open_nursery(&self, occupied: usize, paced: usize) -> usize {
        let room = self.max.saturating_sub(occupied);
        let wanted = (occupied.max(self.initial) / 4)
            .max(paced)
            .clamp(MIN_NURSERY, MAX_NURSERY);
        // The other half of the room is for the survivors' copies.
        let nursery = wanted.min(room / 2).min(self.stress.unwrap_or(usize::MAX));
        self.allocated.store(0, Relaxed);
        self.nursery.store(nursery, Relaxed);
        self.room.store(room, Relaxed);
        room
    }

    pub(crate) fn usage(&self) -> Usage {
        let history = self.history.lock();
        let used = (history.kept.total() + self.allocated.load(Relaxed)).min(self.max);
        let committed = (history.occupied + self.nursery.load(Relaxed)).max(self.initial);
        Usage {
            used,
            committed: committed.clamp(used, self.max),
            max: self.max,
            young_collections: history.young_collections,
            full_collections: history.full_collections,
            paused: history.paused,
            last_full: history.full_ended.unwrap_or(self.started),
        }
    }
}
