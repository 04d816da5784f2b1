//! Fields, methods and record components.

use crate::reader::{Reader, indices, rows};
use crate::{Attributes, Code, Error, Flags, Name, Pool};

/// A field, method or record component.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    /// Its access flags, without undefined bits. A record component has none.
    pub flags: Flags,
    /// Its name.
    pub name: Name<'a>,
    /// Its field or method descriptor.
    pub descriptor: Name<'a>,
    /// Its attributes.
    pub attributes: Attributes<'a>,
}

impl<'a> Member<'a> {
    /// Reads what follows the flags, which is all that a record component has.
    pub(crate) fn read(reader: &mut Reader<'a>, pool: &Pool<'a>) -> Result<Self, Error> {
        let mut text = || {
            let index = reader.u16()?;
            pool.try_utf8(index)
                .ok_or_else(|| Error::bad_index(index, "text"))
        };
        Ok(Member {
            flags: Flags::empty(),
            name: text()?,
            descriptor: text()?,
            attributes: Attributes::read(reader)?,
        })
    }

    /// The body of a method that is neither abstract nor native.
    pub fn code(&self, pool: &Pool<'a>) -> Option<Code<'a>> {
        // A field may carry an attribute of this name, which means nothing and was not checked.
        if !self.is_method() {
            return None;
        }
        Code::read(&mut Reader(self.attributes.find(pool, "Code")?)).ok()
    }

    /// The pool index of a static field's initial value.
    pub fn constant_value(&self, pool: &Pool<'a>) -> Option<u16> {
        if self.is_method() || !self.flags.contains(Flags::STATIC) {
            return None;
        }
        self.attributes.index(pool, "ConstantValue")
    }

    /// The pool index of each class in a method's `throws` clause.
    pub fn exceptions(&self, pool: &Pool<'a>) -> Vec<u16> {
        let body = self.attributes.find(pool, "Exceptions");
        body.filter(|_| self.is_method())
            .map(indices)
            .unwrap_or_default()
    }

    /// The pool index of each parameter's name, and its flags.
    ///
    /// The indices are not checked: reflection reports a bad one when it is asked.
    pub fn parameters(&self, pool: &Pool<'a>) -> Option<Vec<(u16, u16)>> {
        let body = self.attributes.find(pool, "MethodParameters")?;
        Some(rows::<2>(body.get(1..)?).map(Into::into).collect())
    }

    /// How many locals a method's arguments take, with its receiver.
    pub fn argument_slots(&self) -> usize {
        crate::parameter_slots(self.descriptor) + usize::from(!self.flags.contains(Flags::STATIC))
    }

    fn is_method(&self) -> bool {
        self.descriptor.starts_with(b"(")
    }
}
