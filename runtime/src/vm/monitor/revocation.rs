//! The VM operations that take a bias away.
//!
//! An operation is named before the world stops, and others may run first. So it looks again at the
//! word and at its class's count, and does nothing unless both still call for an operation of its
//! name. Its caller tries to enter again in any case.

use std::cell::Cell;

use super::bias::Bias;
use super::class::Step;
use super::locker::Profile;
use super::{BiasClass, LockWord};
use crate::facade::Instant;
use crate::facade::atomic::Ordering::Relaxed;
use crate::recorder::{Event, EventKind, Timer};
use crate::vm::World;

/// The need to take a word's bias from another locker.
///
/// ```
/// use pirn::vm::{BiasClass, LockWord, Locker, Obstacle, World};
///
/// static WORLD: World<()> = World::new();
/// let (word, class) = (LockWord::new(), BiasClass::new("Account"));
/// let guest = WORLD.admit(());
/// guest.bind();
/// guest.enter();
/// for me in [&Locker::new(), &Locker::new()] {
///     while let Err(obstacle) = word.enter_biased(me, &class) {
///         guest.leave();
///         match obstacle {
///             Obstacle::Bias(revocation) => revocation.run(&WORLD, &class, |revoke| revoke(&word)),
///             Obstacle::Contention(_) => unreachable!("nobody else holds it"),
///         }
///         guest.enter();
///     }
///     word.exit_biased(me)?;
/// }
/// assert_eq!(word.biased_to(), None);
/// # guest.leave();
/// # Ok::<(), pirn::vm::NotOwner>(())
/// ```
#[derive(Debug)]
#[must_use = "the word stays biased until this is run"]
pub struct Revocation(());

impl Revocation {
    pub(super) fn new() -> Self {
        Self(())
    }

    /// [Stops](World::stop) `world` for the operation `RevokeBias`, or `BulkRevokeBias` when the
    /// class's [policy](super::BiasPolicy) says so. Neither visits a thread or another word.
    ///
    /// The word may have moved since the caller left. So `find` is called once the world has
    /// stopped, and passes the word, where it is then, to its argument.
    ///
    /// # Panics
    ///
    /// If the caller is inside.
    #[track_caller]
    pub fn run<T: Send + Sync>(
        self,
        world: &'static World<T>,
        class: &BiasClass,
        find: impl FnOnce(&dyn Fn(&LockWord)),
    ) {
        let step = class.next_step(Instant::now());
        let (operation, kind) = match step {
            Step::Single => ("RevokeBias", EventKind::BiasedLockRevocation),
            _ => ("BulkRevokeBias", EventKind::BiasedLockClassRevocation),
        };
        // The event encloses its operation, so a recording that has the one has the other.
        let (timer, event) = (Timer::start(kind), Cell::new(None));
        let stopped = world.stop(operation);
        find(&|word| {
            if let Some(bias) = revoke(word, class, step)
                && timer.is_running()
            {
                event.set(Some(describe(bias, class, step, stopped.id())));
            }
        });
        drop(stopped);
        if let Some(event) = event.take() {
            timer.commit(kind, || event);
        }
    }
}

/// The world is stopped. Returns the bias, unless `step` is no longer called for.
fn revoke(word: &LockWord, class: &BiasClass, step: Step) -> Option<Bias> {
    let (bias, now) = (word.bias()?, Instant::now());
    if bias.has_expired(class) || class.next_step(now) != step {
        return None;
    }
    class.take(step, now);
    if !bias.has_expired(class) {
        word.0.store(bias.revoked(), Relaxed);
    }
    Some(bias)
}

fn describe(bias: Bias, class: &BiasClass, step: Step, safepoint_id: u64) -> Event {
    match step {
        Step::Single => Event::BiasedLockRevocation {
            lock_class: class.name().to_owned(),
            safepoint_id,
            previous_owner: Profile::of(bias.locker()).biased_thread(),
        },
        Step::Rebias | Step::Disable => Event::BiasedLockClassRevocation {
            revoked_class: class.name().to_owned(),
            disable_biasing: step == Step::Disable,
            safepoint_id,
        },
    }
}
