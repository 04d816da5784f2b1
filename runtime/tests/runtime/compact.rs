use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use pirn::Builder;
use pirn_continuation::{Continuation, Stack, Step};

use crate::{DEFAULT, Flag, Mode, in_each_mode, with_checked_frames};

const ONE_RUN_STACK: Mode = Mode {
    migrate: false,
    run_stacks: Some(1),
};

#[test]
fn frames_survive_every_kind_of_unmount() {
    in_each_mode(3, |runtime, _| {
        let pauses: [fn(); 3] = [
            pirn::yield_now,
            || pirn::sleep(Duration::from_micros(10)),
            || pirn::spawn(pirn::yield_now).join().unwrap(),
        ];
        let start = |n: u64| {
            let pause = pauses[n as usize % pauses.len()];
            pirn::spawn(move || with_checked_frames(n, n as u32 % 20, &pause))
        };
        let threads: Vec<_> = runtime.run(|| (0..500).map(start).collect());
        threads
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn a_thread_is_evicted_while_it_waits_in_a_nested_continuation() {
    let runtime = ONE_RUN_STACK.runtime(1);
    let start = |seed| {
        runtime.spawn(move || {
            with_checked_frames(seed, 3, &|| {
                let body = move |_: &_, ()| with_checked_frames(!seed, 3, &pirn::yield_now);
                // SAFETY: the body touches no thread-local.
                let mut nested =
                    unsafe { Continuation::<(), (), ()>::new(Stack::new(1 << 17).unwrap(), body) };
                assert_eq!(nested.resume(()), Step::Returned(()));
            });
        })
    };
    let threads: Vec<_> = runtime.run(|| (0..5).map(start).collect());
    threads
        .into_iter()
        .for_each(|thread| thread.join().unwrap());
}

#[test]
fn a_private_stack_stays_in_place_for_those_it_is_lent_to() {
    let runtime = ONE_RUN_STACK.runtime(1);
    let lender = || {
        let local = AtomicU64::new(0);
        // SAFETY: each borrower is joined before the local goes.
        let lent: &'static AtomicU64 = unsafe { &*std::ptr::from_ref(&local) };
        for n in 1..=10 {
            pirn::spawn(move || lent.fetch_add(n, SeqCst))
                .join()
                .unwrap();
        }
        local.into_inner()
    };
    let private = Builder::new()
        .private_stack(true)
        .spawn_on(&runtime.handle(), lender);
    assert_eq!(
        (private.unwrap().join().unwrap(), runtime.run(lender)),
        (55, 55)
    );
}

#[test]
fn lending_a_shared_stack_panics_and_names_the_way_out() {
    let lend = || panic::catch_unwind(AssertUnwindSafe(|| DEFAULT.runtime(1).run(|| ())));
    let payload = ONE_RUN_STACK
        .runtime(1)
        .spawn(lend)
        .join()
        .unwrap()
        .unwrap_err();
    assert!(
        payload
            .downcast_ref::<String>()
            .unwrap()
            .contains("private_stack")
    );
}

#[test]
fn a_busy_occupant_does_not_starve_the_others_of_its_run_stack() {
    let runtime = Mode {
        migrate: true,
        ..ONE_RUN_STACK
    }
    .runtime(2);
    for _ in 0..20 {
        let done = Flag::default();
        let raised = done.clone();
        let hog = runtime.spawn(move || {
            let until = done.clone();
            let guest = pirn::spawn(move || {
                (0..20).for_each(|_| pirn::sleep(Duration::from_micros(50)));
                raised.raise();
            });
            while !until.is_raised() {
                pirn::yield_now();
                std::thread::sleep(Duration::from_micros(200));
            }
            guest.join().unwrap();
        });
        hog.join().unwrap();
    }
}
