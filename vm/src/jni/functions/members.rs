//! The ids of methods and fields, and the values of fields.

use jni_sys::jclass;

use super::calls::typed;
use crate::jni::entry::Text;
use crate::jvmti::events;
use crate::natives::{Argument, Outcome, reflect};
use crate::prelude::*;
use crate::thread::Activation;

pub(super) fn method_id<const IS_STATIC: bool>(
    thread: &JavaThread,
    class: &'static Class,
    name: Option<Text>,
    descriptor: Text,
) -> Result<&'static Method> {
    class.initialize(thread)?;
    let name = name.unwrap_or("<init>".into());
    class
        .find_method(name, descriptor)
        .filter(|method| method.is_static() == IS_STATIC)
        .ok_or_else(|| {
            let sort = if IS_STATIC { "static " } else { "" };
            thread.throw(
                Exception::NoSuchMethod,
                format_args!("{sort}{}.{name}{descriptor}", Name(&class.descriptor())),
            )
        })
}

pub(super) fn field_id<const IS_STATIC: bool>(
    thread: &JavaThread,
    class: &'static Class,
    name: Text,
    descriptor: Text,
) -> Result<&'static Field> {
    class.initialize(thread)?;
    // A field of the other sort does not hide a superclass's.
    let mut candidates = class
        .lineage()
        .filter_map(|class| class.find_field(name, descriptor));
    candidates
        .find(|field| field.is_static() == IS_STATIC)
        .ok_or_else(|| {
            let message = if IS_STATIC {
                name.to_string()
            } else {
                format!("{class}.{name} {descriptor}")
            };
            thread.throw(Exception::NoSuchField, message)
        })
}

pub(super) fn from_reflected_method(
    thread: &JavaThread,
    reflected: Ref,
) -> Result<&'static Method> {
    let method = reflect::method_of(reflected);
    method.holder().initialize(thread).map(|()| method)
}

pub(super) fn from_reflected_field(thread: &JavaThread, reflected: Ref) -> Result<&'static Field> {
    let field = reflect::field_of(reflected);
    field.holder().initialize(thread).map(|()| field)
}

pub(super) fn to_reflected_method(
    thread: &JavaThread,
    _: jclass,
    method: &'static Method,
    _is_static: u8,
) -> Result<Ref> {
    reflect::reflect_method(thread, method)
}

pub(super) fn to_reflected_field(
    thread: &JavaThread,
    _: jclass,
    field: &'static Field,
    _is_static: u8,
) -> Result<Ref> {
    reflect::reflect_field(thread, field)
}

/// The frame in which a use of `field` is reported to agents, if it is watched.
#[inline]
fn watched_in(thread: &JavaThread, field: &Field, is_write: bool) -> Option<Activation> {
    field
        .is_watched(is_write)
        .then(|| thread.stack.activations().next())?
}

fn read<T: Argument>(thread: &JavaThread, object: Option<Ref>, field: &'static Field) -> T {
    if let Some(frame) = watched_in(thread, field, false) {
        events::field_access(thread, frame.method(), frame.bci, field, object);
    }
    typed(thread, field.get(thread, object))
}

fn write<T: Outcome>(
    thread: &JavaThread,
    object: Option<Ref>,
    field: &'static Field,
    value: T,
) -> Result {
    let value = Value::from_bits(thread, T::KIND, value.into_bits()?);
    if let Some(frame) = watched_in(thread, field, true) {
        events::field_modification(thread, frame.method(), frame.bci, field, object, value);
    }
    field.set(thread, object, value);
    Ok(())
}

pub(super) fn get<T: Argument>(thread: &JavaThread, object: Ref, field: &'static Field) -> T {
    read(thread, Some(object), field)
}

pub(super) fn get_static<T: Argument>(thread: &JavaThread, _: jclass, field: &'static Field) -> T {
    read(thread, None, field)
}

pub(super) fn set<T: Outcome>(
    thread: &JavaThread,
    object: Ref,
    field: &'static Field,
    value: T,
) -> Result {
    write(thread, Some(object), field, value)
}

pub(super) fn set_static<T: Outcome>(
    thread: &JavaThread,
    _: jclass,
    field: &'static Field,
    value: T,
) -> Result {
    write(thread, None, field, value)
}
