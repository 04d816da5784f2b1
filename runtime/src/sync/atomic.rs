//! The atomics of [`std::sync::atomic`], each access to which is a step of an
//! [exploration](mod@crate::explore).
//!
//! They have the layout of std's. Outside an exploration an access is std's own, after one load of
//! a static and a branch.

use std::fmt;
use std::sync::atomic;
#[doc(no_inline)]
pub use std::sync::atomic::{Ordering, compiler_fence, fence};

use crate::explore::step;

/// Forwards methods that are steps to std's type.
macro_rules! accesses {
    ($name:ident: $($text:literal $method:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        #[doc = concat!("See [`std::sync::atomic::", stringify!($name), "::", stringify!($method), "`].")]
        #[inline]
        pub fn $method(&self, $($argument: $type),*) $(-> $result)? {
            step($text);
            self.0.$method($($argument),*)
        }
    )*};
}

/// Defines a type with what every atomic has, and with the `$change`s that combine two values.
macro_rules! atomic {
    ($name:ident $(<$generic:ident>)?, $value:ty, $($change:ident)*) => {
        #[doc = concat!("As [`std::sync::atomic::", stringify!($name), "`].")]
        #[repr(transparent)]
        pub struct $name$(<$generic>)?(atomic::$name$(<$generic>)?);

        impl$(<$generic>)? $name$(<$generic>)? {
            /// An atomic that holds `value`.
            #[inline]
            pub const fn new(value: $value) -> Self {
                Self(atomic::$name::new(value))
            }

            /// The value, which no other thread can be using.
            #[inline]
            pub fn get_mut(&mut self) -> &mut $value {
                self.0.get_mut()
            }

            /// Takes the value out.
            #[inline]
            pub const fn into_inner(self) -> $value {
                self.0.into_inner()
            }

            /// The address of the value. An access through it is no step.
            #[inline]
            pub const fn as_ptr(&self) -> *mut $value {
                self.0.as_ptr()
            }

            accesses! {
                $name:
                "loads an atomic" load(order: Ordering) -> $value;
                "stores to an atomic" store(value: $value, order: Ordering);
                "swaps an atomic" swap(value: $value, order: Ordering) -> $value;
                "compares and exchanges" compare_exchange(
                    current: $value, new: $value, success: Ordering, failure: Ordering
                ) -> Result<$value, $value>;
                "compares and exchanges" compare_exchange_weak(
                    current: $value, new: $value, success: Ordering, failure: Ordering
                ) -> Result<$value, $value>;
                "updates an atomic" fetch_update(
                    set_order: Ordering,
                    fetch_order: Ordering,
                    update: impl FnMut($value) -> Option<$value>
                ) -> Result<$value, $value>;
                $("updates an atomic" $change(value: $value, order: Ordering) -> $value;)*
            }
        }

        impl$(<$generic>)? Default for $name$(<$generic>)? {
            fn default() -> Self {
                Self(Default::default())
            }
        }

        impl$(<$generic>)? From<$value> for $name$(<$generic>)? {
            fn from(value: $value) -> Self {
                Self::new(value)
            }
        }

        impl$(<$generic>)? fmt::Debug for $name$(<$generic>)? {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }
    };
}

macro_rules! integers {
    ($($name:ident $value:ty),*) => {$(
        atomic!(
            $name, $value,
            fetch_add fetch_sub fetch_and fetch_nand fetch_or fetch_xor fetch_max fetch_min
        );
    )*};
}

integers!(AtomicI8 i8, AtomicI16 i16, AtomicI32 i32, AtomicI64 i64, AtomicIsize isize);
integers!(AtomicU8 u8, AtomicU16 u16, AtomicU32 u32, AtomicU64 u64, AtomicUsize usize);
atomic!(AtomicBool, bool, fetch_and fetch_nand fetch_or fetch_xor);
atomic!(AtomicPtr<T>, *mut T,);

impl AtomicBool {
    accesses! {
        AtomicBool:
        "updates an atomic" fetch_not(order: Ordering) -> bool;
    }
}
