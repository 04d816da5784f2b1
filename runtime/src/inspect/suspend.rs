//! Suspending and resuming.
//!
//! A suspended thread is not mounted again, so one that is unmounted simply stays as it is. One that
//! is running cannot be stopped where it is. Its view is frozen in a copy, and it runs on to its
//! next call into the runtime.

use std::collections::HashSet;
use std::hint::black_box;

use super::{Borrowed, InspectError, Inspector};
use crate::facade::atomic::Ordering::{Relaxed, SeqCst};
use crate::facade::atomic::{AtomicBool, fence};
use crate::facade::{Mutex, hint};
use crate::scheduler::{Carrier, Signal};
use crate::thread::record::Record;
use crate::thread::state::Phase;
use crate::thread::stop_while_suspended;
use crate::{Thread, ThreadId, ThreadKind};

#[derive(Default)]
pub(crate) struct Suspensions {
    /// Set from `suspend_all` to `resume_all`. It changes only under the lock of `exempt`.
    all: AtomicBool,
    /// The threads that were excepted from that, or have been resumed since.
    exempt: Mutex<HashSet<ThreadId>>,
    pub(crate) total: hint::AtomicU64,
    pub(crate) in_transition: hint::AtomicU64,
}

impl Suspensions {
    /// Suspends a thread that is about to start while all are suspended.
    #[inline]
    pub(crate) fn catch_newcomer(&self, record: &Record) {
        if self.all.load(Relaxed) {
            let exempt = self.exempt.lock();
            if self.all.load(Relaxed) && !exempt.contains(&record.identity().id) {
                record.state.suspend_unstarted();
            }
        }
    }

    fn set_all(&self, all: bool, except: &[Thread]) -> HashSet<ThreadId> {
        let mut exempt = self.exempt.lock();
        *exempt = except.iter().map(Thread::id).collect();
        self.all.store(all, Relaxed);
        // A thread that the caller's scan misses is queued after this, and so is caught as it starts.
        fence(SeqCst);
        exempt.clone()
    }
}

impl Inspector {
    transition! {
        /// Suspends a virtual thread or a carrier. Its [view](Self::stack) does not change until it
        /// is resumed.
        ///
        /// A virtual thread that is running stops at its next call into this crate, such as
        /// [`poll`](crate::poll), and frees its carrier. A carrier stops at its next unmount, so a
        /// thread may suspend its own. A thread that suspends itself returns when it is resumed; in
        /// an [`Observer`](super::Observer) it blocks its carrier meanwhile.
        ///
        /// # Errors
        ///
        /// Any [`InspectError`] but `NotSuspended`.
        pub fn suspend(&self, thread: &Thread) -> Result<(), InspectError> {
            self.suspend_without_stopping(thread)?;
            stop_if_listed(std::slice::from_ref(thread));
            Ok(())
        }

        /// Suspends each of `threads`. If the caller is among them, it stops after all the others.
        pub fn suspend_list(&self, threads: &[Thread]) -> Vec<Result<(), InspectError>> {
            let outcomes = threads.iter().map(|thread| self.suspend_without_stopping(thread)).collect();
            stop_if_listed(threads);
            outcomes
        }

        /// Suspends every virtual thread but those in `except`, and each that is spawned before
        /// [`resume_all`](Self::resume_all). A thread whose stack is
        /// [unreadable](InspectError::Unreadable) is left running.
        pub fn suspend_all(&self, except: &[Thread]) {
            let except = self.shared.suspensions.set_all(true, except);
            let threads: Vec<_> = self.shared.threads().filter(|thread| !except.contains(&thread.id())).collect();
            black_box(self.suspend_list(&threads));
        }
    }

    /// Ends a suspension.
    ///
    /// # Errors
    ///
    /// [`Finished`](InspectError::Finished), [`NotManaged`](InspectError::NotManaged) or
    /// [`NotSuspended`](InspectError::NotSuspended).
    pub fn resume(&self, thread: &Thread) -> Result<(), InspectError> {
        let suspensions = &self.shared.suspensions;
        if suspensions.all.load(Relaxed) {
            suspensions.exempt.lock().insert(thread.id());
        }
        let mut borrowed = Borrowed::new(&self.shared, thread, false)?;
        if !borrowed.before.is_suspended() {
            return Err(InspectError::NotSuspended);
        }
        if let Some(extras) = thread.record().extras() {
            *extras.frozen.lock() = None;
        }
        borrowed.resume = true;
        drop(borrowed);
        self.alert(thread);
        Ok(())
    }

    /// Resumes each of `threads`.
    pub fn resume_list(&self, threads: &[Thread]) -> Vec<Result<(), InspectError>> {
        threads.iter().map(|thread| self.resume(thread)).collect()
    }

    /// Resumes every suspended virtual thread but those in `except`.
    pub fn resume_all(&self, except: &[Thread]) {
        let except = self.shared.suspensions.set_all(false, except);
        for thread in self
            .shared
            .threads()
            .filter(|thread| !except.contains(&thread.id()))
        {
            _ = self.resume(&thread);
        }
    }

    fn suspend_without_stopping(&self, thread: &Thread) -> Result<(), InspectError> {
        let mut borrowed = Borrowed::new(&self.shared, thread, true)?;
        if borrowed.before.is_suspended() {
            return Err(InspectError::AlreadySuspended);
        }
        let snapshot = borrowed
            .snapshot_if_running()
            .inspect_err(|_| borrowed.resume = true);
        let phase = borrowed.before.phase();
        let outcome = snapshot.map(|snapshot| {
            if snapshot.is_some() {
                *thread.record().extras_or_default().frozen.lock() = snapshot;
            }
            let suspensions = &self.shared.suspensions;
            suspensions.total.fetch_add(1, Relaxed);
            if matches!(phase, Phase::Mounting | Phase::Unmounting) {
                suspensions.in_transition.fetch_add(1, Relaxed);
            }
        });
        drop(borrowed);
        self.alert(thread);
        outcome
    }

    /// Makes an OS thread that may be blocked look at its suspension again.
    fn alert(&self, thread: &Thread) {
        if let Some(index) = self.carrier_index(thread, ThreadKind::Carrier) {
            self.shared.posts[index].signal(Signal::Check);
        }
        if let Some(extras) = thread.record().extras() {
            extras.parker.unpark();
        }
    }
}

fn stop_if_listed(threads: &[Thread]) {
    let caller = Carrier::with_current(|carrier| carrier.map(|_| crate::current()));
    if caller
        .is_some_and(|caller| caller.kind() == ThreadKind::Virtual && threads.contains(&caller))
    {
        stop_while_suspended();
    }
}
