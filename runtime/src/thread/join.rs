//! Waiting for a thread's end, from both sides.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::{fmt, thread};

use super::record::Record;
use super::state::{Finish, Token, WaitReason};
use super::wait::wait;
use super::{Thread, current, free};
use crate::facade::Instant;
use crate::scheduler::Urgency;
use crate::shutdown::Abandoned;

/// The right to wait for a thread and take its result, as in [`std::thread::JoinHandle`].
///
/// Dropping it detaches the thread.
pub struct JoinHandle<T> {
    thread: Thread,
    result: PhantomData<T>,
}

// SAFETY: a shared handle gives no access to the result.
unsafe impl<T> Sync for JoinHandle<T> {}
impl<T> Unpin for JoinHandle<T> {}

impl<T> JoinHandle<T> {
    /// # Safety
    ///
    /// The thread's closure returns a `T`, and this is its only `JoinHandle`.
    pub(super) unsafe fn new(thread: Thread) -> Self {
        Self {
            thread,
            result: PhantomData,
        }
    }

    /// Waits for the thread to finish, and returns what its closure returned.
    ///
    /// # Errors
    ///
    /// The payload of the thread's panic; a [`StackError`](crate::StackError) if it could get no
    /// stack; or [`Abandoned`] if its runtime shut down without it.
    ///
    /// # Panics
    ///
    /// If a thread joins itself.
    #[inline]
    pub fn join(self) -> thread::Result<T> {
        if !self.is_finished() && !wait_for_end(&self.thread) {
            return Err(Box::new(Abandoned));
        }
        // SAFETY: the handle is not dropped, so the thread is moved out once, and the result is
        // ours under rule 3.
        unsafe {
            let thread = ptr::read(&ManuallyDrop::new(self).thread);
            thread.record.take_payload()
        }
    }

    /// The thread's handle.
    pub fn thread(&self) -> &Thread {
        &self.thread
    }

    /// Whether [`join`](Self::join) would return the thread's result without waiting.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.thread.record.state.load().is_finished()
    }
}

impl<T> Drop for JoinHandle<T> {
    fn drop(&mut self) {
        if self.thread.record.state.detach() {
            // SAFETY: rule 3.
            drop(unsafe { self.thread.record.take_payload::<thread::Result<T>>() });
        }
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("JoinHandle")
            .field(&self.thread)
            .finish()
    }
}

transition! {
    /// Returns `false` if the thread was abandoned. Only the `JoinHandle` calls this, once.
    fn wait_for_end(thread: &Thread) -> bool {
        let (record, joiner) = (thread.record, current());
        assert!(joiner != *thread, "a thread cannot join itself");
        // SAFETY: rule 4.
        record.joiner.with_mut(|slot| unsafe { *slot = Some(NonNull::from(joiner.record)) });
        if record.state.add_joiner() {
            std::mem::forget(joiner);
        }
        loop {
            let word = record.state.load();
            if word.is_finished() || word.is_abandoned() {
                return word.is_finished();
            }
            wait(WaitReason::Join, Instant::NEVER);
        }
    }
}

/// # Safety
///
/// The word has announced a joiner. The handle counts only if the caller withdraws that.
#[inline]
unsafe fn joiner_of(record: &Record) -> ManuallyDrop<Thread> {
    // SAFETY: rules 4 and 6.
    unsafe {
        Thread::uncounted(
            record
                .joiner
                .with(|joiner| *joiner)
                .expect("announced")
                .as_ref(),
        )
    }
}

/// Finishes a thread whose body has ended, and returns the joiner for the caller to wake.
///
/// # Safety
///
/// The caller has the thread, and gives up the thread's own reference.
#[inline]
pub(crate) unsafe fn finish(record: &'static Record) -> Option<Joiner> {
    // SAFETY: the transition calls this only for an announced joiner.
    match record.state.finish(|| unsafe { joiner_of(record) }) {
        Finish::Deferred => None,
        Finish::Done { joiner, free: last } => {
            if last {
                // SAFETY: the thread has finished, and held the last reference.
                unsafe { free(record) };
            }
            joiner.map(|joiner| Joiner(ManuallyDrop::into_inner(joiner)))
        }
    }
}

/// A thread that waits for one that has finished.
pub(crate) struct Joiner(Thread);

impl Joiner {
    #[inline]
    pub(crate) fn wake(self, urgency: Urgency) {
        self.0.wake(Token::Signal, urgency);
    }
}

/// Makes a join of `thread` fail, since it will never be run again.
pub(crate) fn abandon(thread: &Thread) {
    if thread.record.state.abandon() {
        // SAFETY: the transition withdrew the announcement.
        Joiner(ManuallyDrop::into_inner(unsafe {
            joiner_of(thread.record)
        }))
        .wake(Urgency::Last);
    }
}
