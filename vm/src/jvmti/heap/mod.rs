//! Objects, weak references and collections.

mod graph;

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, SyncSender};

use jni_sys::{jint, jobject};
use pirn::vm::Safepoint;
use pirn_jvmti::Error;
use pirn_jvmti::host::{Graph, Heap, ObjectId, ObjectRef, WeakObject};

use super::{Answer, JVMTI, VmHost, caller, local_ref, resolve, shim};
use crate::object::Weak;
use crate::prelude::*;
use crate::thread::{self, State, WORLD};
use crate::{boot, compiler, jni};

/// It changes only while the world is stopped, which orders it.
static COLLECTIONS: AtomicU64 = AtomicU64::new(0);

/// On a collector thread, which has stopped the world.
pub(crate) fn begin_collection() {
    COLLECTIONS.fetch_add(1, Relaxed);
    if let Some(shim) = JVMTI.get() {
        shim.post_collection_start();
    }
}

/// On a collector thread. `resume` lets the world go on, but no collection begins until this returns.
pub(crate) fn end_collection(resume: impl FnOnce()) {
    let Some(shim) = JVMTI.get() else {
        return resume();
    };
    shim.post_collection_finish();
    resume();
    if shim.gather_freed_objects() {
        // If the channel is full, a round that will see these has yet to begin.
        _ = FREED.try_send(());
    }
}

/// Wakes the thread that posts `ObjectFree`, which starts with the first.
static FREED: LazyLock<SyncSender<()>> = LazyLock::new(|| {
    let (sender, rounds) = mpsc::sync_channel(1);
    let serve = move || {
        // JDWP's callback wants a `JNIEnv`, as it has on HotSpot.
        let attachment = thread::Attachment::new();
        let thread = attachment.thread();
        // SAFETY: the call borrows nothing.
        let post = |_| unsafe { jni::call_out(thread, || shim().post_freed_objects()) };
        while thread.outside(|| rounds.recv()).is_ok() {
            jni::with_local_frame(thread, post);
        }
    };
    if let Err(error) = thread::spawn_os_thread("object-free", 0, serve) {
        boot::abort(format_args!(
            "the thread for ObjectFree cannot start: {error}"
        ));
    }
    sender
});

fn id_of(object: impl Object) -> ObjectId {
    ObjectId(object.obj().bits() as usize)
}

fn object_at(id: ObjectId) -> Obj {
    Obj::from_bits(id.0 as u32).expect("the shim passes only what it was given")
}

fn attending() -> &'static JavaThread {
    caller().expect("the shim calls the heap inside the world")
}

impl WeakObject for Weak {
    fn get(&self) -> Option<ObjectId> {
        Weak::get(self).map(id_of)
    }
}

impl Heap for VmHost {
    fn object(&self, handle: ObjectRef) -> Option<ObjectId> {
        resolve(handle).map(id_of)
    }

    fn handle(&self, object: ObjectId) -> Answer<jobject> {
        Ok(local_ref(caller()?, Some(object_at(object))))
    }

    fn size(&self, object: ObjectId) -> usize {
        // SAFETY: the object is valid.
        unsafe { pirn_heap::size_of(object_at(object)) }
    }

    fn hash(&self, object: ObjectId) -> jint {
        object_at(object).identity_hash(attending())
    }

    fn downgrade(&self, object: ObjectId) -> Box<dyn WeakObject> {
        Box::new(Weak::new(object_at(object)))
    }

    fn epoch(&self) -> u64 {
        COLLECTIONS.load(Relaxed)
    }

    fn old_epoch(&self) -> u64 {
        pirn_heap::usage().full_collections
    }

    fn collect(&self) {
        crate::recorder::events::collect_on_request(attending());
    }

    fn walk(&self, walk: &mut dyn FnMut(&dyn Graph)) -> Answer {
        let mut attempt = |stopped: &Safepoint<State>, graph: &dyn Graph| {
            let mut outcome = Ok(());
            stopped.for_each_guest(|guest| {
                outcome = outcome
                    .and_then(|()| compiler::rebuild(guest, |frame| frame.site.hides_objects()))
            });
            outcome.map(|()| jni::detached(|| walk(graph)))
        };
        let thread = attending();
        compiler::with_room(thread, || with_graph(thread, "WalkHeap", &mut attempt))
            .or(Err(Error::OUT_OF_MEMORY))
    }
}

/// Stops the world, and lets `action` follow its references.
pub(crate) fn with_graph<T>(
    thread: &JavaThread,
    operation: &'static str,
    mut action: impl FnMut(&Safepoint<State>, &dyn Graph) -> T,
) -> T {
    // The walk cannot make mirrors, and a class may be defined just before the world stops.
    loop {
        Class::all().for_each(|class| _ = class.mirror());
        let outcome = thread.outside(|| {
            let stopped = WORLD.stop(operation);
            crate::thread::admit_unstarted();
            let classes: Vec<_> = Class::all().collect();
            let is_ready = classes.iter().all(|class| class.has_mirror());
            is_ready.then(|| action(&stopped, &graph::Stopped::new(&stopped, classes)))
        });
        if let Some(outcome) = outcome {
            return outcome;
        }
    }
}

/// Visits each object that may be alive, once.
pub(crate) fn for_each_reachable(graph: &dyn Graph, mut visit: impl FnMut(Obj)) {
    graph.for_each_reachable(|id| visit(object_at(id)));
}
