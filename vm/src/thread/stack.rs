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
//! A compiled call takes a `Frame` for each method that is inlined where it now is, so a depth means
//! the same before and after it is deoptimised. Only the youngest of those is written, and it names
//! a [`Site`](crate::compiler::Site), which says what the slots hold.
//!
//! The buffer moves when it grows or is trimmed, so frames hold indexes. Since none of it is on the
//! native stack, the collector and inspectors read it the same way whether the thread is mounted,
//! parked or compacted.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::num::NonZero;
use std::{iter, ptr, slice};

use super::frame::{Activation, CompiledFrame, Frame, as_compiled};
use crate::code::{Code, FROM_RUST, Instruction};

/// A local or an operand. A long or a double takes two.
pub(crate) type Slot = u32;

/// Enough for most threads to start and park.
const INITIAL_BYTES: usize = 304;

/// Less spare room than this is not worth a move.
const LEAST_TRIM: usize = 256;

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

    #[inline(always)]
    pub(crate) fn index_of(&self, slot: *mut Slot) -> u32 {
        ((slot.addr() - self.start.get().addr()) / size_of::<Slot>()) as u32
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

    /// The frame that has this [depth](Activation::depth), which is not that of an inlining method.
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

    /// Whether the youngest frame, of which there must be one, is one at which the interpreter stops:
    /// it marks a call from Rust, or is compiled.
    #[inline(always)]
    pub(crate) fn is_at_mark(&self) -> bool {
        self.youngest().code >= Frame::COMPILED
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

    /// Each frame that is written and its depth, youngest first. A compiled one has its base.
    #[inline]
    fn written_frames(&self) -> impl Iterator<Item = (Frame, u32)> + Clone {
        let (mut depth, mut callee_base) = (self.depth(), None);
        iter::from_fn(move || {
            let (mut frame, own) = (self.frame(NonZero::new(depth)?.get()), depth);
            depth -= frame.site().map_or(1, |site| {
                frame.base =
                    callee_base.map_or(frame.base, |base: u32| base - u32::from(site.slots));
                site.frames.len() as u32
            });
            callee_base = Some(frame.base);
            Some((frame, own))
        })
    }

    /// Each that is written, youngest first.
    pub(crate) fn frames(&self) -> impl Iterator<Item = Frame> {
        self.written_frames().map(|(frame, _)| frame)
    }

    /// Youngest first.
    pub(crate) fn compiled_frames(&self) -> impl Iterator<Item = CompiledFrame> {
        self.written_frames().filter_map(as_compiled)
    }

    /// Sets a flag of the compiled frame at `depth`.
    pub(crate) fn flag(&self, depth: u32, flag: u32) {
        let frame = self.frame(depth);
        assert!(frame.site().is_some());
        // SAFETY: it stays at its site.
        unsafe {
            self.replace(
                depth,
                Frame {
                    code: frame.code | flag,
                    ..frame
                },
            )
        };
    }

    /// Readies the compiled frame at `depth` for a callee that is interpreted, and has its first slot
    /// at `callee_base`. A return to it then stops the interpreter.
    #[inline(always)]
    pub(crate) fn await_interpreter(&self, depth: u32, callee_base: u32) {
        let frame = self.frame(depth);
        let base = callee_base - u32::from(frame.site().expect("it is compiled").slots);
        // SAFETY: it stays at its site.
        unsafe {
            self.replace(
                depth,
                Frame {
                    at: FROM_RUST.as_ptr(),
                    base,
                    ..frame
                },
            )
        };
    }

    /// # Safety
    ///
    /// There is room for the frame, and its slots hold what it expects.
    #[inline(always)]
    pub(crate) unsafe fn push(&self, frame: Frame) {
        self.top.update(|top| top.wrapping_sub(1));
        // SAFETY: the caller's promise.
        unsafe { self.top.get().write(frame) };
    }

    /// Where the callee of the interpreted frame at `depth` has its first slot, if there is one.
    pub(crate) fn callee_base(&self, depth: u32) -> u32 {
        let younger = self.written_frames().take_while(|&(_, own)| own > depth);
        younger.last().map_or(u32::MAX, |(callee, _)| callee.base)
    }

    /// The methods in progress, youngest first, hidden and inlined ones too. The iterator survives
    /// calls that move the stack, so long as the frames that it has yet to give are still there.
    #[inline]
    pub(crate) fn activations(&self) -> impl Iterator<Item = Activation> + Clone {
        let (mut frames, mut inlining) = (self.written_frames(), None::<(CompiledFrame, u32)>);
        iter::from_fn(move || {
            loop {
                if let Some((compiled, depth)) = inlining.take() {
                    let level = depth - compiled.outermost_depth();
                    inlining = (level > 0).then_some((compiled, depth - 1));
                    let frame = &compiled.site.frames[level as usize];
                    let (code, bci, at) = (frame.code, frame.bci, frame.at());
                    return Some(Activation {
                        code,
                        bci,
                        at,
                        base: compiled.base,
                        compiled: Some(compiled),
                        depth,
                    });
                }
                let (frame @ Frame { at, base, .. }, depth) = frames.next()?;
                if let Some(code) = frame.code() {
                    return Some(Activation {
                        code,
                        bci: code.site_at(at).bci,
                        at,
                        base,
                        compiled: None,
                        depth,
                    });
                }
                inlining = as_compiled((frame, depth)).map(|compiled| (compiled, depth));
            }
        })
    }

    /// Those that are no deeper than `depth`.
    #[inline]
    pub(crate) fn activations_from(&self, depth: u32) -> impl Iterator<Item = Activation> + Clone {
        self.activations()
            .skip_while(move |frame| frame.depth > depth)
    }

    /// The index of the first slot that no frame uses.
    pub(crate) fn first_free(&self) -> u32 {
        self.written_frames().next().map_or(0, |(frame, _)| {
            let slots = frame
                .code()
                .map(|code| code.slots)
                .or_else(|| Some(frame.site()?.slots));
            frame.base + u32::from(slots.unwrap_or(0))
        })
    }

    /// Makes room for `bytes` of slots and frames from slot `base` on. `false` at the limit.
    #[inline]
    pub(crate) fn reserve(&self, base: u32, bytes: usize) -> bool {
        let needed = self.needed_for(base, bytes);
        let (present, most) = (self.bytes.get() as usize, self.max_bytes as usize);
        if needed > present && needed <= most {
            self.resize((needed + needed / 2).max(INITIAL_BYTES).min(most));
        }
        needed <= most
    }

    /// As [`reserve`](Self::reserve), for calls that are in progress already, and so may pass the limit.
    pub(crate) fn reserve_regardless(&self, base: u32, bytes: usize) {
        let needed = self.needed_for(base, bytes);
        if !self.reserve(base, bytes) && needed > self.bytes.get() as usize {
            self.resize(needed);
        }
    }

    #[inline(always)]
    fn needed_for(&self, base: u32, bytes: usize) -> usize {
        base as usize * size_of::<Slot>() + bytes + self.depth() as usize * size_of::<Frame>()
    }

    /// Gives back most of the room that no frame uses. The thread is outside the world.
    pub(crate) fn trim(&self) {
        let needed_by = |(frame, depth): (Frame, u32)| {
            let (below, own) = match frame.site() {
                Some(site) => (
                    depth as usize - site.frames.len(),
                    site.compilation.frame_bytes(),
                ),
                None => (
                    depth as usize - 1,
                    frame.code().map_or(size_of::<Frame>(), Code::frame_bytes),
                ),
            };
            frame.base as usize * size_of::<Slot>() + below * size_of::<Frame>() + own
        };
        let used = self.written_frames().map(needed_by).max().unwrap_or(0);
        if used == 0 || self.bytes.get() as usize > used + (used / 2).max(LEAST_TRIM) {
            self.resize(used);
        }
    }

    /// As [`trim`](Self::trim), but a buffer that most threads would need anyway is kept.
    #[inline]
    pub(super) fn give_back_growth(&self) {
        if self.bytes.get() as usize > 4 * INITIAL_BYTES {
            self.trim();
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

    /// Visits each slot that holds a reference, with the depth of its frame and its number there. A
    /// compiled frame has numbers of its own.
    pub(crate) fn for_each_root(&self, mut visit: impl FnMut(*mut Slot, u32, u32)) {
        let mut callee_base = u32::MAX;
        for (frame, depth) in self.written_frames() {
            let visit = |slot: u32| visit(self.slot(frame.base + slot), depth, slot);
            if let Some(code) = frame.code() {
                // Arguments are the callee's.
                let references = code.references_at(frame.at);
                references
                    .filter(|slot| frame.base + slot < callee_base)
                    .for_each(visit);
            } else if let Some(site) = frame.site().filter(|_| frame.code & Frame::REBUILT == 0) {
                site.references
                    .iter()
                    .copied()
                    .map(u32::from)
                    .for_each(visit);
            }
            callee_base = frame.base;
        }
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
