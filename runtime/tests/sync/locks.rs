use std::sync::Arc;
use std::time::{Duration, Instant};

use pirn::Cancelled;
use pirn::sync::{Condvar, Mutex, MutexGuard, Once, RwLock, RwLockWriteGuard, Semaphore};
use pirn_test_support::runtime::{Flag, PATIENCE, in_each_mode, wait_until_waiting};

use crate::{BRIEF, everywhere, join_all};

#[test]
fn a_mutex_excludes_across_a_yield() {
    everywhere(|threads| {
        let counter = Arc::new(Mutex::new(0));
        join_all((0..20).map(|_| {
            threads.share(&counter, |counter| {
                for turn in 0..50 {
                    let mut guard = counter.lock();
                    let before = *guard;
                    if turn % 25 == 0 {
                        pirn::yield_now();
                    }
                    *guard = before + 1;
                }
            })
        }));
        assert_eq!(*counter.lock(), 1000);
    });
}

#[test]
fn a_wait_for_a_mutex_times_out_or_is_cancelled() {
    everywhere(|threads| {
        let mutex = Arc::new(Mutex::new(()));
        let guard = mutex.lock();
        let cancellable = threads.block_on(&mutex, |mutex| mutex.lock_cancellable().map(drop));
        let plain = threads.block_on(&mutex, |mutex| drop(mutex.lock()));
        let timed = threads.block_on(&mutex, |mutex| mutex.try_lock_for(PATIENCE).is_some());
        let hasty = threads.share(&mutex, |mutex| {
            let start = Instant::now();
            assert!(mutex.try_lock().is_none() && mutex.try_lock_for(BRIEF).is_none());
            assert!(start.elapsed() >= BRIEF);
            assert!(mutex.try_lock_until(start).is_none());
        });
        hasty.join();
        assert_eq!(cancellable.cancel(), Err(Cancelled));
        plain.thread.cancel();
        drop(guard);
        plain.join();
        assert!(timed.join());
        assert!(!mutex.is_locked());
    });
}

#[test]
fn fair_unlocks_serve_in_order() {
    everywhere(|threads| {
        let order = Arc::new(Mutex::new(Vec::new()));
        let guard = order.lock();
        let waiters = [0, 1, 2, 3].map(|place| {
            threads.block_on(&order, move |order| {
                let mut guard = order.lock();
                guard.push(place);
                MutexGuard::unlock_fair(guard);
            })
        });
        MutexGuard::unlock_fair(guard);
        assert_eq!(*order.lock(), [0, 1, 2, 3]);
        join_all(waiters);
    });
}

#[test]
fn a_greedy_thread_does_not_keep_a_mutex_for_ever() {
    everywhere(|threads| {
        let served = Arc::new(Mutex::new(0));
        let greedy = threads.block_on(&served, |served| {
            let start = Instant::now();
            while start.elapsed() < PATIENCE {
                let guard = served.lock();
                if *guard == 3 {
                    return true;
                }
                pirn::sleep(Duration::from_micros(200));
            }
            false
        });
        join_all((0..3).map(|_| threads.share(&served, |served| *served.lock() += 1)));
        assert!(greedy.join());
    });
}

#[test]
fn a_woken_waiter_that_cannot_run_keeps_no_other_from_a_busy_mutex() {
    in_each_mode(2, |runtime, _| {
        let (count, inspector) = (Arc::new(Mutex::new(0)), runtime.inspector());
        let guard = count.lock();
        let [stuck, other] = [(); 2].map(|()| {
            let count = count.clone();
            let waiter = runtime.spawn(move || *count.lock() += 1);
            wait_until_waiting(&inspector, waiter.thread());
            waiter
        });
        inspector.suspend(stuck.thread()).unwrap();
        drop(guard);
        let start = Instant::now();
        while *count.lock() == 0 {
            assert!(start.elapsed() < PATIENCE);
        }
        inspector.resume(stuck.thread()).unwrap();
        [stuck, other].into_iter().for_each(|it| it.join().unwrap());
    });
}

#[test]
fn a_panic_unlocks_and_poisons_nothing() {
    everywhere(|threads| {
        let mutex = Arc::new(Mutex::new(1));
        let failed = threads.share(&mutex, |mutex| {
            let _guard = mutex.lock();
            std::panic::resume_unwind(Box::new(()))
        });
        assert!((failed.join)().is_err());
        assert_eq!(*mutex.try_lock().unwrap(), 1);
    });
}

