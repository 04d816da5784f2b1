//! A stack that threads share under `compact_stacks`.
//!
//! A thread's frames belong at fixed addresses on one run stack for its whole life. At most one
//! thread, the *occupant*, has its frames there. It keeps them there while it waits, so mounting it
//! again takes no lock and copies nothing. They are copied out only when another thread needs the
//! stack, and that evictor borrows them through the occupant's state word, as an inspector would.
//!
//! If the occupant is running or being inspected, the other thread joins the run stack's waiters,
//! and its carrier goes on. Whoever lets go of the occupant's frames then queues the waiters, ahead
//! of the occupant if it can, so an occupant that keeps yielding cannot starve them.
//!
//! An occupant that runs foreign code elsewhere *lends* the stack. Its word says that it is running,
//! so its frames then belong to whoever has the run stack's lock.

use std::{mem, ptr};

use pirn_continuation::{Stack, StackError};

use super::{Carrier, Runnable, Shared, Urgency, schedule};
use crate::config::MAX_RUN_STACKS;
use crate::facade::Lock;
use crate::thread::record::Record;

#[derive(Default)]
#[repr(align(64))]
pub(super) struct RunStack(Lock<Tenancy>);

#[derive(Default)]
struct Tenancy {
    /// Mapped when it is first needed.
    stack: Option<Stack>,
    /// It has not finished, because it vacates first.
    occupant: Option<&'static Record>,
    lent: bool,
    waiters: Vec<Runnable>,
}

pub(super) enum Refusal {
    Busy,
    Unmapped(StackError),
}

impl RunStack {
    /// Makes `record`, which is `Running`, the occupant. The stack that this returns is only lent:
    /// it must be forgotten, or given to [`vacate`](Self::vacate).
    pub(super) fn occupy(
        &self,
        carrier: &Carrier,
        record: &'static Record,
    ) -> Result<Stack, Refusal> {
        let (shared, mut tenancy) = (carrier.shared(), self.0.lock());
        if tenancy.lent {
            tenancy.evict_lender(carrier);
        }
        let Tenancy {
            stack, occupant, ..
        } = &mut *tenancy;
        let stack = match stack {
            Some(stack) => stack,
            None => stack.insert(Stack::new(shared.config.stack_size).map_err(Refusal::Unmapped)?),
        };
        if occupant.is_some_and(|occupant| !occupant.state.borrow_to_evict()) {
            return Err(Refusal::Busy);
        }
        // SAFETY: the copy is never dropped, and the original outlives every thread that uses it.
        let lent = unsafe { ptr::read(stack) };
        let evicted = occupant.replace(record);
        drop(tenancy);
        if let Some(evicted) = evicted {
            // SAFETY: rule 2 of the record. By the contract of `compact_stacks`, nobody points into
            // the frames, and they are restored before the thread runs.
            unsafe {
                save_frames(evicted, carrier);
                shared.give_back(evicted, false);
            }
        }
        Ok(lent)
    }

    /// Adds `thread` to the waiters, or returns it if the stack can be had now.
    pub(super) fn enqueue(&self, thread: Runnable) -> Option<Runnable> {
        let mut tenancy = self.0.lock();
        if tenancy
            .occupant
            .is_some_and(|occupant| !tenancy.lent && occupant.state.want())
        {
            tenancy.waiters.push(thread);
            return None;
        }
        Some(thread)
    }

    /// Ends the tenancy of an occupant whose body has ended.
    pub(super) fn vacate(&self, lent: Stack) {
        mem::forget(lent);
        let mut tenancy = self.0.lock();
        tenancy.occupant = None;
        let waiters = mem::take(&mut tenancy.waiters);
        drop(tenancy);
        wake(waiters);
    }
}

/// Lending, by an occupant that is running on another stack.
impl RunStack {
    pub(super) fn lend(&self) {
        let mut tenancy = self.0.lock();
        tenancy.lent = true;
        if !tenancy.waiters.is_empty() {
            let waiters = mem::take(&mut tenancy.waiters);
            drop(tenancy);
            wake(waiters);
        }
    }

    /// Ends `record`'s loan. Returns whether it is still the occupant.
    pub(super) fn reclaim(&self, record: &Record) -> bool {
        let mut tenancy = self.0.lock();
        let in_place = tenancy.occupant.is_some_and(|it| ptr::eq(it, record));
        tenancy.lent &= !in_place;
        in_place
    }
}

impl Tenancy {
    #[cold]
    fn evict_lender(&mut self, carrier: &Carrier) {
        self.lent = false;
        // SAFETY: the frames are lent, and we have the lock. The lender restores them as after a wait.
        unsafe { save_frames(self.occupant.take().expect("it lent"), carrier) };
    }
}

/// # Safety
///
/// The caller owns the occupant's frames, and nobody points into them.
#[inline]
unsafe fn save_frames(occupant: &Record, carrier: &Carrier) {
    // SAFETY: the caller's promise.
    occupant.frames.with_mut(|frames| unsafe {
        let frames = &mut *frames;
        frames.saved = frames.fiber.as_ref().map(|fiber| fiber.save_frames());
        carrier.count_saved(frames.saved.as_ref(), 1);
    });
}

/// The index by which a record names one of a carrier's run stacks.
pub(super) fn index_of(carrier: usize, place: usize) -> u32 {
    (carrier * MAX_RUN_STACKS + place) as u32
}

/// The carrier, and the place among its run stacks.
pub(super) fn parts_of(index: u32) -> (usize, usize) {
    (
        index as usize / MAX_RUN_STACKS,
        index as usize % MAX_RUN_STACKS,
    )
}

impl Shared {
    pub(super) fn run_stack(&self, index: u32) -> &RunStack {
        let (carrier, place) = parts_of(index);
        &self.posts[carrier].run_stacks[place]
    }

    #[cold]
    pub(super) fn wake_run_stack_waiters(&self, index: u32) {
        let waiters = mem::take(&mut self.run_stack(index).0.lock().waiters);
        wake(waiters);
    }
}

#[inline]
fn wake(waiters: Vec<Runnable>) {
    for (place, thread) in waiters.into_iter().enumerate() {
        let home = thread.state.load().home();
        schedule(
            thread,
            home,
            if place == 0 {
                Urgency::Next
            } else {
                Urgency::Last
            },
        );
    }
}
