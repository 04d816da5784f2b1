//! Taking work from other carriers, and going to sleep. See `idle` for the protocol.

use std::cell::Cell;
use std::time::Duration;

use super::idle::Backlog;
use super::{Carrier, Post, Runnable, Shared};
use crate::facade::atomic::Ordering::Relaxed;
use crate::facade::{Instant, MODEL, settle, spin_loop, yield_os_thread};

/// How long a carrier searches before it sleeps: about what it costs to sleep and be woken.
const SEARCH_TIME: Duration = Duration::from_micros(if MODEL { 0 } else { 50 });

/// The pause between looks at other carriers. Each look takes cache lines away from them.
const LOOK_INTERVAL: Duration = Duration::from_micros(5);

/// How long a carrier that has just woken a thread elsewhere only waits for one to be woken here.
const ANSWER_TIME: Duration = Duration::from_micros(2);

/// A carrier that has mounted nothing new for this long is held up.
const HELD_UP_AFTER: Duration = Duration::from_micros(if MODEL { 0 } else { 4 });

/// How long the watcher sleeps.
const NAP: Duration = Duration::from_micros(if MODEL { 0 } else { 500 });

/// The most threads that a carrier takes from the injector at once.
const INJECTOR_BATCH: usize = 32;

/// What one carrier remembers of another.
#[derive(Clone, Copy, Default)]
pub(super) struct Sighting {
    mounts: u64,
    /// When that count was first seen.
    since: Instant,
    /// It has let an offer go overdue, and has mounted nothing since.
    unresponsive: bool,
}

impl Carrier {
    /// Waits for a thread to run. Returns `None` if there is a signal to read first.
    pub(super) fn search(&self) -> Option<Runnable> {
        let (shared, post) = (self.shared(), self.post());
        post.poll_reactor();
        if self.has_work() {
            return None;
        }
        if !post.is_on_duty() {
            self.stand_by();
            return None;
        }
        let eager = self.expects_mail.take();
        if eager && self.has_peers() {
            // An answer may be quicker than becoming a searcher.
            self.pause(Instant::now() + ANSWER_TIME, true);
            if post.is_signalled() || self.has_work() {
                return None;
            }
        }
        post.activity.idle.store(true, Relaxed);
        shared.idle.start_searching();
        let mut search_time = SEARCH_TIME;
        while let Some(backlog) = self.look_for(search_time, eager) {
            let slept = self.sleep(backlog);
            // Whoever has work for a sleeper signals it. After a timeout, one look is enough.
            search_time = if slept { Duration::ZERO } else { SEARCH_TIME };
        }
        if !post.offers.is_empty() {
            post.offers.restart_patience();
        }
        self.end_idleness();
        // Taken first, so that nobody is woken for the thread that we are about to run.
        let found = if post.has_other_signals() {
            None
        } else {
            self.pop()
        };
        if shared.idle.stop_searching() {
            match self.shared().backlog() {
                Backlog::None => {}
                backlog => self.announce(backlog),
            }
        }
        found
    }

    /// A spare that is off duty looks only after its own threads.
    fn stand_by(&self) {
        let post = self.post();
        post.activity.idle.store(true, Relaxed);
        post.sleep_until(post.timers.earliest().min(self.trim_stacks(Instant::now())));
        self.end_idleness();
        self.mounts_until_chores.set(0);
    }

    fn end_idleness(&self) {
        self.post().activity.idle.store(false, Relaxed);
        self.shared().bell.ring();
    }

    /// Returns `None` if it found work or was signalled, and otherwise the most that it saw.
    fn look_for(&self, duration: Duration, eager: bool) -> Option<Backlog> {
        let mut now = Instant::now();
        let (end, mut most) = (now + duration, Backlog::None);
        let (period, mut round) = (self.rounds_between_looks(), 0);
        loop {
            self.fire_timers(self.post(), now);
            if self.post().has_other_signals() || self.has_work() || self.take_injected() {
                return None;
            }
            let is_due = round % period == 0 || now >= end;
            round += 1;
            if is_due {
                most = most.max(self.look_at_peers(now)?);
            }
            if now >= end {
                return Some(most);
            }
            // There may be more carriers than cores.
            yield_os_thread();
            now = self.pause(now + LOOK_INTERVAL, eager);
        }
    }

    /// Returns `None` if it took some work, and otherwise the most that it saw.
    fn look_at_peers(&self, now: Instant) -> Option<Backlog> {
        let posts = &self.shared().posts;
        (1..posts.len()).try_fold(Backlog::None, |most, _| {
            let peer = self.next_victim();
            let backlog = self.shared().backlog_of(&posts[peer]);
            let took = backlog != Backlog::None && self.take_from(peer, now);
            (!took).then(|| most.max(backlog))
        })
    }

    /// Many searchers look at their peers less often each, or a busy carrier would lose its cache lines
    /// to every one of them in each round.
    fn rounds_between_looks(&self) -> u16 {
        if MODEL {
            return 1;
        }
        self.shared().idle.searchers().div_ceil(2).max(1)
    }

