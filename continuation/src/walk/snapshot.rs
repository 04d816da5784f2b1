//! Copies a running stack from inside a signal handler.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

use super::image::{Chain, Segment, StackImage};
use crate::arch::Registers;
use crate::os::SignalContext;

/// Which of an OS thread's stacks to capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackPart {
    /// The continuation that it has resumed, with any that are nested in that one.
    Continuation,
    /// Its own stack, down to the call that resumed a continuation, if any.
    OsThread,
}

/// Why [`Snapshot::capture`] has nothing to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CaptureError {
    /// The signal came during a switch, or while no continuation was running.
    #[error("the OS thread was not on the stack that was asked for")]
    Missed,
    /// The signal came on a stack that some other library made.
    #[error("the OS thread was on an unknown stack")]
    UnknownStack,
    /// The snapshot needs room for at least this many bytes.
    #[error("the stack needs {0} bytes")]
    NoRoom(usize),
}

/// A copy of the registers and stack that a signal interrupted.
#[derive(Debug)]
pub struct Snapshot {
    /// Their `contents` point into `words`, which never grows.
    segments: Vec<Segment>,
    words: Box<[MaybeUninit<usize>]>,
}

// SAFETY: the pointers in `segments` lead only into the buffer that the snapshot owns.
unsafe impl Send for Snapshot {}
// SAFETY: as above, and a shared snapshot is never written.
unsafe impl Sync for Snapshot {}

impl Snapshot {
    /// Each segment counts as this many bytes more, which makes one size enough for both buffers.
    const SEGMENT_COST: usize = 4096;

    /// Makes an empty snapshot with room for `bytes`, since a signal handler cannot allocate.
    pub fn with_capacity(bytes: usize) -> Self {
        Self {
            segments: Vec::with_capacity(bytes / Self::SEGMENT_COST),
            words: Box::new_uninit_slice(bytes.div_ceil(size_of::<usize>())),
        }
    }

    /// Replaces the snapshot with `part` of what the signal interrupted. Async-signal-safe.
    ///
    /// # Errors
    ///
    /// See [`CaptureError`].
    ///
    /// # Safety
    ///
    /// `os_stack` is the calling OS thread's own stack.
    pub unsafe fn capture(
        &mut self,
        context: &SignalContext<'_>,
        os_stack: Range<usize>,
        part: StackPart,
    ) -> Result<(), CaptureError> {
        self.segments.clear();
        let registers = Registers::interrupted(context).ok_or(CaptureError::Missed)?;
        let (room, buffer) = (
            size_of_val(&*self.words),
            self.words.as_mut_ptr().cast::<u8>(),
        );
        let (mut used, mut needed) = (0, 0);
        let copy = |segment: Segment| {
            if (segment.base == os_stack.end) != (part == StackPart::OsThread) {
                return;
            }
            needed += segment.bytes() + Self::SEGMENT_COST;
            if needed <= room {
                let contents = buffer.wrapping_add(used);
                // SAFETY: the segment is readable, and the check above leaves room for it.
                unsafe { ptr::copy_nonoverlapping(segment.contents, contents, segment.bytes()) };
                used += segment.bytes().next_multiple_of(size_of::<usize>());
                self.segments.push(Segment {
                    contents,
                    ..segment
                });
            }
        };
        let contents = ptr::with_exposed_provenance(os_stack.start);
        // SAFETY: every stack in the chain is this OS thread's, and stands still for the handler.
        unsafe {
            Chain {
                outermost: os_stack.clone(),
                contents,
            }
            .follow(registers, copy)
        }
        .ok_or(CaptureError::UnknownStack)?;
        match needed {
            0 => Err(CaptureError::Missed),
            _ if needed > room => Err(CaptureError::NoRoom(needed)),
            _ => Ok(()),
        }
    }

    /// The captured stack.
    pub fn image(&self) -> StackImage<'_> {
        StackImage {
            segments: self.segments.iter().cloned().collect(),
            contents: PhantomData,
        }
    }
}
