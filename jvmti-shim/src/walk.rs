//! The two traversals of the heap that all of JVMTI's heap functions are made of.

use std::ops::ControlFlow;

use jni_sys::jlong;
use rustc_hash::FxHashMap;

use crate::host::{Graph, Heap, Link, ObjectId};
use crate::tags::Tags;

/// `Break` if the agent has aborted.
pub(crate) type Flow<T = ()> = ControlFlow<(), T>;

/// A reference. That of a root has no referrer.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub(crate) link: Link,
    pub(crate) referrer: Option<ObjectId>,
    pub(crate) target: ObjectId,
}

/// A heap that stands still, with one environment's tags.
pub(crate) struct HeapWalk<'a> {
    pub(crate) heap: &'a dyn Heap,
    pub(crate) graph: &'a dyn Graph,
    pub(crate) tags: &'a mut Tags,
}

impl HeapWalk<'_> {
    pub(crate) fn size(&self, object: ObjectId) -> jlong {
        self.heap.size(object) as jlong
    }

    pub(crate) fn class_tag(&self, object: ObjectId) -> jlong {
        self.tags.get(self.graph.class_of(object))
    }

    /// Lends a callback an object's tag, and keeps what it makes of it.
    pub(crate) fn with_tag<R>(
        &mut self,
        object: ObjectId,
        call: impl FnOnce(&mut Self, *mut jlong) -> R,
    ) -> R {
        let before = self.tags.get(object);
        let mut tag = before;
        let result = call(self, &raw mut tag);
        if tag != before {
            self.tags.set(self.heap, object, tag);
        }
        result
    }

    /// Reports each reference that leads on from `seeds`, and from the roots if `from_roots`.
    /// `report` says whether to go on to its target. `visit` gets each object so reached, once.
    pub(crate) fn follow(
        &mut self,
        from_roots: bool,
        seeds: impl IntoIterator<Item = ObjectId>,
        report: impl FnMut(&mut Self, Edge) -> Flow<bool>,
        visit: impl FnMut(&mut Self, ObjectId) -> Flow,
    ) -> Flow {
        traverse(self.graph, self, from_roots, seeds, report, visit)
    }

    /// Visits each object that is reachable from a root, or from a tagged or an unlinked object. No agent
    /// can tell any other from one that has been freed.
    pub(crate) fn iterate(&mut self, visit: impl FnMut(&mut Self, ObjectId) -> Flow) -> Flow {
        let mut seeds: Vec<_> = self.tags.iter().map(|(object, _)| object).collect();
        self.graph.unlinked(&mut |object| seeds.push(object));
        self.follow(true, seeds, |_, _| Flow::Continue(true), visit)
    }
}

impl dyn Graph + '_ {
    /// Visits each object that the roots or the [unlinked](Graph::unlinked) ones lead to, once.
    pub fn for_each_reachable(&self, mut visit: impl FnMut(ObjectId)) {
        let visit = |(): &mut (), object| {
            visit(object);
            Flow::Continue(())
        };
        let (mut seeds, go_on) = (Vec::new(), |(): &mut (), _| Flow::Continue(true));
        self.unlinked(&mut |object| seeds.push(object));
        _ = traverse(self, &mut (), true, seeds, go_on, visit);
    }
}

/// A set of objects. Neighbours share a word, so a walk of a large heap stays in the cache.
#[derive(Default)]
struct Seen(FxHashMap<usize, u128>);

impl Seen {
    /// Returns whether it is new.
    fn insert(&mut self, ObjectId(place): ObjectId) -> bool {
        const BITS: usize = u128::BITS as usize;
        let (word, bit) = (self.0.entry(place / BITS).or_default(), 1 << (place % BITS));
        let is_new = *word & bit == 0;
        *word |= bit;
        is_new
    }
}

/// As [`HeapWalk::follow`], with any `context` for the two closures.
fn traverse<C>(
    graph: &dyn Graph,
    context: &mut C,
    from_roots: bool,
    seeds: impl IntoIterator<Item = ObjectId>,
    mut report: impl FnMut(&mut C, Edge) -> Flow<bool>,
    mut visit: impl FnMut(&mut C, ObjectId) -> Flow,
) -> Flow {
    let mut seen = Seen::default();
    let mut pending: Vec<_> = seeds.into_iter().filter(|&it| seen.insert(it)).collect();
    let mut first = from_roots.then_some(None);
    while let Some(referrer) = first.take().or_else(|| pending.pop().map(Some)) {
        let mut flow = Flow::Continue(());
        let mut take = |link: Link, target: ObjectId| {
            if flow.is_continue() {
                let edge = Edge {
                    link,
                    referrer,
                    target,
                };
                flow = report(context, edge).map_continue(|goes_on| {
                    if goes_on && seen.insert(target) {
                        pending.push(target);
                    }
                });
            }
        };
        match referrer {
            None => graph.roots(&mut take),
            Some(object) => graph.references(object, &mut take),
        }
        flow?;
        referrer.map_or(Flow::Continue(()), |object| visit(context, object))?;
    }
    Flow::Continue(())
}

/// The constant of `jvmtiHeapReferenceKind`. Those of `jvmtiObjectReferenceKind` are the same.
pub(crate) fn kind_of(link: Link) -> crate::sys::jvmtiHeapReferenceKind {
    use crate::sys::*;

    match link {
        Link::Class => JVMTI_HEAP_REFERENCE_CLASS,
        Link::Field(_) => JVMTI_HEAP_REFERENCE_FIELD,
        Link::Element(_) => JVMTI_HEAP_REFERENCE_ARRAY_ELEMENT,
        Link::Loader => JVMTI_HEAP_REFERENCE_CLASS_LOADER,
        Link::Signers => JVMTI_HEAP_REFERENCE_SIGNERS,
        Link::Domain => JVMTI_HEAP_REFERENCE_PROTECTION_DOMAIN,
        Link::Interface => JVMTI_HEAP_REFERENCE_INTERFACE,
        Link::StaticField(_) => JVMTI_HEAP_REFERENCE_STATIC_FIELD,
        Link::Constant(_) => JVMTI_HEAP_REFERENCE_CONSTANT_POOL,
        Link::Superclass => JVMTI_HEAP_REFERENCE_SUPERCLASS,
        Link::Global => JVMTI_HEAP_REFERENCE_JNI_GLOBAL,
        Link::SystemClass => JVMTI_HEAP_REFERENCE_SYSTEM_CLASS,
        Link::Monitor => JVMTI_HEAP_REFERENCE_MONITOR,
        Link::StackLocal(..) => JVMTI_HEAP_REFERENCE_STACK_LOCAL,
        Link::JniLocal(_) => JVMTI_HEAP_REFERENCE_JNI_LOCAL,
        Link::Thread => JVMTI_HEAP_REFERENCE_THREAD,
        Link::Other => JVMTI_HEAP_REFERENCE_OTHER,
    }
}
