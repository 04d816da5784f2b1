//! Writes instructions, and keeps track of the operands that have not been pushed.

use super::{Effect, Flow, Instruction, Op, Site};
use crate::prelude::*;

/// One slot of the operand stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    InPlace,
    /// The same as a local, or as a lower operand that is in place.
    Slot(u16),
    Word(i32),
    Null,
}

#[derive(Default)]
pub(super) struct Emitter {
    pub(super) instructions: Vec<Instruction>,
    pub(super) sites: Vec<Site>,
    pub(super) operands: Vec<Operand>,
    pub(super) locals: u16,
    bci: u16,
    top: u16,
    /// The last instruction computed the top operand, and could as well put it elsewhere.
    has_result: bool,
    /// That was so when this bytecode began.
    had_result: bool,
}

impl Emitter {
    pub(super) fn new(locals: u16) -> Self {
        let mut this = Self {
            locals,
            ..Self::default()
        };
        this.emit(Op::Nop, [0; 3], 0, Effect::Nothing, Flow::Stop);
        this
    }

    pub(super) fn begin_block(&mut self, depth: usize) {
        self.operands.clear();
        self.operands.resize(depth, Operand::InPlace);
        self.has_result = false;
    }

    pub(super) fn begin_bytecode(&mut self, bci: u16) {
        (self.bci, self.top) = (bci, self.next_slot());
        self.had_result = std::mem::take(&mut self.has_result);
    }

    /// Ends a bytecode so that nothing is left for the next to fold in.
    pub(super) fn place_before_probe(&mut self) {
        self.top = self.top.max(self.next_slot());
        self.place_all();
        self.has_result = false;
    }

    /// Counts a native method's result as in use, even if there were no arguments in its place.
    pub(super) fn cover(&mut self, result: Kind) {
        self.top = self.top.max(result.slots() as u16);
    }

    pub(super) fn next_slot(&self) -> u16 {
        self.slot_of(self.operands.len())
    }

    fn slot_of(&self, depth: usize) -> u16 {
        self.locals + depth as u16
    }

    pub(super) fn emit(&mut self, op: Op, slots: [u16; 3], data: u64, effect: Effect, flow: Flow) {
        self.instructions.push(Instruction::new(op, slots, data));
        self.sites.push(Site {
            bci: self.bci,
            top: self.top,
            effect,
            flow,
        });
    }

    /// An instruction that writes no slot, and goes on to the next.
    pub(super) fn act(&mut self, op: Op, slots: [u16; 3], data: u64) {
        self.emit(op, slots, data, Effect::Nothing, Flow::Next);
    }

    /// An instruction that pushes a value.
    pub(super) fn compute(&mut self, op: Op, [b, c]: [u16; 2], data: u64, kind: Kind) {
        self.emit(
            op,
            [self.next_slot(), b, c],
            data,
            Effect::Value(kind),
            Flow::Next,
        );
        self.push_in_place(kind);
        self.has_result = true;
    }

    pub(super) fn push_in_place(&mut self, kind: Kind) {
        self.operands
            .extend((0..kind.slots()).map(|_| Operand::InPlace));
    }

    /// Takes back the last instruction if it is one of `ops`, and has computed the top operand.
    pub(super) fn retract(&mut self, ops: &[Op]) -> Option<Instruction> {
        let last = self
            .instructions
            .pop_if(|last| self.had_result && ops.contains(&last.fetch().0))?;
        // What replaces it does the work of its bytecode too.
        self.bci = self.sites.pop().map_or(self.bci, |site| site.bci);
        self.operands.pop();
        Some(last)
    }

    fn copy(&mut self, to: u16, operand: Operand) {
        match operand {
            Operand::InPlace => {}
            Operand::Slot(from) => self.emit(Op::Move, [to, from, 0], 0, Effect::Copy, Flow::Next),
            Operand::Word(bits) => self.emit(
                Op::Word,
                [to, 0, 0],
                bits as u64,
                Effect::Value(Kind::Int),
                Flow::Next,
            ),
            Operand::Null => self.emit(
                Op::Word,
                [to, 0, 0],
                0,
                Effect::Value(Kind::Reference),
                Flow::Next,
            ),
        }
    }

