//! Goes from one instruction to the next.
//!
//! Each operation has a handler, which takes the machine in its argument registers and ends by
//! jumping to the next one's. One function with a `match` would spill those registers, share one
//! indirect jump among all operations, and leave a large frame for each parked thread to copy.
//!
//! Stable Rust does not promise tail calls. The optimiser makes them, and if it misses one
//! the stack grows only until the machine's fuel runs out and every handler returns.

use seq_macro::seq;

use super::machine::Machine;
use super::run::execute;
use super::trap::{self, Trap};
use crate::code::{Instruction, Op};
use crate::prelude::*;
use crate::thread::{Frame, Slot};

type Handler = unsafe fn(&JavaThread, *const Instruction, *mut Slot, u64, *mut Frame, u32);

const _: () = assert!(Op::COUNT <= 160);
static HANDLERS: [Handler; 160] = seq!(OP in 0..160 { [#(handler::<OP>,)*] });

/// Runs the youngest frame until it returns or throws, and pops it.
///
/// # Safety
///
/// That frame is about to start. The next marks a call from Rust, or is compiled and
/// [awaits it](crate::thread::Stack::await_interpreter).
#[inline(always)]
pub(crate) unsafe fn run(thread: &JavaThread) -> Result {
    // SAFETY: the caller's promise.
    unsafe { run_from(thread, Machine::new(thread).instruction().fetch()) }
}

/// As [`run`], for the frames of one compiled call that has been deoptimised. `outcome` says whether
/// an exception is pending.
///
/// # Safety
///
/// As for `run`, of the frame below those.
pub(crate) unsafe fn resume(thread: &JavaThread, outcome: Result) -> Result {
    // SAFETY: the caller's promise.
    unsafe { run_from(thread, trap::take_over(thread, outcome)?) }
}

/// # Safety
///
/// As for [`run`], and `next` is that of the youngest frame's instruction.
#[inline(always)]
unsafe fn run_from(thread: &JavaThread, mut next: (Op, u64)) -> Result {
    // SAFETY: the caller's promise.
    let machine = || unsafe { Machine::new(thread) };
    loop {
        // SAFETY: `next` is that of the machine's instruction, or what linking has given for it.
        unsafe { dispatch(&machine(), next) };
        // The result is no root, so a frame that has returned must not stop for a collection.
        if thread.stack.is_at_mark() {
            return Ok(());
        }
        next = match thread.trap.get() {
            Trap::Enter(counter) => trap::enter(thread, counter),
            _ => trap::handle(thread),
        }?;
    }
}

/// # Safety
///
/// As for [`execute`].
#[inline(always)]
unsafe fn dispatch(machine: &Machine<'_>, (op, data): (Op, u64)) {
    let Machine {
        thread,
        at,
        slots,
        frame,
        fuel,
    } = *machine;
    // SAFETY: the caller's promise.
    unsafe { HANDLERS[op as usize](thread, at, slots, data, frame, fuel) }
}

/// Runs instructions until one traps, and saves the machine. The trap is left in the thread, since
/// a result in two registers keeps the optimiser from making the jump.
///
/// # Safety
///
/// As for [`execute`].
unsafe fn handler<const OP: u8>(
    thread: &JavaThread,
    at: *const Instruction,
    slots: *mut Slot,
    data: u64,
    frame: *mut Frame,
    fuel: u32,
) {
    let mut machine = Machine {
        thread,
        at,
        slots,
        frame,
        fuel,
    };
    // SAFETY: the caller's promise.
    match unsafe { execute::<OP>(&mut machine, data) } {
        // SAFETY: they are those of the machine's instruction.
        Ok(()) => unsafe { dispatch(&machine, machine.instruction().fetch()) },
        Err(trap) => {
            machine.save();
            thread.trap.set(trap);
        }
    }
}
