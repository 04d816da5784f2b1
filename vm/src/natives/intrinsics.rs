//! Java methods that are much quicker in Rust. Each means what its bytecode does, and leaves the
//! errors to that.

use std::ops::Range;

use super::{Bindings, Declined, Unused, leaf};
use crate::object::Array;
use crate::prelude::*;

type Quick<T> = Result<T, Declined>;

macro_rules! pure {
    ($name:literal, |$($argument:ident: $type:ty),*| $value:expr) => {
        leaf!($name, |_: &JavaThread, $($argument: $type),*| $value)
    };
}

pub(super) const INTRINSICS: &[Bindings] = &[
    (
        "java/util/concurrent/locks/LockSupport",
        &[pure!("unpark", |other: Obj| crate::thread::unpark(other))],
    ),
    (
        "java/lang/Math",
        &[
            pure!("min", |x: i32, y: i32| x.min(y)),
            pure!("max", |x: i32, y: i32| x.max(y)),
            pure!("abs", |x: i32| x.wrapping_abs()),
            pure!("abs", |x: f64| x.abs()),
            pure!("abs", |x: f32| x.abs()),
            pure!("sqrt", |x: f64| x.sqrt()),
            pure!("floor", |x: f64| x.floor()),
            pure!("ceil", |x: f64| x.ceil()),
            pure!("sin", |x: f64| x.sin()),
            pure!("cos", |x: f64| x.cos()),
            pure!("tan", |x: f64| x.tan()),
            pure!("exp", |x: f64| x.exp()),
            pure!("log", |x: f64| x.ln()),
            // C and Java differ on 1 to an exponent that is not finite.
            pure!("pow", |x: f64, y: f64| y
                .is_finite()
                .then(|| x.powf(y))
                .ok_or(Declined)),
            pure!("fma", |x: f64, y: f64, z: f64| x.mul_add(y, z)),
            pure!("fma", |x: f32, y: f32, z: f32| x.mul_add(y, z)),
            pure!(
                "multiplyHigh",
                |x: i64, y: i64| ((i128::from(x) * i128::from(y)) >> 64) as i64
            ),
        ],
    ),
    ("java/lang/StrictMath", &[pure!("sqrt", |x: f64| x.sqrt())]),
    (
        "java/lang/Float",
        &[
            pure!("floatToRawIntBits", |x: f32| x.to_bits() as i32),
            pure!("intBitsToFloat", |bits: i32| f32::from_bits(bits as u32)),
        ],
    ),
    (
        "java/lang/Double",
        &[
            pure!("doubleToRawLongBits", |x: f64| x.to_bits() as i64),
            pure!("longBitsToDouble", |bits: i64| f64::from_bits(bits as u64)),
        ],
    ),
    (
        "java/lang/Integer",
        &[
            pure!("numberOfLeadingZeros", |x: i32| x.leading_zeros() as i32),
            pure!("numberOfTrailingZeros", |x: i32| x.trailing_zeros() as i32),
            pure!("bitCount", |x: i32| x.count_ones() as i32),
            pure!("reverseBytes", |x: i32| x.swap_bytes()),
        ],
    ),
    (
        "java/lang/Long",
        &[
            pure!("numberOfLeadingZeros", |x: i64| x.leading_zeros() as i32),
            pure!("numberOfTrailingZeros", |x: i64| x.trailing_zeros() as i32),
            pure!("bitCount", |x: i64| x.count_ones() as i32),
            pure!("reverseBytes", |x: i64| x.swap_bytes()),
        ],
    ),
    (
        "java/util/Objects",
        &[pure!("requireNonNull", |object: Obj| object)],
    ),
    (
        "jdk/internal/util/Preconditions",
        &[leaf!("checkIndex", check_index)],
    ),
    (
        "java/lang/String",
        &[
            leaf!("length", length),
            leaf!("charAt", char_at),
            leaf!("equals", equals),
        ],
    ),
    (
        "java/lang/StringLatin1",
        &[
            leaf!("hashCode", hash_latin1),
            leaf!("indexOfChar", index_of_byte),
            leaf!("inflate", inflate),
        ],
    ),
    (
        "java/lang/StringCoding",
        &[leaf!("countPositives", count_positives)],
    ),
    (
        "java/util/Arrays",
        &[pure!("equals", |x: Obj, y: Obj| equal_bytes(x, y))],
    ),
];

fn check_index(_: &JavaThread, index: i32, length: i32, _: Unused) -> Quick<i32> {
    (0..length)
        .contains(&index)
        .then_some(index)
        .ok_or(Declined)
}

fn char_at(_: &JavaThread, this: Obj, index: i32) -> Quick<u16> {
    string::unit_at(this, index as usize).ok_or(Declined)
}

/// `Unsafe` and JNI can make a string with no value, on which the bytecode throws.
fn constructed(string: Obj) -> Quick<Obj> {
    string::is_constructed(string)
        .then_some(string)
        .ok_or(Declined)
}

fn length(_: &JavaThread, this: Obj) -> Quick<i32> {
    Ok(string::length(constructed(this)?) as i32)
}

fn equals(_: &JavaThread, this: Obj, other: Option<Obj>) -> Quick<bool> {
    Ok(match other.filter(|other| other.shape() == this.shape()) {
        Some(other) => this == other || string::equal(constructed(this)?, constructed(other)?),
        None => false,
    })
}

/// Every overload of `Arrays.equals` for two arrays has this shape.
fn equal_bytes(x: Obj, y: Obj) -> Quick<bool> {
    if [x, y]
        .iter()
        .any(|array| array.class().element_kind != Some(Kind::Byte))
    {
        return Err(Declined);
    }
    Ok(x.has_bytes_of(y))
}

fn hash_latin1(_: &JavaThread, value: Obj) -> i32 {
    let step = |hash: i32, byte: i8| hash.wrapping_mul(31).wrapping_add((byte as u8).into());
    value.values(0..value.length()).fold(0, step)
}

fn range(start: i32, count: i32) -> Range<usize> {
    start as u32 as usize..start as u32 as usize + count as u32 as usize
}

fn bytes_in(array: Obj, range: Range<usize>) -> Quick<impl Iterator<Item = u8>> {
    let fits = range.start <= range.end && range.end <= array.length();
    let bytes = || array.values(range).map(i8::cast_unsigned);
    fits.then(bytes).ok_or(Declined)
}

fn index_of_byte(_: &JavaThread, value: Obj, wanted: i32, start: i32, end: i32) -> Quick<i32> {
    Ok(bytes_in(value, start as usize..end as usize)?
        .position(|byte| i32::from(byte) == wanted)
        .map_or(-1, |index| start + index as i32))
}

fn count_positives(_: &JavaThread, bytes: Obj, start: i32, count: i32) -> Quick<i32> {
    let bytes = bytes_in(bytes, range(start, count))?;
    Ok(bytes.take_while(u8::is_ascii).count() as i32)
}

fn inflate(_: &JavaThread, from: Obj, start: i32, to: Obj, at: i32, count: i32) -> Quick<()> {
    if to.class().element_kind != Some(Kind::Char) || range(at, count).end > to.length() {
        return Err(Declined);
    }
    let units = bytes_in(from, range(start, count))?.map(u16::from);
    to.fill_from(at as usize, &units.collect::<Vec<_>>());
    Ok(())
}
