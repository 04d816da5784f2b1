//! The types that C arguments become. Each does the check that the specification asks of every
//! argument of its kind, so a function's body starts with good ones.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::slice;

use jni_sys::{jint, jlong, jobject};

use crate::events::Callback;
use crate::host::ObjectRef;
use crate::sys::jvmtiStartFunction;
use crate::{Error, Result};

/// A checked argument of a JVMTI function.
pub(crate) trait Argument: Sized {
    /// The type in the C signature.
    type Raw;

    /// # Safety
    ///
    /// `raw` keeps the agent's contract, and the result does not outlive the call.
    unsafe fn accept(raw: Self::Raw) -> Result<Self>;
}

/// Implements [`Argument`] from a closure-like `|raw: Type| result`.
macro_rules! arguments {
    ($($(for<$param:ident>)? ($type:ty) = |$raw:ident: $raw_type:ty| $accept:expr;)*) => {$(
        impl$(<$param>)? Argument for $type {
            type Raw = $raw_type;

            unsafe fn accept($raw: $raw_type) -> Result<Self> {
                $accept
            }
        }
    )*};
}

arguments! {
    (jint) = |raw: jint| Ok(raw);
    (jlong) = |raw: jlong| Ok(raw);
    (f32) = |raw: f32| Ok(raw);
    (f64) = |raw: f64| Ok(raw);
    (Option<jvmtiStartFunction>) = |raw: Option<jvmtiStartFunction>| Ok(raw);
    (u8) = |raw: u8| Ok(raw);
    (u32) = |raw: u32| Ok(raw);
    (Error) = |raw: Error| Ok(raw);
    (Option<Callback>) = |raw: Option<Callback>| Ok(raw);
    (Count) = |raw: jint| usize::try_from(raw).map(Count).or(Err(Error::ILLEGAL_ARGUMENT));
    (Handle) = |raw: *mut c_void| Ok(Handle(raw));
    for<F> (Optional<F>) = |raw: Option<F>| Ok(Optional(raw));
    for<T> (*const T) = |raw: *const T| Ok(raw);
    for<T> (*mut T) = |raw: *mut T| Ok(raw);
    for<T> (In<T>) = |raw: *const T| non_null(raw.cast_mut()).map(In);
    for<T> (Out<T>) = |raw: *mut T| non_null(raw).map(Out);
    for<T> (Option<Out<T>>) = |raw: *mut T| Ok(NonNull::new(raw).map(Out));
    for<T> (Array<T>) = |raw: *const T| Ok(Array(raw));
    for<T> (ArrayOut<T>) = |raw: *mut T| non_null(raw).map(ArrayOut);
}

fn non_null<T>(pointer: *mut T) -> Result<NonNull<T>> {
    NonNull::new(pointer).ok_or(Error::NULL_POINTER)
}

/// A callback that the agent may have left null.
pub(crate) struct Optional<F>(pub(crate) Option<F>);

/// A count, size or depth, which may not be negative.
#[derive(Clone, Copy)]
pub(crate) struct Count(pub(crate) usize);

/// A JNI reference: null, or live.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Handle(*mut c_void);

impl Handle {
    pub(crate) const NULL: Self = Self(ptr::null_mut());

    pub(crate) fn non_null(self) -> Option<jobject> {
        (!self.0.is_null()).then_some(self.0.cast())
    }

    pub(crate) fn object(self) -> Option<ObjectRef> {
        // SAFETY: the agent's contract.
        unsafe { ObjectRef::new(self.0.cast()) }
    }
}

/// A value that the agent passes by pointer.
pub(crate) struct In<T>(NonNull<T>);

impl<T: Copy> In<T> {
    pub(crate) fn get(&self) -> T {
        // SAFETY: the agent's contract.
        unsafe { self.0.read() }
    }
}

/// Where the agent wants a result.
pub(crate) struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    pub(crate) fn set(self, value: T) {
        // SAFETY: the agent's contract.
        unsafe { self.0.write(value) }
    }
}

/// An array from the agent, whose length is another argument. It may be null.
pub(crate) struct Array<T>(*const T);

impl<T> Array<T> {
    pub(crate) fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// The elements, as the type `E` that we hold them in.
    ///
    /// # Safety
    ///
    /// By the agent's contract, the array holds `length` values of `E`.
    pub(crate) unsafe fn elements<E>(&self, length: usize) -> Result<&[E]> {
        if length == 0 {
            return Ok(&[]);
        }
        let first = non_null(self.0.cast_mut())?.cast::<E>();
        // SAFETY: the caller's promise.
        Ok(unsafe { slice::from_raw_parts(first.as_ptr(), length) })
    }
}

/// An array that the agent wants filled, whose length is another argument.
pub(crate) struct ArrayOut<T>(NonNull<T>);

impl<T> ArrayOut<T> {
    /// Writes at most `capacity` values, and returns how many.
    ///
    /// # Safety
    ///
    /// By the agent's contract, the array has room for `capacity` values.
    pub(crate) unsafe fn fill(self, capacity: Count, values: impl Iterator<Item = T>) -> usize {
        values.take(capacity.0).fold(0, |written, value| {
            // SAFETY: `written` is below the capacity.
            unsafe { self.0.add(written).write(value) };
            written + 1
        })
    }
}
