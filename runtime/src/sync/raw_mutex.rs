//! The mutex's words and queue.
//!
//! | Owner | `QUEUED` | Meaning |
//! |-------|----------|---------|
//! | none  | clear    | free |
//! | set   | clear    | held; unlocking is a plain store |
//! | set   | set      | held, and its unlock must wake a waiter |
//! | none  | set      | free for anyone; a woken waiter is on its way, and others still wait |
//!
//! The flags change only under the queue's lock. An unlock clears the owner and then reads them, and
//! the first waiter sets them and then reads the owner. Each needs a fence in between, or both could
//! read stale values and the waiter would sleep for ever. The unlock's is the light half of an
//! asymmetric fence, so a lock and unlock take one atomic step and not two. The waiter pays for
//! that, but only after it has spun in vain for an owner that is running on another core.
//!
//! An unlock that [coasts](super::succession) has the same race with each waiter that queues, which
//! clears `COASTING` and then reads the owner. That is not rare, so those two have ordinary fences.

use std::sync::OnceLock;
use std::time::Duration;

use super::owner_word::{HANDED, OwnerWord};
use super::succession::{COASTING, CROWDED, QUEUED, Request, Succession};
use crate::explore::{self, HOLDS_THE_MUTEX};
use crate::facade::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::facade::atomic::fence;
use crate::facade::{
    ConstAtomicUsize, Instant, Lock, MODEL, heavy_fence, hint, light_fence, spin_for,
};
use crate::thread::record::Record;
use crate::thread::state::WaitReason;
use crate::thread::{GaveUp, Limit, checkpoint, current_record};
use crate::wait_queue::{Ticket, Waiting, Wakes};

/// The pauses of a thread that waits for an owner on another core. Each look takes the word's cache
/// line from the owner, so they are long: a busy lock then serves each core in long runs.
const SPINS: &[u32] = if MODEL {
    &[]
} else {
    &[4, 64, 256, 256, 256, 256]
};

/// A waiter that has been woken and has lost the lock for this long is handed it.
const STARVATION: Duration = Duration::from_micros(500);

/// One coasting unlock in this many goes to the queue, to see whether the heir is late.
const COAST_LENGTH: u32 = 64;

/// The lock under a [`Mutex`](super::Mutex), with no data.
pub struct RawMutex {
    pub(super) word: OwnerWord,
    flags: ConstAtomicUsize,
    /// Most locks are never waited for.
    contention: OnceLock<Box<Contention>>,
}

#[derive(Default)]
struct Contention {
    queue: Lock<Succession>,
    /// Written only by the lock's owner.
    coasting_unlocks: hint::AtomicU32,
}

/// What a waiter keeps from one turn in the queue to the next.
struct Place {
    ticket: Option<Ticket>,
    first_loss: Instant,
}

impl Default for Place {
    fn default() -> Self {
        Self {
            ticket: None,
            first_loss: Instant::NEVER,
        }
    }
}

enum Turn {
    NotYet,
    Compete,
    HandedOver,
}

impl RawMutex {
    pub(super) const fn new() -> Self {
        Self {
            word: OwnerWord::new(),
            flags: ConstAtomicUsize::new(0),
            contention: OnceLock::new(),
        }
    }

    fn contention(&self) -> &Contention {
        self.contention.get_or_init(Box::default)
    }

    #[inline(always)]
    pub(super) fn lock_within(&self, reason: WaitReason, limit: Limit) -> Result<(), GaveUp> {
        let caller = current_record();
        if caller.state.load().must_yield() {
            // Were the limit passed on whole, each caller would first copy it to its stack.
            return self.lock_after_yielding(reason, limit.deadline, limit.cancellable);
        }
        limit.check_cancelled(caller)?;
        if self.try_lock_as(caller) {
            return Ok(());
        }
        self.lock_contended(caller, reason, limit)
    }

    /// An exploration always comes this way. Its second step stands for the unlock's, which would
    /// cost every unlock a test.
    #[cold]
    fn lock_after_yielding(
        &self,
        reason: WaitReason,
        deadline: Instant,
        cancellable: bool,
    ) -> Result<(), GaveUp> {
        let (caller, limit) = (
            checkpoint("locks a mutex"),
            Limit {
                deadline,
                cancellable,
            },
        );
        limit.check_cancelled(caller)?;
        if !self.try_lock_as(caller) {
            self.lock_contended(caller, reason, limit)?;
        }
        explore::step(HOLDS_THE_MUTEX);
        Ok(())
    }

    #[inline(always)]
    fn try_lock_as(&self, caller: &Record) -> bool {
        self.word
            .0
            .compare_exchange(0, OwnerWord::naming(caller), Acquire, Relaxed)
            .is_ok()
    }

    /// Whether the lock is held by a thread that is on no carrier, and so cannot be unlocking it.
    fn owner_is_at_rest(&self) -> bool {
        self.word
            .owner()
            .is_some_and(|owner| owner.state.load().carrier().is_none())
    }

    /// Returns whether it got the lock.
    fn spin(&self, caller: &Record) -> bool {
        for &pauses in SPINS {
            if self.flags.load(Relaxed) & CROWDED != 0 || self.owner_is_at_rest() {
                break;
            }
            spin_for(pauses);
            if self.try_lock_as(caller) {
                return true;
            }
        }
        self.word.owner().is_none() && self.try_lock_as(caller)
    }

    /// Tells unlockers of a waiter, and returns whether the lock is still held.
    fn announce_waiter(&self, queue: &mut Succession) -> bool {
        queue.stop_coasting();
        self.flags.store(QUEUED | queue.flags(), Relaxed);
        fence(SeqCst); // Partner: `coast`.
        if queue.waiters.is_empty() && (MODEL || !self.owner_is_at_rest()) {
            heavy_fence(); // Partner: `release`.
        }
        let held = self.word.owner().is_some();
        if !held {
            self.flags.store(queue.flags(), Relaxed);
        }
        held
    }

