//! pirn's biased monitors, as a VM uses them.

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use pirn::Runtime;
use pirn::sync::Semaphore;
use pirn::vm::{BiasClass, BiasPolicy, Guest, LockWord, Locker, Obstacle, World};

use crate::round::Round;
use crate::workload::Job;

static WORLD: World<Locker> = World::new();

#[derive(Default)]
struct Object {
    word: LockWord,
    count: AtomicU64,
}

impl Object {
    #[inline(always)]
    fn bump(&self, class: &BiasClass, me: &Guest<Locker>) {
        while let Err(obstacle) = self.word.enter_biased(me, class) {
            self.revoke(obstacle, class, me);
        }
        self.count.store(self.count.load(Relaxed) + 1, Relaxed);
        self.word.exit_biased(me).expect("it has entered");
    }

    #[cold]
    fn revoke(&self, obstacle: Obstacle, class: &BiasClass, me: &Guest<Locker>) {
        let Obstacle::Bias(revocation) = obstacle else {
            unreachable!("nobody else holds the monitor");
        };
        me.leave();
        revocation.run(&WORLD, class, |revoke| revoke(&self.word));
        me.enter();
    }
}

fn objects(count: u64) -> Vec<Object> {
    (0..count).map(|_| Object::default()).collect()
}

fn as_guest<T>(body: impl FnOnce(&Guest<Locker>) -> T) -> T {
    let me = WORLD.admit(Locker::new());
    me.bind();
    me.enter();
    let outcome = body(&me);
    me.leave();
    me.retire();
    outcome
}

/// A round of [`Monitor`](crate::workload::Workload::Monitor).
pub(super) fn uncontended(job: Job) -> Round {
    let (objects, class) = (objects(job.size), BiasClass::new("Object"));
    as_guest(|me| {
        let (start, poll_word) = (Instant::now(), me.poll_word());
        for _ in 0..job.repeats {
            for object in black_box(&objects) {
                object.bump(&class, me);
            }
            if poll_word.is_raised() {
                me.poll(true);
            }
        }
        let counts = objects.iter().map(|object| object.count.load(Relaxed));
        Round::since(start, counts.sum())
    })
}

/// Guests that stay parked until their runtime ends, each with a biased monitor that it holds.
#[derive(Default)]
pub(super) struct Bystanders(u64);

impl Bystanders {
    pub(super) fn grow_to(&mut self, runtime: &Runtime, count: u64) {
        let shared = Arc::new((BiasClass::new("Held"), Semaphore::new(0), Semaphore::new(0)));
        let newcomers = count.saturating_sub(self.0);
        for _ in 0..newcomers {
            let shared = Arc::clone(&shared);
            runtime.spawn(move || {
                let ((class, arrived, never), word) = (&*shared, Box::<LockWord>::default());
                as_guest(|me| {
                    word.enter_biased(me, class).expect("the word is new");
                    me.leave();
                    arrived.add_permits(1);
                    _ = never.acquire_cancellable();
                    me.enter();
                    word.exit_biased(me).expect("it has entered");
                });
            });
        }
        shared.1.acquire_many(newcomers as usize).forget();
        self.0 += newcomers;
    }
}

/// A round of [`Revocation`](crate::workload::Workload::Revocation). Its result is the biases that went.
pub(super) fn revocations(job: Job) -> Round {
    let never = BiasPolicy {
        rebias_at: u32::MAX,
        disable_at: u32::MAX,
        ..BiasPolicy::default()
    };
    let (objects, class) = (
        objects(job.repeats),
        BiasClass::with_policy("Object", never),
    );
    let bump_all = |me: &Guest<Locker>| objects.iter().for_each(|it| it.bump(&class, me));
    let biased = || objects.iter().filter_map(|it| it.word.biased_to()).count() as u64;
    as_guest(bump_all);
    let (before, start) = (biased(), Instant::now());
    as_guest(bump_all);
    let round = Round::since(start, 0);
    Round {
        result: before - biased(),
        ..round
    }
}
