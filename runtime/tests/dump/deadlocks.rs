//! Cycles that are deadlocks, and some that are not. The locks here are taken cancellably, so that a
//! shutdown ends each deadlock.

use std::sync::Arc;

use pirn::channel;
use pirn::inspect::Blocker;
use pirn::sync::{Barrier, Mutex, RwLock};

use crate::*;

/// Starts threads that each hold one lock, and then call `take` with their number and the next lock.
pub(crate) fn start_ring(runtime: &Runtime, size: usize, take: fn(usize, &Mutex<()>)) {
    let locks: Arc<[_]> = (0..size).map(|_| Mutex::new(())).collect();
    let all_hold_one = Arc::new(Barrier::new(size));
    for number in 0..size {
        let (locks, all_hold_one) = (Arc::clone(&locks), Arc::clone(&all_hold_one));
        start(runtime, &number.to_string(), move || {
            let _own = locks[number].lock();
            all_hold_one.wait();
            take(number, &locks[(number + 1) % size]);
        });
    }
}

const LINE_OF_TAKE: u32 = line!() + 2;
pub(crate) fn take(_: usize, lock: &Mutex<()>) {
    let guard = lock.lock_cancellable();
    black_box(&guard);
}

/// The names of each deadlock's members, from the first in the alphabet on.
fn cycles(dump: &Dump) -> Vec<Vec<&str>> {
    let name = |&place: &usize| dump.threads()[place].thread.name().unwrap();
    let cycle = |members: &[usize]| {
        let mut names: Vec<_> = members.iter().map(name).collect();
        let first = (0..names.len()).min_by_key(|&step| names[step]).unwrap();
        names.rotate_left(first);
        names
    };
    let deadlocks = dump.deadlocks().iter();
    deadlocks.map(|it| cycle(&it.members)).collect()
}

#[track_caller]
fn dump_with_deadlocks(runtime: &Runtime, count: usize) -> Dump {
    dump_when(runtime, |dump| dump.deadlocks().len() == count)
}

#[test]
fn a_lock_cycle_is_printed_with_source_lines() {
    in_each_mode(2, |runtime| {
        start_ring(runtime, 3, take);
        let dump = dump_with_deadlocks(runtime, 1);
        assert_eq!(cycles(&dump), [["0", "1", "2"]]);
        let text = dump.to_string();
        let (_, report) = text.split_once("deadlock of 3 threads:\n").unwrap();
        let lines: Vec<_> = report.lines().collect();
        assert_eq!(lines.len(), 6, "{text}");
        for (link, &place) in lines.chunks(2).zip(&dump.deadlocks()[0].members) {
            let thread = &dump.threads()[place].thread;
            let next = (thread.name().unwrap().parse::<usize>().unwrap() + 1) % 3;
            let owner = &named(&dump, &next.to_string()).thread;
            assert!(link[0].starts_with(&format!("  {thread} waits for lock 0x")));
            assert!(link[0].ends_with(&format!("held by {owner}")), "{text}");
            let site = format!("{}:{LINE_OF_TAKE}", file!());
            assert!(link[1].ends_with(&site), "{text}");
        }
    });
}

#[test]
fn a_thread_that_locks_twice_waits_for_itself() {
    in_each_mode(1, |runtime| {
        start_ring(runtime, 1, take);
        start_ring(runtime, 1, take);
        assert_eq!(cycles(&dump_with_deadlocks(runtime, 2)), [["0"], ["0"]]);
    });
}

#[test]
fn a_cycle_may_pass_through_a_join_and_a_writer() {
    in_each_mode(2, |runtime| {
        start(runtime, "parent", || {
            let lock = Arc::new(RwLock::new(()));
            let (_guard, wanted) = (lock.write(), Arc::clone(&lock));
            let child = Builder::new().name("child");
            let child = child.spawn(move || drop(wanted.read_cancellable()));
            child.unwrap().join().unwrap();
        });
        let dump = dump_with_deadlocks(runtime, 1);
        assert_eq!(cycles(&dump), [["child", "parent"]]);
        let [parent, child] = ["parent", "child"].map(|name| &named(&dump, name).thread);
        let line = format!("{parent} waits for {child} to finish");
        assert!(dump.to_string().contains(&line), "{dump}");
    });
}

