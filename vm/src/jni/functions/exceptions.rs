//! Throwing and reporting exceptions.

use std::ffi::{CStr, c_char};

use jni_sys::JNIEnv;

use crate::boot;
use crate::jni::entry::{Done, Text};
use crate::prelude::*;

static THREAD_NAME: KnownField<Reference> = KnownField::new("java/lang/Thread", "name");
static PRINT_STACK_TRACE: KnownMethod = KnownMethod::new("java/lang/Throwable", "printStackTrace", "()V");

pub(super) fn throw(thread: &JavaThread, exception: Obj) -> Done {
    let Thrown = thread.throw_object(exception);
    Done
}

pub(super) fn throw_new(thread: &JavaThread, class: &'static Class, message: Option<Text>) -> Done {
    // The constructor must not run with an exception pending.
    thread.take_exception();
    let Thrown = thread.throw_made(|| match message {
        Some(text) => thread.construct(class, "(Ljava/lang/String;)V", &[string::from_name(thread, text)?.into()]),
        None => thread.construct(class, "()V", &[]),
    });
    Done
}

/// Prints the pending exception, and clears it.
pub(super) fn describe(thread: &JavaThread) {
    let Some(exception) = thread.take_exception() else {
        return;
    };
    let name = thread.object().and_then(|object| THREAD_NAME.get_raw(object)).map(string::to_text);
    thread.outside(|| eprint!("Exception in thread \"{}\" ", name.unwrap_or_default()));
    if PRINT_STACK_TRACE.call(thread, &[exception.into()]).is_err() {
        thread.take_exception();
    }
}

pub(super) unsafe extern "system" fn fatal_error(_: *mut JNIEnv, message: *const c_char) -> ! {
    // SAFETY: JNI's contract.
    let message = if message.is_null() { c"" } else { unsafe { CStr::from_ptr(message) } };
    boot::abort(format_args!("FATAL ERROR in native method: {}", Name(message.to_bytes())))
}