    /// Under `compact_stacks` each waiter pays for this frame, so its steps are not inlined. Its
    /// arguments come in registers, and cost the caller's frame nothing.
    #[cold]
    fn lock_contended(
        &self,
        caller: &'static Record,
        reason: WaitReason,
        limit: Limit,
    ) -> Result<(), GaveUp> {
        let waiting = Waiting::new(caller, reason, &self.word, limit);
        let mut place = Place::default();
        while let Some(ticket) = self.lock_or_queue(waiting.caller, &mut place) {
            loop {
                match self.look_again(waiting.caller, ticket, waiting.wait())? {
                    Turn::NotYet => {}
                    Turn::Compete => break,
                    Turn::HandedOver => return Ok(()),
                }
            }
        }
        Ok(())
    }

    /// Returns `None` if it got the lock.
    #[inline(never)]
    fn lock_or_queue(&self, caller: &'static Record, place: &mut Place) -> Option<Ticket> {
        while !self.spin(caller) {
            let mut queue = self.contention().queue.lock();
            if !self.announce_waiter(&mut queue) {
                continue;
            }
            if let Some(ticket) = place.ticket {
                let now = Instant::now();
                place.first_loss = place.first_loss.min(now);
                let starving = MODEL || now.since(place.first_loss) >= STARVATION;
                queue
                    .waiters
                    .put_back(ticket, caller, Request::new(starving));
            } else {
                place.ticket = Some(queue.waiters.push(caller, Request::new(false)));
            }
            return place.ticket;
        }
        None
    }

    #[inline(never)]
    fn look_again(
        &self,
        caller: &Record,
        ticket: Ticket,
        woken: Result<(), GaveUp>,
    ) -> Result<Turn, GaveUp> {
        let mut queue = self.contention().queue.lock();
        if queue.waiters.contains(ticket) {
            return woken.map(|()| Turn::NotYet).inspect_err(|_| {
                queue.waiters.remove(ticket);
                self.flags.store(queue.flags(), Relaxed);
            });
        }
        // The owner alone would not tell: an observer locks in the name of the thread that it hears of.
        if self.word.0.load(Relaxed) != OwnerWord::naming(caller) | HANDED {
            queue.heir_arrived();
            self.flags.store(queue.flags(), Relaxed);
            return Ok(Turn::Compete);
        }
        self.word.0.fetch_and(!HANDED, Relaxed);
        Ok(Turn::HandedOver)
    }

    #[inline(always)]
    fn release(&self, fair: bool) {
        if self.flags.load(Relaxed) != 0 {
            return self.release_contended(fair);
        }
        self.word.0.store(0, Release);
        light_fence(); // Partner: `announce_waiter`.
        if self.flags.load(Relaxed) != 0 {
            self.release_again();
        }
    }

    /// A waiter came during the unlock. If someone else has the lock by now, their unlock serves it.
    #[cold]
    fn release_again(&self) {
        if self.try_lock_as(current_record()) {
            self.release_contended(false);
        }
    }

    #[cold]
    fn release_contended(&self, fair: bool) {
        if !fair && self.may_coast() {
            return self.coast();
        }
        let mut wakes = Wakes::new();
        let mut queue = self.contention().queue.lock();
        let owner = queue.serve(fair, &mut wakes);
        self.flags.store(queue.flags(), Relaxed);
        self.word.0.store(owner, Release);
    }

    fn may_coast(&self) -> bool {
        self.flags.load(Relaxed) & COASTING != 0 && {
            let unlocks = &self.contention().coasting_unlocks;
            unlocks.store((unlocks.load(Relaxed) + 1) % COAST_LENGTH, Relaxed);
            unlocks.load(Relaxed) != 0
        }
    }

    fn coast(&self) {
        self.word.0.store(0, Release);
        fence(SeqCst); // Partner: `announce_waiter`.
        if self.flags.load(Relaxed) & COASTING == 0 {
            self.release_again();
        }
    }
}

// SAFETY: the word has an owner from each successful lock, which acquires, until the unlock, which
// releases. A lock that is handed over is ordered by the queue's own.
unsafe impl lock_api::RawMutex for RawMutex {
    const INIT: Self = Self::new();

    type GuardMarker = lock_api::GuardNoSend;

    #[inline(always)]
    fn lock(&self) {
        _ = self.lock_within(WaitReason::Mutex, Limit::NONE);
    }

    #[inline]
    fn try_lock(&self) -> bool {
        let is_explored = explore::step("tries to lock a mutex");
        let is_locked = self.try_lock_as(current_record());
        if is_explored && is_locked {
            explore::step(HOLDS_THE_MUTEX);
        }
        is_locked
    }

    #[inline(always)]
    unsafe fn unlock(&self) {
        self.release(false);
    }

    fn is_locked(&self) -> bool {
        explore::step("looks at a mutex");
        self.word.owner().is_some()
    }
}

// SAFETY: as above.
unsafe impl lock_api::RawMutexFair for RawMutex {
    unsafe fn unlock_fair(&self) {
        self.release(true);
    }
}

// SAFETY: as above.
unsafe impl lock_api::RawMutexTimed for RawMutex {
    type Duration = Duration;
    type Instant = std::time::Instant;

    fn try_lock_for(&self, timeout: Duration) -> bool {
        self.lock_within(WaitReason::Mutex, Limit::NONE.within(timeout))
            .is_ok()
    }

    fn try_lock_until(&self, deadline: std::time::Instant) -> bool {
        self.lock_within(WaitReason::Mutex, Limit::NONE.until(deadline))
            .is_ok()
    }
}
