//! Walks a stack image with the unwind tables that every build has, stripped or not.

use std::cell::Cell;
use std::sync::Arc;

use framehop::{CacheNative, FrameAddress, MayAllocateDuringUnwind, Unwinder, UnwinderNative};

use super::image::{Segment, StackImage};
use super::objects::{Bytes, UnwindTable};
use crate::arch;

const KNOWN_FRAMES: usize = 1024;

/// One call on a native stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Frame {
    /// An address in the instruction that the frame is stopped at.
    pub address: usize,
    /// The start of the frame's function, or `address` if no unwind table covers it.
    pub function: usize,
}

/// Where a walk stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WalkEnd {
    /// At the entry frame of the outermost continuation.
    Entry,
    /// At a frame with no caller, such as the start of an OS thread.
    Root,
    /// At a frame whose caller could not be found.
    Lost,
}

impl StackImage<'_> {
    /// Appends the frames to `frames`, youngest first.
    // Never inlined: the caller may have moved to another OS thread since it last found `WALKER`.
    #[inline(never)]
    pub fn walk(&self, frames: &mut Vec<Frame>) -> WalkEnd {
        let mut walker = WALKER
            .try_with(Cell::take)
            .ok()
            .flatten()
            .unwrap_or_default();
        let mut end = WalkEnd::Entry;
        for segment in &self.segments {
            end = walker.walk(segment, frames);
        }
        _ = WALKER.try_with(|slot| slot.set(Some(walker)));
        end
    }

    /// Whether a walk can get past the youngest frame.
    ///
    /// While a prologue probes a large frame, only a scratch register says where that frame is, and
    /// an image does not keep those. A capture of that moment should be taken again.
    pub fn is_walkable(&self) -> bool {
        let base = self
            .registers()
            .and_then(|registers| UnwindTable::covering(registers.pc)?.frame_base(registers.pc));
        base.is_none_or(|register| arch::FRAME_BASES.contains(&register))
    }
}

thread_local! {
    /// Each OS thread has its own caches, so that walks share nothing.
    static WALKER: Cell<Option<Box<Walker>>> = const { Cell::new(None) };
}

struct Walker {
    tables: Vec<Arc<UnwindTable>>,
    unwinder: UnwinderNative<Bytes, MayAllocateDuringUnwind>,
    rules: CacheNative<MayAllocateDuringUnwind>,
    /// Frames met before, by a hash of their address.
    known: Box<[Frame]>,
}

impl Default for Walker {
    fn default() -> Self {
        Self {
            tables: Vec::new(),
            unwinder: UnwinderNative::new(),
            rules: CacheNative::new_in(),
            known: vec![Frame::default(); KNOWN_FRAMES].into(),
        }
    }
}

impl Walker {
    fn walk(&mut self, segment: &Segment, frames: &mut Vec<Frame>) -> WalkEnd {
        let pc = segment.registers.pc;
        let mut next = if segment.registers.interrupted || arch::is_entry_trampoline(pc) {
            Some(FrameAddress::from_instruction_pointer(pc as u64))
        } else {
            FrameAddress::from_return_address(pc as u64)
        };
        let mut registers = arch::unwind_registers(segment.registers);
        let mut read = |address: u64| {
            segment
                .read(address as usize)
                .map(|word| word as u64)
                .ok_or(())
        };
        // Every call but the youngest takes a word of stack, which bounds a walk that goes astray.
        for _ in 0..=segment.bytes() / size_of::<usize>() + 1 {
            let Some(at) = next else { return WalkEnd::Root };
            let address = at.address_for_lookup() as usize;
            frames.push(self.frame_at(address));
            if arch::is_entry_trampoline(address) {
                return WalkEnd::Entry;
            }
            match self
                .unwinder
                .unwind_frame(at, &mut registers, &mut self.rules, &mut read)
            {
                Ok(caller) => next = caller.and_then(FrameAddress::from_return_address),
                Err(_) => break,
            }
        }
        WalkEnd::Lost
    }

    #[inline]
    fn frame_at(&mut self, address: usize) -> Frame {
        let slot = (address ^ (address / KNOWN_FRAMES)) % KNOWN_FRAMES;
        if self.known[slot].address != address {
            let function = self.function_containing(address).unwrap_or(address);
            self.known[slot] = Frame { address, function };
        }
        self.known[slot]
    }

    /// Also gives the unwinder the table that covers `address`, in place of any for a library that
    /// was unloaded from there.
    #[cold]
    fn function_containing(&mut self, address: usize) -> Option<usize> {
        let table = UnwindTable::covering(address)?;
        if !self.tables.iter().any(|known| Arc::ptr_eq(known, &table)) {
            for stale in self
                .tables
                .extract_if(.., |known| known.overlaps(&table.code))
            {
                self.unwinder.remove_module(stale.code.start as u64);
                self.known.fill(Frame::default());
            }
            self.unwinder.add_module(table.to_module());
            self.tables.push(Arc::clone(&table));
        }
        table.function_containing(address)
    }
}
