//! Stopping and restarting threads.
//!
//! A thread is marked while it is held outside the world, and looks at the mark each time that it
//! enters. So nobody waits for a thread that is parked or in native code, and its frames stand still
//! from that moment. It stops as it would for any wait: a virtual thread frees its carrier.

use std::collections::HashSet;

use pirn::sync::{Condvar, Mutex};
use pirn::vm::Guest;

use super::Reason;
use super::attention::NEWCOMERS;
use crate::prelude::*;
use crate::thread::{OtherThread, State, WORLD};

/// Threads share these, so a resume wakes only a small part of those that have stopped.
static GATES: [(Mutex<()>, Condvar); 256] = [const { (Mutex::new(()), Condvar::new()) }; _];

fn gate(thread: &State) -> &'static (Mutex<()>, Condvar) {
    &GATES[thread.locker.id() as usize % GATES.len()]
}

fn open((lock, resumed): &(Mutex<()>, Condvar)) {
    drop(lock.lock());
    resumed.notify_all();
}

pub(crate) fn is_suspended(thread: &State) -> bool {
    thread.attention.has(Reason::Suspended)
}

/// `false` if it was suspended already. A thread that suspends itself stops when it next enters.
pub(crate) fn suspend(thread: &JavaThread, other: &Guest<State>) -> bool {
    let mark = |state: &State| state.attention.set(Reason::Suspended, true);
    thread.inspect_regardless(other, "Suspend", mark)
}

/// `false` if it was not suspended.
pub(crate) fn resume(thread: &JavaThread, other: &Guest<State>) -> bool {
    let was_suspended = other.attention.set(Reason::Suspended, false);
    if was_suspended {
        thread.outside_regardless(|| open(gate(other)));
    }
    was_suspended
}

/// Suspends every virtual thread but those in `except`, and each that starts later.
pub(crate) fn suspend_all_virtual(thread: &JavaThread, except: &[OtherThread]) {
    mark_all_virtual(thread, except, true);
}

pub(crate) fn resume_all_virtual(thread: &JavaThread, except: &[OtherThread]) {
    mark_all_virtual(thread, except, false);
    thread.outside_regardless(|| GATES.iter().for_each(open));
}

fn mark_all_virtual(thread: &JavaThread, except: &[OtherThread], is_suspended: bool) {
    let except: HashSet<_> = except.iter().map(|guest| guest.locker.id()).collect();
    thread.outside_regardless(|| {
        let stopped = WORLD.stop(if is_suspended {
            "SuspendAllVirtualThreads"
        } else {
            "ResumeAllVirtualThreads"
        });
        NEWCOMERS.set(Reason::Suspended, is_suspended);
        stopped.for_each_guest(|guest| {
            if guest.is_virtual && !except.contains(&guest.locker.id()) {
                guest.attention.set(Reason::Suspended, is_suspended);
            }
        });
    });
}

impl JavaThread {
    /// As [`outside`](Self::outside), but the thread does not stop afterwards if it is suspended. So
    /// it can finish a list that it is in itself.
    pub(crate) fn outside_regardless<T>(&self, action: impl FnOnce() -> T) -> T {
        self.leave();
        let outcome = action();
        self.enter_regardless();
        outcome
    }

    /// The same for [`inspect`](Self::inspect).
    pub(super) fn inspect_regardless<T>(
        &self,
        other: &Guest<State>,
        operation: &'static str,
        action: impl FnOnce(&State) -> T,
    ) -> T {
        self.inspect_then(Self::enter_regardless, other, operation, action)
    }

    /// Waits for as long as this thread is suspended.
    #[inline]
    pub(crate) fn heed_suspension(&self) {
        while is_suspended(self) {
            self.wait_to_be_resumed();
        }
    }

    #[cold]
    fn wait_to_be_resumed(&self) {
        let (lock, resumed) = gate(self);
        let wait = || resumed.wait_while(&mut lock.lock(), |()| is_suspended(self));
        self.outside_regardless(|| crate::explore::holding_its_turn(wait));
    }
}
