//! The heap functions of JVMTI 1.0, which `can_tag_objects` promises too. Each `unsafe` block here
//! calls an agent's callback as the specification says.

use std::ffi::c_void;

use jni_sys::{jint, jlong};

use crate::c::{Handle, Optional};
use crate::environment::Environment;
use crate::host::{Host, Link, ObjectId, RootFrame};
use crate::sys::{self, jvmtiHeapObjectFilter, jvmtiIterationControl};
use crate::walk::{Edge, Flow, HeapWalk, kind_of};
use crate::{Error, Result};

/// Each root's constant in `jvmtiHeapRootKind` is this much below that in `jvmtiHeapReferenceKind`.
const ROOT_KINDS: u32 = sys::JVMTI_HEAP_REFERENCE_JNI_GLOBAL - sys::JVMTI_HEAP_ROOT_JNI_GLOBAL;

/// Passes a callback an object's class tag, size and tag. Returns whether to follow the object.
fn offer(
    walk: &mut HeapWalk<'_>,
    object: ObjectId,
    call: impl FnOnce(jlong, jlong, *mut jlong) -> jvmtiIterationControl,
) -> Flow<bool> {
    let (class_tag, size) = (walk.class_tag(object), walk.size(object));
    match walk.with_tag(object, |_, tag| call(class_tag, size, tag)) {
        sys::JVMTI_ITERATION_ABORT => Flow::Break(()),
        control => Flow::Continue(control != sys::JVMTI_ITERATION_IGNORE),
    }
}

#[derive(Clone, Copy)]
struct Callbacks {
    root: Option<sys::jvmtiHeapRootCallback>,
    stack: Option<sys::jvmtiStackReferenceCallback>,
    reference: Option<sys::jvmtiObjectReferenceCallback>,
    data: *mut c_void,
}

impl Callbacks {
    fn follow(self, walk: &mut HeapWalk<'_>, initial: Option<ObjectId>) -> Flow {
        let report = |walk: &mut HeapWalk<'_>, edge: Edge| {
            let goes_on = match (edge.referrer, edge.link) {
                (Some(referrer), _) => self.reference(walk, edge, referrer),
                (None, Link::StackLocal(frame, _, slot)) => self.local(walk, edge, frame, slot),
                (None, Link::JniLocal(frame)) => self.local(walk, edge, frame, -1),
                (None, _) => self.root(walk, edge),
            };
            Flow::Continue(goes_on? && self.reference.is_some())
        };
        walk.follow(
            initial.is_none(),
            initial,
            report,
            |_, _| Flow::Continue(()),
        )
    }

    fn root(self, walk: &mut HeapWalk<'_>, edge: Edge) -> Flow<bool> {
        let kind = kind_of(edge.link) - ROOT_KINDS;
        self.root.map_or(Flow::Continue(true), |callback| {
            // SAFETY: see the module.
            offer(walk, edge.target, |class_tag, size, tag| unsafe {
                callback(kind, class_tag, size, tag, self.data)
            })
        })
    }

    fn local(
        self,
        walk: &mut HeapWalk<'_>,
        edge: Edge,
        frame: RootFrame,
        slot: jint,
    ) -> Flow<bool> {
        let kind = kind_of(edge.link) - ROOT_KINDS;
        let thread_tag = frame.thread.map_or(0, |thread| walk.tags.get(thread));
        let (depth, method, data) = (frame.depth, frame.method.cast(), self.data);
        self.stack.map_or(Flow::Continue(true), |callback| {
            // SAFETY: see the module.
            offer(walk, edge.target, |class_tag, size, tag| unsafe {
                callback(
                    kind, class_tag, size, tag, thread_tag, depth, method, slot, data,
                )
            })
        })
    }

    fn reference(self, walk: &mut HeapWalk<'_>, edge: Edge, referrer: ObjectId) -> Flow<bool> {
        let (kind, index) = match edge.link {
            Link::Field(at) | Link::StaticField(at) | Link::Element(at) | Link::Constant(at) => {
                (kind_of(edge.link), at)
            }
            // JVMTI 1.0 has no kind for a superclass.
            Link::Superclass => (sys::JVMTI_REFERENCE_CLASS, -1),
            link => (kind_of(link), -1),
        };
        let referrer_tag = walk.tags.get(referrer);
        self.reference.map_or(Flow::Continue(false), |callback| {
            // SAFETY: see the module.
            offer(walk, edge.target, |class_tag, size, tag| unsafe {
                callback(kind, class_tag, size, tag, referrer_tag, index, self.data)
            })
        })
    }
}

impl<H: Host> Environment<H> {
    pub(crate) fn iterate_over_reachable_objects(
        &self,
        Optional(root): Optional<sys::jvmtiHeapRootCallback>,
        Optional(stack): Optional<sys::jvmtiStackReferenceCallback>,
        Optional(reference): Optional<sys::jvmtiObjectReferenceCallback>,
        data: *const c_void,
    ) -> Result {
        let callbacks = Callbacks {
            root,
            stack,
            reference,
            data: data.cast_mut(),
        };
        self.walk_heap([], |walk, []| callbacks.follow(walk, None))
    }

    pub(crate) fn iterate_over_objects_reachable_from(
        &self,
        object: Handle,
        Optional(reference): Optional<sys::jvmtiObjectReferenceCallback>,
        data: *const c_void,
    ) -> Result {
        object.non_null().ok_or(Error::INVALID_OBJECT)?;
        let callbacks = Callbacks {
            root: None,
            stack: None,
            reference: Some(reference.ok_or(Error::NULL_POINTER)?),
            data: data.cast_mut(),
        };
        self.walk_heap([object], |walk, [object]| callbacks.follow(walk, object))
    }

    pub(crate) fn iterate_over_heap(
        &self,
        filter: jvmtiHeapObjectFilter,
        callback: Optional<sys::jvmtiHeapObjectCallback>,
        data: *const c_void,
    ) -> Result {
        self.iterate_over(Handle::NULL, filter, callback, data)
    }

    pub(crate) fn iterate_over_instances_of_class(
        &self,
        class: Handle,
        filter: jvmtiHeapObjectFilter,
        callback: Optional<sys::jvmtiHeapObjectCallback>,
        data: *const c_void,
    ) -> Result {
        self.class(class)?;
        self.iterate_over(class, filter, callback, data)
    }

    fn iterate_over(
        &self,
        class: Handle,
        filter: jvmtiHeapObjectFilter,
        Optional(callback): Optional<sys::jvmtiHeapObjectCallback>,
        data: *const c_void,
    ) -> Result {
        let callback = callback.ok_or(Error::NULL_POINTER)?;
        let tagged = match filter {
            sys::JVMTI_HEAP_OBJECT_TAGGED => Some(true),
            sys::JVMTI_HEAP_OBJECT_UNTAGGED => Some(false),
            sys::JVMTI_HEAP_OBJECT_EITHER => None,
            _ => return Err(Error::ILLEGAL_ARGUMENT),
        };
        self.walk_heap([class], |walk, [class]| {
            walk.iterate(|walk, object| {
                if class.is_none_or(|class| walk.graph.is_instance(object, class))
                    && tagged.is_none_or(|tagged| tagged == (walk.tags.get(object) != 0))
                {
                    // SAFETY: see the module.
                    offer(walk, object, |class_tag, size, tag| unsafe {
                        callback(class_tag, size, tag, data.cast_mut())
                    })?;
                }
                Flow::Continue(())
            })
        })
    }
}
