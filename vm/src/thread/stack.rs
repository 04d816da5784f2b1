//! A thread's Java frames, in one buffer on the heap.
//!
//! ```text
//! start                                                                      end
//! | oldest frame's slots | ... | youngest's slots |  free  | youngest Frame | ... | oldest Frame |
//! ```
//!
//! A frame's slots are its locals, then its operand stack. A callee's first locals are its caller's
//! top operands, so a call copies no arguments, and the result is left in the callee's first slot.
//!
//! The buffer moves when it grows or is trimmed, so frames hold indexes. Since none of it is on the
//! native stack, the collector and inspectors read it the same way whether the thread is mounted,
//! parked or compacted.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::{ptr, slice};

use crate::code::{Code, Instruction};
use crate::prelude::*;

/// A local or an operand. A long or a double takes two.
pub(crate) type Slot = u32;

/// Enough for most threads to start and park.
const INITIAL_BYTES: usize = 304;

/// Less spare room than this is not worth a move.
const LEAST_TRIM: usize = 256;

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Frame {
    /// The instruction that has begun and not ended. The interpreter saves it before any call.
    pub(crate) at: *const Instruction,
    /// The index of the first local.
    pub(crate) base: u32,
    /// A [`Code`]'s id, or [`Frame::FROM_RUST`].
    pub(crate) code: u32,
}

impl Frame {
    /// Marks where Rust called Java. Such a frame has no slots.
    pub(crate) const FROM_RUST: u32 = u32::MAX;

    #[inline]
    pub(crate) fn code(&self) -> Option<&'static Code> {
        (self.code != Self::FROM_RUST).then(|| Code::with_id(self.code))
    }
}

/// A method in progress.
#[derive(Clone, Copy)]
pub(crate) struct Activation {
    pub(crate) code: &'static Code,
    pub(crate) bci: u16,
    /// The index of its first local, for [`Stack::slot`].
    pub(crate) base: u32,
    /// The number of frames up to and including it, as monitors record it.
    pub(crate) depth: u32,
}

impl Activation {
    #[inline]
    pub(crate) fn method(&self) -> &'static Method {
        self.code.method
    }
}

pub(crate) struct Stack {
    start: Cell<*mut Slot>,
    /// The youngest frame, or `end` if there is none.
    pub(crate) top: Cell<*mut Frame>,
    bytes: Cell<u32>,
    max_bytes: u32,
}

fn layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes, align_of::<Frame>()).expect("the size is below 4 GiB")
}

impl Stack {
    /// It takes no memory until the first call.
    pub(crate) fn new(max_bytes: usize) -> Self {
        Self {
            start: Cell::new(ptr::dangling_mut::<Frame>().cast()),
            top: Cell::new(ptr::dangling_mut()),
            bytes: Cell::new(0),
            max_bytes: max_bytes.min(1 << 30).next_multiple_of(size_of::<Frame>()) as u32,
        }
    }

    #[inline(always)]
    pub(crate) fn slot(&self, index: u32) -> *mut Slot {
        self.start.get().wrapping_add(index as usize)
    }

    /// The first slot of the youngest frame, of which there must be one.
    #[inline(always)]
    pub(crate) fn youngest_slots(&self) -> *mut Slot {
        self.slot(self.youngest().base)
    }

    /// There must be one.
    #[inline(always)]
    pub(crate) fn youngest(&self) -> Frame {
        self.with_frames(|frames| frames[0])
    }

    /// The frame that has this [depth](Activation::depth).
    #[inline]
    pub(crate) fn frame(&self, depth: u32) -> Frame {
        self.with_frames(|frames| frames[frames.len() - depth as usize])
    }

    /// # Safety
    ///
    /// The frame's slots hold what `frame`'s instruction expects.
    pub(crate) unsafe fn replace(&self, depth: u32, frame: Frame) {
        assert!((1..=self.depth()).contains(&depth));
        // SAFETY: there is such a frame.
        unsafe {
            self.top
                .get()
                .add((self.depth() - depth) as usize)
                .write(frame)
        };
    }

    /// # Safety
    ///
    /// `at` is in the youngest frame's code, and its slots hold what that expects.
    pub(crate) unsafe fn move_youngest(&self, at: *const Instruction) {
        // SAFETY: the caller's promise.
        unsafe {
            self.replace(
                self.depth(),
                Frame {
                    at,
                    ..self.youngest()
                },
            )
        };
    }

    /// # Safety
    ///
    /// The youngest frame is a method's, and whoever pops it sees to its caller.
    pub(crate) unsafe fn pop(&self) {
        self.top.update(|top| top.wrapping_add(1));
    }

    /// Whether the youngest frame, of which there must be one, marks a call from Rust.
    #[inline(always)]
    pub(crate) fn is_at_mark(&self) -> bool {
        self.youngest().code == Frame::FROM_RUST
    }

