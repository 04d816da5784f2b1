//! Following paths through a method's blocks.

use std::mem;
use std::ops::Range;
use std::rc::Rc;

use super::merges::Loop;
use super::state::State;
use super::values::Test;
use super::{Builder, Ended, Scope, Step};
use crate::code::{Body, Code, Instruction, Op, Outline};
use crate::compiler::graph::{Block, BlockId, End, Operation, Resumption};
use crate::prelude::*;

/// From this attempt on, a branch is compiled both ways even if it has gone only one.
const ATTEMPTS_THAT_PRUNE: u8 = 4;

/// The most instructions in a loop that is peeled.
const MAX_PEELED_SIZE: usize = 48;

/// A path that is waiting to be followed: a block without an end, and the state there.
pub(super) struct Path {
    pub(super) block: BlockId,
    pub(super) state: State,
}

/// How far the blocks of one method have been built.
pub(super) struct Progress {
    /// The place in the outline of the one at hand.
    pub(super) place: usize,
    /// That of the loop whose first round is being built.
    peeled: Option<usize>,
    arrivals: Vec<Vec<Path>>,
    pub(super) loops: Vec<Option<Loop>>,
    /// Each has its result, if any, as its only slot.
    pub(super) returns: Vec<Path>,
    /// Those on which the call at hand has thrown, and those on which the method has. Each has the
    /// exception as its only slot.
    pub(super) thrown_by_call: Vec<Path>,
    pub(super) thrown: Vec<Path>,
}

impl Progress {
    pub(super) fn new(outline: &Outline) -> Self {
        let arrivals = outline.blocks.iter().map(|_| Vec::new()).collect();
        let loops = outline.blocks.iter().map(|_| None).collect();
        Self {
            place: 0,
            peeled: None,
            arrivals,
            loops,
            returns: Vec::new(),
            thrown_by_call: Vec::new(),
            thrown: Vec::new(),
        }
    }
}

