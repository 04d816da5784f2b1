//! Bulk accesses to memory that Java threads may use at the same time.
//!
//! Nothing may race with Rust's own, and its atomics have no bulk form. These call the C library
//! through a pointer that the compiler cannot follow, which is as good as relaxed atomic accesses.

use std::ptr;

#[inline(always)]
fn opaque<Function: Copy>(function: Function) -> Function {
    // SAFETY: the pointer is to a whole value.
    unsafe { ptr::read_volatile(&raw const function) }
}

/// # Safety
///
/// As for [`ptr::copy`], but other threads may use the same memory.
#[inline(always)]
pub(crate) unsafe fn copy<T>(from: *const T, to: *mut T, count: usize) {
    let copy = opaque(libc::memmove as unsafe extern "C" fn(_, _, _) -> _);
    if count != 0 {
        // SAFETY: the caller's promise.
        unsafe { copy(to.cast(), from.cast(), count * size_of::<T>()) };
    }
}

/// # Safety
///
/// As for [`ptr::write_bytes`], but other threads may use the same memory.
#[inline(always)]
pub(crate) unsafe fn fill(to: *mut u8, value: u8, bytes: usize) {
    let fill = opaque(libc::memset as unsafe extern "C" fn(_, _, _) -> _);
    if bytes != 0 {
        // SAFETY: the caller's promise.
        unsafe { fill(to.cast(), value.into(), bytes) };
    }
}

/// # Safety
///
/// Both have so many `bytes`.
#[inline(always)]
pub(super) unsafe fn are_equal(left: *const u8, right: *const u8, bytes: usize) -> bool {
    let compare = opaque(libc::memcmp as unsafe extern "C" fn(_, _, _) -> _);
    // SAFETY: the caller's promise.
    unsafe { compare(left.cast(), right.cast(), bytes) == 0 }
}
