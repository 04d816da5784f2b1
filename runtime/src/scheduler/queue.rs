//! The order in which a carrier runs what it has.
//!
//! | Queue     | Holds                               | Order        | Thieves take |
//! |-----------|-------------------------------------|--------------|--------------|
//! | `next`    | the thread that was woken last      | first        | a movable one, if the carrier is held up |
//! | `bound`   | started threads that must stay here | oldest first | nothing |
//! | `movable` | started threads under `migrate`     | oldest first | the oldest |
//! | `fresh`   | threads that have never run         | newest first | the oldest |
//!
//! Newest first makes a tree of threads run depth first, on a few hot stacks, where oldest first
//! would give every inner node a stack at once. Nothing starves: `next` gives way after a streak,
//! the other three take turns, and the oldest fresh thread is run at intervals.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use super::idle::Backlog;
use super::loot::Loot;
use super::post::count;
use super::{Carrier, Runnable, Urgency};
use crate::facade::Worker;

/// How many threads in a row may run from `next` while others wait.
const MAX_STREAK: u32 = 16;

pub(crate) struct RunQueue {
    next: RefCell<Option<Runnable>>,
    bound: RefCell<VecDeque<Runnable>>,
    pub(super) movable: Worker<Runnable>,
    pub(super) fresh: Worker<Runnable>,
    streak: Cell<u32>,
    turn: Cell<u32>,
    alone: Cell<bool>,
    /// The thread that has spawned one here since a fresh one was last started.
    parent: Cell<Option<Parent>>,
    /// That one was started ahead of its turn, so the next is not.
    followed_parent: Cell<bool>,
}

#[derive(Clone, Copy)]
struct Parent {
    is_settled: bool,
}

impl RunQueue {
    pub(super) fn new() -> (Self, Loot) {
        let (movable, fresh) = (Worker::new_fifo(), Worker::new_lifo());
        let loot = Loot::new(movable.stealer(), fresh.stealer());
        let queue = Self {
            next: RefCell::default(),
            bound: RefCell::default(),
            movable,
            fresh,
            streak: Cell::new(0),
            turn: Cell::new(0),
            alone: Cell::new(false),
            parent: Cell::new(None),
            followed_parent: Cell::new(false),
        };
        (queue, loot)
    }
}

/// Putting threads in.
impl Carrier {
    /// Queues a thread that the running one has just made.
    #[inline]
    pub(crate) fn spawn(&self, thread: Runnable) {
        count(&self.post().activity.spawned);
        let is_settled = (self.mounted()).is_none_or(|parent| parent.state.load().is_settled());
        self.queue.parent.set(Some(Parent { is_settled }));
        self.push_fresh(thread);
    }

    /// Queues a ready thread of this runtime, here if it may run here.
    #[inline]
    pub(super) fn schedule(&self, thread: Runnable, home: Option<usize>, urgency: Urgency) {
        match (home, urgency) {
            (Some(home), _) if home != self.index => {
                self.shared().posts[home].deliver(thread);
                self.expect_mail();
            }
            (_, Urgency::Last) => self.push_back(thread),
            (None, Urgency::Next) => match self.post().loot.replace_next(thread) {
                Some(displaced) => self.push_back(displaced),
                None if self.shared().idle.is_keeping_watch() => {}
                None => self.announce(Backlog::Reserved),
            },
            (Some(_), Urgency::Next) | (_, Urgency::Now) => {
                if let Some(displaced) = self.queue.next.replace(Some(thread)) {
                    self.push_back(displaced);
                }
            }
        }
    }

    /// Queues a thread that may run here, behind the others of its kind.
    #[inline]
    pub(super) fn push_back(&self, thread: Runnable) {
        let word = thread.state.load();
        if word.home().is_some() {
            self.queue.bound.borrow_mut().push_back(thread);
        } else if word.is_started() {
            self.queue.movable.push(thread);
            self.announce(Backlog::Stealable);
        } else {
            self.push_fresh(thread);
        }
    }

    /// Queues threads from elsewhere, and returns how many. As with any wake, one runs next.
    pub(super) fn push_arrivals(&self, threads: impl Iterator<Item = Runnable>) -> usize {
        let push = |thread: Runnable| {
            if self.queue.next.borrow().is_none() && thread.state.load().is_started() {
                *self.queue.next.borrow_mut() = Some(thread);
            } else {
                self.push_back(thread);
            }
        };
        threads.map(push).count()
    }

    #[inline]
    fn push_fresh(&self, thread: Runnable) {
        self.queue.fresh.push(thread);
        // One alone is reserved: its parent may be about to join it.
        let many = self.queue.fresh.len() > 1;
        self.queue.alone.set(!many);
        self.announce(if many {
            Backlog::Stealable
        } else {
            Backlog::Reserved
        });
    }

    /// Queues a thread that has just yielded, and chooses the one to run now.
    #[inline(always)]
    pub(super) fn rotate(&self, yielded: Runnable, bound: bool) -> Option<Runnable> {
        let queue = &self.queue;
        if bound {
            queue.bound.borrow_mut().push_back(yielded);
        } else if self.has_work_besides_movable() {
            // Not announced: `pop` either takes from this queue, or announces it.
            queue.movable.push(yielded);
        } else if queue.movable.is_empty() {
            return Some(yielded);
        } else {
            queue.movable.push(yielded);
            return queue.movable.pop();
        }
        self.pop()
    }

