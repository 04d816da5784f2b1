//! Biased locking, on words that move at every revocation.

use std::collections::HashMap;
use std::sync::{Mutex, RwLock};
use std::time::Duration;
use std::{mem, thread};

use pirn::vm::{BiasClass, BiasPolicy, LockWord, Locker, NotOwner, Obstacle, Wakeup};

use crate::*;

type Me = Guest<Locker>;

struct Heap {
    world: &'static World<Locker>,
    class: BiasClass,
    words: RwLock<Vec<LockWord>>,
    ledgers: Vec<Ledger>,
    collections: Mutex<u64>,
}

impl Heap {
    fn new(locks: usize) -> Arc<Self> {
        Self::with_policy(locks, BiasPolicy::default())
    }

    fn with_policy(locks: usize, policy: BiasPolicy) -> Arc<Self> {
        Arc::new(Self {
            world: new_world(),
            class: BiasClass::with_policy("Lock", policy),
            words: RwLock::new((0..locks).map(|_| LockWord::new()).collect()),
            ledgers: (0..locks).map(|_| Ledger::default()).collect(),
            collections: Mutex::new(0),
        })
    }

    fn with<T>(&self, lock: usize, call: impl FnOnce(&LockWord) -> T) -> T {
        call(&self.words.read().unwrap()[lock])
    }

    /// Moves every word, and returns how many other operations there have been.
    fn collect(&self) -> u64 {
        let stopped = self.world.stop("collect");
        let mut words = self.words.write().unwrap();
        *words = words.iter_mut().map(mem::take).collect();
        let mut collections = self.collections.lock().unwrap();
        *collections += 1;
        stopped.id() - *collections
    }

    fn enter(&self, lock: usize, me: &Me) {
        while let Err(obstacle) = self.with(lock, |word| word.enter_biased(me, &self.class)) {
            match obstacle {
                Obstacle::Contention(queued) => return outside(me, || queued.wait(me)),
                Obstacle::Bias(revocation) => outside(me, || {
                    self.collect();
                    revocation.run(self.world, &self.class, |revoke| self.with(lock, revoke));
                }),
            }
        }
    }

    fn exit(&self, lock: usize, me: &Me) {
        self.with(lock, |word| word.exit_biased(me)).unwrap();
    }

    fn touch(&self, locks: impl IntoIterator<Item = usize>, me: &Me) {
        for lock in locks {
            self.enter(lock, me);
            self.ledgers[lock].add();
            self.exit(lock, me);
        }
    }

    /// Runs `body` inside, as a new locker, and returns its id.
    fn visit(&self, body: impl FnOnce(&Me)) -> u32 {
        let me = self.world.admit(Locker::new());
        visit(&me, || body(&me));
        me.id()
    }

    fn visitor<F: FnOnce(&Self, &Me)>(self: &Arc<Self>, body: F) -> impl FnOnce() -> u32 + use<F> {
        let heap = Arc::clone(self);
        move || heap.visit(|me| body(&heap, me))
    }

    /// Passes the locks from one new locker to another, and returns the second's id.
    fn hand_over(&self, locks: std::ops::Range<usize>) -> u32 {
        let second = self.world.admit(Locker::new());
        self.visit(|me| self.touch(locks.clone(), me));
        visit(&second, || self.touch(locks, &second));
        second.id()
    }

    fn biases(&self, locks: std::ops::Range<usize>) -> Vec<Option<u32>> {
        Vec::from_iter(locks.map(|lock| self.with(lock, LockWord::biased_to)))
    }

    fn holder(&self, lock: usize) -> (Option<u32>, u64) {
        self.with(lock, |word| (word.owner(), word.entry_count()))
    }
}

#[test]
fn a_bias_follows_its_thread_and_stops_nobody() {
    in_each_mode(2, |runtime, _| {
        let heap = Heap::new(8);
        let threads = Vec::from_iter((0..8).map(|lock| {
            runtime.spawn(heap.visitor(move |heap, me| {
                for _ in 0..20 {
                    heap.enter(lock, me);
                    outside(me, || pirn::sleep(Duration::from_micros(20)));
                    heap.touch([lock], me);
                    heap.exit(lock, me);
                }
            }))
        }));
        let ids = Vec::from_iter(threads.into_iter().map(|it| it.join().ok()));
        assert_eq!((heap.biases(0..8), heap.collect()), (ids, 0));
    });
}