impl Builder<'_> {
    pub(super) fn new_block(&mut self) -> BlockId {
        self.graph.blocks.push(Block {
            parameters: Vec::new(),
            nodes: Vec::new(),
            end: End::Open,
        });
        self.graph.blocks.len() - 1
    }

    pub(super) fn end(&mut self, end: End) -> Ended {
        end.inputs().iter().for_each(|&input| self.escape(input));
        self.graph.blocks[self.block].end = end;
        Ended
    }

    /// Hands over to the interpreter.
    pub(super) fn leave(&mut self, resumption: Resumption) -> Ended {
        let restart = self.restart();
        self.end(End::Leave(restart, resumption))
    }

    pub(super) fn suspend(&mut self) -> Path {
        Path {
            block: self.block,
            state: mem::take(&mut self.state),
        }
    }

    pub(super) fn follow(&mut self, path: Path) {
        (self.block, self.state) = (path.block, path.state);
    }

    /// Follows every path through the scope's method.
    pub(super) fn run_method(&mut self) {
        let (outline, entry) = (Rc::clone(&self.scope.outline), self.suspend());
        self.scope.progress.arrivals[0].push(entry);
        for (place, block) in outline.blocks.iter().enumerate() {
            if let Some(body) = block
                .begins
                .as_ref()
                .filter(|body| self.should_peel(block.instructions.start, body))
            {
                self.scope.progress.peeled = Some(place);
                body.blocks
                    .ones()
                    .for_each(|place| self.run_block(&outline, place));
                self.scope.progress.peeled = None;
            }
            self.run_block(&outline, place);
        }
    }

    /// Whether to give a loop's first round code of its own. What that checks and loads, and the loop
    /// does not change, is then known in all later rounds. A call would undo that, but a loop that goes
    /// from object to object, as along a hash chain, mostly ends before its second round is set up.
    fn should_peel(&self, start: usize, body: &Body) -> bool {
        let Scope { code, outline, .. } = &self.scope;
        let mut carried = body.written.intersection(&outline.live[start]);
        let follows_links =
            carried.any(|slot| outline.kinds.at(start, slot) == Some(Kind::Reference));
        let blocks = body.blocks.ones().map(|place| &outline.blocks[place]);
        let ops = blocks
            .clone()
            .flat_map(|block| block.instructions.clone())
            .map(|index| code.instruction(index).fetch().0);
        let has_any = |first: Op, last: Op| ops.clone().any(|op| op.is_among(first, last));
        !body.has_side_entry
            && blocks.filter(|block| block.begins.is_some()).count() == 1
            && ops.clone().count() <= MAX_PEELED_SIZE
            && has_any(Op::Length, Op::GetStatic)
            && (follows_links || !has_any(Op::CallStatic, Op::CallSubinterface))
            // The two copies could meet on the way out, each with a monitor of its own.
            && !has_any(Op::MonitorEnter, Op::MonitorEnter)
    }

    fn run_block(&mut self, outline: &Outline, place: usize) {
        let block = &outline.blocks[place];
        let start = block.instructions.start;
        (self.scope.progress.place, self.scope.index) = (place, start);
        let mut arrivals = mem::take(&mut self.scope.progress.arrivals[place]);
        let is_live =
            |slot: usize| outline.live[start][slot] && outline.kinds.at(start, slot).is_some();
        if let Some(slot) = self.deciding_slot(start).filter(|_| block.begins.is_none()) {
            for path in self.take_decided(&mut arrivals, slot) {
                _ = self.merge(vec![path], is_live);
                self.run_rest_of_block(start);
            }
            self.scope.index = start;
        }
        if self.merge(arrivals, is_live).is_err() {
            return;
        }
        if let Some(body) = block
            .begins
            .as_ref()
            .filter(|_| self.scope.progress.peeled.is_none())
        {
            self.begin_loop(body);
        }
        self.run_rest_of_block(start);
    }

    fn rest_of_block(&self, first: usize) -> Range<usize> {
        let block = &self.scope.outline.blocks[self.scope.progress.place];
        first..block.instructions.end
    }

    pub(super) fn run_rest_of_block(&mut self, first: usize) {
        let mut rest = self.rest_of_block(first);
        if rest
            .try_for_each(|index| self.run_instruction(index))
            .is_ok()
        {
            self.go_to(rest.end);
        }
    }

    /// The slot that the rest of the block does nothing but branch on, or return to an inlining method.
    pub(super) fn deciding_slot(&self, first: usize) -> Option<u16> {
        let mut rest = self
            .rest_of_block(first)
            .map(|index| self.scope.code.instruction(index));
        let last = rest.next_back()?;
        let decides = match last.fetch().0 {
            Op::ReturnWord => !self.callers.is_empty(),
            op => op.is_among(Op::IfEqConstant, Op::IfLeConstant),
        };
        rest.try_rfold(last.b, |slot, earlier| {
            (matches!(earlier.fetch().0, Op::Move | Op::AndConstant) && earlier.a == slot)
                .then_some(earlier.b)
        })
        .filter(|_| decides)
    }

    /// Takes out the paths that have a constant in a [deciding slot](Self::deciding_slot). Each goes on
    /// alone, since merging would only hide its way, and lose what it knows.
    pub(super) fn take_decided(&self, paths: &mut Vec<Path>, slot: u16) -> Vec<Path> {
        let is_decided = |path: &mut Path| {
            let value = self.value_in(&path.state.slots, slot.into());
            value.is_some_and(|value| self.constant_of(value).is_some())
        };
        paths.extract_if(.., is_decided).collect()
    }

    pub(super) fn go_to(&mut self, index: usize) -> Ended {
        let place = self.scope.outline.block_at[index];
        if place > self.scope.progress.place || self.scope.progress.peeled == Some(place) {
            let path = self.suspend();
            self.scope.progress.arrivals[place].push(path);
        } else if let Some(begun) = self.scope.progress.loops[place].take() {
            _ = self.close_loop(&begun);
            self.scope.progress.loops[place] = Some(begun);
        } else {
            // Only the loop's side entry has been taken.
            self.scope.index = index;
            self.leave(Resumption::Before);
        }
        Ended
    }

    /// Goes on where `test`, whose outcome is not known, holds. Returns the other path, which is
    /// laid out first.
    pub(super) fn split(&mut self, test: Test) -> Path {
        let [holds, fails] = [self.new_block(), self.new_block()];
        self.end(End::Branch(test.value, test.expected, [holds, fails]));
        let before = self.state.clone();
        self.block = fails;
        self.assume(!test);
        let other = self.suspend();
        self.follow(Path {
            block: holds,
            state: before,
        });
        self.assume(test);
        other
    }

    /// Goes on only if `test` holds.
    pub(super) fn guard(&mut self, test: Test) -> Step {
        match self.outcome(test) {
            Some(true) => {}
            Some(false) => return Err(self.leave(Resumption::Failure)),
            None => {
                let restart = self.restart();
                self.push_at(
                    restart,
                    Operation::Guard(test.expected),
                    Kind::Void,
                    &[test.value],
                );
                self.assume(test);
            }
        }
        Ok(())
    }

    /// The instruction is a branch, which is taken if `test` holds.
    pub(super) fn branch(&mut self, test: Test) -> Step {
        let instruction = self.scope.instruction();
        let target = Code::target(self.scope.index, instruction.data() as i32);
        let is_only_way = |is_taken: bool| {
            let counts = [
                instruction.branches(is_taken),
                instruction.branches(!is_taken),
            ];
            counts == [Instruction::MANY_BRANCHES, 0] && self.attempt < ATTEMPTS_THAT_PRUNE
        };
        let expected = [true, false]
            .into_iter()
            .find(|&is_taken| is_only_way(is_taken));
        match self.outcome(test).or(expected) {
            Some(true) => self.guard(test).and_then(|()| Err(self.go_to(target))),
            Some(false) => self.guard(!test),
            None if instruction.branches(true) > instruction.branches(false) => {
                let taken = self.split(!test);
                let other = self.suspend();
                self.follow(taken);
                self.go_to(target);
                self.follow(other);
                Ok(())
            }
            None => {
                let other = self.split(test);
                self.go_to(target);
                self.follow(other);
                Ok(())
            }
        }
    }
}
