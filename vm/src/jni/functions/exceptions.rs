//! Throwing and reporting exceptions.

use std::ffi::{CStr, c_char};

use std::io;

use jni_sys::{JNIEnv, jboolean, jthrowable};

use crate::jni::entry::{Done, Text, inside};
use crate::prelude::*;
use crate::{boot, debug, thread};

static PRINT_STACK_TRACE: KnownMethod =
    KnownMethod::new("java/lang/Throwable", "printStackTrace", "()V");

/// Handlers read whatever is pending as a `Throwable`.
fn check_throwable(thread: &JavaThread, class: &Class) -> Result {
    if class.is_subtype_of(Exception::Throwable.class()) {
        return Ok(());
    }
    let message = format_args!("{class} is not a subclass of java.lang.Throwable");
    Err(thread.throw(Exception::IllegalArgument, message))
}

pub(super) fn throw(thread: &JavaThread, exception: Ref) -> Result<Done> {
    check_throwable(thread, exception.class())?;
    let Thrown = thread.throw_object(exception);
    Ok(Done)
}

/// If the exception cannot be made, the call fails, and whatever prevented that is pending.
pub(super) fn throw_new(
    thread: &JavaThread,
    class: &'static Class,
    message: Option<Text>,
) -> Result<Done> {
    check_throwable(thread, class)?;
    let exception = match message {
        Some(text) => thread.construct(
            class,
            "(Ljava/lang/String;)V",
            &[string::from_name(thread, text)?.into()],
        ),
        None => thread.construct(class, "()V", &[]),
    }?;
    throw(thread, exception)
}

pub(super) unsafe extern "system" fn occurred(env: *mut JNIEnv) -> jthrowable {
    // SAFETY: JNI's contract.
    unsafe { inside(env, JavaThread::pending_exception) }
}

pub(super) unsafe extern "system" fn check(env: *mut JNIEnv) -> jboolean {
    // SAFETY: JNI's contract.
    unsafe { inside(env, |thread| thread.pending_exception().is_some()) }
}

pub(super) unsafe extern "system" fn clear(env: *mut JNIEnv) {
    // SAFETY: JNI's contract.
    unsafe { inside(env, |thread| _ = take(thread)) }
}

fn take(thread: &JavaThread) -> Option<Ref> {
    (thread.take_exception()).inspect(|_| debug::note_clear(thread))
}

pub(super) unsafe extern "system" fn describe(env: *mut JNIEnv) {
    // SAFETY: JNI's contract.
    unsafe { inside(env, print_and_clear) }
}

fn print_and_clear(thread: &JavaThread) {
    let Some(exception) = take(thread) else {
        return;
    };
    let name = thread.object().map(thread::name_of);
    let prefix = format!("Exception in thread \"{}\" ", name.unwrap_or_default());
    _ = thread.outside(|| io::Write::write_all(&mut io::stderr(), prefix.as_bytes()));
    if PRINT_STACK_TRACE.call(thread, &[exception.into()]).is_err() {
        thread.take_exception();
    }
}

pub(super) unsafe extern "system" fn fatal_error(_: *mut JNIEnv, message: *const c_char) -> ! {
    let message = if message.is_null() {
        c""
    } else {
        // SAFETY: JNI's contract.
        unsafe { CStr::from_ptr(message) }
    };
    boot::abort(format_args!(
        "FATAL ERROR in native method: {}",
        Name(message.to_bytes())
    ))
}
