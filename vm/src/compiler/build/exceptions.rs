//! Throwing, and finding the handler, as `interpreter::unwind` has it.
//!
//! An exception is an ordinary value on its way through inlined methods, and is the thread's pending
//! one only while it crosses a real call. Only warm handlers are compiled. For any other the code
//! leaves, with the exception pending in the method that has the handler.

use std::mem;
use std::rc::Rc;

use super::{Builder, Ended, Step};
use crate::compiler::graph::{End, FrameState, Operation, OwnField, Resumption, Value};
use crate::natives::{Binding, leaf};
use crate::prelude::*;
use crate::{class, debug};

const IS_FOLLOWED: Binding = leaf!("isFollowed", debug::follows_exceptions);

impl Builder<'_> {
    pub(super) fn throw(&mut self, exception: Value) -> Step {
        self.non_null(exception)?;
        if debug::is_possible() {
            let is_followed = self.call_leaf(IS_FOLLOWED.body, Kind::Int, &[]);
            let is_unseen = self.is_zero(is_followed);
            let unseen = self.split(!is_unseen);
            self.leave(Resumption::Before);
            self.follow(unseen);
        }
        self.unwind(exception)
    }

    /// Whether a warm handler covers the instruction, or a call that it is inlined at.
    pub(super) fn expects_exception(&self) -> bool {
        let scope = &self.scope;
        let mut handlers = scope.outline.handlers_at(scope.code, scope.index);
        scope.has_catching_caller || handlers.any(|(_, target)| target.is_some())
    }

    /// Sets aside the path on which the call that has just been made has thrown.
    pub(super) fn split_off_exception(&mut self) {
        let exception = self.push(Operation::Own(OwnField::Exception), Kind::Reference, &[]);
        let has_returned = self.is_zero(exception);
        let returned = self.split(!has_returned);
        let null = self.constant(Kind::Reference, 0);
        self.push(Operation::SetException, Kind::Void, &[null]);
        let thrown = self.suspend_with(Some(exception));
        self.scope.progress.thrown_by_call.push(thrown);
        self.follow(returned);
    }

    /// Follows each path on which the instruction, which is a call, has thrown. They are not merged
    /// first, since many know the exception's class.
    pub(super) fn catch_after_call(&mut self, caller: &FrameState) {
        for path in mem::take(&mut self.scope.progress.thrown_by_call) {
            self.follow(path);
            _ = self.get(0).and_then(|exception| {
                self.fill_slots(caller.code.slots.into(), caller.values.iter().copied());
                self.unwind(exception)
            });
        }
    }

    /// The instruction has thrown. Every path ends, in a handler or with the method.
    fn unwind(&mut self, exception: Value) -> Step {
        let (code, index) = (self.scope.code, self.scope.index);
        let outline = Rc::clone(&self.scope.outline);
        let locals = self.frame_with(&outline.live[index], code.locals);
        for (handler, target) in outline.handlers_at(code, index) {
            let class = match handler.class.get() {
                Some(&class) => class,
                None if handler.catch_type == 0 => class::OBJECT.get(),
                None => return Err(self.leave_throwing(&locals, exception)),
            };
            let catches = self.is_instance(exception, class);
            let other = match self.outcome(catches) {
                Some(false) => continue,
                Some(true) => None,
                None => Some(self.split(catches)),
            };
            match target {
                Some(target) => self.enter_handler(target, &locals, exception),
                None => self.leave_throwing(&locals, exception),
            };
            self.follow(other.ok_or(Ended)?);
        }
        self.unlock_all();
        if self.callers.is_empty() {
            self.push(Operation::SetException, Kind::Void, &[exception]);
            return Err(self.end(End::Unwind));
        }
        let path = self.suspend_with(Some(exception));
        self.scope.progress.thrown.push(path);
        Err(Ended)
    }

    fn enter_handler(&mut self, target: usize, locals: &FrameState, exception: Value) -> Ended {
        let operand = (locals.code.locals, exception);
        let values = locals.values.iter().copied().chain([operand]);
        self.fill_slots(locals.code.slots.into(), values);
        self.go_to(target);
        self.scope.index = locals.index;
        Ended
    }

    /// Has the interpreter find the handler.
    fn leave_throwing(&mut self, locals: &Rc<FrameState>, exception: Value) -> Ended {
        self.push(Operation::SetException, Kind::Void, &[exception]);
        let snapshot = self.snapshot_with(Rc::clone(locals));
        self.end(End::Leave(snapshot, Resumption::Failure))
    }
}
