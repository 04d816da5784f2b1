//! The exhaustive search against counts that are known, and the sharing of seeds.

use std::sync::{Arc, Mutex};

use pirn::explore::{Explorer, Strategy};
use pirn::sync::atomic::Ordering::SeqCst;
use pirn::sync::atomic::{AtomicBool, AtomicU64};

use crate::{beside, exhaustive, results};

/// Thread `n` takes `steps[n]` steps. Returns the order of them all, as digits.
fn interleave(steps: &'static [u64]) -> u64 {
    let order = Arc::new(AtomicU64::new(0));
    let start = |(&count, digit): (&u64, u64)| {
        let order = Arc::clone(&order);
        let append = move || order.fetch_update(SeqCst, SeqCst, |order| Some(10 * order + digit));
        pirn::spawn(move || (0..count).for_each(|_| _ = append()))
    };
    let threads: Vec<_> = steps.iter().zip(1..).map(start).collect();
    for thread in threads {
        thread.join().unwrap();
    }
    order.load(SeqCst)
}

#[test]
fn meets_each_interleaving_once() {
    let factorial = |number: &u64| (1..=*number).product::<u64>();
    for steps in [
        &[3][..],
        &[1, 1],
        &[2, 2],
        &[5, 4],
        &[2, 2, 2],
        &[1, 2, 1, 2],
    ] {
        let orders = factorial(&steps.iter().sum()) / steps.iter().map(factorial).product::<u64>();
        let report = exhaustive(None).run(|| _ = interleave(steps));
        assert_eq!((report.schedules, report.is_complete), (orders, true));
        let seen = results(exhaustive(None), || interleave(steps));
        assert_eq!(seen.len() as u64, orders);
    }
}

#[test]
fn keeps_to_its_bound() {
    let all = results(exhaustive(None), || interleave(&[3, 2, 2]));
    // A preemption is a change of thread away from one that has steps left.
    let preemptions = |order: &u64| {
        let digits = order.to_string().into_bytes();
        let is_one =
            |&at: &usize| digits[at] != digits[at - 1] && digits[at..].contains(&digits[at - 1]);
        (1..digits.len()).filter(is_one).count() as u32
    };
    for bound in 0..4 {
        let within = all.iter().copied().filter(|it| preemptions(it) <= bound);
        let (within, explorer) = (within.collect::<Vec<_>>(), exhaustive(Some(bound)));
        let report = explorer.run(|| _ = interleave(&[3, 2, 2]));
        assert_eq!(report.schedules, within.len() as u64);
        assert!(report.to_string().contains("complete within its bound"));
        assert_eq!(results(explorer, || interleave(&[3, 2, 2])), within);
    }
}

#[test]
fn says_when_it_is_not_complete() {
    let stopped = exhaustive(None)
        .schedules(5)
        .run(|| _ = interleave(&[2, 2]));
    assert_eq!((stopped.schedules, stopped.is_complete), (5, false));
    let said = stopped.to_string();
    assert!(said.contains("not complete") && said.contains("sequentially consistent"));

    let wait = |pause: fn()| {
        exhaustive(Some(0)).run(move || {
            let flag = AtomicBool::new(false);
            let spin = || {
                while !flag.load(SeqCst) {
                    pause();
                }
            };
            beside(|| flag.store(true, SeqCst), spin);
        })
    };
    assert!(wait(pirn::yield_now).is_complete);
    assert!(!wait(|| ()).is_complete);
}

#[test]
fn a_seed_gives_the_same_schedule_in_any_range() {
    for strategy in [Strategy::Random, Strategy::default()] {
        let orders = |seeds: std::ops::Range<u64>| {
            let (orders, count) = (Arc::new(Mutex::new(Vec::new())), seeds.clone().count());
            let shared = Arc::clone(&orders);
            let explorer = Explorer::new().strategy(strategy).seeds(seeds);
            let report = explorer.run(move || {
                let order = interleave(&[4, 4, 4]);
                shared.lock().unwrap().push(order);
            });
            assert_eq!(
                (report.schedules, report.is_complete),
                (count as u64, false)
            );
            let orders = orders.lock().unwrap();
            orders[orders.len() - count..].to_vec()
        };
        let (first, second) = (orders(0..20), orders(20..40));
        assert_ne!(first, second);
        assert_eq!([first, second].concat(), orders(0..40));
    }
}
