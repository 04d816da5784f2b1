//! `Object`, `String` and `System.arraycopy`.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::fence;
use std::time::Duration;

use super::{Bindings, Declined, leaf, native};
use crate::object::racing;
use crate::object::{Array, ELEMENTS_OFFSET, size_shift};
use crate::prelude::*;

pub(super) const NATIVES: &[Bindings] = &[
    (
        "java/lang/Object",
        &[
            leaf!("getClass", |_: &JavaThread, this: Obj| this.class()),
            leaf!("hashCode", |thread: &JavaThread, this: Obj| this
                .identity_hash(thread)),
            native!("clone", clone),
            native!("notify", |thread: &JavaThread, this: Obj| thread
                .notify_or_throw(this, false)),
            native!("notifyAll", |thread: &JavaThread, this: Obj| thread
                .notify_or_throw(this, true)),
            leaf!("notify", |thread: &JavaThread, this: Obj| thread
                .monitor_notify(this, false)
                .or(Err(Declined))),
            leaf!("notifyAll", |thread: &JavaThread, this: Obj| thread
                .monitor_notify(this, true)
                .or(Err(Declined))),
            native!("wait0", |thread: &JavaThread, this: Obj, millis: i64| {
                thread.monitor_wait(
                    this,
                    (millis > 0).then(|| Duration::from_millis(millis as u64)),
                )
            }),
        ],
    ),
    ("java/lang/String", &[native!("intern", string::intern)]),
    (
        "java/lang/System",
        &[
            leaf!(
                "identityHashCode",
                |thread: &JavaThread, object: Option<Obj>| object
                    .map_or(0, |object| object.identity_hash(thread))
            ),
            leaf!("arraycopy", copy_unchecked_elements),
            native!("arraycopy", copy),
        ],
    ),
];

static CLONEABLE: KnownClass = KnownClass::new("java/lang/Cloneable");

fn clone(thread: &JavaThread, this: Ref) -> Result<Ref> {
    if !this.is_instance_of(CLONEABLE.get()) || this.class().is_reference() {
        return Err(thread.throw(Exception::CloneNotSupported, this.class()));
    }
    thread.copy_of(this)
}

fn fits(array: impl Object, start: i32, count: i32) -> bool {
    start >= 0 && count >= 0 && start as usize + count as usize <= array.length()
}

/// Copies where no element needs a check of its class.
#[inline]
fn copy_unchecked_elements(
    thread: &JavaThread,
    from: Obj,
    start: i32,
    to: Obj,
    at: i32,
    count: i32,
) -> Result<(), Declined> {
    let kind = to.class().element_kind.ok_or(Declined)?;
    if !(from.is_instance_of(to.class()) && fits(from, start, count) && fits(to, at, count)) {
        return Err(Declined);
    }
    let (shift, count) = (size_shift(kind), count as usize);
    let element = |array: Obj, index: i32| array.at(ELEMENTS_OFFSET + ((index as usize) << shift));
    let (source, target) = (element(from, start), element(to, at));
    // SAFETY: both ranges are within arrays of one kind.
    unsafe {
        if kind != Kind::Reference {
            racing::copy(source, target, count << shift);
            return Ok(());
        }
        // `memmove` might tear a reference, which a racing thread would then follow.
        let slot =
            |first: *mut u8, index: usize| AtomicU32::from_ptr(first.cast::<u32>().add(index));
        let copy =
            |index: usize| slot(target, index).store(slot(source, index).load(Relaxed), Relaxed);
        fence(Release);
        if target < source {
            (0..count).for_each(copy)
        } else {
            (0..count).rev().for_each(copy)
        }
        to.note_element_stores(thread, target.addr() - to.address().addr(), count);
    }
    Ok(())
}

fn copy(thread: &JavaThread, from: Ref, start: i32, to: Ref, at: i32, count: i32) -> Result {
    if copy_unchecked_elements(thread, from.obj(), start, to.obj(), at, count).is_ok() {
        return Ok(());
    }
    let refuse = |exception: Exception, cause: String| {
        Err(thread.throw(exception, format_args!("arraycopy: {cause}")))
    };
    let (source, target) = (from.class(), to.class());
    let (Some(given), Some(wanted)) = (source.component(), target.component()) else {
        let (role, class) = if source.component().is_none() {
            ("source", source)
        } else {
            ("destination", target)
        };
        return refuse(
            Exception::ArrayStore,
            format!("{role} type {class} is not an array"),
        );
    };
    let sort = |component: &Class| {
        if component.kind() == Kind::Reference {
            "object array"
        } else {
            component.kind().name()
        }
    };
    if given.kind() != wanted.kind() {
        return refuse(
            Exception::ArrayStore,
            format!(
                "type mismatch: can not copy {}[] into {}[]",
                sort(given),
                sort(wanted)
            ),
        );
    }
    let bounds = |index: &str, value: i64, array: Ref| {
        format!(
            "{index} index {value} out of bounds for {}[{}]",
            sort(given),
            array.length()
        )
    };
    let mistake = match () {
        () if start < 0 => Some(bounds("source", start.into(), from)),
        () if at < 0 => Some(bounds("destination", at.into(), to)),
        () if count < 0 => Some(format!("length {count} is negative")),
        () if !fits(from, start, count) => Some(bounds(
            "last source",
            i64::from(start) + i64::from(count),
            from,
        )),
        () if !fits(to, at, count) => Some(bounds(
            "last destination",
            i64::from(at) + i64::from(count),
            to,
        )),
        () => None,
    };
    if let Some(mistake) = mistake {
        return refuse(Exception::ArrayIndexOutOfBounds, mistake);
    }
    for index in 0..count as usize {
        let element = Obj::from_bits(from.get(start as usize + index));
        if element.is_some_and(|element| !element.is_instance_of(wanted)) {
            let cause = if wanted.is_subtype_of(given) {
                format!(
                    "element type mismatch: can not cast one of the elements of {given}[] to the type of the destination array, {wanted}"
                )
            } else {
                format!("type mismatch: can not copy {given}[] into {wanted}[]")
            };
            return refuse(Exception::ArrayStore, cause);
        }
        to.set_element(thread, at as usize + index, element);
    }
    Ok(())
}
