//! Arrays and direct buffers.

use std::ffi::c_void;
use std::iter;

use jni_sys::{JNI_ABORT, JNI_COMMIT, jboolean, jint, jlong, jsize};

use super::{c_slice, no_room_for_copy, report_copy, room_for_c};
use crate::jni::env::Env;
use crate::object::{Array, ELEMENTS_OFFSET, Primitive, buffer};
use crate::prelude::*;

static DIRECT_BUFFER: KnownClass = KnownClass::new("sun/nio/ch/DirectBuffer");
static CAPACITY: KnownField<i32> = KnownField::new("java/nio/Buffer", "capacity");

pub(super) fn new_of_objects(
    thread: &JavaThread,
    length: jsize,
    component: &'static Class,
    initial: Option<Ref>,
) -> Result<Ref> {
    let class = component.checked_array_class(thread)?;
    component.initialize(thread)?;
    if let Some(misfit) = initial.filter(|initial| !initial.is_instance_of(component)) {
        let message = format_args!(
            "type mismatch: can not store {} to {component}[]",
            misfit.class()
        );
        return Err(thread.throw(Exception::ArrayStore, message));
    }
    let array = thread.new_array(class, thread.check_length(length)?)?;
    if initial.is_some() {
        (0..array.length()).for_each(|index| array.set_element(thread, index, initial));
    }
    Ok(array)
}

fn check_index(thread: &JavaThread, array: Obj, index: jsize) -> Result<usize> {
    let length = array.length();
    usize::try_from(index)
        .ok()
        .filter(|&index| index < length)
        .ok_or_else(|| {
            thread.throw(
                Exception::ArrayIndexOutOfBounds,
                format_args!("Index {index} out of bounds for length {length}"),
            )
        })
}

pub(super) fn element(thread: &JavaThread, array: Obj, index: jsize) -> Result<Option<Ref>> {
    Ok(array.element(thread, check_index(thread, array, index)?))
}

pub(super) fn set_element(
    thread: &JavaThread,
    array: Obj,
    index: jsize,
    value: Option<Obj>,
) -> Result {
    let index = check_index(thread, array, index)?;
    let component = array.class().component().expect("it is an array");
    if let Some(misfit) = value
        .map(Obj::class)
        .filter(|class| !class.is_subtype_of(component))
    {
        let inner =
            "[]".repeat(iter::successors(component.component(), |class| class.component()).count());
        let message = format_args!(
            "type mismatch: can not store {misfit} to {}[{index}]{inner}",
            component.innermost()
        );
        return Err(thread.throw(Exception::ArrayStore, message));
    }
    array.set_element(thread, index, value);
    Ok(())
}

pub(super) fn new<T: Primitive>(thread: &JavaThread, length: jsize) -> Result<Ref> {
    thread.new_array(
        Class::primitive(T::KIND).array_class(),
        thread.check_length(length)?,
    )
}

/// A copy, since C may keep it after the native method has returned, and hand it to another thread.
pub(super) fn elements<T: Primitive>(
    thread: &JavaThread,
    array: Obj,
    is_copy: *mut jboolean,
) -> Result<*mut T> {
    let copy = room_for_c(array.length(), is_copy).ok_or_else(|| no_room_for_copy(thread))?;
    // SAFETY: it has room for them.
    unsafe { array.copy_out(0..array.length(), copy) };
    Ok(copy)
}

pub(super) fn release_elements<T: Primitive>(_: &JavaThread, array: Obj, copy: *mut T, mode: jint) {
    // SAFETY: by JNI's contract, `elements` made the copy from this array.
    unsafe {
        if mode != JNI_ABORT {
            array.fill_from(0, c_slice(copy, array.length()));
        }
        if mode != JNI_COMMIT {
            libc::free(copy.cast());
        }
    }
}

pub(super) fn region<T: Primitive>(
    thread: &JavaThread,
    array: Obj,
    start: jsize,
    count: jsize,
    out: *mut T,
) -> Result {
    let range = array.check_region(thread, start, count)?;
    // SAFETY: JNI's contract.
    unsafe { array.copy_out(range, out) };
    Ok(())
}

pub(super) fn set_region<T: Primitive>(
    thread: &JavaThread,
    array: Obj,
    start: jsize,
    count: jsize,
    values: *const T,
) -> Result {
    let range = array.check_region(thread, start, count)?;
    // SAFETY: JNI's contract.
    array.fill_from(range.start, unsafe { c_slice(values, range.len()) });
    Ok(())
}

/// Collections go on meanwhile, but leave the array where it is.
pub(super) fn pin(thread: &JavaThread, array: Obj, is_copy: *mut jboolean) -> *mut c_void {
    report_copy(is_copy, false);
    Env::of(thread).pin(array);
    array.at(ELEMENTS_OFFSET).cast()
}

/// The mode is ignored, as it is whenever no copy was made.
pub(super) fn unpin(thread: &JavaThread, array: Obj, _: *mut c_void, _mode: jint) {
    Env::of(thread).unpin(array);
}

pub(super) fn new_direct_buffer(
    thread: &JavaThread,
    address: *mut c_void,
    capacity: jlong,
) -> Result<Ref> {
    buffer::new(thread, address.cast(), capacity)
}

fn if_direct(buffer: Option<Obj>) -> Option<Obj> {
    buffer.filter(|buffer| buffer.is_instance_of(DIRECT_BUFFER.get()))
}

pub(super) fn direct_buffer_address(_: &JavaThread, buffer: Option<Obj>) -> Option<*mut c_void> {
    if_direct(buffer).map(|buffer| buffer::address(buffer).cast())
}

pub(super) fn direct_buffer_capacity(_: &JavaThread, buffer: Option<Obj>) -> jlong {
    if_direct(buffer).map_or(-1, |buffer| CAPACITY.get(buffer).into())
}
