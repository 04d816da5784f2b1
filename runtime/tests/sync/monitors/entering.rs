use std::collections::HashSet;

use pirn::vm::{LockWord, Locker, NotOwner};
use pirn_test_support::runtime::{Flag, in_each_mode};

use super::Object;
use crate::{everywhere, join_all};

#[test]
fn the_word_and_the_locker_are_small() {
    assert_eq!((size_of::<LockWord>(), size_of::<Locker>()), (4, 8));
}

#[test]
fn recursion_outgrows_the_word_and_comes_back() {
    let (object, me) = (Object::new(), Locker::new());
    for count in 1..=1000 {
        object.enter(&me);
        let seen = object.with(|word| (word.owner(), word.entry_count(), word.is_inflated()));
        assert_eq!(seen, (Some(me.id()), count, count > 64));
    }
    for count in (0..1000).rev() {
        object.exit(&me);
        let seen = object.with(|word| (word.is_held_by(&me), word.entry_count()));
        assert_eq!(seen, (count > 0, count));
    }
    object.assert_deflated();
}

#[test]
fn only_the_owner_may_exit_notify_or_wait() {
    let (word, owner, other) = (LockWord::new(), Locker::new(), Locker::new());
    // Free, thin and inflated.
    for entries in [0, 1, 100] {
        (0..entries).for_each(|_| word.enter(&owner).unwrap());
        assert_eq!(word.exit(&other), Err(NotOwner));
        assert_eq!(word.notify(&other), Err(NotOwner));
        assert_eq!(word.notify_all(&other), Err(NotOwner));
        assert_eq!(word.begin_wait(&other).unwrap_err(), NotOwner);
        assert!(!word.is_held_by(&other));
        (0..entries).for_each(|_| word.exit(&owner).unwrap());
        assert_eq!(word.exit(&owner), Err(NotOwner));
    }
}

#[test]
#[should_panic = "the locker that began it"]
fn a_wait_cannot_be_finished_for_another_locker() {
    let (word, owner, other) = (LockWord::new(), Locker::new(), Locker::new());
    word.enter(&owner).unwrap();
    word.enter(&other).unwrap_err().wait(&owner);
}

#[test]
fn live_lockers_differ_and_ids_are_reused() {
    const LIVE: usize = 20_000;
    in_each_mode(2, |runtime, _| {
        // They are made on one thread and dropped on another.
        let lockers = runtime.run(|| Vec::from_iter((0..LIVE).map(|_| Locker::new())));
        let ids: HashSet<_> = lockers.iter().map(Locker::id).collect();
        assert_eq!(ids.len(), LIVE);
        assert!(ids.iter().all(|id| (1..2 * LIVE as u32).contains(id)));
    });
}

#[test]
fn a_contender_inflates_the_word_and_keeps_the_count() {
    everywhere(|threads| {
        let (object, me) = (Object::new(), Locker::new());
        (0..3).for_each(|_| object.enter(&me));
        let contenders = [(); 3].map(|()| threads.contend(&object));
        let seen = object.with(|word| (word.is_inflated(), word.owner(), word.entry_count()));
        assert_eq!(seen, (true, Some(me.id()), 3));
        (0..2).for_each(|_| object.exit(&me));
        assert_eq!(object.bump(), 0);
        object.exit(&me);
        let mut turns = join_all(contenders);
        turns.sort_unstable();
        assert_eq!(turns, [1, 2, 3]);
        object.assert_deflated();
    });
}

/// The objects pass their entries of the table to each other as they inflate and deflate.
#[test]
fn owners_exclude_each_other() {
    const THREADS: usize = 6;
    const ROUNDS: usize = 600;
    everywhere(|threads| {
        let objects = std::sync::Arc::new([(); 3].map(|()| Object::default()));
        join_all((0..THREADS).map(|number| {
            threads.share(&objects, move |objects| {
                let me = Locker::new();
                for round in 0..ROUNDS {
                    let object = &objects[(round + number) % objects.len()];
                    object.synchronized(&me, || {
                        let old = object.synchronized(&me, || object.get());
                        if round % 16 == number {
                            pirn::yield_now();
                        }
                        object.set(old + 1);
                    });
                }
            })
        }));
        for object in &*objects {
            assert_eq!(object.get(), THREADS * ROUNDS / objects.len());
            object.assert_deflated();
        }
    });
}

/// On one carrier the contender only ever runs while the monitor is held.
#[test]
fn a_thread_that_always_enters_again_at_once_starves_nobody() {
    in_each_mode(1, |runtime, _| {
        let (object, started) = (Object::new(), Flag::default());
        let (shared, announce) = (object.clone(), started.clone());
        let greedy = runtime.spawn(move || {
            let me = Locker::new();
            while shared.get() == 0 {
                shared.synchronized(&me, || {
                    announce.raise();
                    pirn::yield_now();
                });
            }
        });
        started.spin_until_raised();
        let shared = object.clone();
        runtime.run(move || shared.synchronized(&Locker::new(), || shared.bump()));
        greedy.join().unwrap();
        object.assert_deflated();
    });
}