    /// The number of frames, those that mark a call from Rust included.
    #[inline(always)]
    pub(crate) fn depth(&self) -> u32 {
        let end = self.start.get().addr() + self.bytes.get() as usize;
        ((end - self.top.get().addr()) / size_of::<Frame>()) as u32
    }

    /// Youngest first. `action` must not let the stack move.
    #[inline(always)]
    fn with_frames<T>(&self, action: impl FnOnce(&[Frame]) -> T) -> T {
        // SAFETY: the frames from `top` to the end are initialised.
        action(unsafe { slice::from_raw_parts(self.top.get(), self.depth() as usize) })
    }

    /// The methods in progress, youngest first, hidden ones too. The iterator survives calls that
    /// move the stack, so long as the frames that it has yet to give are still there.
    #[inline]
    pub(crate) fn activations(&self) -> impl Iterator<Item = Activation> + Clone {
        self.activations_from(self.depth())
    }

    /// Those that are no deeper than `depth`.
    #[inline]
    pub(crate) fn activations_from(&self, depth: u32) -> impl Iterator<Item = Activation> + Clone {
        (1..depth + 1).rev().filter_map(|depth| {
            let frame = self.frame(depth);
            let code = frame.code()?;
            Some(Activation {
                code,
                bci: code.site_at(frame.at).bci,
                base: frame.base,
                depth,
            })
        })
    }

    /// The index of the first slot that no frame uses.
    pub(crate) fn first_free(&self) -> u32 {
        let end_of = |frame: &Frame| frame.base + frame.code().map_or(0, |code| code.slots.into());
        self.with_frames(|frames| frames.first().map_or(0, end_of))
    }

    /// Makes room for `bytes` of slots and frames from slot `base` on. `false` at the limit.
    #[inline]
    pub(crate) fn reserve(&self, base: u32, bytes: usize) -> bool {
        let frames = self.depth() as usize * size_of::<Frame>();
        let needed = base as usize * size_of::<Slot>() + bytes + frames;
        let (present, most) = (self.bytes.get() as usize, self.max_bytes as usize);
        if needed > present && needed <= most {
            self.resize((needed + needed / 2).max(INITIAL_BYTES).min(most));
        }
        needed <= most
    }

    /// Gives back most of the room that no frame uses. The thread is outside the world.
    pub(crate) fn trim(&self) {
        // A caller's slots may reach beyond those of its callees.
        let end_of = |frame: &Frame| frame.base + frame.code().map_or(0, |code| code.slots.into());
        let slots = self
            .with_frames(|frames| frames.iter().map(end_of).max())
            .unwrap_or(0);
        let used = slots as usize * size_of::<Slot>() + self.depth() as usize * size_of::<Frame>();
        if used == 0 || self.bytes.get() as usize > used + (used / 2).max(LEAST_TRIM) {
            self.resize(used);
        }
    }

    #[cold]
    fn resize(&self, bytes: usize) {
        let bytes = bytes.next_multiple_of(size_of::<Frame>());
        let (old, old_bytes) = (self.start.get().cast::<u8>(), self.bytes.get() as usize);
        let frames = self.depth() as usize * size_of::<Frame>();
        // SAFETY: both buffers hold the frames and the slots in use.
        unsafe {
            let new = if bytes == 0 {
                ptr::dangling_mut::<Frame>().cast()
            } else {
                alloc::alloc(layout(bytes))
            };
            if new.is_null() {
                alloc::handle_alloc_error(layout(bytes));
            }
            let top = new.add(bytes - frames);
            ptr::copy_nonoverlapping(old, new, bytes.min(old_bytes) - frames);
            ptr::copy_nonoverlapping(self.top.get().cast(), top, frames);
            if old_bytes > 0 {
                alloc::dealloc(old, layout(old_bytes));
            }
            self.start.set(new.cast());
            self.top.set(top.cast());
        }
        self.bytes.set(bytes as u32);
    }

    /// Whether `object` is in one of the frame's locals.
    pub(crate) fn has_local(&self, frame: &Activation, object: Obj) -> bool {
        let references = frame.code.references_at(self.frame(frame.depth).at);
        let mut locals = references.filter(|&slot| slot < frame.code.locals.into());
        // SAFETY: the slots are the frame's.
        locals.any(|slot| unsafe { self.slot(frame.base + slot).read() } == object.bits())
    }

    /// Visits each slot that holds a reference.
    pub(crate) fn for_each_root(&self, mut visit: impl FnMut(*mut Slot)) {
        let mut callee_base = u32::MAX;
        self.with_frames(|frames| {
            for frame in frames {
                for slot in frame
                    .code()
                    .into_iter()
                    .flat_map(|code| code.references_at(frame.at))
                {
                    // Arguments are the callee's.
                    if frame.base + slot < callee_base {
                        visit(self.slot(frame.base + slot));
                    }
                }
                callee_base = frame.base;
            }
        });
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        if self.bytes.get() > 0 {
            // SAFETY: `resize` allocated it so.
            unsafe { alloc::dealloc(self.start.get().cast(), layout(self.bytes.get() as usize)) };
        }
    }
}