    /// Spins until `end`, and returns the time. An `eager` pause ends at a signal.
    ///
    /// A carrier that awaits an answer is eager. One that only receives is not: taking each thread
    /// as it came would cost the sender several cache misses a thread, where a batch costs few.
    fn pause(&self, end: Instant, eager: bool) -> Instant {
        loop {
            let now = Instant::now();
            if MODEL || now >= end || (eager && self.post().is_signalled()) {
                return now;
            }
            if let Some(reactor) = self.post().active_reactor() {
                reactor.poll_now();
                if self.has_work() {
                    return now;
                }
            }
            spin_loop();
        }
    }

    /// Returns `false` if the last look found a reason to stay awake.
    fn sleep(&self, seen: Backlog) -> bool {
        let idle = &self.shared().idle;
        let watching = idle.start_sleeping(self.index, seen != Backlog::None);
        let may_sleep = match self.shared().backlog() {
            Backlog::None => true,
            Backlog::Reserved => idle.has_watcher(),
            Backlog::Stealable => false,
        };
        if may_sleep {
            let now = Instant::now();
            let nap = if watching { now + NAP } else { Instant::NEVER };
            let deadline = nap
                .min(self.post().timers.earliest())
                .min(self.trim_stacks(now));
            self.post().sleep_until(deadline);
        } else {
            yield_os_thread();
        }
        idle.stop_sleeping(self.index);
        may_sleep
    }

    /// Takes what an idle carrier may from `peer`.
    fn take_from(&self, peer: usize, now: Instant) -> bool {
        let (post, held_up) = (&self.shared().posts[peer], self.is_held_up(peer, now));
        if held_up && self.migrate {
            self.fire_timers(post, now);
        }
        self.steal(&post.loot, held_up) || self.take_overdue_offer(peer, now) || self.has_work()
    }

    /// Takes what a busy carrier should from one peer: otherwise a backlog there would starve for
    /// as long as no carrier is idle.
    pub(super) fn relieve_a_peer(&self, now: Instant) {
        let peer = self.next_victim();
        let post = &self.shared().posts[peer];
        let took = if self.is_held_up_for(peer, now, NAP) {
            self.take_from(peer, now)
        } else {
            self.migrate && self.even_out(&post.loot)
        };
        if took {
            self.announce(Backlog::Stealable);
        }
    }

    fn take_overdue_offer(&self, peer: usize, now: Instant) -> bool {
        let post = &self.shared().posts[peer];
        if post.activity.idle.load(Relaxed) || !post.offers.are_overdue(now) {
            return false;
        }
        let Some(thread) = post.offers.take() else {
            return false;
        };
        let sighting = &self.sightings[peer];
        sighting.set(Sighting {
            unresponsive: true,
            ..sighting.get()
        });
        self.run_next(thread);
        true
    }

    pub(super) fn take_injected(&self) -> bool {
        let injector = &self.shared().injector;
        let threads = std::iter::from_fn(|| settle(|| injector.steal())).take(INJECTOR_BATCH);
        !injector.is_empty() && self.push_arrivals(threads) > 0
    }

    fn is_held_up(&self, peer: usize, now: Instant) -> bool {
        self.is_held_up_for(peer, now, HELD_UP_AFTER)
    }

    fn is_held_up_for(&self, peer: usize, now: Instant, duration: Duration) -> bool {
        let (activity, sighting) = (&self.shared().posts[peer].activity, &self.sightings[peer]);
        let mounts = activity.mounts.load(Relaxed);
        if mounts != sighting.get().mounts || activity.idle.load(Relaxed) {
            sighting.set(Sighting {
                mounts,
                since: now,
                unresponsive: false,
            });
        }
        now.since(sighting.get().since) >= duration
    }

    pub(super) fn is_known_held_up(&self, peer: usize) -> bool {
        let (activity, sighting) = (
            &self.shared().posts[peer].activity,
            self.sightings[peer].get(),
        );
        sighting.unresponsive
            && sighting.mounts == activity.mounts.load(Relaxed)
            && !activity.idle.load(Relaxed)
    }

    fn next_victim(&self) -> usize {
        self.next_peer(&self.victim, self.shared().posts.len())
    }

    /// In turn, each other one of the first `carriers`. This carrier must be one of them, and not
    /// the only one.
    #[inline]
    pub(super) fn next_peer(&self, cursor: &Cell<usize>, carriers: usize) -> usize {
        cursor.set(if cursor.get() + 1 < carriers {
            cursor.get() + 1
        } else {
            1
        });
        let peer = self.index + cursor.get();
        if peer < carriers {
            peer
        } else {
            peer - carriers
        }
    }
}

impl Shared {
    /// The most that waits anywhere in the runtime.
    pub(super) fn backlog(&self) -> Backlog {
        if !self.injector.is_empty() {
            return Backlog::Stealable;
        }
        let each = self.posts.iter().map(|post| self.backlog_of(post));
        each.max().unwrap_or(Backlog::None)
    }

    fn backlog_of(&self, post: &Post) -> Backlog {
        // An idle carrier fires its own timers. Another's are of use only if their threads can move.
        let timers = self.config.migrate
            && post.timers.earliest() != Instant::NEVER
            && !post.activity.idle.load(Relaxed);
        let reserved = timers || !post.offers.is_empty();
        post.loot.backlog().max(if reserved {
            Backlog::Reserved
        } else {
            Backlog::None
        })
    }
}
