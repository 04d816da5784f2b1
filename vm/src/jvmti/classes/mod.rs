//! Classes and their members.

pub(crate) mod loading;
mod modules;
pub(crate) mod system;

use jni_sys::{jfieldID, jmethodID, jobject};
use pirn_classfile::Attributes;
use pirn_jvmti::Error;
use pirn_jvmti::host::{self, Body, ClassFile, ClassStatus, Classes, Member, ObjectRef, Variable};

use super::{Answer, VmHost, caller, field_id, field_of, local_ref, method_id, method_of, resolve};
use crate::class::{CLASS, Form, Loader, Progression};
use crate::prelude::*;

static CLASS_LOADER: KnownClass = KnownClass::new("java/lang/ClassLoader");

/// Not one whose definition failed, or lost a race.
fn is_defined(class: &'static Class) -> bool {
    match class.innermost() {
        inner if inner.file().is_none() => class.component().is_some(),
        inner => inner.is_hidden || inner.loader.loaded(inner.name) == Some(inner),
    }
}

/// The record of a loader that an agent names, or `None` if the VM has had no use for it yet.
fn loader_of(loader: Option<ObjectRef>) -> Answer<Option<&'static Loader>> {
    match loader.and_then(resolve) {
        None => Ok(Some(Loader::boot())),
        Some(object) if object.is_instance_of(CLASS_LOADER.get()) => Ok(Loader::recorded(object)),
        Some(_) => Err(Error::ILLEGAL_ARGUMENT),
    }
}

fn method(id: jmethodID) -> &'static Method {
    method_of(id).expect("the shim has checked it")
}

fn field(id: jfieldID) -> &'static Field {
    field_of(id).expect("the shim has checked it")
}

fn member(
    class: &'static Class,
    (name, signature, flags): (Name<'static>, Name<'static>, Flags),
    attributes: Attributes<'static>,
) -> Member<'static> {
    let pool = class.pool();
    Member {
        class,
        name: name.0,
        signature: signature.0,
        generic: attributes.signature(pool).map(|text| text.0),
        modifiers: flags.bits(),
        is_synthetic: flags.contains(Flags::SYNTHETIC)
            || attributes.find(pool, "Synthetic").is_some(),
    }
}

impl Classes for VmHost {
    fn loaded(&self) -> Vec<&dyn host::Class> {
        let defined = Class::all().filter(|class| is_defined(class));
        defined.map(|class| class as _).collect()
    }

    fn initiated_by(&self, loader: Option<ObjectRef>) -> Answer<Vec<&dyn host::Class>> {
        let loader = loader_of(loader)?;
        let is_found = |class: &&'static Class| match class.innermost() {
            inner if inner.file().is_none() => class.component().is_some(),
            inner => loader.is_some_and(|loader| loader.loaded(inner.name) == Some(inner)),
        };
        Ok(Class::all().filter(is_found).map(|it| it as _).collect())
    }

    fn class(&self, handle: ObjectRef) -> Answer<&dyn host::Class> {
        let mirror = resolve(handle).filter(|object| object.class() == CLASS.get());
        Ok(Class::of_mirror(mirror.ok_or(Error::INVALID_CLASS)?))
    }

    unsafe fn is_loaded(&self, id: jmethodID) -> bool {
        method_of(id).is_ok()
    }

    unsafe fn field(&self, id: jfieldID) -> Member<'_> {
        let field = field(id);
        let attributes = field.declaration().map(|declared| declared.attributes);
        let outline = (field.name, field.descriptor, field.flags);
        member(field.holder(), outline, attributes.unwrap_or_default())
    }

    unsafe fn method(&self, id: jmethodID) -> Member<'_> {
        let method = method(id);
        let outline = (method.name, method.descriptor, method.flags);
        member(method.holder(), outline, method.attributes())
    }

    unsafe fn argument_slots(&self, id: jmethodID) -> usize {
        method(id).argument_slots()
    }

    unsafe fn body(&self, id: jmethodID) -> Option<Body<'_>> {
        method(id).bytecode().map(|code| Body {
            bytecodes: code.bytes,
            max_locals: code.max_locals,
        })
    }

    unsafe fn lines(&self, id: jmethodID) -> Vec<(u16, u16)> {
        let (code, pool) = (method(id).bytecode(), method(id).holder().pool());
        code.iter().flat_map(|it| it.line_numbers(pool)).collect()
    }

    unsafe fn variables(&self, id: jmethodID) -> Option<Vec<Variable<'_>>> {
        let (class, pool) = (method(id).holder(), method(id).holder().pool());
        // A compiler writes no table for a method that has no variables.
        let mut bodies = class.methods.iter().filter_map(Method::bytecode);
        bodies.find(|code| code.attributes.find(pool, "LocalVariableTable").is_some())?;
        let Some(code) = method(id).bytecode() else {
            return Some(Vec::new());
        };
        let generics = code.local_variable_types(pool);
        let variables = code.local_variables(pool).into_iter().map(|variable| {
            let key = (variable.start, variable.length, variable.slot);
            let generic = generics
                .iter()
                .find(|it| (it.start, it.length, it.slot) == key);
            Variable {
                start: variable.start,
                length: variable.length,
                slot: variable.slot,
                name: variable.name.0,
                signature: variable.descriptor.0,
                generic: generic.map(|it| it.descriptor.0),
            }
        });
        Some(variables.collect())
    }
}

