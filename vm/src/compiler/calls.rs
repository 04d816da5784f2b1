//! Calls between the interpreter and compiled code.
//!
//! A compiled function takes its caller's youngest [`Frame`], its own first slot, where the arguments
//! are, and its method. It returns the result's bits and the first two again, since the stack may have
//! moved. The thread is in a register of its own.
//!
//! A function that is deoptimised runs the interpreter until its frames have returned, so its compiled
//! callers go on as they were. But if the interpreter called it, it returns a null slot at once, and
//! that interpreter goes on. So a loop that changes over again and again takes no native stack.
//!
//! A function that throws returns too, with the exception pending. A compiled caller that does not
//! look for one at that site finds its frame doomed.

use std::cell::Cell;
use std::ptr;

use pirn::vm::{PollWord, inline_locks};

use super::graph::Resumption;
use super::{Counter, deoptimize, stubs};
use crate::debug;
use crate::interpreter::{self, Trap};
use crate::prelude::*;
use crate::thread::{Frame, NATIVE_STACK_RESERVE, Slot};

/// Native stack that compiled code leaves, so that what it calls can call Java in turn. Below that,
/// methods are interpreted.
const NATIVE_STACK_MARGIN: usize = NATIVE_STACK_RESERVE + (64 << 10);

/// What compiled code keeps in its thread.
pub(crate) struct ThreadState {
    pub(super) poll: Cell<Option<PollWord>>,
    /// The lowest that its stack pointer may be.
    pub(super) native_limit: Cell<usize>,
    /// With the stack's `top`, where the code has its frame. Stubs return the two from here.
    pub(super) slots: Cell<*mut Slot>,
    /// What a slow path has returned.
    pub(super) result: Cell<u64>,
    pub(super) lock_key: Cell<u32>,
    /// Its entries into monitors by the slow path, until it has a key.
    pub(super) slow_entries: Cell<u8>,
    /// The depth of the youngest call that the interpreter has handed over.
    entered: Cell<u32>,
}

impl ThreadState {
    pub(crate) fn new() -> Self {
        Self {
            poll: Cell::new(None),
            native_limit: Cell::new(0),
            slots: Cell::new(ptr::null_mut()),
            result: Cell::new(0),
            lock_key: Cell::new(inline_locks::NO_KEY),
            slow_entries: Cell::new(0),
            entered: Cell::new(0),
        }
    }

    pub(crate) fn forget_lock_key(&self) {
        self.lock_key.set(inline_locks::NO_KEY);
        self.slow_entries.set(0);
    }
}

/// What the interpreter is to do next with the youngest frame.
pub(crate) enum Outcome {
    /// The next instruction. If the compiled code has run, that is its caller's.
    GoOn,
    /// The instruction that it is at, or unwind, once it has polled.
    Interrupted(Result),
}

/// Hands the youngest frame over to the code that `counter` leads to.
///
/// # Safety
///
/// The frame is at that counter.
#[inline(always)]
pub(crate) unsafe fn enter(thread: &JavaThread, counter: &Counter) -> Outcome {
    let (stack, own, poll) = (&thread.stack, &thread.compiled, thread.guest().poll_word());
    let Some(compilation) = counter.compilation().filter(|_| !poll.is_raised()) else {
        return Outcome::Interrupted(Ok(()));
    };
    let (base, limit) = (
        stack.youngest().base,
        pirn::vm::stack_floor() + NATIVE_STACK_MARGIN,
    );
    if (&raw const base).addr() < limit || !stack.reserve(base, compilation.frame_bytes()) {
        return Outcome::GoOn;
    }
    own.poll.set(Some(poll));
    let outer = (
        own.native_limit.replace(limit),
        own.entered.replace(stack.depth()),
    );
    let (code, caller) = (
        compilation.machine_code().as_ptr(),
        stack.top.get().wrapping_add(1),
    );
    // SAFETY: the slots hold what the code expects, and it has room.
    let result =
        unsafe { (stubs::get().enter)(thread, code, caller, stack.slot(base), counter.method) };
    own.native_limit.set(outer.0);
    own.entered.set(outer.1);
    let slots = own.slots.get();
    if slots.is_null() {
        let has_thrown = matches!(thread.trap.get(), Trap::Thrown);
        return Outcome::Interrupted(if has_thrown { Err(Thrown) } else { Ok(()) });
    }
    // SAFETY: every frame has room for a result of any kind.
    unsafe { slots.cast::<u64>().write_unaligned(result) };
    Outcome::GoOn
}

/// Lets the VM see a compiled frame that is at a site, and returns the index of its callee's slots.
#[inline(always)]
pub(super) fn publish(thread: &JavaThread, frame: *mut Frame, outgoing: *mut Slot) -> u32 {
    let (stack, first) = (&thread.stack, thread.stack.index_of(outgoing));
    stack.top.set(frame);
    stack.await_interpreter(stack.depth(), first);
    first
}