#[test]
fn queries_tell_a_bias_from_ownership() {
    let (heap, other) = (Heap::new(1), Locker::new());
    heap.visit(|me| {
        heap.touch([0], me);
        assert_eq!(heap.holder(0), (None, 0));
        heap.with(0, |word| {
            assert_eq!(word.exit_biased(me), Err(NotOwner));
            assert_eq!(word.notify(me), Err(NotOwner));
            assert!(word.begin_wait_biased(me, &heap.class).is_err());
        });
        (0..2).for_each(|_| heap.enter(0, me));
        assert_eq!(heap.holder(0), (Some(me.id()), 2));
        heap.with(0, |word| {
            assert_eq!(word.exit_biased(&other), Err(NotOwner));
            assert!(word.begin_wait_biased(&other, &heap.class).is_err());
            assert_eq!(word.notify_all(me), Ok(()));
            assert!(word.is_held_by(me) && !word.is_inflated());
            assert!(word.contenders().is_empty() && word.waiters().is_empty());
            assert_eq!(word.biased_to(), Some(me.id()));
        });
        (0..2).for_each(|_| heap.exit(0, me));
    });
}

#[test]
fn an_unmounted_owner_keeps_its_entries_through_a_revocation() {
    in_each_mode(2, |runtime, _| {
        let (heap, (release, released)) = (Heap::new(1), pirn::channel::bounded(1));
        let owner = runtime.spawn(heap.visitor(move |heap, me| {
            (0..3).for_each(|_| heap.enter(0, me));
            outside(me, || released.recv().unwrap());
            assert_eq!(heap.holder(0), (Some(me.id()), 3));
            assert_eq!(heap.ledgers[0].balance(), 0);
            (0..3).for_each(|_| heap.exit(0, me));
        }));
        eventually(|| heap.holder(0).1 == 3);
        wait_until_waiting(&runtime.inspector(), owner.thread());
        let other = runtime.spawn(heap.visitor(|heap, me| heap.touch([0, 0], me)));
        eventually(|| heap.with(0, LockWord::contenders).len() == 1);
        release.send(()).unwrap();
        [owner, other]
            .into_iter()
            .for_each(|it| _ = it.join().unwrap());
        assert_eq!((heap.biases(0..1), heap.collect()), (vec![None], 1));
        assert!(!heap.with(0, LockWord::is_inflated));
    });
}

#[test]
fn a_wait_or_a_deep_count_gives_the_bias_up_with_no_safepoint() {
    in_each_mode(1, |runtime, _| {
        let heap = Heap::new(2);
        runtime.run(heap.visitor(|heap, me| {
            (0..2).for_each(|_| heap.enter(0, me));
            let waiting = heap.with(0, |word| word.begin_wait_biased(me, &heap.class));
            outside(me, || {
                let (wakeup, contention) = waiting.unwrap().wait(me, Some(Duration::ZERO));
                assert_eq!(wakeup, Wakeup::TimedOut);
                contention.wait(me);
            });
            assert_eq!(heap.holder(0), (Some(me.id()), 2));
            (0..2).for_each(|_| heap.exit(0, me));
            for entries in 1..=100 {
                heap.enter(1, me);
                assert_eq!(heap.holder(1), (Some(me.id()), entries));
                assert_eq!(heap.biases(1..2)[0].is_some(), entries <= 15);
            }
            (0..100).for_each(|_| heap.exit(1, me));
            heap.touch(0..2, me);
        }));
        assert_eq!((heap.biases(0..2), heap.collect()), (vec![None; 2], 0));
    });
}

#[test]
fn twenty_revocations_rebias_a_class_and_forty_end_its_biasing() {
    let heap = Heap::new(51);
    let heir = heap.hand_over(0..25);
    assert_eq!(heap.biases(0..19), [None; 19]);
    assert_eq!(heap.biases(19..25), [Some(heir); 6]);
    assert_eq!((heap.collect(), heap.class.is_biasing()), (20, true));
    heap.hand_over(25..50);
    heap.hand_over(50..51);
    assert_eq!(heap.biases(25..51), [None; 26]);
    assert_eq!((heap.collect(), heap.class.is_biasing()), (40, false));
}

