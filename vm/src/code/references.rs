//! Finds which slots hold references before each instruction.
//!
//! A slot counts if it holds one on every path. Where paths disagree the verifier has made sure that
//! nothing reads it. A slot that does not count is not updated, so it cannot come to count again
//! until it is written.

use fixedbitset::FixedBitSet;

use super::{Code, Effect, Flow, Instruction, Switch, pointee};
use crate::prelude::*;

/// The slots of all instructions, end to end.
pub(super) struct ReferenceMaps {
    starts: Box<[u32]>,
    slots: Box<[u16]>,
}

struct Analysis<'a> {
    code: &'a Code,
    /// `None` where no path has come yet.
    states: Vec<Option<FixedBitSet>>,
    changed: Vec<usize>,
}

impl ReferenceMaps {
    pub(super) fn of(code: &Code) -> Self {
        let mut analysis = Analysis {
            code,
            states: vec![None; code.sites.len()],
            changed: Vec::new(),
        };
        let (mut arguments, mut slot) = (FixedBitSet::with_capacity(code.slots.into()), 0);
        for kind in code.method.argument_kinds() {
            arguments.set(slot, kind == Kind::Reference);
            slot += kind.slots();
        }
        analysis.merge(1, &arguments);
        while let Some(index) = analysis.changed.pop() {
            analysis.step(index);
        }
        let (mut starts, mut slots) = (vec![0], Vec::new());
        for state in analysis.states {
            slots.extend(
                state
                    .iter()
                    .flat_map(FixedBitSet::ones)
                    .map(|slot| slot as u16),
            );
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

impl Analysis<'_> {
    fn merge(&mut self, index: usize, incoming: &FixedBitSet) {
        match &mut self.states[index] {
            Some(state) if state.is_subset(incoming) => return,
            Some(state) => state.intersect_with(incoming),
            unreached => unreached
                .insert(incoming.clone())
                .remove_range(usize::from(self.code.sites[index].top)..),
        }
        self.changed.push(index);
    }

    fn step(&mut self, index: usize) {
        let code = self.code;
        let (instruction, site) = (&code.instructions[index], code.sites[index]);
        let mut state = self.states[index].clone().expect("a path has come");
        for (handler, _) in code.handlers_at(instruction) {
            let mut caught = state.clone();
            caught.remove_range(usize::from(code.locals)..);
            caught.insert(code.locals.into());
            self.merge(handler.target as usize, &caught);
        }
        apply(&mut state, instruction, site.effect);
        let target = |distance: i32| {
            index.wrapping_add_signed(distance as isize / size_of::<Instruction>() as isize)
        };
        if matches!(site.flow, Flow::Next | Flow::Branch) {
            self.merge(index + 1, &state);
        }
        match site.flow {
            Flow::Branch | Flow::Jump => self.merge(target(instruction.data() as i32), &state),
            Flow::Switch => {
                // SAFETY: that is a switch's data.
                let switch: &Switch = unsafe { pointee(instruction.data()) };
                switch
                    .distances
                    .iter()
                    .for_each(|&distance| self.merge(target(distance), &state));
            }
            Flow::Next | Flow::Stop => {}
        }
    }
}

fn apply(state: &mut FixedBitSet, instruction: &Instruction, effect: Effect) {
    let [a, b, c] = [instruction.a, instruction.b, instruction.c].map(usize::from);
    match effect {
        Effect::Nothing => {}
        Effect::Value(kind) => state.set_range(a..a + kind.slots(), kind == Kind::Reference),
        Effect::Copy => state.set(a, state[b]),
        Effect::CopyPair => {
            let (first, second) = (state[b], state[c]);
            state.set(a, first);
            state.set(a + 1, second);
        }
        Effect::Call(kind) => {
            state.remove_range(a..);
            state.set(a, kind == Kind::Reference);
        }
    }
}
