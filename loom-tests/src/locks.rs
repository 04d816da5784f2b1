use std::sync::Arc;

use pirn::sync::{Barrier, Mutex, MutexGuard, Once, RwLock};

use crate::{
    Guarded, TIMEOUT, carriers, check, check_plain, expire, mutex, spawn_with, unexplored,
};

pub(crate) fn counter() -> Arc<Mutex<Guarded>> {
    Arc::new(mutex(Guarded::default()))
}

pub(crate) fn bump(counter: &Mutex<Guarded>) {
    counter.lock().bump();
}

#[test]
fn two_contenders() {
    check_plain(|| {
        let counter = counter();
        let other = spawn_with(&counter, bump);
        bump(&counter);
        other.join().unwrap();
        assert_eq!(counter.lock().get(), 2);
    });
}

#[test]
fn three_contenders() {
    check_plain(|| {
        let counter = counter();
        let guard = counter.lock();
        let others = [(); 2].map(|()| spawn_with(&counter, bump));
        guard.bump();
        drop(guard);
        others.into_iter().for_each(|other| other.join().unwrap());
        assert_eq!(counter.lock().get(), 3);
    });
}

#[test]
fn a_virtual_contender() {
    check(carriers(1), |runtime| {
        let counter = counter();
        let shared = counter.clone();
        let other = runtime.spawn(move || bump(&shared));
        bump(&counter);
        other.join().unwrap();
        assert_eq!(counter.lock().get(), 2);
    });
}

/// In a model, one loss is enough to be handed the lock.
#[test]
fn handover_to_a_waiter_that_has_lost() {
    check_plain(|| {
        let counter = counter();
        let guard = counter.lock();
        let waiter = unexplored(|| spawn_with(&counter, bump));
        drop(guard);
        (0..2).for_each(|_| bump(&counter));
        waiter.join().unwrap();
        assert_eq!(counter.lock().get(), 3);
    });
}

/// The second unlock finds the heir on its way, and the third coasts, as the heir queues again.
#[test]
fn coasting_against_the_heir() {
    check_plain(|| {
        let counter = counter();
        let guard = counter.lock();
        let waiters = [(); 2].map(|()| unexplored(|| spawn_with(&counter, bump)));
        drop(guard);
        let bumps = (0..2).filter_map(|_| counter.try_lock().map(|it| it.bump()));
        let bumps = bumps.count();
        waiters.into_iter().for_each(|it| it.join().unwrap());
        assert_eq!(counter.lock().get(), 2 + bumps);
    });
}

/// Whether the timed waiter is woken, is handed the lock or gives up, the one behind it gets a turn.
fn release_to_a_timed_waiter(release: fn(MutexGuard<'_, Guarded>)) {
    let counter = counter();
    let guard = counter.lock();
    let try_bump = |counter: &Mutex<Guarded>| counter.try_lock_for(TIMEOUT).map(|it| it.bump());
    let timed = unexplored(|| spawn_with(&counter, try_bump));
    let patient = unexplored(|| spawn_with(&counter, bump));
    expire();
    release(guard);
    let bumps = 1 + usize::from(timed.join().unwrap().is_some());
    patient.join().unwrap();
    assert_eq!(counter.try_lock().unwrap().get(), bumps);
}

#[test]
fn unlock_against_timeout() {
    check_plain(|| release_to_a_timed_waiter(|guard| drop(guard)));
}

#[test]
fn handover_against_timeout() {
    check_plain(|| release_to_a_timed_waiter(|guard| MutexGuard::unlock_fair(guard)));
}

pub(crate) fn rwlock() -> Arc<RwLock<Guarded>> {
    let lock = RwLock::new(Guarded::default());
    drop(lock.write());
    Arc::new(lock)
}

#[test]
fn a_writer_against_two_readers() {
    check_plain(|| {
        let lock = rwlock();
        let guard = lock.read();
        let writer = spawn_with(&lock, |lock| lock.write().bump());
        let reader = spawn_with(&lock, |lock| lock.read().get());
        assert_eq!(guard.get(), 0);
        drop(guard);
        writer.join().unwrap();
        assert!(reader.join().unwrap() <= 1);
        assert_eq!(lock.try_write().unwrap().get(), 1);
    });
}

#[test]
fn a_writer_that_gives_up_lets_readers_in() {
    check_plain(|| {
        let lock = rwlock();
        let _guard = lock.read();
        let writer = unexplored(|| spawn_with(&lock, |lock| lock.try_write_for(TIMEOUT).is_some()));
        let reader = spawn_with(&lock, |lock| lock.read().get());
        expire();
        assert!(!writer.join().unwrap());
        assert_eq!(reader.join().unwrap(), 0);
    });
}

#[test]
fn once_against_a_watcher() {
    check_plain(|| {
        let shared = Arc::new((Once::new(), Guarded::default()));
        assert!(!shared.0.is_completed());
        let watcher = spawn_with(&shared, |(once, value)| {
            once.wait();
            value.get()
        });
        shared.0.call_once(|| shared.1.bump());
        assert_eq!(watcher.join().unwrap(), 1);
    });
}

#[test]
fn the_last_arrival_against_a_timeout() {
    check_plain(|| {
        let barrier = Arc::new(Barrier::new(2));
        let first = unexplored(|| spawn_with(&barrier, |barrier| barrier.wait_for(TIMEOUT)));
        expire();
        let last = barrier.wait_for(std::time::Duration::ZERO);
        assert_eq!(first.join().unwrap().is_some(), last.is_some());
    });
}
