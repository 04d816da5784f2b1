//! Core reflection, and the natives through which class loaders find and define classes.

mod arrays;
mod boxing;
mod calls;
mod classes;
mod loaders;
mod members;
mod nesting;
mod pool;

pub(crate) use boxing::{boxed, unboxed};
pub(crate) use members::{field_of, is_trusted_final, method_of, reflect_field, reflect_method};

use pirn_classfile::Attributes;

use super::Bindings;
use crate::class::CLASS;
use crate::prelude::*;

pub(crate) const NATIVES: &[Bindings] = &[
    ("java/lang/Class", classes::CLASS),
    ("java/lang/Class", loaders::CLASS),
    ("java/lang/Class", members::CLASS),
    ("java/lang/Class", nesting::CLASS),
    ("java/lang/Class", pool::CLASS),
    ("java/lang/ClassLoader", loaders::CLASS_LOADER),
    ("java/lang/reflect/Array", arrays::ARRAY),
    ("java/lang/reflect/Executable", members::EXECUTABLE),
    ("java/lang/reflect/Field", members::FIELD),
    ("jdk/internal/misc/Unsafe", loaders::UNSAFE),
    ("jdk/internal/reflect/ConstantPool", pool::CONSTANT_POOL),
    (
        "jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor",
        calls::CONSTRUCTOR_ACCESSOR,
    ),
    (
        "jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor",
        calls::METHOD_ACCESSOR,
    ),
    ("jdk/internal/reflect/Reflection", calls::REFLECTION),
    ("jdk/internal/reflect/Reflection", classes::REFLECTION),
    ("jdk/internal/reflect/Reflection", nesting::REFLECTION),
];

/// A `Class[]`.
pub(crate) fn mirrors(thread: &JavaThread, classes: &[&'static Class]) -> Result<Ref> {
    thread.new_array_of(CLASS.get(), classes, |class| Ok(class.mirror()))
}

/// The generic signature among the attributes of `class` or of one of its members.
fn signature(
    thread: &JavaThread,
    class: &Class,
    attributes: Attributes<'static>,
) -> Result<Option<Ref>> {
    let signature = attributes.signature(class.pool());
    signature
        .map(|text| string::from_name(thread, text))
        .transpose()
}

/// The attributes that Java code parses for itself.
#[derive(Clone, Copy)]
enum Raw {
    Annotations,
    ParameterAnnotations,
    TypeAnnotations,
    AnnotationDefault,
}

impl Raw {
    /// Its body as a `byte[]`, if it is among the attributes of `class` or of one of its members.
    fn bytes(
        self,
        thread: &JavaThread,
        class: &Class,
        attributes: Attributes<'static>,
    ) -> Result<Option<Ref>> {
        let name = match self {
            Self::Annotations => "RuntimeVisibleAnnotations",
            Self::ParameterAnnotations => "RuntimeVisibleParameterAnnotations",
            Self::TypeAnnotations => "RuntimeVisibleTypeAnnotations",
            Self::AnnotationDefault => "AnnotationDefault",
        };
        let body = attributes.find(class.pool(), name);
        body.map(|body| thread.new_primitive_array::<i8>(bytemuck::cast_slice(body)))
            .transpose()
    }
}
