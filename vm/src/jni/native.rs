//! Calling a native method's C function.

use std::ffi::c_void;
use std::ptr;
use std::sync::LazyLock;

use libffi::middle::{Cif, Type};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::entry::resolve;
use super::env::Env;
use super::link;
use crate::object::bits_of;
use crate::prelude::*;

/// A call with more C arguments than this allocates.
const USUAL_ARGUMENTS: usize = 16;

pub(super) type Function = unsafe extern "C" fn();

/// A C function, with all that a call needs to know of its signature.
pub(super) struct Prepared {
    function: Function,
    interface: Cif,
    /// The receiver's too.
    arguments: Box<[Kind]>,
    result: Kind,
}

// SAFETY: libffi only reads an interface once it has prepared it.
unsafe impl Sync for Prepared {}

impl Prepared {
    /// Each is made once and kept, since a call may be under way when its method is bound anew.
    pub(super) fn of(function: Function, method: &Method) -> &'static Self {
        type Key = (usize, Box<[u8]>, bool);
        static MADE: LazyLock<Mutex<FxHashMap<Key, &Prepared>>> = LazyLock::new(Mutex::default);
        let key = (
            function as usize,
            method.descriptor.0.into(),
            method.is_static(),
        );
        MADE.lock().entry(key).or_insert_with(|| {
            let (arguments, result) = (
                method.argument_kinds().collect::<Box<_>>(),
                method.result_kind(),
            );
            let mut types = vec![Type::pointer(); if method.is_static() { 2 } else { 1 }];
            types.extend(arguments.iter().copied().map(c_type));
            Box::leak(Box::new(Self {
                function,
                interface: Cif::new(types, c_type(result)),
                arguments,
                result,
            }))
        })
    }

    /// # Safety
    ///
    /// Each word holds an argument in its low bytes, and they are what the function expects.
    #[inline]
    unsafe fn call(&self, words: &mut [u64]) -> u64 {
        let mut places: SmallVec<[*mut c_void; USUAL_ARGUMENTS]> = words
            .iter_mut()
            .map(|word| ptr::from_mut(word).cast())
            .collect();
        let mut result = 0u64;
        // SAFETY: the caller's promise. No result is larger than a word.
        unsafe {
            libffi::raw::ffi_call(
                self.interface.as_raw_ptr(),
                Some(self.function),
                (&raw mut result).cast(),
                places.as_mut_ptr(),
            )
        };
        result
    }
}

fn c_type(kind: Kind) -> Type {
    match kind {
        Kind::Boolean => Type::u8(),
        Kind::Byte => Type::i8(),
        Kind::Char => Type::u16(),
        Kind::Short => Type::i16(),
        Kind::Int => Type::i32(),
        Kind::Long => Type::i64(),
        Kind::Float => Type::f32(),
        Kind::Double => Type::f64(),
        Kind::Reference => Type::pointer(),
        Kind::Void => Type::void(),
    }
}

/// The body of a native method that the VM has no binding for. Its frame is the youngest.
pub(crate) fn call_native(thread: &JavaThread, method: &'static Method) -> Result {
    crate::explore::check_native(thread, method);
    let (prepared, env) = (link::function_of(thread, method)?, Env::of(thread));
    let outer_frames = env.begin_frame(false);
    let mut words = SmallVec::<[u64; USUAL_ARGUMENTS]>::new();
    words.push(env.as_raw().expose_provenance() as u64);
    if method.is_static() {
        words.push(c_word(thread.local(method.holder().mirror()).into()));
    }
    let mut slots = thread.stack.youngest_slots();
    for &kind in &prepared.arguments {
        // SAFETY: the frame begins with the method's arguments.
        words.push(c_word(unsafe { Value::read(thread, kind, slots) }));
        slots = slots.wrapping_add(kind.slots());
    }
    // SAFETY: the closure owns the words, and each handle among them is in the thread's own data.
    let word = unsafe { env.call_out(move || prepared.call(&mut words)) };
    if thread.pending_exception().is_some() {
        env.end_frames(outer_frames);
        return Err(Thrown);
    }
    let bits = match prepared.result {
        Kind::Boolean => (word as u8 != 0).into(),
        Kind::Reference => {
            // SAFETY: JNI's contract.
            bits_of(unsafe { resolve(ptr::with_exposed_provenance_mut(word as usize)) }).into()
        }
        _ => word,
    };
    env.end_frames(outer_frames);
    // SAFETY: a frame has room for its result.
    unsafe { Value::from_bits(thread, prepared.result, bits).write(thread.stack.youngest_slots()) };
    Ok(())
}

#[inline(always)]
fn c_word(value: Value) -> u64 {
    match value {
        Value::Ref(Some(object)) => object.slot().expose_provenance() as u64,
        _ => value.bits(),
    }
}
