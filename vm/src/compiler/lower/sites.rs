//! Where the code stops: calls, slow paths that may collect, and ways out to the interpreter.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block as Label, InstBuilder, Value as Word, types};

use super::Lowering;
use super::homes::{Demands, FRAME, SLOTS, is_pointer};
use crate::compiler::graph::{Operation, Resumption, Snapshot, SnapshotId, Value};
use crate::compiler::site::{InlinedFrame, Monitor, Place, RemovedObject, Site};
use crate::compiler::{slow_paths, stubs};
use crate::prelude::*;
use crate::thread::{Frame, Slot};

/// A site that the frame has been told of.
struct Stop {
    /// The youngest frame, and where a callee's slots begin.
    pointers: [Word; 2],
    /// How far those are from [`FRAME`] and [`SLOTS`].
    distances: [i64; 2],
    code: u32,
    slots: u16,
}

/// What a slow path at a site is.
pub(super) struct SlowPath<'a> {
    pub(super) function: *const (),
    pub(super) arguments: &'a [Word],
    /// What it finds in the outgoing slots.
    pub(super) outgoing: &'a [Value],
}

impl Lowering<'_> {
    /// Writes a block that nothing falls into, and goes on where it was.
    pub(super) fn aside<T>(&mut self, label: Label, write: impl FnOnce(&mut Self) -> T) -> T {
        let (here, status) = (self.out.label(), self.status.clone());
        self.out.go_to(label);
        let outcome = write(self);
        self.out.go_to(here);
        self.status = status;
        outcome
    }

    /// The values that are needed after a node.
    fn survivors(&self, node: Value) -> impl Iterator<Item = Value> {
        let last_uses = &self.liveness.last_uses[node.0 as usize];
        self.status
            .values
            .keys()
            .copied()
            .filter(|value| !is_pointer(*value) && !last_uses.contains(value))
    }

    /// Saves the values of the snapshot and the `others`, and writes the frame.
    fn stop(
        &mut self,
        snapshot: SnapshotId,
        resumption: Resumption,
        mut others: Vec<Value>,
    ) -> Stop {
        let (graph, snapshot) = (self.graph, &self.graph.snapshots[snapshot]);
        others.extend(
            snapshot
                .values()
                .filter(|&value| !graph[value].operation.is_constant()),
        );
        others.sort_unstable();
        others.dedup();
        others.iter().for_each(|&value| self.save(value));
        let site = self.describe(snapshot, resumption, &others);
        let (frames, slots) = (site.frames.len(), site.slots);
        self.most_frames = self.most_frames.max(frames);
        let distances = [
            -((frames * size_of::<Frame>()) as i64),
            (usize::from(slots) * size_of::<Slot>()) as i64,
        ];
        let pointers = [(FRAME, distances[0]), (SLOTS, distances[1])].map(|(pointer, distance)| {
            let pointer = self.word(pointer);
            self.out.add(pointer, distance)
        });
        let code = site.publish();
        let word = self.out.int(code);
        self.out
            .store_word(word, pointers[0], offset_of!(Frame, code));
        Stop {
            pointers,
            distances,
            code,
            slots,
        }
    }

    fn describe(&mut self, snapshot: &Snapshot, resumption: Resumption, saved: &[Value]) -> Site {
        let graph = self.graph;
        let mut homes_of = |is_wanted: &dyn Fn(Value) -> bool| {
            saved
                .iter()
                .filter(|&&value| is_wanted(value))
                .map(|&value| self.home(value))
                .collect()
        };
        let references = homes_of(&|value| graph[value].kind == Kind::Reference);
        let confined = homes_of(&|value| {
            matches!(
                graph[value].operation,
                Operation::New {
                    is_confined: true,
                    ..
                }
            )
        });
        let mut place = |value: Value| match (graph[value].operation, graph[value].kind.slots()) {
            (Operation::Constant(bits), 2) => Place::KnownWide(bits),
            (Operation::Constant(bits), _) => Place::KnownWord(bits as u32),
            (Operation::Object(_), _) => Place::KnownObject(graph.roots[&value].handle),
            (Operation::Removed { .. }, _) => {
                let index = snapshot
                    .removed
                    .iter()
                    .position(|(object, _)| *object == value);
                Place::Removed(index.expect("the snapshot has its fields") as u16)
            }
            (_, 2) => Place::Wide(self.home(value)),
            _ => Place::Word(self.home(value)),
        };
        let frames = snapshot.frames.iter().map(|frame| InlinedFrame {
            code: frame.code,
            bci: frame.code.site_at(frame.code.instruction(frame.index)).bci,
            index: frame.index as u32,
            values: frame
                .values
                .iter()
                .map(|&(slot, value)| (slot, place(value)))
                .collect(),
        });
        let frames: Box<[_]> = frames.collect();
        let monitors = snapshot.monitors.iter().map(|monitor| Monitor {
            object: place(monitor.object),
            level: monitor.level,
            taken: monitor.taken,
        });
        let monitors: Box<[_]> = monitors.collect();
        let removed = snapshot.removed.iter().map(|(object, fields)| {
            let Operation::Removed { class, length } = graph[*object].operation else {
                unreachable!("only a removed object has fields in a snapshot");
            };
            RemovedObject {
                class,
                length,
                fields: fields
                    .iter()
                    .map(|&(offset, kind, value)| (offset, kind, place(value)))
                    .collect(),
            }
        });
        let removed = removed.collect();
        Site {
            compilation: self.compilation,
            slots: self.end_of_homes(saved.iter().copied()),
            frames,
            references,
            resumption,
            monitors,
            removed,
            confined,
        }
    }

    /// Control is back from a site, with these pointers. It leaves if the frame has been doomed.
    fn go_on(&mut self, stop: &Stop, result: Word, pointers @ [frame, outgoing]: [Word; 2]) {
        let code = self
            .out
            .load_word(types::I32, frame, offset_of!(Frame, code));
        let is_doomed = self
            .out
            .ins()
            .icmp_imm_u(IntCC::NotEqual, code, i64::from(stop.code));
        self.out
            .branch_with(is_doomed, true, self.way_out, &[frame, outgoing, result]);
        for ((pointer, word), distance) in
            [FRAME, SLOTS].into_iter().zip(pointers).zip(stop.distances)
        {
            let word = self.out.add(word, -distance);
            self.hold(pointer, word);
        }
        self.status.exit = None;
    }

    /// The way out at a snapshot.
    pub(super) fn exit(&mut self, snapshot: SnapshotId, resumption: Resumption) -> Label {
        let known = self
            .status
            .exit
            .filter(|&(own, how, _)| (own, how) == (snapshot, resumption));
        let label = known.map(|(_, _, label)| label).unwrap_or_else(|| {
            let label = self.out.new_cold_label();
            self.aside(label, |this| {
                let [frame, outgoing] = this.stop(snapshot, resumption, Vec::new()).pointers;
                this.out.jump(this.way_out, &[frame, outgoing, frame]);
            });
            label
        });
        self.status.exit = Some((snapshot, resumption, label));
        label
    }

    /// Leaves unless the condition's being other than zero is as expected.
    pub(super) fn guard(&mut self, node: Value, condition: Word, expected: bool) {
        let exit = self.exit(
            self.graph[node].snapshot.expect("a guard has one"),
            Resumption::Failure,
        );
        self.out.branch(condition, !expected, exit);
    }

    fn words(&mut self, values: &[Value]) -> Vec<(Kind, Word)> {
        values
            .iter()
            .map(|&value| (self.graph[value].kind, self.word(value)))
            .collect()
    }

    /// Stores arguments from slot `first` on, which is at `outgoing`. Returns how many slots they take.
    fn pass(&mut self, arguments: &[(Kind, Word)], first: u16, outgoing: Word) -> usize {
        let mut count = 0;
        for &(kind, word) in arguments {
            self.out
                .store(kind, word, outgoing, count * size_of::<Slot>());
            count += kind.slots();
        }
        self.most_slots = self.most_slots.max(usize::from(first) + count);
        count
    }

    pub(super) fn call(&mut self, node: Value, resumption: Resumption) -> Option<Word> {
        let call = &self.graph[node];
        let (method, arguments) = (self.word(call.inputs[0]), self.words(&call.inputs[1..]));
        let stop = self.stop(
            call.snapshot.expect("a call has one"),
            resumption,
            self.survivors(node).collect(),
        );
        let [frame, outgoing] = stop.pointers;
        self.pass(&arguments, stop.slots, outgoing);
        let code = self
            .out
            .load_word(types::I64, method, offset_of!(Method, entry.native));
        let results = self.out.call(stubs::JAVA, code, &[frame, outgoing, method]);
        self.status
            .values
            .values_mut()
            .for_each(|holding| holding.register = None);
        self.go_on(&stop, results[0], [results[1], results[2]]);
        (call.kind != Kind::Void).then(|| self.out.value_of(call.kind, results[0]))
    }

    /// Calls a function that cannot stop, with the address of the node's inputs, `detail`, and the
    /// number of their slots. Returns what that does, and the address.
    pub(super) fn call_on_inputs(
        &mut self,
        node: Value,
        function: *const (),
        detail: usize,
    ) -> [Word; 2] {
        let arguments = self.words(&self.graph[node].inputs);
        let (first, slots) = (
            self.end_of_homes(self.status.values.keys().copied()),
            self.word(SLOTS),
        );
        let outgoing = self
            .out
            .add(slots, (usize::from(first) * size_of::<Slot>()) as i64);
        let count = self.pass(&arguments, first, outgoing);
        let arguments = [
            outgoing,
            self.out.long(detail as i64),
            self.out.long(count as i64),
        ];
        let function = self.out.address(function);
        [self.out.call_with_thread(function, &arguments), outgoing]
    }

    pub(super) fn poll(&mut self, node: Value) {
        let (is_raised, cold) = (self.out.poll_word(), self.out.new_cold_label());
        self.out.branch(is_raised, true, cold);
        self.rejoin(
            node,
            None,
            cold,
            SlowPath {
                function: slow_paths::poll as _,
                arguments: &[],
                outgoing: &[],
            },
        );
    }

    /// Ends a node's fast path, which has given `result`, and has loaded no value since it first
    /// branched to `cold`. Writes the slow path there, and goes on where the two meet.
    pub(super) fn rejoin(
        &mut self,
        node: Value,
        result: Option<Word>,
        cold: Label,
        slow: SlowPath<'_>,
    ) -> Option<Word> {
        let graph = self.graph;
        let may_move = |&value: &Value| is_pointer(value) || graph[value].kind == Kind::Reference;
        let held = |value: &Value| self.status.values[value];
        let demands = Demands {
            saved: [SLOTS, FRAME]
                .into_iter()
                .filter(|pointer| held(pointer).is_saved)
                .collect(),
            loaded: self
                .survivors(node)
                .chain([SLOTS, FRAME])
                .filter(|value| may_move(value) && held(value).register.is_some())
                .collect(),
        };
        let kept: Vec<_> = self
            .survivors(node)
            .filter(|value| may_move(value) || held(value).is_saved)
            .collect();
        let resumption = if graph[node].operation == Operation::Poll {
            Resumption::Before
        } else {
            Resumption::After
        };
        let join = self.out.next_label();
        self.aside(cold, |this| {
            let outgoing = this.words(slow.outgoing);
            let stop = this.stop(
                graph[node].snapshot.expect("a site has one"),
                resumption,
                kept.clone(),
            );
            this.pass(&outgoing, stop.slots, stop.pointers[1]);
            let bits = this.out.ask_rarely(
                types::I64,
                slow.function,
                &[&stop.pointers, slow.arguments].concat(),
            );
            let pointers = [this.out.offsets.frame, this.out.offsets.slots]
                .map(|offset| this.out.load_from_thread(types::I64, offset));
            this.go_on(&stop, bits, pointers);
            for value in kept.iter().filter(|value| may_move(value)) {
                this.status
                    .values
                    .entry(*value)
                    .and_modify(|holding| holding.register = None);
            }
            let mut words = this.meet(&demands);
            words.extend(result.map(|_| this.out.value_of(graph[node].kind, bits)));
            this.out.jump(join, &words);
        });
        let mut words = self.meet(&demands);
        words.extend(result);
        self.out.jump(join, &words);
        self.out.go_to(join);
        self.status.exit = None;
        for value in demands.loaded {
            let word = self.out.add_parameter(join, types::I64);
            self.status
                .values
                .entry(value)
                .and_modify(|holding| holding.register = Some(word));
        }
        result.map(|_| self.out.add_parameter(join, types::I64))
    }
}
