//! Each strength of reference, in young and full collections.

use std::collections::HashSet;
use std::iter;
use std::sync::atomic::Ordering::Relaxed;

use pirn_heap::Strength::{self, Final, Phantom, Soft, Weak};
use pirn_heap::{Obj, has_pending_references, take_pending_references};

use crate::vm::*;

fn reference(strength: Strength, referent: Handle, id: u32) -> Handle {
    let reference = mutator().allocate(instance_shape(Some(strength)), NODE_BYTES);
    let reference = label(reference.unwrap(), id);
    store(reference, REFERENT, referent.get());
    Handle::new(reference)
}

fn referent(reference: Handle) -> Option<Obj> {
    load(reference.object(), REFERENT)
}

/// Takes the pending list apart as the JDK does, and checks the ids on it.
#[track_caller]
fn assert_pending(expected: &[u32]) {
    assert_eq!(has_pending_references(), !expected.is_empty());
    let pending: Vec<_> =
        iter::successors(take_pending_references(), |&r| load(r, DISCOVERED)).collect();
    pending.iter().for_each(|&r| store(r, DISCOVERED, None));
    assert_eq!(pending.len(), expected.len());
    let ids: HashSet<_> = pending.into_iter().map(id_of).collect();
    assert_eq!(ids, expected.iter().copied().collect());
    assert!(!has_pending_references());
}

/// Runs `test` on the process's first objects, and on later ones with each kind of collection.
fn in_each_generation(test: impl Fn(fn())) {
    with_heap(at_most(16 * MIB), || {
        for collect in [collect_fully, collect_young, collect_fully] {
            test(collect);
        }
    });
}

#[test]
fn weak_and_phantom_references_follow_the_living_and_are_cleared_of_the_dead() {
    in_each_generation(|collect| {
        for strength in [Weak, Phantom] {
            for size in [8, 20 * KIB] {
                let (living, dying) = (Handle::new(bytes(size, 1)), Handle::new(bytes(size, 2)));
                let kept = reference(strength, living, 3);
                let cleared = reference(strength, dying, 4);
                reference(strength, dying, 5).set(None);
                dying.set(None);
                let told = VM.told_of_pending.load(Relaxed);
                collect();
                assert_eq!(referent(kept), living.get());
                assert_eq!(referent(cleared), None);
                assert_eq!(VM.told_of_pending.load(Relaxed), told + 1);
                assert_pending(&[4]);
            }
        }
    });
}

#[test]
fn an_old_referent_dies_in_a_full_collection() {
    with_heap(at_most(16 * MIB), || {
        for size in [8, 8, 20 * KIB, 3 * MIB] {
            let old = Handle::new(bytes(size, 1));
            let neighbour = Handle::new(node(0));
            collect_fully();
            let weak = reference(Weak, old, 2);
            old.set(None);
            collect_young();
            assert_eq!(referent(weak).map(id_of), Some(1));
            collect_fully();
            assert_eq!(referent(weak), None);
            assert_pending(&[2]);
            neighbour.set(None);
        }
    });
}

#[test]
fn an_old_reference_may_get_a_young_referent() {
    with_heap(at_most(16 * MIB), || {
        let weak = reference(Weak, Handle::of(None, None), 1);
        collect_fully();
        let young = Handle::new(node(2));
        store(weak.object(), REFERENT, young.get());
        collect_young();
        assert_eq!(referent(weak), young.get());
        assert_pending(&[]);
    });
}

#[test]
fn a_finalizable_object_is_revived_after_weak_and_before_phantom_references() {
    in_each_generation(|collect| {
        let (object, child) = (Handle::new(node(1)), Handle::new(node(2)));
        store(object.object(), 0, child.get());
        let finalizers = [reference(Final, object, 3), reference(Final, child, 4)];
        let weak = reference(Weak, child, 5);
        let phantom = reference(Phantom, child, 6);
        let weak_root = Handle::weak(child.object());
        let phantom_root = Handle::of(Some(Phantom), child.get());
        object.set(None);
        child.set(None);

        collect();
        assert_pending(&[3, 4, 5]);
        assert_eq!((referent(weak), weak_root.get()), (None, None));
        for _ in 0..2 {
            let child = load(referent(finalizers[0]).unwrap(), 0);
            assert_eq!(child.map(id_of), Some(2));
            assert_eq!(referent(finalizers[1]), child);
            assert_eq!((referent(phantom), phantom_root.get()), (child, child));
            assert!(finalizers.iter().all(|f| load(f.object(), NEXT) == f.get()));
            collect_fully();
            assert_pending(&[]);
        }

        finalizers.iter().for_each(|finalizer| finalizer.set(None));
        collect_fully();
        assert_pending(&[6]);
        assert_eq!((referent(phantom), phantom_root.get()), (None, None));
    });
}

#[test]
fn a_reference_that_only_a_finalizable_object_holds_does_not_dangle() {
    in_each_generation(|collect| {
        let (object, target) = (Handle::new(node(1)), Handle::new(node(2)));
        let weak = reference(Weak, target, 3);
        store(object.object(), 0, weak.get());
        let finalizer = reference(Final, object, 4);
        [object, target, weak].iter().for_each(|h| h.set(None));
        collect();
        assert_pending(&[4]);
        collect_young();
        let weak = load(referent(finalizer).unwrap(), 0).unwrap();
        assert_eq!(load(weak, REFERENT).map(id_of), Some(2));
        finalizer.set(None);
    });
}

#[test]
fn a_living_object_is_not_finalized() {
    in_each_generation(|collect| {
        let living = Handle::new(node(1));
        let finalizer = reference(Final, living, 2);
        collect();
        assert_eq!(referent(finalizer), living.get());
        assert_eq!(load(finalizer.object(), NEXT), None);
        assert_pending(&[]);
    });
}

#[test]
fn the_pending_list_is_a_root_and_grows_until_it_is_taken() {
    in_each_generation(|collect| {
        for id in 1..=3 {
            let weak = reference(Weak, Handle::weak(node(0)), id);
            collect();
            weak.set(None);
        }
        collect_fully();
        assert_pending(&[1, 2, 3]);
    });
}

#[test]
fn soft_references_are_kept_until_memory_is_short() {
    with_heap(at_most(16 * MIB), || {
        let (living, cached) = (Handle::new(node(1)), Handle::new(bytes(9 * MIB, 2)));
        let (kept, soft) = (reference(Soft, living, 3), reference(Soft, cached, 4));
        let weak = reference(Weak, cached, 5);
        cached.set(None);
        collect_fully();
        collect_young();
        assert_eq!(referent(soft).map(id_of), Some(2));
        assert_eq!(referent(weak), referent(soft));
        assert_pending(&[]);

        bytes(9 * MIB, 6);
        assert_eq!((referent(soft), referent(kept)), (None, living.get()));
        assert_pending(&[4, 5]);
    });
}
