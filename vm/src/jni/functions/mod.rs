//! The functions of `JNIEnv`, and their table.

mod arrays;
mod calls;
mod classes;
mod exceptions;
mod members;
mod references;
mod strings;

use std::{mem, ptr};

use calls::{InArray, InList};
use jni_sys::{JNIEnv, JNINativeInterface__reserved as Functions, JavaVM, jboolean};

use super::entry::{Done, entry};
use super::variadic::variadic;
use super::{invocation, link};
use crate::prelude::*;

/// Data for C to read, which holds pointers.
#[repr(transparent)]
pub(super) struct Constant<T>(pub(super) T);

// SAFETY: a `Copy` type holds no cell, and each of these points only to functions or to another.
unsafe impl<T: Copy> Sync for Constant<T> {}

pub(super) fn table() -> JNIEnv {
    (&raw const FUNCTIONS.0).cast()
}

/// # Safety
///
/// The two types of function differ only in having `u8` for `jboolean`.
const unsafe fn with_bytes<Ours: Copy, Declared>(function: Ours) -> Declared {
    // SAFETY: the caller's promise.
    unsafe { mem::transmute_copy(&function) }
}

/// The table. A row of a family gives its part of the names, and its types in Rust.
macro_rules! functions {
    (
        calls: $(($Call:ident, $Result:ty))*;
        fields: $(($Field:ident, $Read:ty, $Written:ty))*;
        arrays: $(($Array:ident, $Element:ty))*;
        $($name:ident: $function:expr,)*
    ) => {
        pastey::paste! {
            Functions {
                $(
                    [<Call $Call Method>]: variadic(calls::call_virtual::<$Result, InList>),
                    [<Call $Call MethodV>]: entry(calls::call_virtual::<$Result, InList>),
                    [<Call $Call MethodA>]: entry(calls::call_virtual::<$Result, InArray>),
                    [<CallNonvirtual $Call Method>]: variadic(calls::call_nonvirtual::<$Result, InList>),
                    [<CallNonvirtual $Call MethodV>]: entry(calls::call_nonvirtual::<$Result, InList>),
                    [<CallNonvirtual $Call MethodA>]: entry(calls::call_nonvirtual::<$Result, InArray>),
                    [<CallStatic $Call Method>]: variadic(calls::call_static::<$Result, InList>),
                    [<CallStatic $Call MethodV>]: entry(calls::call_static::<$Result, InList>),
                    [<CallStatic $Call MethodA>]: entry(calls::call_static::<$Result, InArray>),
                )*
                $(
                    [<Get $Field Field>]: entry(members::get::<$Read>),
                    [<GetStatic $Field Field>]: entry(members::get_static::<$Read>),
                    [<Set $Field Field>]: with_bytes(entry(members::set::<$Written>)),
                    [<SetStatic $Field Field>]: with_bytes(entry(members::set_static::<$Written>)),
                )*
                $(
                    [<New $Array Array>]: entry(arrays::new::<$Element>),
                    [<Get $Array ArrayElements>]: with_bytes(entry(arrays::elements::<$Element>)),
                    [<Release $Array ArrayElements>]: with_bytes(entry(arrays::release_elements::<$Element>)),
                    [<Get $Array ArrayRegion>]: with_bytes(entry(arrays::region::<$Element>)),
                    [<Set $Array ArrayRegion>]: with_bytes(entry(arrays::set_region::<$Element>)),
                )*
                $($name: $function,)*
            }
        }
    };
}

