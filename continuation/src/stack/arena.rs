//! The mappings that stacks are cut from, and the way from an address back to its stack.
//!
//! ```text
//! | guard | size bytes ...          | stagger page | guard | size bytes ...
//! ^ slot                                    ^ base ^ next slot
//! ```
//!
//! Arenas are never unmapped, so a signal handler can search them without a lock.

use std::ops::Range;
use std::sync::OnceLock;
use std::{io, iter};

use crate::arch::CACHE_LINE;
use crate::os;

/// Rust probes every page of a large frame. The rest is for C code, which may not.
const GUARD_BYTES: usize = 16 * 1024;

/// Bases are spread over this many cache lines. With equal page offsets, the hot frames of all
/// stacks would compete for the same few sets of the L1 cache. The spread stops at half a page so
/// that a shallow stack still fits in one.
const STAGGER_LINES: usize = 32;

/// The dimensions of the stacks of one size.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub(super) size: usize,
    page: usize,
    guard: usize,
    pub(super) stride: usize,
}

impl Layout {
    pub(super) fn new(size: usize) -> Self {
        let page = os::page_size();
        let guard = GUARD_BYTES.next_multiple_of(page);
        Self {
            size,
            page,
            guard,
            stride: guard + size.next_multiple_of(page) + page,
        }
    }

    pub(super) fn guard_of(&self, slot: usize) -> Range<usize> {
        slot..slot + self.guard
    }

    pub(super) fn base_of(&self, slot: usize) -> usize {
        slot + self.stride - (slot / self.stride % STAGGER_LINES) * CACHE_LINE
    }

    #[inline]
    pub(super) fn slot_below(&self, base: usize) -> Range<usize> {
        let end = ((base - 1) | (self.page - 1)) + 1;
        end - self.stride..end
    }
}

struct Arena {
    range: Range<usize>,
    layout: Layout,
    next: OnceLock<&'static Arena>,
}

static FIRST: OnceLock<&'static Arena> = OnceLock::new();

fn arenas() -> impl Iterator<Item = &'static Arena> {
    iter::successors(FIRST.get().copied(), |arena| arena.next.get().copied())
}

/// Maps room for `count` stacks, with no guards yet.
pub(super) fn map(layout: Layout, count: usize) -> io::Result<Range<usize>> {
    let range = os::map_stacks(layout.stride * count)?;
    let arena = Box::leak(Box::new(Arena {
        range: range.clone(),
        layout,
        next: OnceLock::new(),
    }));
    while arenas()
        .last()
        .map_or(&FIRST, |last| &last.next)
        .set(arena)
        .is_err()
    {}
    Ok(range)
}

/// The layout and start of the slot that contains `address`. Async-signal-safe.
pub(super) fn slot_containing(address: usize) -> Option<(Layout, usize)> {
    let Arena { range, layout, .. } = arenas().find(|arena| arena.range.contains(&address))?;
    Some((*layout, address - (address - range.start) % layout.stride))
}

/// From guard to base, the pooled stack that contains `address`. Async-signal-safe.
pub(crate) fn usable_range(address: usize) -> Option<Range<usize>> {
    let (layout, slot) = slot_containing(address)?;
    Some(layout.guard_of(slot).end..layout.base_of(slot)).filter(|range| range.contains(&address))
}
