//! Makes a graph by running a method's instructions on values that stand for the real ones.
//!
//! | File | Job |
//! |---|---|
//! | `state` | what is known at one point, and snapshots of it |
//! | `control`, `switches`, `merges` | where paths part, and where they meet |
//! | `instructions` | what each instruction does |
//! | `values` | arithmetic and comparisons, folded where they can be |
//! | `types` | null checks and casts |
//! | `memory` | fields and elements |
//! | `escape` | allocations and locks, and leaving them out |
//! | `calls`, `inlining`, `intrinsics`, `unsafe_access` | choosing a call's target, and inlining or replacing it |
//! | `exceptions` | throwing, and finding the handler |
//!
//! It follows only the paths that the interpreter has taken, and leaves at any other.
//!
//! Escape analysis is part of the same walk, since what it finds decides what can be inlined. Every
//! allocation is first taken to be removable. Where one turns out to escape the builder notes that as a
//! [lesson](Lessons), goes on to learn more, and then starts again.

mod calls;
mod control;
mod escape;
mod exceptions;
mod inlining;
mod instructions;
mod intrinsics;
mod memory;
mod merges;
mod state;
mod switches;
mod types;
mod unsafe_access;
mod values;

use std::rc::Rc;

use control::Progress;
use escape::{Lessons, Origin};
use rustc_hash::FxHashMap;
use state::{Fact, State};

use super::Counter;
use super::graph::{BlockId, FrameState, Graph, Node, Operation, Root, SnapshotId, Value};
use crate::class::Mark;
use crate::code::{Code, Instruction, Outline, widened};
use crate::debug;
use crate::prelude::*;

/// Larger methods are left to the interpreter.
const MAX_INSTRUCTIONS: usize = 8000;
const MAX_SLOTS: u16 = 2000;

/// After so many fresh starts, every object is taken to escape.
const MAX_ROUNDS: usize = 12;

/// The path that was being followed has ended.
struct Ended;

type Step<T = ()> = Result<T, Ended>;

/// The method whose instructions are being run.
struct Scope {
    code: &'static Code,
    outline: Rc<Outline>,
    /// Of the instruction.
    index: usize,
    /// Tells this inlining of the method from any other, and is the same in each round.
    path: u64,
    /// A method that it is inlined in has a warm handler for the call.
    has_catching_caller: bool,
    progress: Progress,
}

struct Builder<'a> {
    thread: &'a JavaThread,
    lessons: &'a mut Lessons,
    outlines: &'a mut FxHashMap<u32, Rc<Outline>>,
    /// How often this code has been compiled before. Each time it is less bold.
    attempt: u8,
    /// The frame may have monitors from before the code began.
    is_for_loop: bool,
    graph: Graph,
    block: BlockId,
    state: State,
    scope: Scope,
    /// Oldest first.
    callers: Vec<Rc<FrameState>>,
    constants: FxHashMap<(Kind, u64), Value>,
    /// For a constant array, how many of its dimensions change at most once.
    stable_dimensions: FxHashMap<Value, usize>,
    /// For a comparison, what its having one outcome says of an object.
    meanings: FxHashMap<Value, (bool, Value, Fact)>,
    /// Of the objects that are taken not to escape.
    origins: FxHashMap<Value, Origin>,
    /// Each counts as a node, since it may add none.
    inlinings: usize,
    refusal: Option<&'static str>,
}

/// The caller is inside, and no object moves meanwhile. An error says why there is no graph.
pub(super) fn build(
    thread: &JavaThread,
    counter: &'static Counter,
    attempt: u8,
    owner: Owner,
) -> Result<Graph, &'static str> {
    let (code, entry) = (counter.code(), counter.index as usize);
    if code.len() > MAX_INSTRUCTIONS || code.slots > MAX_SLOTS {
        return Err("it is too large");
    }
    let outline = Rc::new(outline_of(code, entry));
    let (mut lessons, mut outlines) = (Lessons::new(), FxHashMap::default());
    for round in 1.. {
        let mut builder = Builder {
            thread,
            lessons: &mut lessons,
            outlines: &mut outlines,
            attempt,
            is_for_loop: counter.loop_bci.is_some(),
            graph: Graph::default(),
            block: 0,
            state: State::default(),
            scope: Scope::new(code, Rc::clone(&outline), 0),
            callers: Vec::new(),
            constants: FxHashMap::default(),
            stable_dimensions: FxHashMap::default(),
            meanings: FxHashMap::default(),
            origins: FxHashMap::default(),
            inlinings: 0,
            refusal: None,
        };
        builder.begin(entry);
        builder.run_method();
        let Builder { graph, refusal, .. } = builder;
        if !lessons.end_round(round == MAX_ROUNDS) {
            return refusal.map_or_else(|| Ok(finish(graph, owner)), Err);
        }
    }
    unreachable!("the last round has nothing to learn")
}

