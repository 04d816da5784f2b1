//! `jdk.internal.reflect.ConstantPool`, through which Java code parses annotations. Each native
//! gets the pool's class, and an index that nothing has checked.

use pirn_classfile::{Constant, MemberRef};

use super::{reflect_field, reflect_method};
use crate::natives::{Binding, Unused, native};
use crate::prelude::*;

pub(super) const CLASS: &[Binding] = &[native!("getConstantPool", pool_of)];

/// A native that gives `$result` for a constant that matches `$pattern`, and throws for any other.
macro_rules! reader {
    ($name:literal, |$thread:ident, $class:ident, $index:pat_param, $pattern:pat_param| $result:expr) => {
        native!($name, |$thread: &JavaThread,
                        _: Unused,
                        $class: &'static Class,
                        index: i32| {
            match constant_at($thread, $class, index)? {
                ($index, $pattern) => $result,
                #[allow(unreachable_patterns, reason = "some readers take any constant")]
                _ => Err(wrong_type($thread)),
            }
        })
    };
}

pub(super) const CONSTANT_POOL: &[Binding] = &[
    native!("getSize0", |_: &JavaThread,
                         _: Unused,
                         class: &'static Class| class.pool().len()
        as i32),
    reader!("getTagAt0", |thread, class, _, constant| Ok(
        constant.tag() as i8
    )),
    reader!(
        "getIntAt0",
        |thread, class, _, Constant::Integer(value)| Ok(value)
    ),
    reader!("getLongAt0", |thread, class, _, Constant::Long(value)| Ok(
        value
    )),
    reader!(
        "getFloatAt0",
        |thread, class, _, Constant::Float(value)| Ok(value)
    ),
    reader!(
        "getDoubleAt0",
        |thread, class, _, Constant::Double(value)| Ok(value)
    ),
    reader!(
        "getStringAt0",
        |thread, class, _, Constant::String(text)| string::intern_name(
            thread,
            class.pool().utf8(text)
        )
    ),
    native!("getUTF8At0", |thread: &JavaThread,
                           _: Unused,
                           class: &'static Class,
                           index: i32| text_at(
        thread, class, index
    )),
    reader!("getClassAt0", |thread, class, index, Constant::Class(_)| {
        class.resolve_class(thread, index)
    }),
    reader!(
        "getClassAtIfLoaded0",
        |thread, class, index, Constant::Class(_)| Ok(loaded(class, index))
    ),
    reader!(
        "getFieldAt0",
        |thread, class, index, Constant::Field { .. }| member_at(thread, class, index, true)
    ),
    reader!(
        "getFieldAtIfLoaded0",
        |thread, class, index, Constant::Field { .. }| member_at(thread, class, index, false)
    ),
    reader!(
        "getMethodAt0",
        |thread, class, index, (Constant::Method { .. } | Constant::InterfaceMethod { .. })| {
            member_at(thread, class, index, true)
        }
    ),
    reader!(
        "getMethodAtIfLoaded0",
        |thread, class, index, (Constant::Method { .. } | Constant::InterfaceMethod { .. })| {
            member_at(thread, class, index, false)
        }
    ),
    reader!("getClassRefIndexAt0", |thread, class, _, constant| Ok::<
        i32,
        _,
    >(
        member_parts(thread, constant)?.0.into()
    )),
    reader!(
        "getNameAndTypeRefIndexAt0",
        |thread, class, _, constant| match constant {
            Constant::InvokeDynamic { name_and_type, .. } => Ok(i32::from(name_and_type)),
            _ => Ok(member_parts(thread, constant)?.1.into()),
        }
    ),
    reader!("getMemberRefInfoAt0", |thread, class, _, constant| {
        let (holder, name_and_type) = member_parts(thread, constant)?;
        let (name, descriptor) = class.pool().name_and_type(name_and_type);
        strings(thread, &[class.pool().class_name(holder), name, descriptor])
    }),
    reader!(
        "getNameAndTypeRefInfoAt0",
        |thread, class, index, Constant::NameAndType { .. }| {
            let (name, descriptor) = class.pool().name_and_type(index);
            strings(thread, &[name, descriptor])
        }
    ),
];

fn pool_of(thread: &JavaThread, class: &'static Class) -> Result<Option<Ref>> {
    static OWNER: KnownField<Reference> =
        KnownField::new("jdk/internal/reflect/ConstantPool", "constantPoolOop");
    if class.file().is_none() {
        return Ok(None);
    }
    let pool = thread.new_instance(OWNER.field().holder())?;
    OWNER.set(thread, pool, Some(class.mirror()));
    Ok(Some(pool))
}

fn constant_at(thread: &JavaThread, class: &Class, index: i32) -> Result<(u16, Constant<'static>)> {
    let pool = class.pool();
    if !(1..pool.len() as i32).contains(&index) {
        return Err(thread.throw(
            Exception::IllegalArgument,
            "Constant pool index out of bounds",
        ));
    }
    Ok((index as u16, pool.get(index as u16)))
}

fn wrong_type(thread: &JavaThread) -> Thrown {
    thread.throw(
        Exception::IllegalArgument,
        "Wrong type at constant pool index",
    )
}

/// A string for the `CONSTANT_Utf8` that should be at `index`.
pub(super) fn text_at(thread: &JavaThread, class: &Class, index: i32) -> Result<Ref> {
    match constant_at(thread, class, index)? {
        (_, Constant::Utf8(text)) => string::from_name(thread, text),
        _ => Err(wrong_type(thread)),
    }
}

fn strings(thread: &JavaThread, texts: &[Name<'_>]) -> Result<Ref> {
    thread.new_array_of(string::CLASS.get(), texts, |&text| {
        string::from_name(thread, text)
    })
}

/// The indexes of a member's class, and of its name and type.
fn member_parts(thread: &JavaThread, constant: Constant<'_>) -> Result<(u16, u16)> {
    match constant {
        Constant::Field {
            class,
            name_and_type,
        }
        | Constant::Method {
            class,
            name_and_type,
        }
        | Constant::InterfaceMethod {
            class,
            name_and_type,
        } => Ok((class, name_and_type)),
        _ => Err(wrong_type(thread)),
    }
}

fn loaded(class: &Class, index: u16) -> Option<&'static Class> {
    class.loader.loaded(class.pool().class_name(index))
}

/// The reflected field or method at `index`, or null if its class would have to be loaded.
fn member_at(
    thread: &JavaThread,
    class: &'static Class,
    index: u16,
    may_load: bool,
) -> Result<Option<Ref>> {
    let MemberRef {
        class: named,
        name,
        descriptor,
        ..
    } = class.pool().member(index);
    if !may_load && loaded(class, named).is_none() {
        return Ok(None);
    }
    let named = class.resolve_class(thread, named)?;
    let (sort, reflected) = match descriptor[0] {
        b'(' => (
            "method",
            named
                .declared_method(name, descriptor)
                .map(|method| reflect_method(thread, method)),
        ),
        _ => (
            "field",
            named
                .find_field(name, descriptor)
                .map(|field| reflect_field(thread, field)),
        ),
    };
    let message = format_args!("Unable to look up {sort} in target class");
    reflected
        .unwrap_or_else(|| Err(thread.throw(Exception::Runtime, message)))
        .map(Some)
}
