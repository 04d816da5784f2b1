//! Finding and widening modules.

use std::ffi::c_void;

use jni_sys::jint;

use super::classes::available;
use crate::c::{Handle, Out, Text, memory};
use crate::environment::Environment;
use crate::host::{Host, ModuleChange, Modules, ObjectRef};
use crate::{Error, Result};

type Opaque = *mut c_void;

impl<H: Host> Environment<H> {
    fn modules(&self) -> Result<&dyn Modules> {
        available(self.host().modules(), "modules")
    }

    /// The module that an argument names, and whether it is a named one.
    fn module(&self, handle: Handle) -> Result<(ObjectRef, bool)> {
        let modules = self.modules()?;
        let handle = handle.object().ok_or(Error::NULL_POINTER)?;
        Ok((handle, modules.is_named(handle)?))
    }

    fn service(&self, handle: Handle) -> Result<ObjectRef> {
        let class = handle.object().ok_or(Error::NULL_POINTER)?;
        self.class(handle).map(|_| class)
    }

    /// An unnamed module reads, exports, opens and uses everything already.
    fn widen(&self, module: Handle, change: ModuleChange<'_>) -> Result {
        match self.module(module)? {
            (module, true) => self.modules()?.widen(module, change),
            (_, false) => Ok(()),
        }
    }

    pub(crate) fn get_all_modules(&self, count: Out<jint>, list: Out<*mut Opaque>) -> Result {
        let modules = self.modules()?.all()?.into_iter();
        memory::return_list(modules.map(|module| Ok(module.cast())), count, list)
    }

    pub(crate) fn get_named_module(
        &self,
        loader: Handle,
        package: Text,
        module: Out<Opaque>,
    ) -> Result {
        module.set(
            self.modules()?
                .named(loader.object(), package.bytes())?
                .cast(),
        );
        Ok(())
    }

    pub(crate) fn is_modifiable_module(&self, module: Handle, answer: Out<u8>) -> Result {
        self.module(module).map(|_| answer.set(1))
    }

    pub(crate) fn add_module_reads(&self, module: Handle, source: Handle) -> Result {
        self.widen(module, ModuleChange::Reads(self.module(source)?.0))
    }

    pub(crate) fn add_module_exports(&self, module: Handle, package: Text, to: Handle) -> Result {
        let change = ModuleChange::Exports(package.bytes(), self.module(to)?.0);
        self.widen(module, change)
    }

    pub(crate) fn add_module_opens(&self, module: Handle, package: Text, to: Handle) -> Result {
        let change = ModuleChange::Opens(package.bytes(), self.module(to)?.0);
        self.widen(module, change)
    }

    pub(crate) fn add_module_uses(&self, module: Handle, service: Handle) -> Result {
        self.widen(module, ModuleChange::Uses(self.service(service)?))
    }

    pub(crate) fn add_module_provides(
        &self,
        module: Handle,
        service: Handle,
        provider: Handle,
    ) -> Result {
        let change = ModuleChange::Provides(self.service(service)?, self.service(provider)?);
        self.widen(module, change)
    }
}
