//! What the interpreter notes for the compiler. Threads race to write it, and may lose a count.
//!
//! Each branch and call also has a byte in its instruction, and an instruction that is not linked has
//! never run.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use fixedbitset::FixedBitSet;

use super::{Code, Flow, Handler, Op, pointee};
use crate::prelude::*;

/// A virtual or an interface call, with the shapes of the first receivers that it has had.
pub(crate) struct VirtualCall {
    pub(crate) method: &'static Method,
    /// What the receiver must implement: the method's holder, or an interface that inherits it.
    pub(crate) named: &'static Class,
    shapes: [AtomicU32; 3],
}

impl VirtualCall {
    pub(crate) fn new(method: &'static Method, named: &'static Class) -> Self {
        Self {
            method,
            named,
            shapes: Default::default(),
        }
    }

    /// Notes the receiver, and returns its class.
    #[inline(always)]
    pub(crate) fn receive(&self, receiver: Obj) -> &'static Class {
        let shape = receiver.shape();
        for seen in &self.shapes {
            match seen.load(Relaxed) {
                0 => seen.store(shape, Relaxed),
                other if other != shape => continue,
                _ => {}
            }
            break;
        }
        Class::of_shape(shape)
    }

    /// The shapes that it has had, or none if there were more than two.
    pub(crate) fn shapes(&self) -> impl Iterator<Item = u32> + use<> {
        let [first, second, third] = self.shapes.each_ref().map(|shape| shape.load(Relaxed));
        [first, second]
            .into_iter()
            .filter(move |&shape| shape != 0 && third == 0)
    }
}

impl Handler {
    /// Where the count stops.
    const WARM_CATCHES: u8 = 4;

    pub(crate) fn count_catch(&self) {
        let catches = self.catches.load(Relaxed);
        if catches < Self::WARM_CATCHES {
            self.catches.store(catches + 1, Relaxed);
        }
    }

    /// Whether it has run often enough to be worth compiling.
    pub(super) fn is_warm(&self) -> bool {
        self.catches.load(Relaxed) >= Self::WARM_CATCHES
    }
}

impl Code {
    /// Makes room in its profiles for other receivers than these, which are ascending. The world is stopped.
    pub(super) fn forget_receivers(&self, dead: &[u32]) {
        for (op, data) in self.instructions.iter().map(|it| it.fetch()) {
            if op.is_among(Op::CallVirtual, Op::CallSubinterface) {
                // SAFETY: that is such an instruction's data.
                let shapes = &unsafe { pointee::<VirtualCall>(data) }.shapes;
                let seen = shapes.each_ref().map(|shape| shape.load(Relaxed));
                let mut living = seen
                    .into_iter()
                    .filter(|it| dead.binary_search(it).is_err());
                for shape in shapes {
                    shape.store(living.next().unwrap_or(0), Relaxed);
                }
            }
        }
    }

    /// The number of instructions that seem to have run.
    pub(crate) fn warm_size(&self) -> usize {
        let handlers = self.handlers.iter().filter(|handler| handler.is_warm());
        let mut pending: Vec<_> = handlers.map(|handler| handler.target as usize).collect();
        pending.push(1);
        let mut seen = FixedBitSet::with_capacity(self.len());
        while let Some(index) = pending.pop() {
            let instruction = &self.instructions[index];
            if instruction.fetch().0 != Op::Link && !seen.put(index) {
                let is_warm = |&next: &usize| {
                    self.sites[index].flow != Flow::Branch
                        || instruction.branches(next != index + 1) > 0
                };
                pending.extend(self.successors(index).filter(is_warm));
            }
        }
        seen.count_ones(..)
    }
}
