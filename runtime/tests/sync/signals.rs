use std::sync::Arc;
use std::time::Instant;

use pirn::Cancelled;
use pirn::sync::{Barrier, Condvar, Mutex, Once};
use pirn_test_support::runtime::PATIENCE;

use crate::{BRIEF, everywhere, join_all};

type Signal = (Mutex<u32>, Condvar);

#[test]
fn notifications_go_to_the_oldest_that_still_waits() {
    everywhere(|threads| {
        let signal = Arc::<Signal>::default();
        let cancellable = threads.block_on(&signal, |it| it.1.wait_cancellable(&mut it.0.lock()));
        let wait = |it: &Signal| it.1.wait_for(&mut it.0.lock(), PATIENCE).timed_out();
        let [oldest, rest @ ..] = [(); 3].map(|()| threads.block_on(&signal, wait));
        assert_eq!(cancellable.cancel(), Err(Cancelled));
        assert!(signal.1.notify_one());
        assert!(!oldest.join());
        assert_eq!(signal.1.notify_all(), 2);
        assert_eq!(join_all(rest), [false; 2]);
        assert!(!signal.1.notify_one());
    });
}

#[test]
fn a_condvar_times_out_with_the_mutex_held() {
    everywhere(|threads| {
        let waiter = threads.spawn(|| {
            let ((value, changed), start) = (Signal::default(), Instant::now());
            let mut guard = value.lock();
            // Neither of these is a notification.
            pirn::current().unpark();
            pirn::current().cancel();
            assert!(changed.wait_for(&mut guard, BRIEF).timed_out());
            assert!(start.elapsed() >= BRIEF);
            assert!(changed.wait_until(&mut guard, start).timed_out());
            assert!(
                changed
                    .wait_while_for(&mut guard, |_| true, BRIEF)
                    .timed_out()
            );
            assert!(
                !changed
                    .wait_while_for(&mut guard, |_| false, BRIEF)
                    .timed_out()
            );
            assert!(value.is_locked());
        });
        waiter.join();
    });
}

#[test]
fn threads_take_turns_through_a_condvar() {
    everywhere(|threads| {
        let signal = Arc::<Signal>::default();
        join_all((0..4).map(|place| {
            threads.share(&signal, move |(turn, changed)| {
                for _ in 0..10 {
                    let mut turn = turn.lock();
                    changed.wait_while(&mut turn, |turn| *turn % 4 != place);
                    *turn += 1;
                    changed.notify_all();
                }
            })
        }));
        assert_eq!(*signal.0.lock(), 40);
    });
}

#[test]
fn a_barrier_has_one_leader_a_round() {
    everywhere(|threads| {
        let shared = Arc::new((Barrier::new(4), Mutex::new(0)));
        let leads = join_all((0..4).map(|_| {
            threads.share(&shared, |(barrier, arrivals)| {
                let leads = |round: &usize| {
                    *arrivals.lock() += 1;
                    let result = barrier.wait();
                    assert!(*arrivals.lock() >= 4 * round);
                    result.is_leader()
                };
                (1..=10).filter(leads).count()
            })
        }));
        assert_eq!(leads.iter().sum::<usize>(), 10);
    });
}

#[test]
fn one_that_leaves_a_barrier_has_not_arrived() {
    everywhere(|threads| {
        let barrier = Arc::new(Barrier::new(2));
        assert_eq!(
            threads
                .block_on(&barrier, Barrier::wait_cancellable)
                .cancel(),
            Err(Cancelled)
        );
        assert_eq!(
            threads.share(&barrier, |it| it.wait_for(BRIEF)).join(),
            None
        );
        let first = threads.block_on(&barrier, Barrier::wait);
        assert!(barrier.wait().is_leader() && !first.join().is_leader());
    });
}

#[test]
fn once_tries_the_next_initialiser_after_a_panic() {
    everywhere(|threads| {
        let shared = Arc::new((Once::new(), Mutex::new(0)));
        let gate = shared.1.lock();
        let failing = threads.block_on(&shared, |(once, runs)| {
            once.call_once(|| std::panic::resume_unwind(Box::new(*runs.lock())));
        });
        let initialise = |(once, runs): &(Once, Mutex<u32>)| once.call_once(|| *runs.lock() += 1);
        let others = [(); 2].map(|()| threads.block_on(&shared, initialise));
        let watcher = threads.block_on(&shared, |(once, _)| once.wait());
        let cancellable = threads.block_on(&shared, |(once, _)| once.wait_cancellable());
        assert_eq!(cancellable.cancel(), Err(Cancelled));
        assert!(
            !threads
                .share(&shared, |(once, _)| once.wait_for(BRIEF))
                .join()
        );
        drop(gate);
        watcher.join();
        assert!(shared.0.is_completed() && (failing.join)().is_err());
        join_all(others);
        assert_eq!(*shared.1.lock(), 1);
    });
}
