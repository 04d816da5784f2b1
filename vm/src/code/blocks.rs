//! Translates a method block by block, and joins the blocks up.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use pirn_classfile::Instruction as Bytecode;
use rustc_hash::{FxHashMap, FxHashSet};

use super::emit::{Emitter, Operand};
use super::subroutines::SubroutineCall;
use super::{Code, Effect, Flow, Handler, Instruction, Op, Probe, Switch, address_of};
use crate::compiler::{self, Counter};
use crate::natives::{self, Bodies, Body};
use crate::prelude::*;
use crate::{explore, interpreter, jni};

/// Room for a result, and for the appendix of a call.
const SPARE_SLOTS: u16 = 2;

/// Subroutines can multiply a method's size without bound.
const MAX_INSTRUCTIONS: usize = 1 << 22;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Label {
    /// 0 for the method itself, and otherwise one more than an index into `calls`.
    pub(super) context: usize,
    pub(super) bci: u16,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Plain,
    /// As `Plain`, and it lists the origins.
    Listed,
    /// Each bytecode begins with a probe, and with every operand in place. It lists the origins.
    Probed,
}

/// Where the instructions of one bytecode begin.
pub(super) struct Origin {
    pub(super) index: usize,
    pub(super) label: Label,
    pub(super) operands: Box<[Operand]>,
}

pub(super) struct Translator {
    mode: Mode,
    origins: Vec<Origin>,
    pub(super) method: &'static Method,
    pub(super) out: Emitter,
    /// Whether a return must first release monitors.
    pub(super) locks: bool,
    bytes: &'static [u8],
    /// The bcis to which a branch goes back.
    loops: FxHashSet<u16>,
    pub(super) context: usize,
    pub(super) calls: Vec<SubroutineCall>,
    /// Blocks to translate, each with the depth of its operand stack.
    pending: BTreeMap<Label, usize>,
    placed: FxHashMap<Label, u32>,
    branches: Vec<(usize, Label)>,
    switches: Vec<(usize, Box<[i32]>, Vec<Label>)>,
}

/// `None` if the method is too large.
pub(super) fn translate(method: &'static Method, mode: Mode) -> Option<(Code, Vec<Origin>)> {
    let bodies = natives::find(method);
    let argument_slots = method.argument_slots() as u16;
    let bytecode = method.bytecode().filter(|_| bodies.full.is_none());
    let (locals, operands) = bytecode.map_or((argument_slots, 0), |code| {
        (code.max_locals, code.max_stack)
    });
    let slots = locals.checked_add(operands)?.checked_add(SPARE_SLOTS)?;
    let mut this = Translator {
        mode,
        origins: Vec::new(),
        method,
        out: Emitter::new(locals),
        locks: method.flags.contains(Flags::SYNCHRONIZED),
        bytes: bytecode.map_or(&[], |code| code.bytes),
        loops: FxHashSet::default(),
        context: 0,
        calls: Vec::new(),
        pending: BTreeMap::new(),
        placed: FxHashMap::default(),
        branches: Vec::new(),
        switches: Vec::new(),
    };
    this.out.begin_bytecode(0);
    // Calls of a method that only returns are left out.
    if this.bytes.len() > 1 {
        this.count(None);
    }
    if this.locks {
        this.step(explore::step_at_entry(method));
        this.out.act(
            if method.is_static() {
                Op::LockClass
            } else {
                Op::MonitorEnter
            },
            [0; 3],
            0,
        );
    }
    this.probe(Probe::Entry);
    let handlers = match bytecode {
        Some(code) => this.blocks(&code.handlers().collect::<Vec<_>>())?,
        None => this.native(bodies),
    };
    this.join();
    let code = Code {
        method,
        id: 0,
        argument_slots,
        locals,
        slots,
        result: method.result_kind(),
        leaf: bodies.leaf.filter(|_| mode != Mode::Probed),
        instructions: this.out.instructions.into(),
        sites: this.out.sites.into(),
        handlers,
        references: OnceLock::new(),
        is_probed: mode == Mode::Probed,
        probing: Default::default(),
        lines: OnceLock::new(),
    };
    Some((code, this.origins))
}