#[test]
fn each_works_in_a_static_across_runtimes() {
    static TURNS: Mutex<usize> = Mutex::new(0);
    static TURNED: Condvar = Condvar::new();
    static COPY: RwLock<usize> = RwLock::new(0);
    static PERMITS: Semaphore = Semaphore::new(1);
    static FIRST: Once = Once::new();
    everywhere(|threads| {
        let goal = *TURNS.lock() + 4;
        join_all((0..4).map(|_| {
            threads.spawn(move || {
                FIRST.call_once(|| *COPY.write() += 1000);
                drop((PERMITS.acquire(), *COPY.write() += 1));
                let mut turns = TURNS.lock();
                *turns += 1;
                TURNED.notify_all();
                TURNED.wait_while(&mut turns, |turns| *turns < goal);
            })
        }));
        assert_eq!(*COPY.read(), 1000 + goal);
    });
}

#[test]
fn readers_share_and_wait_behind_a_writer() {
    everywhere(|threads| {
        let lock = Arc::new(RwLock::new(0));
        let guard = lock.read();
        assert_eq!(threads.share(&lock, |lock| *lock.read()).join(), 0);
        let writer = threads.block_on(&lock, |lock| *lock.write() += 1);
        let reader = threads.block_on(&lock, |lock| *lock.read());
        assert!(lock.try_read().is_none());
        assert!(lock.is_locked() && !lock.is_locked_exclusive());
        drop(guard);
        writer.join();
        assert_eq!(reader.join(), 1);
        assert!(!lock.is_locked());
    });
}

#[test]
fn overlapping_readers_do_not_starve_a_writer() {
    everywhere(|threads| {
        let written = Arc::new(RwLock::new(false));
        let readers = [(); 4].map(|()| {
            threads.block_on(&written, |written| {
                while let guard = written.read()
                    && !*guard
                {
                    pirn::sleep(BRIEF);
                }
            })
        });
        let write =
            |written: &RwLock<bool>| written.try_write_for(PATIENCE).map(|mut it| *it = true);
        assert!(threads.share(&written, write).join().is_some());
        join_all(readers);
    });
}

#[test]
fn a_wait_for_a_rwlock_times_out_or_is_cancelled() {
    everywhere(|threads| {
        let lock = Arc::new(RwLock::new(()));
        let guard = lock.write();
        assert!(lock.is_locked_exclusive());
        let hasty = threads.share(&lock, |lock| {
            assert!(lock.try_read_for(BRIEF).is_none() && lock.try_write_for(BRIEF).is_none());
            let now = Instant::now();
            assert!(lock.try_read_until(now).is_none() && lock.try_write_until(now).is_none());
        });
        hasty.join();
        let reader = threads.block_on(&lock, |lock| lock.read_cancellable().map(drop));
        assert_eq!(reader.cancel(), Err(Cancelled));

        let writer = threads.block_on(&lock, |lock| lock.write_cancellable().map(drop));
        let reader = threads.block_on(&lock, |lock| lock.read_cancellable().map(drop));
        let _guard = RwLockWriteGuard::downgrade(guard);
        assert_eq!(writer.cancel(), Err(Cancelled));
        assert_eq!(reader.join(), Ok(()));
    });
}

#[test]
fn a_semaphore_serves_in_order() {
    everywhere(|threads| {
        let (permits, large_served) = (Arc::new(Semaphore::new(1)), Flag::default());
        let served = large_served.clone();
        let large = threads.block_on(&permits, move |permits| {
            let _permits = permits.acquire_many(2);
            served.raise();
        });
        let cancellable = threads.block_on(&permits, |it| it.acquire_cancellable().map(drop));
        let small = threads.block_on(&permits, move |permits| {
            permits.acquire().forget();
            large_served.is_raised()
        });
        assert!(permits.try_acquire().is_none());
        assert!(
            threads
                .share(&permits, |it| it.try_acquire_for(BRIEF).is_none())
                .join()
        );
        assert_eq!(cancellable.cancel(), Err(Cancelled));
        permits.add_permits(1);
        large.join();
        assert!(small.join());
        assert_eq!(permits.available_permits(), 1);
    });
}

#[test]
#[should_panic = "Semaphore::MAX_PERMITS"]
fn a_request_that_no_semaphore_could_meet_panics() {
    drop(Semaphore::new(1).acquire_many(usize::MAX));
}
