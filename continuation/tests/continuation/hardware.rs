//! Registers and the processor's defences, which only assembly can observe.

use std::arch::naked_asm;

use pirn_continuation::{Step, Suspender};

use crate::continuation;

type Call<'a> = &'a mut dyn FnMut();

extern "C" fn call(function: &mut Call<'_>) {
    function();
}

/// Puts `seed + n` in the nth callee-saved register, calls `function`, and returns zero if each
/// still has its value.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
extern "C" fn damage_around(function: &mut Call<'_>, seed: u64) -> u64 {
    naked_asm!(
        ".irp r, rbx, rbp, r12, r13, r14, r15", "push \\r", "inc rsi", "mov \\r, rsi", ".endr",
        "push rsi",
        "call {call}",
        "pop rsi",
        "xor eax, eax",
        ".irp r, r15, r14, r13, r12, rbp, rbx", "xor \\r, rsi", "or rax, \\r", "dec rsi", "pop \\r", ".endr",
        "ret",
        call = sym call,
    )
}

/// As on x86-64. It also signs its return address, as code built for pointer authentication does.
#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
extern "C" fn damage_around(function: &mut Call<'_>, seed: u64) -> u64 {
    naked_asm!(
        "paciasp",
        ".irp r, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29",
        "str \\r, [sp, #-16]!", "add x1, x1, #1", "mov \\r, x1",
        ".endr",
        ".irp r, d8, d9, d10, d11, d12, d13, d14, d15",
        "str \\r, [sp, #-16]!", "add x1, x1, #1", "fmov \\r, x1",
        ".endr",
        "stp x1, x30, [sp, #-16]!",
        "bl {call}",
        "ldp x1, x30, [sp], #16",
        "mov x0, #0",
        ".irp r, d15, d14, d13, d12, d11, d10, d9, d8",
        "fmov x2, \\r", "eor x2, x2, x1", "orr x0, x0, x2", "sub x1, x1, #1", "ldr \\r, [sp], #16",
        ".endr",
        ".irp r, x29, x28, x27, x26, x25, x24, x23, x22, x21, x20, x19",
        "eor x2, \\r, x1", "orr x0, x0, x2", "sub x1, x1, #1", "ldr \\r, [sp], #16",
        ".endr",
        "autiasp",
        "ret",
        call = sym call,
    )
}

#[test]
fn callee_saved_registers_survive_on_every_side() {
    let mut pair = [1000, 2000].map(|seed| {
        continuation(move |suspender: &Suspender<(), ()>, ()| {
            let mut suspend = || suspender.suspend(());
            damage_around(&mut (&mut suspend as _), seed)
        })
    });
    let mut steps = Vec::new();
    for (turn, seed) in [0, 1, 0, 1].into_iter().zip([3000, 4000, 5000, 6000]) {
        let mut resume = || steps.push(pair[turn].resume(()));
        assert_eq!(damage_around(&mut (&mut resume as _), seed), 0);
    }
    let [suspended, returned] = [Step::Suspended(()), Step::Returned(0)];
    assert_eq!(steps, [suspended, suspended, returned, returned]);
}

/// Few machines have shadow stacks, so a seccomp filter lets the test answer for the kernel.
#[cfg(target_arch = "x86_64")]
#[test]
fn shadow_stacks_are_refused_by_name() {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter};

    extern "C" fn say_enabled(_: i32, _: *mut libc::siginfo_t, context: &mut libc::ucontext_t) {
        let registers = &mut context.uc_mcontext.gregs;
        assert_eq!(registers[libc::REG_RDI as usize], 0x5005);
        // SAFETY: the second argument of ARCH_SHSTK_STATUS points to a word.
        unsafe { *(registers[libc::REG_RSI as usize] as *mut u64) = 1 };
        registers[libc::REG_RAX as usize] = 0;
    }

    pirn_test_support::in_child_process(&[], || {
        let step = |code: u32, jf, k| sock_filter {
            code: code as u16,
            jt: 0,
            jf,
            k,
        };
        let mut steps = [
            step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
            step(BPF_JMP | BPF_JEQ, 1, libc::SYS_arch_prctl as u32),
            step(BPF_RET, 0, libc::SECCOMP_RET_TRAP),
            step(BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
        ];
        let filter = libc::sock_fprog {
            len: 4,
            filter: steps.as_mut_ptr(),
        };
        // SAFETY: the handler has the type that the flag says, and the filter is well formed.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) =
                (say_enabled as *const () as _, libc::SA_SIGINFO);
            assert_eq!(
                libc::sigaction(libc::SIGSYS, &action, std::ptr::null_mut()),
                0
            );
            assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
            assert_eq!(
                libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &filter),
                0
            );
        }
        let error = pirn_continuation::prepare_os_thread().unwrap_err();
        assert!(error.to_string().contains("shadow stacks"), "{error}");
    })
    .assert_success();
}
