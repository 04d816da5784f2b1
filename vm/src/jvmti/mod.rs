//! The VM as a host of the JVMTI shim, which does all the checking and filtering. Here are only
//! facts and actions.
//!
//! | Module | Job |
//! |---|---|
//! | `agents` | loading agents, and taking them through the VM's life |
//! | `host` | the hooks around agents' code, and their handles |
//! | `threads`, `groups`, `monitors` | what threads are and do |
//! | `frames` | stacks and local variables |
//! | `execution` | breakpoints, probes and early returns |
//! | `classes` | classes, their loading, modules and properties |
//! | `code` | the compiler's machine code |
//! | `heap` | objects, collections and heap walks |
//! | `events` | what the rest of the VM calls when something happens |
//!
//! The shim calls [`VmHost`] inside the world, except before the start phase, when there may be none,
//! and in the functions that any thread may call in any phase.

mod agents;
pub(crate) mod classes;
mod code;
pub(crate) mod events;
mod execution;
mod frames;
mod groups;
pub(crate) mod heap;
mod host;
mod monitors;
mod threads;

use std::ptr;
use std::sync::{Arc, OnceLock};

pub(crate) use agents::{find_native, go_live, load_agents, new_environment, shut_down, start};
pub(crate) use groups::is_agent_thread;
use jni_sys::{jfieldID, jmethodID, jobject};
use pirn_jvmti::host::ObjectRef;
use pirn_jvmti::{Error, Jvmti};
pub(crate) use threads::AnyThread;

use crate::class::MemberId;
use crate::jni;
use crate::prelude::*;

/// The host. Its state is the VM's.
pub(crate) struct VmHost;

/// A value, or the code that the agent will get.
type Answer<T = ()> = pirn_jvmti::Result<T>;

/// Made for the first agent or environment.
static JVMTI: OnceLock<Arc<Jvmti<VmHost>>> = OnceLock::new();

/// The shim, which exists whenever an event is [wanted](events::wants).
fn shim() -> &'static Jvmti<VmHost> {
    JVMTI.get().expect("an agent has an environment")
}

/// The calling thread, if it is inside the world.
fn caller() -> Answer<&'static JavaThread> {
    JavaThread::try_current()
        .filter(|thread| thread.guest().is_inside())
        .ok_or(Error::UNATTACHED_THREAD)
}

/// The object that an agent names, or `None` for a weak reference that has been cleared.
fn resolve(object: ObjectRef) -> Option<Obj> {
    // SAFETY: the reference is live, and the shim calls us inside the world.
    unsafe { Ref::from_slot(object.raw().cast()) }.map(Ref::obj)
}

/// A handle of ours as an argument of an event. The shim gives each callback its own copy.
fn lend(object: Ref) -> ObjectRef {
    // SAFETY: a handle is a JNI reference, and this one outlasts the event.
    unsafe { ObjectRef::new(object.slot().cast()) }.expect("a handle is not null")
}

/// A new local reference for the calling agent, or null. No scope may be open.
fn local_ref(thread: &JavaThread, object: Option<impl Object>) -> jobject {
    object.map_or(ptr::null_mut(), |object| {
        jni::new_local(thread, object.obj())
    })
}

fn method_id(method: &'static Method) -> jmethodID {
    method.id().raw()
}

fn field_id(field: &'static Field) -> jfieldID {
    field.id().raw()
}

fn method_of(id: jmethodID) -> Answer<&'static Method> {
    // SAFETY: as in JNI, an id that is not null is one that we gave out.
    unsafe { Method::with_id(MemberId::from_raw(id)) }.ok_or(Error::INVALID_METHODID)
}

fn field_of(id: jfieldID) -> Answer<&'static Field> {
    // SAFETY: as in `method_of`.
    unsafe { Field::with_id(MemberId::from_raw(id)) }.ok_or(Error::INVALID_FIELDID)
}
