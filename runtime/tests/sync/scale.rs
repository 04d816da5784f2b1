use std::sync::Arc;
use std::time::{Duration, Instant};

use pirn::channel::{Receiver, RecvTimeoutError, Sender, bounded, select};
use pirn::sync::Semaphore;
use pirn_test_support::runtime::Mode;

use crate::{everywhere, join_all};

/// Short enough to race with the other end.
const HASTE: Duration = Duration::from_micros(20);

fn send_somehow([left, right]: &[Sender<usize>; 2], message: usize) {
    match message % 3 {
        0 => left.send(message).unwrap(),
        1 => while right.send_timeout(message, HASTE).is_err() {},
        _ => select! {
            send(left, message) -> sent => sent.unwrap(),
            send(right, message) -> sent => sent.unwrap(),
        },
    }
}

fn receive_all(way: usize, [left, right]: &[Receiver<usize>; 2]) -> Vec<usize> {
    let next = || match way % 3 {
        0 => left.recv().ok(),
        1 => loop {
            match right.recv_timeout(HASTE) {
                Err(RecvTimeoutError::Timeout) => {}
                outcome => break outcome.ok(),
            }
        },
        _ => select! {
            recv(left) -> message => message.ok(),
            recv(right) -> message => message.ok(),
        },
    };
    std::iter::from_fn(next).collect()
}

#[test]
fn every_message_arrives_exactly_once() {
    const SENDERS: usize = 6;
    const EACH: usize = 100;
    everywhere(|threads| {
        for capacities in [[0, 0], [1, 0], [4, 3], [1000, 2]] {
            let [left, right] = capacities.map(bounded);
            let (senders, receivers) = (Arc::new([left.0, right.0]), Arc::new([left.1, right.1]));
            let consumers = [0, 1, 2, 3, 4, 5]
                .map(|way| threads.share(&receivers, move |it| receive_all(way, it)));
            join_all((0..SENDERS).map(|sender| {
                threads.share(&senders, move |it| {
                    (0..EACH).for_each(|n| send_somehow(it, sender * EACH + n));
                })
            }));
            drop(senders);
            let mut arrived = join_all(consumers).concat();
            arrived.sort_unstable();
            assert_eq!(arrived, Vec::from_iter(0..SENDERS * EACH), "{capacities:?}");
        }
    });
}

/// A withdrawal that searched or shifted the queue would make this billions of steps.
#[test]
fn a_hundred_thousand_waiters_time_out_in_random_order() {
    const WAITERS: usize = 100_000;
    let mode = Mode {
        migrate: false,
        run_stacks: Some(128),
    };
    let (runtime, permits) = (mode.runtime(2), Arc::new(Semaphore::new(0)));
    let (mut random, shared) = (fastrand::Rng::with_seed(113), permits.clone());
    let timed_out = runtime.run(move || {
        let first_deadline = Instant::now() + Duration::from_secs(2);
        let waiters = Vec::from_iter((0..WAITERS).map(|_| {
            let deadline = first_deadline + Duration::from_micros(random.u64(..200_000));
            let (permits, timeout) = (shared.clone(), move || deadline - Instant::now());
            pirn::spawn(move || permits.try_acquire_for(timeout()).is_none())
        }));
        waiters
            .into_iter()
            .map(|it| usize::from(it.join().unwrap()))
            .sum::<usize>()
    });
    assert_eq!(timed_out, WAITERS);
    permits.add_permits(1);
    assert!(permits.try_acquire().is_some());
}
