//! The verification of one method, and the part of the walk that both drivers share.

use super::frame::Frame;
use super::types::{Class, Type, Types};
use super::{Hierarchy, Verified, VerifyError};
use crate::name::{CONSTRUCTOR, OBJECT};
use crate::{Code, Flags, Handler, Instruction, Invocation, Member, Pool, parameters};
use std::rc::Rc;

/// How many slots, of eight bytes, the frames kept for one method may take.
pub(super) const MAX_KEPT_SLOTS: usize = 1 << 25;

/// What a driver does when control can pass to `target` in `frame`.
pub(super) trait Edges<H: Hierarchy> {
    fn reach(&mut self, types: &mut Types<H>, frame: &Frame, target: u16) -> Verified<H>;
}

/// What is known about a bci before any types are.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    pub(super) starts_instruction: bool,
    /// Inference keeps a frame here: it is a target, a handler, a `jsr` or a `ret`.
    pub(super) starts_block: bool,
    starts_try: bool,
}

pub(super) struct Method<'m, 'a, H> {
    pub(super) types: &'m mut Types<'a, H>,
    pub(super) pool: &'a Pool<'a>,
    pub(super) member: &'a Member<'a>,
    pub(super) code: Code<'a>,
    pub(super) marks: Vec<Mark>,
    /// The instruction in hand, which an error names.
    pub(super) bci: u16,
    pub(super) frame: Frame,
    /// Whether the locals may have changed since the handlers last saw them.
    pub(super) locals_changed: bool,
    handlers: Vec<(Handler, Type)>,
}

impl<'m, 'a, H: Hierarchy> Method<'m, 'a, H> {
    pub(super) fn new(types: &'m mut Types<'a, H>, member: &'a Member<'a>, code: Code<'a>) -> Self {
        Method {
            pool: &types.file.pool,
            types,
            member,
            code,
            marks: vec![Mark::default(); code.bytes.len()],
            bci: 0,
            frame: Frame::default(),
            locals_changed: true,
            handlers: Vec::new(),
        }
    }

    /// Checks all that needs no walk, and sets up the frame at entry.
    pub(super) fn prepare(&mut self) -> Verified<H> {
        self.check_constraints()?;
        for handler in self.code.handlers() {
            self.add_handler(handler)?;
        }
        self.bci = 0;

        let mut locals = Vec::new();
        if self.member.name == CONSTRUCTOR && self.types.file.name != OBJECT {
            self.frame.this_uninitialized = true;
            locals.push(Type::UninitializedThis);
        } else if !self.member.flags.contains(Flags::STATIC) {
            locals.push(Type::Object(self.types.current));
        }
        for parameter in parameters(self.member.descriptor) {
            self.types.described(parameter)?.append_to(&mut locals);
        }
        self.frame.locals = Rc::new(locals);
        Ok(())
    }

    fn add_handler(&mut self, handler: Handler) -> Verified<H> {
        self.bci = handler.target;
        if !self.is_range(handler.start.into(), handler.end.into())
            || !self.is_instruction(handler.target.into())
        {
            let cause = "Exception table entry splits an instruction";
            return Err(VerifyError::Format(cause.to_owned()));
        }
        self.marks[usize::from(handler.start)].starts_try = true;
        self.marks[usize::from(handler.target)].starts_block = true;

        let throwable = Type::Object(Class::THROWABLE);
        let caught = match handler.catch_type {
            0 => throwable,
            index => Type::Object(self.types.in_pool(index)?),
        };
        require!(
            self.types.is_assignable(caught, throwable)?,
            "Catch type {} is not a subclass of Throwable",
            self.types.show(caught)
        );
        require!(self.code.max_stack > 0, "Operand stack overflow");
        self.handlers.push((handler, caught));
        Ok(())
    }

    pub(super) fn is_instruction(&self, bci: usize) -> bool {
        self.marks
            .get(bci)
            .is_some_and(|mark| mark.starts_instruction)
    }

    /// Whether `start..end` holds whole instructions.
    pub(super) fn is_range(&self, start: usize, end: usize) -> bool {
        self.is_instruction(start) && (end == self.marks.len() || self.is_instruction(end))
    }

    /// Takes up the instruction at `bci`, and returns it with the bci of the next.
    pub(super) fn fetch(&mut self, bci: u16) -> Verified<H, (Instruction<'a>, u16)> {
        require!(
            usize::from(bci) < self.code.bytes.len(),
            "Control flow falls through code end"
        );
        self.bci = bci;
        match Instruction::decode(self.code.bytes, bci.into()) {
            Some((instruction, next)) => Ok((instruction, next as u16)),
            None => reject!("Bad instruction, operand or branch target"),
        }
    }

    /// Goes on from a frame that was kept.
    pub(super) fn resume(&mut self, frame: &Frame) -> Verified<H> {
        self.types.budget.spend(frame.weight())?;
        self.frame.clone_from(frame);
        self.locals_changed = true;
        Ok(())
    }

    /// Applies an instruction to the frame, and follows each edge but the one to the next instruction.
    pub(super) fn execute(
        &mut self,
        instruction: Instruction,
        edges: &mut impl Edges<H>,
    ) -> Verified<H> {
        if self.locals_changed || self.marks[usize::from(self.bci)].starts_try {
            self.reach_handlers(self.frame.this_uninitialized, edges)?;
            self.locals_changed = false;
        }
        let this_was_uninitialized = self.frame.this_uninitialized;
        self.step(instruction)?;
        // A constructor that throws leaves its object half made. The handler must suit the frames
        // before and after, so it can neither use that object nor construct it again.
        if self.locals_changed && matches!(instruction, Instruction::Invoke(Invocation::Special, _))
        {
            self.reach_handlers(this_was_uninitialized, edges)?;
        }
        for target in instruction.targets() {
            edges.reach(self.types, &self.frame, target)?;
        }
        Ok(())
    }

    fn reach_handlers(
        &mut self,
        this_uninitialized: bool,
        edges: &mut impl Edges<H>,
    ) -> Verified<H> {
        self.types.budget.spend(self.handlers.len())?;
        for &(handler, caught) in &self.handlers {
            if (handler.start..handler.end).contains(&self.bci) {
                let frame = Frame {
                    this_uninitialized,
                    ..self.frame.catching(caught)
                };
                edges.reach(self.types, &frame, handler.target)?;
            }
        }
        Ok(())
    }
}
