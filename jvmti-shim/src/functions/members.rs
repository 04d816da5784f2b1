//! What a field or a method says of itself.

use std::ffi::{c_char, c_void};

use jni_sys::{jint, jmethodID};

use super::classes::{c_string, return_text};
use crate::c::{Handle, Out, memory};
use crate::environment::Environment;
use crate::host::{Body, Classes, Host, Member};
use crate::sys::{jlocation, jvmtiLineNumberEntry, jvmtiLocalVariableEntry};
use crate::{Error, Result};

type Opaque = *mut c_void;

const ACC_NATIVE: u16 = 0x100;

/// A method that an argument names. By the agent's contract its host gave out the id.
#[derive(Clone, Copy)]
struct Method<'host> {
    classes: &'host dyn Classes,
    id: jmethodID,
}

impl<'host> Method<'host> {
    fn declaration(self) -> Member<'host> {
        // SAFETY: the host gave out the id.
        unsafe { self.classes.method(self.id) }
    }

    fn is_native(self) -> bool {
        self.declaration().modifiers & ACC_NATIVE != 0
    }

    fn unless_native(self) -> Result<Self> {
        if self.is_native() {
            Err(Error::NATIVE_METHOD)
        } else {
            Ok(self)
        }
    }

    /// `None` for an abstract method.
    fn body(self) -> Result<Option<Body<'host>>> {
        // SAFETY: the host gave out the id.
        Ok(unsafe { self.classes.body(self.unless_native()?.id) })
    }
}

impl<H: Host> Environment<H> {
    /// The field that two arguments name.
    pub(crate) fn declared_field(&self, class: Handle, field: Opaque) -> Result<Member<'_>> {
        let class = self.class(class)?;
        // SAFETY: by the agent's contract, an id that is not null is one of this host's.
        unsafe {
            if field.is_null() || !class.has_field(field.cast()) {
                return Err(Error::INVALID_FIELDID);
            }
            Ok(self.classes()?.field(field.cast()))
        }
    }

    fn declared_method(&self, id: Opaque) -> Result<Method<'_>> {
        let (classes, id) = (self.classes()?, id.cast());
        Some(Method { classes, id })
            // SAFETY: by the agent's contract, an id that is not null is one of this host's.
            .filter(|_| !id.is_null() && unsafe { classes.is_loaded(id) })
            .ok_or(Error::INVALID_METHODID)
    }

    pub(crate) fn get_field_name(
        &self,
        class: Handle,
        field: Opaque,
        name: Option<Out<*mut c_char>>,
        signature: Option<Out<*mut c_char>>,
        generic: Option<Out<*mut c_char>>,
    ) -> Result {
        let field = self.declared_field(class, field)?;
        return_text(name, Some(field.name))?;
        return_text(signature, Some(field.signature))?;
        return_text(generic, field.generic)
    }

    pub(crate) fn get_field_declaring_class(
        &self,
        class: Handle,
        field: Opaque,
        declarer: Out<Opaque>,
    ) -> Result {
        declarer.set(self.declared_field(class, field)?.class.handle()?.cast());
        Ok(())
    }

    pub(crate) fn get_field_modifiers(
        &self,
        class: Handle,
        field: Opaque,
        modifiers: Out<jint>,
    ) -> Result {
        modifiers.set(self.declared_field(class, field)?.modifiers.into());
        Ok(())
    }

    pub(crate) fn is_field_synthetic(
        &self,
        class: Handle,
        field: Opaque,
        answer: Out<u8>,
    ) -> Result {
        answer.set(self.declared_field(class, field)?.is_synthetic.into());
        Ok(())
    }

    pub(crate) fn get_method_declaring_class(&self, method: Opaque, class: Out<Opaque>) -> Result {
        let method = self.declared_method(method)?.declaration();
        class.set(method.class.handle()?.cast());
        Ok(())
    }

    pub(crate) fn get_method_modifiers(&self, method: Opaque, modifiers: Out<jint>) -> Result {
        modifiers.set(self.declared_method(method)?.declaration().modifiers.into());
        Ok(())
    }

    pub(crate) fn is_method_native(&self, method: Opaque, answer: Out<u8>) -> Result {
        answer.set(self.declared_method(method)?.is_native().into());
        Ok(())
    }

    pub(crate) fn is_method_synthetic(&self, method: Opaque, answer: Out<u8>) -> Result {
        let method = self.declared_method(method)?.declaration();
        answer.set(method.is_synthetic.into());
        Ok(())
    }

    /// Only redefinition makes a method obsolete.
    pub(crate) fn is_method_obsolete(&self, method: Opaque, answer: Out<u8>) -> Result {
        self.declared_method(method).map(|_| answer.set(0))
    }

    pub(crate) fn get_max_locals(&self, method: Opaque, count: Out<jint>) -> Result {
        let body = self.declared_method(method)?.body()?;
        count.set(body.map_or(0, |body| body.max_locals.into()));
        Ok(())
    }

    pub(crate) fn get_arguments_size(&self, method: Opaque, size: Out<jint>) -> Result {
        let Method { classes, id } = self.declared_method(method)?.unless_native()?;
        // SAFETY: the host gave out the id.
        size.set(unsafe { classes.argument_slots(id) } as jint);
        Ok(())
    }

    pub(crate) fn get_method_location(
        &self,
        method: Opaque,
        start: Out<jlocation>,
        end: Out<jlocation>,
    ) -> Result {
        let body = self.declared_method(method)?.body()?;
        start.set(body.map_or(-1, |_| 0));
        end.set(body.map_or(-1, |body| body.bytecodes.len() as jlocation - 1));
        Ok(())
    }

    pub(crate) fn get_bytecodes(
        &self,
        method: Opaque,
        count: Out<jint>,
        bytes: Out<*mut u8>,
    ) -> Result {
        let body = self.declared_method(method)?.body()?;
        let bytecodes = body.map_or(&[][..], |body| body.bytecodes);
        memory::return_list(bytecodes.iter().copied().map(Ok), count, bytes)
    }

    pub(crate) fn get_line_number_table(
        &self,
        method: Opaque,
        count: Out<jint>,
        table: Out<*mut jvmtiLineNumberEntry>,
    ) -> Result {
        let Method { classes, id } = self.declared_method(method)?.unless_native()?;
        // SAFETY: the host gave out the id.
        let lines = unsafe { classes.lines(id) };
        if lines.is_empty() {
            return Err(Error::ABSENT_INFORMATION);
        }
        let rows = lines.into_iter().map(|(start, line)| {
            Ok(jvmtiLineNumberEntry {
                start_location: start.into(),
                line_number: line.into(),
            })
        });
        memory::return_list(rows, count, table)
    }

    pub(crate) fn get_local_variable_table(
        &self,
        method: Opaque,
        count: Out<jint>,
        table: Out<*mut jvmtiLocalVariableEntry>,
    ) -> Result {
        let Method { classes, id } = self.declared_method(method)?.unless_native()?;
        // SAFETY: the host gave out the id.
        let variables = unsafe { classes.variables(id) }.ok_or(Error::ABSENT_INFORMATION)?;
        let rows = variables.into_iter().map(|variable| {
            Ok(jvmtiLocalVariableEntry {
                start_location: variable.start.into(),
                length: variable.length.into(),
                name: c_string(Some(variable.name))?,
                signature: c_string(Some(variable.signature))?,
                generic_signature: c_string(variable.generic)?,
                slot: variable.slot.into(),
            })
        });
        memory::return_list(rows, count, table)
    }
}
