//! References outside the heap that count only while something needs them, as those of a class do.
//!
//! A full collection *reaches* a group through an object of one of its shapes, through another group
//! that needs it, or because the host names it as a root. Its slots are then traced as an object's
//! fields are. A young collection reaches no group, and takes the slots that are new for roots.

use std::collections::LinkedList;
use std::mem;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::engine::survivor;
use crate::host::Roots;
use crate::object::{Obj, Slot};

/// How many full collections have begun. It changes only while the world is stopped.
static ROUND: AtomicU64 = AtomicU64::new(0);

/// The slots that have been added to any group since the last collection.
static NEW_SLOTS: Mutex<Vec<Slot>> = Mutex::new(Vec::new());

/// Some references that live or die together.
///
/// It may be freed only after [`Host::unload`](crate::Host::unload) has left it unreached, and must
/// not be used again after that.
pub struct Group {
    reached_in: AtomicU64,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    /// A list, since they must not move.
    slots: LinkedList<AtomicU32>,
    needs: Vec<&'static Group>,
}

impl Default for Group {
    /// It counts as reached until the next full collection. The caller is a mutator that is not stopped.
    fn default() -> Self {
        Group {
            reached_in: AtomicU64::new(ROUND.load(Relaxed)),
            contents: Mutex::default(),
        }
    }
}

impl Group {
    /// A slot that keeps `object` alive and follows it, for as long as the group is reached. The caller
    /// is a mutator that is not stopped.
    pub fn hold(&'static self, object: Obj) -> &'static AtomicU32 {
        let mut contents = self.contents.lock();
        contents.slots.push_back(AtomicU32::new(object.bits()));
        let place = contents.slots.back().expect("it has been added").as_ptr();
        // SAFETY: the slot stays in place as long as the group, which outlasts the next collection's
        // tracing. Only that uses the `Slot`.
        unsafe {
            NEW_SLOTS.lock().push(Slot::new(place));
            AtomicU32::from_ptr(place)
        }
    }

    /// Makes `other` reached whenever this is. The caller is a mutator that is not stopped.
    pub fn need(&self, other: &'static Group) {
        let needs = &mut self.contents.lock().needs;
        // The same one is often named many times in a row.
        if !needs.last().is_some_and(|&last| std::ptr::eq(last, other)) {
            needs.push(other);
        }
    }

    /// What its slots hold. No collection is under way.
    pub fn objects(&self) -> Vec<Obj> {
        let slots = &self.contents.lock().slots;
        let bits = slots.iter().map(|slot| slot.load(Relaxed));
        bits.filter_map(Obj::from_bits).collect()
    }

    /// Whether the latest full collection has reached it, or began before it was made.
    #[inline]
    pub fn is_reached(&self) -> bool {
        self.reached_in.load(Relaxed) == ROUND.load(Relaxed)
    }

    /// Lets a group outlive a collection that has not reached it. It gives up what has died, of which
    /// the slots become null, and returns whether that is nothing.
    ///
    /// # Safety
    /// The caller is [`Host::unload`](crate::Host::unload). The group has no shapes, and no other
    /// needs it.
    pub unsafe fn spare(&self) -> bool {
        if !self.mark() {
            return true;
        }
        let Contents { slots, needs } = &mut *self.contents.lock();
        let mut is_whole = needs.extract_if(.., |other| !other.is_reached()).count() == 0;
        for slot in slots {
            if let Some(object) = Obj::from_bits(*slot.get_mut()) {
                *slot.get_mut() = survivor(object).map_or(0, Obj::bits);
                is_whole &= *slot.get_mut() != 0;
            }
        }
        is_whole
    }

    /// Returns whether this call is the first to reach it.
    fn mark(&self) -> bool {
        let round = ROUND.load(Relaxed);
        !self.is_reached() && self.reached_in.swap(round, Relaxed) != round
    }

    /// Visits the slots of this group and of all that it needs, unless those have been reached.
    ///
    /// # Safety
    /// A collection is tracing, or is about to.
    #[cold]
    #[inline(never)]
    pub(crate) unsafe fn reach(&'static self, visit: &mut dyn FnMut(Slot)) {
        let mut pending = vec![self];
        while let Some(group) = pending.pop() {
            if group.mark() {
                let contents = group.contents.lock();
                pending.extend(&contents.needs);
                for slot in &contents.slots {
                    // SAFETY: the caller's promise, and a group that is reached is not freed.
                    visit(unsafe { Slot::new(slot.as_ptr()) });
                }
            }
        }
    }
}

/// The world has stopped for a collection.
pub(crate) fn begin(is_full: bool, roots: &mut Roots<'_>) {
    let new = mem::take(&mut *NEW_SLOTS.lock());
    if is_full {
        ROUND.fetch_add(1, Relaxed);
    } else {
        new.into_iter().for_each(|slot| roots.add(slot));
    }
}