impl Translator {
    fn native(&mut self, bodies: Bodies) -> Box<[Handler]> {
        let fallback: Body = if self.method.is_native() {
            |thread, _| jni::call_native(thread, interpreter::running_method(thread))
        } else {
            |thread, _| {
                Err(thread.throw(
                    Exception::AbstractMethod,
                    format_args!("'{}'", interpreter::running_method(thread)),
                ))
            }
        };
        let body = bodies.full.or(bodies.leaf).unwrap_or(fallback);
        self.out.emit(
            Op::Native,
            [0; 3],
            body as usize as u64,
            Effect::Call(self.method.result_kind()),
            Flow::Next,
        );
        self.out.cover(self.method.result_kind());
        self.probe(Probe::NativeExit);
        self.emit_return(Op::ReturnVoid, 0);
        Box::default()
    }

    /// Every mode has the instruction at a method's start, which keeps their numbers in step.
    fn count(&mut self, loop_bci: Option<u16>) {
        match self.mode {
            _ if !compiler::is_enabled() => {}
            Mode::Plain => {
                let counter = Counter::new(self.method, self.out.instructions.len(), loop_bci);
                self.out.act(Op::Count, [0; 3], address_of(counter));
            }
            Mode::Probed if loop_bci.is_some() => {}
            _ => self.out.act(Op::Nop, [0; 3], 0),
        }
    }

    fn probe(&mut self, probe: Probe) {
        if self.mode == Mode::Probed {
            self.out.act(Op::Probe, [probe as u16, 0, 0], 0);
        }
    }

    fn step(&mut self, data: Option<u64>) {
        if let Some(data) = data {
            self.out.act(Op::Step, [0; 3], data);
        }
    }

    fn begin_bytecode(&mut self, bci: u16) {
        if self.mode == Mode::Probed {
            self.out.place_before_probe();
        }
        self.out.begin_bytecode(bci);
        if self.mode != Mode::Plain {
            let (index, operands) = (self.out.instructions.len(), self.out.operands[..].into());
            self.origins.push(Origin {
                index,
                label: self.label(bci),
                operands,
            });
        }
    }

    pub(super) fn decode(&self, bci: usize) -> (Bytecode<'static>, usize) {
        Bytecode::decode(self.bytes, bci).expect("the class has been verified")
    }

    /// Whether a block starts at each bci.
    fn find_starts(&mut self, table: &[pirn_classfile::Handler]) -> Vec<bool> {
        let (mut starts, mut bci) = (vec![false; self.bytes.len() + 1], 0);
        let mut mark = |bci: u16| starts[usize::from(bci)] = true;
        table
            .iter()
            .flat_map(|entry| [entry.start, entry.end, entry.target])
            .for_each(&mut mark);
        while bci < self.bytes.len() {
            let (bytecode, next) = self.decode(bci);
            bytecode.targets().for_each(&mut mark);
            self.loops.extend(
                bytecode
                    .targets()
                    .filter(|&target| usize::from(target) <= bci),
            );
            self.locks |= matches!(bytecode, Bytecode::MonitorEnter);
            bci = next;
        }
        starts
    }

    fn blocks(&mut self, table: &[pirn_classfile::Handler]) -> Option<Box<[Handler]>> {
        let (starts, mut handlers) = (self.find_starts(table), Vec::new());
        let mut next = Some((Label { context: 0, bci: 0 }, 0));
        while let Some((label, depth)) = next.take().or_else(|| self.pending.pop_first()) {
            let first = self.out.instructions.len() as u32;
            self.placed.insert(label, first);
            self.context = label.context;
            self.out.begin_block(depth);
            let runs_into = self.block(label.bci.into(), &starts);
            // The verifier has not checked the handlers against what the last bytecode leaves.
            let range = first..self.out.instructions.len() as u32;
            if let Some(bci) = runs_into {
                let following = Label { bci, ..label };
                self.begin_bytecode(bci);
                if self.placed.contains_key(&following) {
                    self.jump(following);
                } else {
                    self.out.place_all();
                    self.pending.remove(&following);
                    next = Some((following, self.out.operands.len()));
                }
            }
            for entry in table
                .iter()
                .filter(|entry| (entry.start..entry.end).contains(&label.bci))
            {
                let target = Label {
                    bci: entry.target,
                    ..label
                };
                if next.is_none_or(|(following, _)| following != target) {
                    self.require(target, 1);
                }
                handlers.push((range.clone(), target, entry.catch_type));
            }
            if self.mode == Mode::Plain
                && self.out.instructions.len() + handlers.len() > MAX_INSTRUCTIONS
            {
                return None;
            }
        }
        let handlers = handlers
            .into_iter()
            .map(|(range, target, catch_type)| Handler {
                range,
                target: self.placed[&target],
                bci: target.bci,
                catch_type,
                class: OnceLock::new(),
                catches: Default::default(),
            });
        Some(handlers.collect())
    }

