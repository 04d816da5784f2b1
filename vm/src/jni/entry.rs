//! Makes plain Rust functions callable from C.
//!
//! A function takes the thread in place of the `JNIEnv`, and its other types say how C's values are
//! converted. A null where the type has no room for one is a `NullPointerException`.

use std::ffi::{CStr, c_char};
use std::{mem, ptr};

use jni_sys::{
    JNI_ERR, JNI_OK, JNIEnv, jboolean, jfieldID, jint, jmethodID, jobject, jobjectRefType,
};

use super::env::Env;
use super::variadic::{TakesList, VaList};
use crate::class::MemberId;
use crate::prelude::*;

/// A C string in modified UTF-8. It lasts only as long as the call.
pub(super) type Text = Name<'static>;

/// Success, for a function that answers `JNI_OK` or `JNI_ERR`.
pub(super) struct Done;

/// Runs `action` inside the world, in a scope of handles. Every call from C comes through here.
///
/// # Safety
///
/// `env` is the calling thread's, and that thread is outside the world.
#[inline(always)]
pub(super) unsafe fn inside<T: Answer>(
    env: *mut JNIEnv,
    action: impl FnOnce(&JavaThread) -> T,
) -> T::C {
    // SAFETY: the caller's promise.
    let env = unsafe { &*env.cast::<Env>() };
    // C code releases an array between a system call and its look at `errno`, and entering may wait.
    let (thread, error) = (env.thread(), errno::errno());
    thread.enter();
    let handles = thread.locals.len();
    let answer = action(thread);
    // `PopLocalFrame` leaves fewer than it found. A slot that has ended is intact until it is reused.
    thread.locals.truncate(handles.min(thread.locals.len()));
    let answer = answer.into_c(env);
    thread.leave();
    errno::set_errno(error);
    answer
}

/// As [`inside`], but a pending exception is set aside meanwhile, and comes back unless `action` throws.
/// JNI forbids most calls with one pending, but libraries make them, since HotSpot does this.
///
/// # Safety
///
/// As for [`inside`].
#[inline(always)]
pub(super) unsafe fn serve<T: Answer>(
    env: *mut JNIEnv,
    action: impl FnOnce(&JavaThread) -> T,
) -> T::C {
    let keeping_exception = |thread: &JavaThread| {
        // Not a local handle, since `action` may begin or end a frame of those.
        let earlier = Obj::from_bits(thread.exception.take()).map(Global::new);
        let answer = action(thread);
        if let Some(earlier) = earlier.filter(|_| thread.pending_exception().is_none()) {
            let Thrown = thread.throw_object(earlier.get());
        }
        answer
    };
    // SAFETY: the caller's promise.
    unsafe { inside(env, keeping_exception) }
}

/// The object that a reference of any kind has now.
///
/// # Safety
///
/// `reference` is null or has not been deleted, and the caller is inside the world.
#[inline(always)]
pub(super) unsafe fn resolve(reference: jobject) -> Option<Obj> {
    // SAFETY: the caller's promise.
    unsafe { Ref::from_slot(reference.cast()) }.map(Ref::obj)
}

/// For the length of the call, since C may have only a weak reference to the class.
#[inline(always)]
fn keep_alive(thread: &JavaThread, class: &'static Class) {
    if !class.owner.is_permanent() {
        thread.local(class.mirror());
    }
}

pub(super) trait Parameter: Sized {
    type C: Copy;

    /// `None` for a null that `Self` cannot hold.
    ///
    /// # Safety
    ///
    /// `value` is what JNI's contract asks for.
    unsafe fn from_c(thread: &JavaThread, value: Self::C) -> Option<Self>;

    /// Reads a named parameter of a variadic function.
    ///
    /// # Safety
    ///
    /// It is next in `list`, and is no float.
    #[inline(always)]
    unsafe fn from_list(list: *mut VaList) -> Self::C {
        // SAFETY: the caller's promise, and both targets are little-endian.
        unsafe { mem::transmute_copy(&(*list).next_word()) }
    }
}

pub(super) trait Answer {
    type C;

    /// What C gets when an exception is thrown.
    const FAILURE: Self::C;

    fn into_c(self, env: &Env) -> Self::C;
}

macro_rules! parameters {
    ($($(for<$generic:ident>)? [$type:ty] from $c:ty, |$thread:pat_param, $value:pat_param| $read:expr;)*) => {$(
        impl$(<$generic>)? Parameter for $type {
            type C = $c;

            #[inline(always)]
            #[allow(unused_unsafe, reason = "only some rows read through a pointer")]
            unsafe fn from_c($thread: &JavaThread, $value: $c) -> Option<Self> {
                // SAFETY: the caller's promise.
                unsafe { $read }
            }
        }
    )*};
}

