use std::time::Duration;

use pirn::inspect::State;

use crate::*;

#[test]
fn guests_that_only_poll_share_a_carrier() {
    in_each_mode(1, |runtime, _| {
        let (world, done) = (new_world::<Ledger>(), Flag::default());
        let guests = [(); 3].map(|()| world.admit(Ledger::default()));
        let threads = guests
            .clone()
            .map(|guest| runtime.spawn(work(guest, done.clone(), None)));
        eventually(|| guests.iter().all(|guest| guest.peek() > 0));
        done.raise();
        threads.into_iter().for_each(|it| _ = it.join().unwrap());
    });
}

#[test]
fn a_guest_that_may_not_yield_keeps_its_carrier_and_is_asked_again() {
    in_each_mode(1, |runtime, _| {
        let guest = new_world().admit(());
        let own = guest.clone();
        let body = move || {
            let other_ran = Flag::default();
            let raised = other_ran.clone();
            pirn::spawn(move || raised.raise());
            for _ in 0..3 {
                while !guest.poll_word().is_raised() {}
                guest.poll(false);
                // No call unmounts a guest that is inside.
                pirn::yield_now();
                assert!(!other_ran.is_raised());
            }
            while !other_ran.is_raised() {
                if guest.poll_word().is_raised() {
                    guest.poll(true);
                }
            }
        };
        runtime.spawn(move || visit(&own, body)).join().unwrap();
    });
}

#[test]
fn a_suspended_guest_stops_outside() {
    for may_yield in [true, false] {
        in_each_mode(1, |runtime, _| {
            let (world, done) = (new_world::<Ledger>(), Flag::default());
            let (guest, inspector) = (world.admit(Ledger::default()), runtime.inspector());
            let (own, until) = (guest.clone(), done.clone());
            let worker = runtime.spawn(move || {
                visit(&own, || {
                    while !until.is_raised() {
                        own.add();
                        if own.poll_word().is_raised() {
                            own.poll(may_yield);
                        }
                    }
                });
            });
            eventually(|| guest.peek() > 0);
            inspector.suspend(worker.thread()).unwrap();
            // It may be between two slices, and then runs on to its next poll.
            let stands_still = || {
                let before = world.handshake(&guest, "read", Ledger::balance);
                std::thread::sleep(Duration::from_millis(3));
                !guest.is_inside() && guest.peek() == before
            };
            eventually(stands_still);
            let state = || inspector.status(worker.thread()).state;
            if may_yield {
                runtime.run(|| ());
            } else {
                assert_eq!(state(), State::Running);
            }
            drop(world.stop("while it is suspended"));
            let before = guest.peek();
            inspector.resume(worker.thread()).unwrap();
            eventually(|| guest.peek() > before);
            done.raise();
            worker.join().unwrap();
        });
    }
}

#[test]
fn a_poll_lowers_the_word() {
    let world = new_world::<()>();
    let guest = world.admit(());
    visit(&guest, || {
        let word = guest.poll_word();
        assert!(!word.is_raised());
        let stopper = std::thread::spawn(|| drop(world.stop("raise")));
        while !word.is_raised() {}
        guest.poll(true);
        assert!(!word.is_raised() && guest.is_inside());
        stopper.join().unwrap();
    });
}
