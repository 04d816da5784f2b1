//! Breakpoints, watches, frame pops and early returns.

use std::ffi::c_void;

use crate::c::{Count, Handle};
use crate::environment::Environment;
use crate::host::{Execution, Host, Returns, Value};
use crate::requests::{Breakpoint, Requests, Use, Watch};
use crate::sys::jlocation;
use crate::{Error, Result};

type Id = *mut c_void;

impl<H: Host> Environment<H> {
    pub(crate) fn set_breakpoint(&self, method: Id, location: jlocation) -> Result {
        let breakpoint = self.breakpoint(method, location)?;
        self.request(Error::DUPLICATE, |it| it.breakpoints.insert(breakpoint))
    }

    pub(crate) fn clear_breakpoint(&self, method: Id, location: jlocation) -> Result {
        let breakpoint = self.breakpoint(method, location)?;
        self.request(Error::NOT_FOUND, |it| it.breakpoints.remove(&breakpoint))
    }

    pub(crate) fn set_access_watch(&self, class: Handle, field: Id) -> Result {
        let watch = self.watch(class, field, Use::Access)?;
        self.request(Error::DUPLICATE, |it| it.watches.insert(watch))
    }

    pub(crate) fn clear_access_watch(&self, class: Handle, field: Id) -> Result {
        let watch = self.watch(class, field, Use::Access)?;
        self.request(Error::NOT_FOUND, |it| it.watches.remove(&watch))
    }

    pub(crate) fn set_modification_watch(&self, class: Handle, field: Id) -> Result {
        let watch = self.watch(class, field, Use::Modification)?;
        self.request(Error::DUPLICATE, |it| it.watches.insert(watch))
    }

    pub(crate) fn clear_modification_watch(&self, class: Handle, field: Id) -> Result {
        let watch = self.watch(class, field, Use::Modification)?;
        self.request(Error::NOT_FOUND, |it| it.watches.remove(&watch))
    }

    pub(crate) fn notify_frame_pop(&self, thread: Handle, depth: Count) -> Result {
        self.with_frame(thread, depth, |thread, frame| {
            self.refuse_native(frame)?;
            let height = self.execution()?.height(frame);
            self.request(Error::DUPLICATE, |it| {
                it.frame_pops
                    .entry(thread.clone())
                    .or_default()
                    .insert(height)
            })
        })
    }

    pub(crate) fn clear_frame_pops(&self, thread: Handle) -> Result {
        let thread = self.still(self.thread_or_current(thread)?)?;
        self.requests.write().frame_pops.remove(&thread);
        self.jvmti().update_subscription();
        Ok(())
    }

    pub(crate) fn pop_frame(&self, thread: Handle) -> Result {
        self.returns()?
            .pop_frame(&self.still(self.thread(thread)?)?)
    }

    pub(crate) fn force_return(&self, thread: Handle, value: impl Into<Value>) -> Result {
        let thread = self.still(self.thread_or_current(thread)?)?;
        self.returns()?.force_return(&thread, value.into())
    }

    pub(crate) fn force_return_void(&self, thread: Handle) -> Result {
        self.force_return(thread, Value::Void)
    }

    /// Makes a change, or fails with `refusal` if `change` says that there was none to make.
    fn request(
        &self,
        refusal: Error,
        change: impl FnOnce(&mut Requests<H::Thread>) -> bool,
    ) -> Result {
        if !change(&mut self.requests.write()) {
            return Err(refusal);
        }
        self.jvmti().update_subscription();
        Ok(())
    }

    fn breakpoint(&self, method: Id, location: jlocation) -> Result<Breakpoint> {
        if method.is_null() {
            return Err(Error::INVALID_METHODID);
        }
        if !self.execution()?.is_instruction(method.cast(), location)? {
            return Err(Error::INVALID_LOCATION);
        }
        Ok((method.expose_provenance(), location))
    }

    fn watch(&self, class: Handle, field: Id, how: Use) -> Result<Watch> {
        let class = class.object().ok_or(Error::INVALID_CLASS)?;
        if field.is_null() {
            return Err(Error::INVALID_FIELDID);
        }
        self.execution()?.check_field(class, field.cast())?;
        Ok((field.expose_provenance(), how))
    }

    fn execution(&self) -> Result<&dyn Execution<H::Thread, H::Frame>> {
        self.host()
            .execution()
            .ok_or(Error::MUST_POSSESS_CAPABILITY)
    }

    fn returns(&self) -> Result<&dyn Returns<H::Thread>> {
        self.host().returns().ok_or(Error::MUST_POSSESS_CAPABILITY)
    }
}
