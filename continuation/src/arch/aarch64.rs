//! The switch for aarch64 (AAPCS64).
//!
//! ```text
//!  a stopped stack                   a new stack
//!  ~   frames    ~                   +------------------+ <- base
//!  |             |                   | Link             |
//!  +-------------+ <- sp to resume   | the body closure |
//!  | padding     |                   +------------------+ <- first sp, 16-byte aligned
//!  | x19         |                   | padding          |
//!  | pc          |                   | the Entry        |
//!  | x29         |                   | entry_trampoline |
//!  +-------------+ <- Context        | 0                |
//!                                    +------------------+ <- Context
//! ```
//!
//! There is no red zone, so `sp` moves below the context before it is written. Both landing sites
//! start with `bti j`, for branch target identification. Pointer authentication needs nothing: its
//! keys belong to the process, and a frame always resumes at the `sp` that signed it.

use std::arch::{asm, naked_asm};

use framehop::aarch64::PtrAuthMask;
use framehop::aarch64::UnwindRegsAarch64 as UnwindRegisters;

use super::{Arrival, Entry, Registers};
use crate::transfer::Word;

/// The registers from which a walk can find a frame.
pub(crate) const FRAME_BASES: [gimli::Register; 2] = [gimli::AArch64::SP, gimli::AArch64::X29];

pub(super) const TRAMPOLINE_BYTES: usize = 24;

/// Linux hands out 48-bit addresses unless asked for more. The bits above may hold a signature.
const ADDRESS_MASK: PtrAuthMask = PtrAuthMask(u64::MAX >> 16);

/// The registers that the compiler reserves, and so cannot save for us.
#[repr(C, align(16))]
pub(crate) struct Context {
    pub(super) fp: usize,
    pub(super) pc: usize,
    x19: usize,
}

impl Context {
    /// A context that calls `entry` when it is resumed.
    pub(crate) fn starting(entry: Entry) -> Self {
        Self {
            fp: 0,
            pc: entry_trampoline as *const () as usize,
            x19: entry as usize,
        }
    }
}

macro_rules! resume_x3 {
    () => {
        "ldp x29, x10, [x3]
         ldr x19, [x3, #16]
         add sp, x3, #32
         br x10"
    };
}

/// Stops this stack, writes its context to `link`, and resumes `target`.
///
/// # Safety
///
/// `target` is a context that has not been resumed yet, on a stack whose frames are intact, and
/// `link` is writable.
#[inline(always)]
pub(crate) unsafe fn switch(
    link: *mut *mut Context,
    target: *mut Context,
    mut data: Word,
    mut tag: usize,
) -> Arrival {
    let from;
    // SAFETY: x19, x29 and sp are restored by the switch that resumes us, and every other register
    // is declared clobbered (the ABI's set includes all of v8 to v15). The caller vouches for the
    // pointers.
    unsafe {
        asm!(
            "adr x9, 2f",
            "stp x29, x9, [sp, #-32]!",
            "str x19, [sp, #16]",
            "mov x4, sp",
            "str x4, [x2]",
            resume_x3!(),
            // Here: x0 = data, x1 = tag, x2 = link, x4 = the context that stopped.
            "2:",
            "bti j",
            inout("x0") data,
            inout("x1") tag,
            in("x2") link,
            in("x3") target,
            out("x4") from,
            out("x9") _, out("x10") _,
            lateout("x20") _, lateout("x21") _, lateout("x22") _, lateout("x23") _,
            lateout("x24") _, lateout("x25") _, lateout("x26") _, lateout("x27") _,
            lateout("x28") _,
            clobber_abi("C"),
        );
    }
    Arrival { from, data, tag }
}

/// Resumes `target`, and leaves this stack for good. It saves nothing, and so costs its caller's
/// frame no room.
///
/// # Safety
///
/// As for [`switch`].
#[inline(always)]
pub(crate) unsafe fn leave(target: *mut Context, data: Word, tag: usize) -> ! {
    // SAFETY: the caller vouches for the context.
    unsafe {
        asm!("adr x9, 2f", resume_x3!(), "2:", in("x0") data, in("x1") tag, in("x3") target, options(noreturn))
    }
}

/// The oldest frame of every continuation. On arrival: x0 = data, x1 = tag, x2 = link,
/// x19 = the entry function, x29 = 0.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn entry_trampoline() {
    naked_asm!(
        ".cfi_startproc",
        // No return address: unwinders, gdb and perf stop here.
        ".cfi_undefined x30",
        "bti j",
        "mov x3, sp",
        // A null frame record ends the frame pointer chain after this frame, and not before it.
        "stp xzr, xzr, [sp, #-16]!",
        "mov x29, sp",
        "blr x19",
        "brk #1",
        ".cfi_endproc",
    )
}

/// The interrupted registers, and the one in which a switch keeps its landing address.
pub(super) fn interrupted_registers(machine: &libc::mcontext_t) -> (Registers, usize) {
    let (pc, sp) = (machine.pc as usize, machine.sp as usize);
    let read = |register: usize| machine.regs[register] as usize;
    (
        Registers {
            pc,
            sp,
            fp: read(29),
            lr: read(30),
            interrupted: true,
        },
        read(9),
    )
}

/// The caller's program counter, stack pointer, frame pointer and link register.
#[inline(always)]
pub(super) fn own_registers() -> [usize; 4] {
    let (pc, sp, fp, lr);
    // SAFETY: it only copies registers.
    unsafe {
        asm!("adr x9, .", "mov x10, sp", "mov x11, x29", "mov x12, x30", out("x9") pc, out("x10") sp, out("x11") fp, out("x12") lr, options(preserves_flags));
    }
    [pc, sp, fp, lr]
}

/// Starts to fetch the cache line of `address`.
#[inline(always)]
pub(crate) fn prefetch(address: usize) {
    // SAFETY: a prefetch changes nothing, and never faults.
    unsafe {
        asm!("prfm pldl1keep, [{}]", in(reg) address, options(nomem, nostack, preserves_flags))
    };
}

pub(crate) fn unwind_registers(registers: Registers) -> UnwindRegisters {
    let Registers { lr, sp, fp, .. } = registers;
    UnwindRegisters::new_with_ptr_auth_mask(ADDRESS_MASK, lr as u64, sp as u64, fp as u64)
}