#[test]
fn the_count_decays_and_epochs_come_round() {
    let policy = BiasPolicy {
        decay: Duration::ZERO,
        ..BiasPolicy::default()
    };
    let heap = Heap::with_policy(250, policy);
    for round in 0..10 {
        let heir = heap.hand_over(25 * round..25 * (round + 1));
        assert_eq!(heap.with(25 * round + 24, LockWord::biased_to), Some(heir));
    }
    assert_eq!((heap.collect(), heap.class.is_biasing()), (200, true));
}

#[test]
fn a_lock_that_is_held_outlasts_a_bulk_revocation() {
    for locks in [25, 50] {
        let heap = Heap::new(51);
        heap.visit(|me| {
            heap.enter(50, me);
            let mut other = None;
            outside(me, || {
                (0..locks / 25).for_each(|it| _ = heap.hand_over(25 * it..25 * (it + 1)));
                other = Some(thread::spawn(heap.visitor(|heap, me| heap.touch([50], me))));
                eventually(|| heap.with(50, LockWord::contenders).len() == 1);
            });
            assert_eq!(heap.holder(50), (Some(me.id()), 1));
            heap.exit(50, me);
            outside(me, || _ = other.unwrap().join().unwrap());
        });
        assert_eq!(heap.ledgers[50].balance(), 1);
    }
}

#[test]
fn an_id_rests_and_then_passes_on_with_its_biases() {
    let (heap, mut words) = (Heap::new(0), HashMap::new());
    let mut is_reused = false;
    while !is_reused {
        heap.visit(|me| {
            is_reused = words.contains_key(&me.id());
            let word: &LockWord = words.entry(me.id()).or_default();
            assert!(word.enter_biased(me, &heap.class).is_ok());
            assert_eq!((word.owner(), word.entry_count()), (Some(me.id()), 1));
            word.exit_biased(me).unwrap();
        });
        assert!(words.len() < 10_000, "ids are never reused");
    }
    // The other tests' lockers rest too, and shorten the wait.
    assert!(words.len() > 512, "an id came back after {}", words.len());
}

#[test]
fn threads_of_both_kinds_exclude_each_other_through_every_stage() {
    const LOCKS: usize = 64;
    in_each_mode(2, |runtime, _| {
        let heap = Heap::new(LOCKS);
        let body = |seed: usize| {
            heap.visitor(move |heap, me| {
                for step in 0..LOCKS * 4 {
                    let lock = (step / 4 + seed * 11) % LOCKS;
                    heap.enter(lock, me);
                    if let Some(pause) = PAUSES[seed % PAUSES.len()].filter(|_| step % 16 == 0) {
                        outside(me, pause);
                    }
                    heap.touch([lock], me);
                    heap.exit(lock, me);
                }
            })
        };
        let threads = Vec::from_iter((0..5).map(|seed| runtime.spawn(body(seed))));
        thread::spawn(body(5)).join().unwrap();
        threads.into_iter().for_each(|it| _ = it.join().unwrap());
        assert!(heap.ledgers.iter().all(|ledger| ledger.balance() == 24));
        assert!((0..LOCKS).all(|lock| heap.holder(lock) == (None, 0)));
        assert!(!heap.class.is_biasing());
    });
}

#[test]
fn misuse_is_named() {
    let (heap, other) = (Heap::new(1), Locker::new());
    let from_outside = || _ = LockWord::new().enter_biased(&other, &heap.class);
    assert!(panic_message(from_outside).contains("only inside a world"));
    heap.visit(|me| heap.touch([0], me));
    let plainly = || _ = heap.with(0, |word| word.enter(&other));
    assert!(panic_message(plainly).contains("needs `enter_biased`"));
}

#[test]
fn operations_can_be_numbered_from_a_large_id() {
    let world = new_world::<()>();
    world.skip_to_operation(1 << 32);
    assert_eq!(
        [(); 2].map(|()| world.stop("").id()),
        [1 << 32, (1 << 32) + 1]
    );
    assert!(panic_message(|| world.skip_to_operation(7)).contains("only upwards"));
}
