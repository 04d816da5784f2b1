use std::hint::black_box;
use std::{fs, iter};

use corosensei::stack::Stack as _;
use pirn_continuation::{Stack, StackError, trim_pools};
use pirn_test_support::in_child_process;

use crate::{STACK_SIZE, continuation};

const GUARD_METHODS: [&str; 2] = ["best", "mprotect"];

#[inline(never)]
fn recurse(depth: usize) -> usize {
    let frame = black_box([depth; 16]);
    if depth == 0 {
        0
    } else {
        black_box(recurse(depth - 1)) + frame[3]
    }
}

#[inline(never)]
fn one_huge_frame() {
    black_box(&mut std::mem::MaybeUninit::<[u8; 3 * STACK_SIZE]>::uninit());
}

fn check_overflow(overflow: fn()) {
    for method in GUARD_METHODS {
        in_child_process(&[("PIRN_STACK_GUARD", method)], || {
            let _neighbours: Vec<_> = (0..12).map(|_| Stack::new(STACK_SIZE)).collect();
            continuation::<(), (), ()>(move |_, ()| overflow()).resume(());
        })
        .assert_signal(libc::SIGABRT)
        .assert_said("stacks::check_overflow")
        .assert_said("has overflowed its 256 KiB stack; give it a larger one");
    }
}

#[test]
fn endless_recursion_is_reported_by_name() {
    check_overflow(|| _ = recurse(usize::MAX));
}

#[test]
fn a_frame_larger_than_the_guard_is_reported_by_name() {
    check_overflow(one_huge_frame);
}

#[test]
fn other_faults_keep_their_usual_ending() {
    in_child_process(&[], || {
        // SAFETY: it is not; the child exists to fault here.
        let wild = |_: &_, ()| unsafe { std::ptr::dangling_mut::<u64>().write_volatile(1) };
        continuation::<(), (), ()>(wild).resume(());
    })
    .assert_signal(libc::SIGSEGV);
}

#[test]
fn std_still_reports_an_overflow_of_an_os_thread() {
    in_child_process(&[], || {
        continuation::<(), (), ()>(|_, ()| {}).resume(());
        recurse(usize::MAX);
    })
    .assert_signal(libc::SIGABRT)
    .assert_said("has overflowed its stack");
}

#[test]
fn every_stack_holds_its_size_and_their_tops_are_staggered() {
    let stacks: Vec<_> = (0..64).map(|_| Stack::new(100_000).unwrap()).collect();
    for stack in &stacks {
        assert!(stack.size() >= 100_000);
        // SAFETY: the byte is within the stack, which is unused.
        unsafe { ((stack.base().get() - stack.size()) as *mut u8).write_volatile(1) };
    }
    let offsets: std::collections::HashSet<_> = stacks
        .iter()
        .map(|stack| stack.base().get() % 4096)
        .collect();
    assert!(offsets.len() >= 16, "{offsets:?}");
}

#[test]
fn an_absurd_size_is_refused() {
    assert!(matches!(
        Stack::new(usize::MAX),
        Err(StackError::TooLarge(_))
    ));
}

#[test]
fn a_stack_is_reused_warm_until_two_trims_find_it_idle() {
    in_child_process(&[], || {
        let swap_top_byte = |value: u8| {
            let stack = Stack::new(STACK_SIZE).unwrap();
            // SAFETY: the byte is within the stack, which is unused.
            unsafe { ((stack.base().get() - 1) as *mut u8).replace(value) }
        };
        swap_top_byte(7);
        assert!(trim_pools());
        assert_eq!(swap_top_byte(8), 7);
        assert!(trim_pools());
        assert!(!trim_pools());
        assert_eq!(swap_top_byte(9), 0);
    })
    .assert_success();
}

#[test]
fn running_out_of_mappings_names_the_limit_and_leaves_some_spare() {
    in_child_process(&[("PIRN_STACK_GUARD", "mprotect")], || {
        let limit = fs::read_to_string("/proc/sys/vm/max_map_count").unwrap();
        let stacks: Vec<_> = iter::from_fn(|| Stack::new(0).ok()).take(1 << 21).collect();
        // Where the limit is so high that nobody meets it, all that counts is that they fit.
        if stacks.len() < 1 << 21 {
            let error = Stack::new(0).unwrap_err().to_string();
            assert!(
                error.contains(&format!("vm.max_map_count is {}", limit.trim())),
                "{error}"
            );
        }
        assert_eq!(
            std::thread::spawn(|| vec![1_u8; 8 << 20].len())
                .join()
                .unwrap(),
            8 << 20
        );
    })
    .assert_success();
}

#[test]
fn stacks_leave_some_of_a_limited_address_space() {
    fn mapped_bytes() -> u64 {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let (_, size) = status.split_once("VmSize:").unwrap();
        let kibibytes = size.split_whitespace().next().unwrap();
        kibibytes.parse::<u64>().unwrap() << 10
    }
    const TEST: &str = "stacks_leave_some_of_a_limited_address_space";
    let ending = in_child_process(&[], || {
        let mut hoard = Vec::with_capacity(10_000);
        let before = mapped_bytes();
        // Arenas double, so some of these limits lie just beyond one's end.
        for allowed in (64 << 20..200 << 20).step_by(16 << 20) {
            let bytes = before + allowed;
            let mut limit = libc::rlimit {
                rlim_cur: bytes,
                rlim_max: libc::RLIM_INFINITY,
            };
            // SAFETY: the pointers are to a whole value.
            unsafe {
                assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &limit), 0);
                assert_eq!(libc::getrlimit(libc::RLIMIT_AS, &mut limit), 0);
            }
            if limit.rlim_cur != bytes {
                return eprintln!("SKIPPED {TEST}: this emulator ignores RLIMIT_AS");
            }
            hoard.extend(iter::from_fn(|| Stack::new(STACK_SIZE).ok()).take(1000));
            let left = bytes - mapped_bytes();
            assert!(left >= 24 << 20, "{left} bytes of {allowed} are left");
            let taken = (hoard.len() * STACK_SIZE) as u64;
            assert!((allowed / 4..allowed).contains(&taken), "{taken}");
        }
    });
    // The harness would hide what `eprint!` writes.
    let said = ending.assert_success().stderr;
    std::io::Write::write_all(&mut std::io::stderr(), said.as_bytes()).unwrap();
}
