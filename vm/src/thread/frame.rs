//! What a thread's [`Stack`](super::Stack) records of each call, and what a walk of it gives.

use crate::code::{Code, Instruction};
use crate::compiler::Site;
use crate::prelude::*;

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Frame {
    /// The instruction that has begun and not ended. The interpreter saves it before any call.
    pub(crate) at: *const Instruction,
    /// The index of the first local. A compiled frame has it only while it is the youngest.
    pub(crate) base: u32,
    /// A [`Code`]'s id, a [`Site`]'s with [`Frame::COMPILED`] and other flags, or [`Frame::FROM_RUST`].
    pub(crate) code: u32,
}

impl Frame {
    /// Marks where Rust called Java. Such a frame has no slots.
    pub(crate) const FROM_RUST: u32 = u32::MAX;
    pub(crate) const COMPILED: u32 = 1 << 31;
    /// When control comes back to the compiled frame, it goes on in the interpreter.
    pub(crate) const DOOMED: u32 = 1 << 30;
    /// Its state is in a side record by now, and no longer in its slots.
    pub(crate) const REBUILT: u32 = 1 << 29;

    /// `None` unless it is interpreted.
    #[inline]
    pub(crate) fn code(&self) -> Option<&'static Code> {
        self.code_id().map(Code::with_id)
    }

    #[inline]
    pub(crate) fn code_id(&self) -> Option<u32> {
        (self.code < Self::COMPILED).then_some(self.code)
    }

    #[inline]
    pub(crate) fn site(&self) -> Option<&'static Site> {
        self.site_id().map(Site::with_id)
    }

    #[inline]
    pub(crate) fn site_id(&self) -> Option<u32> {
        let is_compiled = self.code >= Self::COMPILED && self.code != Self::FROM_RUST;
        is_compiled.then_some(self.code % Self::REBUILT)
    }
}

/// A call of compiled code, which stands at a site.
#[derive(Clone, Copy)]
pub(crate) struct CompiledFrame {
    pub(crate) site: &'static Site,
    /// The index of its first slot.
    pub(crate) base: u32,
    /// Of the youngest method that is inlined there.
    pub(crate) depth: u32,
    code: u32,
}

impl CompiledFrame {
    /// Of the method that was compiled.
    pub(crate) fn outermost_depth(&self) -> u32 {
        self.depth + 1 - self.site.frames.len() as u32
    }

    pub(crate) fn has(&self, flag: u32) -> bool {
        self.code & flag != 0
    }
}

/// A method in progress.
#[derive(Clone, Copy)]
pub(crate) struct Activation {
    pub(crate) code: &'static Code,
    pub(crate) bci: u16,
    pub(crate) at: *const Instruction,
    /// If it is interpreted, the index of its first local, for [`Stack::slot`](super::Stack::slot).
    pub(crate) base: u32,
    /// The call that it is a part of, if it is not.
    pub(crate) compiled: Option<CompiledFrame>,
    /// The number of frames up to and including it, as monitors record it.
    pub(crate) depth: u32,
}

impl Activation {
    #[inline]
    pub(crate) fn method(&self) -> &'static Method {
        self.code.method
    }
}

pub(super) fn as_compiled((frame, depth): (Frame, u32)) -> Option<CompiledFrame> {
    let (site, Frame { base, code, .. }) = (frame.site()?, frame);
    Some(CompiledFrame {
        site,
        base,
        depth,
        code,
    })
}
