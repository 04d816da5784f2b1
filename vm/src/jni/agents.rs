//! What JVMTI needs of JNI.

use std::ptr;

use jni_sys::{JNIEnv, jobject};

use super::env::Env;
use crate::prelude::*;

/// The Java thread whose C code this OS thread runs. The reference must not outlive that code.
#[inline(never)]
pub(crate) fn calling_thread() -> Option<&'static JavaThread> {
    Env::current().map(Env::thread)
}

/// Runs C code that must not enter the world, since that is stopped. To JNI and JVMTI it is on no
/// Java thread, which leaves it the functions for memory and raw monitors.
pub(crate) fn detached<T>(call: impl FnOnce() -> T) -> T {
    let outer = Env::replace_current(ptr::null());
    let outcome = call();
    Env::replace_current(outer);
    outcome
}

/// Runs `action` in a frame of local references of its own.
#[inline]
pub(crate) fn with_local_frame<T>(thread: &JavaThread, action: impl FnOnce(*mut JNIEnv) -> T) -> T {
    let env = Env::of(thread);
    let outer_frames = env.begin_frame(false);
    let outcome = action(env.as_raw());
    env.end_frames(outer_frames);
    outcome
}

/// A local reference in the youngest frame. No scope may have begun since that did.
#[inline]
pub(crate) fn new_local(thread: &JavaThread, object: Obj) -> jobject {
    Env::of(thread).new_local(object)
}

/// Runs C code, outside the world, in the youngest frame of local references.
///
/// # Safety
///
/// `call` holds no pointer into the caller's native stack.
#[inline]
pub(crate) unsafe fn call_out<T>(thread: &JavaThread, call: impl FnOnce() -> T) -> T {
    // SAFETY: the caller's promise.
    unsafe { Env::of(thread).call_out(call) }
}
