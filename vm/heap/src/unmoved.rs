//! The space that MMTk does not manage. Its objects are old from the start and never move.
//!
//! - A program's first objects come here, so that a short one never starts MMTk. They die as any
//!   others do, but the small ones' memory is not used again.
//! - Permanent objects come here, and may be allocated before MMTk starts.
//! - So do those that must not move but may die. Each has a cell, whose size is a power of two.
//! - Huge objects come here, because MMTk neither joins their addresses nor gives their pages back.
//!   An array that grows in steps would use up both.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::addresses::UNMOVED;
use crate::object::{MAX_SMALL_BYTES, Obj};
use crate::old_bits;
use crate::os::{self, GRANULE, HUGE_PAGE_BYTES};

pub(crate) struct UnmovedSpace {
    /// The start and end of each free range. All hold zeros, and no two touch.
    free: BTreeMap<usize, usize>,
    /// What is left of the granule that small allocations are cut from.
    shared: Range<usize>,
    /// The objects that have granules of their own and may die, with their sizes.
    large: Vec<(Obj, usize)>,
    /// The objects in cells, with the sizes of those.
    in_cells: Vec<(Obj, usize)>,
    /// The addresses of the cells that hold zeros, by their size.
    free_cells: BTreeMap<usize, Vec<usize>>,
    permanent: Vec<Obj>,
    permanent_bytes: usize,
    /// What is left of the allowance for a program's first objects.
    early_bytes: usize,
    occupied: usize,
}

impl UnmovedSpace {
    pub(crate) fn new(early_bytes: usize) -> Self {
        UnmovedSpace {
            free: BTreeMap::from([(UNMOVED.start, UNMOVED.end)]),
            shared: 0..0,
            large: Vec::new(),
            in_cells: Vec::new(),
            free_cells: BTreeMap::new(),
            permanent: Vec::new(),
            permanent_bytes: 0,
            early_bytes,
            occupied: 0,
        }
    }

    pub(crate) fn occupied(&self) -> usize {
        self.occupied
    }

    pub(crate) fn permanent(&self) -> &[Obj] {
        &self.permanent
    }

    /// Takes `bytes` from the allowance for first objects, if it has them.
    pub(crate) fn allow_early(&mut self, bytes: usize) -> bool {
        let left = self.early_bytes.checked_sub(bytes);
        left.inspect(|&left| self.early_bytes = left).is_some()
    }

    /// Zeroed memory that is never freed.
    pub(crate) fn take_for_good(&mut self, bytes: usize) -> Option<usize> {
        if bytes > MAX_SMALL_BYTES {
            return self.take_granules(bytes);
        }
        if self.shared.len() < bytes {
            let start = self.take_granules(GRANULE)?;
            self.shared = start..start + GRANULE;
        }
        self.shared.start += bytes;
        Some(self.shared.start - bytes)
    }

    /// Fails if the permanent objects would take more than `limit` together.
    pub(crate) fn allocate_permanent(
        &mut self,
        shape: u32,
        size: usize,
        limit: usize,
    ) -> Option<Obj> {
        if size > limit - self.permanent_bytes {
            return None;
        }
        // SAFETY: the memory was just allocated.
        let object = unsafe { Obj::initialize(self.take_for_good(size)?, shape) };
        self.permanent_bytes += size;
        self.permanent.push(object);
        Some(object)
    }

    pub(crate) fn allocate_large(&mut self, shape: u32, size: usize) -> Option<Obj> {
        // SAFETY: the memory was just allocated.
        let object = unsafe { Obj::initialize(self.take_granules(size)?, shape) };
        self.large.push((object, size));
        Some(object)
    }

    pub(crate) fn allocate_mortal(&mut self, shape: u32, size: usize) -> Option<Obj> {
        if size > MAX_SMALL_BYTES {
            return self.allocate_large(shape, size);
        }
        let size = size.next_power_of_two();
        let used_before = self.free_cells.get_mut(&size).and_then(Vec::pop);
        self.occupied += used_before.map_or(0, |_| size);
        let cell = used_before.or_else(|| self.take_for_good(size))?;
        // SAFETY: the memory was just allocated.
        let object = unsafe { Obj::initialize(cell, shape) };
        self.in_cells.push((object, size));
        Some(object)
    }

    /// Frees the large objects and the cells that were not marked.
    ///
    /// # Safety
    /// The world is stopped, and a full collection has finished tracing.
    pub(crate) unsafe fn sweep(&mut self) {
        let is_dead = |(object, _): &mut (Obj, usize)| !old_bits::is_set(*object);
        for (object, size) in self.in_cells.extract_if(.., is_dead) {
            // SAFETY: the cell was the object's alone, and nothing refers to it.
            unsafe { object.address().write_bytes(0, size) };
            let free = self.free_cells.entry(size).or_default();
            free.push(object.start());
            self.occupied -= size;
        }
        let dead: Vec<_> = self.large.extract_if(.., is_dead).collect();
        for (object, size) in dead {
            let range = object.start()..object.start() + size.next_multiple_of(GRANULE);
            // SAFETY: the granules were the object's alone, and nothing refers to it.
            unsafe { os::discard(range.clone()) };
            self.put_granules(range);
        }
        // The last free range lies beyond every object.
        for (&start, &end) in self.free.iter().rev().skip(1) {
            os::avoid_huge_pages(start..end);
        }
    }

    fn take_granules(&mut self, bytes: usize) -> Option<usize> {
        let bytes = bytes.checked_next_multiple_of(GRANULE)?;
        let (&start, &end) = self
            .free
            .iter()
            .find(|&(start, end)| end - start >= bytes)?;
        self.free.remove(&start);
        if bytes >= HUGE_PAGE_BYTES {
            os::prefer_huge_pages(start..end);
        }
        if start + bytes < end {
            self.free.insert(start + bytes, end);
        }
        self.occupied += bytes;
        Some(start)
    }

    fn put_granules(&mut self, range: Range<usize>) {
        self.occupied -= range.len();
        let end = self.free.remove(&range.end).unwrap_or(range.end);
        let start = match self.free.range(..range.start).next_back() {
            Some((&before, &before_end)) if before_end == range.start => before,
            _ => range.start,
        };
        self.free.insert(start, end);
    }
}
