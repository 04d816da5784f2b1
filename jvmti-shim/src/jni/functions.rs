//! The JNI functions that work, and their two tables.

use std::ffi::{CStr, c_char, c_void};
use std::hint::black_box;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use jni_sys::*;
use jvmti_bindings::mutf8;

use super::references::References;
use super::{Interface, MinimalJni, unsupported};
use crate::c::guard;
use crate::host::{Host, Jni};
use crate::{Jvmti, Result, sys};

/// The versions of JNI that `GetEnv` accepts, oldest first. A host with a JNI of its own may use it too.
pub const JNI_VERSIONS: [jint; 11] = [
    JNI_VERSION_1_1,
    JNI_VERSION_1_2,
    JNI_VERSION_1_4,
    JNI_VERSION_1_6,
    JNI_VERSION_1_8,
    JNI_VERSION_9,
    JNI_VERSION_10,
    JNI_VERSION_19,
    JNI_VERSION_20,
    JNI_VERSION_21,
    JNI_VERSION_24,
];

/// The newest of [`JNI_VERSIONS`], which `GetVersion` answers.
pub const JNI_VERSION: jint = JNI_VERSIONS[JNI_VERSIONS.len() - 1];

/// What the body of a JNI function works with.
struct Call<'jvmti, H: Host> {
    jvmti: &'jvmti Jvmti<H>,
    jni: &'jvmti MinimalJni<H>,
    references: &'jvmti References<H::Thread>,
}

impl<H: Host<Jni = MinimalJni<H>>> Call<'_, H> {
    fn caller(&self) -> Option<H::Thread> {
        self.jvmti.host().current()
    }

    fn local_ref(&self, target: Option<H::Thread>) -> jobject {
        target
            .and_then(|target| self.jni.local_ref(&target).ok())
            .unwrap_or_default()
    }

    fn get_env(&self, version: jint) -> Result<*mut c_void, jint> {
        if version & sys::JVMTI_VERSION_MASK_INTERFACE_TYPE == sys::JVMTI_VERSION_INTERFACE_JVMTI {
            self.jvmti.new_environment(version).map(<*mut _>::cast)
        } else if !JNI_VERSIONS.contains(&version) {
            Err(JNI_EVERSION)
        } else if self
            .caller()
            .is_some_and(|caller| self.references.is_attached(&caller))
        {
            Ok(self.jni.env.as_c().cast())
        } else {
            Err(JNI_EDETACHED)
        }
    }

    fn attach(&self) -> Result<*mut c_void, jint> {
        if self.jni.attach() {
            self.get_env(JNI_VERSION_1_2)
        } else {
            Err(JNI_ERR)
        }
    }
}

/// Returns a pointer the way that JNI does: it or null in `out`, and a status.
///
/// # Safety
///
/// `out` is null or valid for a write.
unsafe fn return_pointer<T>(out: *mut *mut T, result: Result<*mut T, jint>) -> jint {
    if out.is_null() {
        return JNI_EINVAL;
    }
    // SAFETY: the caller's promise.
    unsafe { out.write(result.unwrap_or_default()) };
    result.err().unwrap_or(JNI_OK)
}

fn status(succeeded: bool) -> jint {
    if succeeded { JNI_OK } else { JNI_ERR }
}

/// Defines entry points, and `$builder`, which puts them in the `$version` view of a table. The
/// value after `else` is what a function returns if it panics.
macro_rules! interface {
    (
        fn $builder:ident() -> $table:ty[$version:ident] = $initial:expr;
        $(fn $name:ident($call:ident $(, $argument:ident: $type:ty)*) -> $result:ty,
            else $on_panic:expr => $body:expr;)*
    ) => {
        $(pirn::transition! {
            #[allow(non_snake_case, clippy::unused_unit)]
            unsafe extern "system" fn $name<H: Host<Jni = MinimalJni<H>>>(
                interface: *mut *const $table,
                $($argument: $type),*
            ) -> $result {
                // SAFETY: only an `Interface` points to this table, while its `Jvmti` lives.
                let jvmti = unsafe { &*(*interface.cast::<Interface<$table, H>>()).jvmti.as_ptr() };
                let jni = jvmti.host().jni();
                let $call = Call { jvmti, jni, references: &jni.references };
                black_box(guard(jvmti.host(), stringify!($name), $on_panic, || $body))
            }
        })*

        pub(super) fn $builder<H: Host<Jni = MinimalJni<H>>>() -> Box<MaybeUninit<$table>> {
            let mut table: Box<MaybeUninit<$table>> = $initial;
            // SAFETY: each write is to a field of the table, and reads nothing.
            unsafe { $((&raw mut (*table.as_mut_ptr()).$version.$name).write($name::<H>);)* }
            table
        }
    };
}

