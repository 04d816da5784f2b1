//! A host's objects, and the references between them.

use std::ffi::c_void;

use jni_sys::{jint, jlong, jmethodID, jobject};

use super::ObjectRef;
use crate::{Result, sys};

/// Where an object is. It is valid until the calling thread goes outside, or while the world is
/// stopped. The shim passes a host no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectId(pub usize);

/// A host's heap.
///
/// A host that has one calls [`Jvmti::post_collection_start`] and
/// [`Jvmti::post_collection_finish`] around each collection, and then
/// [`Jvmti::gather_freed_objects`].
///
/// [`Jvmti::gather_freed_objects`]: crate::Jvmti::gather_freed_objects
/// [`Jvmti::post_collection_start`]: crate::Jvmti::post_collection_start
/// [`Jvmti::post_collection_finish`]: crate::Jvmti::post_collection_finish
pub trait Heap {
    /// The object that a handle names, or `None` for a weak one that has been cleared.
    fn object(&self, handle: ObjectRef) -> Option<ObjectId>;

    /// A new local reference.
    fn handle(&self, object: ObjectId) -> Result<jobject>;

    /// The bytes that an object takes.
    fn size(&self, object: ObjectId) -> usize;

    /// An object's identity hash.
    fn hash(&self, object: ObjectId) -> jint;

    /// A reference that does not keep `object` alive.
    fn downgrade(&self, object: ObjectId) -> Box<dyn WeakObject>;

    /// A number that changes whenever objects may have moved or died.
    fn epoch(&self) -> u64;

    /// A number that changes whenever objects that have outlived an [epoch](Self::epoch) may have moved
    /// or died. With it, a young collection costs only as much as the tags set since the last one.
    fn old_epoch(&self) -> u64 {
        self.epoch()
    }

    /// Collects as thoroughly as it can.
    fn collect(&self);

    /// Calls `walk` while no other thread touches the heap. An agent's code runs meanwhile, and may
    /// call JVMTI, so the host's hooks must do nothing on this thread until `walk` returns.
    ///
    /// # Errors
    ///
    /// `OUT_OF_MEMORY`, if there is no room for objects that the host must make first.
    fn walk(&self, walk: &mut dyn FnMut(&dyn Graph)) -> Result;
}

/// Follows an object while it lives. Any thread may drop it.
pub trait WeakObject: Send {
    /// Where the object is now, unless it has been freed.
    fn get(&self) -> Option<ObjectId>;
}

/// The heap, while it stands still.
pub trait Graph {
    /// Visits each reference from outside the heap.
    fn roots(&self, visit: &mut dyn FnMut(Link, ObjectId));

    /// Visits objects that may be alive although no [`Link`] leads to them. Only the walks that visit
    /// every object start from these too.
    fn unlinked(&self, _visit: &mut dyn FnMut(ObjectId)) {}

    /// Visits each reference from `object`.
    fn references(&self, object: ObjectId, visit: &mut dyn FnMut(Link, ObjectId));

    /// Visits each primitive field of `object`, or each static one if it is a class. It passes the
    /// letter of the field's type, and the value in the low bits.
    fn primitive_fields(&self, object: ObjectId, visit: &mut dyn FnMut(Link, u8, u64));

    /// The `java.lang.Class` of the object's class.
    fn class_of(&self, object: ObjectId) -> ObjectId;

    /// Whether an object is of a class, given by its `java.lang.Class`, or of a subtype.
    fn is_instance(&self, object: ObjectId, class: ObjectId) -> bool;

    /// The length of an array.
    fn length(&self, object: ObjectId) -> Option<usize>;

    /// For an array of primitives, the letter of their type and the address of the first.
    fn elements(&self, object: ObjectId) -> Option<(u8, *const c_void)>;

    /// The UTF-16 units of a string.
    fn text(&self, object: ObjectId) -> Option<Vec<u16>>;
}

/// How an object is referred to. Fields are numbered as `jvmtiHeapReferenceInfoField` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// From an object to its class.
    Class,
    /// From the instance field with this number.
    Field(jint),
    /// From the element at this index.
    Element(jint),
    /// From a class to its loader.
    Loader,
    /// From a class to its signers.
    Signers,
    /// From a class to its protection domain.
    Domain,
    /// From a class to one of its interfaces.
    Interface,
    /// From a class's static field with this number.
    StaticField(jint),
    /// From a class's resolved constant at this index.
    Constant(jint),
    /// From a class to its superclass.
    Superclass,
    /// A root: a global reference.
    Global,
    /// A root: one of the boot loader's classes.
    SystemClass,
    /// A root: an object whose monitor is held or awaited.
    Monitor,
    /// A root: a slot of a frame, at a location.
    StackLocal(RootFrame, sys::jlocation, jint),
    /// A root: a local reference.
    JniLocal(RootFrame),
    /// A root: a live thread.
    Thread,
    /// Any other root.
    Other,
}

/// The frame that holds a root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RootFrame {
    /// The thread's object, if it has one yet.
    pub thread: Option<ObjectId>,
    /// The thread's id.
    pub thread_id: jlong,
    /// The frame's depth.
    pub depth: jint,
    /// Its method, or null if the thread has no frames.
    pub method: jmethodID,
}
