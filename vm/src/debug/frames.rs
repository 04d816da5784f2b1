//! Reading and writing the locals of a thread that stands still.

use pirn::vm::Guest;

use crate::prelude::*;
use crate::thread::{Activation, CARRIER_CLASS, State};

/// Whether it is a carrier's call of the scheduler, which agents do not see.
#[inline]
pub(crate) fn is_transition(frame: &Activation) -> bool {
    frame.method().is_native() && frame.method().holder().name == CARRIER_CLASS
}

pub(crate) fn holds_reference(thread: &State, depth: u32, slot: u16) -> bool {
    let frame = thread.stack.frame(depth);
    frame.code().is_some_and(|code| {
        code.references_at(frame.at)
            .any(|found| found == u32::from(slot))
    })
}

/// The address of a value in a frame. A method that the VM implements has only its arguments, and
/// `None` for any other local.
fn address(thread: &State, depth: u32, slot: u16, slots: usize) -> Option<*mut u32> {
    let frame = thread.stack.frame(depth);
    let fits = usize::from(slot) + slots <= frame.code()?.slots.into();
    fits.then(|| thread.stack.slot(frame.base + u32::from(slot)))
}

/// The bits of a local. A reference is good only until the next collection.
pub(crate) fn read_local(thread: &State, depth: u32, slot: u16, kind: Kind) -> u64 {
    // SAFETY: the address is within the frame.
    address(thread, depth, slot, kind.slots()).map_or(0, |place| unsafe {
        if kind.slots() == 2 {
            place.cast::<u64>().read_unaligned()
        } else {
            place.read().into()
        }
    })
}

/// A write that would turn a reference into anything else is left undone.
pub(crate) fn write_local(
    thread: &JavaThread,
    other: &Guest<State>,
    depth: u32,
    slot: u16,
    value: Value,
) {
    let slots = if matches!(value, Value::Long(_) | Value::Double(_)) {
        2
    } else {
        1
    };
    thread.inspect(other, "SetLocal", |state| {
        if depth > state.stack.depth() {
            return;
        }
        // Plain code may not have pushed the old value yet, though its bytecode has.
        state.stack.add_probes(depth);
        let is_safe = matches!(value, Value::Ref(_))
            || !(slot..slot + slots).any(|slot| holds_reference(state, depth, slot));
        if let Some(place) = address(state, depth, slot, slots.into()).filter(|_| is_safe) {
            // SAFETY: the address is within the frame, and no collection is under way.
            unsafe { value.write(place) };
            other.touch();
        }
    });
}
