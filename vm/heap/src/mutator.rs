//! Allocation and the write barrier.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::ptr::NonNull;

use crate::addresses::MIB;
use crate::engine::{self, Allocator};
use crate::heap::heap;
use crate::object::{
    ALIGNMENT, LENGTH_OFFSET, MAX_SMALL_BYTES, MIN_OBJECT_BYTES, Obj, REFERENCE_BYTES,
};
use crate::remembered::Remembered;
use crate::sizing::{Depth, Limit, MAX_COMPACTIONS};
use crate::{collection, old_bits, threads};

/// A larger object goes to the unmoved space if that has room.
const MAX_LARGE_BYTES: usize = 2 * MIB;

/// An OS thread's access to the heap. It is used only by a thread that is not stopped, and is never
/// kept across a call that may park.
///
/// A `size` is in bytes, a multiple of 8 and at least 16. It is what [`size_of`](crate::size_of)
/// gives once the caller has set an array's length, which it does before anything can collect.
#[repr(C)]
pub struct Mutator {
    /// The buffer, which holds zeros. It is too short for a large object, so the fast path needs
    /// no test for one.
    pub(crate) cursor: Cell<usize>,
    pub(crate) limit: Cell<usize>,
    remembered: RefCell<Remembered>,
    /// Once there is one, every buffer is the start of what it has left of a block.
    allocator: OnceCell<Allocator>,
    /// The bytes of all that it has allocated, and of what is left of the buffer.
    taken: Cell<usize>,
}

enum Failure {
    /// It would pass a limit that a collection resets.
    OverLimit,
    /// No free range of addresses is long enough.
    NoAddresses,
}

impl Mutator {
    pub(crate) fn new() -> Self {
        Mutator {
            cursor: Cell::new(0),
            limit: Cell::new(0),
            remembered: RefCell::default(),
            allocator: OnceCell::new(),
            taken: Cell::new(0),
        }
    }

    /// The calling OS thread's mutator, made on first use and given up when the thread exits.
    // Inlined, the thread-local's address could be kept across a move to another OS thread.
    #[inline(never)]
    pub fn current() -> NonNull<Mutator> {
        threads::current()
    }

    /// Allocates a zeroed object with its shape set, if the thread's buffer has room. It never
    /// collects.
    #[inline(always)]
    pub fn try_allocate(&self, shape: u32, size: usize) -> Option<Obj> {
        debug_assert_is_size(size);
        let start = self.cursor.get();
        if size > self.limit.get() - start {
            return None;
        }
        self.cursor.set(start + size);
        // SAFETY: the memory was just cut from the buffer.
        Some(unsafe { Obj::initialize(start, shape) })
    }

    /// Allocates a zeroed object with its shape set, and may collect.
    ///
    /// `None` means that memory has run out, even after a full collection that cleared soft
    /// references. Later allocations may succeed.
    #[inline(never)]
    pub fn allocate(&self, shape: u32, size: usize) -> Option<Obj> {
        self.try_allocate(shape, size)
            .or_else(|| self.allocate_within(Limit::Nursery, shape, size).ok())
            .or_else(|| Self::collect_and_allocate(shape, size))
    }

    /// As [`allocate`](Self::allocate), but it never collects, so it may be called while the world is
    /// stopped for another reason. `None` means that only a collection can make room.
    pub fn allocate_without_collecting(&self, shape: u32, size: usize) -> Option<Obj> {
        self.try_allocate(shape, size)
            .or_else(|| self.allocate_within(Limit::Heap, shape, size).ok())
    }

    /// Allocates a zeroed object that never moves or dies, and is a root without being reported.
    /// The barrier applies to it as to any other. It never collects.
    ///
    /// `None` means that the permanent objects alone would exceed the heap's maximum, or that no
    /// addresses are left for them.
    pub fn allocate_permanent(&self, shape: u32, size: usize) -> Option<Obj> {
        debug_assert_is_size(size);
        let (sizing, unmoved) = (&heap().sizing, &heap().unmoved);
        let object = unmoved
            .lock()
            .allocate_permanent(shape, size, sizing.max())?;
        sizing.adjust(size, 0);
        self.adopt_as_old(object, size);
        Some(object)
    }

    /// As [`allocate_permanent`](Self::allocate_permanent), but the object is no root, and so may die
    /// in a full collection. `None` means that no addresses are left.
    pub fn allocate_unmoved(&self, shape: u32, size: usize) -> Option<Obj> {
        debug_assert_is_size(size);
        let object = heap().unmoved.lock().allocate_mortal(shape, size)?;
        heap().sizing.adjust(size, 0);
        self.adopt_as_old(object, size);
        Some(object)
    }

    /// The bytes of all the objects that this mutator has ever allocated, but for permanent and
    /// unmoved ones.
    pub fn allocated_bytes(&self) -> usize {
        self.taken.get() - self.room()
    }

    fn room(&self) -> usize {
        self.limit.get() - self.cursor.get()
    }

    /// The write barrier. It follows any store of references into `object`, before anything can
    /// collect. It never collects.
    ///
    /// The next young collection scans the whole object. For an array prefer
    /// [`after_element_stores`](Self::after_element_stores).
    ///
    /// # Safety
    /// `object` is valid.
    #[inline(always)]
    pub unsafe fn after_store(&self, object: Obj) {
        if old_bits::is_set(object) {
            self.remember(object);
        }
    }

