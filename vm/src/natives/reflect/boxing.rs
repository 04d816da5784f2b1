//! Boxing, unboxing and widening of primitive values (JLS 5.1.2, 5.1.7 and 5.1.8).

use crate::prelude::*;

macro_rules! wrappers {
    ($($kind:ident $class:literal,)*) => {
        static WRAPPERS: [(Kind, &str, KnownField<()>); 8] =
            [$((Kind::$kind, $class, KnownField::new($class, "value"))),*];
    };
}

wrappers! {
    Int "java/lang/Integer",
    Long "java/lang/Long",
    Boolean "java/lang/Boolean",
    Double "java/lang/Double",
    Char "java/lang/Character",
    Byte "java/lang/Byte",
    Short "java/lang/Short",
    Float "java/lang/Float",
}

/// A new wrapper for a primitive of this kind. A reference stands for itself, and void is null.
pub(crate) fn boxed(thread: &JavaThread, kind: Kind, value: Value) -> Result<Option<Ref>> {
    let Some((.., field)) = WRAPPERS.iter().find(|(wrapped, ..)| *wrapped == kind) else {
        return Ok(if kind == Kind::Void {
            None
        } else {
            value.reference()
        });
    };
    let wrapper = thread.new_instance(field.field().holder())?;
    field.field().set(thread, Some(wrapper), value);
    Ok(Some(wrapper))
}

/// What `object` wraps, as a primitive of kind `wanted`, if it is a wrapper and that widens so.
pub(crate) fn unboxed(thread: &JavaThread, object: Ref, wanted: Kind) -> Option<Value> {
    // Names are compared so that the other wrappers need not be loaded.
    let name = object.class().name;
    let (kind, _, field) = WRAPPERS.iter().find(|(_, class, _)| name == *class)?;
    let field = Some(field.field()).filter(|field| field.holder() == object.class())?;
    widened(field.get(thread, Some(object)), *kind, wanted)
}

pub(super) fn widened(value: Value, from: Kind, to: Kind) -> Option<Value> {
    use Kind::{Byte, Char, Double, Float, Int, Long, Short};
    Some(match (from, to) {
        _ if from == to => value,
        (Byte, Short) | (Byte | Char | Short, Int) => value,
        (Byte | Char | Short | Int, Long) => Value::Long(value.int().into()),
        (Byte | Char | Short | Int, Float) => Value::Float(value.int() as f32),
        (Byte | Char | Short | Int, Double) => Value::Double(value.int().into()),
        (Long, Float) => Value::Float(value.long() as f32),
        (Long, Double) => Value::Double(value.long() as f64),
        (Float, Double) => Value::Double(value.float().into()),
        _ => return None,
    })
}

/// What reflection throws for a value that does not convert.
pub(super) fn mismatch(thread: &JavaThread) -> Thrown {
    thread.throw(Exception::IllegalArgument, "argument type mismatch")
}