parameters! {
    // C may pass any byte for a `jboolean`, which a `bool` must not hold.
    [u8] from u8, |_, value| Some(value);
    for<T> [*const T] from *const T, |_, pointer| Some(pointer);
    for<T> [*mut T] from *mut T, |_, pointer| Some(pointer);
    [Obj] from jobject, |_, reference| resolve(reference);
    [Option<Obj>] from jobject, |_, reference| Some(resolve(reference));
    // A handle of its own, since a weak reference may be cleared during the call.
    [Ref] from jobject, |thread, reference| resolve(reference).map(|object| thread.local(object));
    [Option<Ref>] from jobject, |thread, reference| Some(Ref::from_c(thread, reference));
    [&'static Class] from jobject, |thread, reference| resolve(reference).map(Class::of_mirror).inspect(|it| keep_alive(thread, it));
    [&'static Method] from jmethodID, |thread, id| Method::with_id(MemberId::from_raw(id)).inspect(|it| keep_alive(thread, it.holder()));
    [&'static Field] from jfieldID, |thread, id| Field::with_id(MemberId::from_raw(id)).inspect(|it| keep_alive(thread, it.holder()));
    [Text] from *const c_char, |_, text| (!text.is_null()).then(|| Name(CStr::from_ptr(text).to_bytes()));
    [Option<Text>] from *const c_char, |thread, text| Some(Text::from_c(thread, text));
}

macro_rules! answers {
    ($($(for<$generic:ident>)? [$type:ty] as $c:ty, or $failure:expr, |$env:pat_param, $value:pat_param| $write:expr;)*) => {$(
        impl$(<$generic>)? Answer for $type {
            type C = $c;

            const FAILURE: $c = $failure;

            #[inline(always)]
            fn into_c(self, $env: &Env) -> Self::C {
                let $value = self;
                $write
            }
        }
    )*};
}

answers! {
    [()] as (), or (), |_, ()| ();
    [Done] as jint, or JNI_ERR, |_, Done| JNI_OK;
    [bool] as jboolean, or false, |_, value| value;
    [jobjectRefType] as jobjectRefType, or jobjectRefType::JNIInvalidRefType, |_, value| value;
    for<T> [*const T] as *const T, or ptr::null(), |_, pointer| pointer;
    for<T> [*mut T] as *mut T, or ptr::null_mut(), |_, pointer| pointer;
    [Ref] as jobject, or ptr::null_mut(), |env, object| env.new_local(object.obj());
    [Obj] as jobject, or ptr::null_mut(), |env, object| env.new_local(object);
    [&'static Class] as jobject, or ptr::null_mut(), |env, class| class.mirror().into_c(env);
    [&'static Method] as jmethodID, or ptr::null_mut(), |_, method| method.id().raw();
    [&'static Field] as jfieldID, or ptr::null_mut(), |_, field| field.id().raw();
}

macro_rules! numbers {
    ($($type:ty)*) => {
        parameters! { $([$type] from $type, |_, value| Some(value);)* }
        answers! { $([$type] as $type, or 0 as $type, |_, value| value;)* }
    };
}

numbers!(i8 u16 i16 i32 i64 f32 f64);

impl<T: Answer> Answer for Option<T> {
    type C = T::C;

    const FAILURE: T::C = T::FAILURE;

    #[inline(always)]
    fn into_c(self, env: &Env) -> T::C {
        self.map_or(T::FAILURE, |answer| answer.into_c(env))
    }
}

impl<T: Answer> Answer for Result<T> {
    type C = T::C;

    const FAILURE: T::C = T::FAILURE;

    #[inline(always)]
    fn into_c(self, env: &Env) -> T::C {
        self.ok().into_c(env)
    }
}

/// A function, or a closure that captures nothing, that C can call.
pub(super) trait Entry<Parameters>: Copy {
    type Pointer;

    const POINTER: Self::Pointer;
}

/// The C function that stands for `_function`.
pub(super) const fn entry<Function: Entry<Parameters>, Parameters>(
    _function: Function,
) -> Function::Pointer {
    Function::POINTER
}

macro_rules! arity {
    ($($parameter:ident $value:ident)*) => {
        impl<Body, Returned: Answer, $($parameter: Parameter),*> Entry<($($parameter,)*)> for Body
        where
            Body: Copy + FnOnce(&JavaThread, $($parameter),*) -> Returned,
        {
            type Pointer = unsafe extern "system" fn(*mut JNIEnv, $($parameter::C),*) -> Returned::C;

            const POINTER: Self::Pointer = {
                unsafe extern "system" fn call<Body, Returned: Answer, $($parameter: Parameter),*>(
                    env: *mut JNIEnv,
                    $($value: $parameter::C),*
                ) -> Returned::C
                where
                    Body: Copy + FnOnce(&JavaThread, $($parameter),*) -> Returned,
                {
                    const { assert!(size_of::<Body>() == 0) };
                    // SAFETY: `Body` has one value, of no bytes. The rest is JNI's contract.
                    unsafe {
                        serve(env, |thread| -> Result<Returned> {
                            let body: Body = mem::zeroed();
                            Ok(body(thread, $(thread.non_null($parameter::from_c(thread, $value))?),*))
                        })
                    }
                }
                call::<Body, Returned, $($parameter),*>
            };
        }

        impl<Body, Returned: Answer, $($parameter: Parameter),*> TakesList<($($parameter,)*)> for Body
        where
            Body: Copy + FnOnce(&JavaThread, $($parameter),*) -> Returned,
        {
            type Returned = Returned::C;

            unsafe extern "C" fn call_with(list: *mut VaList) -> Returned::C {
                let function = <Self as Entry<($($parameter,)*)>>::POINTER;
                // SAFETY: the caller's promise.
                unsafe { function(<*mut JNIEnv>::from_list(list), $($parameter::from_list(list)),*) }
            }
        }
    };
}

arity!();
arity!(A first);
arity!(A first B second);
arity!(A first B second C third);
arity!(A first B second C third D fourth);
