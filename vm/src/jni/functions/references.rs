//! Local, global and weak references.

use std::ptr;
use std::sync::atomic::AtomicU32;

use jni_sys::{jint, jobject, jobjectRefType};

use crate::jni::entry::Done;
use crate::jni::env::Env;
use crate::object::{GLOBALS, WEAK_GLOBALS};
use crate::prelude::*;

pub(super) fn delete_local(_: &JavaThread, reference: jobject) {
    if !reference.is_null() {
        // SAFETY: by JNI's contract it is one of this thread's slots, and will not be read again.
        unsafe { reference.cast::<u32>().write(0) };
    }
}

/// Frames grow as they need to.
pub(super) fn ensure_capacity(_: &JavaThread, capacity: jint) -> Option<Done> {
    (capacity >= 0).then_some(Done)
}

pub(super) fn push_frame(thread: &JavaThread, capacity: jint) -> Option<Done> {
    ensure_capacity(thread, capacity).inspect(|Done| _ = Env::of(thread).begin_frame(true))
}

pub(super) fn pop_frame(thread: &JavaThread, result: Option<Obj>) -> Option<Obj> {
    Env::of(thread).pop_frame();
    result
}

pub(super) fn new_global<const IS_WEAK: bool>(_: &JavaThread, object: Option<Obj>) -> jobject {
    let table = if IS_WEAK { &WEAK_GLOBALS } else { &GLOBALS };
    object.map_or(ptr::null_mut(), |object| table.add(object).as_ptr().cast())
}

pub(super) fn delete_global<const IS_WEAK: bool>(_: &JavaThread, reference: jobject) {
    let table = if IS_WEAK { &WEAK_GLOBALS } else { &GLOBALS };
    // SAFETY: by JNI's contract it is null or a slot of that table, whose slots are never freed.
    if let Some(slot) = unsafe { reference.cast::<AtomicU32>().as_ref() } {
        table.remove(slot);
    }
}

pub(super) fn type_of(thread: &JavaThread, reference: jobject) -> jobjectRefType {
    match reference.cast::<u32>() {
        slot if GLOBALS.contains(slot) => jobjectRefType::JNIGlobalRefType,
        slot if WEAK_GLOBALS.contains(slot) => jobjectRefType::JNIWeakGlobalRefType,
        slot if thread.locals.slots().rev().any(|local| local == slot) => {
            jobjectRefType::JNILocalRefType
        }
        _ => jobjectRefType::JNIInvalidRefType,
    }
}
