//! Each kind of choice is explored, and each call that others can see is a step.

use std::time::Duration;

use pirn::channel::{bounded, select, unbounded};
use pirn::sync::atomic::Ordering::SeqCst;
use pirn::sync::atomic::{AtomicBool, AtomicU32};
use pirn::sync::{Barrier, Condvar, Mutex, Once, RwLock, Semaphore};

use crate::{beside, exhaustive, results};

const HOUR: Duration = Duration::from_secs(3600);

#[track_caller]
fn goes_both_ways(program: fn() -> bool) {
    assert_eq!(results(exhaustive(None), program), [false, true]);
}

#[test]
fn any_ready_arm_of_a_select_is_taken() {
    let arms = results(exhaustive(None), || {
        let [one, two, idle] = [(); 3].map(|()| bounded(1));
        one.0.send(1).unwrap();
        two.0.send(2).unwrap();
        select! {
            recv(one.1) -> number => number.unwrap(),
            recv(idle.1) -> number => number.unwrap(),
            recv(two.1) -> number => number.unwrap(),
        }
    });
    assert_eq!(arms, [1, 2]);
}

#[test]
fn any_waiter_is_notified() {
    let first = results(exhaustive(Some(0)), || {
        let (woken, changed) = (Mutex::new(Vec::new()), Condvar::new());
        pirn::scope(|scope| {
            for number in 0..3 {
                let (woken, changed) = (&woken, &changed);
                scope.spawn(move || {
                    let mut woken = woken.lock();
                    changed.wait(&mut woken);
                    woken.push(number);
                });
                pirn::sleep(HOUR);
            }
            changed.notify_one();
            pirn::sleep(HOUR);
            changed.notify_all();
        });
        woken.into_inner()[0]
    });
    assert_eq!(first, [0, 1, 2]);
}

#[test]
fn a_lock_can_be_found_held() {
    goes_both_ways(|| {
        let lock = Mutex::new(());
        beside(|| drop(lock.lock()), || lock.try_lock().is_some())
    });
    goes_both_ways(|| {
        let lock = Mutex::new(());
        beside(|| drop(lock.try_lock()), || lock.is_locked())
    });
    goes_both_ways(|| {
        let lock = RwLock::new(());
        beside(|| drop(lock.read()), || lock.try_write().is_some())
    });
    goes_both_ways(|| {
        let lock = RwLock::new(());
        beside(|| drop(lock.write()), || lock.try_read().is_some())
    });
    goes_both_ways(|| {
        let permits = Semaphore::new(1);
        beside(
            || drop(permits.acquire()),
            || permits.try_acquire().is_some(),
        )
    });
}

#[test]
fn calls_that_never_wait_can_come_first_or_last() {
    goes_both_ways(|| {
        let (sender, receiver) = unbounded();
        beside(
            || sender.try_send(()).unwrap(),
            || receiver.try_recv().is_ok(),
        )
    });
    goes_both_ways(|| {
        let (sender, receiver) = unbounded();
        beside(|| drop(receiver), || sender.send(()).is_ok())
    });
    goes_both_ways(|| {
        let once = Once::new();
        beside(|| once.call_once(|| ()), || once.is_completed())
    });
    goes_both_ways(|| {
        let barrier = Barrier::new(2);
        beside(|| _ = barrier.wait(), || barrier.wait().is_leader())
    });
    goes_both_ways(|| {
        let thread = pirn::spawn(pirn::is_cancelled);
        thread.cancel();
        thread.join().unwrap()
    });
}

#[test]
fn a_thread_may_not_have_ended_after_its_last_step() {
    goes_both_ways(|| {
        let (sender, receiver) = unbounded();
        let kept = sender.clone();
        let thread = pirn::spawn(move || kept.send(()));
        receiver.recv().unwrap();
        thread.is_finished()
    });
    exhaustive(None).run(|| {
        let mut thread = pirn::spawn(|| ());
        assert!(thread.wait_for(HOUR) && thread.is_finished());
    });
}

#[test]
fn two_unparks_may_count_as_one() {
    goes_both_ways(|| {
        let (main, is_parking) = (pirn::current(), AtomicBool::new(false));
        let unpark_twice = || {
            while !is_parking.load(SeqCst) {
                pirn::sleep(HOUR);
            }
            main.unpark();
            main.unpark();
        };
        beside(unpark_twice, || {
            is_parking.store(true, SeqCst);
            pirn::park();
            let start = pirn::now();
            pirn::park_timeout(2 * HOUR);
            pirn::now() - start >= 2 * HOUR
        })
    });
}

#[test]
fn atomics_are_stds_outside_an_exploration() {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let add = || (0..1000).for_each(|_| _ = COUNT.fetch_add(1, SeqCst));
    std::thread::scope(|scope| {
        scope.spawn(add);
        add();
    });
    assert_eq!(COUNT.compare_exchange(2000, 1, SeqCst, SeqCst), Ok(2000));
    assert_eq!((format!("{COUNT:?}"), size_of_val(&COUNT)), ("1".into(), 4));
}