// SAFETY: each variadic function is paired with its `V` form, and `entry` has checked that one's type.
static FUNCTIONS: Constant<Functions> = Constant(unsafe {
    functions! {
        calls: (Object, Option<Obj>) (Boolean, bool) (Byte, i8) (Char, u16) (Short, i16) (Int, i32)
            (Long, i64) (Float, f32) (Double, f64) (Void, ());
        fields: (Object, Option<Obj>, Option<Obj>) (Boolean, bool, u8) (Byte, i8, i8) (Char, u16, u16)
            (Short, i16, i16) (Int, i32, i32) (Long, i64, i64) (Float, f32, f32) (Double, f64, f64);
        arrays: (Boolean, u8) (Byte, i8) (Char, u16) (Short, i16) (Int, i32) (Long, i64) (Float, f32) (Double, f64);

        reserved0: ptr::null_mut(),
        reserved1: ptr::null_mut(),
        reserved2: ptr::null_mut(),
        reserved3: ptr::null_mut(),
        GetVersion: entry(|_: &JavaThread| pirn_jvmti::JNI_VERSION),
        GetJavaVM: entry(get_java_vm),
        RegisterNatives: entry(link::register),
        UnregisterNatives: entry(link::unregister),
        MonitorEnter: entry(monitor_enter),
        MonitorExit: entry(|thread: &JavaThread, object: Obj| thread.monitor_exit(object, 0).map(|()| Done)),

        DefineClass: entry(classes::define),
        FindClass: entry(classes::find),
        GetSuperclass: entry(|_: &JavaThread, class: &'static Class| class.extended()),
        GetModule: entry(classes::module),
        IsAssignableFrom: entry(|_: &JavaThread, from: &'static Class, to: &'static Class| from.is_subtype_of(to)),
        GetObjectClass: entry(|_: &JavaThread, object: Obj| object.class()),
        IsInstanceOf: entry(classes::is_instance_of),
        IsVirtualThread: entry(classes::is_virtual_thread),
        AllocObject: entry(calls::allocate),
        NewObject: variadic(calls::new_object::<InList>),
        NewObjectV: entry(calls::new_object::<InList>),
        NewObjectA: entry(calls::new_object::<InArray>),

        GetMethodID: entry(members::method_id::<false>),
        GetStaticMethodID: entry(members::method_id::<true>),
        GetFieldID: entry(members::field_id::<false>),
        GetStaticFieldID: entry(members::field_id::<true>),
        FromReflectedMethod: entry(members::from_reflected_method),
        FromReflectedField: entry(members::from_reflected_field),
        ToReflectedMethod: with_bytes(entry(members::to_reflected_method)),
        ToReflectedField: with_bytes(entry(members::to_reflected_field)),

        Throw: entry(exceptions::throw),
        ThrowNew: entry(exceptions::throw_new),
        ExceptionOccurred: exceptions::occurred,
        ExceptionCheck: exceptions::check,
        ExceptionClear: exceptions::clear,
        ExceptionDescribe: exceptions::describe,
        FatalError: exceptions::fatal_error,

        NewLocalRef: entry(|_: &JavaThread, object: Option<Obj>| object),
        DeleteLocalRef: entry(references::delete_local),
        EnsureLocalCapacity: entry(references::ensure_capacity),
        PushLocalFrame: entry(references::push_frame),
        PopLocalFrame: entry(references::pop_frame),
        NewGlobalRef: entry(references::new_global::<false>),
        DeleteGlobalRef: entry(references::delete_global::<false>),
        NewWeakGlobalRef: entry(references::new_global::<true>),
        DeleteWeakGlobalRef: entry(references::delete_global::<true>),
        GetObjectRefType: entry(references::type_of),
        IsSameObject: entry(|_: &JavaThread, one: Option<Obj>, other: Option<Obj>| one == other),

        NewString: entry(strings::new),
        GetStringLength: entry(|_: &JavaThread, text: Obj| string::length(text) as i32),
        GetStringChars: entry(strings::chars),
        ReleaseStringChars: entry(strings::release),
        GetStringCritical: entry(strings::chars),
        ReleaseStringCritical: entry(strings::release),
        GetStringRegion: entry(strings::region),
        NewStringUTF: entry(strings::new_utf),
        GetStringUTFLength: entry(strings::utf_length),
        GetStringUTFLengthAsLong: entry(|_: &JavaThread, text: Obj| string::to_modified_utf8(text).len() as i64),
        GetStringUTFChars: entry(strings::utf_chars),
        ReleaseStringUTFChars: entry(strings::release),
        GetStringUTFRegion: entry(strings::utf_region),

        GetArrayLength: entry(|_: &JavaThread, array: Obj| array.length() as i32),
        NewObjectArray: entry(arrays::new_of_objects),
        GetObjectArrayElement: entry(arrays::element),
        SetObjectArrayElement: entry(arrays::set_element),
        GetPrimitiveArrayCritical: entry(arrays::pin),
        ReleasePrimitiveArrayCritical: entry(arrays::unpin),
        NewDirectByteBuffer: entry(arrays::new_direct_buffer),
        GetDirectBufferAddress: entry(arrays::direct_buffer_address),
        GetDirectBufferCapacity: entry(arrays::direct_buffer_capacity),
    }
});

fn get_java_vm(_: &JavaThread, out: *mut *mut JavaVM) -> Done {
    // SAFETY: JNI's contract.
    unsafe { out.write(invocation::java_vm()) };
    Done
}

fn monitor_enter(thread: &JavaThread, object: Obj) -> Done {
    thread.monitor_enter(object, 0);
    Done
}

/// Answers an `isCopy` parameter, which may be null.
fn report_copy(out: *mut jboolean, is_copy: bool) {
    if !out.is_null() {
        // SAFETY: JNI's contract.
        unsafe { out.write(is_copy) };
    }
}

/// A copy of `values` for C to keep until it releases it. A zero follows them, so it is never empty.
fn copy_for_c<T: Copy + Default>(values: &[T], is_copy: *mut jboolean) -> Option<*mut T> {
    let copy = room_for_c::<T>(values.len(), is_copy)?;
    // SAFETY: it has room for them.
    unsafe { copy.copy_from_nonoverlapping(values.as_ptr(), values.len()) };
    Some(copy)
}

/// As [`copy_for_c`], but the caller writes the `count` values.
fn room_for_c<T: Default>(count: usize, is_copy: *mut jboolean) -> Option<*mut T> {
    report_copy(is_copy, true);
    // SAFETY: the block has room for what is written.
    unsafe {
        let room = ptr::NonNull::new(libc::malloc((count + 1) * size_of::<T>()))?.cast::<T>();
        room.add(count).write(T::default());
        Some(room.as_ptr())
    }
}

#[cold]
fn no_room_for_copy(thread: &JavaThread) -> Thrown {
    thread.throw(Exception::OutOfMemory, "C heap space")
}

/// What C passes as a pointer and a length. With no elements, the pointer may be null.
///
/// # Safety
///
/// There are that many at `first`, for as long as the slice is used.
unsafe fn c_slice<'a, T>(first: *const T, length: usize) -> &'a [T] {
    if length == 0 {
        &[]
    } else {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(first, length) }
    }
}
