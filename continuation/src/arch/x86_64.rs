//! The switch for x86-64 (System V).
//!
//! ```text
//!  a stopped stack                    a new stack
//!  ~   frames    ~                    +------------------+ <- base
//!  |             |                    | Link             |
//!  +-------------+ <- rsp to resume   | the body closure |
//!  | pc          |                    +------------------+ <- first rsp, 16-byte aligned
//!  | rbp         |                    | entry_trampoline |
//!  | rbx         |                    | 0                |
//!  +-------------+ <- Context         | the Entry        |
//!                                     +------------------+ <- Context
//! ```
//!
//! The context lies in the red zone, which signals leave alone, and which the compiler does not
//! use in a function whose assembly may touch the stack.

use std::arch::{asm, naked_asm};

use framehop::x86_64::UnwindRegsX86_64 as UnwindRegisters;

use super::{Arrival, Entry, Registers};
use crate::transfer::Word;

/// The registers from which a walk can find a frame.
pub(crate) const FRAME_BASES: [gimli::Register; 2] = [gimli::X86_64::RSP, gimli::X86_64::RBP];

pub(super) const TRAMPOLINE_BYTES: usize = 15;

/// The registers that the compiler reserves, and so cannot save for us.
#[repr(C)]
pub(crate) struct Context {
    rbx: usize,
    pub(super) fp: usize,
    pub(super) pc: usize,
}

impl Context {
    /// A context that calls `entry` when it is resumed.
    pub(crate) fn starting(entry: Entry) -> Self {
        Self {
            rbx: entry as usize,
            fp: 0,
            pc: entry_trampoline as *const () as usize,
        }
    }
}

macro_rules! resume_rcx {
    () => {
        "mov rbx, [rcx]
         mov rbp, [rcx + 8]
         lea rsp, [rcx + 24]
         jmp [rcx + 16]"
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
    // SAFETY: rbx, rbp and rsp are restored by the switch that resumes us, and every other register
    // is declared clobbered. The caller vouches for the pointers.
    unsafe {
        asm!(
            "lea rax, [rip + 2f]",
            "mov [rsp - 8], rax",
            "mov [rsp - 16], rbp",
            "mov [rsp - 24], rbx",
            "lea r8, [rsp - 24]",
            "mov [rdx], r8",
            resume_rcx!(),
            // Here: rdi = data, rsi = tag, rdx = link, r8 = the context that stopped.
            "2:",
            inout("rdi") data,
            inout("rsi") tag,
            in("rdx") link,
            in("rcx") target,
            out("r8") from,
            out("rax") _,
            lateout("r12") _, lateout("r13") _, lateout("r14") _, lateout("r15") _,
            clobber_abi("sysv64"),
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
        asm!("lea rax, [rip + 2f]", resume_rcx!(), "2:", in("rdi") data, in("rsi") tag, in("rcx") target, options(noreturn))
    }
}

/// The oldest frame of every continuation. On arrival: rdi = data, rsi = tag, rdx = link,
/// rbx = the entry function, rbp = 0.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn entry_trampoline() {
    naked_asm!(
        ".cfi_startproc",
        // No return address: unwinders, gdb and perf stop here.
        ".cfi_undefined rip",
        "mov rcx, rsp",
        // A call by hand, since the entry never returns to balance the predictor.
        "lea rax, [rip + 2f]",
        "push rax",
        "jmp rbx",
        "2:",
        "ud2",
        ".cfi_endproc",
    )
}

/// The interrupted registers, and the one in which a switch keeps its landing address.
pub(super) fn interrupted_registers(machine: &libc::mcontext_t) -> (Registers, usize) {
    let read = |register: libc::c_int| machine.gregs[register as usize] as usize;
    let (pc, sp, fp) = (
        read(libc::REG_RIP),
        read(libc::REG_RSP),
        read(libc::REG_RBP),
    );
    (
        Registers {
            pc,
            sp,
            fp,
            lr: 0,
            interrupted: true,
        },
        read(libc::REG_RAX),
    )
}

/// The caller's program counter, stack pointer and frame pointer, and no link register.
#[inline(always)]
pub(super) fn own_registers() -> [usize; 4] {
    let (pc, sp, fp);
    // SAFETY: it only copies registers.
    unsafe {
        asm!("mov rdx, rbp", "lea rax, [rip]", "mov rcx, rsp", out("rax") pc, out("rcx") sp, out("rdx") fp, options(preserves_flags));
    }
    [pc, sp, fp, 0]
}

/// Starts to fetch the cache line of `address`.
#[inline(always)]
pub(crate) fn prefetch(address: usize) {
    // SAFETY: a prefetch changes nothing, and never faults.
    unsafe { asm!("prefetcht0 [{}]", in(reg) address, options(nomem, nostack, preserves_flags)) };
}

pub(crate) fn unwind_registers(registers: Registers) -> UnwindRegisters {
    UnwindRegisters::new(
        registers.pc as u64,
        registers.sp as u64,
        registers.fp as u64,
    )
}
