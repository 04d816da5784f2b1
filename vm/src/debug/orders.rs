//! Popping a frame, returning early, and throwing from afar. Each is left as an order, which the
//! thread obeys the next time that it traps.

use pirn::vm::Guest;

use super::probes::add_probes;
use super::{Reason, holds_reference};
use crate::jvmti::events;
use crate::prelude::*;
use crate::thread::{self, State};

pub(super) enum Order {
    /// Each has the depth of the frame that was the youngest.
    PopFrame(u32),
    Return(u32, Carried),
    Throw(Global),
}

/// A value that outlives the call that was given it.
pub(super) enum Carried {
    Bits(u64),
    Object(Global),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    Opaque,
    NoMoreFrames,
    TypeMismatch,
}

fn leave_order(other: &Guest<State>, order: Order) {
    other.with_rare(|rare| rare.debug.order = Some(order));
    other.attention.set(Reason::HasOrder, true);
    // The next probe traps, and so a step that follows is reported too.
    let youngest = other.stack.depth();
    add_probes(other, |frame| frame.depth + 1 >= youngest);
}

/// The method of the frame at `depth`, if it is running bytecode.
fn java_method_at(state: &State, depth: u32) -> Result<&'static Method, Refusal> {
    let code = state
        .stack
        .frame(depth)
        .code()
        .filter(|code| code.is_bytecode());
    Ok(code.ok_or(Refusal::Opaque)?.method)
}

pub(crate) fn pop_frame(thread: &JavaThread, other: &Guest<State>) -> Result<(), Refusal> {
    thread.inspect(other, "PopFrame", |state| {
        state
            .stack
            .activations()
            .nth(1)
            .ok_or(Refusal::NoMoreFrames)?;
        let depth = state.stack.depth();
        java_method_at(state, depth).and(java_method_at(state, depth - 1))?;
        leave_order(other, Order::PopFrame(depth));
        Ok(())
    })
}

/// The class of a reference is the caller's to check.
pub(crate) fn force_return(
    thread: &JavaThread,
    other: &Guest<State>,
    value: Value,
) -> Result<(), Refusal> {
    thread.inspect(other, "ForceEarlyReturn", |state| {
        state
            .stack
            .activations()
            .next()
            .ok_or(Refusal::NoMoreFrames)?;
        let depth = state.stack.depth();
        let carried = match (value, java_method_at(state, depth)?.result_kind()) {
            (Value::Ref(Some(object)), Kind::Reference) => Carried::Object(Global::new(object)),
            (Value::Int(bits), Kind::Boolean) => Carried::Bits((bits & 1) as u64),
            (Value::Int(bits), Kind::Byte) => Carried::Bits(bits as i8 as u64),
            (Value::Int(bits), Kind::Char) => Carried::Bits(bits as u16 as u64),
            (Value::Int(bits), Kind::Short) => Carried::Bits(bits as i16 as u64),
            (Value::Void, Kind::Void)
            | (Value::Int(_), Kind::Int)
            | (Value::Long(_), Kind::Long)
            | (Value::Float(_), Kind::Float)
            | (Value::Double(_), Kind::Double)
            | (Value::Ref(None), Kind::Reference) => Carried::Bits(value.bits()),
            _ => return Err(Refusal::TypeMismatch),
        };
        leave_order(other, Order::Return(depth, carried));
        Ok(())
    })
}

/// A wait that the thread is in ends as if by an interrupt.
pub(crate) fn stop(thread: &JavaThread, other: &Guest<State>, exception: Ref) {
    thread.inspect(other, "StopThread", |state| {
        leave_order(other, Order::Throw(Global::new(exception)));
        state.object().into_iter().for_each(thread::set_interrupted);
    });
}

/// Carries out the thread's order, unless it must wait for the frames above its own to return.
/// An error is an exception to unwind.
#[cold]
pub(crate) fn obey(thread: &JavaThread) -> Option<Result> {
    let depth = thread.stack.depth();
    let is_due = |order: &mut Order| !matches!(*order, Order::PopFrame(wanted) | Order::Return(wanted, _) if wanted < depth);
    let order = thread.with_rare(|rare| rare.debug.order.take_if(is_due))?;
    thread.attention.set(Reason::HasOrder, false);
    match order {
        Order::Throw(exception) => return Some(Err(thread.throw_object(exception.get()))),
        Order::PopFrame(wanted) if wanted == depth => call_again(thread),
        Order::Return(wanted, value) if wanted == depth => {
            thread.scope(|| return_early(thread, &value))
        }
        // An exception has taken the frame away meanwhile.
        _ => return None,
    }
    thread.exception.take();
    Some(Ok(()))
}

/// Pops the youngest frame, and leaves its caller about to make the call.
fn call_again(thread: &JavaThread) {
    thread.scope(|| events::frame_discarded(thread));
    thread.unlock_frame();
    let (stack, depth) = (&thread.stack, thread.stack.depth());
    stack.add_probes(depth - 1);
    let (callee, caller) = (stack.youngest(), stack.frame(depth - 1));
    let first = (callee.base - caller.base) as u16;
    // SAFETY: a call in probed code comes straight after its probe. The arguments are where they
    // were, and any reference among them that the callee has overwritten becomes null.
    unsafe {
        for slot in 0..(*caller.at).c {
            if holds_reference(thread, depth - 1, first + slot)
                && !holds_reference(thread, depth, slot)
            {
                stack.slot(callee.base + u32::from(slot)).write(0);
            }
        }
        stack.pop();
        stack.move_youngest(caller.at.sub(1));
    }
}

fn return_early(thread: &JavaThread, value: &Carried) {
    let (stack, method) = (&thread.stack, crate::interpreter::running_method(thread));
    let value = match value {
        Carried::Bits(bits) => Value::from_bits(thread, method.result_kind(), *bits),
        Carried::Object(object) => object.get().into(),
    };
    if thread.attention.has(Reason::Probed) {
        events::method_exit(thread, method, Some(value));
    }
    thread.unlock_frame();
    // SAFETY: this is what a return does, and the value has the method's type.
    unsafe {
        value.write(stack.youngest_slots());
        stack.pop();
        stack.move_youngest(stack.youngest().at.add(1));
    }
}
