//! `java.lang.String`.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use hashbrown::HashTable;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use super::{Array, Weak};
use crate::prelude::*;

pub(crate) static CLASS: KnownClass = KnownClass::new("java/lang/String");
static VALUE: KnownField<Reference> = KnownField::new("java/lang/String", "value");
static CODER: KnownField<i8> = KnownField::new("java/lang/String", "coder");

const LATIN1: i8 = 0;
const UTF16: i8 = 1;

/// Each interned string, with its hash. Dead ones are dropped when the table would grow.
static INTERNED: LazyLock<Mutex<HashTable<(u64, Weak)>>> = LazyLock::new(Mutex::default);

fn from_bytes(thread: &JavaThread, bytes: &[u8], coder: i8) -> Result<Ref> {
    thread.escape(|| {
        let value = thread.new_primitive_array::<i8>(bytemuck::cast_slice(bytes))?;
        let string = thread.new_blank(CLASS.get())?;
        VALUE.set(thread, string, Some(value));
        CODER.set(string, coder);
        Ok(string)
    })
}

pub(crate) fn from_utf16(thread: &JavaThread, units: &[u16]) -> Result<Ref> {
    match units
        .iter()
        .map(|&unit| u8::try_from(unit))
        .collect::<Result<Vec<_>, _>>()
    {
        Ok(latin1) => from_bytes(thread, &latin1, LATIN1),
        Err(_) => from_bytes(thread, bytemuck::cast_slice(units), UTF16),
    }
}

pub(crate) fn new(thread: &JavaThread, text: &str) -> Result<Ref> {
    from_utf16(thread, &text.encode_utf16().collect::<Vec<_>>())
}

pub(crate) fn from_name(thread: &JavaThread, name: Name<'_>) -> Result<Ref> {
    if name.is_ascii() {
        return from_bytes(thread, &name, LATIN1);
    }
    from_utf16(thread, &name.utf16().collect::<Vec<_>>())
}

/// `action` gets the string's bytes and coder, and must not let it move. One on which no constructor
/// has run counts as empty.
#[inline]
fn with_bytes<T>(string: impl Object, action: impl FnOnce(&[u8], i8) -> T) -> T {
    let Some(value) = VALUE.get_raw(string) else {
        return action(&[], LATIN1);
    };
    let lend = |bytes: &[i8]| action(bytemuck::cast_slice(bytes), CODER.get(string));
    // SAFETY: no caller in this file allocates meanwhile, and a string's bytes never change.
    unsafe { value.with_elements(lend) }
}

/// Whether `object` is a string whose constructor has given it a value.
#[inline]
pub(crate) fn is_constructed(object: Obj) -> bool {
    object.class() == CLASS.get() && VALUE.get_raw(object).is_some()
}

/// The number of UTF-16 units.
pub(crate) fn length(string: impl Object) -> usize {
    with_bytes(string, |bytes, coder| bytes.len() >> coder)
}

#[inline]
pub(crate) fn unit_at(string: impl Object, index: usize) -> Option<u16> {
    with_bytes(string, |bytes, coder| match coder {
        LATIN1 => bytes.get(index).map(|&byte| byte.into()),
        _ => bytemuck::cast_slice(bytes).get(index).copied(),
    })
}

#[inline]
pub(crate) fn equal(first: impl Object, second: impl Object) -> bool {
    with_bytes(first, |bytes, coder| {
        with_bytes(second, |other, its| (other, its) == (bytes, coder))
    })
}

pub(crate) fn to_utf16(string: impl Object) -> Vec<u16> {
    part_to_utf16(string, 0..length(string))
}

pub(crate) fn part_to_utf16(string: impl Object, part: std::ops::Range<usize>) -> Vec<u16> {
    with_bytes(string, |bytes, coder| match coder {
        LATIN1 => bytes[part].iter().map(|&byte| byte.into()).collect(),
        _ => bytemuck::cast_slice(bytes)[part].to_vec(),
    })
}

/// Lone surrogates become replacement characters.
pub(crate) fn to_text(string: impl Object) -> String {
    String::from_utf16_lossy(&to_utf16(string))
}

/// The bytes of a [`Name`].
pub(crate) fn to_modified_utf8(string: impl Object) -> Vec<u8> {
    pirn_classfile::encode_modified_utf8(to_utf16(string))
}

/// The bytes of the [`Name`] of a class or a package that Java code writes with dots.
pub(crate) fn to_internal_name(string: impl Object) -> Vec<u8> {
    let slash = |byte: u8| if byte == b'.' { b'/' } else { byte };
    to_modified_utf8(string).into_iter().map(slash).collect()
}

pub(crate) fn intern(thread: &JavaThread, string: Ref) -> Ref {
    let interned = with_bytes(string, |bytes, _| {
        let (hash, mut table) = (FxBuildHasher.hash_one(bytes), INTERNED.lock());
        let is_equal = |other: Obj| equal(other, string);
        if let Some((_, found)) = table.find(hash, |(_, entry)| entry.get().is_some_and(is_equal)) {
            return found.get().expect("it was alive just now");
        }
        if table.len() == table.capacity() {
            table.retain(|(_, entry)| entry.get().is_some());
            let living = table.len();
            table.reserve(living, |&(hash, _)| hash);
        }
        table.insert_unique(hash, (hash, Weak::new(string)), |&(hash, _)| hash);
        string.obj()
    });
    thread.local(interned)
}

pub(crate) fn intern_name(thread: &JavaThread, name: Name<'_>) -> Result<Ref> {
    thread.escape(|| Ok(intern(thread, from_name(thread, name)?)))
}
