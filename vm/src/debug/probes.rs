//! Breakpoints, steps, calls and field accesses: what happens when a probe stops a thread.

use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use pirn::vm::Guest;
use pirn_classfile::Instruction as Bytecode;

use super::attention::NEWCOMERS;
use super::{Reason, obey};
use crate::code::{self, Probe};
use crate::compiler;
use crate::jvmti::events;
use crate::prelude::*;
use crate::thread::{Activation, Frame, OtherThread, State, WORLD};

/// The threads that every probe stops.
#[derive(Clone, Copy)]
pub(crate) enum Probing<'a> {
    None,
    Threads(&'a [OtherThread]),
    All,
}

/// The last setting, where `None` is all threads.
static PROBED: Mutex<Option<Vec<OtherThread>>> = Mutex::new(Some(Vec::new()));

pub(super) fn add_probes(guest: &Guest<State>, is_wanted: impl Fn(&Activation) -> bool) {
    for frame in guest
        .stack
        .activations()
        .filter(|frame| !frame.code.is_probed && is_wanted(frame))
    {
        match frame.compiled {
            // It gets them when it is unpacked.
            Some(compiled) => guest.stack.flag(compiled.depth, Frame::DOOMED),
            None => guest.stack.add_probes(frame.depth),
        }
    }
}

/// Replaces a method's breakpoints, in the calls that are in progress too.
pub(crate) fn set_breakpoints(thread: &JavaThread, method: &'static Method, bcis: &[u16]) {
    // A method that cannot be translated never runs.
    let Ok(code) = method
        .plain_code(thread)
        .inspect_err(|Thrown| _ = thread.exception.take())
    else {
        return;
    };
    thread.outside_regardless(|| {
        let stopped = WORLD.stop("SetBreakpoints");
        code.set_breakpoints(bcis);
        if !bcis.is_empty() {
            stopped.for_each_guest(|guest| add_probes(guest, |frame| frame.method() == method));
            compiler::discard_code_of(stopped, method);
        }
    });
}

pub(crate) fn set_watched(field: &'static Field, access: bool, modification: bool) {
    field
        .watched
        .iter()
        .zip([access, modification])
        .for_each(|(flag, is_on)| flag.store(is_on, Relaxed));
}

/// While any thread is probed, all call probed code, which is some three times slower.
pub(crate) fn set_probing(thread: &JavaThread, probing: Probing<'_>) {
    let wanted = match probing {
        Probing::None => Some(Vec::new()),
        Probing::Threads(threads) => Some(threads.to_vec()),
        Probing::All => None,
    };
    thread.outside_regardless(|| {
        let stopped = WORLD.stop("SetProbing");
        let mark = |threads: &Option<Vec<OtherThread>>, is_probed: bool| {
            let mark_one = |guest: &Guest<State>| {
                guest.attention.set(Reason::Probed, is_probed);
                add_probes(guest, |_| is_probed);
            };
            match threads {
                Some(threads) => threads.iter().for_each(|guest| mark_one(guest)),
                None => stopped.for_each_guest(mark_one),
            }
        };
        let mut probed = PROBED.lock();
        mark(&probed, false);
        mark(&wanted, true);
        NEWCOMERS
            .iter()
            .for_each(|newcomers| _ = newcomers.set(Reason::Probed, wanted.is_none()));
        code::set_all_probed(wanted.as_ref().is_none_or(|threads| !threads.is_empty()));
        *probed = wanted;
    });
}

/// Whether an event is wanted, and how to post it.
type Report<'a> = (&'a dyn Fn() -> bool, &'a dyn Fn());

/// Reports what the youngest frame, which is at a probe, is about to do, and moves it on.
pub(crate) fn probe(thread: &JavaThread) -> Result {
    let (stack, frame) = (
        &thread.stack,
        thread.stack.activations().next().expect("it is at a probe"),
    );
    let (method, bci, at) = (frame.method(), frame.bci, stack.youngest().at);
    // SAFETY: code is never freed.
    let instruction = unsafe { &*at };
    let is_probed = || thread.attention.has(Reason::Probed);
    // A callback may change what is wanted, or leave an order that ends the instruction.
    let reports: &[Report<'_>] = match Probe::of(instruction) {
        Probe::Entry => &[(&is_probed, &|| events::method_entry(thread, method))],
        Probe::NativeExit => &[(&is_probed, &|| report_exit(thread, &frame, 0))],
        Probe::Bytecode => &[
            (&is_probed, &|| events::step(thread, method, bci)),
            (&|| instruction.data() != 0, &|| {
                events::breakpoint(thread, method, bci)
            }),
            (&is_probed, &|| report_bytecode(thread, &frame)),
        ],
    };
    for (_, report) in reports.iter().filter(|(is_wanted, _)| is_wanted()) {
        report();
        if let Some(outcome) = thread.attention.has_order().then(|| obey(thread)).flatten() {
            return outcome;
        }
    }
    // SAFETY: a probe does nothing, and is never last.
    unsafe { stack.move_youngest(at.add(1)) };
    Ok(())
}

fn read(thread: &JavaThread, frame: &Activation, slot: u16, kind: Kind) -> Value {
    // SAFETY: the callers name the slot in which verified code has put such a value.
    unsafe {
        Value::read(
            thread,
            kind,
            thread.stack.slot(frame.base + u32::from(slot)),
        )
    }
}

fn report_exit(thread: &JavaThread, frame: &Activation, slot: u16) {
    events::method_exit(
        thread,
        frame.method(),
        Some(read(thread, frame, slot, frame.code.result)),
    );
}

fn report_bytecode(thread: &JavaThread, frame: &Activation) {
    let (method, bci) = (frame.method(), frame.bci);
    let top = frame.code.site_at(thread.stack.youngest().at).top;
    let bytes = method.bytecode().expect("it is at a bytecode").bytes;
    let (index, is_write) = match Bytecode::decode(bytes, bci.into())
        .expect("it has been verified")
        .0
    {
        Bytecode::Return(kind) => return report_exit(thread, frame, top - kind.slots() as u16),
        Bytecode::GetField(index) | Bytecode::GetStatic(index) => (index, false),
        Bytecode::PutField(index) | Bytecode::PutStatic(index) => (index, true),
        _ => return,
    };
    // If it cannot be resolved, the instruction itself will say so.
    let resolved = method
        .holder()
        .resolve_field(thread, index)
        .inspect_err(|Thrown| _ = thread.exception.take());
    let Some(field) = resolved.ok().filter(|field| field.is_watched(is_write)) else {
        return;
    };
    let value_slot = top
        - if is_write {
            field.kind.slots() as u16
        } else {
            0
        };
    // The bytecode may be about to fail for taking a static field for another, or the reverse.
    let has_object = value_slot > 0 && super::holds_reference(frame, value_slot - 1);
    let object = (!field.is_static() && has_object)
        .then(|| read(thread, frame, value_slot - 1, Kind::Reference).reference())
        .flatten();
    match (field.is_static() || object.is_some(), is_write) {
        (false, _) => {}
        (true, false) => events::field_access(thread, method, bci, field, object),
        (true, true) => events::field_modification(
            thread,
            method,
            bci,
            field,
            object,
            read(thread, frame, value_slot, field.kind),
        ),
    }
}
