//! The one accessor through which every walker reads a stack.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr;

use smallvec::SmallVec;

use crate::arch::{Context, Registers};
use crate::continuation::Link;
use crate::stack::usable_range;

/// Continuations that nest deeper than this are not followed.
const MAX_NESTING: usize = 4096;

/// The used part of one stack.
#[derive(Clone, Debug)]
pub(super) struct Segment {
    pub(super) registers: Registers,
    /// The stack's base. The segment runs from `registers.sp` up to it.
    pub(super) base: usize,
    /// Where the byte that belongs at `registers.sp` lies now.
    pub(super) contents: *const u8,
}

impl Segment {
    pub(super) fn bytes(&self) -> usize {
        self.base - self.registers.sp
    }

    #[inline]
    pub(super) fn read(&self, address: usize) -> Option<usize> {
        let end = address.checked_add(size_of::<usize>())?;
        let inside = address >= self.registers.sp && end <= self.base;
        (inside && address.is_multiple_of(align_of::<usize>())).then(|| {
            let word = self.contents.wrapping_add(address - self.registers.sp);
            // SAFETY: the word is aligned and within the segment. The read is volatile because a
            // stack is not Rust data: it has gaps, and may hold locals that were lent out.
            unsafe { word.cast::<usize>().read_volatile() }
        })
    }
}

/// The chain of stacks from some registers out to a known stack, through the pooled stacks of any
/// continuations that are nested in between.
pub(super) struct Chain {
    /// The addresses of the outermost stack.
    pub(super) outermost: Range<usize>,
    /// Where the byte that belongs at `outermost.start` lies now.
    pub(super) contents: *const u8,
}

impl Chain {
    /// The base of the stack that contains `address`, and where the byte at `address` lies now.
    fn locate(&self, address: usize) -> Option<(usize, *const u8)> {
        if self.outermost.contains(&address) {
            Some((
                self.outermost.end,
                self.contents.wrapping_add(address - self.outermost.start),
            ))
        } else {
            Some((
                usable_range(address)?.end,
                ptr::with_exposed_provenance(address),
            ))
        }
    }

    /// # Safety
    ///
    /// If `address` is in the outermost stack, that is readable from there up.
    unsafe fn stopped_at(&self, address: usize) -> Option<Registers> {
        let (base, context) = self.locate(address)?;
        let context = context.cast::<Context>();
        // SAFETY: the context lies within a readable stack, and any bits are valid for it.
        (context.is_aligned() && address + size_of::<Context>() < base)
            .then(|| Registers::stopped(&unsafe { context.read_volatile() }, address))
    }

    /// Visits each segment, innermost first. `None` if one is on an unknown stack.
    /// Async-signal-safe.
    ///
    /// # Safety
    ///
    /// None of the stacks is running, and the outermost is readable wherever it is in use.
    #[inline]
    pub(super) unsafe fn follow(
        &self,
        mut registers: Registers,
        mut visit: impl FnMut(Segment),
    ) -> Option<()> {
        for _ in 0..MAX_NESTING {
            let (base, contents) = self.locate(registers.sp)?;
            visit(Segment {
                registers,
                base,
                contents,
            });
            if base == self.outermost.end {
                return Some(());
            }
            // SAFETY: `base` is a pooled stack's, and its link points to a context that is in use.
            registers = unsafe { self.stopped_at(Link::parent_at(base)) }?;
        }
        None
    }
}

/// A stack at rest: its registers, and its contents by their true addresses, wherever they lie now.
///
/// If continuations were nested, the image spans the stack of each.
#[derive(Clone, Debug, Default)]
pub struct StackImage<'a> {
    /// Innermost first.
    pub(super) segments: SmallVec<[Segment; 1]>,
    pub(super) contents: PhantomData<&'a [u8]>,
}

impl StackImage<'_> {
    /// The image of a continuation that is stopped at `context`.
    ///
    /// # Safety
    ///
    /// `contents` holds what belongs at the addresses in `stack`, and stays readable from the
    /// context up for the image's lifetime, during which the continuation does not run.
    pub(crate) unsafe fn stopped(
        context: usize,
        stack: Range<usize>,
        contents: *const u8,
    ) -> Option<Self> {
        let chain = Chain {
            outermost: stack,
            contents,
        };
        let mut image = Self::default();
        // SAFETY: the caller's promise.
        unsafe {
            chain.follow(chain.stopped_at(context)?, |segment| {
                image.segments.push(segment)
            })
        }?;
        Some(image)
    }

    /// Calls `read` with the calling code's own frames, from this call's down to the oldest.
    ///
    /// # Safety
    ///
    /// `top` is the end of the stack that the caller is on.
    #[inline(never)]
    pub unsafe fn with_own(top: usize, read: impl FnOnce(&StackImage<'_>)) {
        let registers = Registers::here();
        let segment = Segment {
            registers,
            base: top,
            contents: std::ptr::with_exposed_provenance(registers.sp),
        };
        let image = StackImage {
            segments: [segment].into(),
            contents: PhantomData,
        };
        read(&image);
    }

    /// The registers of the youngest frame, or `None` for the default image, which has no frames.
    pub fn registers(&self) -> Option<Registers> {
        self.segments.first().map(|segment| segment.registers)
    }

    /// The word at `address`, or `None` if that is unaligned or outside the used part of the stack.
    pub fn read(&self, address: usize) -> Option<usize> {
        self.segments
            .iter()
            .find_map(|segment| segment.read(address))
    }
}
