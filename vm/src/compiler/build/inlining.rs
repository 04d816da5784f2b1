//! Whether to inline a method, and doing so.

use std::hash::BuildHasher;
use std::mem;
use std::rc::Rc;

use pirn_launcher::Command;
use rustc_hash::FxBuildHasher;

use super::calls::Returns;
use super::state::Fact;
use super::{Builder, MAX_SLOTS, Scope, outline_of};
use crate::class::Mark;
use crate::code::{Code, Instruction};
use crate::compiler::graph::Value;
use crate::compiler::is_commanded;

/// The most instructions that a callee may have run to be inlined anywhere, at a call that has been
/// made [`WARM_CALLS`] times, and at one whose count is full.
const TINY_SIZE: usize = 8;
const WARM_SIZE: usize = 24;
const HOT_SIZE: usize = 80;
const WARM_CALLS: u8 = 32;

/// A callee whose own graph had more nodes is called instead.
const MAX_COMPILED_NODES: usize = 450;

/// The most nodes and callers that there may be where a method is inlined by choice, and where it is
/// tiny or asks for it.
const BUDGET: (usize, usize) = (1200, 12);
const LIMIT: (usize, usize) = (5000, 40);

impl Builder<'_> {
    pub(super) fn should_inline(&self, code: &'static Code, arguments: &[Value]) -> bool {
        let method = code.method;
        if code.does_nothing() && method.holder().is_trusted {
            return true;
        }
        let is_forbidden = method.has_mark(Mark::DontInline)
            || is_commanded(Some(Command::DontInline), method)
            || !is_commanded(None, method);
        // Making an exception takes much code, and is mostly rare.
        let makes_exception = method.is_constructor()
            && self.scope.instruction().calls() < Instruction::MANY_CALLS
            && method
                .holder()
                .lineage()
                .any(|class| class.name == "java/lang/Throwable");
        if is_forbidden
            || makes_exception
            || !code.is_bytecode()
            || code.slots > MAX_SLOTS / 8
            || code.len() > LIMIT.0 / 4
        {
            return false;
        }
        let is_within = |(nodes, callers): (usize, usize)| {
            self.graph.nodes.len() + self.inlinings < nodes && self.callers.len() < callers
        };
        let running = self
            .callers
            .iter()
            .map(|frame| frame.code)
            .chain([self.scope.code]);
        let recursions = running.filter(|other| other.id == code.id).count();
        let size = code.warm_size();
        if method.has_mark(Mark::LambdaForm)
            || is_commanded(Some(Command::Inline), method) && recursions == 0
        {
            return is_within(LIMIT);
        }
        if recursions == 0 && (size <= TINY_SIZE || method.has_mark(Mark::ForceInline)) {
            return is_within(LIMIT);
        }
        let allowance = match self.scope.instruction().calls() {
            Instruction::MANY_CALLS => HOT_SIZE,
            WARM_CALLS.. => WARM_SIZE,
            _ => TINY_SIZE,
        };
        // Inlining may let an argument be removed.
        let worth = if arguments
            .iter()
            .any(|&argument| self.is_unescaped(argument))
        {
            2
        } else {
            1
        };
        let compiled_size = code
            .counter()
            .and_then(|counter| counter.compilation())
            .map_or(0, |compilation| compilation.size);
        is_within(BUDGET)
            && recursions <= 1
            && size <= allowance * worth
            && compiled_size <= MAX_COMPILED_NODES * worth
    }

    pub(super) fn inline(&mut self, code: &'static Code, arguments: &[Value]) -> Returns {
        let outline = Rc::clone(
            self.outlines
                .entry(code.id)
                .or_insert_with(|| Rc::new(outline_of(code, 1))),
        );
        let path = FxBuildHasher.hash_one((self.scope.path, self.scope.index, code.id, 1));
        self.inlinings += 1;
        self.callers.push(self.calling_frame());
        let callee = Scope {
            has_catching_caller: self.expects_exception(),
            ..Scope::new(code, outline, path)
        };
        let caller = mem::replace(&mut self.scope, callee);
        let slots = arguments.iter().scan(0, |slot: &mut u16, &argument| {
            let next = *slot + self.graph[argument].kind.slots() as u16;
            Some((mem::replace(slot, next), argument))
        });
        self.fill_slots(code.slots.into(), slots.collect::<Vec<_>>());
        if !code.method.is_static()
            && !code.method.holder().is_interface()
            && self.exact_class(arguments[0]).is_none()
        {
            self.state
                .facts
                .push((arguments[0], Fact::Instance(code.method.holder())));
        }
        // It must see that its arena has been closed.
        if code.method.has_mark(Mark::Scoped) {
            self.state.remembered.clear();
        }
        self.run_method();
        self.callers.pop();
        let callee = mem::replace(&mut self.scope, caller).progress;
        self.scope.progress.thrown_by_call.extend(callee.thrown);
        callee.returns
    }
}
