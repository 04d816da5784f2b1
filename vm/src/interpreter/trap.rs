//! What an instruction needs when all is not well.

use super::machine::Machine;
use super::{link, unwind};
use crate::code::Op;
use crate::compiler::{self, Counter, Outcome};
use crate::debug;
use crate::prelude::*;

/// Why the interpreter has stopped. Unless a variant says otherwise, the instruction has not run.
#[derive(Clone, Copy)]
pub(crate) enum Trap {
    /// The frame that Rust called has returned.
    Exit,
    /// The last instruction has run, and it is time to see whether the runtime wants the thread.
    Poll,
    Link,
    Probe,
    /// The method or the loop has run often enough to be compiled.
    Hot(&'static Counter),
    /// It has been.
    Enter(&'static Counter),
    /// The method has no code yet, or the stack has no room for it.
    NoRoom(&'static Method),
    /// The receiver's class has not been asked for the method yet.
    Select(&'static Method),
    New(&'static Class),
    NewArray(&'static Class),
    NewNestedArrays(&'static Class),
    Thrown,
    Null,
    DivisionByZero,
    OutOfBounds,
    ArrayStore,
    ForeignReceiver,
    NotImplemented(&'static Class),
    ClassCast(&'static Class),
}

/// Returns what to execute next, in the youngest frame, unless an exception has left every frame.
#[inline(never)]
pub(super) fn handle(thread: &JavaThread) -> Result<(Op, u64)> {
    let trap = thread.trap.get();
    // A handle may be given another lambda form meanwhile.
    let _callee = match trap {
        Trap::NoRoom(method) => Some(method.holder().owner.lease()),
        _ => None,
    };
    // Each trap refills the fuel, so a loop that keeps trapping would never run out.
    if thread.guest().poll_word().is_raised() {
        thread.poll();
    }
    let obeyed = thread
        .attention
        .has_order()
        .then(|| debug::obey(thread))
        .flatten();
    let outcome = obeyed.map_or_else(|| resolve(thread, trap), |outcome| outcome.map(|()| None));
    match outcome {
        Ok(Some(linked)) => return Ok(linked),
        Ok(None) => {}
        Err(Thrown) => unwind::unwind(thread)?,
    }
    Ok(machine(thread).instruction().fetch())
}

/// As [`handle`], for [`Trap::Enter`]. The frame is handed over to compiled code.
#[inline(never)]
pub(super) fn enter(thread: &JavaThread, counter: &Counter) -> Result<(Op, u64)> {
    // SAFETY: the youngest frame is at this counter.
    match unsafe { compiler::enter(thread, counter) } {
        Outcome::GoOn => {
            let mut machine = machine(thread);
            _ = machine.next();
            machine.save();
            Ok(machine.instruction().fetch())
        }
        Outcome::Interrupted(outcome) => take_over(thread, outcome),
    }
}

/// As [`handle`], for frames that compiled code has left. After an exception there may be none.
#[inline(never)]
pub(super) fn take_over(thread: &JavaThread, outcome: Result) -> Result<(Op, u64)> {
    outcome.or_else(|Thrown| unwind::unwind(thread))?;
    thread.trap.set(Trap::Poll);
    handle(thread)
}

/// Returns what linking has given, if that was the trap.
#[inline(always)]
fn resolve(thread: &JavaThread, trap: Trap) -> Result<Option<(Op, u64)>> {
    thread.scope(|| match trap {
        Trap::Poll => Ok(None),
        Trap::Link => link::link(thread).map(Some),
        Trap::Probe => debug::probe(thread).map(|()| None),
        _ => remedy(thread, trap).map(|()| None),
    })
}

pub(super) fn machine(thread: &JavaThread) -> Machine<'_> {
    // SAFETY: an instruction has trapped, so there is a frame.
    unsafe { Machine::new(thread) }
}

#[inline(never)]
fn remedy(thread: &JavaThread, trap: Trap) -> Result {
    let before = machine(thread);
    let object = || {
        before
            .b::<Option<Obj>>()
            .expect("the instruction has tested for null")
    };
    let finish = |made: Ref| {
        let mut after = machine(thread);
        _ = after.finish(made.obj());
        after.save();
    };
    match trap {
        Trap::Exit | Trap::Poll | Trap::Link | Trap::Probe | Trap::Enter(_) => {
            unreachable!("the callers see to these")
        }
        Trap::Hot(counter) => {
            counter.ask_for_code(thread);
            Ok(())
        }
        Trap::NoRoom(method) => {
            let first = u32::from(before.instruction().a);
            let bytes = method.code(thread)?.frame_bytes();
            let caller = thread
                .stack
                .activations()
                .next()
                .expect("a method is running");
            if thread.stack.reserve(caller.base + first, bytes) {
                Ok(())
            } else {
                Err(thread.throw_stack_overflow())
            }
        }
        Trap::Select(method) => object().class().select(thread, method).map(drop),
        Trap::New(class) => thread.new_blank(class).map(finish),
        Trap::NewArray(class) => thread
            .new_array(class, thread.check_length(before.b())?)
            .map(finish),
        Trap::NewNestedArrays(class) => {
            let slots = (before.instruction().a..).take(before.instruction().c.into());
            let lengths: Vec<i32> = slots.map(|slot| before.get(slot)).collect();
            thread.new_nested_arrays(class, &lengths).map(finish)
        }
        Trap::Thrown if thread.pending_exception().is_some() => Err(Thrown),
        // A native method's only binding is a leaf, which has declined a null.
        Trap::Thrown | Trap::Null => Err(thread.throw_plain(Exception::NullPointer)),
        Trap::DivisionByZero => Err(thread.throw(Exception::Arithmetic, "/ by zero")),
        Trap::OutOfBounds => {
            let message = format!(
                "Index {} out of bounds for length {}",
                before.c::<i32>(),
                object().length()
            );
            Err(thread.throw(Exception::ArrayIndexOutOfBounds, message))
        }
        Trap::ArrayStore => Err(thread.throw(Exception::ArrayStore, before.a::<Obj>().class())),
        Trap::NotImplemented(interface) => Err(object().class().refuse_call(thread, interface)),
        Trap::ForeignReceiver => {
            let (class, interface) = (object().class(), before.running_class());
            let message = format_args!(
                "Receiver class {class} must be the current class or a subtype of interface {interface}"
            );
            Err(thread.throw(Exception::IllegalAccess, message))
        }
        Trap::ClassCast(wanted) => {
            let class = object().class();
            let message = format_args!(
                "class {class} cannot be cast to class {wanted} ({})",
                class.whereabouts_with(wanted)
            );
            Err(thread.throw(Exception::ClassCast, message))
        }
    }
}
