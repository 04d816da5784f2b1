//! What a waiting thread waits for.

use std::os::fd::RawFd;
use std::ptr;

use super::{Borrowed, Inspector, WaitReason};
use crate::sync::OwnerWord;
use crate::thread::Children;
use crate::thread::record::Record;
use crate::thread::state::Phase;
use crate::{Thread, ThreadId};

/// What a thread waits for. Its [`WaitReason`] says which kind of thing that is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Blocker {
    /// A `Mutex`, `RwLock` or `Once`, or a monitor.
    Lock {
        /// Tells one lock from another.
        address: usize,
        /// Who holds it. Readers are not recorded.
        owner: Option<ThreadId>,
    },
    /// The end of a thread, or of all those of a scope.
    Threads(Vec<ThreadId>),
    /// A socket or other descriptor.
    Descriptor(RawFd),
    /// A channel, `Condvar`, `Semaphore` or `Barrier`, or a notification of a monitor.
    Object {
        /// Tells one from another.
        address: usize,
    },
}

impl Inspector {
    /// What `thread` waits for, if it is unmounted and waits for anything in particular.
    pub fn blocker(&self, thread: &Thread) -> Option<Blocker> {
        Borrowed::new(&self.shared, thread, false).ok()?.blocker()
    }
}

impl Borrowed<'_> {
    /// What the thread was waiting for when it was borrowed, if it was unmounted.
    pub(super) fn blocker(&self) -> Option<Blocker> {
        use WaitReason::{
            Barrier, Condvar, Join, MonitorEnter, MonitorWait, Mutex, Once, Read, Readiness,
            Receive, RwLock, Scope, Semaphore, Send, Write,
        };
        let reason = self
            .before
            .wait()
            .filter(|_| self.before.phase() == Phase::Waiting)?
            .reason();
        // SAFETY: the thread is in a wait, which it cannot leave while it is borrowed. So the subject
        // is alive, and has the type that the waits for this reason give it.
        unsafe {
            let address = self.record().with_scratch(|scratch| scratch.subject);
            let subject = ptr::with_exposed_provenance::<()>(address);
            Some(match reason {
                Mutex | RwLock | Once => {
                    // A lock among the thread's own evicted locals is not where its address says.
                    let in_place = self
                        .record()
                        .frames
                        .with(|frames| !(*frames).has_saved(address));
                    let owner = in_place
                        .then(|| (*subject.cast::<OwnerWord>()).aware_owner())
                        .flatten();
                    Blocker::Lock {
                        address,
                        owner: owner.and_then(Thread::upgrade).map(|owner| owner.id()),
                    }
                }
                Join => Blocker::Threads(vec![(*subject.cast::<Record>()).identity().id]),
                Scope => Blocker::Threads((*subject.cast::<Children>()).unfinished()),
                Read | Write => Blocker::Descriptor(*subject.cast()),
                Readiness => Blocker::Descriptor(address as RawFd),
                MonitorEnter | MonitorWait => crate::vm::blocker_of_locker(reason, address),
                Condvar | Semaphore | Barrier | Send | Receive => Blocker::Object { address },
                _ => return None,
            })
        }
    }
}
