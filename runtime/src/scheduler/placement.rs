//! Spreads long-lived threads over the carriers before they are bound.
//!
//! Stealing alone would not: a parent that starts its threads one at a time never has a backlog, so
//! they would all be bound beside it, and would later share one core. So each carrier counts its
//! *settled* threads, and one that has clearly more than a peer *offers* that peer its next fresh
//! thread. Threads that only run, or only join their children, do not count and cost nothing.
//!
//! An offer that is not taken up in time can be taken by anyone. See `search`.

use std::cell::Cell;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::idle::Backlog;
use super::{Carrier, Runnable, Signal};
use crate::facade::atomic::AtomicUsize;
use crate::facade::atomic::Ordering::Relaxed;
use crate::facade::{Injector, Instant, MODEL, hint, settle};

/// How long offers may wait for a carrier that is awake.
const PATIENCE: Duration = Duration::from_micros(if MODEL { 0 } else { 300 });

/// Loads that differ by one part in this many count as equal.
const TOLERANCE: usize = 16;

const MAX_OFFER: usize = 256;

/// What a carrier shows its peers.
#[derive(Default)]
pub(super) struct Offers {
    threads: Injector<Runnable>,
    tally: CachePadded<Tally>,
}

#[derive(Default)]
struct Tally {
    /// Roughly how many settled threads it has.
    settled: hint::AtomicUsize,
    /// At least as many as `threads` holds.
    pending: AtomicUsize,
    /// Since when there have been offers that the carrier could have taken.
    since: hint::AtomicU64,
}

impl Offers {
    pub(super) fn is_empty(&self) -> bool {
        self.tally.pending.load(Relaxed) == 0
    }

    pub(super) fn are_overdue(&self, now: Instant) -> bool {
        !self.is_empty() && now.since(Instant(self.tally.since.load(Relaxed))) >= PATIENCE
    }

    pub(super) fn restart_patience(&self) {
        self.tally.since.store(Instant::now().0, Relaxed);
    }

    pub(super) fn take(&self) -> Option<Runnable> {
        let thread = settle(|| self.threads.steal())?;
        self.tally.pending.fetch_sub(1, Relaxed);
        Some(thread)
    }

    fn add(&self, threads: Vec<Runnable>) {
        if self.is_empty() {
            self.restart_patience();
        }
        self.tally.pending.fetch_add(threads.len(), Relaxed);
        threads
            .into_iter()
            .for_each(|thread| self.threads.push(thread));
    }

    fn load(&self) -> usize {
        self.tally.settled.load(Relaxed) + self.tally.pending.load(Relaxed)
    }
}

/// What a carrier keeps to itself.
#[derive(Default)]
pub(super) struct Placement {
    settled: Cell<usize>,
    published: Cell<usize>,
    /// Counts through the peers. Each start is compared with one, so it costs the same on any
    /// number of carriers.
    candidate: Cell<usize>,
    /// How many threads may start before the next comparison. Each reads a peer's cache line.
    free_starts: Cell<usize>,
    /// `settled` at the last comparison.
    last_compared: Cell<usize>,
    has_offers: Cell<bool>,
}

impl Carrier {
    /// Offers a lighter peer some of the fresh threads, before one of them is started here.
    #[inline]
    pub(super) fn place(&self) {
        let Placement {
            settled,
            free_starts,
            ..
        } = &self.placement;
        // The first two stay together, as a pair that only wake each other should.
        if settled.get() > 1 {
            match free_starts.get().checked_sub(1) {
                Some(left) => free_starts.set(left),
                None => self.compare_with_a_peer(),
            }
        }
    }

    fn compare_with_a_peer(&self) {
        // Spares are neither given threads to keep, nor in a position to give any.
        let carriers = self.shared().config.carriers;
        if carriers == 1 || self.index >= carriers {
            return self.placement.free_starts.set(usize::MAX);
        }
        let peer = self.next_peer(&self.placement.candidate, carriers);
        let post = &self.shared().posts[peer];
        let (load, peer_load) = (self.placement.settled.get(), post.offers.load());
        let is_growing = self.placement.last_compared.replace(load) < load;
        // A child that comes alone may well be joined at once, and is quicker beside its parent.
        let limit = peer_load + peer_load / TOLERANCE + usize::from(self.spawned_alone());
        if load <= limit || self.is_known_held_up(peer) {
            return self
                .placement
                .free_starts
                .set((load / (4 * TOLERANCE)).min(MAX_OFFER));
        }
        // If new threads are settling, those behind them will too. Offering them in long runs keeps
        // together the ones that were spawned together, which are the likeliest to work together.
        let expected = if is_growing {
            self.queue.fresh.len()
        } else {
            0
        };
        let count = ((load - peer_load + expected) / 2).clamp(1, MAX_OFFER);
        let threads: Vec<_> = std::iter::from_fn(|| self.pop_newest_fresh())
            .take(count)
            .collect();
        if !threads.is_empty() {
            post.offers.add(threads);
            post.signal(Signal::Offer);
            self.expect_mail();
            self.announce(Backlog::Reserved);
        }
    }

    #[inline(always)]
    pub(super) fn has_offers(&self) -> bool {
        self.placement.has_offers.get()
    }

    pub(super) fn note_offers(&self) {
        self.placement.has_offers.set(true);
    }

    #[inline]
    pub(super) fn take_offer(&self) -> Option<Runnable> {
        if !self.has_offers() {
            return None;
        }
        let thread = self.post().offers.take();
        self.placement.has_offers.set(thread.is_some());
        thread
    }

    /// Counts a thread that has settled here (`1`), or that had and has ended (`-1`).
    pub(super) fn count_settled(&self, change: isize) {
        let Placement {
            settled, published, ..
        } = &self.placement;
        settled.set(settled.get().wrapping_add_signed(change));
        // Peers read this at each start, so a large count is written only when it matters.
        if settled.get().abs_diff(published.get()) > settled.get() / (4 * TOLERANCE) {
            published.set(settled.get());
            self.post()
                .offers
                .tally
                .settled
                .store(settled.get(), Relaxed);
        }
    }
}
