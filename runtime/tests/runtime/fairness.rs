use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use crate::{DEFAULT, Flag, MIGRATE, eventually, in_each_mode, wait_until_waiting};

fn raiser(flag: &Flag) -> impl FnOnce() + Send + 'static {
    let flag = flag.clone();
    move || flag.raise()
}

#[test]
fn a_child_runs_while_its_parent_spins() {
    in_each_mode(2, |runtime, _| {
        for asleep_first in [false, true, false, true] {
            runtime.run(|| {
                if asleep_first {
                    std::thread::sleep(Duration::from_millis(3));
                }
                let ran = Flag::default();
                pirn::spawn(raiser(&ran));
                ran.spin_until_raised();
            });
        }
    });
}

#[test]
fn a_woken_thread_moves_away_from_a_waker_that_spins() {
    let runtime = MIGRATE.runtime(2);
    for _ in 0..20 {
        runtime.run(|| {
            let ran = Flag::default();
            let raise = raiser(&ran);
            let parked = pirn::spawn(|| (pirn::park(), raise()));
            wait_until_waiting(&runtime.inspector(), parked.thread());
            parked.thread().unpark();
            ran.spin_until_raised();
        });
    }
}

#[test]
fn a_child_runs_though_the_lighter_carrier_spins() {
    let runtime = DEFAULT.runtime(2);
    let (spinning, done) = (Flag::default(), Flag::default());
    let (raise, until) = (raiser(&spinning), done.clone());
    runtime.spawn(move || (raise(), until.spin_until_raised()));
    spinning.spin_until_raised();
    runtime.run(|| {
        for _ in 0..20 {
            let parked = pirn::spawn(crate::park_until_cancelled);
            wait_until_waiting(&runtime.inspector(), parked.thread());
        }
    });
    done.raise();
}

#[test]
fn a_pair_that_wake_each_other_starve_nobody() {
    in_each_mode(1, |runtime, _| {
        runtime.run(|| {
            let (stop, main) = (Flag::default(), pirn::current());
            let (stopped, raise) = (stop.clone(), raiser(&stop));
            let partner = pirn::spawn(move || {
                while !stopped.is_raised() {
                    main.unpark();
                    pirn::park();
                }
                main.unpark();
            });
            pirn::spawn(|| {
                (0..100).for_each(|_| pirn::yield_now());
                pirn::sleep(Duration::from_micros(100));
                raise();
            });
            while !stop.is_raised() {
                partner.thread().unpark();
                pirn::park();
            }
            partner.thread().unpark();
        });
    });
}

#[test]
fn a_yielder_lets_in_its_child_a_newcomer_and_a_thread_woken_from_outside() {
    in_each_mode(1, |runtime, _| {
        let flags: [Flag; 4] = Default::default();
        let [child, newcomer, woken, yielding] = flags.each_ref().map(raiser);
        let parked = runtime.spawn(|| (pirn::park(), woken()));
        wait_until_waiting(&runtime.inspector(), parked.thread());
        let awaited = flags.clone();
        let yielder = runtime.spawn(move || {
            pirn::spawn(child);
            yielding();
            while !awaited.iter().all(Flag::is_raised) {
                pirn::yield_now();
            }
        });
        flags[3].spin_until_raised();
        runtime.spawn(newcomer);
        parked.thread().unpark();
        yielder.join().unwrap();
    });
}

#[test]
fn an_endless_line_of_children_starves_no_older_thread() {
    fn beget(stop: Flag) {
        if !stop.is_raised() {
            pirn::spawn(|| beget(stop));
        }
    }
    in_each_mode(1, |runtime, _| {
        let stop = Flag::default();
        runtime.run(|| {
            let older = pirn::spawn(raiser(&stop));
            beget(stop.clone());
            older.join().unwrap();
        });
    });
}

#[test]
fn a_backlog_behind_a_spinner_runs_though_no_carrier_is_idle() {
    in_each_mode(2, |runtime, _| {
        let (yielding, done) = (Flag::default(), Flag::default());
        runtime.run(|| {
            let (raise, until) = (raiser(&yielding), done.clone());
            pirn::spawn(move || {
                raise();
                while !until.is_raised() {
                    pirn::yield_now();
                }
            });
            yielding.spin_until_raised();
            pirn::spawn(raiser(&done));
            done.spin_until_raised();
        });
    });
}

#[test]
fn timers_fire_after_one_has_woken_a_spinner() {
    // Both sleepers set their timers on one carrier, so the other has to fire the second.
    let runtime = MIGRATE.runtime(2);
    for _ in 0..10 {
        let fired = Flag::default();
        let (raise, until) = (raiser(&fired), fired.clone());
        runtime.run(|| {
            pirn::spawn(|| (pirn::sleep(Duration::from_millis(6)), raise()));
            pirn::sleep(Duration::from_millis(3));
            until.spin_until_raised();
        });
    }
    // By default a timer is on its thread's own carrier.
    let (runtime, fired) = (DEFAULT.runtime(2), Flag::default());
    runtime.run(|| {
        let (set, raise) = (Flag::default(), raiser(&fired));
        let announce = raiser(&set);
        pirn::spawn(|| (announce(), pirn::sleep(Duration::from_millis(6)), raise()));
        set.spin_until_raised();
        pirn::sleep(Duration::from_millis(3));
        fired.spin_until_raised();
    });
}

#[test]
fn long_lived_threads_are_spread_over_the_carriers() {
    for carriers in [2, 4] {
        let runtime = DEFAULT.runtime(carriers);
        let parked = Arc::new(AtomicUsize::new(0));
        let homes = runtime.run(|| {
            let start = |started: usize| {
                let count = parked.clone();
                let thread = pirn::spawn(move || {
                    count.fetch_add(1, SeqCst);
                    pirn::park();
                    std::thread::current().id()
                });
                eventually(|| parked.load(SeqCst) > started);
                thread
            };
            let threads: Vec<_> = (0..100).map(start).collect();
            let mut homes = HashMap::<_, usize>::new();
            for thread in threads {
                thread.thread().unpark();
                *homes.entry(thread.join().unwrap()).or_default() += 1;
            }
            homes
        });
        let fair = 100 / carriers;
        assert!(
            homes.len() == carriers && homes.values().all(|&n| n <= fair + fair / 4),
            "{homes:?}"
        );
    }
}

#[test]
fn a_thread_woken_from_outside_runs_before_the_busy_ones() {
    let runtime = DEFAULT.runtime(1);
    let (turns, stop) = (AtomicUsize::new(0), Flag::default());
    runtime.run(|| {
        pirn::scope(|scope| {
            let sleeper = scope.spawn(|| (pirn::park(), stop.raise(), turns.load(SeqCst)).2);
            for _ in 0..20 {
                scope.spawn(|| {
                    while !stop.is_raised() {
                        turns.fetch_add(1, SeqCst);
                        pirn::yield_now();
                    }
                });
            }
            wait_until_waiting(&runtime.inspector(), sleeper.thread());
            let thread = sleeper.thread().clone();
            std::thread::spawn(move || thread.unpark()).join().unwrap();
            let before = turns.load(SeqCst);
            assert_eq!(sleeper.join().unwrap(), before);
        });
    });
}
