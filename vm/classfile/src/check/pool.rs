//! The constants, and their references to each other (JVMS 4.4).

use super::{Checked, Checker};
use crate::name::{CONSTRUCTOR, INITIALIZER};
use crate::reader::rows;
use crate::{Constant, Error, Name, is_class_name, is_method_descriptor};

impl<'a> Checker<'a> {
    pub(super) fn constants(&mut self) -> Checked {
        for index in 1..self.pool.len() as u16 {
            self.constant(index)?;
        }
        for &(handle, arguments) in &self.class.bootstraps {
            if !matches!(self.pool.get(handle), Constant::MethodHandle { .. }) {
                return Err(Error::bad_index(handle, "a method handle"));
            }
            if let Some([bad]) = rows(arguments).find(|&[index]| !is_loadable(self.pool.get(index)))
            {
                return Err(Error::bad_index(bad, "a bootstrap argument"));
            }
        }
        Ok(())
    }

    /// The entries that this one refers to get their own turn, so only their kinds matter here.
    fn constant(&mut self, index: u16) -> Checked {
        match self.pool.get(index) {
            Constant::Utf8(text) => require!(
                text.is_well_formed(self.class.major <= 47),
                "Illegal UTF8 string in constant pool"
            ),
            Constant::Class(name) => self.legal(self.text(name)?, is_class_name, "class name")?,
            Constant::String(text) => _ = self.text(text)?,
            Constant::MethodType(descriptor) => {
                self.legal(
                    self.text(descriptor)?,
                    is_method_descriptor,
                    "method descriptor",
                )?;
            }
            Constant::NameAndType { .. } => match self.name_and_type(index)? {
                (name, descriptor @ Name([b'(', ..])) => self.signature(name, descriptor)?,
                (name, descriptor) => self.variable(name, descriptor)?,
            },
            Constant::Field {
                class,
                name_and_type,
            } => {
                self.class_name(class)?;
                self.member_name(name_and_type, false)?;
            }
            Constant::Method {
                class,
                name_and_type,
            } => {
                self.class_name(class)?;
                let name = self.member_name(name_and_type, true)?;
                require!(
                    name != INITIALIZER,
                    "Bad method name at constant pool index {index}"
                );
            }
            Constant::InterfaceMethod {
                class,
                name_and_type,
            } => {
                self.class_name(class)?;
                self.member_name(name_and_type, true)?;
            }
            Constant::MethodHandle { kind, reference } => self.method_handle(kind, reference)?,
            Constant::Dynamic {
                bootstrap,
                name_and_type,
            } => {
                self.bootstrap(bootstrap)?;
                self.member_name(name_and_type, false)?;
            }
            Constant::InvokeDynamic {
                bootstrap,
                name_and_type,
            } => {
                self.bootstrap(bootstrap)?;
                self.member_name(name_and_type, true)?;
            }
            Constant::Unusable
            | Constant::Integer(_)
            | Constant::Float(_)
            | Constant::Long(_)
            | Constant::Double(_) => {}
        }
        Ok(())
    }

    fn method_handle(&self, kind: u8, reference: u16) -> Checked {
        require!((1..=9).contains(&kind), "Bad method handle kind {kind}");
        let method = match (kind, self.pool.get(reference)) {
            (1..=4, Constant::Field { .. }) => return Ok(()),
            (5..=8, Constant::Method { name_and_type, .. })
            | (9, Constant::InterfaceMethod { name_and_type, .. }) => name_and_type,
            (6 | 7, Constant::InterfaceMethod { name_and_type, .. }) if self.class.major >= 52 => {
                name_and_type
            }
            _ => {
                return Err(Error::bad_index(
                    reference,
                    "a member that suits its handle",
                ));
            }
        };
        let name = self.member_name(method, true)?;
        let constructs = kind == 8;
        require!(
            name != INITIALIZER && (name == CONSTRUCTOR) == constructs,
            "Bad method name \"{name}\" in a method handle of kind {kind}"
        );
        Ok(())
    }

    fn bootstrap(&self, index: u16) -> Checked {
        require!(
            usize::from(index) < self.class.bootstraps.len(),
            "Missing bootstrap method {index}"
        );
        Ok(())
    }

    fn member_name(&self, name_and_type: u16, is_method: bool) -> Checked<Name<'a>> {
        let (name, descriptor) = self.name_and_type(name_and_type)?;
        let what = if is_method { "Method" } else { "Field" };
        require!(
            descriptor.starts_with(b"(") == is_method,
            "{what} \"{name}\" has illegal signature \"{descriptor}\""
        );
        Ok(name)
    }

    pub(super) fn name_and_type(&self, index: u16) -> Checked<(Name<'a>, Name<'a>)> {
        match self.pool.get(index) {
            Constant::NameAndType { name, descriptor } => {
                Ok((self.text(name)?, self.text(descriptor)?))
            }
            _ => Err(Error::bad_index(index, "a name and type")),
        }
    }

    pub(super) fn text(&self, index: u16) -> Checked<Name<'a>> {
        let text = self.pool.try_utf8(index);
        text.ok_or_else(|| Error::bad_index(index, "text"))
    }

    pub(super) fn class_name(&self, index: u16) -> Checked<Name<'a>> {
        let name = self.pool.try_class_name(index);
        name.ok_or_else(|| Error::bad_index(index, "a class"))
    }
}

fn is_loadable(constant: Constant) -> bool {
    matches!(
        constant,
        Constant::Integer(_)
            | Constant::Float(_)
            | Constant::Long(_)
            | Constant::Double(_)
            | Constant::Class(_)
            | Constant::String(_)
            | Constant::MethodHandle { .. }
            | Constant::MethodType(_)
            | Constant::Dynamic { .. }
    )
}
