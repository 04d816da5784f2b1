//! References that count only while their group is reached, and objects that never move but may die.

use std::sync::atomic::Ordering::Relaxed;

use pirn_heap::{Group, Obj, Shape, define_shape_in, free_shape};

use crate::vm::*;

fn new_group() -> &'static Group {
    Box::leak(Box::default())
}

fn shape_in(group: &'static Group) -> u32 {
    let shape = Shape::Instance {
        size: NODE_BYTES as u32,
        references: Box::default(),
        reference: None,
    };
    define_shape_in(Some(group), shape).unwrap()
}

#[test]
fn a_group_and_those_that_it_needs_live_as_long_as_an_object_of_its_shape() {
    with_heap(at_most(16 * MIB), || {
        collect_fully();
        let (group, needed) = (new_group(), new_group());
        group.need(needed);
        needed.need(group);
        let member = Handle::new(mutator().allocate(shape_in(group), NODE_BYTES).unwrap());
        let kept = Handle::weak(node(7));
        let slot = needed.hold(kept.object());
        for collect in [collect_young, collect_fully, collect_young] {
            collect();
            assert!(group.is_reached() && needed.is_reached());
            assert_eq!(Obj::from_bits(slot.load(Relaxed)), kept.get());
            assert_eq!(id_of(kept.object()), 7);
        }
        member.set(None);
        collect_fully();
        assert!(!group.is_reached() && !needed.is_reached());
        assert_eq!(kept.get(), None);
    });
}

#[test]
fn the_shape_and_the_place_of_a_dead_unmoved_object_are_used_again() {
    with_heap(at_most(16 * MIB), || {
        let shape = shape_in(new_group());
        let first = label(mutator().allocate_unmoved(shape, NODE_BYTES).unwrap(), 1);
        let handle = Handle::new(first);
        collect_fully();
        assert_eq!((handle.object(), id_of(first)), (first, 1));
        handle.set(None);
        collect_fully();
        // SAFETY: its group has not been reached, and its only object is dead.
        unsafe { free_shape(shape) };
        assert_eq!(shape_in(new_group()), shape);
        // Labelling checks that it is blank.
        let second = label(mutator().allocate_unmoved(shape, NODE_BYTES).unwrap(), 2);
        assert_eq!(second, first);
    });
}
