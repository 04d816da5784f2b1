//! Binds plain Rust functions to Java methods.
//!
//! A function takes the thread, then the receiver if there is one, then the parameters. Its types
//! must match the descriptor, which also tells overloads apart. A null where the type has no room
//! for one is a `NullPointerException`.
//!
//! | Row | Runs | May |
//! |---|---|---|
//! | `native!` | in a frame, and a scope of handles | do anything, and return a [`Result`] |
//! | `leaf!` | in its caller's frame | neither allocate, throw, park nor make handles |
//!
//! A method may have one of each: its leaf [declines](Declined) the hard cases.

use crate::object::bits_of;
use crate::prelude::*;
use crate::thread::Slot;

/// Reads the arguments at a frame's first slot, and leaves the result there. A leaf's error only
/// says that it has declined.
pub(crate) type Body = unsafe fn(&JavaThread, *mut Slot) -> Result;

pub(crate) struct Binding {
    pub(crate) name: &'static str,
    pub(crate) is_leaf: bool,
    pub(crate) body: Body,
    pub(crate) fits: fn(&Method) -> bool,
}

/// The bindings of one class.
pub(crate) type Bindings = (&'static str, &'static [Binding]);

macro_rules! bind {
    ($name:expr, $function:expr, $is_leaf:literal) => {
        $crate::natives::Binding {
            name: $name,
            is_leaf: $is_leaf,
            body: |thread, slots| {
                let function = $function;
                // SAFETY: a body is only ever called on the arguments of a method that it fits.
                unsafe { $crate::natives::Function::call::<$is_leaf>(function, thread, slots) }
            },
            fits: |method| $crate::natives::Function::fits($function, method),
        }
    };
}
macro_rules! native {
    ($name:expr, $function:expr $(,)?) => {
        $crate::natives::bind!($name, $function, false)
    };
}
macro_rules! leaf {
    ($name:expr, $function:expr $(,)?) => {
        $crate::natives::bind!($name, $function, true)
    };
}
pub(crate) use {bind, leaf, native};

/// A leaf leaves this call to the method's other binding.
pub(crate) struct Declined;

/// A reference that the function has no use for, and which so needs no handle.
pub(crate) struct Unused;

pub(crate) trait Argument: Sized {
    const KIND: Kind;

    /// `None` for a null that `Self` cannot hold.
    fn from_bits(thread: &JavaThread, bits: u64) -> Option<Self>;
}

pub(crate) trait Outcome {
    const KIND: Kind;

    fn into_bits(self) -> Result<u64>;
}

macro_rules! types {
    ($($type:ty: $kind:ident, |$thread:pat_param, $bits:pat_param| $read:expr $(, |$value:pat_param| $write:expr)?;)*) => {$(
        impl Argument for $type {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn from_bits($thread: &JavaThread, $bits: u64) -> Option<Self> {
                $read
            }
        }

        $(impl Outcome for $type {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn into_bits(self) -> Result<u64> {
                let $value = self;
                Ok($write)
            }
        })?
    )*};
}

types! {
    (): Void, |_, _| Some(()), |()| 0;
    bool: Boolean, |_, bits| Some(bits as u8 != 0), |value| value.into();
    u8: Boolean, |_, bits| Some(bits as u8), |value| (value != 0).into();
    i8: Byte, |_, bits| Some(bits as i8), |value| value as u64;
    u16: Char, |_, bits| Some(bits as u16), |value| value.into();
    i16: Short, |_, bits| Some(bits as i16), |value| value as u64;
    i32: Int, |_, bits| Some(bits as i32), |value| value as u64;
    i64: Long, |_, bits| Some(bits as i64), |value| value as u64;
    f32: Float, |_, bits| Some(f32::from_bits(bits as u32)), |value| value.to_bits().into();
    f64: Double, |_, bits| Some(f64::from_bits(bits)), |value| value.to_bits();
    Unused: Reference, |_, _| Some(Unused);
    Obj: Reference, |_, bits| Obj::from_bits(bits as u32), |object| object.bits().into();
    Option<Obj>: Reference, |_, bits| Some(Obj::from_bits(bits as u32)), |object| bits_of(object).into();
    Ref: Reference, |thread, bits| thread.local_from_bits(bits as u32), |object| object.obj().bits().into();
    Option<Ref>: Reference, |thread, bits| Some(thread.local_from_bits(bits as u32)), |object| bits_of(object).into();
    &'static Class: Reference, |_, bits| Obj::from_bits(bits as u32).map(Class::of_mirror),
        |class| class.mirror().obj().bits().into();
    Option<&'static Class>: Reference, |_, bits| Some(Obj::from_bits(bits as u32).map(Class::of_mirror)),
        |class| bits_of(class.map(Class::mirror)).into();
}

