//! The classes that a class names as its kin: inner and outer ones, its nest and its permitted
//! subclasses.

use pirn_classfile::InnerClass;

use super::mirrors;
use crate::class::OBJECT;
use crate::natives::{Binding, native};
use crate::prelude::*;

pub(super) const CLASS: &[Binding] = &[
    native!("getDeclaringClass0", declaring_class),
    native!("getDeclaredClasses0", declared_classes),
    native!("getEnclosingMethod0", enclosing_method),
    native!("getSimpleBinaryName0", simple_name),
    native!(
        "getNestHost0",
        |thread: &JavaThread, class: &'static Class| class.nest_host(thread)
    ),
    native!("getNestMembers0", nest_members),
    native!("getPermittedSubclasses0", permitted_subclasses),
];

pub(super) const REFLECTION: &[Binding] = &[native!("areNestMates", are_nestmates)];

/// What the class's own file says of it, if it is nested.
fn own_entry(class: &Class) -> Option<InnerClass<'static>> {
    let file = class.file()?;
    let mut entries = file.inner_classes().into_iter();
    entries.find(|entry| file.pool.try_class_name(entry.inner) == Some(file.name))
}

/// The pool index of each class that `class` declares as a member.
fn member_indexes(class: &Class) -> Vec<u16> {
    let Some(file) = class.file() else {
        return Vec::new();
    };
    let entries = file.inner_classes().into_iter();
    let members = entries.filter(|entry| file.pool.try_class_name(entry.outer) == Some(file.name));
    members.map(|entry| entry.inner).collect()
}

fn declaring_class(thread: &JavaThread, class: &'static Class) -> Result<Option<&'static Class>> {
    let Some(entry) = own_entry(class).filter(|entry| entry.outer != 0) else {
        return Ok(None);
    };
    let outer = class.resolve_class(thread, entry.outer)?;
    for index in member_indexes(outer) {
        if outer.pool().class_name(index) == class.name
            && outer.resolve_class(thread, index)? == class
        {
            return Ok(Some(outer));
        }
    }
    let message = format_args!("{outer} and {class} disagree on InnerClasses attribute");
    Err(thread.throw(Exception::IncompatibleClassChange, message))
}

fn declared_classes(thread: &JavaThread, class: &'static Class) -> Result<Ref> {
    let members = member_indexes(class)
        .into_iter()
        .map(|index| class.resolve_class(thread, index));
    mirrors(thread, &members.collect::<Result<Vec<_>>>()?)
}

/// The enclosing class, and the name and descriptor of the method, which are null outside one.
fn enclosing_method(thread: &JavaThread, class: &'static Class) -> Result<Option<Ref>> {
    let Some((outer, method)) = class.file().and_then(|file| file.enclosing_method()) else {
        return Ok(None);
    };
    let mut parts = [
        Some(class.resolve_class(thread, outer)?.mirror()),
        None,
        None,
    ];
    if method != 0 {
        let (name, descriptor) = class.pool().name_and_type(method);
        parts[1] = Some(string::intern_name(thread, name)?);
        parts[2] = Some(string::from_name(thread, descriptor)?);
    }
    thread.new_array_of(OBJECT.get(), parts, Ok).map(Some)
}

fn simple_name(thread: &JavaThread, class: &'static Class) -> Result<Option<Ref>> {
    let name = own_entry(class).and_then(|entry| entry.simple_name);
    name.map(|name| string::intern_name(thread, name))
        .transpose()
}

fn are_nestmates(
    thread: &JavaThread,
    class: &'static Class,
    other: &'static Class,
) -> Result<bool> {
    Ok(class.nest_host(thread)? == other.nest_host(thread)?)
}

fn nest_members(thread: &JavaThread, class: &'static Class) -> Result<Ref> {
    let host = class.nest_host(thread)?;
    let listed = host
        .file()
        .map(|file| file.nest_members())
        .unwrap_or_default();
    let mut members = vec![host];
    for member in resolvable(thread, host, &listed)? {
        if member.nest_host(thread)? == host {
            members.push(member);
        }
    }
    mirrors(thread, &members)
}

fn permitted_subclasses(thread: &JavaThread, class: &'static Class) -> Result<Option<Ref>> {
    let listed = class.file().and_then(|file| file.permitted_subclasses());
    listed
        .map(|listed| mirrors(thread, &resolvable(thread, class, &listed)?))
        .transpose()
}

/// The classes at `indexes` in the pool of `class`, without arrays and those that fail to resolve.
fn resolvable(
    thread: &JavaThread,
    class: &'static Class,
    indexes: &[u16],
) -> Result<Vec<&'static Class>> {
    let mut found = Vec::new();
    for &index in indexes {
        match class.resolve_class(thread, index) {
            Ok(other) => found.extend(other.file().map(|_| other)),
            Err(thrown) if thread.has_thrown(Exception::VirtualMachine) => return Err(thrown),
            Err(Thrown) => thread.exception.set(0),
        }
    }
    Ok(found)
}
