//! Which thread is calling.

use std::cell::OnceCell;
use std::ptr::NonNull;

use super::record::{Extras, Identity};
use super::state::Phase;
use super::{Thread, finish};
use crate::facade::const_thread_local;
use crate::scheduler::{Carrier, Shared};

const_thread_local! {
    static OS_THREAD: OnceCell<OsThreadEntry> = OnceCell::new();
}

/// The calling thread: a virtual thread, or else the OS thread.
pub fn current() -> Thread {
    Carrier::with_current(|carrier| carrier.map(Carrier::current_thread)).unwrap_or_else(os_thread)
}

#[cold]
#[inline(never)]
fn os_thread() -> Thread {
    let enter = || OsThreadEntry::new(std::thread::current().name(), None);
    OS_THREAD
        .try_with(|entry| entry.get_or_init(enter).thread.clone())
        // The OS thread is running its last destructors. It can still wait and be woken.
        .unwrap_or_else(|_| enter().thread.clone())
}

/// An OS thread's record, which finishes when this is dropped.
pub(crate) struct OsThreadEntry {
    pub(crate) thread: Thread,
}

impl OsThreadEntry {
    /// `carrier` gives a carrier's runtime and index.
    pub(crate) fn new(name: Option<&str>, carrier: Option<(&Shared, usize)>) -> Self {
        let runtime = carrier.map(|(runtime, _)| NonNull::from(runtime));
        let identity = Identity {
            runtime,
            ..Identity::default()
        };
        let extras = Box::new(Extras {
            name: name.map(Box::from),
            ..Extras::default()
        });
        let start = (Phase::Running, carrier.map_or(0, |(_, index)| index));
        Self {
            thread: Thread::create(None, identity, Some(extras), start, |_| {}),
        }
    }
}

impl Drop for OsThreadEntry {
    fn drop(&mut self) {
        // SAFETY: the OS thread has ended, and this happens once.
        unsafe { finish(self.thread.record()) };
    }
}
