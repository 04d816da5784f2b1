//! The wait queue, through the two primitives that add least to it.

use std::sync::Arc;

use pirn::sync::{Condvar, Mutex, Semaphore};

use crate::{TIMEOUT, carriers, check, check_plain, expire, mutex, spawn, spawn_with, unexplored};

pub(crate) fn semaphore(permits: usize) -> Arc<Semaphore> {
    let semaphore = Semaphore::new(permits);
    assert_eq!(semaphore.available_permits(), permits);
    Arc::new(semaphore)
}

fn take_in_time(permits: &Semaphore) -> bool {
    let permit = permits.try_acquire_for(TIMEOUT);
    permit.map(|permit| permit.forget()).is_some()
}

#[test]
fn wake_against_timeout() {
    check_plain(|| {
        let permits = semaphore(0);
        let waiter = unexplored(|| spawn_with(&permits, take_in_time));
        expire();
        permits.add_permits(1);
        let taken = usize::from(waiter.join().unwrap());
        assert_eq!(taken + permits.available_permits(), 1, "a permit was lost");
    });
}

#[test]
fn wake_against_a_virtual_threads_timeout() {
    check(carriers(1), |runtime| {
        let permits = semaphore(0);
        let shared = permits.clone();
        let waiter = runtime.spawn(move || take_in_time(&shared));
        expire();
        permits.add_permits(1);
        let taken = usize::from(waiter.join().unwrap());
        assert_eq!(taken + permits.available_permits(), 1, "a permit was lost");
    });
}

/// The one permit goes to the first waiter or, if that has withdrawn, to the second.
#[test]
fn the_order_holds_after_a_withdrawal() {
    check_plain(|| {
        let permits = semaphore(0);
        let first = unexplored(|| spawn_with(&permits, take_in_time));
        let second = unexplored(|| spawn_with(&permits, |permits| permits.acquire().forget()));
        expire();
        permits.add_permits(1);
        assert!(permits.try_acquire().is_none(), "a newcomer went first");
        if first.join().unwrap() {
            permits.add_permits(1);
        }
        second.join().unwrap();
        assert_eq!(permits.available_permits(), 0);
    });
}

#[test]
fn release_against_acquire() {
    check_plain(|| {
        let permits = semaphore(0);
        let shared = permits.clone();
        let releaser = spawn(move || (0..2).for_each(|_| shared.add_permits(1)));
        permits.acquire_many(2).forget();
        releaser.join().unwrap();
        assert_eq!(permits.available_permits(), 0);
    });
}

pub(crate) type Signal = (Mutex<bool>, Condvar);

pub(crate) fn signal() -> Arc<Signal> {
    Arc::new((mutex(false), Condvar::new()))
}

fn wait_until_raised((raised, changed): &Signal) {
    changed.wait_while(&mut raised.lock(), |raised| !*raised);
}

#[test]
fn notify_against_wait() {
    check_plain(|| {
        let signal = signal();
        let waiter = spawn_with(&signal, wait_until_raised);
        *signal.0.lock() = true;
        signal.1.notify_one();
        waiter.join().unwrap();
    });
}

#[test]
fn two_notified_waiters_against_each_other() {
    check_plain(|| {
        let signal = signal();
        let waiters = [(); 2].map(|()| unexplored(|| spawn_with(&signal, wait_until_raised)));
        *signal.0.lock() = true;
        assert_eq!(signal.1.notify_all(), 2);
        waiters.into_iter().for_each(|it| it.join().unwrap());
    });
}

#[test]
fn notify_against_timeout() {
    check_plain(|| {
        let signal = signal();
        let wait = |(raised, changed): &Signal| changed.wait_for(&mut raised.lock(), TIMEOUT);
        let waiter = unexplored(|| spawn_with(&signal, wait));
        expire();
        let notified = signal.1.notify_one();
        assert_eq!(waiter.join().unwrap().timed_out(), !notified);
    });
}
