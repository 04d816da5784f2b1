//! Breakpoints, probes and early returns.

use jni_sys::{jfieldID, jmethodID};
use pirn_classfile::{Instruction, return_type};
use pirn_jvmti::Error;
use pirn_jvmti::host::{self, Execution, ObjectRef, Probing, Returns};
use pirn_jvmti::sys::jlocation;

use super::frames::{VisibleFrame, admits, import};
use super::threads::guests;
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

    fn height(&self, frame: &VisibleFrame) -> u32 {
        frame.depth
    }

    fn set_breakpoints(&self, method: jmethodID, locations: &[jlocation]) {
        if let (Ok(caller), Ok(method)) = (caller(), method_of(method)) {
            let bcis: Vec<u16> = locations.iter().map(|&it| it as u16).collect();
            debug::set_breakpoints(caller, method, &bcis);
        }
    }

    fn set_watched(&self, field: jfieldID, access: bool, modification: bool) {
        if let Ok(field) = field_of(field) {
            debug::set_watched(field, access, modification);
        }
    }

    fn set_probing(&self, probing: Probing<'_, AnyThread>) {
        // Only a thread that is ending the process calls from outside.
        let Ok(caller) = caller() else { return };
        match probing {
            Probing::Threads([]) => debug::set_probing(caller, debug::Probing::None),
            Probing::Threads(threads) => {
                debug::set_probing(caller, debug::Probing::Threads(&guests(threads)));
            }
            Probing::All => debug::set_probing(caller, debug::Probing::All),
        }
    }
}

fn code_of(refusal: Refusal) -> Error {
    match refusal {
        Refusal::Opaque => Error::OPAQUE_FRAME,
        Refusal::NoMoreFrames => Error::NO_MORE_FRAMES,
        Refusal::OutOfMemory => Error::OUT_OF_MEMORY,
        Refusal::TypeMismatch => Error::TYPE_MISMATCH,
    }
}

impl Returns<AnyThread> for VmHost {
    fn pop_frame(&self, thread: &AnyThread) -> Answer {
        debug::pop_frame(caller()?, thread.guest()?).map_err(code_of)
    }

    fn force_return(&self, thread: &AnyThread, value: host::Value) -> Answer {
        let (caller, guest) = (caller()?, thread.guest()?);
        let youngest = |state: &State| Ok(state.stack.activations().next().map(|it| it.method()));
        let method = thread.inspect("ForceEarlyReturn", youngest)?;
        caller.scope(|| {
            let value = import(caller, value);
            if let (Value::Ref(Some(object)), Some(method)) = (value, method)
                && !method.is_native()
                && !admits(return_type(method.descriptor).0, object.class())
            {
                return Err(Error::TYPE_MISMATCH);
            }
            debug::force_return(caller, guest, value).map_err(code_of)
        })
    }
}
