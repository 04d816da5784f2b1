//! The memory that machine code runs from.

use std::collections::BTreeMap;
use std::mem;

use parking_lot::Mutex;

use crate::unloading::Owner;
use crate::{boot, os};

/// Code is cut from mappings of this size. Only the pages in use take memory.
const CHUNK_BYTES: usize = 16 << 20;
const ALIGNMENT: usize = 64;

/// Blocks come in so many sizes between a power of two and the next, so that one that is freed fits
/// other code.
const SIZES_A_DOUBLING: usize = 8;

/// Freed code is filled with this. On x86-64 it is a breakpoint, and on aarch64 undefined.
const TRAP: u8 = if cfg!(target_arch = "x86_64") {
    0xCC
} else {
    0
};

struct Memory {
    untouched: &'static mut [u8],
    /// By size.
    freed: BTreeMap<usize, Vec<&'static mut [u8]>>,
}

static MEMORY: Mutex<Memory> = Mutex::new(Memory {
    untouched: &mut [],
    freed: BTreeMap::new(),
});

struct Block(&'static mut [u8]);

impl Block {
    fn new(bytes: usize) -> Self {
        let step = bytes.next_power_of_two() / (2 * SIZES_A_DOUBLING);
        let (bytes, mut memory) = (bytes.next_multiple_of(step.max(ALIGNMENT)), MEMORY.lock());
        if let Some(block) = memory.freed.get_mut(&bytes).and_then(Vec::pop) {
            return Self(block);
        }
        if memory.untouched.len() < bytes {
            memory.untouched = os::map_executable(bytes.max(CHUNK_BYTES)).unwrap_or_else(|error| {
                boot::abort(format_args!(
                    "there is no memory for compiled code, so use -Xint: {error}"
                ))
            });
        }
        let block = memory.untouched.split_off_mut(..bytes);
        Self(block.expect("there is room"))
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let block = mem::take(&mut self.0);
        block.fill(TRAP);
        // `perf` has one name for an address.
        if !super::settings().perf_map {
            let freed = &mut MEMORY.lock().freed;
            freed.entry(block.len()).or_default().push(block);
        }
    }
}

/// A copy of `code` that can run, for as long as `owner` lives.
pub(super) fn place(owner: Owner, code: &[u8]) -> &'static [u8] {
    let block = Block::new(code.len());
    block.0[..code.len()].copy_from_slice(code);
    owner.charge(block.0.len());
    let placed = &owner.own(block).0[..code.len()];
    os::prepare_to_execute(placed);
    placed
}
