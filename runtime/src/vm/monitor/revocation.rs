//! The VM operations that take a bias away.
//!
//! An operation is named before the world stops, and others may run first. So it looks again at the
//! word and at its class's count, and does nothing unless both still call for an operation of its
//! name. Its caller tries to enter again in any case.

use super::class::Step;
use super::locker::Profile;
use super::{BiasClass, LockWord};
use crate::Thread;
use crate::facade::Instant;
use crate::facade::atomic::Ordering::Relaxed;
use crate::vm::{Safepoint, World};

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
        let stopped = world.stop(match step {
            Step::Single => "RevokeBias",
            Step::Rebias | Step::Disable => "BulkRevokeBias",
        });
        find(&|word| revoke(word, class, step, &stopped));
    }
}

fn revoke<T>(word: &LockWord, class: &BiasClass, step: Step, stopped: &Safepoint<T>) {
    let now = Instant::now();
    let Some(bias) = word.bias().filter(|bias| !bias.has_expired(class)) else {
        return;
    };
    if class.next_step(now) != step {
        return;
    }
    class.take(step, now);
    if !bias.has_expired(class) {
        word.0.store(bias.revoked(), Relaxed);
    }
    match step {
        Step::Single => {
            let owner = Profile::of(bias.locker()).biased_thread();
            record_revocation(class, stopped.id(), owner.as_ref());
        }
        Step::Rebias | Step::Disable => {
            record_class_revocation(class, step == Step::Disable, stopped.id());
        }
    }
}

fn record_revocation(class: &BiasClass, safepoint: u64, owner: Option<&Thread>) {
    let (class, owner) = (class.name(), owner.map(|owner| owner.id().as_u64()));
    tracing::debug!(target: "pirn::vm", class, safepoint, owner, "bias revoked");
}

fn record_class_revocation(class: &BiasClass, disabled: bool, safepoint: u64) {
    tracing::debug!(target: "pirn::vm", class = class.name(), safepoint, disabled, "biases revoked");
}

pub(super) fn record_self_revocation(class: &BiasClass) {
    tracing::debug!(target: "pirn::vm", class = class.name(), "bias given up");
}
