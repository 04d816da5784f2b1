//! Verification by type inference (JVMS 4.10.2), for files that have no stack maps.
//!
//! A frame is kept at the start of each block, and merged with each that arrives, until none changes.
//!
//! # Subroutines
//!
//! A subroutine is walked in the merge of its callers' frames, and notes which locals it writes. Its
//! `ret` leads to the instruction after every caller, where the written locals have the subroutine's
//! types and the rest have that caller's. Three things keep this sound:
//!
//! 1. A frame is inside a subroutine only if every path to it is, and only then may it `ret`.
//! 2. An address from an earlier call does not survive the subroutine's entry, since the first frame
//!    to arrive there had none to merge it with.
//! 3. An uninitialised object never takes its type from the caller. The subroutine may have
//!    initialised another copy, or run its `new` again.

use super::frame::Frame;
use super::method::{Edges, MAX_KEPT_SLOTS, Method};
use super::types::{Type, Types};
use super::{Hierarchy, Verified};
use crate::Instruction;
use crate::budget::Budget;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

struct Blocks {
    frames: HashMap<u16, Frame>,
    /// The blocks whose frame has changed since they were walked.
    pending: BTreeSet<u16>,
    /// By the bci at which each starts.
    subroutines: HashMap<u16, Subroutine>,
    room: Budget,
}

/// The instructions that are known to enter and leave a subroutine. Each starts a block.
#[derive(Default)]
struct Subroutine {
    callers: BTreeSet<u16>,
    ret: Option<u16>,
}

impl<H: Hierarchy> Edges<H> for Blocks {
    fn reach(&mut self, types: &mut Types<H>, frame: &Frame, target: u16) -> Verified<H> {
        let Some(kept) = self.frames.get_mut(&target) else {
            types.budget.spend(frame.weight())?;
            self.room.spend(frame.weight())?;
            self.frames.insert(target, frame.clone());
            self.pending.insert(target);
            return Ok(());
        };
        let weight = kept.weight();
        types.budget.spend(weight.max(frame.weight()))?;
        if merge(types, kept, frame, target)? {
            self.room.spend(kept.weight().saturating_sub(weight))?;
            self.pending.insert(target);
        }
        Ok(())
    }
}

/// Widens `kept` to cover `frame` too, and says whether that changed it.
fn merge<H: Hierarchy>(
    types: &mut Types<H>,
    kept: &mut Frame,
    frame: &Frame,
    target: u16,
) -> Verified<H, bool> {
    require!(
        kept.stack.len() == frame.stack.len(),
        "Inconsistent stack height at {target}"
    );
    let mut changed = frame.this_uninitialized && !kept.this_uninitialized;
    kept.this_uninitialized |= frame.this_uninitialized;

    for (slot, &arriving) in kept.stack.iter_mut().zip(&frame.stack) {
        let merged = types.merge(*slot, arriving)?;
        require!(
            merged != Type::Top,
            "Mismatched stack types at {target}: {} and {}",
            types.show(*slot),
            types.show(arriving)
        );
        changed |= merged != *slot;
        *slot = merged;
    }
    if !Rc::ptr_eq(&kept.locals, &frame.locals) {
        for index in 0..kept.locals.len() {
            let merged = types.merge(kept.locals[index], frame.local(index))?;
            if merged != kept.locals[index] {
                Rc::make_mut(&mut kept.locals)[index] = merged;
                changed = true;
            }
        }
    }
    kept.subroutines.retain(|start, written| {
        let arriving = frame.subroutines.get(start);
        let before = written.len();
        written.extend(arriving.into_iter().flatten());
        changed |= arriving.is_none() || written.len() != before;
        arriving.is_some()
    });
    Ok(changed)
}

/// The frame after a `jsr`, given the frames before it and before the `ret`.
fn returned(caller: &Frame, exit: &Frame, written: &BTreeSet<u16>) -> Frame {
    let local = |index: usize| match caller.local(index) {
        own if own.is_uninitialized() || written.contains(&(index as u16)) => exit.local(index),
        own => own,
    };
    let count = caller.locals.len().max(exit.locals.len());
    let mut subroutines = caller.subroutines.clone();
    for outer in subroutines.values_mut() {
        outer.extend(written);
    }
    Frame {
        locals: Rc::new((0..count).map(local).collect()),
        stack: exit.stack.clone(),
        this_uninitialized: caller.this_uninitialized && exit.this_uninitialized,
        subroutines,
    }
}

impl<H: Hierarchy> Method<'_, '_, H> {
    pub(super) fn infer_types(&mut self) -> Verified<H> {
        let mut blocks = Blocks {
            frames: HashMap::new(),
            pending: BTreeSet::new(),
            subroutines: HashMap::new(),
            room: Budget(MAX_KEPT_SLOTS),
        };
        blocks.reach(self.types, &self.frame, 0)?;
        while let Some(start) = blocks.pending.pop_first() {
            self.resume(&blocks.frames[&start])?;
            self.walk_block(start, &mut blocks)?;
        }
        Ok(())
    }

    fn walk_block(&mut self, mut bci: u16, blocks: &mut Blocks) -> Verified<H> {
        loop {
            let (instruction, next) = self.fetch(bci)?;
            self.execute(instruction, blocks)?;
            match instruction {
                Instruction::Jsr(start) => return self.follow_call(start, next, blocks),
                Instruction::Ret(local) => return self.follow_return(local, blocks),
                _ if !instruction.falls_through() => return Ok(()),
                _ if self
                    .marks
                    .get(usize::from(next))
                    .is_some_and(|mark| mark.starts_block) =>
                {
                    return blocks.reach(self.types, &self.frame, next);
                }
                _ => bci = next,
            }
        }
    }

    /// Goes on at `next`, if the subroutine at `start` is known to return.
    fn follow_call(&mut self, start: u16, next: u16, blocks: &mut Blocks) -> Verified<H> {
        let subroutine = blocks.subroutines.entry(start).or_default();
        subroutine.callers.insert(self.bci);
        let Some(ret) = subroutine.ret else {
            return Ok(());
        };
        let (caller, exit) = (&blocks.frames[&self.bci], &blocks.frames[&ret]);
        // If a merge has taken the `ret` out of its subroutine, it is pending and will be rejected.
        let Some(written) = exit.subroutines.get(&start) else {
            return Ok(());
        };
        self.types
            .budget
            .spend(written.len() * caller.subroutines.len())?;
        let frame = returned(caller, exit, written);
        blocks.reach(self.types, &frame, next)
    }

    /// Has each caller walked again, so that it sees the frame at this `ret`.
    fn follow_return(&mut self, local: u16, blocks: &mut Blocks) -> Verified<H> {
        let Type::ReturnAddress(start) = self.frame.local(local.into()) else {
            reject!("Local {local} does not hold a return address");
        };
        require!(
            self.frame.subroutines.contains_key(&start),
            "Illegal return from outside the subroutine at {start}"
        );
        let subroutine = blocks.subroutines.entry(start).or_default();
        require!(
            *subroutine.ret.get_or_insert(self.bci) == self.bci,
            "Multiple returns from the subroutine at {start}"
        );
        self.types.budget.spend(subroutine.callers.len())?;
        blocks.pending.extend(&subroutine.callers);
        Ok(())
    }
}
