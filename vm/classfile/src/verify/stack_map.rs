//! The `StackMapTable` attribute (JVMS 4.7.4), expanded into frames.

use super::frame::Frame;
use super::method::{MAX_KEPT_SLOTS, Method};
use super::types::Type;
use super::{Hierarchy, Verified, VerifyError};
use crate::budget::Budget;
use crate::reader::{Reader, Truncated};
use std::rc::Rc;

fn malformed<E>(cause: &str) -> VerifyError<E> {
    VerifyError::Format(format!("StackMapTable format error: {cause}"))
}

impl<E> From<Truncated> for VerifyError<E> {
    fn from(_: Truncated) -> Self {
        malformed("it is cut short")
    }
}

impl<H: Hierarchy> Method<'_, '_, H> {
    /// Each declared frame with its bci, in ascending order. The frame in hand is the one at entry.
    pub(super) fn read_stack_map(&mut self) -> Verified<H, Vec<(u16, Frame)>> {
        let body = self.code.attributes.find(self.pool, "StackMapTable");
        let Some(body) = body.filter(|body| !body.is_empty()) else {
            return Ok(Vec::new());
        };
        let mut reader = Reader(body);
        let mut room = Budget(MAX_KEPT_SLOTS);
        let mut locals = self.frame.locals.clone();
        let mut earliest = 0;
        let frames = reader.list(|reader| {
            let previous = locals.clone();
            let (delta, stack) = self.read_frame(reader, &mut locals)?;
            let bci = earliest + usize::from(delta);
            earliest = bci + 1;
            require!(
                self.is_instruction(bci),
                "Stack map frame at {bci}, where no instruction starts"
            );
            self.bci = bci as u16;
            if locals.len() > self.code.max_locals.into()
                || stack.len() > self.code.max_stack.into()
            {
                return Err(malformed("a frame exceeds max_locals or max_stack"));
            }

            let is_shared = Rc::ptr_eq(&previous, &locals);
            room.spend(stack.len() + if is_shared { 0 } else { locals.len() })?;
            self.types.budget.spend(stack.len() + locals.len())?;
            let this_uninitialized = locals.contains(&Type::UninitializedThis)
                || stack.contains(&Type::UninitializedThis);
            let locals = locals.clone();
            Ok((
                self.bci,
                Frame {
                    locals,
                    stack,
                    this_uninitialized,
                    ..Frame::default()
                },
            ))
        })?;
        if !reader.0.is_empty() {
            return Err(malformed("it has extra bytes"));
        }
        Ok(frames)
    }

    /// Updates `locals`, and returns the frame's offset and stack.
    fn read_frame(
        &mut self,
        reader: &mut Reader,
        locals: &mut Rc<Vec<Type>>,
    ) -> Verified<H, (u16, Vec<Type>)> {
        let tag = reader.u8()?;
        let delta = match tag {
            0..=127 => u16::from(tag % 64),
            128..=246 => return Err(malformed("reserved frame type")),
            _ => reader.u16()?,
        };
        let stack_values = match tag {
            64..=127 | 247 => 1,
            248..=250 => {
                let mut kept = locals.as_slice();
                for _ in tag..251 {
                    kept = match kept {
                        [rest @ .., _, Type::SecondHalf] | [rest @ .., _] => rest,
                        [] => return Err(malformed("more locals are chopped than there are")),
                    };
                }
                *locals = Rc::new(kept.to_vec());
                0
            }
            252..=254 => {
                let added = self.read_types(reader, (tag - 251).into())?;
                *locals = Rc::new([locals.as_slice(), &added].concat());
                0
            }
            255 => {
                let count = reader.u16()?;
                *locals = Rc::new(self.read_types(reader, count)?);
                reader.u16()?
            }
            _ => 0,
        };
        Ok((delta, self.read_types(reader, stack_values)?))
    }

    fn read_types(&mut self, reader: &mut Reader, count: u16) -> Verified<H, Vec<Type>> {
        let mut slots = Vec::new();
        for _ in 0..count {
            let value = match reader.u8()? {
                0 => Type::Top,
                1 => Type::Int,
                2 => Type::Float,
                3 => Type::Double,
                4 => Type::Long,
                5 => Type::Null,
                6 => Type::UninitializedThis,
                7 => match reader.u16()? {
                    index if self.pool.try_class_name(index).is_some() => {
                        Type::Object(self.types.in_pool(index)?)
                    }
                    _ => return Err(malformed("bad class index")),
                },
                8 => match reader.u16()? {
                    bci if self.allocated_at(bci).is_some() => Type::Uninitialized(bci),
                    _ => return Err(malformed("an uninitialized type names no new instruction")),
                },
                _ => return Err(malformed("bad verification type")),
            };
            value.append_to(&mut slots);
        }
        Ok(slots)
    }
}
