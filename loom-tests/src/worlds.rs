use std::sync::Arc;

use pirn::vm::{Guest, World, foreign};

use crate::{
    Guarded, carriers, check, check_plain, keeping_locals, migrating, on_one_run_stack, spawn_with,
    unexplored,
};

/// A world with one guest, which is on no thread yet.
fn world() -> (&'static World<Guarded>, Arc<Guest<Guarded>>) {
    unexplored(|| {
        let world: &World<_> = Box::leak(Box::default());
        (world, world.admit(Guarded::default()))
    })
}

fn visit(guest: &Guest<Guarded>) {
    guest.bind();
    guest.enter();
    guest.bump();
    guest.leave();
}

/// Stays inside until someone else has had the guest, which only a poll allows.
fn poll_until_bumped(guest: &Guest<Guarded>) {
    guest.bind();
    guest.enter();
    while guest.get() == 0 {
        if guest.poll_word().is_raised() {
            guest.poll(true);
        } else {
            loom::thread::yield_now();
        }
    }
    guest.leave();
}

fn bump_all(world: &'static World<Guarded>) {
    world.stop("bump").for_each_guest(|guest| guest.bump());
}

#[test]
fn safepoint_against_enter_and_leave() {
    check_plain(|| {
        let (world, guest) = world();
        let thread = spawn_with(&guest, visit);
        bump_all(world);
        thread.join().unwrap();
        assert_eq!(guest.get(), 2);
    });
}

#[test]
fn safepoint_against_a_guest_that_polls() {
    check_plain(|| {
        let (world, guest) = world();
        let thread = spawn_with(&guest, poll_until_bumped);
        bump_all(world);
        thread.join().unwrap();
    });
}

#[test]
fn two_safepoints_and_a_guest() {
    check_plain(|| {
        let (world, guest) = world();
        let first = unexplored(|| world.stop("first"));
        let threads = unexplored(|| {
            [
                spawn_with(&guest, visit),
                spawn_with(&guest, move |_| bump_all(world)),
            ]
        });
        guest.bump();
        drop(first);
        threads.into_iter().for_each(|it| it.join().unwrap());
        assert_eq!(guest.get(), 3);
    });
}

#[test]
fn handshake_against_enter_and_leave() {
    check_plain(|| {
        let (world, guest) = world();
        let thread = spawn_with(&guest, visit);
        world.handshake(&guest, "bump", Guarded::bump);
        thread.join().unwrap();
        assert_eq!(guest.get(), 2);
    });
}

#[test]
fn handshake_against_a_guest_that_polls() {
    check_plain(|| {
        let (world, guest) = world();
        let thread = spawn_with(&guest, poll_until_bumped);
        world.handshake(&guest, "bump", Guarded::bump);
        thread.join().unwrap();
    });
}

#[test]
fn handshake_against_a_safepoint() {
    check_plain(|| {
        let (world, guest) = world();
        let thread = spawn_with(&guest, move |it| world.handshake(it, "bump", Guarded::bump));
        bump_all(world);
        thread.join().unwrap();
        assert_eq!(guest.get(), 2);
    });
}

#[test]
fn two_guests_shake_hands_at_once() {
    check_plain(|| {
        let (world, first) = world();
        let second = unexplored(|| world.admit(Guarded::default()));
        let other = first.clone();
        let thread = spawn_with(&second, move |second| {
            world.handshake(&other, "bump", Guarded::bump);
            visit(second);
        });
        world.handshake(&second, "bump", Guarded::bump);
        visit(&first);
        thread.join().unwrap();
        assert_eq!((first.get(), second.get()), (2, 2));
    });
}

/// Whatever the guest does inside is seen by the drain that races with it, or by the next.
#[test]
fn drain_against_enter() {
    check_plain(|| {
        let (world, guest) = world();
        let thread = spawn_with(&guest, visit);
        let mut seen = 0;
        world.stop("first").drain_touched(|it| seen = it.get());
        thread.join().unwrap();
        world.stop("second").drain_touched(|it| seen = it.get());
        assert_eq!(seen, 1, "a touch was lost");
    });
}

#[test]
fn drain_against_touch_and_retire() {
    check_plain(|| {
        let (world, retiring) = world();
        let touched = unexplored(|| world.admit(Guarded::default()));
        unexplored(|| world.stop("first").drain_touched(|_| ()));
        let thread = spawn_with(&touched, move |touched| {
            world.handshake(touched, "bump", Guarded::bump);
            touched.touch();
            retiring.retire();
        });
        let mut visits = Vec::new();
        world
            .stop("second")
            .drain_touched(|it| visits.push(it.get()));
        thread.join().unwrap();
        world
            .stop("third")
            .drain_touched(|it| visits.push(it.get()));
        assert_eq!(visits, [1]);
    });
}

/// Two threads share a run stack. One lends it and takes it back while the other wants it.
#[test]
fn a_loan_of_a_run_stack_against_eviction() {
    check(on_one_run_stack(migrating(carriers(2))), |runtime| {
        let start = |seed: u64| {
            let call = move || {
                pirn::park();
                // SAFETY: the call owns what it captures.
                assert_eq!(unsafe { foreign(move || Box::new(seed)) }, Box::new(seed));
            };
            let thread = runtime.spawn(move || keeping_locals(seed, call));
            crate::run_stacks::wait_until_parked(runtime, &thread);
            thread
        };
        // Of three threads on two run stacks, two must share.
        let [first, second, third] = unexplored(|| [1, 2, 3].map(start));
        [&second, &third].iter().for_each(|it| it.thread().unpark());
        second.join().unwrap();
        third.join().unwrap();
        unexplored(|| (first.thread().unpark(), first.join().unwrap()));
    });
}