#[test]
fn two_threads_may_join_each_other() {
    let runtime = runtime(2);
    let [(first, to_first), (second, to_second)] = ["first", "second"].map(|name| {
        let (sender, receiver) = channel::bounded::<JoinHandle<()>>(1);
        let join = move || _ = receiver.recv().unwrap().join();
        (start(&runtime, name, join), sender)
    });
    assert!(to_first.send(second).is_ok() && to_second.send(first).is_ok());
    let handle = runtime.handle();
    assert_eq!(
        cycles(&dump_with_deadlocks(&runtime, 1)),
        [["first", "second"]]
    );
    assert!(runtime.shutdown(Duration::ZERO).is_err());
    assert_eq!(handle.dump().threads().len(), 2);
}

#[test]
fn a_scope_is_stuck_if_any_child_is() {
    in_each_mode(2, |runtime| {
        let parent = Builder::new().name("parent").private_stack(true);
        let body = || {
            let lock = Mutex::new(());
            let _guard = lock.lock();
            pirn::scope(|scope| {
                scope.spawn(park_until_cancelled);
                let child = Builder::new().name("child");
                child.spawn_scoped(scope, || take(0, &lock)).unwrap();
                scope.spawn(park_until_cancelled);
            });
        };
        parent.spawn_on(&runtime.handle(), body).unwrap();
        let dump = dump_with_deadlocks(runtime, 1);
        assert_eq!(cycles(&dump), [["child", "parent"]]);
    });
}

#[test]
fn a_cycle_with_a_deadline_is_no_deadlock() {
    in_each_mode(2, |runtime| {
        start_ring(runtime, 2, |number, lock| match number {
            0 => drop(lock.try_lock_for(PATIENCE * 2)),
            _ => take(number, lock),
        });
        let waits_for_lock =
            |entry: &DumpedThread| matches!(entry.blocker, Some(Blocker::Lock { .. }));
        let dump = dump_when(runtime, |dump| dump.threads().iter().all(waits_for_lock));
        assert_eq!((dump.threads().len(), dump.deadlocks()), (2, &[][..]));
    });
}

#[test]
fn a_cycle_whose_member_has_been_woken_is_no_deadlock() {
    in_each_mode(2, |runtime| {
        start_ring(runtime, 2, take);
        let member = named(&dump_with_deadlocks(runtime, 1), "0").thread.clone();
        // Its stack and its place in the lock's queue stay as they are.
        runtime.inspector().suspend(&member).unwrap();
        assert_eq!(runtime.dump().deadlocks().len(), 1);
        member.cancel();
        assert_eq!(runtime.dump().deadlocks(), []);
    });
}

#[test]
fn those_who_wait_behind_a_deadlock_are_not_in_it() {
    in_each_mode(2, |runtime| {
        start(runtime, "culprit", || {
            let lock = Arc::new(Mutex::new(()));
            let _guard = lock.lock();
            for _ in 0..1000 {
                let lock = Arc::clone(&lock);
                pirn::spawn(move || take(0, &lock));
            }
            take(0, &lock);
        });
        assert_eq!(cycles(&dump_at_rest(runtime, 1001)), [["culprit"]]);
    });
}

#[test]
fn dumps_that_prove_one_long_cycle_at_once_all_end() {
    in_each_mode(2, |runtime| {
        start_ring(runtime, 300, take);
        dump_with_deadlocks(runtime, 1);
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    for _ in 0..3 {
                        let dump = runtime.dump();
                        assert_eq!(dump.deadlocks()[0].members.len(), 300);
                        assert!(dump.to_string().ends_with("  ... and 280 more\n"));
                    }
                });
            }
        });
    });
}
