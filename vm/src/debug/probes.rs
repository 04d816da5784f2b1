//! Breakpoints, steps, calls and field accesses: what happens when a probe stops a thread.

use pirn_classfile::Instruction as Bytecode;
use pirn_jvmti::host::Probes;

use super::requests::is_any_field_watched;
use super::{WAY_BACK, needs_probes_at, obey};
use crate::code::{Instruction, Mark, Probe};
use crate::jvmti::events;
use crate::prelude::*;
use crate::thread::Activation;

/// A thread that has either reports the frames that end.
pub(super) const EXITS: Probes = Probes::EXITS.union(Probes::MARKED_EXITS);

/// Whether an event is wanted, and how to post it.
type Report<'a> = (&'a dyn Fn() -> bool, &'a dyn Fn());

/// Reports what the youngest frame, which is at a probe, is about to do, and moves it on.
pub(crate) fn probe(thread: &JavaThread) -> Result {
    let (stack, frame) = (
        &thread.stack,
        thread.stack.activations().next().expect("it is at a probe"),
    );
    let (method, bci, at) = (frame.method(), frame.bci, stack.youngest().at);
    // SAFETY: its frame keeps the code alive.
    let instruction = unsafe { &*at };
    let is_due = |probes: Probes| thread.attention.has_any(probes & instruction.served());
    // A callback may change what is wanted, or leave an order that ends the instruction.
    let reports: &[Report<'_>] = match Probe::of(instruction) {
        Probe::Entry => &[(&|| is_due(Probes::ENTRIES), &|| {
            events::method_entry(thread, method)
        })],
        Probe::NativeExit => &[(&|| is_due(EXITS), &|| report_exit(thread, &frame, 0))],
        Probe::Bytecode => &[
            (&|| is_due(Probes::STEPS), &|| {
                events::step(thread, method, bci)
            }),
            (&|| instruction.has_mark(Mark::Breakpoint), &|| {
                events::breakpoint(thread, method, bci)
            }),
            (&|| instruction.has_mark(Mark::Field), &|| {
                report_field(thread, &frame, instruction)
            }),
            (&|| is_due(EXITS), &|| {
                let top = frame.code.site_at(at).top;
                report_exit(thread, &frame, top - frame.code.result.slots() as u16)
            }),
        ],
    };
    for (_, report) in reports.iter().filter(|(is_wanted, _)| is_wanted()) {
        report();
        if let Some(outcome) = thread.attention.has_order().then(|| obey(thread)).flatten() {
            return outcome;
        }
    }
    let plain = method.entry.plain().expect("probed code is made from it");
    if instruction.b & u16::from(WAY_BACK) != 0
        && !plain.needs_probes()
        && !needs_probes_at(thread, frame.depth)
    {
        // SAFETY: it is at a probe that begins a loop of that code's twin.
        unsafe { stack.remove_probes(plain) };
        return Ok(());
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

/// The bytecode that a frame is at.
pub(super) fn bytecode_of(frame: &Activation) -> Option<Bytecode<'static>> {
    let bytes = frame.method().bytecode()?.bytes;
    Some(Bytecode::decode(bytes, frame.bci.into())?.0)
}

/// A probe whose field nobody watches stops no thread again until there is a new watch.
fn report_field(thread: &JavaThread, frame: &Activation, probe: &'static Instruction) {
    if !is_any_field_watched() {
        return probe.unmark_field(is_any_field_watched);
    }
    let (method, bci, top) = (frame.method(), frame.bci, frame.code.site_at(probe).top);
    let (index, is_write) = match bytecode_of(frame) {
        Some(Bytecode::GetField(index) | Bytecode::GetStatic(index)) => (index, false),
        Some(Bytecode::PutField(index) | Bytecode::PutStatic(index)) => (index, true),
        _ => unreachable!("no other bytecode has the mark"),
    };
    // If it cannot be resolved, the instruction itself will say so.
    let Ok(field) = thread.sheltered(|| method.holder().resolve_field(thread, index)) else {
        return;
    };
    if !field.is_watched(is_write) {
        return probe.unmark_field(|| field.is_watched(is_write));
    }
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