    /// Queues a thread that has just yielded, while the outer loop runs. If it is alone, there is
    /// no call for a thief.
    pub(crate) fn put_aside(&self, yielded: Runnable) {
        if self.has_work() {
            self.push_back(yielded);
        } else {
            *self.queue.next.borrow_mut() = Some(yielded);
            self.queue.streak.set(MAX_STREAK);
        }
    }

    #[inline(always)]
    pub(super) fn announce(&self, backlog: Backlog) {
        if self.has_peers() {
            self.shared().announce(backlog);
        }
    }
}

/// Taking threads out.
impl Carrier {
    #[inline(always)]
    pub(super) fn has_work(&self) -> bool {
        !self.queue.movable.is_empty() || self.has_work_besides_movable()
    }

    #[inline(always)]
    fn has_work_besides_movable(&self) -> bool {
        self.queue.next.borrow().is_some()
            || self.post().loot.has_next()
            || self.has_bound_or_fresh()
    }

    #[inline(always)]
    fn has_bound_or_fresh(&self) -> bool {
        !self.queue.bound.borrow().is_empty() || !self.queue.fresh.is_empty() || self.has_offers()
    }

    #[inline(always)]
    pub(super) fn pop(&self) -> Option<Runnable> {
        let queue = &self.queue;
        let next = queue
            .next
            .take()
            .or_else(|| self.migrate.then(|| self.post().loot.take_next())?);
        if let Some(thread) = next {
            queue.streak.set(queue.streak.get().saturating_add(1));
            if queue.streak.get() <= MAX_STREAK
                || (queue.movable.is_empty() && !self.has_bound_or_fresh())
            {
                return Some(self.passing_over_movable(thread));
            }
            self.end_streak(thread);
        }
        queue.streak.set(0);
        // Most of the time only one queue has anything, and there are no turns to take.
        if queue.fresh.is_empty() && !self.has_offers() {
            if !self.migrate {
                let mut bound = queue.bound.borrow_mut();
                let thread = bound.pop_front();
                self.warm_stacks(&bound);
                return thread;
            }
            if queue.bound.borrow().is_empty() {
                return queue.movable.pop();
            }
        }
        self.pop_in_turn()
    }

    /// Any thread of a carrier that has no peers and no `migrate`.
    #[inline]
    pub(crate) fn take_any_ready(&self) -> Option<Runnable> {
        let queue = &self.queue;
        (queue.next.take())
            .or_else(|| queue.bound.borrow_mut().pop_front())
            .or_else(|| queue.fresh.pop())
    }

    #[cold]
    fn end_streak(&self, thread: Runnable) {
        let loot = &self.post().loot;
        [thread]
            .into_iter()
            .chain(loot.take_next())
            .for_each(|thread| self.push_back(thread));
    }

    fn pop_in_turn(&self) -> Option<Runnable> {
        const QUEUES: u32 = 3;
        let queue = &self.queue;
        for _ in 0..QUEUES {
            queue.turn.set((queue.turn.get() + 1) % QUEUES);
            let thread = match queue.turn.get() {
                0 => queue.bound.borrow_mut().pop_front(),
                1 => queue.movable.pop(),
                _ => self.pop_fresh(),
            };
            if let Some(thread) = thread {
                return Some(self.passing_over_movable(thread));
            }
        }
        None
    }

    /// `thread` is about to run, for nobody knows how long, so what waits behind it is announced.
    #[inline(always)]
    fn passing_over_movable(&self, thread: Runnable) -> Runnable {
        if self.migrate && !self.queue.movable.is_empty() {
            self.announce(Backlog::Stealable);
        }
        thread
    }

    #[inline]
    fn pop_fresh(&self) -> Option<Runnable> {
        // Amid other new threads, or if its parent is one, a child follows at once and stays beside it.
        let queue = &self.queue;
        let follows_parent = queue.parent.take().is_some_and(|parent| {
            !queue.followed_parent.get()
                && (!parent.is_settled || self.has_offers() || queue.fresh.len() > 1)
        });
        queue.followed_parent.set(follows_parent);
        if follows_parent && let Some(child) = self.pop_newest_fresh() {
            return Some(child);
        }
        if let Some(offered) = self.take_offer() {
            return Some(offered);
        }
        if !self.queue.fresh.is_empty() {
            self.place();
        }
        self.pop_newest_fresh()
    }

    #[inline]
    pub(super) fn pop_newest_fresh(&self) -> Option<Runnable> {
        self.queue.fresh.pop()
    }

    /// Whether the latest fresh thread was the only one when it came.
    pub(super) fn spawned_alone(&self) -> bool {
        self.queue.alone.get()
    }

    /// Moves the oldest fresh thread to where it will run next of its kind.
    pub(super) fn promote_oldest_fresh(&self) {
        if self.queue.fresh.len() > 1
            && let Some(oldest) = self.post().loot.take_oldest_fresh()
        {
            self.push_fresh(oldest);
        }
    }

    /// Makes a thread that has just been taken from elsewhere the next to run.
    pub(super) fn run_next(&self, thread: Runnable) {
        self.queue.streak.set(0);
        self.schedule(thread, None, Urgency::Now);
    }

    /// Gives up every thread that may move, because this spare is no longer needed.
    pub(super) fn hand_over_movable(&self) {
        self.surrender();
        while let Some(thread) = self.queue.movable.pop().or_else(|| self.queue.fresh.pop()) {
            self.shared().inject(thread);
        }
    }

    /// Lets other carriers have all that they may, because this one is going to stop.
    pub(super) fn surrender(&self) {
        if let Some(thread) = self.queue.next.take() {
            self.push_back(thread);
        }
        self.announce(Backlog::Stealable);
    }
}
