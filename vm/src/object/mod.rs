//! Objects, as Rust sees them.

mod allocate;
mod array;
pub(crate) mod buffer;
mod global;
mod local;
pub(crate) mod racing;
pub(crate) mod string;
mod value;

use std::sync::atomic::Ordering::{self, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

pub(crate) use allocate::array_size;
pub(crate) use array::Array;
pub(crate) use global::{GLOBALS, Global, WEAK_GLOBALS, Weak};
pub(crate) use local::{Locals, Ref};
use pirn::vm::LockWord;
pub(crate) use pirn_heap::{ELEMENTS_OFFSET, Obj};
use pirn_heap::{HASH_OFFSET, LENGTH_OFFSET, LOCK_OFFSET, SHAPE_OFFSET};
pub(crate) use value::{Value, load_bits};

use crate::prelude::*;

/// The type of a [`KnownField`] that holds a reference.
pub(crate) enum Reference {}

/// The bits of a reference that may be null, as frames, fields and handles hold it.
#[inline(always)]
pub(crate) fn bits_of(object: Option<impl Object>) -> u32 {
    object.map_or(0, |object| object.obj().bits())
}

/// What a field or an element can hold. Java code may race, so every access is atomic.
pub(crate) trait Primitive: Copy + Default + 'static {
    const KIND: Kind;

    /// # Safety
    ///
    /// `address` is aligned and holds a `Self`.
    unsafe fn load(address: *mut u8, order: Ordering) -> Self;

    /// # Safety
    ///
    /// As for [`load`](Self::load).
    unsafe fn store(self, address: *mut u8, order: Ordering);
}

macro_rules! primitives {
    ($($type:ty: $kind:ident in $atomic:ty,)*) => {$(
        impl Primitive for $type {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            unsafe fn load(address: *mut u8, order: Ordering) -> Self {
                // SAFETY: the caller's promise.
                let bits = unsafe { <$atomic>::from_ptr(address.cast()) }.load(order);
                Self::from_ne_bytes(bits.to_ne_bytes())
            }

            #[inline(always)]
            unsafe fn store(self, address: *mut u8, order: Ordering) {
                // SAFETY: the caller's promise.
                let place = unsafe { <$atomic>::from_ptr(address.cast()) };
                place.store(bytemuck::cast(self), order);
            }
        }
    )*};
}

primitives! {
    u8: Boolean in AtomicU8,
    i8: Byte in AtomicU8,
    u16: Char in AtomicU16,
    i16: Short in AtomicU16,
    i32: Int in AtomicU32,
    i64: Long in AtomicU64,
    f32: Float in AtomicU32,
    f64: Double in AtomicU64,
    u32: Reference in AtomicU32,
}

/// The base-2 logarithm of the bytes that a field or an element takes.
pub(crate) const fn size_shift(kind: Kind) -> u8 {
    match kind {
        Kind::Boolean | Kind::Byte | Kind::Void => 0,
        Kind::Char | Kind::Short => 1,
        Kind::Int | Kind::Float | Kind::Reference => 2,
        Kind::Long | Kind::Double => 3,
    }
}

/// An [`Obj`], or a handle to one.
pub(crate) trait Object: Copy {
    /// Where the object is now.
    fn obj(self) -> Obj;

    #[inline(always)]
    fn at(self, offset: usize) -> *mut u8 {
        self.obj().address().wrapping_add(offset)
    }

    /// # Safety
    ///
    /// The object has a `T` at `offset`.
    #[inline(always)]
    unsafe fn read<T: Primitive>(self, offset: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { T::load(self.at(offset), Relaxed) }
    }

    /// # Safety
    ///
    /// The object has a `T` at `offset`, which is no reference.
    #[inline(always)]
    unsafe fn write<T: Primitive>(self, offset: usize, value: T) {
        // SAFETY: the caller's promise.
        unsafe { value.store(self.at(offset), Relaxed) }
    }

    /// The store releases, so no thread sees an object before its header and final fields.
    ///
    /// # Safety
    ///
    /// The object has a reference at `offset`, whose type admits `bits`.
    #[inline(always)]
    unsafe fn write_reference(self, thread: &JavaThread, offset: usize, bits: u32) {
        // SAFETY: the caller's promise.
        unsafe {
            bits.store(self.at(offset), Release);
            thread.mutator().after_store(self.obj());
        }
    }

    /// As [`write_reference`](Self::write_reference), for an array. The collector then need not scan
    /// all of it.
    ///
    /// # Safety
    ///
    /// As for that.
    #[inline(always)]
    unsafe fn write_element(self, thread: &JavaThread, offset: usize, bits: u32) {
        // SAFETY: the caller's promise.
        unsafe {
            bits.store(self.at(offset), Release);
            self.note_element_stores(thread, offset, 1);
        }
    }

    /// # Safety
    ///
    /// The object is an array with `count` references from `offset` on.
    #[inline(always)]
    unsafe fn note_element_stores(self, thread: &JavaThread, offset: usize, count: usize) {
        let first = (offset - ELEMENTS_OFFSET) / size_of::<Obj>();
        // SAFETY: the caller's promise.
        unsafe {
            thread
                .mutator()
                .after_element_stores(self.obj(), first..first + count)
        }
    }

    #[inline(always)]
    fn shape(self) -> u32 {
        // SAFETY: every object has a header.
        unsafe { self.read(SHAPE_OFFSET) }
    }

    #[inline(always)]
    fn class(self) -> &'static Class {
        Class::of_shape(self.shape())
    }

    #[inline(always)]
    fn is_instance_of(self, class: &Class) -> bool {
        self.class().is_subtype_of(class)
    }

    fn is(self, other: impl Object) -> bool {
        self.obj() == other.obj()
    }

    /// The length of an array. It means nothing for any other object.
    #[inline(always)]
    fn length(self) -> usize {
        // SAFETY: no object is smaller than an empty array.
        unsafe { self.read::<i32>(LENGTH_OFFSET) as u32 as usize }
    }

    /// `action` must not let the object move.
    #[inline(always)]
    fn with_lock_word<T>(self, action: impl FnOnce(&LockWord) -> T) -> T {
        // SAFETY: every object has a header, and a lock word is an atomic.
        action(unsafe { &*self.at(LOCK_OFFSET).cast() })
    }

    #[inline]
    fn identity_hash(self, thread: &JavaThread) -> i32 {
        /// The bits below are the collector's.
        const SHIFT: u32 = 2;
        // SAFETY: every object has a header.
        let word = unsafe { AtomicU32::from_ptr(self.at(HASH_OFFSET).cast()) };
        let mut bits = word.load(Relaxed);
        while bits == 0 {
            let drawn = thread.next_random() << SHIFT;
            bits = word
                .compare_exchange(0, drawn, Relaxed, Relaxed)
                .err()
                .unwrap_or(drawn);
        }
        (bits >> SHIFT) as i32
    }
}

impl Object for Obj {
    #[inline(always)]
    fn obj(self) -> Obj {
        self
    }
}
