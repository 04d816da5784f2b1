//! The calls that give up the carrier. Each falls back to blocking the OS thread where there is no
//! virtual thread, or where it is pinned.

use std::hint::black_box;
use std::time::Duration;

use tracing::level_filters::LevelFilter;

use super::record::{Record, Suspender};
use super::state::{Wait, WaitReason};
use super::{Cancelled, GaveUp, Limit, current_record, spans};
use crate::explore;
use crate::facade::{Instant, yield_os_thread};
use crate::recorder::{Event, EventKind, hooks};
use crate::scheduler::{Carrier, Stall};

transition! {
    /// Lets the other threads that are ready on this carrier run first.
    pub fn yield_now() {
        // This function does not touch the thread-local after the unmount.
        match Carrier::with_current_once(|carrier| Unmountable::on(carrier?)) {
            Some(thread) => thread.unmount(None),
            None => yield_os_thread(),
        }
        keep_frame();
    }

    /// Waits for this thread's [`unpark`](crate::Thread::unpark), as [`std::thread::park`] does.
    /// Like that, it may also return for no reason.
    pub fn park() {
        wait(WaitReason::Park, 0, Instant::NEVER);
        keep_frame();
    }

    /// Waits as [`park`] does, but no longer than `timeout`.
    pub fn park_timeout(timeout: Duration) {
        wait(WaitReason::Park, 0, Instant::now() + timeout);
        keep_frame();
    }

    /// Waits for at least `duration`. It heeds neither an unpark nor a cancellation.
    pub fn sleep(duration: Duration) {
        sleep_within(Limit::NONE, duration);
        keep_frame();
    }

    /// Waits as [`sleep`] does, unless the thread is cancelled.
    ///
    /// # Errors
    ///
    /// If the thread is cancelled before or during the sleep.
    pub fn sleep_cancellable(duration: Duration) -> Result<(), Cancelled> {
        match black_box(sleep_within(Limit::CANCELLABLE, duration)) {
            GaveUp::TimedOut => Ok(()),
            GaveUp::Cancelled => Err(Cancelled),
        }
    }

    /// Yields if the thread has had its carrier for a few milliseconds, and stops for as long as it
    /// is [suspended](crate::inspect::Inspector::suspend). Otherwise it costs a few loads.
    ///
    /// Each call that might block does the same. A long computation that makes none can call this.
    pub fn poll() {
        checkpoint("polls");
        keep_frame();
    }

    /// Waits for a wake, within `limit`. It may return early, so callers check what they wait for.
    ///
    /// `subject` is what [`Blocker`](crate::inspect::Blocker) needs to know for `reason`.
    pub(crate) fn wait_within(caller: &Record, reason: WaitReason, subject: usize, limit: Limit) -> Result<(), GaveUp> {
        limit.check_cancelled(caller)?;
        match wait(reason, subject, limit.deadline) {
            Ended::Early => Ok(()),
            Ended::AtDeadline => Err(GaveUp::TimedOut),
        }
    }

    fn give_way(step: &'static str) {
        if !explore::step(step) {
            unmount_if_able();
        }
        keep_frame();
    }

    /// Ends a wait that has found its token.
    fn poll_after(wait: Wait) {
        let caller = checkpoint("finds itself woken already");
        // The token is taken at that step, so another that has come before it is the same one.
        if explore::is_directed() {
            _ = caller.state.take_token(wait);
        }
        keep_frame();
    }

    fn unmount_if_able() {
        if let Some(thread) = Unmountable::current() {
            thread.unmount(None);
        }
        keep_frame();
    }
}

/// Rules out a tail call, which would leave no transition frame to hide the callee.
#[inline(always)]
fn keep_frame() {
    black_box(());
}

fn sleep_within(limit: Limit, time: Duration) -> GaveUp {
    let timer = hooks::time_wait(EventKind::ThreadSleep);
    let limit = limit.within(time);
    loop {
        if let Err(cause) = wait_within(current_record(), WaitReason::Sleep, 0, limit) {
            timer.commit(EventKind::ThreadSleep, move || Event::ThreadSleep { time });
            return cause;
        }
    }
}