    /// As [`after_store`](Self::after_store), for stores into the elements `indices` of `array`.
    /// Of a large array the next young collection scans only those and their neighbours.
    ///
    /// # Safety
    /// `array` is a valid array of references, and has those elements.
    #[inline(always)]
    pub unsafe fn after_element_stores(&self, array: Obj, indices: Range<usize>) {
        if old_bits::is_set(array) {
            // SAFETY: the caller's promise.
            unsafe { self.remember_elements(array, indices) };
        }
    }

    /// `System.gc()`: returns when a full collection that began after the call has ended.
    pub fn collect(&self) {
        collection::collect(Depth::Full);
    }

    /// As [`collect`](Self::collect), and it clears soft references too.
    pub fn collect_clearing_soft(&self) {
        collection::collect(Depth::ClearingSoft);
    }

    #[cold]
    #[inline(never)]
    fn remember(&self, object: Obj) {
        self.remembered.borrow_mut().add(object);
    }

    #[inline(never)]
    unsafe fn remember_elements(&self, array: Obj, indices: Range<usize>) {
        // SAFETY: the caller of `after_element_stores` promised an array.
        let length = unsafe { array.word(LENGTH_OFFSET).read() } as usize;
        if length * REFERENCE_BYTES > MAX_SMALL_BYTES {
            self.remembered.borrow_mut().add_elements(array, indices);
        } else {
            self.remember(array);
        }
    }

    #[cold]
    fn collect_and_allocate(shape: u32, size: usize) -> Option<Obj> {
        let (mut depth, mut compactions) = (Depth::Young, 0);
        loop {
            heap().sizing.note_awaited(size);
            let outcome = collection::collect(depth);
            if size <= outcome.room {
                // SAFETY: it is this OS thread's, which may be another than before the wait.
                let mutator = unsafe { Mutator::current().as_ref() };
                match mutator.allocate_within(Limit::Heap, shape, size) {
                    Ok(object) => return Some(object),
                    // Other threads took the room first, which does not show that memory is out.
                    Err(Failure::OverLimit) => continue,
                    Err(Failure::NoAddresses) => {}
                }
            }
            compactions += usize::from(depth == Depth::Compacting);
            depth = (outcome.next(depth, size)).filter(|_| compactions < MAX_COMPACTIONS)?;
        }
    }

    fn allocate_within(&self, limit: Limit, shape: u32, size: usize) -> Result<Obj, Failure> {
        let sizing = &heap().sizing;
        if !sizing.try_charge(size, limit) {
            return Err(Failure::OverLimit);
        }
        let object = if size > MAX_SMALL_BYTES {
            self.allocate_large(shape, size)
        } else {
            self.allocate_in_new_buffer(shape, size)
        };
        let object = object.inspect(|_| self.taken.update(|taken| taken + size));
        object.ok_or_else(|| {
            sizing.adjust(0, size);
            Failure::NoAddresses
        })
    }

    fn allocate_in_new_buffer(&self, shape: u32, size: usize) -> Option<Obj> {
        let (start, free) = if is_early(MAX_SMALL_BYTES) {
            let start = heap().unmoved.lock().take_for_good(MAX_SMALL_BYTES)?;
            (start, start + size..start + MAX_SMALL_BYTES)
        } else {
            let allocator = self.allocator();
            allocator.allocate_small(size, self.cursor.get())?
        };
        self.set_buffer(free);
        // SAFETY: the memory was just allocated.
        Some(unsafe { Obj::initialize(start, shape) })
    }

    fn allocate_large(&self, shape: u32, size: usize) -> Option<Obj> {
        let young = || self.allocator().allocate_large(shape, size);
        let old = || {
            let object = heap().unmoved.lock().allocate_large(shape, size)?;
            self.adopt_as_old(object, size);
            Some(object)
        };
        if size > MAX_LARGE_BYTES || is_early(size) {
            old().or_else(young)
        } else {
            young().or_else(old)
        }
    }

    fn adopt_as_old(&self, object: Obj, size: usize) {
        heap().sizing.note_born_old(size);
        self.remembered.borrow_mut().add_newborn(object);
    }

    fn allocator(&self) -> &Allocator {
        self.allocator.get_or_init(|| {
            self.set_buffer(0..0);
            Allocator::new()
        })
    }

    /// Makes the start of `free` the buffer.
    fn set_buffer(&self, free: Range<usize>) {
        let sizing = &heap().sizing;
        let bytes = free.len().min(sizing.buffer_bytes());
        sizing.adjust(bytes, self.room());
        self.taken.set(self.allocated_bytes() + bytes);
        self.cursor.set(free.start);
        self.limit.set(free.start + bytes);
    }

    /// For a collection: drops the buffer, and gives up the remembered set.
    pub(crate) fn interrupt(&self) -> Remembered {
        self.taken.set(self.allocated_bytes());
        self.cursor.set(0);
        self.limit.set(0);
        self.remembered.take()
    }
}

/// Whether so many bytes may count among the program's first, which need no MMTk.
fn is_early(bytes: usize) -> bool {
    !engine::has_started() && heap().unmoved.lock().allow_early(bytes)
}

#[inline(always)]
fn debug_assert_is_size(size: usize) {
    debug_assert!(
        size >= MIN_OBJECT_BYTES && size.is_multiple_of(ALIGNMENT),
        "no object has {size} bytes"
    );
}
