//! Keeps OS threads out of a world during a safepoint.
//!
//! | Step | An OS thread that goes in | An operation |
//! |---|---|---|
//! | 1 | takes its seat | closes the gate |
//! | 2 | fence | fence |
//! | 3 | looks at the gate, and backs out if it is closed | alerts each taken seat, and waits for it |
//!
//! At least one side sees the other. A count of those inside would be simpler, but every carrier
//! would write its cache line twice for each call that may block.
//!
//! Going out is a plain store, and then a look at whether anyone may be waiting for it. The fence
//! between those two is paid for by a waiter, just before it sleeps.
//!
//! Operations run in the order of their calls. Whoever waited for one goes in before the next, so
//! a stream of them starves nobody.
//!
//! Every wait here blocks the OS thread. What it waits for is pinned, and so needs no carrier.

use super::seat::Seat;
use crate::facade::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::facade::atomic::{AtomicBool, fence};
use crate::facade::{Condvar, MODEL, Mutex, heavy_fence, spin_for};
use crate::scheduler::Stall;
use crate::thread::record::Record;

/// How often a waiter looks before it sleeps. Together the looks take a few microseconds.
const LOOKS: u32 = if MODEL { 1 } else { 32 };
const PAUSES_BETWEEN_LOOKS: u32 = 8;

#[derive(Default)]
pub(super) struct Gate {
    /// It changes only under the lock of `queue`.
    closed: crossbeam_utils::CachePadded<AtomicBool>,
    queue: Mutex<Queue>,
    /// The gate has opened, its queue has emptied, or a guest has been let go.
    opening: Condvar,
    /// Someone has gone out.
    departure: Condvar,
}

#[derive(Default)]
struct Queue {
    operations_begun: u64,
    operations_ended: u64,
    /// The OS threads that are in `pass`.
    entrants: usize,
}

impl Gate {
    #[inline(always)]
    pub(super) fn is_closed(&self) -> bool {
        self.closed.load(Acquire)
    }

    /// Takes `seat` as soon as the gate is open.
    #[cold]
    pub(super) fn pass(&'static self, seat: &Seat, thread: &'static Record) {
        let _stall = Stall::excused();
        let mut queue = self.queue.lock();
        queue.entrants += 1;
        while self.closed.load(Relaxed) {
            queue = self.opening.wait(queue);
        }
        seat.take(self, thread);
        queue.entrants -= 1;
        if queue.entrants == 0 && queue.operations_begun > queue.operations_ended {
            self.opening.notify_all();
        }
    }

    /// Waits for the operations that came earlier, and closes the gate. Returns this one's number.
    pub(super) fn close(&self) -> u64 {
        let _stall = Stall::excused();
        let mut queue = self.queue.lock();
        queue.operations_begun += 1;
        let number = queue.operations_begun;
        while queue.operations_ended + 1 < number || queue.entrants > 0 {
            queue = self.opening.wait(queue);
        }
        self.closed.store(true, Relaxed);
        number
    }

    pub(super) fn skip_to(&self, number: u64) {
        let mut queue = self.queue.lock();
        assert!(
            queue.operations_begun == queue.operations_ended && number > queue.operations_begun,
            "operations can be numbered only upwards, and while none is under way"
        );
        (queue.operations_begun, queue.operations_ended) = (number - 1, number - 1);
    }

    /// Returns when nobody is left behind the closed gate.
    pub(super) fn clear(&self) {
        let _stall = Stall::excused();
        fence(SeqCst); // Partners: `Presence::enter` and `Presence::hold`.
        let seats = Seat::all_behind(self);
        seats.iter().for_each(|seat| seat.alert());
        let mut left = seats.iter().peekable();
        self.await_departure(|| {
            while left.next_if(|seat| !seat.is_behind(self)).is_some() {}
            left.peek().is_none()
        });
    }

    pub(super) fn open(&self) {
        let mut queue = self.queue.lock();
        queue.operations_ended += 1;
        // Partner: `is_closed`, after which a guest reads what the operation wrote.
        self.closed.store(false, Release);
        self.opening.notify_all();
    }

    /// Waits until `has_left`. The caller has closed the gate, or holds the guest that it waits for.
    pub(super) fn await_departure(&self, mut has_left: impl FnMut() -> bool) {
        if !look_briefly(&mut has_left) {
            heavy_fence(); // Partners: the callers of `report_departure`.
            self.sleep_until(&self.departure, has_left);
        }
    }

    #[cold]
    pub(super) fn report_departure(&self) {
        let _queue = self.queue.lock();
        self.departure.notify_all();
    }

    /// Waits until `is_free`, which sees to it that `report_release` is called when that may change.
    pub(super) fn await_release(&self, mut is_free: impl FnMut() -> bool) {
        if !look_briefly(&mut is_free) {
            self.sleep_until(&self.opening, is_free);
        }
    }

    #[cold]
    pub(super) fn report_release(&self) {
        let _queue = self.queue.lock();
        self.opening.notify_all();
    }

    fn sleep_until(&self, change: &Condvar, mut done: impl FnMut() -> bool) {
        let mut queue = self.queue.lock();
        while !done() {
            queue = change.wait(queue);
        }
    }
}

#[inline]
fn look_briefly(done: &mut impl FnMut() -> bool) -> bool {
    (0..LOOKS).any(|look| {
        if look > 0 {
            spin_for(PAUSES_BETWEEN_LOOKS);
        }
        done()
    })
}
