//! Lists, suspends, walks and observes threads while they run.
//!
//! Inspecting one thread stops no other, and takes no lock that the scheduler needs.
//!
//! ```
//! use pirn::inspect::State;
//!
//! #[inline(never)]
//! fn wait_for_orders() {
//!     while !pirn::is_cancelled() {
//!         pirn::park();
//!     }
//! }
//!
//! let runtime = pirn::Runtime::builder().build()?;
//! let (worker, inspector) = (runtime.spawn(wait_for_orders), runtime.inspector());
//! while !matches!(inspector.status(worker.thread()).state, State::Waiting { .. }) {
//!     pirn::yield_now();
//! }
//! let stack = inspector.stack(worker.thread())?;
//! assert!(stack.frames()[0].symbol().name.unwrap().ends_with("wait_for_orders"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod blocker;
mod borrow;
pub(crate) mod dump;
mod events;
mod native;
mod sample;
mod status;
mod suspend;
mod symbol;
mod view;

use std::fmt;
use std::hint::black_box;
use std::sync::Arc;

pub use blocker::Blocker;
use borrow::Borrowed;
pub use dump::{
    Deadlock, Dump, DumpedCarrier, DumpedFrame, DumpedRuntime, DumpedStack, DumpedThread,
    ThreadGroup,
};
pub use events::{Event, Observer, Subscription};
pub(crate) use events::{EventSet, ObserverCache, Observers};
pub use native::{NativeFrame, NativeFrames};
pub use pirn_continuation::{Registers, StackImage};
pub(crate) use sample::Sampler;
pub use status::{State, Status};
pub(crate) use suspend::Suspensions;
pub use symbol::Symbol;
pub use view::{FrameSource, StackView, Visibility};

use crate::Thread;
use crate::scheduler::Shared;
pub use crate::thread::state::WaitReason;

/// Why a thread could not be inspected, suspended or resumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InspectError {
    /// It has finished.
    #[error("the thread has finished")]
    Finished,
    /// Suspensions are not counted.
    #[error("the thread is suspended already")]
    AlreadySuspended,
    /// There is nothing to resume.
    #[error("the thread is not suspended")]
    NotSuspended,
    /// It is a plain OS thread, or belongs to another runtime.
    #[error("the thread is not one of this runtime's")]
    NotManaged,
    /// It is on a stack that another library made, or its carrier does not take `SIGURG`.
    #[error("the thread's stack cannot be read: it is on a foreign stack, or SIGURG is blocked")]
    Unreadable,
}

/// The means to inspect one runtime's virtual threads and carriers, from any thread.
#[derive(Clone)]
pub struct Inspector {
    shared: Arc<Shared>,
}

impl Inspector {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        Self { shared }
    }

    /// The unfinished virtual threads, by id. One that starts or ends meanwhile may be missing.
    pub fn threads(&self) -> Vec<Thread> {
        let mut threads: Vec<_> = self.shared.threads().collect();
        threads.sort_by_cached_key(Thread::id);
        threads
    }

    /// The carriers, in order.
    pub fn carriers(&self) -> Vec<Thread> {
        self.shared
            .posts
            .iter()
            .filter_map(|post| post.thread.get().cloned())
            .collect()
    }

    /// The carrier that has `thread` mounted, or is mounting or unmounting it.
    pub fn carrier_of(&self, thread: &Thread) -> Option<Thread> {
        let index = self.carrier_index(thread, crate::ThreadKind::Virtual)?;
        self.shared.posts[index].thread.get().cloned()
    }

    /// The virtual thread that `carrier` has mounted, or is mounting or unmounting.
    pub fn mounted_on(&self, carrier: &Thread) -> Option<Thread> {
        let index = self.carrier_index(carrier, crate::ThreadKind::Carrier)?;
        self.shared.posts[index].mounted(index)
    }

    fn carrier_index(&self, thread: &Thread, kind: crate::ThreadKind) -> Option<usize> {
        let record = thread.record();
        (thread.kind() == kind && record.belongs_to(&self.shared))
            .then(|| record.state.load().carrier())?
    }

    transition! {
        /// The native frames of a virtual thread or a carrier, in any state.
        ///
        /// A thread that is running is not stopped: a signal copies its stack. A suspended thread
        /// has the same view each time. A thread has no visible frames before its closure starts or
        /// after it returns, and a carrier shows only its own.
        ///
        /// # Errors
        ///
        /// [`Finished`](InspectError::Finished), [`NotManaged`](InspectError::NotManaged) or
        /// [`Unreadable`](InspectError::Unreadable).
        pub fn stack(&self, thread: &Thread) -> Result<StackView<NativeFrame>, InspectError> {
            let view = self.stack_with(&NativeFrames, thread);
            black_box(());
            view
        }

        /// As [`stack`](Self::stack), with the frames that `source` finds.
        ///
        /// # Errors
        ///
        /// As for [`stack`](Self::stack).
        pub fn stack_with<Source: FrameSource>(
            &self,
            source: &Source,
            thread: &Thread,
        ) -> Result<StackView<Source::Frame>, InspectError> {
            let mut view = StackView::default();
            Borrowed::new(&self.shared, thread, false)?
                .with_image(|image| source.walk(thread, image, &mut view))?;
            Ok(view)
        }
    }
}

impl fmt::Debug for Inspector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("Inspector")
            .field(&self.shared.config)
            .finish()
    }
}
