//! The calls that give up the carrier. Each falls back to blocking the OS thread where there is no
//! virtual thread, or where it is pinned.

use std::hint::black_box;
use std::time::Duration;

use super::current;
use super::record::{Record, Suspender};
use super::state::{Wait, WaitReason};
use crate::facade::{Instant, yield_os_thread};
use crate::scheduler::Carrier;

transition! {
    /// Lets the other threads that are ready on this carrier run first.
    pub fn yield_now() {
        match Unmountable::current() {
            Some(thread) => thread.unmount(None),
            None => yield_os_thread(),
        }
        keep_frame();
    }

    /// Waits for this thread's [`unpark`](crate::Thread::unpark), as [`std::thread::park`] does.
    /// Like that, it may also return for no reason.
    pub fn park() {
        wait(WaitReason::Park, Instant::NEVER);
        keep_frame();
    }

    /// Waits as [`park`] does, but no longer than `timeout`.
    pub fn park_timeout(timeout: Duration) {
        wait(WaitReason::Park, Instant::now() + timeout);
        keep_frame();
    }

    /// Waits for at least `duration`. It neither takes nor heeds an unpark.
    pub fn sleep(duration: Duration) {
        let deadline = Instant::now() + duration;
        loop {
            wait(WaitReason::Sleep, deadline);
            if Instant::now() >= deadline {
                break;
            }
        }
    }

    /// Stops here for as long as the thread is [suspended](crate::inspect::Inspector::suspend).
    ///
    /// Most runtime calls do the same. A long computation that makes none can call this.
    pub fn poll() {
        if let Some(thread) = Unmountable::current() {
            thread.poll();
        }
        keep_frame();
    }
}

/// Rules out a tail call, which would leave no transition frame to hide the callee.
#[inline(always)]
fn keep_frame() {
    black_box(());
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
        let (record, suspender) = Carrier::with_current(|carrier| carrier?.unmountable())?;
        Some(Self { record, suspender })
    }

    #[inline(always)]
    fn unmount(self, wait: Option<Wait>) {
        // SAFETY: this is the calling thread's own suspender.
        unsafe { &*self.suspender }.suspend(wait);
    }

    #[inline(always)]
    fn poll(self) {
        if self.record.state.load().is_suspended() {
            self.unmount(None);
        }
    }
}

/// Waits for a wake or for `deadline`. It may return early, so callers check what they wait for.
#[inline(always)]
pub(super) fn wait(reason: WaitReason, deadline: Instant) {
    let wait = Wait::new(reason, deadline != Instant::NEVER);
    let Some(thread) = Unmountable::current() else {
        return block_os_thread(wait, deadline);
    };
    if thread.record.state.take_token(wait) {
        return thread.poll();
    }
    let timer = wait.is_timed().then(|| {
        Carrier::with_current(|carrier| carrier.expect("it is mounted").set_timer(deadline))
    });
    thread.unmount(Some(wait));
    if let Some(timer) = timer {
        // SAFETY: this thread set the timer, and has not finished.
        unsafe { timer.cancel() };
    }
}

#[cold]
#[inline(never)]
fn block_os_thread(wait: Wait, deadline: Instant) {
    let thread = current();
    let (state, parker) = (
        &thread.record.state,
        &thread.record.extras_or_default().parker,
    );
    if !state.block(wait) {
        return;
    }
    while state.load().wait().is_some() {
        if Instant::now() >= deadline {
            return state.unblock();
        }
        parker.park_until(deadline);
    }
}

/// Returns once the calling thread is not suspended. Unlike [`poll`], it holds even if it is pinned.
pub(crate) fn stop_while_suspended() {
    poll();
    let thread = current();
    let parker = &thread.record.extras_or_default().parker;
    // Unlike a load, this is ordered against the resume, which then sees the parker.
    while thread.record.state.is_suspended_now() {
        parker.park_until(Instant::NEVER);
    }
}
