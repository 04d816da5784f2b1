//! Stacks and local variables.

use jni_sys::jmethodID;
use pirn::inspect::{StackView, Visibility};
use pirn_classfile::LocalVariable;
use pirn_jvmti::host::{
    self, Declared, Frames, Locals, MethodName, ObjectRef, Position, SlotFacts, ThreadState,
    ValueKind,
};
use pirn_jvmti::{Error, sys};

use super::threads::is_in_native;
use super::{Answer, AnyThread, VmHost, caller, lend, local_ref, method_id, method_of, resolve};
use crate::class::MemberId;
use crate::debug;
use crate::prelude::*;
use crate::thread::{Activation, CompiledFrame, State, WORLD};

/// A frame as an agent sees it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct VisibleFrame {
    /// Its class may be unloaded once the thread has moved on.
    method: MemberId,
    is_native: bool,
    bci: u16,
    /// As in [`Activation`].
    pub(super) depth: u32,
}

impl VisibleFrame {
    #[inline]
    fn of(frame: &Activation) -> Self {
        Self {
            method: frame.method().id(),
            is_native: frame.method().is_native(),
            bci: frame.bci,
            depth: frame.depth,
        }
    }

    fn method(&self) -> Answer<&'static Method> {
        method_of(self.method.raw()).or(Err(Error::OPAQUE_FRAME))
    }

    /// The variable that the compiler put in a slot. As in HotSpot, its range includes its end.
    fn variable(&self, slot: u16) -> Option<LocalVariable<'static>> {
        let method = self.method().ok()?;
        let variables = method.bytecode()?.local_variables(method.holder().pool());
        let offset = |variable: &LocalVariable| self.bci.checked_sub(variable.start);
        variables
            .into_iter()
            .filter(|it| it.slot == slot && offset(it).is_some_and(|offset| offset <= it.length))
            .max_by_key(|variable| variable.start)
    }

    /// Calls `read` if this is still a frame of `thread`. If the slot `shown` has an object that
    /// compiled code hides, the frame is rebuilt first.
    fn inspect<T>(
        &self,
        thread: &AnyThread,
        shown: Option<u16>,
        read: impl Fn(&State, &Activation) -> T,
    ) -> Answer<T> {
        let read = |state: &State| Ok(read(state, &self.find_in(state)?));
        let Some(slot) = shown else {
            return thread.inspect("GetLocal", read);
        };
        let is_wanted = |frame: &CompiledFrame| {
            let level = frame.level_of(self.depth);
            level.is_some_and(|level| frame.site.hides_object_in(level, slot))
        };
        thread.inspect_rebuilt("GetLocal", is_wanted, read)
    }

    /// It fails if the thread has moved on since this frame was seen.
    pub(super) fn find_in(&self, state: &State) -> Answer<Activation> {
        let frame = debug::frame_at(state, self.depth).filter(|frame| Self::of(frame) == *self);
        frame.ok_or(Error::OPAQUE_FRAME)
    }
}

/// The walk ends at `count` visible frames.
#[inline]
fn view_of(state: &State, count: usize) -> StackView<VisibleFrame> {
    let mut view = StackView::default();
    view.reserve(count.min(state.stack.depth() as usize), 0);
    for frame in state.stack.activations() {
        if view.frames().len() == count {
            break;
        }
        let visibility = if debug::is_transition(&frame) {
            Visibility::Hidden
        } else {
            Visibility::Visible
        };
        view.push(VisibleFrame::of(&frame), visibility);
    }
    view
}

#[inline]
pub(super) fn position(method: &'static Method, bci: u16) -> Position {
    Position {
        method: method_id(method),
        location: if method.is_native() { -1 } else { bci.into() },
    }
}

/// A value for an event. Its handle must outlast that.
pub(super) fn export(value: Value) -> host::Value {
    match value {
        Value::Void => host::Value::Void,
        Value::Int(value) => value.into(),
        Value::Long(value) => value.into(),
        Value::Float(value) => value.into(),
        Value::Double(value) => value.into(),
        Value::Ref(object) => host::Value::Object(object.map(lend)),
    }
}

/// An agent's value, with a handle in the current scope.
pub(super) fn import(thread: &JavaThread, value: host::Value) -> Value {
    match value {
        host::Value::Void => Value::Void,
        host::Value::Int(value) => value.into(),
        host::Value::Long(value) => value.into(),
        host::Value::Float(value) => value.into(),
        host::Value::Double(value) => value.into(),
        host::Value::Object(object) => object.and_then(resolve).map(|it| thread.local(it)).into(),
    }
}

/// Whether a variable with this descriptor can hold an instance of `class`. It goes by names, since
/// loading the variable's class would run Java code while threads are suspended.
pub(super) fn admits(descriptor: &[u8], class: &'static Class) -> bool {
    match (descriptor, class.component()) {
        (b"Ljava/lang/Object;", _) => class.kind() == Kind::Reference,
        ([b'[', element @ ..], Some(component)) => admits(element, component),
        (b"Ljava/lang/Cloneable;" | b"Ljava/io/Serializable;", Some(_)) => true,
        _ => class
            .lineage()
            .chain(class.all_interfaces.iter().copied())
            .any(|it| it.descriptor() == descriptor),
    }
}

