//! Stackful continuations on guarded, pooled stacks.
//!
//! A [`Continuation`] is a function call that can stop at any depth, hand out a value, and later go
//! on with a new one. While it is stopped, its frames can be [walked](StackImage::walk), or
//! [copied out](Continuation::save_frames) so that another continuation can use the stack.
//!
//! ```
//! use pirn_continuation::{Continuation, Stack, Step, Suspender};
//!
//! let running_total = |suspender: &Suspender<u32, u32>, mut total: u32| {
//!     while total < 10 {
//!         total += suspender.suspend(total);
//!     }
//!     "full"
//! };
//! // SAFETY: the body lends nothing, and is neither forgotten nor moved to another OS thread.
//! let mut sum = unsafe { Continuation::new(Stack::new(64 * 1024)?, running_total) };
//! assert_eq!(sum.resume(3), Step::Suspended(3));
//! assert_eq!(sum.resume(4), Step::Suspended(7));
//! assert_eq!(sum.resume(5), Step::Returned("full"));
//! # Ok::<(), pirn_continuation::StackError>(())
//! ```

mod arch;
mod continuation;
mod os;
mod stack;
mod transfer;
mod walk;

pub use arch::Registers;
pub use continuation::{Continuation, SavedFrames, Step, Suspender};
pub use os::{ChainedHandler, SignalContext};
pub use stack::{
    Stack, StackError, StackUsage, prepare_os_thread, set_overflow_reporter, stack_usage,
    trim_pools,
};
pub use walk::{CaptureError, Frame, LoadedObject, Snapshot, StackImage, StackPart, WalkEnd};
