//! Allocations and locks, and leaving out those that no other thread or method can see.
//!
//! An object escapes when it is an input of any node, is returned, or meets another value where paths
//! merge. A snapshot is no such use: it has the object's fields, from which the object can be rebuilt.
//!
//! If allocations are not to be removed, an object that does not escape is only *confined*: it is made,
//! and its fields are read and written, but it is never locked.

use std::mem;

use cranelift_codegen::ir::condcodes::IntCC;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Builder, Step};
use crate::compiler::graph::{Access, Fields, Monitor, Operation, Resumption, Taken, Value};
use crate::compiler::settings;
use crate::debug;
use crate::prelude::*;

const MAX_REMOVED_LENGTH: u32 = 16;

/// An instruction: the path of its scope, and its index.
pub(super) type Origin = (u64, usize);

/// What earlier rounds have found.
pub(super) struct Lessons {
    is_hopeful: bool,
    escaping: FxHashSet<Origin>,
    /// The fields of removed objects that change in a loop.
    changing: FxHashMap<Origin, Vec<(u32, Kind)>>,
    /// For each loop, the accesses that cannot rely on what was read before it.
    overwritten: Vec<(Origin, Access)>,
    has_grown: bool,
}

impl Lessons {
    pub(super) fn new() -> Self {
        Self {
            is_hopeful: true,
            escaping: FxHashSet::default(),
            changing: FxHashMap::default(),
            overwritten: Vec::new(),
            has_grown: false,
        }
    }

    /// Whether what such an access has read before a loop may be taken to last through it.
    pub(super) fn survives(&self, begins: Origin, access: Access) -> bool {
        self.is_hopeful && !self.overwritten.contains(&(begins, access))
    }

    pub(super) fn note_overwritten(&mut self, begins: Origin, access: Access) {
        self.overwritten.push((begins, access));
        self.has_grown = true;
    }

    /// Returns whether the round's graph is wrong.
    pub(super) fn end_round(&mut self, gives_up: bool) -> bool {
        self.is_hopeful &= !gives_up;
        mem::take(&mut self.has_grown)
    }
}

