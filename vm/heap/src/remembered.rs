//! The old objects that may refer to young ones.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use crate::host::Roots;
use crate::object::Obj;
use crate::old_bits::{self, CARD_ELEMENTS};
use crate::shape::Layout;

/// What one mutator has written to since the last collection. No two hold the same object.
#[derive(Default)]
pub(crate) struct Remembered {
    objects: Vec<Obj>,
    cards: Vec<(Obj, u32)>,
}

impl Remembered {
    /// Remembers an old object, unless somebody has.
    pub(crate) fn add(&mut self, object: Obj) {
        if old_bits::clear(object) {
            self.objects.push(object);
        }
    }

    /// Remembers a new object that counts as old from the start.
    pub(crate) fn add_newborn(&mut self, object: Obj) {
        self.objects.push(object);
    }

    /// Remembers some elements of a large old array, which keeps its bit.
    #[inline]
    pub(crate) fn add_elements(&mut self, array: Obj, indices: Range<usize>) {
        for card in indices.start / CARD_ELEMENTS..indices.end.div_ceil(CARD_ELEMENTS) {
            // Two threads may both list a card, which only has it scanned twice.
            let dirty = old_bits::card(array, card);
            if dirty.load(Relaxed) == 0 {
                dirty.store(1, Relaxed);
                self.cards.push((array, card as u32));
            }
        }
    }

    /// Reports the references in all that is remembered, and arms the barrier for it again.
    ///
    /// # Safety
    /// The world is stopped for a young collection, which neither moves nor frees an old object.
    pub(crate) unsafe fn report(self, roots: &mut Roots<'_>) {
        for object in self.objects {
            old_bits::set(object);
            // SAFETY: the caller's promise.
            unsafe { Layout::of(object).for_each_slot(|slot| roots.add(slot)) };
        }
        for (array, card) in self.cards {
            old_bits::card(array, card as usize).store(0, Relaxed);
            let first = card as usize * CARD_ELEMENTS;
            let indices = first..first + CARD_ELEMENTS;
            // SAFETY: the caller's promise, and only arrays of references have cards.
            unsafe { Layout::of(array).for_each_element(indices, |slot| roots.add(slot)) };
        }
    }
}
