//! What a continuation keeps at the top of its stack.

use std::ptr;

use crate::arch::Context;

/// The top of every continuation's stack.
#[repr(C, align(16))]
pub(crate) struct Link {
    /// While the continuation runs, the context of whoever resumed it.
    pub(super) parent: *mut Context,
    /// Names the body in an overflow report.
    pub(super) name: fn() -> &'static str,
}

impl Link {
    #[inline(always)]
    pub(super) fn below(base: usize) -> *mut Self {
        ptr::with_exposed_provenance_mut(base - size_of::<Self>())
    }

    /// The address of the context that resumed the continuation which runs below `base`.
    ///
    /// # Safety
    ///
    /// `base` is that of a mapped stack.
    pub(crate) unsafe fn parent_at(base: usize) -> usize {
        // SAFETY: the caller's promise. The result is only a number.
        unsafe {
            (&raw const (*Self::below(base)).parent)
                .read_volatile()
                .addr()
        }
    }

    /// The name of the body that runs below `base`.
    ///
    /// # Safety
    ///
    /// The stack holds a continuation.
    pub(crate) unsafe fn name_at(base: usize) -> &'static str {
        // SAFETY: the caller's promise.
        unsafe { ((*Self::below(base)).name)() }
    }
}
