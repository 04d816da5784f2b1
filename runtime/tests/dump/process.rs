//! Dumps of a whole process, each in a child of its own.

use std::io::{self, BufRead, BufReader};
use std::os::fd::{AsFd, AsRawFd};

use pirn::sync::{Barrier, Mutex};
use pirn_test_support::in_child_process;

use crate::deadlocks::take;
use crate::*;

#[path = "../../examples/deadlock.rs"]
mod example;

/// Sends one of the process's standard streams to a pipe while `action` runs, and until a line that
/// `is_last`. Returns what was written.
fn intercept(stream: impl AsFd, action: impl FnOnce(), is_last: impl Fn(&str) -> bool) -> String {
    let (reader, writer) = io::pipe().unwrap();
    let original = stream.as_fd().try_clone_to_owned().unwrap();
    // SAFETY: both descriptors are open, and the stream's stays so.
    let point_at = |target| unsafe { libc::dup2(target, stream.as_fd().as_raw_fd()) };
    point_at(writer.as_raw_fd());
    // SAFETY: the call has no preconditions. It ends a child whose last line never comes.
    unsafe { libc::alarm(PATIENCE.as_secs() as u32) };
    action();
    let (mut text, mut lines) = (String::new(), BufReader::new(reader));
    while !is_last(&text) {
        lines.read_line(&mut text).unwrap();
    }
    point_at(original.as_raw_fd());
    text
}

#[test]
fn the_example_prints_its_cycle_with_source_lines() {
    in_child_process(&[], || {
        let is_whole = |text: &str| text.ends_with('\n') && text.matches("      in ").count() == 2;
        let text = intercept(io::stdout(), || example::main().unwrap(), is_whole);
        let (_, report) = text.split_once("deadlock of 2 threads:\n").unwrap();
        let report: Vec<_> = report.lines().collect();
        let source: Vec<_> = include_str!("../../examples/deadlock.rs").lines().collect();
        let expected = [
            ("'saver'", "held by 'spender'", "SAVINGS.lock()"),
            ("'spender'", "held by 'saver'", "CHECKING.lock()"),
        ];
        for (link, (thread, owner, call)) in report.chunks(2).zip(expected) {
            assert!(
                link[0].trim().starts_with(thread) && link[0].contains(owner),
                "{text}"
            );
            let (_, line) = link[1].split_once("examples/deadlock.rs:").unwrap();
            let line: usize = line.parse().unwrap();
            assert!(source[line - 1].contains(call), "{text}");
            assert!(source[line - 2].contains("BOTH_HOLD_ONE.wait()"), "{text}");
        }
    })
    .assert_success();
}

#[test]
fn sigquit_prints_a_dump_while_every_carrier_is_stuck() {
    in_child_process(&[], || {
        pirn::dump_on_sigquit().unwrap();
        pirn::dump_on_sigquit().unwrap();
        let runtime = Runtime::builder().carriers(2).spare_carriers(0);
        let runtime = runtime.build().unwrap();
        let spinners = [(); 2].map(|()| Spinner::start(&runtime));
        let _held_by_a_stuck_thread = io::stderr().lock();
        for _ in 0..2 {
            // SAFETY: the call has no preconditions.
            let quit = || _ = unsafe { libc::raise(libc::SIGQUIT) };
            let is_whole = |text: &str| {
                let has = |spinner: &Spinner| text.contains(&format!("  {} on", spinner.thread));
                let last_group = text.rsplit("running:").next().unwrap();
                spinners.iter().all(has) && last_group.contains("thread_main")
            };
            let text = intercept(io::stderr(), quit, is_whole);
            assert!(text.starts_with("pirn dump: 2 threads"), "{text}");
            assert!(text.contains("::spin at "), "{text}");
        }
    })
    .assert_success();
}

#[test]
fn an_os_thread_dumps_every_runtime_and_starts_none() {
    static LOCKS: [Mutex<()>; 2] = [const { Mutex::new(()) }; 2];
    static BOTH_HOLD_ONE: Barrier = Barrier::new(2);
    in_child_process(&[], || {
        let empty = "pirn dump: 0 threads in 0 groups, 0 deadlocks\n";
        assert_eq!(pirn::dump().to_string(), empty);
        let runtimes = [0, 1].map(|own| {
            let runtime = runtime(1);
            runtime.spawn(move || {
                let _own = LOCKS[own].lock();
                BOTH_HOLD_ONE.wait();
                take(0, &LOCKS[1 - own]);
            });
            runtime
        });
        let dump = dump_when(&runtimes[0], |_| !pirn::dump().deadlocks().is_empty());
        assert_eq!(dump.threads().len(), 1);
        assert_eq!(runtimes[0].dump().deadlocks(), []);
        let dump = pirn::dump();
        let homes: Vec<_> = dump.threads().iter().map(|entry| entry.runtime).collect();
        assert_eq!((homes, dump.runtimes().len()), (vec![0, 1], 2));

        let _outlives_its_runtime = runtimes[0].handle();
        for runtime in runtimes {
            runtime.shutdown(PATIENCE).unwrap();
        }
        assert_eq!(pirn::dump().to_string(), empty);
    })
    .assert_success();
}

#[test]
fn the_first_dump_fits_a_small_stack_and_frees_its_carrier() {
    in_child_process(&[], || {
        let runtime = Runtime::builder().carriers(1).spare_carriers(0);
        let runtime = runtime.stack_size(32 * 1024).build().unwrap();
        let (text, turns) = runtime.run(|| {
            let dumper = pirn::spawn(|| {
                let dump = pirn::dump();
                black_box(dump.to_json());
                dump.to_string()
            });
            let mut turns = 0;
            while !dumper.is_finished() {
                pirn::yield_now();
                turns += 1;
            }
            (dumper.join().unwrap(), turns)
        });
        assert!(text.contains(file!()), "{text}");
        assert!(turns > 2, "the carrier was held");
    })
    .assert_success();
}

#[test]
fn a_dump_with_no_descriptor_free_leaves_the_next_its_symbols() {
    in_child_process(&[], || {
        let runtime = runtime(1);
        let waiting = runtime.spawn(pirn::park);
        pirn_test_support::runtime::wait_until_waiting(&runtime.inspector(), waiting.thread());
        let limit = libc::rlimit {
            rlim_cur: 64,
            rlim_max: 64,
        };
        // SAFETY: the pointer is to a whole value.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
        let hoard: Vec<_> =
            std::iter::from_fn(|| io::stderr().as_fd().try_clone_to_owned().ok()).collect();
        let starved = pirn::dump().to_string();
        drop(hoard);
        assert!(starved.starts_with("pirn dump: 1 thread"), "{starved}");
        assert!(!starved.contains("pirn::"), "{starved}");
        let text = pirn::dump().to_string();
        assert!(text.contains("pirn::"), "{text}");
    })
    .assert_success();
}
