//! Finds what each slot holds before each instruction.
//!
//! A slot has a kind if it holds that on every path. Where paths disagree the verifier has made sure
//! that nothing reads it. The collector does not update such a slot, so it cannot come to hold a
//! reference again until it is written.

use super::{Code, Effect, Instruction};
use crate::prelude::*;

/// `Int` stands for the narrower kinds too, and `Void` for the second half of a long or a double.
type Slots = Box<[Option<Kind>]>;

pub(crate) struct Kinds {
    /// `None` where no path comes.
    before: Vec<Option<Slots>>,
}

/// The slots that hold references before each instruction, end to end.
pub(super) struct ReferenceMaps {
    starts: Box<[u32]>,
    slots: Box<[u16]>,
}

/// The kind that a slot has for a value of this one.
pub(crate) fn widened(kind: Kind) -> Kind {
    match kind {
        Kind::Boolean | Kind::Byte | Kind::Char | Kind::Short => Kind::Int,
        _ => kind,
    }
}

impl Kinds {
    pub(super) fn of(code: &Code) -> Self {
        let mut analysis = Analysis {
            code,
            before: vec![None; code.sites.len()],
            changed: Vec::new(),
        };
        let (mut arguments, mut slot): (Slots, _) = (vec![None; code.slots.into()].into(), 0);
        for kind in code.method.argument_kinds() {
            write(&mut arguments[slot..], kind);
            slot += kind.slots();
        }
        analysis.merge(1, &arguments);
        while let Some(index) = analysis.changed.pop() {
            analysis.step(index);
        }
        Self {
            before: analysis.before,
        }
    }

    /// The kind of the whole value that starts at `slot`, if one does.
    pub(crate) fn at(&self, index: usize, slot: usize) -> Option<Kind> {
        let slots = self.before[index].as_ref()?;
        slots[slot].filter(|kind| match kind.slots() {
            2 => slots.get(slot + 1) == Some(&Some(Kind::Void)),
            count => count == 1,
        })
    }
}

impl ReferenceMaps {
    pub(super) fn of(code: &Code) -> Self {
        let (mut starts, mut slots) = (vec![0], Vec::new());
        for kinds in Kinds::of(code).before {
            let numbered = kinds.iter().flatten().zip(0..=u16::MAX);
            let references = numbered.filter(|(kind, _)| **kind == Some(Kind::Reference));
            slots.extend(references.map(|(_, slot)| slot));
            starts.push(slots.len() as u32);
        }
        Self {
            starts: starts.into(),
            slots: slots.into(),
        }
    }

    pub(super) fn at(&self, index: usize) -> impl Iterator<Item = u32> {
        let range = self.starts[index] as usize..self.starts[index + 1] as usize;
        self.slots[range].iter().map(|&slot| slot.into())
    }
}

struct Analysis<'a> {
    code: &'a Code,
    before: Vec<Option<Slots>>,
    changed: Vec<usize>,
}

impl Analysis<'_> {
    fn merge(&mut self, index: usize, incoming: &Slots) {
        match &mut self.before[index] {
            Some(slots) => {
                let pairs = slots.iter_mut().zip(incoming);
                let conflicts = pairs.filter(|(own, other)| own.is_some() && *own != *other);
                if conflicts.map(|(own, _)| *own = None).count() == 0 {
                    return;
                }
            }
            unreached => {
                unreached.insert(incoming.clone())[self.code.sites[index].top.into()..].fill(None)
            }
        }
        self.changed.push(index);
    }

    fn step(&mut self, index: usize) {
        let code = self.code;
        let instruction = &code.instructions[index];
        let mut slots = self.before[index].clone().expect("a path has come");
        for (handler, _) in code.handlers_at(instruction) {
            let mut caught = slots.clone();
            let operands = &mut caught[code.locals.into()..];
            operands.fill(None);
            write(operands, Kind::Reference);
            self.merge(handler.target as usize, &caught);
        }
        apply(&mut slots, instruction, code.sites[index].effect);
        for next in code.successors(index) {
            self.merge(next, &slots);
        }
    }
}

fn write(slots: &mut [Option<Kind>], kind: Kind) {
    let halves = [Some(widened(kind)), Some(Kind::Void)];
    slots[..kind.slots()].copy_from_slice(&halves[..kind.slots()]);
}

fn apply(slots: &mut Slots, instruction: &Instruction, effect: Effect) {
    let [a, b, c] = [instruction.a, instruction.b, instruction.c].map(usize::from);
    match effect {
        Effect::Nothing => {}
        Effect::Value(kind) => write(&mut slots[a..], kind),
        Effect::Copy => slots[a] = slots[b],
        Effect::CopyPair => (slots[a], slots[a + 1]) = (slots[b], slots[c]),
        Effect::Call(kind) => {
            slots[a..].fill(None);
            write(&mut slots[a..], kind);
        }
    }
}