/// Begins [`poll`], and each call that might block. Returns the calling thread. `step` tells the
/// call in the story of an exploration, where the time slice is always over.
#[inline(always)]
pub(crate) fn checkpoint(step: &'static str) -> &'static Record {
    let caller = current_record();
    if caller.state.load().must_yield() {
        give_way(step);
    }
    caller
}

/// Begins or ends a call that never blocks. Its caller may hold a `std` lock, so only a suspension
/// stops it.
#[inline(always)]
pub(crate) fn heed_suspension() {
    if current_record().state.load().is_suspended() {
        unmount_if_able();
    }
}

/// Returns once the calling thread is not suspended, even if it is pinned.
pub(crate) fn stop_while_suspended() {
    heed_suspension();
    let caller = current_record();
    let parker = &caller.extras_or_default().parker;
    // Unlike a load, this is ordered against the resume, which then sees the parker.
    while caller.state.load_latest().is_suspended() {
        let _stall = Stall::pinned();
        parker.park_until(Instant::NEVER);
    }
}

/// The calling virtual thread, while it is free to leave its carrier.
#[derive(Clone, Copy)]
struct Unmountable {
    record: &'static Record,
    suspender: *const Suspender,
}

impl Unmountable {
    #[inline(always)]
    fn current() -> Option<Self> {
        Carrier::with_current(|carrier| Self::on(carrier?))
    }

    #[inline(always)]
    fn on(carrier: &Carrier) -> Option<Self> {
        carrier
            .unmountable()
            .map(|(record, suspender)| Self { record, suspender })
    }

    #[inline(always)]
    fn unmount(self, wait: Option<Wait>) {
        // SAFETY: this is the calling thread's own suspender.
        let suspender = unsafe { &*self.suspender };
        if LevelFilter::current() == LevelFilter::OFF {
            suspender.suspend(wait);
        } else {
            spans::suspend_outside_spans(suspender, wait);
        }
    }

    /// A thread keeps one timer from wait to wait, and moves it only to make it earlier. So setting
    /// a timeout that is never reached costs a comparison, and cancelling it costs nothing.
    #[inline(never)]
    fn wait_until(self, wait: Wait, deadline: Instant) -> Ended {
        let state = &self.record.state;
        loop {
            // SAFETY: this is the running thread, and the closure does not wait.
            unsafe {
                self.record.with_scratch(|scratch| {
                    let early_enough = scratch
                        .timer
                        .is_some_and(|timer| timer.deadline <= deadline);
                    if !(early_enough && state.load().is_armed()) {
                        Carrier::with_current(|carrier| {
                            carrier
                                .expect("it is mounted")
                                .move_timer(&mut scratch.timer, deadline);
                        });
                    }
                });
            }
            self.unmount(Some(wait));
            if !state.load().timer_rang() {
                return Ended::Early;
            }
            if Instant::now() >= deadline {
                return Ended::AtDeadline;
            }
        }
    }
}

enum Ended {
    Early,
    AtDeadline,
}

/// Only for a function that is never inlined, and calls this once.
#[inline(always)]
fn wait(reason: WaitReason, subject: usize, deadline: Instant) -> Ended {
    if hooks::times_waits() {
        return wait_recorded(reason, subject, deadline);
    }
    wait_unrecorded(reason, subject, deadline)
}

#[cold]
#[inline(never)]
fn wait_recorded(reason: WaitReason, subject: usize, deadline: Instant) -> Ended {
    let wait = || wait_unrecorded(reason, subject, deadline);
    match hooks::parked_class(reason, Unmountable::current().is_none()) {
        Some(class) => hooks::park(class, deadline, wait),
        None => wait(),
    }
}

#[inline(always)]
fn wait_unrecorded(reason: WaitReason, subject: usize, deadline: Instant) -> Ended {
    let wait = Wait::new(reason, deadline != Instant::NEVER);
    let Some(thread) = Carrier::with_current_once(|carrier| Unmountable::on(carrier?)) else {
        return block_os_thread(wait, deadline);
    };
    if thread.record.state.take_token(wait) {
        poll_after(wait);
        return Ended::Early;
    }
    // SAFETY: this is the running thread, and the closure does not wait.
    unsafe {
        thread
            .record
            .with_scratch(|scratch| scratch.subject = subject)
    };
    if wait.is_timed() {
        return thread.wait_until(wait, deadline);
    }
    thread.unmount(Some(wait));
    Ended::Early
}

#[cold]
#[inline(never)]
fn block_os_thread(wait: Wait, deadline: Instant) -> Ended {
    let caller = current_record();
    let (state, parker) = (&caller.state, &caller.extras_or_default().parker);
    Carrier::with_current(|carrier| carrier.map(|carrier| carrier.has_blocked.set(true)));
    if state.block(wait) {
        hooks::blocking_os_thread();
        let _stall = Stall::pinned();
        while state.load().wait().is_some() {
            if Instant::now() >= deadline {
                state.unblock();
                return Ended::AtDeadline;
            }
            parker.park_until(deadline);
        }
    }
    Ended::Early
}
