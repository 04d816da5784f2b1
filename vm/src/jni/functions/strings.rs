//! Strings. C always gets a copy.

use std::ffi::c_char;

use jni_sys::{jboolean, jchar, jsize, jstring};
use pirn_classfile::encode_modified_utf8;

use super::{c_slice, copy_for_c, no_room_for_copy};
use crate::jni::entry::Text;
use crate::prelude::*;

pub(super) fn new(thread: &JavaThread, units: *const jchar, length: jsize) -> Result<Ref> {
    // SAFETY: JNI's contract.
    string::from_utf16(thread, unsafe {
        c_slice(units, thread.check_length(length)?)
    })
}

pub(super) fn new_utf(thread: &JavaThread, text: Option<Text>) -> Result<Option<Ref>> {
    text.map(|text| string::from_name(thread, text)).transpose()
}

/// A length that is too great is cut short, at the end of a character.
pub(super) fn utf_length(_: &JavaThread, text: Obj) -> jsize {
    let bytes = string::to_modified_utf8(text);
    let is_boundary = |&length: &usize| bytes.get(length).is_none_or(|next| next & 0xC0 != 0x80);
    (0..=bytes.len().min(jsize::MAX as usize - 1))
        .rfind(is_boundary)
        .unwrap_or(0) as jsize
}

pub(super) fn chars(
    thread: &JavaThread,
    text: Obj,
    is_copy: *mut jboolean,
) -> Result<*const jchar> {
    let copy = copy_for_c(&string::to_utf16(text), is_copy);
    Ok(copy.ok_or_else(|| no_room_for_copy(thread))?.cast_const())
}

pub(super) fn utf_chars(
    thread: &JavaThread,
    text: Obj,
    is_copy: *mut jboolean,
) -> Result<*const c_char> {
    let copy = copy_for_c(&string::to_modified_utf8(text), is_copy);
    Ok(copy
        .ok_or_else(|| no_room_for_copy(thread))?
        .cast_const()
        .cast())
}

pub(super) fn release<T>(_: &JavaThread, _: jstring, copy: *const T) {
    // SAFETY: by JNI's contract it is null or from `copy_for_c`.
    unsafe { libc::free(copy.cast_mut().cast()) };
}

fn units_of(thread: &JavaThread, text: Obj, start: jsize, length: jsize) -> Result<Vec<u16>> {
    if start < 0 || length < 0 || start as usize + length as usize > string::length(text) {
        return Err(thread.throw_plain(Exception::StringIndexOutOfBounds));
    }
    Ok(string::part_to_utf16(
        text,
        start as usize..start as usize + length as usize,
    ))
}

pub(super) fn region(
    thread: &JavaThread,
    text: Obj,
    start: jsize,
    length: jsize,
    out: *mut jchar,
) -> Result {
    let units = units_of(thread, text, start, length)?;
    // SAFETY: JNI's contract.
    unsafe { out.copy_from_nonoverlapping(units.as_ptr(), units.len()) };
    Ok(())
}

/// Ends the text with a zero, as the JDK's libraries expect.
pub(super) fn utf_region(
    thread: &JavaThread,
    text: Obj,
    start: jsize,
    length: jsize,
    out: *mut c_char,
) -> Result {
    let mut bytes = encode_modified_utf8(units_of(thread, text, start, length)?);
    bytes.push(0);
    if !out.is_null() {
        // SAFETY: JNI's contract.
        unsafe { out.copy_from_nonoverlapping(bytes.as_ptr().cast(), bytes.len()) };
    }
    Ok(())
}
