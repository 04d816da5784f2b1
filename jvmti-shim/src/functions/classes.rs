//! What a class says of itself.

use std::ffi::{c_char, c_void};
use std::ptr;

use jni_sys::jint;

use crate::c::{Handle, Out, memory};
use crate::environment::Environment;
use crate::host::{Class, ClassFile, ClassStatus, Classes, Host};
use crate::{Error, Result, sys};

type Opaque = *mut c_void;

const ACC_INTERFACE: u16 = 0x200;

/// A copy of `text` with a terminator, or null for none.
pub(super) fn c_string(text: Option<&[u8]>) -> Result<*mut c_char> {
    text.map_or(Ok(ptr::null_mut()), |text| {
        memory::array(&[text, &[0]].concat()).map(<*mut u8>::cast)
    })
}

/// Returns `text`, if the agent has asked for it.
pub(super) fn return_text(out: Option<Out<*mut c_char>>, text: Option<&[u8]>) -> Result {
    if let Some(out) = out {
        out.set(c_string(text)?);
    }
    Ok(())
}

/// A part of the host that needs no capability, and that not every host has.
pub(super) fn available<T>(part: Option<T>, name: &str) -> Result<T> {
    part.ok_or_else(|| {
        tracing::warn!("an agent asked about {name}, which this host does not have");
        Error::NOT_AVAILABLE
    })
}

fn return_classes(classes: Vec<&dyn Class>, count: Out<jint>, list: Out<*mut Opaque>) -> Result {
    let handles = classes.iter().map(|class| Ok(class.handle()?.cast()));
    memory::return_list(handles, count, list)
}

impl<H: Host> Environment<H> {
    pub(crate) fn classes(&self) -> Result<&dyn Classes> {
        available(self.host().classes(), "classes")
    }

    /// The class that an argument names.
    pub(crate) fn class(&self, handle: Handle) -> Result<&dyn Class> {
        self.classes()?
            .class(handle.object().ok_or(Error::INVALID_CLASS)?)
    }

    fn prepared_class(&self, handle: Handle) -> Result<&dyn Class> {
        Some(self.class(handle)?)
            .filter(|class| class.status() != ClassStatus::Loaded)
            .ok_or(Error::CLASS_NOT_PREPARED)
    }

    fn class_file(&self, handle: Handle) -> Result<ClassFile<'_>> {
        self.class(handle)?.file().ok_or(Error::ABSENT_INFORMATION)
    }

    pub(crate) fn get_loaded_classes(&self, count: Out<jint>, list: Out<*mut Opaque>) -> Result {
        return_classes(self.classes()?.loaded(), count, list)
    }

    pub(crate) fn get_class_loader_classes(
        &self,
        loader: Handle,
        count: Out<jint>,
        list: Out<*mut Opaque>,
    ) -> Result {
        return_classes(self.classes()?.initiated_by(loader.object())?, count, list)
    }

    pub(crate) fn get_class_signature(
        &self,
        class: Handle,
        signature: Option<Out<*mut c_char>>,
        generic: Option<Out<*mut c_char>>,
    ) -> Result {
        let class = self.class(class)?;
        return_text(signature, Some(&class.signature()))?;
        return_text(generic, class.file().and_then(|file| file.generic))
    }

    pub(crate) fn get_class_status(&self, class: Handle, status: Out<jint>) -> Result {
        const PREPARED: jint = sys::JVMTI_CLASS_STATUS_VERIFIED | sys::JVMTI_CLASS_STATUS_PREPARED;
        status.set(match self.class(class)?.status() {
            ClassStatus::Loaded => 0,
            ClassStatus::Prepared => PREPARED,
            ClassStatus::Initialized => PREPARED | sys::JVMTI_CLASS_STATUS_INITIALIZED,
            ClassStatus::Failed => PREPARED | sys::JVMTI_CLASS_STATUS_ERROR,
            ClassStatus::Array => sys::JVMTI_CLASS_STATUS_ARRAY,
            ClassStatus::Primitive => sys::JVMTI_CLASS_STATUS_PRIMITIVE,
        });
        Ok(())
    }

    pub(crate) fn get_class_modifiers(&self, class: Handle, modifiers: Out<jint>) -> Result {
        modifiers.set(self.class(class)?.modifiers().into());
        Ok(())
    }

    pub(crate) fn get_class_loader(&self, class: Handle, loader: Out<Opaque>) -> Result {
        loader.set(self.class(class)?.loader()?.cast());
        Ok(())
    }

    pub(crate) fn get_class_methods(
        &self,
        class: Handle,
        count: Out<jint>,
        list: Out<*mut Opaque>,
    ) -> Result {
        let methods = self.prepared_class(class)?.methods();
        memory::return_list(methods.into_iter().map(|id| Ok(id.cast())), count, list)
    }

    pub(crate) fn get_class_fields(
        &self,
        class: Handle,
        count: Out<jint>,
        list: Out<*mut Opaque>,
    ) -> Result {
        let fields = self.prepared_class(class)?.fields();
        memory::return_list(fields.into_iter().map(|id| Ok(id.cast())), count, list)
    }

    pub(crate) fn get_implemented_interfaces(
        &self,
        class: Handle,
        count: Out<jint>,
        list: Out<*mut Opaque>,
    ) -> Result {
        return_classes(self.prepared_class(class)?.interfaces(), count, list)
    }

    pub(crate) fn is_interface(&self, class: Handle, answer: Out<u8>) -> Result {
        answer.set((self.class(class)?.modifiers() & ACC_INTERFACE != 0).into());
        Ok(())
    }

    pub(crate) fn is_array_class(&self, class: Handle, answer: Out<u8>) -> Result {
        answer.set((self.class(class)?.status() == ClassStatus::Array).into());
        Ok(())
    }

    /// No class can be redefined or retransformed.
    pub(crate) fn is_modifiable_class(&self, class: Handle, answer: Out<u8>) -> Result {
        self.class(class).map(|_| answer.set(0))
    }

    pub(crate) fn get_class_version_numbers(
        &self,
        class: Handle,
        minor: Out<jint>,
        major: Out<jint>,
    ) -> Result {
        let file = self.class_file(class)?;
        minor.set(file.minor.into());
        major.set(file.major.into());
        Ok(())
    }

    pub(crate) fn get_constant_pool(
        &self,
        class: Handle,
        count: Out<jint>,
        byte_count: Out<jint>,
        bytes: Out<*mut u8>,
    ) -> Result {
        let file = self.class_file(class)?;
        bytes.set(memory::array(file.constants)?);
        byte_count.set(file.constants.len() as jint);
        count.set(file.constant_count as jint);
        Ok(())
    }

    pub(crate) fn get_source_file_name(&self, class: Handle, name: Out<*mut c_char>) -> Result {
        let text = self.class_file(class)?.source_file;
        return_text(Some(name), Some(text.ok_or(Error::ABSENT_INFORMATION)?))
    }

    pub(crate) fn get_source_debug_extension(
        &self,
        class: Handle,
        extension: Out<*mut c_char>,
    ) -> Result {
        let text = self.class_file(class)?.debug_extension;
        return_text(
            Some(extension),
            Some(text.ok_or(Error::ABSENT_INFORMATION)?),
        )
    }
}