interface! {
    fn invoke_table() -> JNIInvokeInterface_[v1_4] = unsupported::invoke_table();

    fn GetEnv(call, out: *mut *mut c_void, version: jint) -> jint, else JNI_ERR
        // SAFETY: the agent's contract.
        => unsafe { return_pointer(out, call.get_env(version)) };
    fn AttachCurrentThread(call, out: *mut *mut c_void, _options: *mut c_void) -> jint, else JNI_ERR
        // SAFETY: the agent's contract.
        => unsafe { return_pointer(out, call.attach()) };
    fn AttachCurrentThreadAsDaemon(call, out: *mut *mut c_void, _options: *mut c_void) -> jint,
        // SAFETY: the agent's contract.
        else JNI_ERR => unsafe { return_pointer(out, call.attach()) };
    fn DetachCurrentThread(call) -> jint, else JNI_ERR
        => status(call.caller().is_none_or(|caller| call.references.detach(&caller)));
}

interface! {
    fn native_table() -> JNINativeInterface_[v24] = native_table_base();

    fn GetVersion(_call) -> jint, else JNI_ERR => JNI_VERSION;
    fn GetJavaVM(call, out: *mut *mut JavaVM) -> jint, else JNI_ERR
        // SAFETY: the agent's contract.
        => unsafe { return_pointer(out, Ok(call.jni.java_vm())) };

    fn NewGlobalRef(call, handle: jobject) -> jobject, else null_mut()
        => call.references.get(handle).map_or(null_mut(), |target| call.jni.global_ref(&target));
    fn DeleteGlobalRef(call, handle: jobject) -> (), else ()
        => call.references.delete_global(handle);
    fn NewLocalRef(call, handle: jobject) -> jobject, else null_mut()
        => call.local_ref(call.references.get(handle));
    fn DeleteLocalRef(call, handle: jobject) -> (), else () => {
        if let Some(caller) = call.caller() {
            call.references.delete_local(&caller, handle);
        }
    };
    fn EnsureLocalCapacity(_call, capacity: jint) -> jint, else JNI_ERR => status(capacity >= 0);
    fn PushLocalFrame(call, capacity: jint) -> jint, else JNI_ERR
        => status(capacity >= 0 && call.caller().is_some_and(|it| call.references.push_frame(it)));
    fn PopLocalFrame(call, result: jobject) -> jobject, else null_mut() => {
        let survivor = call.references.get(result);
        if let Some(caller) = call.caller() {
            call.references.pop_frame(&caller);
        }
        call.local_ref(survivor)
    };

    fn GetObjectRefType(call, handle: jobject) -> jobjectRefType,
        else jobjectRefType::JNIInvalidRefType => call.references.kind(handle);
    fn IsSameObject(call, left: jobject, right: jobject) -> jboolean, else false
        => call.references.get(left) == call.references.get(right);
    fn IsVirtualThread(call, handle: jobject) -> jboolean, else false => {
        let pair = call.jvmti.host().virtual_threads().zip(call.references.get(handle));
        pair.is_some_and(|(virtual_threads, thread)| virtual_threads.is_virtual(&thread))
    };

    // Nothing can throw, so no exception is ever pending.
    fn ExceptionCheck(_call) -> jboolean, else false => false;
    fn ExceptionOccurred(_call) -> jobject, else null_mut() => null_mut();
    fn ExceptionDescribe(_call) -> (), else () => ();
    fn ExceptionClear(_call) -> (), else () => ();
}

fn native_table_base() -> Box<MaybeUninit<JNINativeInterface_>> {
    unsafe extern "system" fn fatal_error(_: *mut JNIEnv, message: *const c_char) -> ! {
        // SAFETY: by the agent's contract, a message that is not null is a C string.
        let message = (!message.is_null()).then(|| unsafe { CStr::from_ptr(message) });
        unsupported::abort(&mutf8::decode_cstr_lossy(message.unwrap_or_default()))
    }

    let mut table = unsupported::native_table();
    // SAFETY: the write is to a field of the table, and reads nothing.
    unsafe { (&raw mut (*table.as_mut_ptr()).v24.FatalError).write(fatal_error) };
    table
}
