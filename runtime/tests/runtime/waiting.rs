use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use pirn::Thread;

use crate::{DEFAULT, Flag, PATIENCE, in_each_mode, wait_until_waiting};

/// Runs `test` on a virtual thread in each mode, and on an OS thread.
fn everywhere(test: fn()) {
    in_each_mode(2, |runtime, _| runtime.spawn(test).join().unwrap());
    test();
}

#[test]
fn an_unpark_is_remembered_once_and_survives_other_waits() {
    everywhere(|| {
        pirn::current().unpark();
        pirn::current().unpark();
        pirn::sleep(Duration::from_millis(1));
        pirn::spawn(pirn::yield_now).join().unwrap();
        pirn::park();
        // A park may return early once, for a wake that one of those waits no longer needed.
        let start = Instant::now();
        pirn::park_timeout(Duration::from_millis(5));
        pirn::park_timeout(Duration::from_millis(5));
        assert!(start.elapsed() >= Duration::from_millis(5));
    });
}

#[test]
fn a_sleep_is_never_early() {
    everywhere(|| {
        for micros in [0, 1, 50, 50, 50, 700, 3000] {
            let (start, duration) = (Instant::now(), Duration::from_micros(micros));
            pirn::current().unpark();
            pirn::sleep(duration);
            assert!(start.elapsed() >= duration);
        }
    });
}

#[test]
fn a_short_sleep_is_not_rounded_up_to_a_millisecond() {
    // The quickest of many says how fine the timers are, whatever else the machine is doing.
    let timed = |_| {
        let start = Instant::now();
        pirn::sleep(Duration::from_micros(50));
        start.elapsed()
    };
    let quickest = DEFAULT
        .runtime(2)
        .run(|| (0..500).map(timed).min().unwrap());
    assert!(quickest < Duration::from_micros(500), "{quickest:?}");
}

#[test]
fn an_unpark_ends_a_timed_park_of_any_length() {
    in_each_mode(2, |runtime, _| {
        for timeout in [PATIENCE * 100, Duration::MAX] {
            let parked = runtime.spawn(move || pirn::park_timeout(timeout));
            wait_until_waiting(&runtime.inspector(), parked.thread());
            parked.thread().unpark();
            parked.join().unwrap();
        }
    });
}

#[test]
fn many_sleepers_all_wake() {
    in_each_mode(2, |runtime, _| {
        let sleeper = |n: u64| {
            runtime.spawn(move || {
                let (start, duration) = (Instant::now(), Duration::from_micros(n * 7919 % 5000));
                pirn::sleep(duration);
                start.elapsed() >= duration
            })
        };
        let sleepers: Vec<_> = (0..1000).map(sleeper).collect();
        assert!(sleepers.into_iter().all(|sleeper| sleeper.join().unwrap()));
    });
}

#[test]
fn a_token_goes_round_a_ring_of_virtual_and_os_threads() {
    const MEMBERS: usize = 7;
    const LAPS: usize = 300;
    in_each_mode(3, |runtime, _| {
        let (turn, ring) = (
            Arc::new(AtomicUsize::new(0)),
            Arc::new(std::sync::OnceLock::<Vec<Thread>>::new()),
        );
        let member = |place: usize| {
            let (turn, ring) = (turn.clone(), ring.clone());
            move || {
                for lap in 0..LAPS {
                    while turn.load(SeqCst) != lap * MEMBERS + place {
                        // Timeouts race with the unparks, and must lose none of them.
                        if place % 2 == 1 && lap % 2 == 1 {
                            pirn::park_timeout(Duration::from_micros(20));
                        } else {
                            pirn::park();
                        }
                    }
                    turn.fetch_add(1, SeqCst);
                    ring.get().unwrap()[(place + 1) % MEMBERS].unpark();
                }
            }
        };
        let others: Vec<_> = (1..MEMBERS)
            .map(|place| runtime.spawn(member(place)))
            .collect();
        let threads = others.iter().map(|other| other.thread().clone());
        ring.set([pirn::current()].into_iter().chain(threads).collect())
            .unwrap();
        member(0)();
        others.into_iter().for_each(|other| other.join().unwrap());
        assert_eq!(turn.load(SeqCst), MEMBERS * LAPS);
    });
}

#[test]
fn an_idle_runtime_stops_waking() {
    fn context_switches() -> Vec<String> {
        let tasks = std::fs::read_dir("/proc/self/task").unwrap();
        let statuses =
            tasks.map(|task| std::fs::read_to_string(task.unwrap().path().join("status")).unwrap());
        let carriers = statuses.filter(|status| {
            (status.contains("carrier-") || status.contains("pirn-watchdog"))
                && status.contains("sleeping")
        });
        carriers
            .map(|status| {
                status
                    .lines()
                    .filter(|line| line.contains("ctxt"))
                    .collect()
            })
            .collect()
    }
    pirn_test_support::in_child_process(&[], || {
        in_each_mode(3, |runtime, _| {
            let stop = Flag::default();
            let raised = stop.clone();
            let far_timer = runtime.spawn(move || {
                while !raised.is_raised() {
                    pirn::park_timeout(PATIENCE * 100);
                }
            });
            wait_until_waiting(&runtime.inspector(), far_timer.thread());
            crate::eventually(|| {
                let before = context_switches();
                std::thread::sleep(Duration::from_millis(50));
                before.len() == 4 && before == context_switches()
            });
            stop.raise();
        });
    })
    .assert_success();
}

#[test]
fn a_timer_that_is_left_over_disturbs_no_later_wait() {
    in_each_mode(1, |runtime, _| {
        let later = runtime.spawn(|| {
            for later_timeout in [Duration::from_millis(20), Duration::from_micros(200)] {
                let me = pirn::current();
                pirn::spawn(move || me.unpark());
                pirn::park_timeout(Duration::from_millis(5));
                let start = Instant::now();
                pirn::sleep(later_timeout);
                assert!(start.elapsed() >= later_timeout);
            }
        });
        later.join().unwrap();
        let (inspector, woken) = (runtime.inspector(), Flag::default());
        let raised = woken.clone();
        let untimed = runtime.spawn(move || {
            let me = pirn::current();
            pirn::spawn(move || me.unpark());
            pirn::park_timeout(Duration::from_millis(50));
            pirn::park();
            raised.raise();
        });
        let parked = pirn::inspect::State::Waiting {
            reason: pirn::inspect::WaitReason::Park,
            timed: false,
        };
        crate::eventually(|| inspector.status(untimed.thread()).state == parked);
        std::thread::sleep(Duration::from_millis(60));
        assert!(!woken.is_raised());
    });
}

#[test]
fn counters_follow_threads_parks_and_stack_memory() {
    in_each_mode(1, |runtime, mode| {
        let threads: Vec<_> = (0..200)
            .map(|_| runtime.spawn(crate::park_until_cancelled))
            .collect();
        crate::eventually(|| {
            runtime
                .stats()
                .carriers
                .iter()
                .map(|carrier| carrier.parks)
                .sum::<u64>()
                >= 200
        });
        let stats = runtime.stats();
        assert_eq!(
            (stats.threads, stats.saved_frame_bytes > 0),
            (200, mode.run_stacks.is_some())
        );
        assert!(stats.stacks_in_use >= mode.run_stacks.unwrap_or(200));
        assert!(stats.stack_bytes_mapped >= stats.stacks_in_use * 32 * 1024);
        threads.iter().for_each(pirn::JoinHandle::cancel);
        threads
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
        assert_eq!(
            (runtime.stats().threads, runtime.stats().saved_frame_bytes),
            (0, 0)
        );
    });
}
