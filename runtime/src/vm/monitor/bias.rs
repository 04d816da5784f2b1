//! Entering and exiting a word that is biased to one locker, with plain loads and stores.
//!
//! A plain store is safe only while nobody else may write the word. So, between two safepoints:
//!
//! | A biased word that is | Is written by |
//! |---|---|
//! | held | its owner |
//! | not held, and of its class's epoch | its owner |
//! | not held, and of another epoch: *expired* | anyone, by compare-and-swap |
//!
//! Every caller is inside a world, and an epoch changes only at a safepoint. A thread that needs a
//! word of the first two kinds therefore stops the world (see `revocation`). Its owner is then
//! outside: mounted, parked or ended, it is not between a load and a store.
//!
//! The count is in the word, and not in the owner's frames. So no revocation reads a stack, and a
//! change of epoch need not find the words that are held: they stay their owners' until they exit.
//!
//! An epoch that comes round again, or an id that is reused, revives old biases. That costs a
//! revocation at most, since neither can happen while the word's owner is in one of these calls.

use super::word::{BIASED, FREE, ONE_ENTRY, OWNER_SHIFT, TAG_BITS, TAG_MASK, Thin, UNBIASED};
use super::{BiasClass, Contention, LockWord, Locker, NotOwner, Revocation, Waiting};
use crate::facade::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::recorder::{Event, EventKind, Timer};
use crate::vm::seat::Seat;

const MAX_ENTRIES: u32 = 15;
const ENTRIES: u32 = MAX_ENTRIES << TAG_BITS;
pub(super) const ONE_EPOCH: u32 = ENTRIES + ONE_ENTRY;
pub(super) const EPOCH: u32 = 3 * ONE_EPOCH;

/// A word that is biased.
#[derive(Clone, Copy)]
pub(super) struct Bias(u32);

impl Bias {
    #[inline(always)]
    pub(super) fn of(word: u32) -> Option<Self> {
        (word & TAG_MASK == BIASED).then_some(Self(word))
    }

    pub(super) fn locker(self) -> u32 {
        self.0 >> OWNER_SHIFT
    }

    pub(super) fn entries(self) -> u32 {
        (self.0 & ENTRIES) >> TAG_BITS
    }

    pub(super) fn holder(self) -> Option<u32> {
        (self.entries() > 0).then(|| self.locker())
    }

    pub(super) fn has_expired(self, class: &BiasClass) -> bool {
        self.holder().is_none() && self.0 & (EPOCH | TAG_MASK) != class.mark()
    }

    /// The same owner and count, in a word that is never biased again.
    pub(super) fn revoked(self) -> u32 {
        let held = |owner| Thin::held(owner, self.entries());
        self.holder().map_or(UNBIASED, held)
    }
}

/// Why [`LockWord::enter_biased`] has not taken the monitor.
#[derive(Debug)]
#[must_use = "the monitor is not owned yet"]
pub enum Obstacle {
    /// The caller has been queued, and must [wait](Contention::wait).
    Contention(Contention),
    /// The word is biased to another locker. The caller must [revoke](Revocation) that, and then
    /// try again.
    Bias(Revocation),
}

/// Biased locking.
///
/// A word takes either these calls or their plain namesakes, for all its life, and always the same
/// class. Their callers are inside one [`World`](crate::vm::World). The other methods serve both.
impl LockWord {
    /// As [`enter`](Self::enter). The first locker to come gets the word's bias, and from then on
    /// enters and exits with no atomic read-modify-write.
    ///
    /// # Errors
    ///
    /// If the caller has to wait, or to revoke another's bias.
    ///
    /// # Panics
    ///
    /// If the caller would get the bias, and is not inside a world.
    #[inline(always)]
    pub fn enter_biased(&self, me: &Locker, class: &BiasClass) -> Result<(), Obstacle> {
        let mine = me.id() << OWNER_SHIFT | class.mark();
        if self.0.load(Relaxed) == mine && me.has_had_bias() {
            debug_assert!(is_inside(), "{NOT_INSIDE}");
            self.0.store(mine + ONE_ENTRY, Relaxed);
            return Ok(());
        }
        self.enter_biased_slowly(me, class)
    }

    /// Undoes one [`enter_biased`](Self::enter_biased).
    ///
    /// # Errors
    ///
    /// If the caller does not own the monitor.
    #[inline(always)]
    pub fn exit_biased(&self, me: &Locker) -> Result<(), NotOwner> {
        let word = self.0.load(Relaxed);
        if word & !(EPOCH | ENTRIES) == me.id() << OWNER_SHIFT | BIASED && word & ENTRIES != 0 {
            debug_assert!(is_inside(), "{NOT_INSIDE}");
            // Partner: `replace`, by which another locker takes the word if it has expired.
            self.0.store(word - ONE_ENTRY, Release);
            return Ok(());
        }
        self.exit_to(UNBIASED, me)
    }

    /// As [`begin_wait`](Self::begin_wait). The caller gives up its bias, which stops nobody.
    ///
    /// # Errors
    ///
    /// If the caller does not own the monitor.
    pub fn begin_wait_biased(&self, me: &Locker, class: &BiasClass) -> Result<Waiting, NotOwner> {
        if let Some(bias) = self.bias().filter(|bias| bias.holder() == Some(me.id())) {
            self.revoke_own(bias, class);
        }
        self.begin_wait(me)
    }

    /// The [id](Locker::id) of the locker that the word is biased to, whether it holds the monitor
    /// or not. The bias may have expired.
    pub fn biased_to(&self) -> Option<u32> {
        self.bias().map(Bias::locker)
    }

    pub(super) fn bias(&self) -> Option<Bias> {
        Bias::of(self.0.load(Acquire))
    }

    #[inline(never)]
    fn enter_biased_slowly(&self, me: &Locker, class: &BiasClass) -> Result<(), Obstacle> {
        loop {
            let word = self.0.load(Relaxed);
            match Bias::of(word) {
                Some(bias) if bias.has_expired(class) => {}
                Some(bias) if bias.locker() != me.id() => {
                    return Err(Obstacle::Bias(Revocation::new()));
                }
                Some(bias) if bias.entries() == MAX_ENTRIES => {
                    self.revoke_own(bias, class);
                    continue;
                }
                Some(_) => {
                    // The bias may have come with a reused id.
                    me.accept_bias();
                    self.0.store(word + ONE_ENTRY, Relaxed);
                    return Ok(());
                }
                None if word == FREE || word == UNBIASED => {}
                None => return self.enter_unbiased(me).map_err(Obstacle::Contention),
            }
            let entered = if word != UNBIASED && class.is_biasing() {
                assert!(is_inside(), "{NOT_INSIDE}");
                me.accept_bias();
                (me.id() << OWNER_SHIFT | class.mark()) + ONE_ENTRY
            } else {
                me.introduce();
                Thin::held(me.id(), 1)
            };
            if self.replace(word, entered) {
                return Ok(());
            }
        }
    }

    /// The caller holds the monitor.
    #[cold]
    fn revoke_own(&self, bias: Bias, class: &BiasClass) {
        let kind = EventKind::BiasedLockSelfRevocation;
        let timer = Timer::start(kind);
        self.0.store(bias.revoked(), Relaxed);
        timer.commit(kind, || Event::BiasedLockSelfRevocation {
            lock_class: class.name().to_owned(),
        });
    }
}

const NOT_INSIDE: &str = "a biased lock word may be used only inside a world";

// Never inlined, for the reason given at `Carrier::with_current`.
#[inline(never)]
fn is_inside() -> bool {
    Seat::with_own(|seat| !seat.guest().is_null())
}
