//! The types of the locals and the operand stack at one instruction.

use super::types::Type;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

#[derive(Clone, Default)]
pub(super) struct Frame {
    /// Those past the end are `Top`. Frames share them until one is written.
    pub(super) locals: Rc<Vec<Type>>,
    pub(super) stack: Vec<Type>,
    /// Whether a constructor may still have to call another before it returns.
    pub(super) this_uninitialized: bool,
    /// The subroutines that every path here is inside, each with the locals written since its `jsr`.
    pub(super) subroutines: BTreeMap<u16, BTreeSet<u16>>,
}

impl Frame {
    pub(super) fn local(&self, index: usize) -> Type {
        self.locals.get(index).copied().unwrap_or(Type::Top)
    }

    /// Whether a whole value of this type lies at `index`. A store leaves the other half of a `long`
    /// or `double` as it was, so both are tested here.
    pub(super) fn holds(&self, index: usize, value: Type) -> bool {
        self.local(index) == value
            && (!value.is_wide() || self.local(index + 1) == Type::SecondHalf)
    }

    pub(super) fn store(&mut self, index: usize, value: Type) {
        self.set_slot(index, value);
        if value.is_wide() {
            self.set_slot(index + 1, Type::SecondHalf);
        }
    }

    /// Changes every copy of an uninitialised object.
    pub(super) fn replace(&mut self, old: Type, new: Type) {
        for index in 0..self.locals.len() {
            if self.locals[index] == old {
                self.set_slot(index, new);
            }
        }
        for slot in self.stack.iter_mut().filter(|slot| **slot == old) {
            *slot = new;
        }
    }

    /// The frame in which a handler of `exception` would start.
    pub(super) fn catching(&self, exception: Type) -> Frame {
        Frame {
            locals: self.locals.clone(),
            stack: vec![exception],
            this_uninitialized: self.this_uninitialized,
            subroutines: self.subroutines.clone(),
        }
    }

    /// What it costs to keep or compare, in slots.
    pub(super) fn weight(&self) -> usize {
        let written = self.subroutines.values().map(|written| 16 + written.len());
        16 + self.locals.len() + self.stack.len() + written.sum::<usize>()
    }

    fn set_slot(&mut self, index: usize, value: Type) {
        if self.local(index) != value {
            let locals = Rc::make_mut(&mut self.locals);
            if locals.len() <= index {
                locals.resize(index + 1, Type::Top);
            }
            locals[index] = value;
        }
        for written in self.subroutines.values_mut() {
            written.insert(index as u16);
        }
    }
}
