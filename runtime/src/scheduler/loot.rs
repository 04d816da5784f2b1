//! The threads that can be stolen from a carrier, and the stealing.

use std::ptr;

use crossbeam_utils::CachePadded;

use super::idle::Backlog;
use super::post::count;
use super::{Carrier, Runnable};
use crate::facade::atomic::AtomicPtr;
use crate::facade::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::facade::{Stealer, Worker, settle};
use crate::thread::record::Record;

/// The most threads that one steal takes. It never takes more than half.
const STEAL_BATCH: usize = 256;

/// The parts of a `RunQueue` that other carriers can reach.
pub(super) struct Loot {
    /// `next`, when it is movable. Only the owner fills it.
    next: CachePadded<AtomicPtr<Record>>,
    movable: Stealer<Runnable>,
    fresh: Stealer<Runnable>,
}

impl Loot {
    pub(super) fn new(movable: Stealer<Runnable>, fresh: Stealer<Runnable>) -> Self {
        Self {
            next: CachePadded::default(),
            movable,
            fresh,
        }
    }

    /// Only the owner calls this.
    #[inline(always)]
    pub(super) fn replace_next(&self, thread: Runnable) -> Option<Runnable> {
        let displaced = self.take_next();
        self.next
            .store(ptr::from_ref(thread.record()).cast_mut(), Release);
        displaced
    }

    pub(super) fn take_oldest_fresh(&self) -> Option<Runnable> {
        settle(|| self.fresh.steal())
    }

    pub(super) fn backlog(&self) -> Backlog {
        let fresh = self.fresh.len();
        if fresh > 1 || !self.movable.is_empty() {
            Backlog::Stealable
        } else if fresh == 1 || self.has_next() {
            Backlog::Reserved
        } else {
            Backlog::None
        }
    }

    #[inline(always)]
    pub(super) fn has_next(&self) -> bool {
        !self.next.load(Relaxed).is_null()
    }

    #[inline(always)]
    pub(super) fn take_next(&self) -> Option<Runnable> {
        if !self.has_next() {
            return None;
        }
        // SAFETY: the slot holds null or a `Runnable`, and the swap makes that ours.
        unsafe {
            Some(Runnable::new(
                self.next.swap(ptr::null_mut(), Acquire).as_ref()?,
            ))
        }
    }
}

impl Carrier {
    /// Takes some of `victim`'s threads. `held_up` allows the ones that it has reserved.
    pub(super) fn steal(&self, victim: &Loot, held_up: bool) -> bool {
        let spare = if held_up { 0 } else { 1 };
        let stole = (victim.fresh.len() > spare && batch(&victim.fresh, &self.queue.fresh))
            || (self.migrate && batch(&victim.movable, &self.queue.movable))
            || (held_up
                && victim
                    .take_next()
                    .map(|thread| self.run_next(thread))
                    .is_some());
        if stole {
            count(&self.post().activity.steals);
        }
        stole
    }

    /// Takes started threads from a `victim` that has far more of them waiting.
    pub(super) fn even_out(&self, victim: &Loot) -> bool {
        let excess = victim
            .movable
            .len()
            .saturating_sub(self.queue.movable.len());
        let limit = (excess / 2).min(STEAL_BATCH);
        limit > self.queue.movable.len() / 8
            && settle(|| {
                victim
                    .movable
                    .steal_batch_with_limit(&self.queue.movable, limit)
            })
            .is_some()
    }
}

fn batch(victim: &Stealer<Runnable>, own: &Worker<Runnable>) -> bool {
    settle(|| victim.steal_batch_with_limit(own, STEAL_BATCH)).is_some()
}
