//! Branches, merges and loops.

use std::mem;
use std::rc::Rc;

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;

use super::state::{Fact, Slot, State};
use super::values::Test;
use super::{Builder, Ended, Origin, Scope, Step};
use crate::code::{Body, Code, Instruction, Op, Outline, Switch};
use crate::compiler::graph::{Block, BlockId, End, Operation, Resumption, Value};
use crate::debug;
use crate::prelude::*;

/// From this attempt on, a branch is compiled both ways even if it has gone only one.
const ATTEMPTS_THAT_PRUNE: u8 = 4;

/// The most instructions in a loop that is peeled.
const MAX_PEELED_SIZE: usize = 48;

/// A switch of fewer cases is a few comparisons, as is one whose keys are further apart on average.
const MIN_TABLE_CASES: usize = 4;
const MAX_TABLE_GAP: i64 = 4;

/// A path that is waiting to be followed: a block without an end, and the state there.
pub(super) struct Path {
    block: BlockId,
    state: State,
}

/// A value that changes in a loop.
#[derive(Clone, Copy)]
enum Carried {
    Slot(u16),
    Field(Value, u32, Kind),
}

struct Loop {
    origin: Origin,
    header: BlockId,
    /// One for each of its parameters.
    carried: Vec<Carried>,
    state: State,
}

