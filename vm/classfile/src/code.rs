//! The `Code` attribute (JVMS 4.7.3) and its debugging tables.

use crate::reader::{Reader, Truncated, rows, table};
use crate::{Attributes, Name, Pool};
use std::cmp::Reverse;

/// The body of a method.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    /// The most slots that the operand stack holds.
    pub max_stack: u16,
    /// The number of locals, arguments included.
    pub max_locals: u16,
    /// The instructions.
    pub bytes: &'a [u8],
    /// Its attributes.
    pub attributes: Attributes<'a>,
    handlers: &'a [u8],
}

/// An entry of a method's exception table.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Handler {
    /// The first bci that it covers.
    pub start: u16,
    /// The bci after the last that it covers.
    pub end: u16,
    /// Where its code starts.
    pub target: u16,
    /// The pool index of the class that it catches, or 0 for all.
    pub catch_type: u16,
}

/// A variable of the source, over one range of the code.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct LocalVariable<'a> {
    /// The first bci at which it has a value.
    pub start: u16,
    /// The length of the range, in bytes.
    pub length: u16,
    /// Its name.
    pub name: Name<'a>,
    /// Its field descriptor.
    pub descriptor: Name<'a>,
    /// The local that holds it.
    pub slot: u16,
}

impl<'a> Code<'a> {
    pub(crate) fn read(reader: &mut Reader<'a>) -> Result<Self, Truncated> {
        Ok(Code {
            max_stack: reader.u16()?,
            max_locals: reader.u16()?,
            bytes: reader.sized()?,
            handlers: reader.counted(8)?,
            attributes: Attributes::read(reader)?,
        })
    }

    /// The exception handlers, in the order in which they are tried.
    pub fn handlers(&self) -> impl Iterator<Item = Handler> + Clone + use<'a> {
        rows(self.handlers).map(|[start, end, target, catch_type]| Handler {
            start,
            end,
            target,
            catch_type,
        })
    }

    /// Each bci at which a source line starts, with that line, in the file's order.
    pub fn line_numbers<'p>(
        &self,
        pool: &'p Pool<'a>,
    ) -> impl Iterator<Item = (u16, u16)> + use<'a, 'p> {
        self.attributes
            .find_all(pool, "LineNumberTable")
            .flat_map(table::<2>)
            .map(Into::into)
    }

    /// The source line of the instruction at `bci`.
    pub fn line_at(&self, pool: &Pool<'a>, bci: u16) -> Option<u16> {
        // Of entries that share a start, `java` reports the first at that bci and the last after it.
        let earlier = self.line_numbers(pool).filter(|&(start, _)| start <= bci);
        let best = earlier
            .enumerate()
            .max_by_key(|&(order, (start, _))| (start, (start == bci).then_some(Reverse(order))));
        best.map(|(_, (_, line))| line)
    }

    /// The variables that the compiler recorded.
    pub fn local_variables(&self, pool: &Pool<'a>) -> Vec<LocalVariable<'a>> {
        self.variables(pool, "LocalVariableTable")
    }

    /// Those of a generic type, each with its generic signature in place of its descriptor.
    pub fn local_variable_types(&self, pool: &Pool<'a>) -> Vec<LocalVariable<'a>> {
        self.variables(pool, "LocalVariableTypeTable")
    }

    fn variables(&self, pool: &Pool<'a>, attribute: &str) -> Vec<LocalVariable<'a>> {
        self.attributes
            .find_all(pool, attribute)
            .flat_map(table)
            .map(|[start, length, name, descriptor, slot]| LocalVariable {
                start,
                length,
                name: pool.utf8(name),
                descriptor: pool.utf8(descriptor),
                slot,
            })
            .collect()
    }
}
