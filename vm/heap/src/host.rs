//! What the heap needs from the VM.

use std::mem;

use crate::groups::Group;
use crate::object::{Obj, Slot};
use crate::old_bits;
use crate::references::Strength;

/// The VM's side of a collection. A panic on a collector thread aborts the process.
pub trait Host: Sync {
    /// On a collector thread. Returns when no thread touches the heap.
    fn stop_world(&self);

    /// Lets the threads go on. It may come on another collector thread than `stop_world` did.
    fn resume_world(&self);

    /// Runs `wait` on the calling mutator thread, which counts as stopped meanwhile. `wait` blocks
    /// the OS thread until the collection has ended.
    fn while_stopped(&self, wait: &mut dyn FnMut());

    /// On a collector thread: reports the references that the VM holds outside the heap.
    ///
    /// After any collection every survivor is old, and old objects move only in a `full` one. So
    /// a young collection needs only the slots that were written since the last collection.
    fn strong_roots(&self, full: bool, roots: &mut Roots<'_>);

    /// On a collector thread, twice in each collection: with [`Strength::Weak`] before finalizable
    /// objects are revived, and with [`Strength::Phantom`] after. `survivor` gives an object's new
    /// place, or `None` if it is dead.
    fn weak_roots(&self, strength: Strength, survivor: &mut dyn FnMut(Obj) -> Option<Obj>);

    /// On a collector thread, when a full collection has done all its tracing and has cleared all weak
    /// roots. Each [`Group`] that it has not reached is dead by the time that this returns.
    fn unload(&self) {}

    /// On a collector thread, after `resume_world`, if the pending list is not empty. It must not
    /// wait for a collection.
    fn references_are_pending(&self);

    /// Once, before any collection: for how many of the `wanted` collectors there are OS threads.
    /// The heap makes do with those, but needs one.
    fn reserve_threads(&self, wanted: usize) -> usize {
        wanted
    }

    /// Gives a collector an OS thread. It is called on a mutator thread that is not stopped.
    fn spawn_thread(&self, body: Box<dyn FnOnce() + Send>);
}

/// The roots in one work packet.
const BATCH: usize = 4096;

pub(crate) enum Batch {
    Slots(Vec<Slot>),
    Pinned(Vec<Obj>),
}

/// Takes the roots of one collection.
pub struct Roots<'a> {
    full: bool,
    slots: Vec<Slot>,
    pinned: Vec<Obj>,
    submit: &'a mut dyn FnMut(Batch),
}

impl<'a> Roots<'a> {
    pub(crate) fn new(full: bool, submit: &'a mut dyn FnMut(Batch)) -> Self {
        Roots {
            full,
            slots: Vec::with_capacity(BATCH),
            pinned: Vec::new(),
            submit,
        }
    }

    /// Keeps alive what `slot` refers to, and updates the slot if that moves.
    ///
    /// # Safety
    /// `slot` is aligned and holds 0 or a valid reference. It is reported at most once in a
    /// collection, and stays in place, untouched, until [`Host::resume_world`].
    #[inline]
    pub unsafe fn slot(&mut self, slot: *mut u32) {
        // SAFETY: the caller's promise. There is a `Roots` only while the world is stopped.
        self.add(unsafe { Slot::new(slot) });
    }

    /// Keeps `object` alive and where it is, for this collection. What it refers to may move.
    pub fn pinned(&mut self, object: Obj) {
        self.pinned.push(object);
        if self.pinned.len() == BATCH {
            (self.submit)(Batch::Pinned(mem::take(&mut self.pinned)));
        }
    }

    /// Keeps `group` alive. It may be reported any number of times.
    pub fn group(&mut self, group: &'static Group) {
        if self.full && !group.is_reached() {
            // SAFETY: there is a `Roots` only when a collection is about to trace.
            unsafe { group.reach(&mut |slot| self.add(slot)) };
        }
    }

    #[inline]
    pub(crate) fn add(&mut self, slot: Slot) {
        let Some(target) = slot.get() else { return };
        if self.full || !old_bits::is_set(target) {
            self.slots.push(slot);
            if self.slots.len() == BATCH {
                self.submit_slots();
            }
        }
    }

    #[cold]
    fn submit_slots(&mut self) {
        let slots = mem::replace(&mut self.slots, Vec::with_capacity(BATCH));
        (self.submit)(Batch::Slots(slots));
    }

    pub(crate) fn finish(self) {
        (self.submit)(Batch::Slots(self.slots));
        (self.submit)(Batch::Pinned(self.pinned));
    }
}
