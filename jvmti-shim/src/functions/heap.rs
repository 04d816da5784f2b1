//! `FollowReferences` and `IterateThroughHeap`.

use std::ffi::c_void;
use std::ptr;

use jni_sys::{jint, jlong};
use jvmti_bindings::sys::jni::jvalue;

use super::objects::object_of;
use crate::Result;
use crate::c::{Handle, In};
use crate::environment::Environment;
use crate::host::{Host, Link, ObjectId, RootFrame};
use crate::sys::{self, jvmtiHeapCallbacks, jvmtiHeapReferenceInfo};
use crate::walk::{Edge, Flow, HeapWalk, kind_of};

impl<H: Host> Environment<H> {
    /// Stops the world for `run`, and passes it the objects that `handles` name there.
    pub(super) fn walk_heap<const N: usize>(
        &self,
        handles: [Handle; N],
        mut run: impl FnMut(&mut HeapWalk<'_>, [Option<ObjectId>; N]) -> Flow,
    ) -> Result {
        let (heap, mut outcome) = (self.heap()?, Ok(()));
        heap.walk(&mut |graph| {
            let objects = handles.map(|it| it.non_null().map(|_| object_of(heap, it)).transpose());
            outcome = objects.iter().try_for_each(|object| object.map(drop));
            if outcome.is_ok() {
                let tags = &mut self.fresh_tags(heap);
                let objects = objects.map(Result::unwrap_or_default);
                _ = run(&mut HeapWalk { heap, graph, tags }, objects);
            }
        })?;
        outcome
    }

    pub(crate) fn follow_references(
        &self,
        filter: jint,
        class: Handle,
        initial: Handle,
        callbacks: In<jvmtiHeapCallbacks>,
        data: *const c_void,
    ) -> Result {
        class.non_null().map(|_| self.class(class)).transpose()?;
        self.walk_heap([class, initial], |walk, [class, initial]| {
            let agent = Reporter::new(filter, class, &callbacks, data);
            walk.follow(
                initial.is_none(),
                initial,
                |walk, edge| agent.reference(walk, edge),
                |walk, object| agent.primitives(walk, object),
            )
        })
    }

    pub(crate) fn iterate_through_heap(
        &self,
        filter: jint,
        class: Handle,
        callbacks: In<jvmtiHeapCallbacks>,
        data: *const c_void,
    ) -> Result {
        class.non_null().map(|_| self.class(class)).transpose()?;
        self.walk_heap([class], |walk, [class]| {
            let agent = Reporter::new(filter, class, &callbacks, data);
            walk.iterate(|walk, object| agent.object(walk, object))
        })
    }
}

/// An agent's filters and callbacks. Each `unsafe` block here calls one of those as the
/// specification says, with pointers that last for the call.
struct Reporter {
    filter: jint,
    class: Option<ObjectId>,
    callbacks: jvmtiHeapCallbacks,
    data: *mut c_void,
}

/// Whether a callback's answer asks for the object's own references.
fn heed(answer: jint) -> Flow<bool> {
    if answer & sys::JVMTI_VISIT_ABORT == 0 {
        Flow::Continue(answer & sys::JVMTI_VISIT_OBJECTS != 0)
    } else {
        Flow::Break(())
    }
}

fn length_of(walk: &HeapWalk<'_>, object: ObjectId) -> jint {
    let length = walk.graph.length(object);
    length.map_or(-1, |length| length as jint)
}

fn info_of(walk: &HeapWalk<'_>, link: Link) -> Option<jvmtiHeapReferenceInfo> {
    let tag_of = |frame: RootFrame| frame.thread.map_or(0, |thread| walk.tags.get(thread));
    let mut info = jvmtiHeapReferenceInfo::default();
    match link {
        Link::Field(index) | Link::StaticField(index) => info.field.index = index,
        Link::Element(index) => info.array.index = index,
        Link::Constant(index) => info.constant_pool.index = index,
        Link::StackLocal(frame, location, slot) => {
            info.stack_local = sys::jvmtiHeapReferenceInfoStackLocal {
                thread_tag: tag_of(frame),
                thread_id: frame.thread_id,
                depth: frame.depth,
                method: frame.method.cast(),
                location,
                slot,
            }
        }
        Link::JniLocal(frame) => {
            info.jni_local = sys::jvmtiHeapReferenceInfoJniLocal {
                thread_tag: tag_of(frame),
                thread_id: frame.thread_id,
                depth: frame.depth,
                method: frame.method.cast(),
            }
        }
        _ => return None,
    }
    Some(info)
}

impl Reporter {
    fn new(
        filter: jint,
        class: Option<ObjectId>,
        callbacks: &In<jvmtiHeapCallbacks>,
        data: *const c_void,
    ) -> Self {
        Self {
            filter,
            class,
            callbacks: callbacks.get(),
            data: data.cast_mut(),
        }
    }

