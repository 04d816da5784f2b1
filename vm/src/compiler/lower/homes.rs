//! Where each value is: in a register, in its *home* among the frame's slots, or in both.
//!
//! Cranelift cannot say where it has put a value, so all that a site needs is stored in its home
//! first, once. Nothing is left to Cranelift across a call: a value is loaded again when it is next
//! used, by when the collector may have moved its object.

use std::collections::BTreeMap;
use std::mem;
use std::ops::RangeInclusive;

use cranelift_codegen::ir::{Block as Label, InstBuilder, Value as Word, types};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Lowering;
use crate::code::loop_body;
use crate::compiler::graph::{BlockId, Operation, Resumption, SnapshotId, Value};
use crate::prelude::*;
use crate::thread::Slot;

/// The caller's youngest frame, and the function's first slot. Their homes are in the thread.
pub(super) const FRAME: Value = Value(u32::MAX);
pub(super) const SLOTS: Value = Value(u32::MAX - 1);

#[derive(Clone, Copy)]
pub(super) struct Holding {
    pub(super) register: Option<Word>,
    pub(super) is_saved: bool,
}

#[derive(Clone, Default)]
pub(super) struct Status {
    /// All that is still needed.
    pub(super) values: BTreeMap<Value, Holding>,
    /// The last way out, while it can be used again.
    pub(super) exit: Option<(SnapshotId, Resumption, Label)>,
}

#[derive(Default)]
pub(super) struct Homes {
    of: FxHashMap<Value, u16>,
    /// For each slot, the spans of the values whose home it is.
    tenants: Vec<Vec<RangeInclusive<u32>>>,
}

/// A way into a block. Its label has no end yet.
pub(super) struct Arrival {
    pub(super) label: Label,
    pub(super) status: Status,
    pub(super) arguments: Vec<Word>,
}

/// What a way into a block must bring about.
#[derive(Clone, Default)]
pub(super) struct Demands {
    pub(super) saved: Vec<Value>,
    pub(super) loaded: Vec<Value>,
}

/// The start of a loop. Its parameters are the block's own, and then the loaded values.
pub(super) struct Join {
    label: Label,
    demands: Demands,
}

pub(super) fn is_pointer(value: Value) -> bool {
    value >= SLOTS
}