impl Frames for VmHost {
    type Frame = VisibleFrame;

    const LOCATION_FORMAT: sys::jvmtiJlocationFormat = sys::JVMTI_JLOCATION_JVMBCI;

    #[inline]
    fn stack(&self, thread: &AnyThread) -> Answer<StackView<VisibleFrame>> {
        self.top_of_stack(thread, usize::MAX)
    }

    #[inline]
    fn top_of_stack(&self, thread: &AnyThread, count: usize) -> Answer<StackView<VisibleFrame>> {
        thread.inspect("GetStackTrace", |state| Ok(view_of(state, count)))
    }

    fn snapshots(
        &self,
        threads: &[AnyThread],
        count: usize,
    ) -> Vec<(ThreadState, StackView<VisibleFrame>)> {
        let snapshot = |thread: &AnyThread| {
            let stack = thread.guest().map(|guest| view_of(guest, count));
            (
                thread.state(|guest| is_in_native(guest)),
                stack.unwrap_or_default(),
            )
        };
        let caller = caller().expect("the shim has attended to it");
        if let [thread @ AnyThread::Started(guest)] = threads {
            return vec![caller.inspect(guest, "GetStackTrace", |_| snapshot(thread))];
        }
        caller.outside(|| {
            let _stopped = WORLD.stop("GetAllStackTraces");
            threads.iter().map(snapshot).collect()
        })
    }

    #[inline]
    fn position(&self, frame: &VisibleFrame) -> Position {
        Position {
            method: frame.method.raw(),
            location: if frame.is_native {
                -1
            } else {
                frame.bci.into()
            },
        }
    }

    fn method_name(&self, method: jmethodID) -> Answer<MethodName> {
        let method = method_of(method)?;
        let generic = method.attributes().signature(method.holder().pool());
        Ok(MethodName {
            name: method.name.text().into(),
            signature: method.descriptor.text().into(),
            generic: generic.map(|signature| signature.text().into()),
        })
    }
}

impl Locals<AnyThread, VisibleFrame> for VmHost {
    fn slot(&self, thread: &AnyThread, frame: &VisibleFrame, slot: u16) -> Answer<SlotFacts> {
        let code = frame.method()?.bytecode().ok_or(Error::OPAQUE_FRAME)?;
        if slot >= code.max_locals {
            return Err(Error::INVALID_SLOT);
        }
        let table = code
            .attributes
            .find(frame.method()?.holder().pool(), "LocalVariableTable");
        let declared = match frame.variable(slot).map(|it| Kind::of(it.descriptor)) {
            None if table.is_none() => Declared::Unknown,
            None => Declared::Nothing,
            Some(Kind::Long) => Declared::As(ValueKind::Long),
            Some(Kind::Float) => Declared::As(ValueKind::Float),
            Some(Kind::Double) => Declared::As(ValueKind::Double),
            Some(Kind::Reference) => Declared::As(ValueKind::Object),
            Some(_) => Declared::As(ValueKind::Int),
        };
        frame.inspect(thread, None, |_, frame| SlotFacts {
            declared,
            holds_reference: debug::holds_reference(frame, slot),
        })
    }

    fn read(
        &self,
        thread: &AnyThread,
        frame: &VisibleFrame,
        slot: u16,
        kind: ValueKind,
    ) -> Answer<host::Value> {
        let caller = caller()?;
        let kind = match kind {
            ValueKind::Int => Kind::Int,
            ValueKind::Long => Kind::Long,
            ValueKind::Float => Kind::Float,
            ValueKind::Double => Kind::Double,
            ValueKind::Object => {
                let object = frame.inspect(thread, Some(slot), |state, frame| {
                    debug::read_reference(state, frame, slot).map(Global::new)
                })?;
                let handle = local_ref(caller, object.as_ref().map(Global::get));
                // SAFETY: it is a local reference of the caller's.
                return Ok(host::Value::Object(unsafe { ObjectRef::new(handle) }));
            }
        };
        let bits = frame.inspect(thread, None, |state, frame| {
            state.read_slots(frame, slot, kind.slots())
        })?;
        Ok(export(Value::from_bits(caller, kind, bits)))
    }

    fn write(
        &self,
        thread: &AnyThread,
        frame: &VisibleFrame,
        slot: u16,
        value: host::Value,
    ) -> Answer {
        let caller = caller()?;
        caller.scope(|| {
            let value = import(caller, value);
            if let (Value::Ref(Some(object)), Some(variable)) = (value, frame.variable(slot))
                && !admits(variable.descriptor.0, object.class())
            {
                return Err(Error::TYPE_MISMATCH);
            }
            let guest = thread.guest()?;
            let has_it = |compiled: &CompiledFrame| compiled.level_of(frame.depth).is_some();
            thread.inspect_rebuilt("SetLocal", has_it, |state| {
                Ok(debug::write_local(
                    guest,
                    &frame.find_in(state)?,
                    slot,
                    value,
                )?)
            })
        })
    }

    fn receiver(&self, thread: &AnyThread, frame: &VisibleFrame) -> Answer<host::Value> {
        if frame.method()?.is_static() {
            return Err(Error::INVALID_SLOT);
        }
        self.read(thread, frame, 0, ValueKind::Object)
    }
}
