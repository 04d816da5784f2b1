//! `java.lang.reflect.Array`.

use super::boxing::{boxed, mismatch, unboxed, widened};
use crate::class::MAX_DIMENSIONS;
use crate::natives::binding::{Argument, Outcome};
use crate::natives::{Binding, Declined, leaf, native};
use crate::object::Array;
use crate::prelude::*;

pub(super) const ARRAY: &[Binding] = &[
    leaf!("getLength", length_of_array),
    native!("getLength", length),
    native!("newArray", new_array),
    native!("multiNewArray", new_nested_arrays),
    native!("get", get),
    native!("getBoolean", get_primitive::<bool>),
    native!("getByte", get_primitive::<i8>),
    native!("getChar", get_primitive::<u16>),
    native!("getShort", get_primitive::<i16>),
    native!("getInt", get_primitive::<i32>),
    native!("getLong", get_primitive::<i64>),
    native!("getFloat", get_primitive::<f32>),
    native!("getDouble", get_primitive::<f64>),
    native!("set", set),
    native!("setBoolean", set_primitive::<bool>),
    native!("setByte", set_primitive::<i8>),
    native!("setChar", set_primitive::<u16>),
    native!("setShort", set_primitive::<i16>),
    native!("setInt", set_primitive::<i32>),
    native!("setLong", set_primitive::<i64>),
    native!("setFloat", set_primitive::<f32>),
    native!("setDouble", set_primitive::<f64>),
];

fn length_of_array(_: &JavaThread, array: Obj) -> Result<i32, Declined> {
    let is_array = array.class().element_kind.is_some();
    is_array.then(|| array.length() as i32).ok_or(Declined)
}

fn length(thread: &JavaThread, array: Ref) -> Result<i32> {
    element_kind(thread, array).map(|_| array.length() as i32)
}

fn new_array(thread: &JavaThread, component: &'static Class, length: i32) -> Result<Ref> {
    let length = thread.check_length(length)?;
    thread.new_array(with_dimensions(thread, component, 1)?, length)
}

fn new_nested_arrays(thread: &JavaThread, component: &'static Class, lengths: Ref) -> Result<Ref> {
    if !(1..=MAX_DIMENSIONS).contains(&lengths.length()) {
        return Err(thread.throw_plain(Exception::IllegalArgument));
    }
    let lengths: Vec<i32> = lengths.values(0..lengths.length()).collect();
    lengths
        .iter()
        .try_for_each(|&length| thread.check_length(length).map(drop))?;
    thread.new_nested_arrays(with_dimensions(thread, component, lengths.len())?, &lengths)
}

/// The array class that has `more` dimensions than `class`.
fn with_dimensions(
    thread: &JavaThread,
    class: &'static Class,
    more: usize,
) -> Result<&'static Class> {
    let own = class.name.iter().take_while(|&&byte| byte == b'[').count();
    if class.kind() == Kind::Void || own + more > MAX_DIMENSIONS {
        return Err(thread.throw_plain(Exception::IllegalArgument));
    }
    Ok((0..more).fold(class, |class, _| class.array_class()))
}

fn element_kind(thread: &JavaThread, array: Ref) -> Result<Kind> {
    let kind = array.class().element_kind;
    kind.ok_or_else(|| thread.throw(Exception::IllegalArgument, "Argument is not an array"))
}

fn primitive_kind(thread: &JavaThread, array: Ref) -> Result<Kind> {
    match element_kind(thread, array)? {
        Kind::Reference => Err(thread.throw(
            Exception::IllegalArgument,
            "Argument is not an array of primitive type",
        )),
        kind => Ok(kind),
    }
}

fn check_index(thread: &JavaThread, array: Ref, index: i32) -> Result<usize> {
    let index = usize::try_from(index)
        .ok()
        .filter(|&index| index < array.length());
    index.ok_or_else(|| thread.throw_plain(Exception::ArrayIndexOutOfBounds))
}

fn get(thread: &JavaThread, array: Ref, index: i32) -> Result<Option<Ref>> {
    let kind = element_kind(thread, array)?;
    boxed(
        thread,
        kind,
        load(thread, array, kind, check_index(thread, array, index)?),
    )
}

fn get_primitive<T: Argument>(thread: &JavaThread, array: Ref, index: i32) -> Result<T> {
    let kind = primitive_kind(thread, array)?;
    let element = load(thread, array, kind, check_index(thread, array, index)?);
    let value =
        widened(element, kind, T::KIND).and_then(|value| T::from_bits(thread, value.bits()));
    value.ok_or_else(|| mismatch(thread))
}

fn set(thread: &JavaThread, array: Ref, index: i32, object: Option<Ref>) -> Result {
    let kind = element_kind(thread, array)?;
    if kind != Kind::Reference && object.is_none() {
        return Err(thread.throw_plain(Exception::IllegalArgument));
    }
    let index = check_index(thread, array, index)?;
    let value = match object.zip(array.class().component()) {
        Some((wrapper, _)) if kind != Kind::Reference => {
            unboxed(thread, wrapper, kind).ok_or_else(|| mismatch(thread))?
        }
        Some((object, component)) if !object.is_instance_of(component) => {
            return Err(thread.throw(Exception::IllegalArgument, "array element type mismatch"));
        }
        _ => object.into(),
    };
    store(thread, array, kind, index, value);
    Ok(())
}

fn set_primitive<T: Outcome>(thread: &JavaThread, array: Ref, index: i32, value: T) -> Result {
    let kind = primitive_kind(thread, array)?;
    let index = check_index(thread, array, index)?;
    let value = Value::from_bits(thread, T::KIND, value.into_bits()?);
    let value = widened(value, T::KIND, kind).ok_or_else(|| mismatch(thread))?;
    store(thread, array, kind, index, value);
    Ok(())
}

fn load(thread: &JavaThread, array: Ref, kind: Kind, index: usize) -> Value {
    match kind {
        Kind::Boolean => Value::Int(array.get::<u8>(index).into()),
        Kind::Byte => Value::Int(array.get::<i8>(index).into()),
        Kind::Char => Value::Int(array.get::<u16>(index).into()),
        Kind::Short => Value::Int(array.get::<i16>(index).into()),
        Kind::Int => Value::Int(array.get(index)),
        Kind::Long => Value::Long(array.get(index)),
        Kind::Float => Value::Float(array.get(index)),
        Kind::Double => Value::Double(array.get(index)),
        Kind::Reference | Kind::Void => Value::Ref(array.element(thread, index)),
    }
}

fn store(thread: &JavaThread, array: Ref, kind: Kind, index: usize, value: Value) {
    match kind {
        Kind::Boolean => array.fill_from(index, &[value.int() as u8]),
        Kind::Byte => array.fill_from(index, &[value.int() as i8]),
        Kind::Char => array.fill_from(index, &[value.int() as u16]),
        Kind::Short => array.fill_from(index, &[value.int() as i16]),
        Kind::Int => array.fill_from(index, &[value.int()]),
        Kind::Long => array.fill_from(index, &[value.long()]),
        Kind::Float => array.fill_from(index, &[value.float()]),
        Kind::Double => array.fill_from(index, &[value.double()]),
        Kind::Reference | Kind::Void => array.set_element(thread, index, value.reference()),
    }
}
