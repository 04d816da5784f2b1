//! The machine code that stands between Rust and compiled functions.

use std::sync::OnceLock;

use cranelift_codegen::ir::{InstBuilder, Value as Word, types};
use cranelift_codegen::isa::CallConv;

use super::backend::{Backend, Convention};
use super::lower::{Assembler, Offsets};
use super::{calls, install};
use crate::prelude::*;
use crate::thread::{Frame, Slot};

/// That of a compiled function, which `calls` describes.
pub(super) const JAVA: Convention = Convention {
    registers: CallConv::Tail,
    parameters: 3,
    results: 3,
};

/// That of [`Stubs::slow_path`]: a function, and four arguments for it.
pub(super) const SLOW_PATH: Convention = Convention {
    registers: CallConv::PreserveAll,
    parameters: 5,
    results: 0,
};

type Enter = unsafe extern "C" fn(&JavaThread, *const u8, *mut Frame, *mut Slot, &Method) -> u64;

pub(super) struct Stubs {
    /// Calls a compiled function, and leaves the frame and the slots that it returns in the thread.
    pub(super) enter: Enter,
    /// [`calls::interpret`], as a compiled function.
    pub(super) interpret: &'static [u8],
    /// [`calls::leave`], likewise.
    pub(super) leave: &'static [u8],
    /// [`calls::unwind`], likewise.
    pub(super) unwind: &'static [u8],
    /// Calls a function with the thread before its arguments, and leaves the result in the thread. It
    /// keeps every register, so a rare call costs the code around it nothing.
    pub(super) slow_path: &'static [u8],
    all: [(&'static str, &'static [u8]); 5],
}

static STUBS: OnceLock<Stubs> = OnceLock::new();

#[inline(always)]
pub(super) fn get() -> &'static Stubs {
    STUBS.get().expect("they are made before any other code")
}

/// The name and the code of each, once there are any.
pub(crate) fn stub_code() -> Vec<(&'static str, &'static [u8])> {
    STUBS
        .get()
        .map_or_else(Vec::new, |stubs| stubs.all.to_vec())
}

pub(super) fn make(backend: &mut Backend, offsets: Offsets) {
    let mut assemble =
        |convention: Convention, body: &dyn Fn(&mut Assembler<'_>, &[Word]) -> Vec<Word>| {
            let (mut out, parameters) = Assembler::new(backend.begin(convention), offsets);
            let results = body(&mut out, &parameters);
            out.ins().return_(&results);
            backend.finish(Owner::default()).expect("a stub is small")
        };
    let enter = assemble(Convention::of_c(5), &|out, parameters| {
        let outer = out.thread();
        out.ins().set_pinned_reg(parameters[0]);
        let results = out.call(JAVA, parameters[1], &parameters[2..]);
        out.store_in_thread(offsets.frame, results[1]);
        out.store_in_thread(offsets.slots, results[2]);
        out.ins().set_pinned_reg(outer);
        vec![results[0]]
    });
    let functions = [
        calls::interpret as *const (),
        calls::leave as _,
        calls::unwind as _,
    ];
    let [interpret, leave, unwind] = functions.map(|function| {
        assemble(JAVA, &|out, parameters| {
            let function = out.address(function);
            let result = out.call_with_thread(function, parameters);
            let [frame, slots] = [offsets.frame, offsets.slots]
                .map(|offset| out.load_from_thread(types::I64, offset));
            vec![result, frame, slots]
        })
    });
    let slow_path = assemble(SLOW_PATH, &|out, parameters| {
        let result = out.call_with_thread(parameters[0], &parameters[1..]);
        out.store_in_thread(offsets.result, result);
        Vec::new()
    });
    let all = [
        ("enter stub", enter),
        ("interpret stub", interpret),
        ("leave stub", leave),
        ("unwind stub", unwind),
        ("slow path stub", slow_path),
    ];
    all.iter()
        .for_each(|(name, code)| install::map_for_perf(code, name));
    // SAFETY: it was compiled with this signature.
    let enter = unsafe { std::mem::transmute::<*const u8, Enter>(enter.as_ptr()) };
    STUBS.get_or_init(|| Stubs {
        enter,
        interpret,
        leave,
        unwind,
        slow_path,
        all,
    });
}
