//! Taking memory from MMTk's spaces.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mmtk::scheduler::GCWorker;
use mmtk::util::alloc::{AllocationOptions, ImmixAllocator};
use mmtk::util::{ObjectReference, VMMutatorThread, VMThread};
use mmtk::vm::ActivePlan;
use mmtk::{AllocationSemantics, ObjectQueue, memory_manager};
use parking_lot::Mutex;

use super::object_model::to_mmtk;
use super::{Java, MARGIN_BYTES, MUTATOR_THREAD, address, engine, spaces_lie_apart, tracing};
use crate::addresses::REACH;
use crate::object::{ALIGNMENT, Obj};

/// One of MMTk's mutators, which is never freed. It is used by the thread whose
/// [`Mutator`](crate::Mutator) has it, or by a collector while the world is stopped.
pub(crate) struct Allocator(NonNull<mmtk::Mutator<Java>>);

// SAFETY: as the type says, one thread uses it at a time.
unsafe impl Send for Allocator {}

/// Only a running mutator adds to it, so it is constant while the world is stopped.
static ALL: Mutex<Vec<Allocator>> = Mutex::new(Vec::new());

/// MMTk does not check that the large object space stays within its addresses.
static LARGE_SPACE_IS_SPENT: AtomicBool = AtomicBool::new(false);

impl Allocator {
    pub(crate) fn new() -> Self {
        let mutator = memory_manager::bind_mutator(&engine().mmtk, MUTATOR_THREAD);
        let mutator = NonNull::from(Box::leak(mutator));
        ALL.lock().push(Allocator(mutator));
        Allocator(mutator)
    }

    /// Returns the start of `size` zeroed bytes, and the zeroed range that the caller may bump
    /// through next. `cursor` is how far it got in the last one, or 0 after a collection.
    pub(crate) fn allocate_small(
        &self,
        size: usize,
        cursor: usize,
    ) -> Option<(usize, Range<usize>)> {
        // SAFETY: only this thread uses the mutator now.
        let mutator = unsafe { &mut *self.0.as_ptr() };
        immix(mutator).bump_pointer.cursor = address(cursor);
        let start = allocate(mutator, size, AllocationSemantics::Default);
        let free = &immix(mutator).bump_pointer;
        Some((start?, free.cursor.as_usize()..free.limit.as_usize()))
    }

    pub(crate) fn allocate_large(&self, shape: u32, size: usize) -> Option<Obj> {
        if LARGE_SPACE_IS_SPENT.load(Relaxed) || spaces_lie_apart() && size > MARGIN_BYTES / 16 {
            return None;
        }
        // SAFETY: only this thread uses the mutator now.
        let mutator = unsafe { &mut *self.0.as_ptr() };
        let start = allocate(mutator, size, AllocationSemantics::Los)?;
        if start + size > REACH - MARGIN_BYTES {
            LARGE_SPACE_IS_SPENT.store(true, Relaxed);
        }
        // SAFETY: the memory was just allocated.
        let object = unsafe { Obj::initialize(start, shape) };
        memory_manager::post_alloc(mutator, to_mmtk(object), size, AllocationSemantics::Los);
        Some(object)
    }
}

fn immix(mutator: &mut mmtk::Mutator<Java>) -> &mut ImmixAllocator<Java> {
    // SAFETY: it is StickyImmix's default allocator.
    unsafe { mutator.allocator_impl_mut_for_semantic(AllocationSemantics::Default) }
}

/// Fails rather than waits for a collection.
fn allocate(
    mutator: &mut mmtk::Mutator<Java>,
    size: usize,
    semantics: AllocationSemantics,
) -> Option<usize> {
    let options = AllocationOptions {
        allow_overcommit: true,
        at_safepoint: false,
        allow_oom_call: false,
    };
    let start = memory_manager::alloc_with_options(mutator, size, ALIGNMENT, 0, semantics, options);
    (!start.is_zero()).then_some(start.as_usize())
}

impl ActivePlan<Java> for Java {
    fn is_mutator(thread: VMThread) -> bool {
        thread == MUTATOR_THREAD.0
    }

    fn mutator(_thread: VMMutatorThread) -> &'static mut mmtk::Mutator<Java> {
        unreachable!("StickyImmix does not look a mutator up")
    }

    fn mutators<'a>() -> Box<dyn Iterator<Item = &'a mut mmtk::Mutator<Java>> + 'a> {
        // SAFETY: MMTk asks once in a step of a collection, while the world is stopped.
        let borrow = |allocator: &Allocator| unsafe { &mut *allocator.0.as_ptr() };
        let mutators: Vec<_> = ALL.lock().iter().map(borrow).collect();
        Box::new(mutators.into_iter())
    }

    fn number_of_mutators() -> usize {
        ALL.lock().len()
    }

    fn vm_trace_object<Q: ObjectQueue>(
        queue: &mut Q,
        object: ObjectReference,
        _worker: &mut GCWorker<Java>,
    ) -> ObjectReference {
        tracing::trace_unmoved(queue, object);
        object
    }
}