impl Builder<'_> {
    /// Whether it is taken not to escape, and so is the same object as no other value.
    pub(super) fn is_unescaped(&self, value: Value) -> bool {
        self.origins.contains_key(&value)
    }

    /// What its fields refer to escapes with it.
    pub(super) fn escape(&mut self, value: Value) {
        if self
            .origins
            .get(&value)
            .is_some_and(|&origin| self.lessons.escaping.insert(origin))
        {
            self.lessons.has_grown = true;
            let fields = self.state.removed.get(&value).cloned();
            fields
                .into_iter()
                .flatten()
                .for_each(|(_, _, field)| self.escape(field));
        }
    }

    pub(super) fn note_uses(&mut self, operation: Operation, inputs: &[Value]) {
        let is_access = matches!(operation, Operation::Load(_) | Operation::Store { .. });
        let is_harmless =
            is_access && matches!(self.graph[inputs[0]].operation, Operation::New { .. });
        inputs[usize::from(is_harmless)..]
            .iter()
            .for_each(|&input| self.escape(input));
    }

    pub(super) fn removed_field(
        &mut self,
        fields: Option<&Fields>,
        offset: u32,
        kind: Kind,
    ) -> Value {
        let stored = fields.and_then(|fields| fields.iter().find(|field| field.0 == offset));
        stored.map_or_else(|| self.constant(kind, 0), |&(_, _, value)| value)
    }

    pub(super) fn set_removed_field(
        &mut self,
        object: Value,
        offset: u32,
        kind: Kind,
        value: Value,
    ) {
        // This only saves a round.
        if self.lessons.escaping.contains(&self.origins[&object]) {
            self.escape(value);
        }
        let fields = self.state.removed.entry(object).or_default();
        fields.retain(|field| field.0 != offset);
        fields.push((offset, kind, value));
    }

    pub(super) fn changing_fields(&self, object: Value) -> impl Iterator<Item = (u32, Kind)> {
        self.lessons
            .changing
            .get(&self.origins[&object])
            .into_iter()
            .flatten()
            .copied()
    }

    pub(super) fn note_changing_field(&mut self, object: Value, offset: u32, kind: Kind) {
        let fields = self
            .lessons
            .changing
            .entry(self.origins[&object])
            .or_default();
        if fields.iter().all(|&(known, _)| known != offset) {
            fields.push((offset, kind));
            self.lessons.has_grown = true;
        }
    }

    /// The class is initialised. An array has a length.
    pub(super) fn allocate(&mut self, class: &'static Class, length: Option<Value>) -> Step<Value> {
        if let Some(length) = length {
            let zero = self.int(0);
            let is_negative = self.compare(IntCC::SignedLessThan, length, zero);
            self.guard(!is_negative)?;
        }
        let origin = (self.scope.path, self.scope.index);
        let is_unescaped = self.lessons.is_hopeful
            && settings().escape_analysis
            && !class.has_finalizer
            && !class.is_reference()
            && !self.lessons.escaping.contains(&origin);
        let known_length = length.map_or(Some(0), |length| {
            self.constant_of(length).map(|length| length as u32)
        });
        if let Some(length) = known_length.filter(|&length| {
            is_unescaped && settings().eliminate_allocations && length <= MAX_REMOVED_LENGTH
        }) {
            let object = self.add(Operation::Removed { class, length }, Kind::Reference, &[]);
            self.origins.insert(object, origin);
            self.state.removed.insert(object, Fields::new());
            self.graph.removed.push(object);
            return Ok(object);
        }
        let is_confined = is_unescaped && !settings().eliminate_allocations;
        let snapshot = self.snapshot();
        let object = self.push_at(
            snapshot,
            Operation::New { class, is_confined },
            Kind::Reference,
            length.as_slice(),
        );
        self.origins.extend(is_confined.then_some((object, origin)));
        // Registering a finalizer runs Java code, and a debugger may change fields while the thread waits.
        if class.has_finalizer || debug::is_possible() {
            self.state.forget_memory();
        }
        self.state.newborn = Some(object).filter(|_| !class.has_finalizer);
        Ok(object)
    }

    pub(super) fn lock(&mut self, object: Value) -> Step {
        self.non_null(object)?;
        let earlier = self
            .state
            .monitors
            .iter()
            .find(|monitor| monitor.object == object);
        let taken = match earlier {
            Some(earlier) if earlier.taken == Taken::Never || settings().eliminate_nested_locks => {
                Taken::Nested
            }
            None if self.is_unescaped(object) && settings().eliminate_locks => Taken::Never,
            _ => {
                let snapshot = self.snapshot();
                self.push_at(
                    snapshot,
                    Operation::Lock(self.exact_class(object)),
                    Kind::Void,
                    &[object],
                );
                self.state.forget_memory();
                Taken::Really
            }
        };
        self.state.monitors.push(Monitor {
            object,
            level: self.callers.len() as u8,
            taken,
        });
        Ok(())
    }

    /// The monitors that the youngest method has entered.
    fn own_monitors(&self) -> &[Monitor] {
        let outer = self
            .state
            .monitors
            .partition_point(|monitor| usize::from(monitor.level) < self.callers.len());
        &self.state.monitors[outer..]
    }

    /// Any exit but from the last entry is left to the interpreter.
    pub(super) fn unlock(&mut self, object: Value) -> Step {
        if self
            .own_monitors()
            .last()
            .is_none_or(|monitor| monitor.object != object)
        {
            return Err(self.leave(Resumption::Before));
        }
        self.unlock_last();
        Ok(())
    }

    fn unlock_last(&mut self) {
        let last = self.state.monitors.pop();
        if let Some(monitor) = last.filter(|monitor| monitor.taken == Taken::Really) {
            self.push(Operation::Unlock, Kind::Void, &[monitor.object]);
            self.state.restart = None;
        }
    }

    /// An exception leaves the youngest method.
    pub(super) fn unlock_all(&mut self) {
        (0..self.own_monitors().len()).for_each(|_| self.unlock_last());
    }

    pub(super) fn unlock_before_return(&mut self) -> Step {
        let is_synchronized = self.scope.code.method.flags.contains(Flags::SYNCHRONIZED);
        match *self.own_monitors() {
            _ if self.is_for_loop && self.callers.is_empty() => Err(self.leave(Resumption::Before)),
            [] if !is_synchronized => Ok(()),
            [own] if is_synchronized => self.unlock(own.object),
            _ => Err(self.leave(Resumption::Before)),
        }
    }
}
