//! Arguments, results and fields of any type.

use std::sync::atomic::Ordering::{self, Release, SeqCst};

use super::{Primitive, bits_of};
use crate::prelude::*;
use crate::thread::Slot;

/// A Java value. Booleans, bytes, chars and shorts are ints, as on the operand stack.
#[derive(Clone, Copy)]
pub(crate) enum Value {
    Void,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Ref(Option<Ref>),
}

macro_rules! conversions {
    ($($variant:ident($type:ty) $accessor:ident,)*) => {$(
        impl From<$type> for Value {
            #[inline]
            fn from(value: $type) -> Self {
                Self::$variant(value)
            }
        }

        impl Value {
            /// Panics if it has another type.
            #[inline]
            #[track_caller]
            pub(crate) fn $accessor(self) -> $type {
                match self {
                    Self::$variant(value) => value,
                    _ => panic!(concat!("the value is no ", stringify!($accessor))),
                }
            }
        }
    )*};
}

conversions! {
    Int(i32) int,
    Long(i64) long,
    Float(f32) float,
    Double(f64) double,
    Ref(Option<Ref>) reference,
}

impl From<Ref> for Value {
    #[inline]
    fn from(object: Ref) -> Self {
        Self::Ref(Some(object))
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Int(value.into())
    }
}

impl From<&'static Class> for Value {
    fn from(class: &'static Class) -> Self {
        class.mirror().into()
    }
}

impl Value {
    pub(crate) const NULL: Self = Self::Ref(None);

    /// The bits that a frame holds for it, in as many slots as it takes.
    #[inline]
    pub(crate) fn bits(self) -> u64 {
        match self {
            Self::Void => 0,
            Self::Int(value) => (value as u32).into(),
            Self::Long(value) => value as u64,
            Self::Float(value) => value.to_bits().into(),
            Self::Double(value) => value.to_bits(),
            Self::Ref(object) => bits_of(object).into(),
        }
    }

    /// The reverse of [`bits`](Self::bits).
    #[inline]
    pub(crate) fn from_bits(thread: &JavaThread, kind: Kind, bits: u64) -> Self {
        match kind {
            Kind::Void => Self::Void,
            Kind::Long => Self::Long(bits as i64),
            Kind::Float => Self::Float(f32::from_bits(bits as u32)),
            Kind::Double => Self::Double(f64::from_bits(bits)),
            Kind::Reference => Self::Ref(thread.local_from_bits(bits as u32)),
            _ => Self::Int(bits as i32),
        }
    }

    /// # Safety
    ///
    /// `slots` holds a value of this kind.
    #[inline]
    pub(crate) unsafe fn read(thread: &JavaThread, kind: Kind, slots: *const Slot) -> Self {
        // SAFETY: the caller's promise.
        let bits = unsafe {
            match kind.slots() {
                0 => 0,
                1 => slots.read().into(),
                _ => slots.cast::<u64>().read_unaligned(),
            }
        };
        Self::from_bits(thread, kind, bits)
    }

    /// Returns the number of slots that it takes.
    ///
    /// # Safety
    ///
    /// There are that many at `slots`.
    #[inline]
    pub(crate) unsafe fn write(self, slots: *mut Slot) -> usize {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Void => return 0,
                Self::Long(_) | Self::Double(_) => {
                    slots.cast::<u64>().write_unaligned(self.bits());
                    return 2;
                }
                _ => slots.write(self.bits() as Slot),
            }
        }
        1
    }
}

/// A field or an element, as a frame would hold it.
///
/// # Safety
///
/// There is one of this kind at `address`.
#[inline]
pub(crate) unsafe fn load_bits(kind: Kind, address: *mut u8) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        match kind {
            Kind::Boolean | Kind::Byte => i8::load(address, SeqCst) as u32 as u64,
            Kind::Char => u16::load(address, SeqCst).into(),
            Kind::Short => i16::load(address, SeqCst) as u32 as u64,
            Kind::Long | Kind::Double => i64::load(address, SeqCst) as u64,
            _ => u32::load(address, SeqCst).into(),
        }
    }
}

impl Field {
    /// The field's value, as a frame would hold it.
    ///
    /// # Safety
    ///
    /// `holder` has this field: it is an instance of its class, or for a static field the mirror.
    #[inline]
    pub(crate) unsafe fn load_bits(&self, holder: Obj) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { load_bits(self.kind, holder.at(self.offset())) }
    }

    /// # Safety
    ///
    /// As for [`load_bits`](Self::load_bits), and the field's type admits `bits`.
    #[inline]
    pub(crate) unsafe fn store_bits(&self, thread: &JavaThread, holder: Obj, bits: u64) {
        let address = holder.at(self.offset());
        let store = |order: Ordering| {
            // SAFETY: the caller's promise.
            unsafe {
                match self.kind {
                    Kind::Boolean => (bits as u8 & 1).store(address, order),
                    Kind::Byte => (bits as u8).store(address, order),
                    Kind::Char | Kind::Short => (bits as u16).store(address, order),
                    Kind::Long | Kind::Double => (bits as i64).store(address, order),
                    _ => (bits as u32).store(address, order),
                }
            }
        };
        if self.flags.contains(Flags::VOLATILE) {
            store(SeqCst)
        } else {
            store(Release)
        }
        if self.kind == Kind::Reference {
            // SAFETY: `holder` is a live object.
            unsafe { thread.mutator().after_store(holder) };
        }
    }

    /// The object that has this field: `instance`, or for a static field the mirror.
    fn place(&self, instance: Option<Ref>) -> Obj {
        if self.is_static() {
            return self.holder().mirror().obj();
        }
        let instance = instance.filter(|instance| instance.is_instance_of(self.holder()));
        instance.expect("the object has this field").obj()
    }

    /// Reads the field. A static one needs no instance, and its class is not initialised here.
    pub(crate) fn get(&self, thread: &JavaThread, instance: Option<Ref>) -> Value {
        // SAFETY: `place` has checked.
        Value::from_bits(thread, self.kind, unsafe {
            self.load_bits(self.place(instance))
        })
    }

    /// Writes the field, as [`get`](Self::get) reads it. The class of a reference is not checked.
    pub(crate) fn set(&self, thread: &JavaThread, instance: Option<Ref>, value: Value) {
        assert_eq!(matches!(value, Value::Ref(_)), self.kind == Kind::Reference);
        // SAFETY: `place` has checked.
        unsafe { self.store_bits(thread, self.place(instance), value.bits()) }
    }
}
