//! One bit for each object, which says that it is old and has not been written to since the last
//! collection.
//!
//! | When | The bit |
//! |---|---|
//! | an object is allocated | is clear |
//! | a collection finds it alive | is set |
//! | the barrier remembers it | is cleared, and the next young collection sets it again |
//! | a full collection begins | is cleared with all others, so it is the unmoved space's mark too |
//!
//! MMTk has such a table, but only once it has started, only for its own spaces, and at an address
//! that is no constant.
//!
//! The bits of a large array's elements belong to no object, and serve as its cards.

use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use crate::addresses::OLD_BITS;
use crate::object::{ALIGNMENT, Obj, REFERENCE_BYTES};
use crate::os;

/// The heap bytes that one byte of the table stands for.
pub(crate) const COVERED_BYTES: usize = 8 * ALIGNMENT;

/// The elements that one card stands for.
pub(crate) const CARD_ELEMENTS: usize = 128;

#[inline(always)]
fn byte_for(address: usize) -> &'static AtomicU8 {
    let byte = ptr::with_exposed_provenance_mut(OLD_BITS.start + address / COVERED_BYTES);
    // SAFETY: `start` mapped the table for good before there was any object, and the table covers
    // every address within reach.
    unsafe { AtomicU8::from_ptr(byte) }
}

#[inline(always)]
fn mask(object: Obj) -> u8 {
    1 << (object.bits() % 8)
}

#[inline(always)]
pub(crate) fn is_set(object: Obj) -> bool {
    byte_for(object.start()).load(Relaxed) & mask(object) != 0
}

/// Whether a bit or a card is set for any of these pages.
pub(crate) fn is_any_set(pages: Range<usize>) -> bool {
    pages
        .step_by(COVERED_BYTES)
        .any(|address| byte_for(address).load(Relaxed) != 0)
}

/// Returns whether this call changed the bit.
pub(crate) fn set(object: Obj) -> bool {
    !is_set(object) && byte_for(object.start()).fetch_or(mask(object), Relaxed) & mask(object) == 0
}

/// Returns whether this call changed the bit.
pub(crate) fn clear(object: Obj) -> bool {
    byte_for(object.start()).fetch_and(!mask(object), Relaxed) & mask(object) != 0
}

/// Sets the bit of a survivor in MMTk's spaces, and its neighbours' too, which needs no atomic
/// step. Those share its line or page, where nothing is allocated before the next full collection.
#[inline(always)]
pub(crate) fn set_with_neighbours(object: Obj) {
    byte_for(object.start()).store(u8::MAX, Relaxed);
}

/// The byte that says whether a card of a large array is dirty. It is never the array's own byte.
#[inline(always)]
pub(crate) fn card(array: Obj, card: usize) -> &'static AtomicU8 {
    byte_for(array.start() + COVERED_BYTES + card * CARD_ELEMENTS * REFERENCE_BYTES)
}

/// Clears every bit and card.
///
/// # Safety
/// The world is stopped, and no collector is tracing.
pub(crate) unsafe fn clear_all() {
    // SAFETY: by the caller's promise nothing is using the table.
    unsafe { os::discard(OLD_BITS) };
}
