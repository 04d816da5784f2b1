//! JDWP's error 113, on demand.
//!
//! To answer `ThreadReference.Frames`, a JDWP server calls `GetFrameCount`, asks `GetStackTrace`
//! for exactly that many frames, and reports `INTERNAL` (113) if it gets fewer. OpenJ9 walked the
//! stack twice for a trace, first to count and then to fill the buffer, and its second walk spent
//! the limit on hidden frames too (eclipse-openj9/openj9, pull request 22393):
//!
//! ```text
//!               stack     faulty, limit 3    fixed, limit 3 + 1
//!   youngest    (mount)   1, not reported    1, not reported
//!               c         2                  2
//!               b         3                  3
//!   oldest      a         lost               4
//! ```
//!
//! [`Walk`] is that algorithm, run over the raw frames of the host's real stacks. It is off unless
//! [`Jvmti::use_two_pass_walk`](crate::Jvmti::use_two_pass_walk) turns it on. [`jdwp_frames`] is
//! the JDWP server's side.

use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use jni_sys::jobject;
use pirn::inspect::{StackView, Visibility};

use crate::sys::{JVMTI_THREAD_STATE_SUSPENDED, jvmtiEnv, jvmtiFrameInfo};
use crate::{Error, Result};

/// A two-pass stack walk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Walk {
    /// The second pass counts hidden frames against `max_frame_count`.
    Faulty = 1,
    /// With OpenJ9's fix: the limit is raised by the hidden frames that the first pass saw.
    Fixed,
}

impl Walk {
    /// The frames that `GetStackTrace` reports. `window` maps the depth of the stack to the depths
    /// that the agent asked for.
    pub(crate) fn trace<F>(
        self,
        stack: &StackView<F>,
        max_frame_count: usize,
        window: impl FnOnce(usize) -> Result<Range<usize>>,
    ) -> Result<impl Iterator<Item = &F>> {
        let (mut visible, mut hidden) = (0, 0);
        for (_, visibility) in stack.raw() {
            match visibility {
                Visibility::Visible => visible += 1,
                Visibility::Hidden => hidden += 1,
            }
        }
        let window = window(visible)?;
        let limit = match self {
            Self::Faulty => max_frame_count,
            Self::Fixed => max_frame_count + hidden,
        };

        let is_visible = |(_, visibility): &(&F, Visibility)| *visibility == Visibility::Visible;
        let mut second_pass = stack.raw();
        second_pass
            .by_ref()
            .filter(is_visible)
            .take(window.start)
            .for_each(drop);
        Ok(second_pass
            .take(limit)
            .filter(is_visible)
            .take(window.len())
            .map(|(frame, _)| frame))
    }
}

/// Which walk `GetStackTrace` uses. It is read on every call, so it is not behind a lock.
#[derive(Default)]
pub(crate) struct WalkSwitch(AtomicU8);

impl WalkSwitch {
    pub(crate) fn set(&self, walk: Option<Walk>) {
        self.0.store(walk.map_or(0, |walk| walk as u8), Relaxed);
    }

    pub(crate) fn get(&self) -> Option<Walk> {
        let chosen = self.0.load(Relaxed);
        [Walk::Faulty, Walk::Fixed]
            .into_iter()
            .find(|&walk| walk as u8 == chosen)
    }
}

/// Why a JDWP server would not answer `ThreadReference.Frames`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JdwpError {
    /// The two functions disagreed.
    #[error("JDWP error 113: GetFrameCount said {counted} frames, GetStackTrace gave {filled}")]
    Internal {
        /// What `GetFrameCount` reported.
        counted: usize,
        /// How many frames `GetStackTrace` then filled in.
        filled: usize,
    },
    /// A JVMTI function failed, or the thread was not suspended.
    #[error("JDWP error {}: {}", .0.raw(), crate::sys::error_name(*.0))]
    Jvmti(Error),
}

impl JdwpError {
    /// The error code of the reply packet.
    pub fn code(self) -> i32 {
        match self {
            Self::Internal { .. } => Error::INTERNAL.raw(),
            // JDWP numbers the errors that these functions can return as JVMTI does.
            Self::Jvmti(error) => error.raw(),
        }
    }
}

/// Does through the C function table what a JDWP server does when a debugger asks for all the
/// frames of a suspended thread, as jdb's `where` does.
///
/// # Errors
///
/// What the server would reply.
///
/// # Safety
///
/// `env` is a live JVMTI environment, and `thread` a live reference of its host's.
pub unsafe fn jdwp_frames(
    env: *mut jvmtiEnv,
    thread: jobject,
) -> Result<Vec<jvmtiFrameInfo>, JdwpError> {
    macro_rules! call {
        ($function:ident($($argument:expr),*)) => {
            // SAFETY: the caller vouches for `env` and `thread`, and each buffer is large enough.
            match unsafe {
                let function = (*(*env).functions).$function.expect("a complete function table");
                function(env, thread.cast(), $($argument),*)
            } {
                Error::NONE => {}
                error => return Err(JdwpError::Jvmti(error)),
            }
        };
    }

    let (mut state, mut counted, mut filled) = (0, 0, 0);
    call!(GetThreadState(&mut state));
    if state & JVMTI_THREAD_STATE_SUSPENDED == 0 {
        return Err(JdwpError::Jvmti(Error::THREAD_NOT_SUSPENDED));
    }
    call!(GetFrameCount(&mut counted));
    let mut frames = vec![jvmtiFrameInfo::default(); counted as usize];
    call!(GetStackTrace(0, counted, frames.as_mut_ptr(), &mut filled));
    if filled != counted {
        return Err(JdwpError::Internal {
            counted: frames.len(),
            filled: filled as usize,
        });
    }
    Ok(frames)
}
