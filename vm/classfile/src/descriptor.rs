//! Names and descriptors (JVMS 4.2 and 4.3).
//!
//! The `is_` functions check one. The others assume that it was checked.

use crate::name::{CONSTRUCTOR, INITIALIZER, Name};
use std::iter;

pub(crate) const MAX_DIMENSIONS: usize = 255;
pub(crate) const MAX_ARGUMENT_SLOTS: usize = 255;

/// A primitive type, any reference type, or `void`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub enum Kind {
    /// `Z`
    Boolean,
    /// `B`
    Byte,
    /// `C`
    Char,
    /// `S`
    Short,
    /// `I`
    Int,
    /// `J`
    Long,
    /// `F`
    Float,
    /// `D`
    Double,
    /// `L` or `[`
    Reference,
    /// `V`
    Void,
}

impl Kind {
    /// The kind of a field descriptor or return type, by its first byte.
    #[inline]
    pub fn of(descriptor: Name) -> Kind {
        match descriptor.first() {
            Some(b'Z') => Kind::Boolean,
            Some(b'B') => Kind::Byte,
            Some(b'C') => Kind::Char,
            Some(b'S') => Kind::Short,
            Some(b'I') => Kind::Int,
            Some(b'J') => Kind::Long,
            Some(b'F') => Kind::Float,
            Some(b'D') => Kind::Double,
            Some(b'V') => Kind::Void,
            _ => Kind::Reference,
        }
    }

    /// How many locals or operand-stack slots a value takes.
    pub const fn slots(self) -> usize {
        match self {
            Kind::Void => 0,
            Kind::Long | Kind::Double => 2,
            _ => 1,
        }
    }

    /// Its letter in a descriptor: `L` for a reference.
    pub const fn letter(self) -> u8 {
        b"ZBCSIJFDLV"[self as usize]
    }

    /// Its Java keyword, or `reference`.
    pub const fn name(self) -> &'static str {
        match self {
            Kind::Boolean => "boolean",
            Kind::Byte => "byte",
            Kind::Char => "char",
            Kind::Short => "short",
            Kind::Int => "int",
            Kind::Long => "long",
            Kind::Float => "float",
            Kind::Double => "double",
            Kind::Reference => "reference",
            Kind::Void => "void",
        }
    }
}

/// The descriptor of each parameter.
pub fn parameters<'a>(method: Name<'a>) -> impl Iterator<Item = Name<'a>> + Clone {
    let mut rest = method.0.get(1..).unwrap_or_default();
    iter::from_fn(move || take_parameter(&mut rest))
}

/// The descriptor of the result, or `V`.
pub fn return_type<'a>(method: Name<'a>) -> Name<'a> {
    // A class name may hold a parenthesis, so the closing one is found by walking.
    let mut rest = method.0.get(1..).unwrap_or_default();
    while take_parameter(&mut rest).is_some() {}
    Name(rest.get(1..).unwrap_or_default())
}

/// How many slots the parameters take, without a receiver.
pub fn parameter_slots(method: Name) -> usize {
    parameters(method)
        .map(|parameter| Kind::of(parameter).slots())
        .sum()
}

/// A type as Java source writes it, such as `java.lang.String[]`.
pub fn external_name(field_descriptor: Name) -> String {
    let dimensions = dimensions(field_descriptor);
    let element = match &field_descriptor[dimensions..] {
        [b'L', class @ .., b';'] => Name(class).dotted(),
        primitive => Kind::of(Name(primitive)).name().to_owned(),
    };
    element + &"[]".repeat(dimensions)
}

/// Whether a `CONSTANT_Class` may hold this: a name such as `java/lang/String`, or the descriptor of
/// an array.
pub fn is_class_name(name: Name) -> bool {
    if name.is_array() {
        is_field_descriptor(name)
    } else {
        is_binary_name(name.0)
    }
}

/// Whether this describes one type other than `void`, of at most 255 dimensions.
pub fn is_field_descriptor(descriptor: Name) -> bool {
    let dimensions = dimensions(descriptor);
    dimensions <= MAX_DIMENSIONS
        && match &descriptor[dimensions..] {
            [b'L', class @ .., b';'] => is_binary_name(class),
            [letter] => b"ZBCSIJFD".contains(letter),
            _ => false,
        }
}

/// Whether this describes a method whose parameters take at most 255 slots.
pub fn is_method_descriptor(descriptor: Name) -> bool {
    let Some(mut rest) = descriptor.0.strip_prefix(b"(") else {
        return false;
    };
    let mut slots = 0;
    while let Some(parameter) = take_parameter(&mut rest) {
        slots += Kind::of(parameter).slots();
        if slots > MAX_ARGUMENT_SLOTS || !is_field_descriptor(parameter) {
            return false;
        }
    }
    rest.strip_prefix(b")")
        .is_some_and(|result| result == b"V" || is_field_descriptor(Name(result)))
}

pub(crate) fn is_field_name(name: Name) -> bool {
    !name.is_empty()
        && !name
            .iter()
            .any(|byte| matches!(byte, b'.' | b';' | b'[' | b'/'))
}

pub(crate) fn is_method_name(name: Name) -> bool {
    name == CONSTRUCTOR
        || name == INITIALIZER
        || is_field_name(name) && !name.iter().any(|byte| matches!(byte, b'<' | b'>'))
}

pub(crate) fn dimensions(descriptor: Name) -> usize {
    descriptor.iter().take_while(|&&byte| byte == b'[').count()
}

fn is_binary_name(name: &[u8]) -> bool {
    name.split(|&byte| byte == b'/')
        .all(|part| is_field_name(Name(part)))
}

#[inline]
fn take_parameter<'a>(rest: &mut &'a [u8]) -> Option<Name<'a>> {
    let element = dimensions(Name(rest));
    let last = match rest.get(element)? {
        b')' => return None,
        b'L' => rest.iter().position(|&byte| byte == b';')?,
        _ => element,
    };
    rest.split_off(..=last).map(Name)
}