    /// Returns the bci of the block that this one runs into, if it does.
    fn block(&mut self, mut bci: usize, starts: &[bool]) -> Option<u16> {
        loop {
            let (bytecode, next) = self.decode(bci);
            self.begin_bytecode(bci as u16);
            self.probe(Probe::Bytecode);
            if starts[bci] && self.loops.contains(&(bci as u16)) {
                self.count(Some(bci as u16));
            }
            self.step(explore::step_before(self.method, bci as u16, &bytecode));
            let count = self.out.sites.len();
            match bytecode {
                Bytecode::Goto(bci) => self.jump(self.label(bci)),
                Bytecode::Jsr(start) => self.call_subroutine(start, next as u16),
                Bytecode::Ret(local) => self.leave_subroutine(local),
                Bytecode::Switch(switch) => self.switch(&switch),
                other => self.bytecode(other),
            }
            let last = self.out.sites.get(count..).and_then(<[_]>::last);
            if last.is_some_and(|site| !matches!(site.flow, Flow::Next | Flow::Branch)) {
                return None;
            }
            if starts[next] {
                return Some(next as u16);
            }
            bci = next;
        }
    }

    fn label(&self, bci: u16) -> Label {
        Label {
            context: self.context,
            bci,
        }
    }

    fn require(&mut self, label: Label, depth: usize) {
        if !self.placed.contains_key(&label) {
            self.pending.insert(label, depth);
        }
    }

    pub(super) fn transfer(
        &mut self,
        op: Op,
        slots: [u16; 3],
        constant: i32,
        flow: Flow,
        label: Label,
    ) {
        self.out.place_all();
        self.require(label, self.out.operands.len());
        self.branches.push((self.out.instructions.len(), label));
        self.out
            .emit(op, slots, (constant as u64) << 32, Effect::Nothing, flow);
    }

    pub(super) fn jump(&mut self, label: Label) {
        self.transfer(Op::Goto, [0; 3], 0, Flow::Jump, label);
    }

    pub(super) fn branch(&mut self, op: Op, slots: [u16; 3], constant: i32, bci: u16) {
        self.transfer(op, slots, constant, Flow::Branch, self.label(bci));
    }

    fn switch(&mut self, switch: &pirn_classfile::Switch<'_>) {
        let key = self.out.pop(Kind::Int);
        self.out.place_all();
        let targets = switch.cases().map(|(_, bci)| bci).chain([switch.default()]);
        let labels: Vec<_> = targets.map(|bci| self.label(bci)).collect();
        labels
            .iter()
            .for_each(|&label| self.require(label, self.out.operands.len()));
        self.switches.push((
            self.out.instructions.len(),
            switch.cases().map(|(key, _)| key).collect(),
            labels,
        ));
        self.out
            .emit(Op::Switch, [0, key, 0], 0, Effect::Nothing, Flow::Switch);
    }

    pub(super) fn emit_return(&mut self, op: Op, slot: u16) {
        if self.locks {
            self.out.act(Op::UnlockAll, [0; 3], 0);
        }
        self.out
            .emit(op, [0, slot, 0], 0, Effect::Nothing, Flow::Stop);
    }

    /// Fills in the targets, now that every block has its place.
    fn join(&mut self) {
        let distance = |from: usize, to: &Label| {
            (self.placed[to] as i32 - from as i32) * size_of::<Instruction>() as i32
        };
        for (index, label) in &self.branches {
            let (op, data) = self.out.instructions[*index].fetch();
            self.out.instructions[*index]
                .replace(op, data | u64::from(distance(*index, label) as u32));
        }
        for (index, keys, labels) in std::mem::take(&mut self.switches) {
            let switch = Switch {
                keys,
                distances: labels.iter().map(|label| distance(index, label)).collect(),
            };
            let switch = self.method.holder().owner.own(switch);
            self.out.instructions[index].replace(Op::Switch, address_of(switch));
        }
    }
}
