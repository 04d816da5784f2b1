//! Breakpoints, probes and early returns.

use jni_sys::{jfieldID, jmethodID};
use pirn_classfile::{Instruction, return_type};
use pirn_jvmti::Error;
use pirn_jvmti::host::{self, Execution, ObjectRef, Probes, Returns};
use pirn_jvmti::sys::jlocation;

use super::frames::{VisibleFrame, admits, import};
use super::{Answer, AnyThread, VmHost, caller, field_of, method_of, resolve};
use crate::class;
use crate::debug::{self, Refusal};
use crate::prelude::*;
use crate::thread::State;

impl Execution<AnyThread, VisibleFrame> for VmHost {
    fn is_instruction(&self, method: jmethodID, location: jlocation) -> Answer<bool> {
        let bytes = method_of(method)?
            .bytecode()
            .map_or(&[][..], |code| code.bytes);
        let next = |&bci: &usize| Instruction::decode(bytes, bci).map(|(_, next)| next);
        Ok(std::iter::successors(Some(0), next)
            .take_while(|&bci| bci < bytes.len())
            .any(|bci| bci as jlocation == location))
    }

    fn check_field(&self, class: ObjectRef, field: jfieldID) -> Answer {
        let mirror = resolve(class)
            .filter(|object| object.is_instance_of(class::CLASS.get()))
            .ok_or(Error::INVALID_CLASS)?;
        let has_it = Class::of_mirror(mirror).is_subtype_of(field_of(field)?.holder());
        has_it.then_some(()).ok_or(Error::INVALID_FIELDID)
    }

    fn mark_frame(&self, thread: &AnyThread, frame: &VisibleFrame) -> Answer<u32> {
        thread.inspect("NotifyFramePop", |state| {
            let depth = frame.find_in(state)?.depth;
            debug::mark_frame(state, depth);
            Ok(depth)
        })
    }

    fn set_breakpoint(&self, method: jmethodID, location: jlocation, is_set: bool) {
        if let (Ok(caller), Ok(method)) = (caller(), method_of(method)) {
            let _class = method.holder().owner.lease();
            debug::set_breakpoint(caller, method, location as u16, is_set);
        }
    }

    fn set_watched(&self, field: jfieldID, access: bool, modification: bool) {
        if let (Ok(caller), Ok(field)) = (caller(), field_of(field)) {
            debug::set_watched(caller, field, access, modification);
        }
    }

    fn set_probes(&self, thread: Option<&AnyThread>, probes: Probes) {
        // Only a thread that is ending the process calls from outside.
        if let (Ok(caller), Ok(guest)) = (caller(), thread.map(AnyThread::guest).transpose()) {
            debug::set_probes(caller, guest.map(|guest| &**guest), probes);
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Opaque => Self::OPAQUE_FRAME,
            Refusal::NoMoreFrames => Self::NO_MORE_FRAMES,
            Refusal::OutOfMemory => Self::OUT_OF_MEMORY,
            Refusal::TypeMismatch => Self::TYPE_MISMATCH,
        }
    }
}

impl Returns<AnyThread> for VmHost {
    fn pop_frame(&self, thread: &AnyThread) -> Answer {
        debug::pop_frame(caller()?, thread.guest()?).map_err(Error::from)
    }

    fn force_return(&self, thread: &AnyThread, value: host::Value) -> Answer {
        let (caller, guest) = (caller()?, thread.guest()?);
        let youngest = |state: &State| {
            let method = state.stack.activations().next().map(|it| it.method());
            Ok((method, method.map(|it| it.holder().owner.lease())))
        };
        let (method, _class) = thread.inspect("ForceEarlyReturn", youngest)?;
        caller.scope(|| {
            let value = import(caller, value);
            if let (Value::Ref(Some(object)), Some(method)) = (value, method)
                && !method.is_native()
                && !admits(return_type(method.descriptor).0, object.class())
            {
                return Err(Error::TYPE_MISMATCH);
            }
            debug::force_return(caller, guest, value).map_err(Error::from)
        })
    }
}
