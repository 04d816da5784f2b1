//! Reading and writing local variables, with the checks of their slots and types.

use std::ffi::c_void;

use jni_sys::{jint, jlong};

use crate::c::{Count, Handle, Out};
use crate::environment::Environment;
use crate::host::{Declared, Host, Locals, ObjectRef, Value, ValueKind};
use crate::{Error, Result};

/// The C type in which an agent passes a value of one kind.
pub(crate) trait Passed: Into<Value> {
    const KIND: ValueKind;
}

/// The C type in which an agent gets a value of one kind.
pub(crate) trait Received: Sized {
    const KIND: ValueKind;

    fn of(value: Value) -> Option<Self>;
}

macro_rules! numbers {
    ($($kind:ident($type:ty))*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$kind(value)
            }
        }

        impl Passed for $type {
            const KIND: ValueKind = ValueKind::$kind;
        }

        impl Received for $type {
            const KIND: ValueKind = ValueKind::$kind;

            fn of(value: Value) -> Option<Self> {
                if let Value::$kind(value) = value { Some(value) } else { None }
            }
        }
    )*};
}

numbers!(Int(jint) Long(jlong) Float(f32) Double(f64));

impl From<Handle> for Value {
    fn from(handle: Handle) -> Self {
        Self::Object(handle.object())
    }
}

impl Passed for Handle {
    const KIND: ValueKind = ValueKind::Object;
}

impl Received for *mut c_void {
    const KIND: ValueKind = ValueKind::Object;

    fn of(value: Value) -> Option<Self> {
        let Value::Object(object) = value else {
            return None;
        };
        Some(object.map(ObjectRef::raw).unwrap_or_default().cast())
    }
}

impl<H: Host> Environment<H> {
    pub(crate) fn get_local_instance(
        &self,
        thread: Handle,
        depth: Count,
        out: Out<*mut c_void>,
    ) -> Result {
        let read = |thread: &_, frame: &_| self.locals()?.receiver(thread, frame);
        out.set(Received::of(self.with_frame(thread, depth, read)?).ok_or(Error::INTERNAL)?);
        Ok(())
    }

    pub(crate) fn get_local<T: Received>(
        &self,
        thread: Handle,
        depth: Count,
        slot: jint,
        out: Out<T>,
    ) -> Result {
        let value = self.with_frame(thread, depth, |thread, frame| {
            let slot = self.check_slot(thread, frame, slot, T::KIND)?;
            self.locals()?.read(thread, frame, slot, T::KIND)
        })?;
        out.set(T::of(value).ok_or(Error::INTERNAL)?);
        Ok(())
    }

    pub(crate) fn set_local<T: Passed>(
        &self,
        thread: Handle,
        depth: Count,
        slot: jint,
        value: T,
    ) -> Result {
        self.with_frame(thread, depth, |thread, frame| {
            let slot = self.check_slot(thread, frame, slot, T::KIND)?;
            self.locals()?.write(thread, frame, slot, value.into())
        })
    }

    /// With no table of variables, only references can be told from the other kinds.
    fn check_slot(
        &self,
        thread: &H::Thread,
        frame: &H::Frame,
        slot: jint,
        kind: ValueKind,
    ) -> Result<u16> {
        self.refuse_native(frame)?;
        let facts = |slot: jint| {
            let slot = u16::try_from(slot).or(Err(Error::INVALID_SLOT))?;
            self.locals()?.slot(thread, frame, slot)
        };
        let first = facts(slot)?;
        let is_wide = matches!(kind, ValueKind::Long | ValueKind::Double);
        let spills_onto_reference = is_wide && facts(slot + 1)?.holds_reference;
        let fits = match first.declared {
            Declared::Nothing => return Err(Error::INVALID_SLOT),
            Declared::As(declared) => declared == kind,
            Declared::Unknown => true,
        };
        if spills_onto_reference && fits {
            Err(Error::INVALID_SLOT)
        } else if fits && first.holds_reference == (kind == ValueKind::Object) {
            Ok(slot as u16)
        } else {
            Err(Error::TYPE_MISMATCH)
        }
    }

    fn locals(&self) -> Result<&dyn Locals<H::Thread, H::Frame>> {
        self.host().locals().ok_or(Error::MUST_POSSESS_CAPABILITY)
    }
}
