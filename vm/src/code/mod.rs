//! What the interpreter runs. A method's bytecode is translated at its first call into register
//! instructions, of which there are about half as many.
//!
//! At a call, a branch and a handler, the operand stack is in the slots where bytecode would have
//! it. In between, an operand that is a copy of a local, or a constant, is never pushed.

mod blocks;
mod emit;
mod instruction;
mod kinds;
mod outline;
mod probed;
mod profile;
mod subroutines;
mod translate;

use std::ops::Range;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicUsize};

pub(crate) use instruction::{Instruction, Op, Switch, address_of, pointee};
use kinds::ReferenceMaps;
pub(crate) use kinds::widened;
pub(crate) use outline::{Body, Outline, loop_body};
pub(crate) use probed::{Mark, Probe, mark_fields_again, set_all_probed};
pub(crate) use profile::VirtualCall;

use crate::compiler::Counter;
use crate::natives;
use crate::prelude::*;
use crate::thread::{Frame, Slot};
use crate::unloading::Numbered;

static CODES: Numbered<Code> = Numbered::new();

/// The header of a method that has no code yet. No stack has room for it.
static UNTRANSLATED: Instruction = Instruction::new(Op::Nop, [0; 3], u64::MAX);

/// Stands for the call that a [`Frame::FROM_RUST`] is in.
pub(crate) static FROM_RUST: [Instruction; 2] =
    [const { Instruction::new(Op::Exit, [0; 3], 0) }; 2];

/// The header of a method's code. Its `data` is the bytes that a frame takes, above the code's id,
/// and the first instruction follows it.
pub(crate) struct Entry {
    header: AtomicPtr<Instruction>,
    /// The code without probes, once it has been made.
    plain: OnceLock<&'static Code>,
    /// What compiled code calls, from when any may.
    pub(crate) native: AtomicUsize,
}

impl Default for Entry {
    fn default() -> Self {
        Self {
            header: AtomicPtr::new((&raw const UNTRANSLATED).cast_mut()),
            plain: OnceLock::new(),
            native: AtomicUsize::new(0),
        }
    }
}

impl Entry {
    /// The header, the bytes that a frame takes, and the code's id.
    #[inline(always)]
    pub(crate) fn read(&self) -> (*const Instruction, usize, u32) {
        let header = self.header.load(Acquire);
        // SAFETY: it is always a header, which lasts as long as the method.
        let data = unsafe { (*header).data() };
        (header, (data >> 32) as usize, data as u32)
    }

