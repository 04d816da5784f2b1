//! The collector threads, and MMTk's calls at the two ends of a collection.

use std::panic::{self, AssertUnwindSafe};
use std::process;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mmtk::memory_manager;
use mmtk::util::alloc::AllocationError;
use mmtk::util::heap::GCTriggerPolicy;
use mmtk::util::{Address, OpaquePointer, VMMutatorThread, VMThread, VMWorkerThread};
use mmtk::vm::{Collection, GCThreadContext};
use parking_lot::Mutex;

use super::blocks::{self, Run};
use super::{Java, NeverTrigger, engine};
use crate::collection;
use crate::heap::heap;
use crate::object::{MAX_SMALL_BYTES, Obj};
use crate::references::Discovered;
use crate::sizing::Bytes;

/// What one collector thread has found in the collection under way.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Collector {
    engine_bytes: AtomicUsize,
    unmoved_bytes: AtomicUsize,
    run: Run,
    pub(super) discovered: Mutex<Vec<Discovered>>,
}

static COLLECTORS: Mutex<Vec<&'static Collector>> = Mutex::new(Vec::new());

impl Collector {
    #[inline(always)]
    pub(super) fn of(thread: VMWorkerThread) -> &'static Collector {
        // SAFETY: MMTk hands back what `spawn_gc_thread` gave it, which is never freed.
        unsafe { thread.0.0.to_address().as_ref() }
    }

    /// Only the collector's own thread counts, so this needs no atomic step.
    #[inline(always)]
    pub(super) fn count(&self, object: Obj, size: usize) {
        let bytes = if object.is_in_unmoved_space() {
            &self.unmoved_bytes
        } else {
            if size <= MAX_SMALL_BYTES {
                self.run.add(object, size);
            }
            &self.engine_bytes
        };
        bytes.store(bytes.load(Relaxed) + size, Relaxed);
    }
}

pub(super) fn take_discovered() -> Vec<Discovered> {
    let mut all = Vec::new();
    for collector in COLLECTORS.lock().iter() {
        all.extend(std::mem::take(&mut *collector.discovered.lock()));
    }
    all
}

fn take_traced() -> Bytes {
    let mut traced = Bytes::default();
    for collector in COLLECTORS.lock().iter() {
        collector.run.finish();
        traced.engine += collector.engine_bytes.swap(0, Relaxed);
        traced.unmoved += collector.unmoved_bytes.swap(0, Relaxed);
    }
    traced
}

impl Collection<Java> for Java {
    /// No mutator is visited, since none of MMTk's has roots or a remembered set.
    fn stop_all_mutators<F>(_thread: VMWorkerThread, _visit: F)
    where
        F: FnMut(&'static mut mmtk::Mutator<Java>),
    {
        // SAFETY: MMTk gives the other collectors no work until this returns, and `begin` stops
        // the world.
        unsafe { engine().prepare(collection::begin()) };
    }

    fn resume_mutators(_thread: VMWorkerThread) {
        let traced = take_traced();
        let waste = collection::is_full().then(blocks::end_full_collection);
        // SAFETY: MMTk calls this once, when all the work of a collection is done.
        unsafe { collection::end(traced, engine().occupied(), waste.unwrap_or(0)) };
    }

    /// Only `Engine::request` leads here, and its caller does the waiting.
    fn block_for_gc(_thread: VMMutatorThread) {}

    fn spawn_gc_thread(_thread: VMThread, context: GCThreadContext<Java>) {
        let GCThreadContext::Worker(worker) = context;
        let collector: &'static Collector = Box::leak(Box::default());
        COLLECTORS.lock().push(collector);
        let pointer = OpaquePointer::from_address(Address::from_ref(collector));
        let thread = VMWorkerThread(VMThread(pointer));
        let work = move || memory_manager::start_worker(&engine().mmtk, thread, worker);
        let body = move || {
            // Half a collection cannot be undone, and the world would stay stopped for ever.
            if panic::catch_unwind(AssertUnwindSafe(work)).is_err() {
                process::abort();
            }
        };
        heap().host.spawn_thread(Box::new(body));
    }

    fn out_of_memory(_thread: VMThread, _error: AllocationError) {
        eprintln!("the kernel refused to map more memory for the heap");
        process::abort();
    }

    fn create_gc_trigger() -> Box<dyn GCTriggerPolicy<Java>> {
        Box::new(NeverTrigger)
    }
}
