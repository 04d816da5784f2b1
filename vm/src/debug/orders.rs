//! Popping a frame, returning early, and throwing from afar. Each is left as an order, which the
//! thread obeys the next time that it traps.

use pirn::vm::Guest;

use super::probes::EXITS;
use super::requests::add_probes;
use super::{Reason, frame_at, holds_reference};
use crate::compiler;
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
    /// The heap has no room for the objects that compiled code has removed.
    OutOfMemory,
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
    let frame = frame_at(state, depth).filter(|frame| frame.code.is_bytecode());
    Ok(frame.ok_or(Refusal::Opaque)?.method())
}

/// Leaves the order that `make` gives. The youngest frame and its caller will go on in the
/// interpreter, and get their objects now, while a full heap can still be the debugger's error.
fn give_order(
    thread: &JavaThread,
    other: &Guest<State>,
    operation: &'static str,
    make: impl Fn(&State) -> Result<Order, Refusal>,
) -> Result<(), Refusal> {
    let attempt = |state: &State| {
        // A thread has room for one order, and none may be lost.
        let is_free = !state.attention.has_order();
        let order = if is_free {
            make(state)
        } else {
            Err(Refusal::Opaque)
        };
        if order.is_ok() {
            compiler::rebuild(other, |frame| frame.depth + 1 >= state.stack.depth())?;
        }
        Ok(order.map(|order| leave_order(other, order)))
    };
    compiler::with_room(thread, || thread.inspect(other, operation, attempt))
        .unwrap_or(Err(Refusal::OutOfMemory))
}

pub(crate) fn pop_frame(thread: &JavaThread, other: &Guest<State>) -> Result<(), Refusal> {
    give_order(thread, other, "PopFrame", |state| {
        state
            .stack
            .activations()
            .nth(1)
            .ok_or(Refusal::NoMoreFrames)?;
        let depth = state.stack.depth();
        java_method_at(state, depth).and(java_method_at(state, depth - 1))?;
        Ok(Order::PopFrame(depth))
    })
}

/// The class of a reference is the caller's to check.
pub(crate) fn force_return(
    thread: &JavaThread,
    other: &Guest<State>,
    value: Value,
) -> Result<(), Refusal> {
    give_order(thread, other, "ForceEarlyReturn", |state| {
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
        Ok(Order::Return(depth, carried))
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
    let mut frames = thread.stack.activations();
    let (callee, caller) = frames
        .next()
        .zip(frames.next())
        .expect("the order has checked");
    // SAFETY: its frame keeps the code alive.
    let call = unsafe { &*caller.at };
    let argument = |slot: u16| {
        (
            thread.read_slots(&callee, slot, 1) as u32,
            holds_reference(&callee, slot),
        )
    };
    let arguments: Vec<_> = (0..call.c).map(argument).collect();
    // SAFETY: its caller is seen to next.
    unsafe { thread.stack.pop() };
    thread.expect_repeated_call(&caller);
    thread.with_interpreted(&caller, |stack, depth| {
        stack.add_probes(depth);
        let frame = stack
            .activations()
            .next()
            .expect("it is the youngest by now");
        // SAFETY: a call in probed code comes straight after its probe. Any reference among the
        // arguments that the callee has overwritten becomes null.
        unsafe {
            for (slot, (bits, is_reference)) in (call.a..).zip(arguments) {
                let is_spoilt = holds_reference(&frame, slot) && !is_reference;
                stack
                    .slot(frame.base + u32::from(slot))
                    .write(if is_spoilt { 0 } else { bits });
            }
            stack.move_youngest(frame.at.sub(1));
        }
    });
}

fn return_early(thread: &JavaThread, value: &Carried) {
    let (stack, method) = (&thread.stack, crate::interpreter::running_method(thread));
    let value = match value {
        Carried::Bits(bits) => Value::from_bits(thread, method.result_kind(), *bits),
        Carried::Object(object) => object.get().into(),
    };
    if thread.attention.has_any(EXITS) {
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