fn outline_of(code: &Code, entry: usize) -> Outline {
    // The VM itself reads the locals of these.
    let is_read = code.method.has_mark(Mark::Scoped) || code.method.name == "runWith";
    Outline::of(code, entry, is_read || debug::is_possible())
}

fn finish(mut graph: Graph, owner: Owner) -> Graph {
    // An object that has been folded away may still have lent the code its class.
    for node in &graph.nodes {
        if let Operation::Object(object) = node.operation {
            graph.shapes.push(object.shape());
        }
    }
    for value in graph.prune().ones().map(|index| Value(index as u32)) {
        if let Operation::Object(object) = graph[value].operation {
            let handle = owner.keep(object);
            let slot = handle.get().slot().expose_provenance();
            let address = object
                .is_in_unmoved_space()
                .then(|| object.address().expose_provenance());
            graph.roots.insert(
                value,
                Root {
                    handle,
                    slot,
                    address,
                },
            );
        }
    }
    graph
}

impl Scope {
    fn new(code: &'static Code, outline: Rc<Outline>, path: u64) -> Self {
        let (index, progress) = (
            outline.blocks[0].instructions.start,
            Progress::new(&outline),
        );
        Self {
            code,
            outline,
            index,
            path,
            has_catching_caller: false,
            progress,
        }
    }

    fn instruction(&self) -> &'static Instruction {
        self.code.instruction(self.index)
    }

    /// The kind of the value that the instruction makes.
    fn result(&self) -> Kind {
        self.code.site_at(self.instruction()).result()
    }
}

impl Builder<'_> {
    fn begin(&mut self, entry: usize) {
        let (code, outline) = (self.scope.code, Rc::clone(&self.scope.outline));
        self.graph.methods.push(code.method);
        self.block = self.new_block();
        self.state.clear_slots(code.slots.into());
        for slot in outline.live[entry].ones() {
            if let Some(kind) = outline.kinds.at(entry, slot) {
                let parameter = self.add(Operation::Parameter(slot as u16), kind, &[]);
                self.graph.blocks[0].parameters.push(parameter);
                self.set(slot as u16, parameter);
                if slot == 0 && !self.is_for_loop && !code.method.is_static() {
                    self.state.facts.push((parameter, Fact::NonNull));
                }
            }
        }
    }

    /// A node that is in no block yet.
    fn add(&mut self, operation: Operation, kind: Kind, inputs: &[Value]) -> Value {
        let node = Node {
            operation,
            kind: widened(kind),
            inputs: inputs.into(),
            snapshot: None,
        };
        self.graph.nodes.push(node);
        Value(self.graph.nodes.len() as u32 - 1)
    }

    fn push(&mut self, operation: Operation, kind: Kind, inputs: &[Value]) -> Value {
        self.note_uses(operation, inputs);
        let value = self.add(operation, kind, inputs);
        self.graph.blocks[self.block].nodes.push(value);
        value
    }

    fn push_at(
        &mut self,
        snapshot: SnapshotId,
        operation: Operation,
        kind: Kind,
        inputs: &[Value],
    ) -> Value {
        let value = self.push(operation, kind, inputs);
        self.graph.nodes[value.0 as usize].snapshot = Some(snapshot);
        value
    }

    /// As [`push`](Self::push), unless every path has computed the same already.
    fn push_once(&mut self, operation: Operation, kind: Kind, inputs: &[Value]) -> Value {
        self.computed(operation, inputs).unwrap_or_else(|| {
            let value = self.push(operation, kind, inputs);
            self.state.computed.push(value);
            value
        })
    }

    fn computed(&self, operation: Operation, inputs: &[Value]) -> Option<Value> {
        let is_same = |&value: &Value| {
            self.graph[value].inputs[..] == *inputs && self.graph[value].operation == operation
        };
        self.state.computed.iter().copied().rfind(is_same)
    }

    /// Gives up on the whole graph.
    fn refuse(&mut self, reason: &'static str) -> Ended {
        self.refusal = Some(reason);
        Ended
    }
}
