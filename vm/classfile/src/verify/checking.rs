//! Verification by type checking (JVMS 4.10.1): one pass, against the frames that the file declares.

use super::frame::Frame;
use super::method::{Edges, Method};
use super::types::{Type, Types};
use super::{Hierarchy, Verified, VerifyError};
use crate::Instruction;
use crate::reader::table;
use std::rc::Rc;

/// The declared frames, by ascending bci.
struct Declared<'a>(&'a [(u16, Frame)]);

impl<H: Hierarchy> Edges<H> for Declared<'_> {
    fn reach(&mut self, types: &mut Types<H>, frame: &Frame, target: u16) -> Verified<H> {
        let Ok(position) = self.0.binary_search_by_key(&target, |&(bci, _)| bci) else {
            reject!("Expecting a stack map frame at branch target {target}");
        };
        let declared = &self.0[position].1;
        types.budget.spend(declared.weight())?;
        let cause = format_args!("Inconsistent stack map frame at {target}");
        require!(
            frame.stack.len() == declared.stack.len(),
            "{cause}: the stack has {} slots, not {}",
            frame.stack.len(),
            declared.stack.len()
        );
        require!(
            declared.this_uninitialized || !frame.this_uninitialized,
            "{cause}: this is still uninitialized"
        );

        let mut check = |place: &str, index: usize, found: Type, expected: Type| -> Verified<H> {
            require!(
                types.is_assignable(found, expected)?,
                "{cause}: {place} {index} holds {}, not {}",
                types.show(found),
                types.show(expected)
            );
            Ok(())
        };
        if !Rc::ptr_eq(&frame.locals, &declared.locals) {
            for (index, &expected) in declared.locals.iter().enumerate() {
                check("local", index, frame.local(index), expected)?;
            }
        }
        for (index, &expected) in declared.stack.iter().enumerate() {
            check("stack slot", index, frame.stack[index], expected)?;
        }
        Ok(())
    }
}

impl<H: Hierarchy> Method<'_, '_, H> {
    pub(super) fn check_types(&mut self) -> Verified<H> {
        self.check_variable_ranges()?;
        let frames = self.read_stack_map()?;
        let mut upcoming = frames.iter().peekable();
        let mut edges = Declared(&frames);
        let (mut bci, mut falls_through) = (0, true);
        // Where the last instruction falls through, `fetch` rejects the method.
        while falls_through || usize::from(bci) < self.code.bytes.len() {
            let (instruction, next) = self.fetch(bci)?;
            require!(
                !matches!(instruction, Instruction::Jsr(_) | Instruction::Ret(_)),
                "Bad instruction: jsr and ret need a class file of version 50 or older"
            );
            match upcoming.next_if(|(start, _)| *start == bci) {
                Some((_, declared)) => {
                    if falls_through {
                        edges.reach(self.types, &self.frame, bci)?;
                    }
                    self.resume(declared)?;
                }
                None => require!(falls_through, "Expecting a stack map frame"),
            }
            self.execute(instruction, &mut edges)?;
            (bci, falls_through) = (next, instruction.falls_through());
        }
        Ok(())
    }

    fn check_variable_ranges(&self) -> Verified<H> {
        let tables = self
            .code
            .attributes
            .find_all(self.pool, "LocalVariableTable");
        for [start, length, ..] in tables.flat_map(table::<5>) {
            if !self.is_range(start.into(), usize::from(start) + usize::from(length)) {
                let cause = "Local variable table entry splits an instruction";
                return Err(VerifyError::Format(cause.to_owned()));
            }
        }
        Ok(())
    }
}