/// Goes back to the youngest frame, which is compiled, and has its callee's slots from `first` on.
#[inline(always)]
pub(super) fn give_back(thread: &JavaThread, first: u32, outcome: Result<u64>) -> u64 {
    thread.compiled.slots.set(thread.stack.slot(first));
    outcome.unwrap_or_else(|Thrown| {
        doom_unless_catching(thread);
        0
    })
}

/// An exception has reached the youngest frame, which is compiled.
#[inline(never)]
fn doom_unless_catching(thread: &JavaThread) {
    let site = thread.stack.youngest().site().expect("it is compiled");
    if site.resumption != Resumption::AfterCatchingCall || debug::follows_exceptions(thread) {
        thread.stack.flag(thread.stack.depth(), Frame::DOOMED);
    }
}

/// As [`give_back`], from the interpreter.
#[inline(always)]
fn give_result_back(thread: &JavaThread, first: u32, outcome: Result) -> u64 {
    // SAFETY: the callee has left its result there, and had room for one of any kind.
    let read = |()| unsafe { thread.stack.slot(first).cast::<u64>().read_unaligned() };
    give_back(thread, first, outcome.map(read))
}

/// Goes back to [`enter`].
fn interrupt(thread: &JavaThread, outcome: Result) -> u64 {
    thread
        .trap
        .set(outcome.map_or(Trap::Thrown, |()| Trap::Poll));
    thread.compiled.slots.set(ptr::null_mut());
    0
}

/// What compiled code calls for a method that has none. A function that cannot begin, for lack of
/// room or because it should poll, calls it too.
///
/// # Safety
///
/// The arguments are those of a compiled function.
pub(super) unsafe extern "C" fn interpret(
    thread: &JavaThread,
    caller: *mut Frame,
    slots: *mut Slot,
    method: &'static Method,
) -> u64 {
    let stack = &thread.stack;
    stack.top.set(caller);
    if thread.compiled.entered.get() == stack.depth() + 1 {
        // SAFETY: the interpreter's frame is still there. It passes its counter this time.
        unsafe {
            let frame = caller.sub(1).read();
            stack.push(Frame {
                at: frame.at.add(1),
                ..frame
            });
        }
        return interrupt(thread, Ok(()));
    }
    let base = publish(thread, caller, slots);
    // SAFETY: the frame has just been pushed.
    let outcome =
        push_callee(thread, method, base).and_then(|()| unsafe { interpreter::run(thread) });
    give_result_back(thread, base, outcome)
}

#[inline(never)]
fn push_callee(thread: &JavaThread, method: &'static Method, base: u32) -> Result {
    let code = method.code(thread)?;
    if !thread.stack.reserve(base, code.frame_bytes()) {
        return Err(thread.scope(|| thread.throw_stack_overflow()));
    }
    // SAFETY: there is room, and the caller has put the arguments in place.
    unsafe {
        thread.stack.push(Frame {
            at: code.first_instruction(),
            base,
            code: code.id,
        })
    };
    Ok(())
}

/// What a compiled function calls to end with the pending exception, and whose result it returns. It
/// has exited the monitors that it entered, and passes its own first two arguments.
pub(super) extern "C" fn unwind(thread: &JavaThread, caller: *mut Frame, slots: *mut Slot) -> u64 {
    thread.stack.top.set(caller);
    let depth = thread.stack.depth() + 1;
    if thread.compiled.entered.get() != depth {
        return give_back(thread, thread.stack.index_of(slots), Err(Thrown));
    }
    // A call that changed over at a loop may have monitors from before.
    thread.unlock_from(depth);
    interrupt(thread, Err(Thrown))
}

/// What a compiled function calls when it cannot go on, and whose result it returns.
///
/// # Safety
///
/// `frame` is at a site, and `outgoing` is where a callee's slots would begin.
pub(super) unsafe extern "C" fn leave(
    thread: &JavaThread,
    frame: *mut Frame,
    outgoing: *mut Slot,
    result: u64,
) -> u64 {
    publish(thread, frame, outgoing);
    let frame = thread
        .stack
        .compiled_frames()
        .next()
        .expect("it has been published");
    let (base, depth) = (frame.base, frame.outermost_depth());
    if deoptimize::let_exception_pass(thread, &frame) {
        return unwind(thread, thread.stack.top.get(), thread.stack.slot(base));
    }
    if thread.compiled.entered.get() == depth {
        return interrupt(thread, thread.scope(|| deoptimize::unpack(thread, result)));
    }
    thread.stack.await_interpreter(depth - 1, base);
    let outcome = thread.scope(|| deoptimize::unpack(thread, result));
    // SAFETY: the caller is compiled, and awaits the interpreter.
    give_result_back(thread, base, unsafe {
        interpreter::resume(thread, outcome)
    })
}
