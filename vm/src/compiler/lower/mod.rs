//! Turns a graph into Cranelift's instructions.
//!
//! | File | Job |
//! |---|---|
//! | `assembler` | small steps that all generated code is made of |
//! | `homes` | whether each value is in a register, in its slot of the Java stack, or both |
//! | `sites` | stopping: calls, slow paths and ways out |
//! | `nodes` | arithmetic, and tests of types |
//! | `memory` | loads, stores, the barrier and allocation |
//! | `locks` | monitors |
//!
//! In a register a reference is its object's address, and in memory it is the heap's 32 bits.

mod assembler;
mod homes;
mod locks;
mod memory;
mod nodes;
mod sites;

use std::mem;

pub(super) use assembler::{Assembler, Offsets};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    Block as Label, BlockCall, Function, InstBuilder, JumpTableData, Value as Word, types,
};
use homes::{Arrival, FRAME, Homes, Join, SLOTS, Status};

use super::graph::{BlockId, End, Graph};
use super::liveness::Liveness;
use super::{Compilation, stubs};
use crate::thread::{Frame, Slot};

struct Lowering<'a> {
    graph: &'a Graph,
    liveness: &'a Liveness,
    compilation: &'static Compilation,
    out: Assembler<'a>,
    homes: Homes,
    status: Status,
    /// For each block, the ways into it that have been lowered.
    arrivals: Vec<Vec<Arrival>>,
    /// For each block that begins a loop.
    loops: Vec<Option<Join>>,
    /// Calls `leave` with its parameters, and returns the results.
    way_out: Label,
    /// The most of the Java stack that is ever used.
    most_slots: usize,
    most_frames: usize,
}

/// Fills `function`, and returns the most bytes that a call of it takes of the Java stack.
pub(super) fn lower(
    graph: &Graph,
    compilation: &'static Compilation,
    offsets: Offsets,
    function: &mut Function,
) -> usize {
    let (liveness, sources) = (&Liveness::of(graph), graph.sources());
    let (mut out, parameters) = Assembler::new(function, offsets);
    let (prologue, body, way_out) = (out.label(), out.new_label(), out.new_cold_label());
    let mut this = Lowering {
        graph,
        liveness,
        compilation,
        out,
        homes: Homes::default(),
        status: Status::default(),
        arrivals: graph.blocks.iter().map(|_| Vec::new()).collect(),
        loops: graph.blocks.iter().map(|_| None).collect(),
        way_out,
        most_slots: 0,
        most_frames: 1,
    };
    this.out.go_to(body);
    this.receive(parameters[0], parameters[1]);
    for (id, block) in graph.blocks.iter().enumerate() {
        if id > 0 {
            this.join(id, &sources);
        }
        for &node in &block.nodes {
            let result = this.node(node);
            this.define(node, result);
        }
        this.end(id);
    }
    // A callee's result takes two slots at most.
    let frame_bytes =
        (this.most_slots + 2) * size_of::<Slot>() + this.most_frames * size_of::<Frame>();
    let given = [types::I64; 3].map(|width| this.out.add_parameter(way_out, width));
    this.out.go_to(way_out);
    this.return_from(stubs::get().leave, &given);
    this.out.go_to(prologue);
    this.prologue(&parameters, frame_bytes, body);
    frame_bytes
}

impl Lowering<'_> {
    /// It is a tail call, since the stub may replace the frame, and the code may then be freed.
    fn return_from(&mut self, stub: &[u8], arguments: &[Word]) {
        let stub = self.out.address(stub.as_ptr());
        let signature = self
            .out
            .function()
            .import_signature(stubs::JAVA.signature());
        self.out
            .ins()
            .return_call_indirect(signature, stub, arguments);
    }

    /// The interpreter has made these checks before it enters at a loop.
    fn prologue(&mut self, parameters: &[Word], frame_bytes: usize, body: Label) {
        if self.compilation.loop_bci.is_some() {
            self.out.ins().jump(body, &[]);
            return;
        }
        let decline = self.out.new_cold_label();
        let end = self.out.add(parameters[1], frame_bytes as i64);
        self.out
            .branch_if(IntCC::UnsignedGreaterThan, [end, parameters[0]], decline);
        let mut nodes = self.graph.blocks.iter().flat_map(|block| &block.nodes);
        if nodes.any(|&node| self.graph[node].operation.is_call()) {
            let limit = self
                .out
                .load_from_thread(types::I64, self.out.offsets.native_limit);
            let pointer = self.out.ins().get_stack_pointer(types::I64);
            self.out
                .branch_if(IntCC::UnsignedLessThan, [pointer, limit], decline);
            let is_raised = self.out.poll_word();
            self.out.branch(is_raised, true, decline);
        }
        self.out.ins().jump(body, &[]);
        self.out.go_to(decline);
        self.return_from(stubs::get().interpret, parameters);
    }

    fn end(&mut self, block: BlockId) {
        let graph = self.graph;
        match &graph.blocks[block].end {
            End::Open => unreachable!("every path has been followed"),
            End::Jump(target, arguments) => {
                let arguments = arguments
                    .iter()
                    .map(|&argument| self.word(argument))
                    .collect();
                self.jump(*target, arguments);
            }
            &End::Branch(condition, expected, targets) => {
                let condition = self.word(condition);
                // Cranelift lays out the last target first.
                let sense = if expected {
                    IntCC::NotEqual
                } else {
                    IntCC::Equal
                };
                let condition = self.out.ins().icmp_imm_u(sense, condition, 0);
                let [if_so, if_not] = targets.map(|target| self.label_of(target));
                self.out.ins().brif(condition, if_so, &[], if_not, &[]);
            }
            End::Table(index, targets) => {
                let index = self.word(*index);
                let labels: Vec<_> = targets
                    .iter()
                    .map(|&target| self.label_of(target))
                    .collect();
                let function = self.out.function();
                let calls: Vec<_> = labels
                    .into_iter()
                    .map(|label| BlockCall::new(label, [], &mut function.dfg.value_lists))
                    .collect();
                let (default, cases) = calls.split_last().expect("there is a default");
                let table = function.create_jump_table(JumpTableData::new(*default, cases));
                self.out.ins().br_table(index, table);
            }
            End::Return(result) => {
                let bits = match *result {
                    Some(result) => {
                        let word = self.word(result);
                        self.out.as_bits(graph[result].kind, word)
                    }
                    None => self.out.long(0),
                };
                let results = [bits, self.word(FRAME), self.word(SLOTS)];
                self.out.ins().return_(&results);
            }
            End::Unwind => {
                let [frame, slots] = [FRAME, SLOTS].map(|pointer| self.word(pointer));
                self.return_from(stubs::get().unwind, &[frame, slots, frame]);
            }
            &End::Leave(snapshot, resumption) => {
                let exit = self.exit(snapshot, resumption);
                self.out.ins().jump(exit, &[]);
            }
        }
        mem::take(&mut self.status);
    }

    /// The label of a block that only the present one leads to.
    fn label_of(&mut self, target: BlockId) -> Label {
        if self.arrivals[target].is_empty() {
            let is_cold = matches!(self.graph.blocks[target].end, End::Leave(..));
            let label = if is_cold {
                self.out.new_cold_label()
            } else {
                self.out.new_label()
            };
            self.arrivals[target].push(Arrival {
                label,
                status: self.status.clone(),
                arguments: Vec::new(),
            });
        }
        self.arrivals[target][0].label
    }
}
