//! Reading and writing the locals of a thread that stands still.

use pirn::vm::Guest;

use crate::compiler::{self, NoRoom};
use crate::prelude::*;
use crate::thread::{Activation, CARRIER_CLASS, CompiledFrame, State};

/// Whether it is a carrier's call of the scheduler, which agents do not see.
#[inline]
pub(crate) fn is_transition(frame: &Activation) -> bool {
    frame.method().is_native() && frame.method().holder().name == CARRIER_CLASS
}

pub(crate) fn holds_reference(frame: &Activation, slot: u16) -> bool {
    frame
        .code
        .references_at(frame.at)
        .any(|found| found == u32::from(slot))
}

/// The object in a slot, which is good only until the next collection. Bits that are no reference may
/// be left over in a slot that is out of use.
pub(crate) fn read_reference(thread: &State, frame: &Activation, slot: u16) -> Option<Obj> {
    let bits = holds_reference(frame, slot).then(|| thread.read_slots(frame, slot, 1))?;
    Obj::from_bits(bits as u32)
}

/// The method in progress at `depth`, if there is one.
pub(crate) fn frame_at(thread: &State, depth: u32) -> Option<Activation> {
    thread
        .stack
        .activations_from(depth)
        .next()
        .filter(|frame| frame.depth == depth)
}

/// A write that would turn a reference into anything else is left undone.
pub(crate) fn write_local(
    thread: &JavaThread,
    other: &Guest<State>,
    depth: u32,
    slot: u16,
    value: Value,
) -> Result<(), NoRoom> {
    let count = if matches!(value, Value::Long(_) | Value::Double(_)) {
        2
    } else {
        1
    };
    let is_wanted = |frame: &CompiledFrame| frame.level_of(depth).is_some();
    compiler::inspect_rebuilt(thread, other, "SetLocal", is_wanted, |state| {
        let Some(frame) = frame_at(state, depth) else {
            return;
        };
        let fits = u32::from(slot) + u32::from(count) <= frame.code.slots.into();
        if !fits
            || !matches!(value, Value::Ref(_))
                && (slot..slot + count).any(|slot| holds_reference(&frame, slot))
        {
            return;
        }
        state.with_interpreted(&frame, |stack, depth| {
            // Plain code may not have pushed the old value yet, though its bytecode has.
            stack.add_probes(depth);
            // SAFETY: the slots are the frame's, and no collection is under way.
            unsafe { value.write(stack.slot(stack.frame(depth).base + u32::from(slot))) };
        });
        other.touch();
    })
}