    /// The code without probes, if it has been made.
    pub(crate) fn plain(&self) -> Option<&'static Code> {
        self.plain.get().copied()
    }

    /// Whether a call would run `code`.
    #[inline(always)]
    pub(crate) fn leads_to(&self, code: &Code) -> bool {
        ptr::eq(self.header.load(Acquire), code.instructions.as_ptr())
    }

    fn set(&self, header: *const Instruction) {
        self.header.store(header.cast_mut(), Release);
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

impl Site {
    /// The kind of the value that the instruction makes.
    pub(crate) fn result(self) -> Kind {
        match self.effect {
            Effect::Value(kind) | Effect::Call(kind) => kind,
            _ => Kind::Void,
        }
    }
}

pub(crate) struct Handler {
    /// Indexes of instructions.
    range: Range<u32>,
    target: u32,
    bci: u16,
    /// A constant, or 0 for any exception.
    pub(crate) catch_type: u16,
    pub(crate) class: OnceLock<&'static Class>,
    /// How often the interpreter has gone to it.
    catches: AtomicU8,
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
    pub(crate) leaf: Option<natives::Body>,
    instructions: Box<[Instruction]>,
    sites: Box<[Site]>,
    handlers: Box<[Handler]>,
    /// Made when a collection first finds the method on a stack.
    references: OnceLock<ReferenceMaps>,
    /// Whether it stops for a debugger at each bytecode.
    pub(crate) is_probed: bool,
    probing: probed::Probing,
    /// Each `(bci, line)`, ascending.
    lines: OnceLock<Box<[(u16, u16)]>>,
}

impl Code {
    fn publish(mut self) -> &'static Self {
        let owner = self.method.holder().owner;
        owner.charge(size_of_val(&*self.instructions) + size_of_val(&*self.sites));
        Self::with_id(CODES.add(owner, |id| {
            self.id = id;
            self.instructions[0]
                .replace(Op::Nop, (self.frame_bytes() as u64) << 32 | u64::from(id));
            self
        }))
    }

    #[inline]
    pub(crate) fn with_id(id: u32) -> &'static Self {
        CODES.get(id)
    }

    pub(crate) fn frame_bytes(&self) -> usize {
        usize::from(self.slots) * size_of::<Slot>() + size_of::<Frame>()
    }

    pub(crate) fn first_instruction(&self) -> &Instruction {
        &self.instructions[1]
    }

    /// The number of instructions, the header included.
    pub(crate) fn len(&self) -> usize {
        self.instructions.len()
    }

    #[inline]
    pub(crate) fn instruction(&self, index: usize) -> &Instruction {
        &self.instructions[index]
    }

    /// What counts its calls, unless it is of no interest to the compiler.
    pub(crate) fn counter(&self) -> Option<&'static Counter> {
        let (op, data) = self.first_instruction().fetch();
        // SAFETY: that is the instruction's data.
        (op == Op::Count).then(|| unsafe { pointee(data) })
    }

    /// The index of the instruction that is `distance` bytes from another.
    pub(crate) fn target(index: usize, distance: i32) -> usize {
        index.wrapping_add_signed(distance as isize / size_of::<Instruction>() as isize)
    }

    /// Where control may go from an instruction that does not throw.
    fn successors(&self, index: usize) -> impl Iterator<Item = usize> {
        let (flow, data) = (self.sites[index].flow, self.instructions[index].data());
        let cases = match flow {
            // SAFETY: that is a switch's data.
            Flow::Switch => &unsafe { pointee::<Switch>(data) }.distances[..],
            _ => &[],
        };
        let distances = matches!(flow, Flow::Branch | Flow::Jump).then_some(data as i32);
        let targets = distances.into_iter().chain(cases.iter().copied());
        let next = matches!(flow, Flow::Next | Flow::Branch).then_some(index + 1);
        next.into_iter()
            .chain(targets.map(move |distance| Self::target(index, distance)))
    }

    /// Whether it was made from bytecode, and not from a body in Rust or C.
    pub(crate) fn is_bytecode(&self) -> bool {
        !self
            .instructions
            .iter()
            .take(4)
            .any(|instruction| instruction.fetch().0 == Op::Native)
    }

    /// The bci of the handler that starts at `target`.
    pub(crate) fn handler_bci(&self, target: *const Instruction) -> u16 {
        let index = self.index_of(target) as u32;
        let handler = self.handlers.iter().find(|handler| handler.target == index);
        handler.map_or(self.site_at(target).bci, |handler| handler.bci)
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

/// The plain code of every method that has run.
fn all_plain() -> impl Iterator<Item = &'static Code> {
    let methods = Class::all().flat_map(|class| &class.methods);
    methods.filter_map(|method| method.entry.plain())
}

/// Classes are being unloaded, and have left [`Class::all`]. `shapes` are theirs, ascending.
pub(crate) fn forget_dead(shapes: &[u32]) {
    // Their probes may be on the list, which this empties.
    mark_fields_again();
    for code in all_plain() {
        code.forget_receivers(shapes);
        code.made_twin()
            .inspect(|twin| twin.forget_receivers(shapes));
    }
}

impl Method {
    /// Translating moves no object.
    #[inline]
    pub(crate) fn code(&'static self, thread: &JavaThread) -> Result<&'static Code> {
        match self.entry.read() {
            (header, _, id) if !ptr::eq(header, &UNTRANSLATED) => Ok(Code::with_id(id)),
            _ => self.choose_code(thread),
        }
    }

    #[cold]
    fn choose_code(&'static self, thread: &JavaThread) -> Result<&'static Code> {
        let code = self.plain_code(thread)?.as_wanted();
        self.entry.set(code.instructions.as_ptr());
        Ok(code)
    }

    pub(crate) fn plain_code(&'static self, thread: &JavaThread) -> Result<&'static Code> {
        if let Some(code) = self.entry.plain.get() {
            return Ok(code);
        }
        self.holder().link(thread)?;
        let Some((code, _)) = blocks::translate(self, blocks::Mode::Plain) else {
            let message = format_args!("'{self}' is too large: a frame may have 65,535 slots");
            return Err(thread.throw(Exception::StackOverflow, message));
        };
        Ok(self.entry.plain.get_or_init(|| code.publish()))
    }
}
