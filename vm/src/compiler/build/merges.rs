//! Where paths meet, and where a loop's end meets its start.

use super::control::Path;
use super::state::{Fact, Slot, State};
use super::{Builder, Ended, Origin, Step};
use crate::code::Body;
use crate::compiler::graph::{BlockId, End, Operation, Value};
use crate::debug;
use crate::prelude::*;

/// A value that may differ between paths.
#[derive(Clone, Copy)]
enum Carried {
    Slot(u16),
    Field(Value, u32, Kind),
}

pub(super) struct Loop {
    origin: Origin,
    header: BlockId,
    /// One for each of its parameters.
    carried: Vec<Carried>,
    state: State,
}

impl Builder<'_> {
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

    pub(super) fn begin_loop(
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

    pub(super) fn close_loop(&mut self, begun: &Loop) -> Step {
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
}

fn keep_shared_prefix<T: PartialEq>(own: &mut Vec<T>, other: &[T]) {
    own.truncate(
        own.iter()
            .zip(other)
            .take_while(|(own, other)| own == other)
            .count(),
    );
}
