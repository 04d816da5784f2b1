//! C's variadic functions, which stable Rust cannot define, and their `va_list`.
//!
//! A naked function saves the argument registers as `va_start` would, but counts no argument as
//! named. It hands the list to a Rust function, whose result registers it leaves alone.

use std::mem;

pub(super) use arch::{VaList, gather_for};

/// The Rust half of a variadic function.
pub(super) trait TakesList<Parameters> {
    type Returned;

    /// # Safety
    ///
    /// `list` holds every argument, the named ones first.
    unsafe extern "C" fn call_with(list: *mut VaList) -> Self::Returned;
}

/// The variadic form of `_function`, whose last parameter is a list.
///
/// # Safety
///
/// `Pointer` is the type of such a function.
pub(super) const unsafe fn variadic<Function: TakesList<Parameters> + Copy, Parameters, Pointer>(
    _function: Function,
) -> Pointer {
    #[unsafe(naked)]
    unsafe extern "C" fn gather<Function: TakesList<Parameters>, Parameters>() {
        gather_for!(Function::call_with)
    }
    // SAFETY: the caller's promise.
    unsafe { mem::transmute_copy(&(gather::<Function, Parameters> as unsafe extern "C" fn())) }
}

impl VaList {
    /// Reads an integer or a pointer. Only its own bits are meaningful.
    ///
    /// # Safety
    ///
    /// One is next.
    pub(super) unsafe fn next_word(&mut self) -> u64 {
        let place = self
            .next_general_register()
            .unwrap_or_else(|| self.next_on_stack());
        // SAFETY: the caller's promise.
        unsafe { place.cast::<u64>().read() }
    }

    /// # Safety
    ///
    /// A double, or a float that was promoted to one, is next.
    pub(super) unsafe fn next_double(&mut self) -> f64 {
        let place = self
            .next_vector_register()
            .unwrap_or_else(|| self.next_on_stack());
        // SAFETY: the caller's promise.
        unsafe { place.cast::<f64>().read() }
    }

    fn next_on_stack(&mut self) -> *const u8 {
        let next = self.stack.wrapping_add(8);
        mem::replace(&mut self.stack, next)
    }
}

/// Steps `offset` over one saved register, unless it has reached `end`.
fn next_register(base: *const u8, offset: &mut i32, end: i32, size: i32) -> Option<*const u8> {
    (*offset < end).then(|| base.wrapping_offset(mem::replace(offset, *offset + size) as isize))
}

#[cfg(target_arch = "x86_64")]
mod arch {
    /// As the System V ABI has it. A `va_list` parameter is a pointer to one.
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub(in crate::jni) struct VaList {
        general_offset: i32,
        vector_offset: i32,
        pub(super) stack: *const u8,
        registers: *const u8,
    }

    impl VaList {
        pub(super) fn next_general_register(&mut self) -> Option<*const u8> {
            super::next_register(self.registers, &mut self.general_offset, 48, 8)
        }

        pub(super) fn next_vector_register(&mut self) -> Option<*const u8> {
            super::next_register(self.registers, &mut self.vector_offset, 176, 16)
        }
    }

    /// ```text
    /// rsp + 0       48            176      200              208
    /// | rdi ... r9  | xmm0 ... 7  | VaList | return address | the caller's stack arguments
    /// ```
    macro_rules! gather_for {
        ($target:path) => {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "sub rsp, 200",
                ".cfi_adjust_cfa_offset 200",
                "mov [rsp], rdi; mov [rsp + 8], rsi; mov [rsp + 16], rdx",
                "mov [rsp + 24], rcx; mov [rsp + 32], r8; mov [rsp + 40], r9",
                "movaps [rsp + 48], xmm0; movaps [rsp + 64], xmm1",
                "movaps [rsp + 80], xmm2; movaps [rsp + 96], xmm3",
                "movaps [rsp + 112], xmm4; movaps [rsp + 128], xmm5",
                "movaps [rsp + 144], xmm6; movaps [rsp + 160], xmm7",
                "lea rdi, [rsp + 176]",
                "mov dword ptr [rdi], 0",
                "mov dword ptr [rdi + 4], 48",
                "lea rax, [rsp + 208]",
                "mov [rdi + 8], rax",
                "mov [rdi + 16], rsp",
                "call {target}",
                "add rsp, 200",
                ".cfi_adjust_cfa_offset -200",
                "ret",
                ".cfi_endproc",
                target = sym $target,
            )
        };
    }
    pub(in crate::jni) use gather_for;
}

#[cfg(target_arch = "aarch64")]
mod arch {
    /// As AAPCS64 has it. A `va_list` parameter is a pointer to a copy of one.
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub(in crate::jni) struct VaList {
        pub(super) stack: *const u8,
        general_end: *const u8,
        vector_end: *const u8,
        general_offset: i32,
        vector_offset: i32,
    }

    impl VaList {
        pub(super) fn next_general_register(&mut self) -> Option<*const u8> {
            super::next_register(self.general_end, &mut self.general_offset, 0, 8)
        }

        pub(super) fn next_vector_register(&mut self) -> Option<*const u8> {
            super::next_register(self.vector_end, &mut self.vector_offset, 0, 16)
        }
    }

    /// ```text
    /// sp + 0     16       48          112         240
    /// | x29, x30 | VaList | x0 ... x7 | q0 ... q7 | the caller's stack arguments
    /// ```
    macro_rules! gather_for {
        ($target:path) => {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "stp x29, x30, [sp, #-240]!",
                ".cfi_def_cfa_offset 240; .cfi_offset x29, -240; .cfi_offset x30, -232",
                "mov x29, sp",
                "stp x0, x1, [sp, #48]; stp x2, x3, [sp, #64]",
                "stp x4, x5, [sp, #80]; stp x6, x7, [sp, #96]",
                "stp q0, q1, [sp, #112]; stp q2, q3, [sp, #144]",
                "stp q4, q5, [sp, #176]; stp q6, q7, [sp, #208]",
                "add x0, sp, #16",
                "add x9, sp, #240",
                "add x10, sp, #112",
                "stp x9, x10, [x0]",
                "str x9, [x0, #16]",
                "mov w9, #-64",
                "mov w10, #-128",
                "stp w9, w10, [x0, #24]",
                "bl {target}",
                "ldp x29, x30, [sp], #240",
                ".cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30",
                "ret",
                ".cfi_endproc",
                target = sym $target,
            )
        };
    }
    pub(in crate::jni) use gather_for;
}
