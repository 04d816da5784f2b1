//! What generated code needs for the fast paths of allocation and of the write barrier.
//!
//! To allocate, it advances the cursor unless that would pass the limit, and writes the shape.
//!
//! After a store into the object at `address`, it calls the barrier if bit `address / 8 % 8` is set in
//! the byte at `OLD_BITS + (address >> OLD_BITS_SHIFT)`. For an element of an array that is longer than
//! [`MAX_UNCARDED_LENGTH`] it need not, if the byte `1 + (index >> CARD_SHIFT) * CARD_STRIDE` further on
//! is not zero.

use std::mem::offset_of;

use crate::object::{MAX_SMALL_BYTES, REFERENCE_BYTES};
use crate::old_bits::{CARD_ELEMENTS, COVERED_BYTES};
use crate::{Mutator, addresses};

/// Where a [`Mutator`] has the address of its next free byte.
pub const CURSOR_OFFSET: usize = offset_of!(Mutator, cursor);
/// Where it has the end of its buffer.
pub const LIMIT_OFFSET: usize = offset_of!(Mutator, limit);

/// The address of the barrier's table.
pub const OLD_BITS: usize = addresses::OLD_BITS.start;
/// The base-2 logarithm of the heap bytes that one byte of it stands for.
pub const OLD_BITS_SHIFT: u32 = COVERED_BYTES.ilog2();
/// The longest array of references that has no cards.
pub const MAX_UNCARDED_LENGTH: usize = MAX_SMALL_BYTES / REFERENCE_BYTES;
/// The base-2 logarithm of the elements that one card stands for.
pub const CARD_SHIFT: u32 = CARD_ELEMENTS.ilog2();
/// The bytes from one card to the next.
pub const CARD_STRIDE: usize = CARD_ELEMENTS * REFERENCE_BYTES / COVERED_BYTES;