/// How far the blocks of one method have been built.
pub(super) struct Progress {
    /// The place in the outline of the one at hand.
    place: usize,
    /// That of the loop whose first round is being built.
    peeled: Option<usize>,
    arrivals: Vec<Vec<Path>>,
    loops: Vec<Option<Loop>>,
    /// Each has its result, if any, as its only slot.
    pub(super) returns: Vec<Path>,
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
            if let Some(body) = block.begins.as_ref().filter(|body| self.should_peel(body)) {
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
    /// does not change, is then known in all later rounds.
    fn should_peel(&self, body: &Body) -> bool {
        let Scope { code, outline, .. } = &self.scope;
        let blocks = body.blocks.ones().map(|place| &outline.blocks[place]);
        let ops = blocks
            .clone()
            .flat_map(|block| block.instructions.clone())
            .map(|index| code.instruction(index).fetch().0);
        !body.has_side_entry
            && blocks.filter(|block| block.begins.is_some()).count() == 1
            && ops.clone().count() <= MAX_PEELED_SIZE
            && ops.clone().any(|op| op.is_among(Op::Length, Op::GetStatic))
            && !ops
                .clone()
                .any(|op| op.is_among(Op::CallStatic, Op::CallSubinterface))
    }

    fn run_block(&mut self, outline: &Outline, place: usize) {
        let block = &outline.blocks[place];
        let start = block.instructions.start;
        (self.scope.progress.place, self.scope.index) = (place, start);
        let arrivals = mem::take(&mut self.scope.progress.arrivals[place]);
        let is_live =
            |slot: usize| outline.live[start][slot] && outline.kinds.at(start, slot).is_some();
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
        if block
            .instructions
            .clone()
            .try_for_each(|index| self.run_instruction(index))
            .is_ok()
        {
            self.go_to(block.instructions.end);
        }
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

    /// Goes on where `paths` meet, with the slots that `is_live`.
    pub(super) fn merge(&mut self, mut paths: Vec<Path>, is_live: impl Fn(usize) -> bool) -> Step {
        paths
            .iter_mut()
            .for_each(|path| self.drop_dead(&mut path.state, &is_live));
        if paths.len() <= 1 {
            return paths.pop().map(|path| self.follow(path)).ok_or(Ended);
        }
        let (mut state, others) = (paths[0].state.clone(), &paths[1..]);
        if others
            .iter()
            .any(|other| other.state.monitors != state.monitors)
        {
            return Err(self.refuse("its paths hold different monitors"));
        }
        for Path { state: other, .. } in others {
            keep_shared_prefix(&mut state.facts, &other.facts);
            keep_shared_prefix(&mut state.computed, &other.computed);
            state
                .remembered
                .retain(|known| other.remembered.contains(known));
            state
                .removed
                .retain(|object, _| other.removed.contains_key(object));
            state
                .newborn
                .take_if(|newborn| other.newborn != Some(*newborn));
            state
                .restart
                .take_if(|restart| other.restart != Some(*restart));
        }
        let mut carried: Vec<_> = (0..state.slots.len())
            .map(|slot| Carried::Slot(slot as u16))
            .collect();
        for &object in state.removed.keys() {
            let mut fields: Vec<_> = paths
                .iter()
                .flat_map(|path| &path.state.removed[&object])
                .map(|&(offset, kind, _)| (offset, kind))
                .collect();
            fields.sort_by_key(|&(offset, _)| offset);
            fields.dedup();
            carried.extend(
                fields
                    .into_iter()
                    .map(|(offset, kind)| Carried::Field(object, offset, kind)),
            );
        }
        (self.block, self.state) = (self.new_block(), state);
        self.state.slots.fill(Slot::Empty);
        let mut arguments = vec![Vec::new(); paths.len()];
        for place in carried {
            let values: Option<Vec<_>> = paths
                .iter()
                .map(|path| self.read(&path.state, place))
                .collect();
            match values {
                Some(values) if values.iter().all(|&value| value == values[0]) => {
                    self.write(place, values[0])
                }
                Some(values)
                    if values
                        .iter()
                        .all(|&value| self.graph[value].kind == self.graph[values[0]].kind) =>
                {
                    let phi = self.new_parameter(place, values[0]);
                    if paths
                        .iter()
                        .zip(&values)
                        .all(|(path, &value)| self.is_non_null_in(&path.state, value))
                    {
                        self.state.facts.push((phi, Fact::NonNull));
                    }
                    arguments
                        .iter_mut()
                        .zip(values)
                        .for_each(|(given, value)| given.push(value));
                }
                _ => {}
            }
        }
        let merged = self.suspend();
        for (path, given) in paths.into_iter().zip(arguments) {
            self.follow(path);
            self.end(End::Jump(merged.block, given));
        }
        self.follow(merged);
        Ok(())
    }

    /// A dead value that differs between paths would seem to escape.
    fn drop_dead(&self, state: &mut State, is_live: impl Fn(usize) -> bool) {
        for slot in 0..state.slots.len() {
            if state.slots[slot] != Slot::SecondHalf && !is_live(slot) {
                state.slots[slot] = Slot::Empty;
            }
        }
        let own = (0..state.slots.len()).filter_map(|slot| self.value_in(&state.slots, slot));
        let outer = self
            .callers
            .iter()
            .flat_map(|frame| &frame.values)
            .map(|&(_, value)| value);
        let locked = state.monitors.iter().map(|monitor| monitor.object);
        state.removed = state
            .reachable(own.chain(outer).chain(locked))
            .into_iter()
            .collect();
    }

    fn read(&mut self, state: &State, place: Carried) -> Option<Value> {
        match place {
            Carried::Slot(slot) => self.value_in(&state.slots, slot.into()),
            Carried::Field(object, offset, kind) => {
                Some(self.removed_field(state.removed.get(&object), offset, kind))
            }
        }
    }

    fn write(&mut self, place: Carried, value: Value) {
        match place {
            Carried::Slot(slot) => self.set(slot, value),
            Carried::Field(object, offset, kind) => {
                self.set_removed_field(object, offset, kind, value)
            }
        }
    }

    fn new_parameter(&mut self, place: Carried, example: Value) -> Value {
        let phi = self.add(Operation::Phi, self.graph[example].kind, &[]);
        self.graph.blocks[self.block].parameters.push(phi);
        self.write(place, phi);
        phi
    }

    fn begin_loop(
        &mut self,
        &Body {
            ref written,
            has_side_entry,
            ..
        }: &Body,
    ) {
        let origin = (self.scope.path, self.scope.index);
        let before = self.state.clone();
        let slots = (0..before.slots.len()).filter(|&slot| has_side_entry || written[slot]);
        let fields = before.removed.keys().flat_map(|&object| {
            self.changing_fields(object)
                .map(move |(offset, kind)| Carried::Field(object, offset, kind))
        });
        let places: Vec<_> = slots
            .map(|slot| Carried::Slot(slot as u16))
            .chain(fields)
            .collect();
        let (carried, arguments): (Vec<_>, Vec<_>) = places
            .into_iter()
            .filter_map(|place| Some((place, self.read(&before, place)?)))
            .unzip();
        let header = self.new_block();
        self.end(End::Jump(header, arguments.clone()));
        self.block = header;
        for (&place, first) in carried.iter().zip(arguments) {
            self.new_parameter(place, first);
        }
        self.state.forget_memory();
        // A debugger may change a field while the loop polls.
        if !has_side_entry && !debug::is_possible() {
            let kept = before
                .remembered
                .into_iter()
                .filter(|(location, _)| self.lessons.survives(origin, location.access));
            self.state.remembered = kept.collect();
        }
        if has_side_entry {
            self.state.facts.clear();
            self.state.computed.clear();
        }
        let state = State {
            monitors: before.monitors,
            removed: self.state.removed.clone(),
            remembered: self.state.remembered.clone(),
            ..State::default()
        };
        self.scope.progress.loops[self.scope.progress.place] = Some(Loop {
            origin,
            header,
            carried,
            state,
        });
        let snapshot = self.snapshot();
        self.push_at(snapshot, Operation::Poll, Kind::Void, &[]);
    }

    fn close_loop(&mut self, begun: &Loop) -> Step {
        let state = self.state.clone();
        if state.monitors != begun.state.monitors {
            return Err(self.refuse("a loop changes the monitors that it holds"));
        }
        for (location, _) in begun
            .state
            .remembered
            .iter()
            .filter(|known| !state.remembered.contains(known))
        {
            self.lessons.note_overwritten(begun.origin, location.access);
        }
        for (&object, before) in &begun.state.removed {
            for &(offset, kind, value) in state
                .removed
                .get(&object)
                .into_iter()
                .flatten()
                .chain(before)
            {
                let [then, now] = [Some(before), state.removed.get(&object)]
                    .map(|fields| self.removed_field(fields, offset, kind));
                if value != then || value != now {
                    self.note_changing_field(object, offset, kind);
                }
            }
        }
        let arguments: Option<Vec<_>> = begun
            .carried
            .iter()
            .map(|&place| self.read(&state, place))
            .collect();
        let arguments = arguments.ok_or_else(|| self.refuse("a loop loses a value"))?;
        Err(self.end(End::Jump(begun.header, arguments)))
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

    pub(super) fn switch(&mut self, key: Value, switch: &Switch) -> Ended {
        let target = |distance: i32| Code::target(self.scope.index, distance);
        if let Some(key) = self.constant_of(key) {
            return self.go_to(target(switch.distance(key as i32)));
        }
        let cases: Vec<_> = switch
            .keys
            .iter()
            .zip(&switch.distances)
            .map(|(&key, &distance)| (key, target(distance)))
            .collect();
        self.search(key, &cases, target(switch.distances[cases.len()]))
    }

    /// `cases` are keys in ascending order, each with its instruction.
    fn search(&mut self, key: Value, cases: &[(i32, usize)], default: usize) -> Ended {
        let (Some(&(low, first)), Some(&(high, _))) = (cases.first(), cases.last()) else {
            return self.go_to(default);
        };
        if cases.len() >= MIN_TABLE_CASES
            && i64::from(high) - i64::from(low) < MAX_TABLE_GAP * cases.len() as i64
        {
            return self.look_up(key, cases, default);
        }
        let (lower, upper) = cases.split_at(if cases.len() < MIN_TABLE_CASES {
            1
        } else {
            cases.len() / 2
        });
        let (condition, bound) = if lower.len() == 1 {
            (IntCC::Equal, low)
        } else {
            (IntCC::SignedLessThan, upper[0].0)
        };
        let bound = self.int(bound);
        let test = self.compare(condition, key, bound);
        let other = self.split(test);
        if lower.len() == 1 {
            self.go_to(first)
        } else {
            self.search(key, lower, default)
        };
        self.follow(other);
        self.search(key, upper, default)
    }

    fn look_up(&mut self, key: Value, cases: &[(i32, usize)], default: usize) -> Ended {
        let (low, high) = (cases[0].0, cases[cases.len() - 1].0);
        let mut indexes = vec![default; high.abs_diff(low) as usize + 2];
        cases
            .iter()
            .for_each(|&(key, index)| indexes[key.abs_diff(low) as usize] = index);
        let mut distinct = indexes.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let blocks: Vec<_> = distinct.iter().map(|_| self.new_block()).collect();
        let targets = indexes
            .iter()
            .map(|index| blocks[distinct.partition_point(|other| other < index)]);
        let low = self.int(low);
        let entry = self.binary(Opcode::Isub, key, low);
        self.end(End::Table(entry, targets.collect()));
        let (state, here) = (self.state.clone(), self.scope.index);
        for (block, index) in blocks.into_iter().zip(distinct) {
            self.follow(Path {
                block,
                state: state.clone(),
            });
            self.go_to(index);
            self.scope.index = here;
        }
        Ended
    }
}

fn keep_shared_prefix<T: PartialEq>(own: &mut Vec<T>, other: &[T]) {
    own.truncate(
        own.iter()
            .zip(other)
            .take_while(|(own, other)| own == other)
            .count(),
    );
}
