//! Finds what a call runs.

use std::mem;
use std::rc::Rc;

use super::control::Path;
use super::{Builder, Step};
use crate::code::{Code, Instruction, Op, VirtualCall, address_of, pointee};
use crate::compiler::graph::{
    Access, Assumption, FrameState, Operation, Order, Region, Resumption, Value,
};
use crate::compiler::tables;
use crate::invoke::{Adapter, Chooser};
use crate::natives::Body;
use crate::prelude::*;

/// A leaf is not tried once it has declined this often at a call, or if the code keeps failing.
const TOLERATED_DECLINES: u8 = 8;
const ATTEMPTS_WITH_LEAVES: u8 = 3;

/// The paths on which a call has returned. Each has its result, if any, as its only slot.
pub(super) type Returns = Vec<Path>;

impl Builder<'_> {
    pub(super) fn call(&mut self, op: Op, data: u64) -> Step {
        let &Instruction { a, b, c, .. } = self.scope.instruction();
        let has_receiver = !matches!(
            op,
            Op::CallStatic | Op::CallStaticLeaf | Op::CallStaticAdapter
        );
        let (mut arguments, mut slot) = (Vec::new(), a);
        while slot < a + c {
            let argument = self.get(if has_receiver && slot == a { b } else { slot })?;
            slot += self.graph[argument].kind.slots() as u16;
            arguments.push(argument);
        }
        if has_receiver && op != Op::CallEmpty {
            self.non_null(arguments[0])?;
        }
        let (caller, mut returns) = (self.calling_frame(), Returns::new());
        _ = self.dispatch(op, data, arguments, &mut returns);
        self.catch_after_call(&caller);
        if self.deciding_slot(caller.index + 1) == Some(a) {
            for path in self.take_decided(&mut returns, 0) {
                self.return_to(&caller, vec![path])?;
                self.run_rest_of_block(caller.index + 1);
                self.scope.index = caller.index;
            }
        }
        self.return_to(&caller, returns)
    }

    /// Goes on after the instruction, which is a call.
    fn return_to(&mut self, caller: &Rc<FrameState>, returns: Returns) -> Step {
        self.callers.push(Rc::clone(caller));
        let merged = self.merge(returns, |_| true);
        self.callers.pop();
        merged?;
        let slot = self.scope.instruction().a;
        let result = (self.scope.result() != Kind::Void)
            .then(|| self.get(0))
            .transpose()?;
        let values = caller
            .values
            .iter()
            .copied()
            .chain(result.map(|result| (slot, result)));
        self.fill_slots(self.scope.code.slots.into(), values);
        Ok(())
    }

    /// Sets the path aside as one on which a call has returned.
    pub(super) fn suspend_with(&mut self, result: Option<Value>) -> Path {
        self.fill_slots(2, result.map(|result| (0, result)));
        self.suspend()
    }

    fn dispatch(
        &mut self,
        op: Op,
        data: u64,
        mut arguments: Vec<Value>,
        returns: &mut Returns,
    ) -> Step {
        macro_rules! pointee {
            ($type:ty) => {
                // SAFETY: `Op` says what the data of each instruction points to.
                unsafe { pointee::<$type>(data) }
            };
        }
        let method = match op {
            Op::CallStatic | Op::CallBound => pointee!(Method),
            Op::CallStaticLeaf | Op::CallBoundLeaf | Op::CallEmpty => pointee!(Code).method,
            Op::CallFromInterface => self
                .cast(arguments[0], self.scope.code.method.holder())
                .map(|()| pointee!(Method))?,
            Op::CallVirtual | Op::CallInterface | Op::CallSubinterface => {
                let call = pointee!(VirtualCall);
                if op == Op::CallSubinterface {
                    self.cast(arguments[0], call.named)?;
                }
                return self.call_selected(
                    call.method,
                    call.shapes().collect(),
                    &arguments,
                    returns,
                );
            }
            _ => match pointee!(Adapter) {
                Adapter::Call { method, appendix } => {
                    arguments.extend(
                        appendix
                            .as_ref()
                            .map(|appendix| self.object(appendix.get())),
                    );
                    method
                }
                Adapter::Choose(chooser) => return self.call_chosen(chooser, &arguments, returns),
            },
        };
        self.call_known(method, &arguments, returns)
    }

    /// With a constant handle, one lambda form leads to the next, and all are inlined.
    fn call_chosen(
        &mut self,
        chooser: &'static Chooser,
        arguments: &[Value],
        returns: &mut Returns,
    ) -> Step {
        let (namer, passed) = match (chooser, arguments) {
            (Chooser::Native, _) | (_, []) => return Err(self.leave(Resumption::Before)),
            (Chooser::Form, [handle, ..]) => (*handle, arguments),
            (_, [passed @ .., member]) => (*member, passed),
        };
        if *chooser != Chooser::Static {
            self.non_null(passed[0])?;
        }
        let Some(method) = self
            .object_of(namer)
            .and_then(|namer| chooser.named_by(namer).ok())
        else {
            if *chooser != Chooser::Selected {
                self.call_if_callable(chooser, namer, passed, returns)?;
            }
            let target = self.push(Operation::Choose(chooser), Kind::Long, arguments);
            return self.call_found(target, arguments, returns);
        };
        if *chooser == Chooser::Selected {
            self.call_selected(method, Vec::new(), passed, returns)
        } else {
            self.call_known(method, passed, returns)
        }
    }

    /// Calls the method that `namer` names, if compiled code has called that before. It goes on where
    /// not, as for a method that has a chooser too.
    fn call_if_callable(
        &mut self,
        chooser: &Chooser,
        namer: Value,
        arguments: &[Value],
        returns: &mut Returns,
    ) -> Step {
        let target = chooser
            .path()
            .into_iter()
            .try_fold(namer, |object, field| self.load_field(field, object))?;
        let offset = mem::offset_of!(Method, entry.native) as u32;
        let access = Access {
            kind: Kind::Long,
            offset,
            region: Region::Unknown,
            order: Order::Plain,
        };
        let address = [target, self.constant(Kind::Long, 0)];
        let code = self.push(Operation::Load(access), Kind::Long, &address);
        let is_new = self.is_zero(code);
        let callable = self.split(is_new);
        let new = self.suspend();
        self.follow(callable);
        self.call_address(target, arguments, returns);
        self.follow(new);
        Ok(())
    }

    /// `shapes` are those of all the receivers that the call has had, if they are few.
    fn call_selected(
        &mut self,
        method: &'static Method,
        shapes: Vec<u32>,
        arguments: &[Value],
        returns: &mut Returns,
    ) -> Step {
        let receiver = arguments[0];
        self.graph.shapes.push(method.holder().shape);
        let exact = self.exact_class(receiver);
        if let Some(target) = exact.map_or_else(
            || self.only_target(method, receiver),
            |class| class.selected(method),
        ) {
            return self.call_known(target, arguments, returns);
        }
        let case = |shape: u32| Some((shape, Class::of_shape(shape).selected(method)?));
        let cases: Vec<_> = shapes
            .into_iter()
            .filter(|_| exact.is_none())
            .filter_map(case)
            .collect();
        let Some((&(last_shape, last_target), earlier)) = cases.split_last() else {
            let shape = self.shape(receiver);
            let target = self.push(Operation::Target(method), Kind::Long, &[shape]);
            return self.call_found(target, arguments, returns);
        };
        self.graph.shapes.extend(cases.iter().map(|case| case.0));
        for &(shape, target) in earlier {
            let test = self.has_shape(receiver, shape);
            let other = self.split(test);
            _ = self.call_known(target, arguments, returns);
            self.follow(other);
        }
        let test = self.has_shape(receiver, last_shape);
        self.guard(test)?;
        self.call_known(last_target, arguments, returns)
    }

    /// What every class that is loaded selects for the call. The code is discarded if that changes.
    fn only_target(&mut self, method: &'static Method, receiver: Value) -> Option<&'static Method> {
        // The verifier has not checked that a receiver implements an interface.
        let is_usable =
            |class: &&Class| !class.is_interface() && class.is_subtype_of(method.holder());
        let class = self
            .bounds(receiver)
            .chain([method.holder()])
            .find(is_usable)
            .filter(|_| !method.holder().is_interface())?;
        let mut known = self.graph.assumptions.iter();
        if let Some(known) = known.find(|known| known.class == class && known.method == method) {
            return Some(known.target);
        }
        let target = class
            .descendants()
            .find_map(|other| other.selected(method))?;
        let assumption = Assumption {
            class,
            method,
            target,
        };
        assumption.holds().then(|| {
            self.graph.assumptions.push(assumption);
            target
        })
    }

    /// `target` is the address of a method, or zero if the interpreter must find it.
    fn call_found(&mut self, target: Value, arguments: &[Value], returns: &mut Returns) -> Step {
        self.non_null(target)?;
        self.call_address(target, arguments, returns);
        Ok(())
    }

    fn call_address(&mut self, target: Value, arguments: &[Value], returns: &mut Returns) {
        let (snapshot, kind) = (
            self.snapshot_with(self.calling_frame()),
            self.scope.result(),
        );
        let catches = self.expects_exception();
        let result = self.push_at(
            snapshot,
            Operation::Call { catches },
            kind,
            &[&[target], arguments].concat(),
        );
        self.state.forget_memory();
        if catches {
            self.split_off_exception();
        }
        returns.push(self.suspend_with((kind != Kind::Void).then_some(result)));
    }

    pub(super) fn call_leaf(&mut self, body: Body, kind: Kind, arguments: &[Value]) -> Value {
        let restart = self.restart();
        let result = self.push_at(restart, Operation::Leaf(body as usize), kind, arguments);
        self.state.forget_memory();
        result
    }

    fn call_known(
        &mut self,
        method: &'static Method,
        arguments: &[Value],
        returns: &mut Returns,
    ) -> Step {
        self.graph.shapes.push(method.holder().shape);
        let instruction = self.scope.instruction();
        // A leaf's own call counts only when it has declined. Of any other, nothing is known.
        let is_own = matches!(
            instruction.fetch().0,
            Op::CallStaticLeaf | Op::CallBoundLeaf
        );
        let declines = is_own && instruction.calls() > TOLERATED_DECLINES;
        let may_decline = declines || !is_own && self.attempt >= ATTEMPTS_WITH_LEAVES;
        let Some(code) = method.entry.plain().filter(|code| !code.has_breakpoints()) else {
            return self.call_directly(method, arguments, returns);
        };
        // A replacement whose every path has ended has been made too.
        if !declines && self.replace(method, arguments, returns).unwrap_or(true) {
            self.depend_on(method);
        } else if let Some(leaf) = code.leaf.filter(|_| !may_decline) {
            self.depend_on(method);
            let result = self.call_leaf(leaf, code.result, arguments);
            returns.push(self.suspend_with((code.result != Kind::Void).then_some(result)));
        } else if self.should_inline(code, arguments) {
            self.depend_on(method);
            returns.extend(self.inline(code, arguments));
        } else {
            self.call_directly(method, arguments, returns)?;
        }
        Ok(())
    }

    fn call_directly(
        &mut self,
        method: &'static Method,
        arguments: &[Value],
        returns: &mut Returns,
    ) -> Step {
        let target = self.constant(Kind::Long, address_of(tables::callable(method)));
        self.call_address(target, arguments, returns);
        Ok(())
    }

    fn depend_on(&mut self, method: &'static Method) {
        if !self.graph.methods.contains(&method) {
            self.graph.methods.push(method);
        }
    }
}
