//! Handles that belong to no thread.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, Release};

use parking_lot::Mutex;

use super::{Obj, Object, Ref};

const CHUNK: usize = 1024;

pub(crate) static GLOBALS: Table = Table::new();
pub(crate) static WEAK_GLOBALS: Table = Table::new();

/// Slots that never move. A free one holds null.
pub(crate) struct Table(Mutex<Slots>);

struct Slots {
    chunks: Vec<&'static [AtomicU32; CHUNK]>,
    free: Vec<&'static AtomicU32>,
    /// Those that were taken since the last collection, or `None` once that is as many as all.
    recent: Option<Vec<&'static AtomicU32>>,
}

impl Table {
    const fn new() -> Self {
        Self(Mutex::new(Slots {
            chunks: Vec::new(),
            free: Vec::new(),
            recent: Some(Vec::new()),
        }))
    }

    pub(crate) fn add(&self, object: Obj) -> &'static AtomicU32 {
        let mut slots = self.0.lock();
        if slots.free.is_empty() {
            let chunk: &'static _ = Box::leak(Box::new([const { AtomicU32::new(0) }; CHUNK]));
            slots.chunks.push(chunk);
            slots.free.extend(chunk.iter().rev());
        }
        let slot = slots.free.pop().expect("a chunk was added");
        slot.store(object.bits(), Release);
        let all = slots.chunks.len() * CHUNK;
        match &mut slots.recent {
            Some(recent) if recent.len() < all => recent.push(slot),
            recent => *recent = None,
        }
        slot
    }

    pub(crate) fn remove(&self, slot: &'static AtomicU32) {
        // Under the lock, so that a weak slot may be freed while a collection updates them.
        let mut slots = self.0.lock();
        slot.store(0, Relaxed);
        slots.free.push(slot);
    }

    pub(crate) fn contains(&self, slot: *mut u32) -> bool {
        let slot = slot.cast_const().cast();
        self.0
            .lock()
            .chunks
            .iter()
            .any(|chunk| chunk.as_ptr_range().contains(&slot))
    }

    /// Visits each slot that is not null.
    pub(crate) fn for_each(&self, visit: impl FnMut(&'static AtomicU32, Obj)) {
        visit_filled(self.0.lock().all(), visit);
    }

    /// For each collection: visits, once, each slot whose object may move or die in it. One that has
    /// been through a collection holds an old object, which only a `full` one can affect.
    pub(crate) fn for_each_at_risk(&self, full: bool, visit: impl FnMut(&'static AtomicU32, Obj)) {
        let mut slots = self.0.lock();
        match slots.recent.replace(Vec::new()) {
            Some(mut recent) if !full => {
                recent.sort_unstable_by_key(|slot| slot.as_ptr());
                recent.dedup_by_key(|slot| slot.as_ptr());
                visit_filled(recent.into_iter(), visit);
            }
            _ => visit_filled(slots.all(), visit),
        }
    }
}

impl Slots {
    fn all(&self) -> impl Iterator<Item = &'static AtomicU32> {
        self.chunks.iter().copied().flatten()
    }
}

fn visit_filled(
    slots: impl Iterator<Item = &'static AtomicU32>,
    mut visit: impl FnMut(&'static AtomicU32, Obj),
) {
    for slot in slots {
        if let Some(object) = Obj::from_bits(slot.load(Relaxed)) {
            visit(slot, object);
        }
    }
}

/// Keeps an object alive until it is dropped, which must happen inside the world.
pub(crate) struct Global(&'static AtomicU32);

impl Global {
    pub(crate) fn new(object: impl Object) -> Self {
        Self(GLOBALS.add(object.obj()))
    }

    /// A handle that lasts as long as this does.
    #[inline]
    pub(crate) fn get(&self) -> Ref {
        // SAFETY: the slot is a root, and is never freed.
        unsafe { Ref::from_slot(self.0.as_ptr()) }.expect("it holds an object")
    }
}

impl Drop for Global {
    fn drop(&mut self) {
        GLOBALS.remove(self.0);
    }
}

/// Follows an object for as long as something else keeps it alive.
pub(crate) struct Weak(&'static AtomicU32);

impl Weak {
    pub(crate) fn new(object: impl Object) -> Self {
        Self(WEAK_GLOBALS.add(object.obj()))
    }

    pub(crate) fn get(&self) -> Option<Obj> {
        Obj::from_bits(self.0.load(Relaxed))
    }
}

impl Drop for Weak {
    fn drop(&mut self) {
        WEAK_GLOBALS.remove(self.0);
    }
}
