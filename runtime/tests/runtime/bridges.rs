//! Blocking calls and futures.

use std::future::{pending, poll_fn};
use std::panic;
use std::pin::Pin;
use std::sync::{Arc, Barrier};
use std::task::Poll;
use std::time::Duration;

use pirn::Cancelled;

use crate::{DEFAULT, MODES, PATIENCE, in_each_mode, wait_until_waiting, with_checked_frames};

#[test]
fn blocking_calls_overlap_and_hold_up_no_carrier() {
    for mode in MODES {
        let runtime = mode.runtime(1);
        let meeting = Arc::new(Barrier::new(20));
        let start = |n| {
            let meeting = meeting.clone();
            runtime.spawn(move || {
                with_checked_frames(n, 0, &|| {
                    let meeting = meeting.clone();
                    pirn::blocking(move || meeting.wait());
                });
            })
        };
        let threads: Vec<_> = (0..20).map(start).collect();
        threads
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
    }
}

#[test]
fn a_blocking_call_may_borrow_and_panic() {
    let test = |seed: u8| {
        let mut buffer = [seed; 64];
        let sum = pirn::blocking(|| {
            std::thread::sleep(Duration::from_millis(1));
            buffer[0] += 1;
            buffer.iter().map(|&byte| u32::from(byte)).sum::<u32>()
        });
        assert_eq!((sum, buffer[0]), (u32::from(seed) * 64 + 1, seed + 1));
        let failed = panic::catch_unwind(|| pirn::blocking(|| panic::resume_unwind(Box::new(7))));
        assert_eq!(
            failed.map(|(): ()| ()).unwrap_err().downcast_ref(),
            Some(&7)
        );
    };
    in_each_mode(1, |runtime, _| {
        let threads = [1, 2, 3, 4].map(|seed| runtime.spawn(move || test(seed)));
        threads
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
    });
    test(5);
}

#[test]
fn a_future_is_woken_from_anywhere_even_while_it_waits_inside() {
    let test = || {
        let mut polls = 0;
        pirn::block_on(poll_fn(move |context| {
            polls += 1;
            let waker = context.waker().clone();
            match polls {
                1 => drop(std::thread::spawn(|| waker.wake())),
                2 => pirn::spawn(|| waker.wake()).join().unwrap(),
                3 => (waker.wake(), pirn::sleep(Duration::from_micros(100))).1,
                _ => return Poll::Ready(polls),
            }
            Poll::Pending
        }))
    };
    in_each_mode(2, |runtime, _| {
        assert_eq!(runtime.spawn(test).join().unwrap(), 4)
    });
    assert_eq!(test(), 4);
}

#[test]
fn a_join_handle_is_awaited_waited_for_and_then_joined() {
    in_each_mode(2, |runtime, _| {
        for _ in 0..100 {
            let result = Arc::new(());
            let returned = result.clone();
            let mut handle = runtime.spawn(move || returned);
            drop(pirn::block_on(poll_fn(|context| Pin::new(&mut handle).poll(context))).unwrap());
            drop(handle);
            assert_eq!(Arc::strong_count(&result), 1);
        }
        let mut parked = runtime.spawn(|| (crate::park_until_cancelled(), 7).1);
        assert!(!parked.wait_for(Duration::from_millis(1)));
        let thread = parked.thread().clone();
        let joiner = runtime.spawn(move || {
            pirn::current().cancel();
            assert_eq!(parked.wait_cancellable(), Err(Cancelled));
            parked.join().unwrap()
        });
        wait_until_waiting(&runtime.inspector(), joiner.thread());
        thread.cancel();
        assert_eq!(joiner.join().unwrap(), 7);
    });
}

#[test]
fn a_cancellable_future_is_dropped() {
    let runtime = DEFAULT.runtime(1);
    let mut waiting = runtime.spawn(|| pirn::block_on_cancellable(pending::<()>()));
    wait_until_waiting(&runtime.inspector(), waiting.thread());
    waiting.cancel();
    assert!(waiting.wait_for(PATIENCE));
    assert_eq!(waiting.join().unwrap(), Err(Cancelled));
}
