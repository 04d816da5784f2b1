//! What moves, what stays, and what the barrier remembers.

use std::sync::mpsc;
use std::thread;

use parking_lot::Mutex;
use pirn_heap::{Settings, usage};

use crate::vm::*;

fn stressed() -> Settings {
    Settings {
        stress_bytes: Some(MIB),
        ..at_most(64 * MIB)
    }
}

#[test]
fn the_young_move_once_and_under_stress_the_old_move_in_a_full_collection() {
    with_heap(stressed(), || {
        collect_fully();
        let handle = Handle::new(node(1));
        let born = handle.object();
        collect_young();
        let promoted = handle.object();
        assert_ne!(promoted, born);
        collect_young();
        assert_eq!(handle.object(), promoted);
        collect_fully();
        assert_ne!(handle.object(), promoted);
        assert_eq!(id_of(handle.object()), 1);
    });
}

#[test]
fn a_pinned_object_stays_while_what_it_refers_to_moves() {
    with_heap(stressed(), || {
        collect_fully();
        let pinned = node(1);
        VM.pinned.lock().push(pinned);
        let handle = Handle::new(pinned);
        for collect in [collect_young, collect_fully, collect_young] {
            let child = node(2);
            store(pinned, 0, Some(child));
            collect();
            assert_eq!((handle.object(), id_of(pinned)), (pinned, 1));
            assert_eq!(load(pinned, 0).map(id_of), Some(2));
            assert_ne!(load(pinned, 0), Some(child));
        }
        VM.pinned.lock().clear();
        collect_fully();
        assert_ne!(handle.object(), pinned);
    });
}

#[test]
fn a_permanent_object_is_a_root_without_being_reported() {
    with_heap(at_most(8 * MIB), || {
        let permanent = || mutator().allocate_permanent(*NODE, NODE_BYTES).unwrap();
        let mut all = Vec::new();
        for collect in [collect_fully, collect_young, collect_young, collect_fully] {
            let object = permanent();
            all.push((object, Handle::weak(object)));
            for &(object, _) in &all {
                store(object, 1, Some(node(all.len() as u32)));
            }
            collect();
            for &(object, weak) in &all {
                assert_eq!(weak.get(), Some(object));
                assert_eq!(load(object, 1).map(id_of), Some(all.len() as u32));
            }
        }
    });
}

#[test]
fn a_young_collection_scans_only_the_written_part_of_a_large_array() {
    with_heap(at_most(16 * MIB), || {
        collect_fully();
        for length in [5000, 600_000] {
            let large = Handle::new(array(length, 0));
            collect_young();
            for round in 1..=2 {
                let written = [0, 127, 128, 129, length - 1];
                for index in written {
                    store_element(large.object(), index, Some(node(round)));
                }
                // A scan of the whole array would find this one.
                let unseen = Handle::weak(node(0));
                store_unseen(large.object(), length / 2, unseen.get());
                collect_young();
                store_unseen(large.object(), length / 2, None);
                assert_eq!(unseen.get(), None);
                for index in written {
                    assert_eq!(load(large.object(), index).map(id_of), Some(round));
                }
            }
        }
    });
}

#[test]
fn one_barrier_covers_a_range_of_elements() {
    with_heap(at_most(8 * MIB), || {
        let large = Handle::new(array(10_000, 0));
        collect_fully();
        let young = Handle::weak(node(1));
        (100..1025).for_each(|index| store_unseen(large.object(), index, young.get()));
        // SAFETY: the array has those elements.
        unsafe { mutator().after_element_stores(large.object(), 100..1025) };
        collect_young();
        assert!((100..1025).all(|index| load(large.object(), index) == Some(young.object())));
    });
}

#[test]
fn a_thread_that_exits_during_a_collection_leaves_its_remembered_set() {
    with_heap(at_most(8 * MIB), || {
        let old = Handle::new(node(1));
        collect_fully();
        let (has_stored, stored) = mpsc::channel();
        let (let_exit, may_exit) = mpsc::channel();
        let writer = thread::spawn(move || {
            let child = inside(|| {
                let child = Handle::weak(node(2));
                store(old.object(), 0, child.get());
                child
            });
            has_stored.send(child).unwrap();
            may_exit.recv().unwrap()
        });
        let child = outside(|| stored.recv().unwrap());
        let writer = Mutex::new(Some(writer));
        VM.when_stopped.get_or_init(|| {
            Box::new(move || {
                let_exit.send(()).unwrap();
                writer.lock().take().unwrap().join().unwrap();
            })
        });
        collect_young();
        assert_eq!(load(old.object(), 0), Some(child.object()));
        assert_eq!(id_of(child.object()), 2);
    });
}

#[test]
fn short_lived_threads_share_one_buffer() {
    with_heap(at_most(8 * MIB), || {
        for _ in 0..200 {
            outside(|| thread::spawn(|| inside(|| node(1))).join().unwrap());
        }
        assert!(usage().used < 64 * KIB, "{:?}", usage());
    });
}

#[test]
fn each_request_gets_a_full_collection_that_began_after_it() {
    with_heap(at_most(8 * MIB), || {
        let request = || {
            for _ in 0..20 {
                let garbage = Handle::weak(node(1));
                collect_fully();
                assert_eq!(garbage.get(), None);
            }
        };
        outside(|| {
            thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| inside(request)))))
        });
        assert!((20..=80).contains(&usage().full_collections));
        assert!(!usage().paused.is_zero());
    });
}

#[test]
fn many_roots_are_all_updated() {
    with_heap(at_most(8 * MIB), || {
        collect_fully();
        let handles: Vec<_> = (0..10_000).map(|id| Handle::new(node(id))).collect();
        let pinned: Vec<_> = (0..5000).map(node).collect();
        VM.pinned.lock().clone_from(&pinned);
        for collect in [collect_young, collect_young, collect_fully] {
            collect();
            assert!(handles.iter().map(|h| id_of(h.object())).eq(0..10_000));
            assert!(pinned.iter().copied().map(id_of).eq(0..5000));
        }
    });
}
