//! Which of a mutex's waiters an unlock wakes, if any.
//!
//! A woken waiter, the *heir*, competes for the lock with the threads that are running, and queues
//! again if it loses. If each unlock woke one, a busy lock would wake its whole queue in vain, again
//! and again. So while the last heir is on its way, unlocks *coast*: they wake nobody. That heir may
//! be held up, so it is given only [`QUICK_TURN`].

use std::time::Duration;

use super::owner_word::{HANDED, OwnerWord};
use crate::explore::is_directed;
use crate::facade::Instant;
use crate::scheduler::Carrier;
use crate::wait_queue::{WaitQueue, Wakes};

pub(super) const QUEUED: usize = 1;
/// So many wait that a newcomer need not spin.
pub(super) const CROWDED: usize = 2;
pub(super) const COASTING: usize = 4;
const CROWD: usize = 16;

/// Wakes that come this close together are a chain of short turns.
const QUICK_TURN: Duration = Duration::from_micros(20);

/// How many times such a chain may pass over the oldest waiter to stay on one carrier.
const MAX_SKIPS: u32 = 512;

#[derive(Default)]
pub(super) struct Succession {
    pub(super) waiters: WaitQueue<Request>,
    heir: Heir,
    last_wake: Instant,
    skips: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Heir {
    #[default]
    None,
    Woken,
    /// An unlock has left the other waiters to it.
    ReliedOn,
}

#[derive(Clone, Copy)]
pub(super) struct Request {
    /// The only carrier that can run the waiter.
    home: Option<u16>,
    starving: bool,
}

impl Request {
    /// The calling thread's. One that is `starving` is handed the lock.
    pub(super) fn new(starving: bool) -> Self {
        Self {
            home: home_of_caller(),
            starving,
        }
    }
}

fn home_of_caller() -> Option<u16> {
    Carrier::with_current(|carrier| carrier?.binding_index()).map(|index| index as u16)
}

impl Succession {
    pub(super) fn flags(&self) -> usize {
        let coasting = if self.heir == Heir::ReliedOn {
            COASTING
        } else {
            0
        };
        match self.waiters.len() {
            0 => 0,
            1..CROWD => QUEUED | coasting,
            _ => QUEUED | CROWDED | coasting,
        }
    }

    /// A woken waiter has run. Any one will do, so an heir that never comes is soon forgotten.
    pub(super) fn heir_arrived(&mut self) {
        self.heir = Heir::None;
    }

    /// Makes the next unlock look at the clock again before it relies on the heir.
    pub(super) fn stop_coasting(&mut self) {
        if self.heir == Heir::ReliedOn {
            self.heir = Heir::Woken;
        }
    }

    /// Chooses whom to wake. Returns the word's next owner, if it is handed over.
    pub(super) fn serve(&mut self, fair: bool, wakes: &mut Wakes) -> usize {
        let Some(&oldest) = self.waiters.front() else {
            return 0;
        };
        if fair || oldest.starving {
            return self.wake_oldest(Heir::None, wakes) | HANDED;
        }
        if self.waiters.len() == 1 && self.heir == Heir::None {
            self.wake_oldest(Heir::Woken, wakes);
            return 0;
        }
        let now = Instant::now();
        let is_quick = now.since(self.last_wake) < QUICK_TURN;
        // An exploration's clock stands still, and it should try every waiter.
        if is_quick && self.heir != Heir::None && !is_directed() {
            self.heir = Heir::ReliedOn;
            return 0;
        }
        self.last_wake = now;
        if oldest.home.is_some() {
            if !is_quick {
                // The oldest may have to wait for its carrier, while another has nothing to do.
                self.wake_where(|home| home != oldest.home, wakes);
            } else if self.skip_to_neighbour(oldest, wakes) {
                return 0;
            }
        }
        self.wake_oldest(Heir::Woken, wakes);
        0
    }

    /// Crossing to another carrier costs as much as dozens of quick turns.
    fn skip_to_neighbour(&mut self, oldest: Request, wakes: &mut Wakes) -> bool {
        let here = home_of_caller();
        let skips = oldest.home != here
            && self.skips < MAX_SKIPS
            && self.wake_where(|home| home == here, wakes);
        self.skips += u32::from(skips);
        skips
    }

    fn wake_where(&mut self, wanted: impl Fn(Option<u16>) -> bool, wakes: &mut Wakes) -> bool {
        let Some((waiter, _)) = self.waiters.pop_where(|request| wanted(request.home)) else {
            return false;
        };
        wakes.add(waiter);
        self.heir = Heir::Woken;
        true
    }

    /// Returns the word that names it.
    fn wake_oldest(&mut self, heir: Heir, wakes: &mut Wakes) -> usize {
        let (waiter, _) = self.waiters.pop().expect("it has a front");
        wakes.add(waiter);
        (self.heir, self.skips) = (heir, 0);
        OwnerWord::naming(waiter.record())
    }
}
