//! What the interpreter runs. A method's bytecode is translated at its first call into register
//! instructions, of which there are about half as many.
//!
//! At a call, a branch and a handler, the operand stack is in the slots where bytecode would have
//! it. In between, an operand that is a copy of a local, or a constant, is never pushed.

mod blocks;
mod emit;
mod instruction;
mod references;
mod translate;

use std::ops::Range;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

pub(crate) use instruction::{Instruction, Op, Switch, address_of, pointee};
use references::ReferenceMaps;

use crate::natives::{self, Body};
use crate::prelude::*;
use crate::thread::{Frame, Slot};

static CODES: boxcar::Vec<Code> = boxcar::Vec::new();

/// The header of a method that has no code yet. No stack has room for it.
static UNTRANSLATED: Instruction = Instruction::new(Op::Nop, [0; 3], u64::MAX);

/// Stands for the call that a [`Frame::FROM_RUST`] is in.
pub(crate) static FROM_RUST: [Instruction; 2] =
    [const { Instruction::new(Op::Exit, [0; 3], 0) }; 2];

/// The header of a method's code. Its `data` is the bytes that a frame takes, above the code's id,
/// and the first instruction follows it.
pub(crate) struct Entry(AtomicPtr<Instruction>);

impl Default for Entry {
    fn default() -> Self {
        Self(AtomicPtr::new((&raw const UNTRANSLATED).cast_mut()))
    }
}

impl Entry {
    /// The header, the bytes that a frame takes, and the code's id.
    #[inline(always)]
    pub(crate) fn read(&self) -> (*const Instruction, usize, u32) {
        let header = self.0.load(Acquire);
        // SAFETY: it is always a header, and none is freed.
        let data = unsafe { (*header).data() };
        (header, (data >> 32) as usize, data as u32)
    }
}

/// What an instruction leaves in slot `a`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Nothing,
    Value(Kind),
    /// What is in `b`.
    Copy,
    CopyPair,
    /// A result, and nothing of use in any later slot.
    Call(Kind),
}

/// Where control goes after an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Branch,
    Jump,
    Switch,
    Stop,
}

/// What is known of an instruction, and not needed to run it.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub(crate) bci: u16,
    /// No slot from this one on is in use before the instruction.
    pub(crate) top: u16,
    effect: Effect,
    flow: Flow,
}

pub(crate) struct Handler {
    /// Indexes of instructions.
    range: Range<u32>,
    target: u32,
    /// A constant, or 0 for any exception.
    pub(crate) catch_type: u16,
    pub(crate) class: OnceLock<&'static Class>,
}

pub(crate) struct Code {
    pub(crate) method: &'static Method,
    pub(crate) id: u32,
    pub(crate) argument_slots: u16,
    /// The first slot of the operand stack.
    pub(crate) locals: u16,
    pub(crate) slots: u16,
    pub(crate) result: Kind,
    /// What a caller that knows the method tries first.
    pub(crate) leaf: Option<Body>,
    instructions: Box<[Instruction]>,
    sites: Box<[Site]>,
    handlers: Box<[Handler]>,
    /// Made when a collection first finds the method on a stack.
    references: OnceLock<ReferenceMaps>,
    /// Each `(bci, line)`, ascending.
    lines: OnceLock<Box<[(u16, u16)]>>,
}

impl Code {
    #[inline]
    pub(crate) fn with_id(id: u32) -> &'static Self {
        &CODES[id as usize]
    }

    pub(crate) fn frame_bytes(&self) -> usize {
        usize::from(self.slots) * size_of::<Slot>() + size_of::<Frame>()
    }

    pub(crate) fn first_instruction(&self) -> &Instruction {
        &self.instructions[1]
    }

    pub(crate) fn does_nothing(&self) -> bool {
        self.first_instruction().fetch().0 == Op::ReturnVoid
    }

    #[inline]
    fn index_of(&self, at: *const Instruction) -> usize {
        (at.addr() - self.instructions.as_ptr().addr()) / size_of::<Instruction>()
    }

    #[inline]
    pub(crate) fn site_at(&self, at: *const Instruction) -> Site {
        self.sites[self.index_of(at)]
    }

    /// The handlers that cover an instruction, in the order to try them, each with its target.
    pub(crate) fn handlers_at(
        &self,
        at: *const Instruction,
    ) -> impl Iterator<Item = (&Handler, &Instruction)> {
        let index = self.index_of(at) as u32;
        let covering = self
            .handlers
            .iter()
            .filter(move |handler| handler.range.contains(&index));
        covering.map(|handler| (handler, &self.instructions[handler.target as usize]))
    }

    /// The slots that hold references before an instruction.
    pub(crate) fn references_at(&self, at: *const Instruction) -> impl Iterator<Item = u32> {
        self.references
            .get_or_init(|| ReferenceMaps::of(self))
            .at(self.index_of(at))
    }

    pub(crate) fn line_at(&self, bci: u16) -> Option<u16> {
        let lines = self.lines.get_or_init(|| {
            let (code, pool) = (self.method.bytecode(), self.method.holder().pool());
            let mut lines: Box<[_]> = code
                .iter()
                .flat_map(|code| code.line_numbers(pool))
                .collect();
            lines.sort_by_key(|&(start, _)| start);
            lines
        });
        lines[..lines.partition_point(|&(start, _)| start <= bci)]
            .last()
            .map(|&(_, line)| line)
    }
}

impl Method {
    /// Translating moves no object.
    #[inline]
    pub(crate) fn code(&'static self, thread: &JavaThread) -> Result<&'static Code> {
        match self.entry.read() {
            (header, _, id) if !ptr::eq(header, &UNTRANSLATED) => Ok(Code::with_id(id)),
            _ => self.translate(thread),
        }
    }

    #[cold]
    fn translate(&'static self, thread: &JavaThread) -> Result<&'static Code> {
        self.holder().link(thread)?;
        let Some(mut code) = blocks::translate(self, natives::find(self)) else {
            let message = format_args!("a frame of '{self}' would have over 65,535 slots");
            return Err(thread.throw(Exception::StackOverflow, message));
        };
        let id = CODES.push_with(|id| {
            code.id = id as u32;
            code.instructions[0].replace(Op::Nop, (code.frame_bytes() << 32 | id) as u64);
            code
        });
        // Threads may race, and all use the first one's code.
        let (old, new) = (&raw const UNTRANSLATED, CODES[id].instructions.as_ptr());
        _ = self
            .entry
            .0
            .compare_exchange(old.cast_mut(), new.cast_mut(), AcqRel, Acquire);
        self.code(thread)
    }
}
