//! References, and the header that every object starts with.

use std::num::NonZeroU32;
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::addresses::UNMOVED;

/// The hash word. Its two low bits are the collector's, and the VM keeps them zero.
pub const HASH_OFFSET: usize = 0;
/// The lock word, which is the VM's.
pub const LOCK_OFFSET: usize = 4;
/// The id that [`define_shape`](crate::define_shape) gave.
pub const SHAPE_OFFSET: usize = 8;
/// An array's length.
pub const LENGTH_OFFSET: usize = 12;
/// An instance's first field.
pub const FIELDS_OFFSET: usize = 12;
/// An array's first element.
pub const ELEMENTS_OFFSET: usize = 16;

pub(crate) const ALIGNMENT: usize = 8;
pub(crate) const MIN_OBJECT_BYTES: usize = 16;
pub(crate) const REFERENCE_BYTES: usize = 4;

/// Immix's limit. A larger object has whole pages to itself, wherever it lives.
pub(crate) const MAX_SMALL_BYTES: usize = 16 << 10;

/// A reference that is not null. It is valid until its thread next lets a collection happen.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct Obj(NonZeroU32);

impl Obj {
    /// The reference that a slot holds, or `None` for null.
    #[inline(always)]
    pub const fn from_bits(bits: u32) -> Option<Obj> {
        match NonZeroU32::new(bits) {
            Some(bits) => Some(Obj(bits)),
            None => None,
        }
    }

    /// What a slot holds: the address, shifted right by three.
    #[inline(always)]
    pub const fn bits(self) -> u32 {
        self.0.get()
    }

    /// The start of the object's header.
    #[inline(always)]
    pub fn address(self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.start())
    }

    #[inline(always)]
    pub(crate) const fn start(self) -> usize {
        self.bits() as usize * ALIGNMENT
    }

    /// # Safety
    /// `address` is in the heap.
    #[inline(always)]
    pub(crate) unsafe fn at(address: usize) -> Obj {
        debug_assert!((UNMOVED.start..crate::addresses::REACH).contains(&address));
        // SAFETY: the heap starts above zero and ends within reach.
        Obj(unsafe { NonZeroU32::new_unchecked((address / ALIGNMENT) as u32) })
    }

    /// Makes an object of zeroed memory.
    ///
    /// # Safety
    /// `address` was just allocated.
    #[inline(always)]
    pub(crate) unsafe fn initialize(address: usize, shape: u32) -> Obj {
        // SAFETY: the memory is in the heap, and is the caller's alone.
        unsafe {
            let object = Obj::at(address);
            object.word(SHAPE_OFFSET).write(shape);
            object
        }
    }

    #[inline(always)]
    pub(crate) fn word(self, offset: usize) -> *mut u32 {
        self.address().wrapping_add(offset).cast()
    }

    /// # Safety
    /// As for [`Slot::new`], of the word at `offset`.
    #[inline(always)]
    pub(crate) unsafe fn slot(self, offset: usize) -> Slot {
        // SAFETY: the caller's promise.
        unsafe { Slot::new(self.word(offset)) }
    }

    /// Whether it keeps its address for as long as it lives.
    #[inline(always)]
    pub fn is_in_unmoved_space(self) -> bool {
        self.start() < UNMOVED.end
    }
}

/// A place that holds a reference or null, as the collector sees it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Slot(*mut u32);

// SAFETY: the place is only accessed atomically.
unsafe impl Send for Slot {}
// SAFETY: as above.
unsafe impl Sync for Slot {}

impl Slot {
    /// # Safety
    /// The world is stopped, and `place` is aligned and stays valid until it resumes.
    #[inline(always)]
    pub(crate) unsafe fn new(place: *mut u32) -> Slot {
        Slot(place)
    }

    #[inline(always)]
    fn place(&self) -> &AtomicU32 {
        // SAFETY: promised to `new`. No slot is kept past its collection.
        unsafe { AtomicU32::from_ptr(self.0) }
    }

    #[inline(always)]
    pub(crate) fn get(self) -> Option<Obj> {
        Obj::from_bits(self.place().load(Relaxed))
    }

    #[inline(always)]
    pub(crate) fn set(self, target: Option<Obj>) {
        self.place().store(target.map_or(0, Obj::bits), Relaxed);
    }
}
