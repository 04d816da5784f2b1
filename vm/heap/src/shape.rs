//! What the collector knows of a class: the size of its objects, and where their references are.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::ptr;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};

use parking_lot::Mutex;

use crate::groups::Group;
use crate::object::{
    ALIGNMENT, ELEMENTS_OFFSET, FIELDS_OFFSET, LENGTH_OFFSET, MIN_OBJECT_BYTES, Obj,
    REFERENCE_BYTES, SHAPE_OFFSET, Slot,
};
use crate::references::Strength;

/// Every shape id is below this.
pub const MAX_SHAPES: usize = 1 << 22;

/// The layout of a class's objects.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Shape {
    /// An object with fields.
    Instance {
        /// In bytes, with the header. It is rounded up to a multiple of 8, and to at least 16.
        size: u32,
        /// The offset of every reference field, a `referent` included.
        references: Box<[u32]>,
        /// How it holds its `referent`, if it is a `java.lang.ref.Reference`.
        reference: Option<Strength>,
    },
    /// An array that holds no references.
    PrimitiveArray {
        /// The base-2 logarithm of an element's size.
        element_shift: u8,
    },
    /// An array of references.
    ReferenceArray,
}

/// What an id stands for.
pub(crate) struct Entry {
    shape: Shape,
    pub(crate) group: Option<&'static Group>,
}

/// Only the pages that are written cost memory.
static SHAPES: LazyLock<Box<[AtomicPtr<Entry>]>> = LazyLock::new(|| {
    // SAFETY: zeros are null pointers.
    unsafe { Box::new_zeroed_slice(MAX_SHAPES).assume_init() }
});

static NEXT_ID: AtomicU32 = AtomicU32::new(1);
static FREE_IDS: Mutex<BinaryHeap<Reverse<u32>>> = Mutex::new(BinaryHeap::new());

/// Gives `shape` the lowest id that is free. Ids start at 1. `None` means that all are taken.
///
/// # Panics
/// If a reference field is misaligned, in the header or beyond the size.
pub fn define_shape(shape: Shape) -> Option<u32> {
    define_shape_in(None, shape)
}

/// As [`define_shape`], for objects that keep `group` alive.
pub fn define_shape_in(group: Option<&'static Group>, mut shape: Shape) -> Option<u32> {
    if let Shape::Instance {
        size, references, ..
    } = &mut shape
    {
        *size = (*size as usize)
            .max(MIN_OBJECT_BYTES)
            .next_multiple_of(ALIGNMENT) as u32;
        for offset in references.iter().map(|&offset| offset as usize) {
            assert!(
                (FIELDS_OFFSET..*size as usize).contains(&offset)
                    && offset.is_multiple_of(REFERENCE_BYTES),
                "an instance of {size} bytes cannot have a reference at offset {offset}"
            );
        }
    }
    let following = |id: u32| ((id as usize) < MAX_SHAPES).then_some(id + 1);
    let freed = FREE_IDS.lock().pop().map(|Reverse(id)| id);
    let id = freed.or_else(|| NEXT_ID.fetch_update(Relaxed, Relaxed, following).ok())?;
    SHAPES[id as usize].store(Box::into_raw(Box::new(Entry { shape, group })), Release);
    Some(id)
}

/// Lets another shape have this id.
///
/// # Safety
/// The shape's group may be freed, and nothing uses the id any more.
pub unsafe fn free_shape(id: u32) {
    // SAFETY: `define_shape_in` made the box, and by the caller's promise no live object leads to it.
    drop(unsafe { Box::from_raw(SHAPES[id as usize].swap(ptr::null_mut(), Relaxed)) });
    FREE_IDS.lock().push(Reverse(id));
}

/// The group that the objects of a shape keep alive. The caller is a mutator that is not stopped.
pub fn group_of(id: u32) -> Option<&'static Group> {
    // SAFETY: an entry is null or a shape's, and whoever frees one has promised that it is unused.
    unsafe { SHAPES[id as usize].load(Acquire).as_ref() }?.group
}

/// The bytes that `object` takes, with its header and padding.
///
/// # Safety
/// `object` is valid, and has its length if it is an array.
#[inline]
pub unsafe fn size_of(object: Obj) -> usize {
    // SAFETY: the caller's promise.
    unsafe { Layout::of(object) }.size()
}

/// One object's shape and length.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    object: Obj,
    pub(crate) shape: &'static Shape,
    pub(crate) entry: &'static Entry,
    /// Zero for an instance.
    length: usize,
}

impl Layout {
    /// # Safety
    /// As for [`size_of`].
    #[inline(always)]
    pub(crate) unsafe fn of(object: Obj) -> Layout {
        // SAFETY: a valid object has a header, and its shape outlasts it.
        unsafe {
            let id = object.word(SHAPE_OFFSET).read();
            let entry = SHAPES.get(id as usize).map(|entry| entry.load(Acquire));
            let Some(entry @ Entry { shape, .. }) = entry.and_then(|entry| entry.as_ref()) else {
                not_an_object(object, id)
            };
            let length = match shape {
                Shape::Instance { .. } => 0,
                _ => object.word(LENGTH_OFFSET).read() as usize,
            };
            Layout {
                object,
                shape,
                entry,
                length,
            }
        }
    }

    #[inline(always)]
    pub(crate) fn size(self) -> usize {
        let elements = match self.shape {
            Shape::Instance { size, .. } => return *size as usize,
            Shape::PrimitiveArray { element_shift } => self.length << element_shift,
            Shape::ReferenceArray => self.length * REFERENCE_BYTES,
        };
        (ELEMENTS_OFFSET + elements).next_multiple_of(ALIGNMENT)
    }

    /// Visits every reference of the object, null or not.
    ///
    /// # Safety
    /// The world is stopped, and the object does not move again before it resumes.
    #[inline(always)]
    pub(crate) unsafe fn for_each_slot(self, mut visit: impl FnMut(Slot)) {
        match self.shape {
            Shape::Instance { references, .. } => {
                for &offset in references {
                    // SAFETY: the caller's promise, and `define_shape` checked the offset.
                    visit(unsafe { self.object.slot(offset as usize) });
                }
            }
            // SAFETY: the caller's promise.
            Shape::ReferenceArray => unsafe { self.for_each_element(0..self.length, visit) },
            Shape::PrimitiveArray { .. } => {}
        }
    }

    /// Visits those of `indices` that the array has.
    ///
    /// # Safety
    /// As for [`Self::for_each_slot`], and the object is an array of references.
    #[inline(always)]
    pub(crate) unsafe fn for_each_element(
        self,
        indices: Range<usize>,
        mut visit: impl FnMut(Slot),
    ) {
        for index in indices.start..indices.end.min(self.length) {
            // SAFETY: the caller's promise, and the index is within the length.
            visit(unsafe { self.object.slot(ELEMENTS_OFFSET + index * REFERENCE_BYTES) });
        }
    }
}

#[cold]
fn not_an_object(object: Obj, id: u32) -> ! {
    panic!(
        "the heap is corrupt: the object at {:p} has the undefined shape {id:#x}",
        object.address()
    )
}
