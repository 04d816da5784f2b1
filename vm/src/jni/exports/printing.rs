//! The JDK's versions of `printf`.

use std::ffi::{c_char, c_int};

use libc::FILE;

use crate::jni::entry::Parameter;
use crate::jni::variadic::{VaList, gather_for};

unsafe extern "C" {
    fn vfprintf(file: *mut FILE, format: *const c_char, list: *mut VaList) -> c_int;
    fn vsnprintf(
        buffer: *mut c_char,
        size: usize,
        format: *const c_char,
        list: *mut VaList,
    ) -> c_int;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vfprintf(
    file: *mut FILE,
    format: *const c_char,
    list: *mut VaList,
) -> c_int {
    // SAFETY: the caller passes what `vfprintf` takes.
    unsafe { vfprintf(file, format, list) }
}

/// Unlike `vsnprintf`, it answers -1 if the text does not fit.
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    size: isize,
    format: *const c_char,
    list: *mut VaList,
) -> c_int {
    if size <= 0 {
        return -1;
    }
    // SAFETY: the caller passes what `vsnprintf` takes.
    let length = unsafe { vsnprintf(buffer, size as usize, format, list) };
    if (length as isize) < size { length } else { -1 }
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn jio_fprintf() {
    gather_for!(print_to_file)
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn jio_snprintf() {
    gather_for!(print_to_buffer)
}

unsafe extern "C" fn print_to_file(list: *mut VaList) -> c_int {
    // SAFETY: the list holds what `fprintf` takes.
    unsafe {
        jio_vfprintf(
            <*mut FILE>::from_list(list),
            <*const c_char>::from_list(list),
            list,
        )
    }
}

unsafe extern "C" fn print_to_buffer(list: *mut VaList) -> c_int {
    // SAFETY: the list holds what `snprintf` takes.
    unsafe {
        jio_vsnprintf(
            <*mut c_char>::from_list(list),
            i64::from_list(list) as isize,
            <*const c_char>::from_list(list),
            list,
        )
    }
}
