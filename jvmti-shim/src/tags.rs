//! One environment's tags.
//!
//! They are filed under each object's place, which a collection may change. So each also has one of
//! the host's weak references, and the first use after a collection files them anew. After a young
//! one, that is only those which were set since the one before.

use std::collections::hash_map::Entry;
use std::mem;

use jni_sys::jlong;
use rustc_hash::FxHashMap;

use crate::host::{Heap, ObjectId, WeakObject};

type ByPlace = FxHashMap<ObjectId, (Box<dyn WeakObject>, jlong)>;

#[derive(Default)]
pub(crate) struct Tags {
    /// Of the objects that were first tagged in this epoch.
    young: ByPlace,
    old: ByPlace,
    /// The heap's epochs when the places were read.
    epoch: u64,
    old_epoch: u64,
    /// The tags of freed objects, for `ObjectFree`.
    freed: Vec<jlong>,
}

impl Tags {
    /// Catches up with the collections so far, which comes before any other use. The tags of the
    /// dead are kept if `keep_freed`.
    pub(crate) fn refresh(&mut self, heap: &dyn Heap, keep_freed: bool) {
        if mem::replace(&mut self.epoch, heap.epoch()) == self.epoch {
            return;
        }
        let mut stale = Vec::new();
        if mem::replace(&mut self.old_epoch, heap.old_epoch()) != self.old_epoch {
            stale.extend((self.old).extract_if(|&place, (weak, _)| weak.get() != Some(place)));
        }
        for (_, (weak, tag)) in stale.into_iter().chain(mem::take(&mut self.young)) {
            match weak.get() {
                Some(place) => drop(self.old.insert(place, (weak, tag))),
                None if keep_freed => self.freed.push(tag),
                None => {}
            }
        }
    }

    /// Zero for an object with no tag.
    pub(crate) fn get(&self, object: ObjectId) -> jlong {
        let found = self.old.get(&object).or_else(|| self.young.get(&object));
        found.map_or(0, |&(_, tag)| tag)
    }

    /// Zero takes the tag away.
    pub(crate) fn set(&mut self, heap: &dyn Heap, object: ObjectId, tag: jlong) {
        let tags = if self.old.contains_key(&object) {
            &mut self.old
        } else {
            &mut self.young
        };
        match (tags.entry(object), tag) {
            (Entry::Occupied(entry), 0) => drop(entry.remove()),
            (Entry::Occupied(mut entry), _) => entry.get_mut().1 = tag,
            (Entry::Vacant(_), 0) => {}
            (Entry::Vacant(entry), _) => _ = entry.insert((heap.downgrade(object), tag)),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (ObjectId, jlong)> {
        (self.old.iter().chain(&self.young)).map(|(&place, &(_, tag))| (place, tag))
    }

    pub(crate) fn has_freed(&self) -> bool {
        !self.freed.is_empty()
    }

    pub(crate) fn take_freed(&mut self) -> Vec<jlong> {
        mem::take(&mut self.freed)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use jni_sys::{jint, jobject};

    use super::*;
    use crate::Result;
    use crate::host::{Graph, ObjectRef};

    /// Where the object that began at each place is now, or zero if it is dead.
    static PLACES: [AtomicUsize; 1000] = [const { AtomicUsize::new(0) }; _];
    static READS: AtomicUsize = AtomicUsize::new(0);

    impl WeakObject for &'static AtomicUsize {
        fn get(&self) -> Option<ObjectId> {
            READS.fetch_add(1, Relaxed);
            Some(ObjectId(self.load(Relaxed))).filter(|place| place.0 != 0)
        }
    }

    /// The numbers of all collections, and of the full ones.
    struct After(u64, u64);

    impl Heap for After {
        fn downgrade(&self, object: ObjectId) -> Box<dyn WeakObject> {
            PLACES[object.0].store(object.0, Relaxed);
            Box::new(&PLACES[object.0])
        }
        fn epoch(&self) -> u64 {
            self.0
        }
        fn old_epoch(&self) -> u64 {
            self.1
        }
        fn object(&self, _: ObjectRef) -> Option<ObjectId> {
            unreachable!()
        }
        fn handle(&self, _: ObjectId) -> Result<jobject> {
            unreachable!()
        }
        fn size(&self, _: ObjectId) -> usize {
            unreachable!()
        }
        fn hash(&self, _: ObjectId) -> jint {
            unreachable!()
        }
        fn collect(&self) {
            unreachable!()
        }
        fn walk(&self, _: &mut dyn FnMut(&dyn Graph)) -> Result {
            unreachable!()
        }
    }

    #[test]
    fn a_young_collection_costs_only_the_young_tags() {
        let mut tags = Tags::default();
        (1..900).for_each(|place| tags.set(&After(0, 0), ObjectId(place), place as jlong));
        tags.refresh(&After(1, 0), true);
        for (place, tag) in [(900, 900), (901, 901), (1, -1), (2, 0)] {
            tags.set(&After(1, 0), ObjectId(place), tag);
        }
        PLACES[900].store(901, Relaxed);
        PLACES[901].store(0, Relaxed);
        READS.store(0, Relaxed);
        tags.refresh(&After(2, 0), true);
        assert_eq!((READS.load(Relaxed), tags.take_freed()), (2, vec![901]));
        let at = |tags: &Tags| [1, 2, 3, 900, 901].map(|place| tags.get(ObjectId(place)));
        assert_eq!(at(&tags), [-1, 0, 3, 0, 900]);

        PLACES[1].store(3, Relaxed);
        PLACES[3].store(0, Relaxed);
        tags.refresh(&After(3, 1), true);
        assert_eq!(
            (at(&tags), tags.take_freed()),
            ([0, 0, -1, 0, 900], vec![3])
        );
    }
}
