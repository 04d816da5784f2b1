use std::hint::black_box;
use std::mem::MaybeUninit;

use pirn::{Builder, StackError};
use pirn_test_support::in_child_process;

use crate::{DEFAULT, MODES, eventually, park_until_cancelled, with_checked_frames};

#[inline(never)]
fn frame_of<const BYTES: usize>() {
    black_box(&mut MaybeUninit::<[u8; BYTES]>::uninit());
}

fn check_overflow(overflow: fn()) {
    for (mode, guard) in [("0", "best"), ("0", "mprotect"), ("3", "best")] {
        in_child_process(&[("MODE", mode), ("PIRN_STACK_GUARD", guard)], || {
            let runtime =
                MODES[std::env::var("MODE").unwrap().parse::<usize>().unwrap()].runtime(1);
            let _neighbours: Vec<_> = (0..10)
                .map(|_| runtime.spawn(park_until_cancelled))
                .collect();
            _ = Builder::new()
                .name("greedy")
                .spawn_on(&runtime.handle(), overflow)
                .unwrap()
                .join();
        })
        .assert_signal(libc::SIGABRT)
        .assert_said("virtual thread 'greedy' (#")
        .assert_said(
            "has overflowed its 256 KiB stack; raise the size with pirn::Builder::stack_size",
        );
    }
}

#[test]
fn endless_recursion_names_the_thread_and_the_setting() {
    check_overflow(|| with_checked_frames(0, u32::MAX, &|| ()));
}

#[test]
fn a_frame_larger_than_the_guard_names_the_thread_and_the_setting() {
    check_overflow(frame_of::<{ 1 << 20 }>);
}

#[test]
fn the_stack_size_is_set_for_a_thread_or_a_runtime() {
    for mode in MODES {
        let runtime = mode.runtime(1);
        runtime.spawn(frame_of::<{ 240 * 1024 }>).join().unwrap();
        let large = Builder::new()
            .stack_size(4 << 20)
            .spawn_on(&runtime.handle(), frame_of::<{ 3 << 20 }>);
        large.unwrap().join().unwrap();
        let roomy = mode.builder().stack_size(4 << 20).build().unwrap();
        roomy.spawn(frame_of::<{ 3 << 20 }>).join().unwrap();
    }
}

#[test]
fn a_thread_that_can_get_no_stack_fails_alone() {
    in_child_process(&[("PIRN_STACK_GUARD", "mprotect")], || {
        let runtime = DEFAULT.runtime(2);
        let waiting = runtime.spawn(pirn::park);
        crate::wait_until_waiting(&runtime.inspector(), waiting.thread());
        let hoard: Vec<_> =
            std::iter::from_fn(|| pirn_continuation::Stack::new(256 * 1024).ok()).collect();
        let captured = std::sync::Arc::new(());
        let kept = captured.clone();
        let failed = runtime.spawn(move || drop(kept)).join().unwrap_err();
        assert!(
            failed
                .downcast_ref::<StackError>()
                .unwrap()
                .to_string()
                .contains("vm.max_map_count")
        );
        assert_eq!(std::sync::Arc::strong_count(&captured), 1);
        waiting.thread().unpark();
        waiting.join().unwrap();
        drop(hoard);
        assert_eq!(runtime.run(|| 1), 1);
    })
    .assert_success()
    .assert_said("could not start: no more stacks");
}

#[test]
fn the_memory_of_a_burst_is_given_back() {
    fn resident_kib() -> usize {
        let status = std::fs::read_to_string("/proc/self/smaps_rollup").unwrap();
        let line = status
            .lines()
            .find(|line| line.starts_with("Rss:"))
            .unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    }
    in_child_process(&[], || {
        let runtime = DEFAULT.runtime(2);
        let deep = || {
            frame_of::<{ 128 * 1024 }>();
            pirn::park();
        };
        let threads: Vec<_> = (0..1000).map(|_| runtime.spawn(deep)).collect();
        threads
            .iter()
            .for_each(|thread| crate::wait_until_waiting(&runtime.inspector(), thread.thread()));
        let peak = resident_kib();
        threads.iter().for_each(|thread| thread.thread().unpark());
        threads
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
        eventually(|| resident_kib() + 100_000 < peak);
    })
    .assert_success();
}
