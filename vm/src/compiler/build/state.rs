//! What is known at one point of the code, and snapshots of what the interpreter would have there.

use std::collections::BTreeMap;
use std::rc::Rc;

use fixedbitset::FixedBitSet;

use super::memory::Remembered;
use super::{Builder, Step};
use crate::compiler::graph::{Fields, FrameState, Monitor, Snapshot, SnapshotId, Value};
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Slot {
    Empty,
    Value(Value),
    /// Of a long or a double.
    SecondHalf,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fact {
    /// Whether a comparison holds.
    Is(bool),
    NonNull,
    /// Each is so unless the value is null.
    Instance(&'static Class),
    Exact(&'static Class),
}

#[derive(Clone, Default)]
pub(super) struct State {
    /// Of the youngest method.
    pub(super) slots: Vec<Slot>,
    pub(super) monitors: Vec<Monitor>,
    pub(super) removed: BTreeMap<Value, Fields>,
    /// A path only adds to these two, so what several paths share is a prefix.
    pub(super) facts: Vec<(Value, Fact)>,
    pub(super) computed: Vec<Value>,
    pub(super) remembered: Vec<Remembered>,
    /// An object that no collection can have seen, and so needs no barrier.
    pub(super) newborn: Option<Value>,
    /// An earlier state from which the interpreter would come here with no visible effect. All the
    /// guards between two effects share it, and with it their way out.
    pub(super) restart: Option<SnapshotId>,
}

impl State {
    pub(super) fn clear_slots(&mut self, count: usize) {
        self.slots.clear();
        self.slots.resize(count, Slot::Empty);
    }

    pub(super) fn facts_about(&self, value: Value) -> impl Iterator<Item = Fact> {
        self.facts
            .iter()
            .rev()
            .filter(move |(subject, _)| *subject == value)
            .map(|&(_, fact)| fact)
    }

    /// Something has been done that must not be done twice, after which any field may have changed.
    pub(super) fn forget_memory(&mut self) {
        self.remembered.clear();
        (self.newborn, self.restart) = (None, None);
    }

    /// The removed objects that `roots` lead to.
    pub(super) fn reachable(&self, roots: impl Iterator<Item = Value>) -> Vec<(Value, Fields)> {
        let mut found: Vec<(Value, Fields)> = Vec::new();
        let mut pending: Vec<Value> = if self.removed.is_empty() {
            Vec::new()
        } else {
            roots.collect()
        };
        while let Some(value) = pending.pop() {
            if let Some(fields) = self
                .removed
                .get(&value)
                .filter(|_| found.iter().all(|(other, _)| *other != value))
            {
                pending.extend(fields.iter().map(|&(_, _, field)| field));
                found.push((value, fields.clone()));
            }
        }
        found
    }
}

impl Builder<'_> {
    /// The whole value that starts at a slot.
    pub(super) fn value_in(&self, slots: &[Slot], slot: usize) -> Option<Value> {
        let Slot::Value(value) = *slots.get(slot)? else {
            return None;
        };
        (self.graph[value].kind.slots() == 1 || slots.get(slot + 1) == Some(&Slot::SecondHalf))
            .then_some(value)
    }

    pub(super) fn get(&mut self, slot: u16) -> Step<Value> {
        self.value_in(&self.state.slots, slot.into())
            .ok_or_else(|| self.refuse("it reads a slot that holds nothing"))
    }

    pub(super) fn set(&mut self, slot: u16, value: Value) {
        let halves = &[Slot::Value(value), Slot::SecondHalf][..self.graph[value].kind.slots()];
        self.state.slots[slot.into()..][..halves.len()].copy_from_slice(halves);
    }

    /// Makes these the only values in the slots.
    pub(super) fn fill_slots(
        &mut self,
        count: usize,
        values: impl IntoIterator<Item = (u16, Value)>,
    ) {
        self.state.clear_slots(count);
        values
            .into_iter()
            .for_each(|(slot, value)| self.set(slot, value));
    }

    pub(super) fn frame_with(&self, live: &FixedBitSet, end: u16) -> Rc<FrameState> {
        let slots = live.ones().take_while(|&slot| slot < end.into());
        let values =
            slots.filter_map(|slot| Some((slot as u16, self.value_in(&self.state.slots, slot)?)));
        Rc::new(FrameState {
            code: self.scope.code,
            index: self.scope.index,
            values: values.collect(),
        })
    }

    /// The youngest frame while its instruction, which is a call, is in progress.
    pub(super) fn calling_frame(&self) -> Rc<FrameState> {
        let (scope, call) = (&self.scope, self.scope.instruction());
        // What is live before the call includes what its handlers need.
        let has_handlers = scope.code.handlers_at(call).next().is_some();
        self.frame_with(
            &scope.outline.live[scope.index + usize::from(!has_handlers)],
            call.a,
        )
    }

    /// The state before the instruction.
    pub(super) fn snapshot(&mut self) -> SnapshotId {
        self.snapshot_with(self.frame_with(&self.scope.outline.live[self.scope.index], u16::MAX))
    }

    pub(super) fn snapshot_with(&mut self, youngest: Rc<FrameState>) -> SnapshotId {
        let frames = self.callers.iter().cloned().chain([youngest]).collect();
        let mut snapshot = Snapshot {
            frames,
            monitors: self.state.monitors.clone(),
            removed: Vec::new(),
        };
        snapshot.removed = self.state.reachable(snapshot.values());
        self.graph.snapshots.push(snapshot);
        self.graph.snapshots.len() - 1
    }

    /// Where the interpreter takes over if the instruction, which has had no effect yet, cannot go on.
    pub(super) fn restart(&mut self) -> SnapshotId {
        let restart = self.state.restart.unwrap_or_else(|| self.snapshot());
        *self.state.restart.insert(restart)
    }
}
