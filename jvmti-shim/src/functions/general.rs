//! Memory, capabilities, and the environment itself.

use std::ffi::{c_char, c_void};
use std::sync::atomic::Ordering::{Acquire, Release};

use jni_sys::{jint, jlong};

use crate::c::{In, Out, memory};
use crate::environment::Environment;
use crate::host::Host;
use crate::shim::VERSION;
use crate::sys::{self, jvmtiCapabilities, jvmtiPhase};
use crate::{Capabilities, Error, Result};

impl<H: Host> Environment<H> {
    pub(crate) fn allocate(&self, size: jlong, memory: Out<*mut u8>) -> Result {
        let size = usize::try_from(size).or(Err(Error::ILLEGAL_ARGUMENT))?;
        memory.set(memory::allocate(size)?);
        Ok(())
    }

    /// # Safety
    ///
    /// `memory` is null, or came from a JVMTI function and has not been freed.
    pub(crate) unsafe fn deallocate(&self, memory: *mut u8) -> Result {
        // SAFETY: the caller's promise.
        unsafe { memory::deallocate(memory) };
        Ok(())
    }

    pub(crate) fn get_phase(&self, phase: Out<jvmtiPhase>) -> Result {
        phase.set(self.jvmti().phase().to_c());
        Ok(())
    }

    pub(crate) fn get_version_number(&self, version: Out<jint>) -> Result {
        version.set(VERSION);
        Ok(())
    }

    pub(crate) fn get_error_name(&self, error: Error, name: Out<*mut c_char>) -> Result {
        // The bindings have one name for all the numbers that are not errors.
        if sys::error_name(error) == sys::error_name(Error::from_raw(-1)) {
            return Err(Error::ILLEGAL_ARGUMENT);
        }
        name.set(memory::string(sys::error_name(error))?);
        Ok(())
    }

    pub(crate) fn dispose_environment(&self) -> Result {
        self.jvmti().dispose(self);
        Ok(())
    }

    pub(crate) fn get_local_storage(&self, data: Out<*mut c_void>) -> Result {
        data.set(self.local_storage.load(Acquire));
        Ok(())
    }

    pub(crate) fn set_local_storage(&self, data: *const c_void) -> Result {
        // Release, since agents publish their state to other threads through this pointer.
        self.local_storage.store(data.cast_mut(), Release);
        Ok(())
    }

    pub(crate) fn get_potential_capabilities(&self, out: Out<jvmtiCapabilities>) -> Result {
        out.set(Capabilities::of(self.host()).into());
        Ok(())
    }

    pub(crate) fn get_capabilities(&self, out: Out<jvmtiCapabilities>) -> Result {
        out.set(self.capabilities().into());
        Ok(())
    }

    /// Adds all of them or none.
    pub(crate) fn add_capabilities(&self, wanted: In<jvmtiCapabilities>) -> Result {
        let wanted = Capabilities::from(wanted.get());
        let missing = wanted.difference(Capabilities::of(self.host()));
        if !missing.is_empty() {
            tracing::warn!(
                ?missing,
                "an agent asked for capabilities that this host lacks"
            );
            return Err(Error::NOT_AVAILABLE);
        }
        self.grant(wanted);
        Ok(())
    }

    pub(crate) fn relinquish_capabilities(&self, unwanted: In<jvmtiCapabilities>) -> Result {
        self.revoke(unwanted.get().into());
        Ok(())
    }
}
