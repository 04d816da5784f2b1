//! What libjava needs to load other libraries. It runs `JNI_OnLoad` itself.

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use jni_sys::{jboolean, jint};

use crate::boot;
use crate::jni::entry::serve;
use crate::jni::env::Env;
use crate::jni::invocation;
use crate::prelude::*;

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_LoadLibrary(path: *const c_char, should_throw: u8) -> *mut c_void {
    // SAFETY: the path is a C string, and the caller is a native method that was asked to load it.
    unsafe {
        let library = libc::dlopen(path, libc::RTLD_LAZY);
        if library.is_null() && should_throw != 0 {
            let [path, cause] = [path, libc::dlerror()]
                .map(|text| CStr::from_ptr(text).to_string_lossy().into_owned());
            let env = Env::current().expect("a native method has called").as_raw();
            serve(env, |thread| -> Result {
                Err(thread.throw(Exception::UnsatisfiedLink, format_args!("{path}: {cause}")))
            });
        }
        library
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_UnloadLibrary(library: *mut c_void) {
    // SAFETY: `JVM_LoadLibrary` gave it, and its owner has done with it.
    unsafe { libc::dlclose(library) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindLibraryEntry(
    library: *mut c_void,
    name: *const c_char,
) -> *mut c_void {
    // SAFETY: the caller passes what `dlsym` takes.
    unsafe { libc::dlsym(library, name) }
}

/// libjimage needs it for a compressed image.
#[unsafe(no_mangle)]
extern "C" fn JVM_LoadZipLibrary() -> *mut c_void {
    let path = CString::new(
        boot::jdk()
            .home
            .join("lib/libzip.so")
            .as_os_str()
            .as_bytes(),
    );
    // SAFETY: the library is the JDK's.
    path.map_or(ptr::null_mut(), |path| unsafe {
        libc::dlopen(path.as_ptr(), libc::RTLD_LAZY)
    })
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsSupportedJNIVersion(version: jint) -> jboolean {
    invocation::supports(version)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsStaticallyLinked() -> jboolean {
    false
}
