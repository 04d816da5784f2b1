//! How full each of Immix's blocks is, and which objects a collection may move.
//!
//! A copy takes new memory, and its original is freed only when the collection ends. So copying is
//! rationed: a compaction empties the sparsest blocks, as many as there is room for, and a collection
//! that has used up its room leaves the remaining survivors where they are.
//!
//! MMTk cannot be told which blocks to empty. It is told to empty all, and that each object which is
//! to stay is pinned.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU32, AtomicUsize};

use super::pages::mapped_chunks;
use crate::addresses::{ENGINE, REACH};
use crate::object::Obj;

pub(super) const BLOCK_BYTES: usize = 32 << 10;

/// A block with less to spare is not worth emptying.
const MIN_WASTE: usize = BLOCK_BYTES / 128;

/// A tally has bytes in its low half, and objects in its high one.
const ONE_OBJECT: u32 = 1 << 16;

/// The steps of a collection order every access to this, and to the statics below.
struct Block {
    /// Of the objects that no collection has found dead, but for those allocated since the last one.
    tally: AtomicU32,
    /// The compaction under way leaves it alone.
    stays: AtomicBool,
}

static BLOCKS: [Block; (REACH - ENGINE.start) / BLOCK_BYTES] = [const {
    Block {
        tally: AtomicU32::new(0),
        stays: AtomicBool::new(false),
    }
}; _];

static IS_RATIONED: AtomicBool = AtomicBool::new(false);
/// The bytes that a rationed collection may still copy.
static RATION: AtomicIsize = AtomicIsize::new(0);

#[inline(always)]
fn index_of(address: usize) -> usize {
    (address - ENGINE.start) / BLOCK_BYTES
}

fn mapped_blocks() -> impl Iterator<Item = &'static Block> {
    mapped_chunks().flat_map(|chunk| &BLOCKS[index_of(chunk.start)..index_of(chunk.end)])
}

impl Block {
    fn live_bytes(&self) -> usize {
        (self.tally.load(Relaxed) % ONE_OBJECT) as usize
    }

    /// What emptying it would gain: nothing, unless it has room for one more such object as it holds.
    fn waste(&self) -> usize {
        let (live, objects) = (self.live_bytes(), self.tally.load(Relaxed) / ONE_OBJECT);
        match (live.checked_div(objects as usize), BLOCK_BYTES - live) {
            (Some(mean), free) if free >= mean.max(MIN_WASTE) => free,
            _ => 0,
        }
    }
}

/// The survivors that one collector has just found in one block, which share an atomic step.
#[derive(Default)]
pub(super) struct Run {
    block: AtomicUsize,
    tally: AtomicU32,
}

impl Run {
    /// Counts a small survivor, at its final place.
    #[inline(always)]
    pub(super) fn add(&self, object: Obj, size: usize) {
        let block = index_of(object.start());
        if block != self.block.load(Relaxed) {
            self.finish();
            self.block.store(block, Relaxed);
        }
        let tally = self.tally.load(Relaxed) + ONE_OBJECT + size as u32;
        self.tally.store(tally, Relaxed);
    }

    pub(super) fn finish(&self) {
        let (block, tally) = (&BLOCKS[self.block.load(Relaxed)], self.tally.load(Relaxed));
        self.tally.store(0, Relaxed);
        block.tally.fetch_add(tally, Relaxed);
        if IS_RATIONED.load(Relaxed) && !block.stays.load(Relaxed) {
            RATION.fetch_sub((tally % ONE_OBJECT) as isize, Relaxed);
        }
    }
}

/// Lets the collection that begins copy about so many bytes, or all that it likes.
pub(super) fn ration_copies(bytes: Option<usize>) {
    IS_RATIONED.store(bytes.is_some(), Relaxed);
    RATION.store(bytes.unwrap_or(0) as isize, Relaxed);
}

/// Of the blocks with old objects, leaves only the sparsest free to move, as many as hold `bytes`.
pub(super) fn choose_sparsest(mut bytes: usize) {
    let mut used: Vec<_> = mapped_blocks()
        .filter(|block| block.live_bytes() > 0)
        .collect();
    used.sort_by_key(|block| block.live_bytes());
    for block in used {
        match bytes.checked_sub(block.live_bytes()) {
            Some(left) if block.waste() > 0 => bytes = left,
            _ => block.stays.store(true, Relaxed),
        }
    }
}

/// A full collection counts them anew.
pub(super) fn forget_survivors() {
    mapped_blocks().for_each(|block| block.tally.store(0, Relaxed));
}

/// Whether the collection under way must leave a small object where it is.
#[inline(always)]
pub(super) fn stays(object: Obj) -> bool {
    IS_RATIONED.load(Relaxed)
        && (RATION.load(Relaxed) <= 0 || BLOCKS[index_of(object.start())].stays.load(Relaxed))
}

/// Ends a full collection, and returns about how many bytes compactions could free.
pub(super) fn end_full_collection() -> usize {
    mapped_blocks()
        .inspect(|block| block.stays.store(false, Relaxed))
        .map(Block::waste)
        .sum()
}
