//! Reading, copying out and putting back the frames of a stopped continuation.

use std::ops::Range;
use std::{fmt, ptr};

use corosensei::stack::Stack as AnyStack;

use super::Continuation;
use super::slab::Buffer;
use crate::arch::{self, CACHE_LINE};
use crate::walk::StackImage;

/// Enough for the frames of a blocking call and its caller.
const PREFETCHED_LINES: usize = 12;

impl<In, Out, Ret, S: AnyStack> Continuation<In, Out, Ret, S> {
    /// The frames of the stopped body, to be read where they lie: in `saved` if it is given, and on
    /// the stack if not. `None` if the body has ended, or was suspended from a stack that is neither
    /// its own nor a pooled [`Stack`](crate::Stack).
    ///
    /// # Panics
    ///
    /// If `saved` is larger than the stack.
    #[inline]
    pub fn image<'a>(&'a self, saved: Option<&'a SavedFrames>) -> Option<StackImage<'a>> {
        let Range {
            start: limit,
            end: base,
        } = self.bounds();
        let (start, contents) = match saved {
            None => (limit, ptr::with_exposed_provenance(limit)),
            Some(SavedFrames(bytes)) => {
                assert!(
                    bytes.len() <= base - limit,
                    "these frames are from a larger stack"
                );
                (base - bytes.len(), bytes.as_ptr().cast())
            }
        };
        // SAFETY: the borrows keep the body stopped, and `contents` readable from its context up.
        unsafe { StackImage::stopped(self.context?.addr().get(), start..base, contents) }
    }

    /// Copies out the used part of the stack, which another continuation may then overwrite.
    ///
    /// # Safety
    ///
    /// The frames are on the stack, and nobody is writing to them. Once they are overwritten, no
    /// pointer into them is used, and this continuation is neither resumed nor dropped, until
    /// [`restore_frames`](Self::restore_frames).
    ///
    /// # Panics
    ///
    /// If the body has ended, or was suspended from a nested stack and its own is not pooled.
    pub unsafe fn save_frames(&self) -> SavedFrames {
        let bounds = self.bounds();
        let context = self
            .context
            .expect("the continuation has ended")
            .addr()
            .get();
        let start = if bounds.contains(&context) {
            context
        } else {
            // It was suspended from a nested stack. All that may be in use is copied.
            crate::stack::usable_range(bounds.end - 1)
                .expect("the stack is not pooled")
                .start
        };
        let mut bytes = Buffer::new(bounds.end - start);
        let source = ptr::with_exposed_provenance(start);
        // SAFETY: the range is within the usable stack, and the caller rules out writers.
        unsafe { ptr::copy_nonoverlapping(source, bytes.as_mut_ptr(), bytes.len()) };
        SavedFrames(bytes)
    }

    /// Puts frames back at the addresses from which they were copied.
    ///
    /// # Safety
    ///
    /// `saved` is this continuation's latest [`save_frames`](Self::save_frames), it has not run
    /// since, and nobody else needs what is on the stack.
    pub unsafe fn restore_frames(&mut self, saved: SavedFrames) {
        let SavedFrames(bytes) = saved;
        let destination = ptr::with_exposed_provenance_mut(self.bounds().end - bytes.len());
        // SAFETY: this is the range that `save_frames` read, and the caller gives it to us.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), destination, bytes.len()) };
    }

    /// Hints that the body will soon be resumed, so that its newest frames are fetched all at once.
    #[doc(hidden)]
    #[inline]
    pub fn prefetch(&self) {
        if let Some(context) = self.context {
            let newest = (context.addr().get()..self.stack.base().get()).step_by(CACHE_LINE);
            newest.take(PREFETCHED_LINES).for_each(arch::prefetch);
            arch::prefetch(self.link().addr());
        }
    }

    fn bounds(&self) -> Range<usize> {
        self.stack.limit().get()..self.stack.base().get()
    }
}

/// The used part of a suspended continuation's stack, copied out of it.
pub struct SavedFrames(Buffer);

impl SavedFrames {
    /// The size of the copy.
    pub fn bytes(&self) -> usize {
        self.0.len()
    }
}

impl fmt::Debug for SavedFrames {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("SavedFrames")
            .field("bytes", &self.bytes())
            .finish()
    }
}
