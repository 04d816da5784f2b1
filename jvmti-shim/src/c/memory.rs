//! Memory that is handed to an agent, which frees it with `Deallocate`.

use std::ffi::c_char;
use std::ptr;

use jni_sys::jint;
use jvmti_bindings::mutf8;

use super::Out;
use crate::{Error, Result};

/// Uninitialised bytes, or null for none.
pub(crate) fn allocate(size: usize) -> Result<*mut u8> {
    if size == 0 {
        return Ok(ptr::null_mut());
    }
    // SAFETY: `malloc` has no preconditions.
    let memory = unsafe { libc::malloc(size) };
    if memory.is_null() {
        Err(Error::OUT_OF_MEMORY)
    } else {
        Ok(memory.cast())
    }
}

/// # Safety
///
/// `memory` is null, or came from this module and has not been freed.
pub(crate) unsafe fn deallocate(memory: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe { libc::free(memory.cast()) }
}

/// A copy of `values`, or null for none.
pub(crate) fn array<T: Copy>(values: &[T]) -> Result<*mut T> {
    const { assert!(align_of::<T>() <= align_of::<libc::max_align_t>()) };
    let copy = allocate(size_of_val(values))?.cast::<T>();
    // SAFETY: the new memory has the size of `values` and is aligned for `T`.
    unsafe { copy.copy_from_nonoverlapping(values.as_ptr(), values.len()) };
    Ok(copy)
}

/// `text` in modified UTF-8, which has no zero byte but its terminator.
pub(crate) fn string(text: &str) -> Result<*mut c_char> {
    array(mutf8::encode_cstring(text).as_bytes_with_nul()).map(<*mut u8>::cast)
}

/// Returns a list the way that JVMTI functions do: its length, and a new array.
pub(crate) fn return_list<T: Copy>(
    values: impl Iterator<Item = Result<T>>,
    count: Out<jint>,
    list: Out<*mut T>,
) -> Result {
    let values = values.collect::<Result<Vec<T>>>()?;
    list.set(array(&values)?);
    count.set(values.len() as jint);
    Ok(())
}
