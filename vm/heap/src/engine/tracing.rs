//! What MMTk asks while it traces: the roots, each object's references, and the weak ones.

use mmtk::ObjectQueue;
use mmtk::scheduler::GCWorker;
use mmtk::util::{ObjectReference, VMWorkerThread};
use mmtk::vm::{ObjectTracer, ObjectTracerContext, RootsWorkFactory, Scanning, SlotVisitor};

use super::collector::{self, Collector};
use super::object_model::{from_mmtk, to_mmtk};
use super::{Java, pages};
use crate::addresses::UNMOVED;
use crate::heap::heap;
use crate::host::{Batch, Roots};
use crate::object::{MAX_SMALL_BYTES, Obj, Slot};
use crate::references::{self, Discovered};
use crate::shape::{Layout, Shape};
use crate::{collection, old_bits};

/// Where `object` is now, or `None` if tracing has not reached it.
pub(crate) fn survivor(object: Obj) -> Option<Obj> {
    if !object.is_in_unmoved_space() {
        if let Some(moved) = to_mmtk(object).get_forwarded_object() {
            return Some(from_mmtk(moved));
        }
        // Neither answer does alone: MMTk calls every young large object live, and the old bit
        // may have been set with a neighbour's.
        if !to_mmtk(object).is_live() {
            return None;
        }
    }
    old_bits::is_set(object).then_some(object)
}

/// Marks an object that is in none of MMTk's spaces. Only a full collection does.
pub(super) fn trace_unmoved(queue: &mut impl ObjectQueue, object: ObjectReference) {
    assert!(
        UNMOVED.contains(&object.to_raw_address().as_usize()),
        "the heap is corrupt: {object} is in none of its spaces"
    );
    if old_bits::set(from_mmtk(object)) {
        queue.enqueue(object);
    }
}

impl Scanning<Java> for Java {
    /// MMTk calls this once for each survivor that is new to it, at the survivor's final place.
    #[inline]
    fn scan_object<V: SlotVisitor<Slot>>(
        thread: VMWorkerThread,
        object: ObjectReference,
        visitor: &mut V,
    ) {
        let (collector, object) = (Collector::of(thread), from_mmtk(object));
        // SAFETY: tracing reaches only valid objects.
        let layout = unsafe { Layout::of(object) };
        let size = layout.size();
        collector.count(object, size);
        if !object.is_in_unmoved_space() {
            old_bits::set_with_neighbours(object);
            if size > MAX_SMALL_BYTES {
                pages::note_large_survivor(object, size);
            }
        }
        if let Some(group) = layout.entry.group.filter(|group| !group.is_reached()) {
            // SAFETY: this is a collection's tracing.
            unsafe { group.reach(&mut |slot| visitor.visit_slot(slot)) };
        }
        let mut skipped = None;
        if let Shape::Instance { reference, .. } = layout.shape
            && let Some(strength) = *reference
            // SAFETY: its shape says that it is a reference.
            && let Some(discovered) = unsafe { Discovered::new(object, strength) }
        {
            skipped = Some(discovered.referent());
            collector.discovered.lock().push(discovered);
        }
        let visit = |slot: Slot| {
            if slot.get().is_some() && Some(slot) != skipped {
                visitor.visit_slot(slot);
            }
        };
        // SAFETY: the world is stopped, and the object is at its final place.
        unsafe { layout.for_each_slot(visit) };
    }

    fn scan_vm_specific_roots(_thread: VMWorkerThread, mut factory: impl RootsWorkFactory<Slot>) {
        let mut submit = |batch| match batch {
            Batch::Slots(slots) => factory.create_process_roots_work(slots),
            Batch::Pinned(objects) => factory
                .create_process_pinning_roots_work(objects.into_iter().map(to_mmtk).collect()),
        };
        let mut roots = Roots::new(collection::is_full(), &mut submit);
        // SAFETY: MMTk calls this once, and starts tracing only when it has returned.
        unsafe { collection::report_roots(&mut roots) };
        roots.finish();
    }

    /// MMTk calls this whenever tracing has run dry, until it returns false.
    fn process_weak_refs(
        worker: &mut GCWorker<Java>,
        context: impl ObjectTracerContext<Java>,
    ) -> bool {
        if !references::is_discovering() {
            references::clear_phantoms();
            if collection::is_full() {
                heap().host.unload();
            }
            return false;
        }
        context.with_tracer(worker, |tracer| {
            let revive = |object| from_mmtk(tracer.trace_object(to_mmtk(object)));
            references::clear_weak_and_revive(collector::take_discovered(), revive);
        });
        true
    }

    fn scan_roots_in_mutator_thread(
        _thread: VMWorkerThread,
        _mutator: &'static mut mmtk::Mutator<Java>,
        _factory: impl RootsWorkFactory<Slot>,
    ) {
        unreachable!("`stop_all_mutators` visits no mutator")
    }

    fn notify_initial_thread_scan_complete(_partial: bool, _thread: VMWorkerThread) {}

    fn supports_return_barrier() -> bool {
        false
    }

    fn prepare_for_roots_re_scanning() {
        unreachable!("StickyImmix scans the roots once")
    }
}