impl Class {
    /// The same class, for as long as it really lives.
    fn for_ever(&self) -> &'static Self {
        Self::of_shape(self.shape)
    }
}

impl host::Class for Class {
    fn handle(&self) -> Answer<jobject> {
        Ok(local_ref(caller()?, Some(self.for_ever().mirror())))
    }

    fn loader(&self) -> Answer<jobject> {
        Ok(local_ref(caller()?, self.loader.object()))
    }

    /// A dot, which no other name has, comes before a hidden class's suffix.
    fn signature(&self) -> Vec<u8> {
        let mut signature = self.descriptor();
        if self.innermost().is_hidden
            && let Some(plus) = signature.iter_mut().rfind(|byte| **byte == b'+')
        {
            *plus = b'.';
        }
        signature
    }

    fn status(&self) -> ClassStatus {
        match (&self.form, self.progression()) {
            (Form::Array { .. }, _) => ClassStatus::Array,
            (Form::Primitive(_), _) => ClassStatus::Primitive,
            (_, Progression::Loaded) => ClassStatus::Loaded,
            (_, Progression::Initialized) => ClassStatus::Initialized,
            (_, Progression::Failed) => ClassStatus::Failed,
            _ => ClassStatus::Prepared,
        }
    }

    fn modifiers(&self) -> u16 {
        (Class::modifiers(self) | (self.flags & Flags::SUPER)).bits()
    }

    fn file(&self) -> Option<ClassFile<'_>> {
        Class::file(self).map(|file| ClassFile {
            major: file.major,
            minor: file.minor,
            constant_count: file.pool.len(),
            constants: file.pool.bytes(),
            generic: file.attributes.signature(&file.pool).map(|text| text.0),
            source_file: file.source_file().map(|text| text.0),
            debug_extension: file.attributes.find(&file.pool, "SourceDebugExtension"),
        })
    }

    fn interfaces(&self) -> Vec<&dyn host::Class> {
        let declared = self
            .interfaces
            .iter()
            .filter(|_| self.component().is_none());
        declared.map(|&interface| interface as _).collect()
    }

    fn fields(&self) -> Vec<jfieldID> {
        self.for_ever().declared_fields().map(field_id).collect()
    }

    fn methods(&self) -> Vec<jmethodID> {
        self.for_ever().methods.iter().map(method_id).collect()
    }

    unsafe fn has_field(&self, id: jfieldID) -> bool {
        field_of(id).is_ok_and(|field| self.is_subtype_of(field.holder()))
    }
}
