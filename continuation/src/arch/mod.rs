//! The stack switch.
//!
//! There is one primitive, `switch`, for both directions. It is inline assembly that declares every
//! register clobbered, so the compiler saves only what is live, and the assembly saves only what
//! the compiler reserves. Those few registers form a `Context` on the stack that is left.
//!
//! It jumps, and neither calls nor returns. A `call` or `ret` would unbalance the processor's
//! return predictor, and each frame that the other side then returns through would be mispredicted.
//!
//! # Unwind information
//!
//! A context holds the stack and frame pointers exactly as the enclosing function had them, so that
//! function's own unwind information describes a stopped stack. The exception is the few
//! instructions of the switch itself, where the program counter belongs to one side and the stack
//! pointer to the other. There a scratch register holds the address just past the switch, which is
//! how [`Registers::interrupted`] recognises them.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod target;

pub(crate) use target::{Context, FRAME_BASES, leave, prefetch, switch, unwind_registers};

use crate::os::SignalContext;
use crate::transfer::Word;

pub(crate) const CACHE_LINE: usize = 64;

/// More than the length in bytes of the switch.
const SWITCH_BYTES: usize = 48;

/// The first function on a stack. It gets the words of the first switch, that switch's `link`, and
/// the stack pointer at which it was started.
pub(crate) type Entry = unsafe extern "C" fn(Word, usize, *mut *mut Context, *mut u8) -> !;

/// What a switch hands to the side that it resumes.
pub(crate) struct Arrival {
    /// The context of the side that stopped. It means nothing if that side has left for good.
    pub(crate) from: *mut Context,
    pub(crate) data: Word,
    pub(crate) tag: usize,
}

/// The registers from which a stack walk starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registers {
    /// The next instruction to run.
    pub pc: usize,
    /// The stack pointer.
    pub sp: usize,
    /// `rbp` or `x29`.
    pub fp: usize,
    /// `x30`; zero on x86-64.
    pub lr: usize,
    /// Whether a signal stopped the code. If not, `pc` follows a switch.
    pub interrupted: bool,
}

impl Registers {
    /// The registers that a signal interrupted, or `None` in the middle of a switch.
    pub(crate) fn interrupted(context: &SignalContext<'_>) -> Option<Self> {
        let (registers, landing) = target::interrupted_registers(context.machine());
        let switching = (1..=SWITCH_BYTES).contains(&landing.wrapping_sub(registers.pc));
        (!switching).then_some(registers)
    }

    /// The registers at this place in the calling function.
    #[inline(always)]
    pub(crate) fn here() -> Self {
        let [pc, sp, fp, lr] = target::own_registers();
        Self {
            pc,
            sp,
            fp,
            lr,
            interrupted: true,
        }
    }

    /// The registers that resuming `context`, which belongs at `address`, would load.
    pub(crate) fn stopped(context: &Context, address: usize) -> Self {
        let sp = address + size_of::<Context>();
        Self {
            pc: context.pc,
            sp,
            fp: context.fp,
            lr: 0,
            interrupted: false,
        }
    }
}

impl Context {
    /// Whether this is the context of a stack that has never run.
    pub(crate) fn is_starting(&self) -> bool {
        is_entry_trampoline(self.pc)
    }
}

/// Whether `address` is in the oldest frame of a continuation.
pub(crate) fn is_entry_trampoline(address: usize) -> bool {
    address.wrapping_sub(target::entry_trampoline as *const () as usize) < target::TRAMPOLINE_BYTES
}