impl Lowering<'_> {
    fn width(&self, value: Value) -> usize {
        self.graph[value].kind.slots()
    }

    fn settle(&mut self, value: Value, home: usize) -> u16 {
        let (end, span) = (
            home + self.width(value),
            &self.liveness.spans[value.0 as usize],
        );
        let tenants = &mut self.homes.tenants;
        tenants.resize(tenants.len().max(end), Vec::new());
        tenants[home..end]
            .iter_mut()
            .for_each(|spans| spans.push(span.clone()));
        self.homes.of.insert(value, home as u16);
        self.most_slots = self.most_slots.max(end);
        home as u16
    }

    /// It gets the lowest slots that nothing else has while it is needed.
    pub(super) fn home(&mut self, value: Value) -> u16 {
        self.homes.of.get(&value).copied().unwrap_or_else(|| {
            let span = &self.liveness.spans[value.0 as usize];
            let is_apart = |other: &RangeInclusive<u32>| {
                other.end() < span.start() || span.end() < other.start()
            };
            let is_free = |slot: usize| {
                self.homes
                    .tenants
                    .get(slot)
                    .is_none_or(|spans| spans.iter().all(is_apart))
            };
            let home = (0..).find(|&slot| (slot..slot + self.width(value)).all(is_free));
            self.settle(value, home.expect("there is no end of slots"))
        })
    }

    /// The first slot above the homes of `values`.
    pub(super) fn end_of_homes(&self, values: impl Iterator<Item = Value>) -> u16 {
        values
            .filter_map(|value| Some(self.homes.of.get(&value)? + self.width(value) as u16))
            .max()
            .unwrap_or(0)
    }

    /// Takes the function's arguments.
    pub(super) fn receive(&mut self, frame: Word, slots: Word) {
        self.hold(FRAME, frame);
        self.hold(SLOTS, slots);
        for &parameter in &self.graph.blocks[0].parameters {
            let Operation::Parameter(slot) = self.graph[parameter].operation else {
                unreachable!("nothing leads to the first block");
            };
            self.settle(parameter, slot.into());
            self.status.values.insert(
                parameter,
                Holding {
                    register: None,
                    is_saved: true,
                },
            );
        }
    }

    pub(super) fn hold(&mut self, value: Value, word: Word) {
        self.status.values.insert(
            value,
            Holding {
                register: Some(word),
                is_saved: false,
            },
        );
    }

    /// A node has been lowered.
    pub(super) fn define(&mut self, node: Value, result: Option<Word>) {
        result.into_iter().for_each(|word| self.hold(node, word));
        for value in &self.liveness.last_uses[node.0 as usize] {
            self.status.values.remove(value);
        }
    }

    fn holding(&mut self, value: Value) -> &mut Holding {
        self.status
            .values
            .get_mut(&value)
            .expect("it is still needed")
    }

    fn offset_in_thread(&self, pointer: Value) -> i32 {
        if pointer == FRAME {
            self.out.offsets.frame
        } else {
            self.out.offsets.slots
        }
    }

    /// The value in a register.
    pub(super) fn word(&mut self, value: Value) -> Word {
        if !is_pointer(value) && self.graph[value].operation.is_constant() {
            return self.constant(value);
        }
        if let Some(word) = self.holding(value).register {
            return word;
        }
        let word = if is_pointer(value) {
            self.out
                .load_from_thread(types::I64, self.offset_in_thread(value))
        } else {
            let (slots, home) = (self.word(SLOTS), usize::from(self.home(value)));
            self.out
                .load(self.graph[value].kind, slots, home * size_of::<Slot>())
        };
        *self.holding(value).register.insert(word)
    }

    fn constant(&mut self, value: Value) -> Word {
        match (self.graph[value].operation, self.graph[value].kind) {
            (Operation::Constant(bits), Kind::Float) => {
                self.out.ins().f32const(f32::from_bits(bits as u32))
            }
            (Operation::Constant(bits), Kind::Double) => {
                self.out.ins().f64const(f64::from_bits(bits))
            }
            (Operation::Constant(bits), Kind::Int) => self.out.int(bits as u32),
            (Operation::Constant(bits), _) => self.out.long(bits as i64),
            _ => {
                let root = self.graph.roots[&value];
                let address = self.out.long(root.address.unwrap_or(root.slot) as i64);
                if root.address.is_some() {
                    address
                } else {
                    self.out.load(Kind::Reference, address, 0)
                }
            }
        }
    }

    pub(super) fn save(&mut self, value: Value) {
        if mem::replace(&mut self.holding(value).is_saved, true) {
            return;
        }
        let word = self.word(value);
        if is_pointer(value) {
            self.out.store_in_thread(self.offset_in_thread(value), word);
        } else {
            let (slots, home) = (self.word(SLOTS), usize::from(self.home(value)));
            self.out.store(
                self.graph[value].kind,
                word,
                slots,
                home * size_of::<Slot>(),
            );
        }
    }

    /// Returns the words of the loaded values.
    pub(super) fn meet(&mut self, demands: &Demands) -> Vec<Word> {
        demands.saved.iter().for_each(|&value| self.save(value));
        demands
            .loaded
            .iter()
            .map(|&value| self.word(value))
            .collect()
    }

    pub(super) fn jump(&mut self, target: BlockId, mut arguments: Vec<Word>) {
        if let Some(Join { label, demands }) = &self.loops[target] {
            let (label, demands) = (*label, demands.clone());
            arguments.extend(self.meet(&demands));
            return self.out.jump(label, &arguments);
        }
        let (label, status) = (self.out.label(), mem::take(&mut self.status));
        self.arrivals[target].push(Arrival {
            label,
            status,
            arguments,
        });
    }

    /// Begins a block, once every way into it but those that close a loop has been lowered.
    pub(super) fn join(&mut self, block: BlockId, sources: &[SmallVec<[BlockId; 2]>]) {
        let mut arrivals = mem::take(&mut self.arrivals[block]);
        let needed = &self.liveness.needed_by[block];
        let body = loop_body(block, sources.len(), |block| &sources[block]);
        let is_loop = body.contains(block);
        if !is_loop && arrivals.len() == 1 && self.graph.blocks[block].parameters.is_empty() {
            let Arrival { label, status, .. } = arrivals.remove(0);
            self.status = status;
            self.status
                .values
                .retain(|&value, _| is_pointer(value) || needed[value.0 as usize]);
            return self.out.go_to(label);
        }
        let values: Vec<_> = needed
            .ones()
            .map(|index| Value(index as u32))
            .chain([SLOTS, FRAME])
            .collect();
        let demands = if is_loop {
            self.demands_of_loop(&values, &arrivals, &body)
        } else {
            demands_of_merge(&values, &arrivals)
        };
        let mut exits = arrivals.iter().map(|arrival| arrival.status.exit);
        let exit = exits
            .next()
            .flatten()
            .filter(|&first| !is_loop && exits.all(|other| other == Some(first)));
        for arrival in &mut arrivals {
            self.out.go_to(arrival.label);
            self.status = mem::take(&mut arrival.status);
            arrival.arguments.extend(self.meet(&demands));
        }
        let (label, parameters) = (self.out.new_label(), &self.graph.blocks[block].parameters);
        self.status = Status {
            values: BTreeMap::new(),
            exit,
        };
        let mut passed = Vec::new();
        for (place, &value) in parameters.iter().chain(&demands.loaded).enumerate() {
            let mut word = arrivals[0].arguments[place];
            if is_loop
                || arrivals
                    .iter()
                    .any(|arrival| arrival.arguments[place] != word)
            {
                word = self.out.add_parameter(label, self.out.type_of(word));
                passed.push(place);
            }
            self.hold(value, word);
        }
        for &value in &demands.saved {
            self.status
                .values
                .entry(value)
                .or_insert(Holding {
                    register: None,
                    is_saved: true,
                })
                .is_saved = true;
        }
        for arrival in arrivals {
            self.out.go_to(arrival.label);
            self.out.jump(
                label,
                &passed
                    .iter()
                    .map(|&place| arrival.arguments[place])
                    .collect::<Vec<_>>(),
            );
        }
        self.out.go_to(label);
        self.loops[block] = is_loop.then_some(Join { label, demands });
    }

    /// A loop that calls keeps its values at home. One that does not has those that it uses in registers.
    fn demands_of_loop(
        &self,
        values: &[Value],
        arrivals: &[Arrival],
        body: &FixedBitSet,
    ) -> Demands {
        let (mut used, mut calls, mut has_leaves) = (
            FixedBitSet::with_capacity(self.graph.nodes.len()),
            false,
            false,
        );
        for block in body.ones().map(|block| &self.graph.blocks[block]) {
            let nodes = block.nodes.iter().map(|&node| &self.graph[node]);
            used.extend(
                nodes
                    .clone()
                    .flat_map(|node| &node.inputs)
                    .chain(block.end.inputs())
                    .map(|value| value.0 as usize),
            );
            calls |= nodes.clone().any(|node| node.operation.is_call());
            has_leaves |= nodes
                .clone()
                .any(|node| matches!(node.operation, Operation::Leaf(_) | Operation::Choose(_)));
        }
        let is_loaded = |&value: &Value| {
            if is_pointer(value) {
                calls || has_leaves
            } else {
                !calls && used[value.0 as usize]
            }
        };
        let stays_saved = |value: &Value| {
            !is_pointer(*value)
                && arrivals
                    .iter()
                    .all(|arrival| arrival.status.values[value].is_saved)
        };
        Demands {
            saved: values
                .iter()
                .copied()
                .filter(|value| !is_loaded(value) || stays_saved(value))
                .collect(),
            loaded: values.iter().copied().filter(is_loaded).collect(),
        }
    }
}

/// A path that has a value only at home has made a call, and so can better afford to load it than the
/// others can to save it.
fn demands_of_merge(values: &[Value], arrivals: &[Arrival]) -> Demands {
    let always = |value: &Value, holds: fn(&Holding) -> bool| {
        arrivals
            .iter()
            .all(|arrival| holds(&arrival.status.values[value]))
    };
    let is_saved = |value: &Value| always(value, |holding| holding.is_saved);
    let is_loaded =
        |value: &Value| !is_saved(value) || always(value, |holding| holding.register.is_some());
    Demands {
        saved: values.iter().copied().filter(is_saved).collect(),
        loaded: values.iter().copied().filter(is_loaded).collect(),
    }
}