impl<T: Outcome> Outcome for Result<T> {
    const KIND: Kind = T::KIND;

    #[inline(always)]
    fn into_bits(self) -> Result<u64> {
        self?.into_bits()
    }
}

impl<T: Outcome> Outcome for Result<T, Declined> {
    const KIND: Kind = T::KIND;

    #[inline(always)]
    fn into_bits(self) -> Result<u64> {
        self.map_err(|Declined| Thrown)?.into_bits()
    }
}

/// A Rust function that can stand for a Java method.
pub(crate) trait Function<Arguments> {
    fn fits(self, method: &Method) -> bool;

    /// # Safety
    ///
    /// `slots` holds the arguments of a method that this fits, and has room for its result. Unless
    /// this is a leaf, they are the first slots of the thread's youngest frame.
    unsafe fn call<const IS_LEAF: bool>(self, thread: &JavaThread, slots: *mut Slot) -> Result;
}

macro_rules! arities {
    () => { arity!(); };
    ($first:ident $($rest:ident)*) => { arity!($first $($rest)*); arities!($($rest)*); };
}

macro_rules! arity {
    ($($argument:ident)*) => {
        impl<Body, Returned: Outcome, $($argument: Argument),*> Function<($($argument,)*)> for Body
        where
            Body: FnOnce(&JavaThread, $($argument),*) -> Returned,
        {
            fn fits(self, method: &Method) -> bool {
                let kinds: &[Kind] = &[$($argument::KIND),*];
                method.argument_kinds().eq(kinds.iter().copied()) && method.result_kind() == Returned::KIND
            }

            #[inline(always)]
            unsafe fn call<const IS_LEAF: bool>(self, thread: &JavaThread, slots: *mut Slot) -> Result {
                let mut _next = slots;
                // SAFETY: the caller's promise.
                let bits = self(thread, $(unsafe { take::<$argument, IS_LEAF>(thread, &mut _next) }?),*).into_bits()?;
                // The call may have moved the frames.
                let slots = if IS_LEAF { slots } else { thread.stack.youngest_slots() };
                // SAFETY: the caller's promise.
                unsafe {
                    match Returned::KIND.slots() {
                        0 => {}
                        1 => slots.write(bits as Slot),
                        _ => slots.cast::<u64>().write_unaligned(bits),
                    }
                }
                Ok(())
            }
        }
    };
}

arities!(A B C D E F G H I J);

/// # Safety
///
/// `next` points to an argument of `T`'s kind.
#[inline(always)]
unsafe fn take<T: Argument, const IS_LEAF: bool>(
    thread: &JavaThread,
    next: &mut *mut Slot,
) -> Result<T> {
    // SAFETY: the caller's promise.
    let bits = unsafe {
        if T::KIND.slots() == 2 {
            next.cast::<u64>().read_unaligned()
        } else {
            next.read().into()
        }
    };
    *next = next.wrapping_add(T::KIND.slots());
    let value = T::from_bits(thread, bits);
    if IS_LEAF {
        value.ok_or(Thrown)
    } else {
        thread.non_null(value)
    }
}
