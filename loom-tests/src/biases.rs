use std::sync::Arc;

use pirn::vm::{BiasClass, BiasPolicy, Guest, LockWord, Locker, Obstacle, Wakeup, World};

use crate::{
    Counter, Guarded, carriers, check, check_plain, check_within, migrating, on_one_run_stack,
    spawn_with, unexplored,
};

/// Two locks of one class, and the field that the first guards.
struct Heap {
    world: &'static World<Locker>,
    class: BiasClass,
    words: [LockWord; 2],
    field: Guarded,
}

type Thread = Arc<Guest<Locker>>;

impl Heap {
    fn enter(&self, index: usize, me: &Guest<Locker>) {
        let word = &self.words[index];
        while let Err(obstacle) = word.enter_biased(me, &self.class) {
            me.leave();
            match obstacle {
                Obstacle::Bias(bias) => bias.run(self.world, &self.class, |revoke| revoke(word)),
                Obstacle::Contention(contention) => {
                    contention.wait(me);
                    return me.enter();
                }
            }
            me.enter();
        }
    }

    fn exit(&self, index: usize, me: &Locker) {
        let exited = self.words[index].exit_biased(me);
        exited.expect("the monitor was not its owner's");
    }

    /// The caller is inside.
    fn bump(&self, me: &Guest<Locker>) {
        self.enter(0, me);
        self.field.bump();
        self.exit(0, me);
    }

    fn visit(&self, me: &Guest<Locker>) {
        inside(me, || self.bump(me));
    }

    /// Unmounts while it holds the first lock.
    fn visit_and_yield(&self, me: &Guest<Locker>) {
        inside(me, || self.enter(0, me));
        pirn::yield_now();
        inside(me, || {
            self.field.bump();
            self.exit(0, me);
        });
    }

    /// Makes the class's first revocation, on the second lock.
    fn revoke_another(&self, me: &Guest<Locker>) {
        let other = self.world.admit(Locker::new());
        for locker in [&other, me] {
            inside(locker, || {
                self.enter(1, locker);
                self.exit(1, locker);
            });
        }
    }

    fn assert_free_at(&self, bumps: usize) {
        let word = &self.words[0];
        let seen = (word.is_inflated(), word.owner(), self.field.get());
        assert_eq!(seen, (false, None, bumps));
    }
}

fn inside(me: &Guest<Locker>, body: impl FnOnce()) {
    me.bind();
    me.enter();
    body();
    me.leave();
}

fn set_up<const THREADS: usize>(rebias_at: u32, disable_at: u32) -> (Arc<Heap>, [Thread; THREADS]) {
    unexplored(|| {
        let policy = BiasPolicy {
            rebias_at,
            disable_at,
            ..BiasPolicy::default()
        };
        let heap = Heap {
            world: Box::leak(Box::default()),
            class: BiasClass::with_policy("Model", policy),
            words: Default::default(),
            field: Guarded::default(),
        };
        let threads = [(); THREADS].map(|()| heap.world.admit(Locker::new()));
        (Arc::new(heap), threads)
    })
}

fn visitor(heap: &Arc<Heap>, me: Thread) -> loom::thread::JoinHandle<()> {
    spawn_with(heap, move |heap| heap.visit(&me))
}

#[test]
fn two_threads_for_the_first_bias() {
    check_plain(|| {
        let (heap, [me, other]) = set_up(20, 40);
        let other = visitor(&heap, other);
        heap.visit(&me);
        other.join().unwrap();
        heap.assert_free_at(2);
        assert_eq!(heap.words[0].biased_to(), None);
    });
}

fn against_the_owner(rebias_at: u32, disable_at: u32) {
    let (heap, [me, other]) = set_up(rebias_at, disable_at);
    unexplored(|| heap.visit(&me));
    let other = visitor(&heap, other);
    heap.visit(&me);
    other.join().unwrap();
    heap.assert_free_at(3);
}

#[test]
fn revocation_against_the_owner() {
    check_plain(|| against_the_owner(20, 40));
}

#[test]
fn a_bulk_rebias_against_the_owner() {
    check_plain(|| against_the_owner(1, 40));
}

#[test]
fn the_end_of_biasing_against_the_owner() {
    check_plain(|| against_the_owner(20, 1));
}

#[test]
fn a_bias_that_expires_while_it_is_held() {
    check_plain(|| {
        let (heap, [me, other]) = set_up(1, 40);
        unexplored(|| {
            inside(&me, || heap.enter(0, &me));
            heap.revoke_another(&me);
        });
        let other = visitor(&heap, other);
        inside(&me, || {
            heap.field.bump();
            heap.exit(0, &me);
        });
        other.join().unwrap();
        heap.assert_free_at(2);
    });
}

/// The other is inside already, so only the word orders the owner's exit before its entry.
#[test]
fn an_expired_bias_is_taken_with_no_safepoint() {
    check_plain(|| {
        let ((heap, [me, other]), exits) = (set_up(1, 40), Counter::default());
        let seen = exits.clone();
        let other = unexplored(|| {
            inside(&me, || heap.enter(0, &me));
            heap.revoke_another(&me);
            spawn_with(&heap, move |heap| {
                inside(&other, || {
                    while seen.get() == 0 {
                        loom::thread::yield_now();
                    }
                    heap.bump(&other);
                });
            })
        });
        inside(&me, || {
            heap.field.bump();
            heap.exit(0, &me);
            exits.bump();
        });
        other.join().unwrap();
        heap.assert_free_at(2);
    });
}

#[test]
fn a_wait_against_revocation() {
    check_plain(|| {
        let (heap, [me, other]) = set_up(20, 40);
        unexplored(|| inside(&me, || heap.enter(0, &me)));
        let other = spawn_with(&heap, move |heap| {
            inside(&other, || {
                heap.enter(0, &other);
                heap.field.bump();
                heap.words[0].notify(&other).unwrap();
                heap.exit(0, &other);
            });
        });
        me.enter();
        let waiting = heap.words[0].begin_wait_biased(&me, &heap.class).unwrap();
        me.leave();
        let (wakeup, contention) = waiting.wait(&me, None);
        contention.wait(&me);
        heap.field.bump();
        inside(&me, || heap.exit(0, &me));
        other.join().unwrap();
        assert_eq!(wakeup, Wakeup::Notified);
        heap.assert_free_at(2);
    });
}

/// The revocation, and the inflation after it, meet the owner mounted, unmounted and in between.
fn against_an_owner_that_unmounts(runtime: &pirn::Runtime) {
    let (heap, [me, owner]) = set_up(20, 40);
    let shared = heap.clone();
    let owner = runtime.spawn(move || shared.visit_and_yield(&owner));
    heap.visit(&me);
    owner.join().unwrap();
    heap.assert_free_at(2);
}

#[test]
fn revocation_and_inflation_against_mount_and_unmount() {
    check(carriers(1), against_an_owner_that_unmounts);
}

#[test]
fn virtual_threads_that_move_and_share_a_run_stack() {
    check_within(1, on_one_run_stack(migrating(carriers(2))), |runtime| {
        let (heap, threads) = set_up::<2>(20, 40);
        let threads = threads.map(|me| {
            let heap = heap.clone();
            runtime.spawn(move || heap.visit_and_yield(&me))
        });
        threads.into_iter().for_each(|it| it.join().unwrap());
        heap.assert_free_at(2);
    });
}
