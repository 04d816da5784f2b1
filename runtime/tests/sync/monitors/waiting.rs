use std::sync::Arc;
use std::time::{Duration, Instant};

use pirn::inspect::{State, WaitReason};
use pirn::vm::{Interrupted, LockWord, Locker, Wakeup};
use pirn_test_support::runtime::{PATIENCE, eventually, in_each_mode};

use super::Object;
use crate::{BRIEF, everywhere, join_all};

#[test]
fn two_threads_take_turns() {
    const ROUNDS: usize = 300;
    everywhere(|threads| {
        let object = Object::new();
        join_all([0, 1].map(|side| {
            threads.share(&object, move |object| {
                let me = Locker::new();
                for _ in 0..ROUNDS {
                    object.synchronized(&me, || {
                        while object.get() % 2 != side {
                            assert_eq!(object.wait(&me, None), Wakeup::Notified);
                        }
                        object.bump();
                        object.notify(&me);
                    });
                }
            })
        }));
        assert_eq!(object.get(), 2 * ROUNDS);
        object.assert_deflated();
    });
}

#[test]
fn notify_moves_the_oldest_waiter_and_wakes_nobody() {
    everywhere(|threads| {
        let (object, me) = (Object::new(), Locker::new());
        let waiters = [(); 3].map(|()| threads.wait_on(&object, None));
        let ids = waiters.each_ref().map(|waiter| waiter.locker.id());
        let queues = || object.with(|word| (word.contenders(), word.waiters()));
        object.synchronized(&me, || {
            assert_eq!(queues(), (vec![], ids.to_vec()));
            object.notify(&me);
            assert_eq!(queues(), (ids[..1].to_vec(), ids[1..].to_vec()));
            assert!(waiters[0].locker.is_notified() && !waiters[1].locker.is_notified());
            object.notify_all(&me);
            assert_eq!(queues(), (ids.to_vec(), vec![]));
            for waiter in &waiters {
                let (reason, timed) = (WaitReason::MonitorWait, false);
                let status = threads.runtime.inspector().status(&waiter.task.thread);
                assert_eq!(status.state, State::Waiting { reason, timed });
            }
        });
        for waiter in waiters {
            assert_eq!(waiter.task.join().0, Wakeup::Notified);
            assert!(!waiter.locker.is_notified());
        }
        object.assert_deflated();
    });
}

#[test]
fn a_wait_times_out_and_restores_the_count() {
    everywhere(|threads| {
        let object = Object::new();
        let waiter = |entries: u64| {
            threads.share(&object, move |object| {
                let (me, start) = (Locker::new(), Instant::now());
                (0..entries).for_each(|_| object.enter(&me));
                assert_eq!(object.wait(&me, Some(BRIEF)), Wakeup::TimedOut);
                assert!(start.elapsed() >= BRIEF);
                assert_eq!(object.with(LockWord::entry_count), entries);
                (0..entries).for_each(|_| object.exit(&me));
            })
        };
        join_all([1, 5, 200].map(waiter));
        object.assert_deflated();
    });
}

#[test]
fn an_interrupted_waiter_still_waits_for_the_monitor() {
    everywhere(|threads| {
        let (object, me) = (Object::new(), Locker::new());
        let waiter = threads.wait_on(&object, None);
        object.synchronized(&me, || {
            waiter.locker.interrupt();
            eventually(|| object.with(LockWord::contenders) == [waiter.locker.id()]);
            object.notify(&me);
            object.bump();
        });
        assert_eq!(waiter.task.join(), (Wakeup::Interrupted, 1));
        assert_eq!(waiter.locker.sleep(Duration::ZERO), Ok(()));
        object.assert_deflated();
    });
}

#[test]
fn an_interrupt_after_a_notification_is_kept() {
    everywhere(|threads| {
        let (object, me) = (Object::new(), Locker::new());
        let waiter = threads.wait_on(&object, None);
        object.synchronized(&me, || {
            object.notify(&me);
            waiter.locker.interrupt();
        });
        assert_eq!(waiter.task.join().0, Wakeup::Notified);
        assert_eq!(waiter.locker.sleep(PATIENCE), Err(Interrupted));
    });
}

/// The notification goes to the first waiter, or to the patient one behind it if the first has left.
#[test]
fn no_notification_is_lost_to_a_timeout_or_an_interrupt() {
    everywhere(|threads| {
        for round in 0..10 {
            let (object, me, first) = (Object::new(), Locker::new(), Arc::new(Locker::new()));
            let (locker, timeout) = (first.clone(), (round % 2 == 0).then_some(BRIEF));
            let hasty = threads.share(&object, move |object| {
                object.synchronized(&locker, || (object.bump(), object.wait(&locker, timeout)).1)
            });
            eventually(|| object.get() == 1);
            let patient = threads.wait_on(&object, None);
            let is_left = object.synchronized(&me, || {
                if timeout.is_none() {
                    first.interrupt();
                }
                pirn::sleep(BRIEF * (round / 2) / 4);
                object.notify(&me);
                let is_left = !object.with(LockWord::waiters).is_empty();
                object.notify(&me);
                is_left
            });
            assert_eq!(hasty.join() == Wakeup::Notified, is_left);
            assert_eq!(patient.task.join().0, Wakeup::Notified);
            object.assert_deflated();
        }
    });
}

#[test]
fn an_interrupt_ends_one_call_even_if_it_comes_before_the_thread() {
    everywhere(|threads| {
        let me = Arc::new(Locker::new());
        me.interrupt();
        let task = threads.block_on(&me, |me| {
            assert_eq!(me.sleep(PATIENCE), Err(Interrupted));
            assert_eq!(me.sleep(Duration::MAX), Err(Interrupted));
            let object = Object::new();
            me.interrupt();
            let wakeup = object.synchronized(me, || object.wait(me, None));
            assert_eq!(wakeup, Wakeup::Interrupted);
            me.interrupt();
            me.clear_interrupt();
            let start = Instant::now();
            assert_eq!(me.sleep(BRIEF), Ok(()));
            assert!(start.elapsed() >= BRIEF);
        });
        me.interrupt();
        task.join();
    });
}

#[test]
fn the_park_permit_is_neither_taken_nor_given() {
    everywhere(|threads| {
        let body = || {
            let (object, me) = (Object::new(), Locker::new());
            pirn::vm::unpark(&pirn::current());
            me.sleep(BRIEF).unwrap();
            let wakeup = object.synchronized(&me, || object.wait(&me, Some(BRIEF)));
            assert_eq!(wakeup, Wakeup::TimedOut);
            pirn::park();
            me.interrupt();
            me.sleep(BRIEF).unwrap_err();
            let start = Instant::now();
            pirn::park_timeout(BRIEF);
            assert!(start.elapsed() >= BRIEF);
        };
        join_all([threads.spawn(body), threads.spawn(body)]);
    });
}

#[test]
fn a_crowd_is_notified_at_once() {
    const CROWD: usize = 3000;
    in_each_mode(2, |runtime, _| {
        let (object, me) = (Object::new(), Locker::new());
        let start = |object: Arc<Object>| {
            runtime.spawn(move || {
                let me = Locker::new();
                object.synchronized(&me, || (object.wait(&me, None), object.bump()).0)
            })
        };
        let crowd = Vec::from_iter((0..CROWD).map(|_| start(object.clone())));
        eventually(|| object.with(LockWord::waiters).len() == CROWD);
        object.synchronized(&me, || object.notify_all(&me));
        for waiter in crowd {
            assert_eq!(waiter.join().unwrap(), Wakeup::Notified);
        }
        assert_eq!(object.get(), CROWD);
        object.assert_deflated();
    });
}
