//! What compiled code calls when a fast path will not do. Each is the interpreter's own step, in the
//! C calling convention.
//!
//! Those that take a [`Frame`] are called at a site, and may collect, park or throw.

use std::slice;
use std::sync::atomic::{AtomicPtr, AtomicU8};

use pirn::vm::inline_locks;

use super::calls::{give_back, publish};
use super::tables;
use crate::invoke::Chooser;
use crate::natives::{self, Body};
use crate::prelude::*;
use crate::thread::{self, Frame, Slot};

#[inline(always)]
fn at_site(
    thread: &JavaThread,
    frame: *mut Frame,
    outgoing: *mut Slot,
    action: impl FnOnce() -> Result<u64>,
) -> u64 {
    let first = publish(thread, frame, outgoing);
    give_back(thread, first, thread.scope(action))
}

/// Compiled code has a reference as its address.
fn object_at(address: u64) -> Obj {
    Obj::from_bits((address >> 3) as u32).expect("the code has tested for null")
}

pub(super) extern "C" fn poll(thread: &JavaThread, frame: *mut Frame, outgoing: *mut Slot) -> u64 {
    at_site(thread, frame, outgoing, || {
        thread.poll();
        Ok(0)
    })
}

/// `length` is not negative, and is ignored unless the class is an array's.
pub(super) extern "C" fn allocate(
    thread: &JavaThread,
    frame: *mut Frame,
    outgoing: *mut Slot,
    class: &'static Class,
    length: usize,
) -> u64 {
    at_site(thread, frame, outgoing, || {
        // The frame may have no other use for the class.
        let _class = class.owner.lease();
        let object = match class.element_kind {
            Some(_) => thread.new_array(class, length),
            None => thread.new_blank(class),
        };
        Ok(object?.obj().bits().into())
    })
}

/// # Safety
///
/// The outgoing slots hold `count` lengths.
pub(super) unsafe extern "C" fn allocate_nested(
    thread: &JavaThread,
    frame: *mut Frame,
    outgoing: *mut Slot,
    class: &'static Class,
    count: usize,
) -> u64 {
    // SAFETY: the caller's promise.
    let lengths = unsafe { slice::from_raw_parts(outgoing.cast::<i32>(), count) }.to_vec();
    at_site(thread, frame, outgoing, || {
        Ok(thread
            .new_nested_arrays(class, &lengths)?
            .obj()
            .bits()
            .into())
    })
}

pub(super) extern "C" fn lock(
    thread: &JavaThread,
    frame: *mut Frame,
    outgoing: *mut Slot,
    object: u64,
) -> u64 {
    at_site(thread, frame, outgoing, || {
        // A key costs a thread more at its end than these entries do.
        const ENTRIES_BEFORE_A_KEY: u8 = 8;
        let own = &thread.compiled;
        match own.slow_entries.get() {
            ENTRIES_BEFORE_A_KEY => {
                (own.lock_key).set(inline_locks::key(&thread.locker, thread::is_biasing()))
            }
            count => own.slow_entries.set(count + 1),
        }
        thread.monitor_enter(object_at(object), thread.stack.depth());
        // Later sites list the entry. This one does not, so a frame that leaves here needs the record.
        if thread.stack.youngest().code & Frame::DOOMED == 0 {
            thread.held.borrow_mut().pop();
        }
        Ok(0)
    })
}

pub(super) extern "C" fn unlock(thread: &JavaThread, object: u64) {
    thread.exit_word(object_at(object));
}

/// The write barrier, for a store at `offset`.
pub(super) extern "C" fn remember(thread: &JavaThread, object: u64, offset: i64) {
    natives::note_store(thread, object_at(object), offset);
}

pub(super) extern "C" fn test_subtype(
    _: &JavaThread,
    shape: u64,
    class: &'static Class,
    table: &tables::Table<AtomicU8>,
) -> u64 {
    table.learn(shape as u32, class).into()
}

pub(super) extern "C" fn test_element(_: &JavaThread, array_shape: u64, shape: u64) -> u64 {
    tables::learn_element(array_shape as u32, shape as u32).into()
}

pub(super) extern "C" fn mirror(_: &JavaThread, shape: u64) -> u64 {
    tables::learn_mirror(shape as u32).bits().into()
}

/// Null if only the interpreter can say, since it may have to load classes or throw.
pub(super) extern "C" fn select(
    _: &JavaThread,
    shape: u64,
    method: &'static Method,
    table: &tables::Table<AtomicPtr<Method>>,
) -> Option<&'static Method> {
    table.learn(shape as u32, method)
}

/// Null likewise.
///
/// # Safety
///
/// The slots are the arguments of a call that was linked to `chooser`.
pub(super) unsafe extern "C" fn choose(
    _: &JavaThread,
    arguments: *const Slot,
    chooser: &Chooser,
    count: usize,
) -> Option<&'static Method> {
    // SAFETY: the caller's promise.
    let method = unsafe { chooser.choose_quickly(slice::from_raw_parts(arguments, count)) };
    method.ok().map(tables::callable)
}

/// Returns zero if the leaf has declined.
///
/// # Safety
///
/// `body` is a leaf, and the slots are the arguments of the method that it fits.
pub(super) unsafe extern "C" fn call_leaf(
    thread: &JavaThread,
    arguments: *mut Slot,
    body: *const (),
) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { std::mem::transmute::<*const (), Body>(body)(thread, arguments) }
        .is_ok()
        .into()
}
