//! Five classic bugs, each with its fix.

use std::collections::BTreeMap;
use std::time::Duration;

use pirn::explore::{Cause, Explorer, Strategy};
use pirn::sync::atomic::Ordering::SeqCst;
use pirn::sync::atomic::{AtomicBool, AtomicU32};
use pirn::sync::{Condvar, Mutex, RwLock};

use crate::{assert_says, beside, exhaustive};

/// Its argument is whether it is fixed.
type Program = fn(bool);

pub(crate) const BUGS: [(Program, Cause); 5] = [
    (lost_update, Cause::Panic),
    (lock_order, Cause::Deadlock),
    (missed_notify, Cause::Deadlock),
    (check_then_act, Cause::Panic),
    (timeout_race, Cause::Panic),
];

fn lost_update(is_fixed: bool) {
    let count = AtomicU32::new(0);
    let add = || match is_fixed {
        true => _ = count.fetch_add(1, SeqCst),
        false => count.store(count.load(SeqCst) + 1, SeqCst),
    };
    beside(add, add);
    assert_eq!(count.into_inner(), 2);
}

fn lock_order(is_fixed: bool) {
    let (one, two) = (Mutex::new(()), Mutex::new(()));
    let both = |first: &Mutex<()>, second: &Mutex<()>| drop((first.lock(), second.lock()));
    beside(
        || both(&one, &two),
        || match is_fixed {
            true => both(&one, &two),
            false => both(&two, &one),
        },
    );
}

fn missed_notify(is_fixed: bool) {
    let (is_ready, lock, changed) = (AtomicBool::new(false), Mutex::new(()), Condvar::new());
    let announce = || {
        let _guard = is_fixed.then(|| lock.lock());
        is_ready.store(true, SeqCst);
        changed.notify_one();
    };
    beside(announce, || {
        changed.wait_while(&mut lock.lock(), |()| !is_ready.load(SeqCst));
    });
}

fn check_then_act(is_fixed: bool) {
    let (sessions, opened) = (RwLock::new(BTreeMap::new()), AtomicU32::new(0));
    let open = || opened.fetch_add(1, SeqCst);
    let log_in = || {
        if is_fixed {
            sessions.write().entry("user").or_insert_with(open);
        } else if !sessions.read().contains_key("user") {
            sessions.write().insert("user", open());
        }
    };
    beside(log_in, log_in);
    assert_eq!(opened.into_inner(), 1);
}

/// A caller that gives up takes the work for undone.
fn timeout_race(is_fixed: bool) {
    let (payments, is_claimed) = (AtomicU32::new(0), AtomicBool::new(false));
    let pay = || {
        if !(is_fixed && is_claimed.swap(true, SeqCst)) {
            payments.fetch_add(1, SeqCst);
        }
    };
    let (done, answer) = pirn::channel::bounded(1);
    let serve = || {
        pirn::sleep(Duration::from_millis(10));
        pay();
        done.send(()).unwrap();
    };
    beside(serve, || {
        if answer.recv_timeout(Duration::from_secs(1)).is_err() {
            pay();
        }
    });
    assert_eq!(payments.into_inner(), 1);
}

#[test]
fn each_strategy_finds_each_bug_and_passes_its_fix() {
    let random = Explorer::new().strategy(Strategy::Random);
    for (program, cause) in BUGS {
        for explorer in [Explorer::new(), random.clone(), exhaustive(Some(2))] {
            let found = explorer.clone().schedules(10_000);
            let failure = found.try_run(move || program(false)).unwrap_err();
            assert_eq!(failure.cause(), cause, "{failure}");
            explorer.schedules(300).run(move || program(true));
        }
        assert!(exhaustive(None).run(move || program(true)).is_complete);
    }
}

#[test]
#[should_panic(expected = "To replay it, set PIRN_REPLAY=pirn1-")]
fn a_failure_fails_the_test() {
    pirn::explore(|| lost_update(false));
}

#[test]
fn a_deadlock_names_who_holds_each_lock() {
    let failure = Explorer::new().try_run(|| lock_order(false)).unwrap_err();
    assert_says(&failure, "waits for a mutex, held by thread-1");
    assert_says(&failure, "waits for a mutex, held by main");
}

#[test]
fn a_long_schedule_is_shrunk_and_told_with_names_and_lines() {
    const LOAD: u32 = line!() + 5;
    let program = || {
        let count = AtomicU32::new(0);
        let add = || {
            for _ in 0..20 {
                let seen = count.load(SeqCst);
                count.store(seen + 1, SeqCst);
            }
        };
        pirn::scope(|scope| {
            for name in ["ada", "bob\n"] {
                let builder = pirn::Builder::new().name(name);
                builder.spawn_scoped(scope, add).unwrap();
            }
        });
        assert_eq!(count.into_inner(), 40);
    };
    for seed in 0..5 {
        let explorer = Explorer::new().strategy(Strategy::Random);
        let failure = explorer.seeds(100 * seed..10_000).try_run(program);
        let failure = failure.unwrap_err();
        assert_says(&failure, &format!("'main' panicked at {}:", file!()));
        let story = failure.to_string();
        let mut names: Vec<_> = (story.lines())
            .filter(|line| line.contains("an atomic"))
            .filter_map(|line| line.split_whitespace().next())
            .collect();
        names.dedup();
        assert!(names.len() <= 4 && names.contains(&"bob\\n"), "{story}");
        let site = format!("bugs.rs:{LOAD}");
        let is_load = |line: &str| line.contains("loads an atomic") && line.ends_with(&site);
        assert!(story.lines().any(is_load), "{story}");
    }
}

#[test]
fn a_panic_counts_even_if_it_is_joined_but_not_if_it_is_caught() {
    let joined = || assert!(pirn::spawn(|| panic!("at {}", 1)).join().is_err());
    let failure = Explorer::new().try_run(joined).unwrap_err();
    assert_says(&failure, "thread 'thread-1' panicked at ");
    assert_says(&failure, ":\nat 1");
    exhaustive(None).run(|| assert!(std::panic::catch_unwind(|| panic!()).is_err()));
}

#[test]
fn a_spin_is_a_livelock_only_if_nothing_ends_it() {
    let program = |is_set: bool| {
        let flag = AtomicBool::new(false);
        let spin = || while !flag.load(SeqCst) {};
        beside(spin, || beside(spin, || flag.store(is_set, SeqCst)));
    };
    let explorer = Explorer::new().schedules(10).max_steps(10_000);
    explorer.run(move || program(true));
    let failure = explorer.try_run(move || program(false)).unwrap_err();
    assert_eq!(failure.cause(), Cause::Livelock);
    assert_says(&failure, "after 10000 steps");
    assert_says(&failure, "The threads that are left:");
}
