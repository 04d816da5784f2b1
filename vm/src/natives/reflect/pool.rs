//! `jdk.internal.reflect.ConstantPool`, through which Java code parses annotations. Each native
//! gets the pool's class, and an index that nothing has checked.

use pirn_classfile::{Constant, MemberRef};

use super::{reflect_field, reflect_method};
use crate::natives::{Binding, Unused, native};
use crate::prelude::*;

pub(super) const CLASS: &[Binding] = &[native!("getConstantPool", pool_of)];

/// Natives that each give a result for a constant that matches a pattern, and throw for any other.
macro_rules! readers {
    (|$thread:ident, $class:ident, $index:ident| $($name:literal: $pattern:pat => $result:expr,)*) => {
        &[
            native!("getSize0", size),
            $(native!($name, |$thread: &JavaThread, _: Unused, $class: &'static Class, index: i32| {
                let $index = check_index($thread, $class, index)?;
                match $class.pool().get($index) {
                    $pattern => $result,
                    #[allow(unreachable_patterns, reason = "a reader may take any constant")]
                    _ => Err(wrong_type($thread)),
                }
            }),)*
        ]
    };
}

pub(super) const CONSTANT_POOL: &[Binding] = readers! { |thread, class, index|
    "getTagAt0": constant => Ok(constant.tag() as i8),
    "getIntAt0": Constant::Integer(value) => Ok(value),
    "getLongAt0": Constant::Long(value) => Ok(value),
    "getFloatAt0": Constant::Float(value) => Ok(value),
    "getDoubleAt0": Constant::Double(value) => Ok(value),
    "getUTF8At0": Constant::Utf8(text) => string::from_name(thread, text),
    "getStringAt0": Constant::String(text) => string::intern_name(thread, class.pool().utf8(text)),
    "getClassAt0": Constant::Class(_) => class.resolve_class(thread, index),
    "getClassAtIfLoaded0": Constant::Class(_) => Ok(loaded(class, index)),
    "getFieldAt0": Constant::Field { .. } => member_at(thread, class, index, true),
    "getFieldAtIfLoaded0": Constant::Field { .. } => member_at(thread, class, index, false),
    "getMethodAt0": Constant::Method { .. } | Constant::InterfaceMethod { .. } =>
        member_at(thread, class, index, true),
    "getMethodAtIfLoaded0": Constant::Method { .. } | Constant::InterfaceMethod { .. } =>
        member_at(thread, class, index, false),
    "getClassRefIndexAt0": constant => Ok(i32::from(member_parts(thread, constant)?.0)),
    "getNameAndTypeRefIndexAt0": constant => match constant {
        Constant::InvokeDynamic { name_and_type, .. } => Ok(i32::from(name_and_type)),
        _ => Ok(member_parts(thread, constant)?.1.into()),
    },
    "getMemberRefInfoAt0": constant => {
        let (holder, name_and_type) = member_parts(thread, constant)?;
        let (name, descriptor) = class.pool().name_and_type(name_and_type);
        strings(thread, &[class.pool().class_name(holder), name, descriptor])
    },
    "getNameAndTypeRefInfoAt0": Constant::NameAndType { name, descriptor } =>
        strings(thread, &[class.pool().utf8(name), class.pool().utf8(descriptor)]),
};

fn size(_: &JavaThread, _: Unused, class: &'static Class) -> i32 {
    class.pool().len() as i32
}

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

fn check_index(thread: &JavaThread, class: &Class, index: i32) -> Result<u16> {
    let is_inside = (0..class.pool().len() as i32).contains(&index);
    let message = "Constant pool index out of bounds";
    is_inside
        .then_some(index as u16)
        .ok_or_else(|| thread.throw(Exception::IllegalArgument, message))
}

fn wrong_type(thread: &JavaThread) -> Thrown {
    thread.throw(
        Exception::IllegalArgument,
        "Wrong type at constant pool index",
    )
}

/// A string for the `CONSTANT_Utf8` that should be at `index`.
pub(super) fn text_at(thread: &JavaThread, class: &Class, index: i32) -> Result<Ref> {
    let text = class.pool().try_utf8(check_index(thread, class, index)?);
    string::from_name(thread, text.ok_or_else(|| wrong_type(thread))?)
}

fn strings(thread: &JavaThread, texts: &[Name<'_>]) -> Result<Ref> {
    thread.new_array_of(string::CLASS.get(), texts, |&text| {
        string::from_name(thread, text)
    })
}

/// The indexes of a member's class, and of its name and type.
fn member_parts(thread: &JavaThread, constant: Constant<'_>) -> Result<(u16, u16)> {
    constant.member_parts().ok_or_else(|| wrong_type(thread))
}

/// An array class counts as loaded if that of its elements is.
fn loaded(class: &Class, index: u16) -> Option<&'static Class> {
    let name = class.pool().class_name(index);
    let dimensions = name.iter().take_while(|&&byte| byte == b'[').count();
    let innermost = match &name.0[dimensions..] {
        _ if dimensions == 0 => class.loader.loaded(name)?,
        [b'L', element @ .., b';'] => class.loader.loaded(Name(element))?,
        letter => Class::primitive(Kind::of(Name(letter))),
    };
    Some((0..dimensions).fold(innermost, |class, _| class.array_class()))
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