    fn copy_pair(&mut self, to: u16, [first, second]: [u16; 2]) {
        self.emit(
            Op::MovePair,
            [to, first, second],
            0,
            Effect::CopyPair,
            Flow::Next,
        );
    }

    /// Puts each operand for whose depth and value `is_due` in its own slot.
    pub(super) fn place(&mut self, is_due: impl Fn(usize, Operand) -> bool) {
        for depth in 0..self.operands.len() {
            let due = |depth: usize| {
                self.operands
                    .get(depth)
                    .copied()
                    .filter(|&operand| is_due(depth, operand))
            };
            match (due(depth), due(depth + 1)) {
                (None, _) => continue,
                (Some(Operand::Slot(first)), Some(Operand::Slot(second))) => {
                    self.copy_pair(self.slot_of(depth), [first, second]);
                    self.operands[depth + 1] = Operand::InPlace;
                }
                (Some(operand), _) => self.copy(self.slot_of(depth), operand),
            }
            self.operands[depth] = Operand::InPlace;
        }
    }

    pub(super) fn place_all(&mut self) {
        self.place(|_, _| true);
    }

    /// Places the operands that are copies of locals which are about to change.
    pub(super) fn detach(&mut self, local: u16, slots: usize) {
        let changing = local..local + slots as u16;
        self.place(|_, operand| matches!(operand, Operand::Slot(slot) if changing.contains(&slot)));
    }

    /// Pops a value, and returns the slot that it is in.
    pub(super) fn pop(&mut self, kind: Kind) -> u16 {
        let depth = self.operands.len() - kind.slots();
        let slot = match self.operands[depth..] {
            [Operand::Slot(slot)] => slot,
            [Operand::Slot(low), Operand::Slot(high)] if high == low + 1 => low,
            _ => {
                self.place(|other, _| other >= depth);
                self.slot_of(depth)
            }
        };
        self.operands.truncate(depth);
        slot
    }

    /// Pops the top operand if it is a constant.
    pub(super) fn pop_constant(&mut self) -> Option<i32> {
        let constant = match self.operands.last()? {
            Operand::Word(bits) => *bits,
            Operand::Null => 0,
            _ => return None,
        };
        self.operands.pop();
        Some(constant)
    }

    pub(super) fn store(&mut self, kind: Kind, local: u16) {
        let (depth, count) = (self.operands.len() - kind.slots(), self.instructions.len());
        self.detach(local, kind.slots());
        if self.had_result && self.instructions.len() == count {
            self.instructions[count - 1].a = local;
        } else if let [operand @ (Operand::Word(_) | Operand::Null)] = self.operands[depth..] {
            self.copy(local, operand);
        } else {
            let from = self.pop(kind);
            match kind.slots() {
                1 => self.copy(local, Operand::Slot(from)),
                _ => self.copy_pair(local, [from, from + 1]),
            }
        }
        self.operands.truncate(depth);
    }

    /// Copies the top `slots` operands, and puts the copy beneath `under` more.
    pub(super) fn duplicate(&mut self, slots: usize, under: usize) {
        let first = self.operands.len() - slots;
        if under == 0 {
            for depth in first..first + slots {
                let operand = self.operands[depth];
                self.operands.push(if operand == Operand::InPlace {
                    Operand::Slot(self.slot_of(depth))
                } else {
                    operand
                });
            }
            return;
        }
        self.place_all();
        let (bottom, end, shift) = (self.slot_of(first - under), self.next_slot(), slots as u16);
        self.operands.extend((0..slots).map(|_| Operand::InPlace));
        self.top = self.next_slot();
        (bottom..end)
            .rev()
            .for_each(|from| self.copy(from + shift, Operand::Slot(from)));
        (0..shift).for_each(|index| self.copy(bottom + index, Operand::Slot(end + index)));
    }

    pub(super) fn swap(&mut self) {
        self.place_all();
        let lower = self.next_slot() - 2;
        self.copy_pair(lower, [lower + 1, lower]);
    }
}