    /// The tag of an object's class, if the filters let the object through.
    fn admit(&self, walk: &HeapWalk<'_>, object: ObjectId) -> Option<jlong> {
        if self
            .class
            .is_some_and(|it| it != walk.graph.class_of(object))
        {
            return None;
        }
        let class_tag = walk.class_tag(object);
        let own = match walk.tags.get(object) {
            0 => sys::JVMTI_HEAP_FILTER_UNTAGGED,
            _ => sys::JVMTI_HEAP_FILTER_TAGGED,
        };
        let its_class = match class_tag {
            0 => sys::JVMTI_HEAP_FILTER_CLASS_UNTAGGED,
            _ => sys::JVMTI_HEAP_FILTER_CLASS_TAGGED,
        };
        (self.filter & (own | its_class) == 0).then_some(class_tag)
    }

    /// Filters decide what is reported, and not what is followed.
    fn reference(&self, walk: &mut HeapWalk<'_>, edge: Edge) -> Flow<bool> {
        let (callback, target) = (self.callbacks.heap_reference_callback, edge.target);
        let Some((callback, class_tag)) = callback.zip(self.admit(walk, target)) else {
            return Flow::Continue(true);
        };
        let (kind, info) = (kind_of(edge.link), info_of(walk, edge.link));
        let info = info.as_ref().map_or(ptr::null(), ptr::from_ref);
        let (size, length) = (walk.size(target), length_of(walk, target));
        let other_class_tag = edge.referrer.map_or(0, |object| walk.class_tag(object));
        // SAFETY: see the type.
        let call = |tag: *mut jlong, other_tag: *mut jlong| unsafe {
            let data = self.data;
            callback(
                kind,
                info,
                class_tag,
                other_class_tag,
                size,
                tag,
                other_tag,
                length,
                data,
            )
        };
        heed(walk.with_tag(target, |walk, tag| match edge.referrer {
            None => call(tag, ptr::null_mut()),
            Some(referrer) if referrer == target => call(tag, tag),
            Some(referrer) => walk.with_tag(referrer, |_, other_tag| call(tag, other_tag)),
        }))
    }

    fn object(&self, walk: &mut HeapWalk<'_>, object: ObjectId) -> Flow {
        let callback = self.callbacks.heap_iteration_callback;
        if let Some((callback, class_tag)) = callback.zip(self.admit(walk, object)) {
            let (size, length) = (walk.size(object), length_of(walk, object));
            // SAFETY: see the type.
            heed(walk.with_tag(object, |_, tag| unsafe {
                callback(class_tag, size, tag, length, self.data)
            }))?;
        }
        self.primitives(walk, object)
    }

    /// Calls one of the callbacks for primitives, if the filters let the object through now.
    fn offer(
        &self,
        walk: &mut HeapWalk<'_>,
        object: ObjectId,
        call: impl FnOnce(jlong, *mut jlong) -> jint,
    ) -> Flow {
        if let Some(class_tag) = self.admit(walk, object) {
            heed(walk.with_tag(object, |_, tag| call(class_tag, tag)))?;
        }
        Flow::Continue(())
    }

    fn primitives(&self, walk: &mut HeapWalk<'_>, object: ObjectId) -> Flow {
        let (graph, size, data) = (walk.graph, walk.size(object), self.data);
        if let Some(callback) = self.callbacks.primitive_field_callback {
            let mut fields = Vec::new();
            graph.primitive_fields(object, &mut |link, letter, bits| {
                fields.push((link, letter, bits));
            });
            for (link, letter, bits) in fields {
                let (kind, info) = (kind_of(link), info_of(walk, link).unwrap_or_default());
                // Our targets are little-endian, so every member of the union is in the low bits.
                let value = jvalue { j: bits as jlong };
                // SAFETY: see the type.
                self.offer(walk, object, |class_tag, tag| unsafe {
                    callback(kind, &info, class_tag, tag, value, letter.into(), data)
                })?;
            }
        }
        if let Some(callback) = self.callbacks.array_primitive_value_callback
            && let Some((letter, first)) = graph.elements(object)
        {
            let length = length_of(walk, object);
            // SAFETY: see the type.
            self.offer(walk, object, |class_tag, tag| unsafe {
                callback(class_tag, size, tag, length, letter.into(), first, data)
            })?;
        }
        if let Some(callback) = self.callbacks.string_primitive_value_callback
            && let Some(text) = graph.text(object)
        {
            // SAFETY: see the type.
            self.offer(walk, object, |class_tag, tag| unsafe {
                callback(
                    class_tag,
                    size,
                    tag,
                    text.as_ptr(),
                    text.len() as jint,
                    data,
                )
            })?;
        }
        Flow::Continue(())
    }
}
