//! Waking threads once their object's lock has been let go.

use std::mem::{self, ManuallyDrop};

use super::{WaitQueue, Waiter};
use crate::scheduler::Urgency;

/// Threads to wake when this is dropped. Declared before a guard, it wakes them after the unlock.
pub(crate) struct Wakes {
    first: Option<Waiter>,
    /// Empty unless there is a first. It is freed by hand, so that the usual drop is one test.
    rest: ManuallyDrop<Vec<Waiter>>,
}

impl Wakes {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self {
            first: None,
            rest: ManuallyDrop::default(),
        }
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, waiter: Waiter) {
        match self.first {
            None => self.first = Some(waiter),
            Some(_) => self.rest.push(waiter),
        }
    }

    /// Serves every thread in `queue`, and returns how many there were.
    pub(crate) fn add_all(&mut self, queue: &mut WaitQueue) -> usize {
        std::iter::from_fn(|| queue.pop())
            .map(|(waiter, ())| self.add(waiter))
            .count()
    }

    /// Wakes them now: the first with `urgency`, and the rest behind the threads that are ready.
    #[inline(never)]
    pub(crate) fn wake(&mut self, urgency: Urgency) {
        self.first
            .take()
            .into_iter()
            .for_each(|first| first.wake(urgency));
        mem::take(&mut *self.rest)
            .into_iter()
            .for_each(|waiter| waiter.wake(Urgency::Last));
    }
}

impl Drop for Wakes {
    #[inline(always)]
    fn drop(&mut self) {
        if self.first.is_some() {
            self.wake(Urgency::Next);
        }
    }
}
