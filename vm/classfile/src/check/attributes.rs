//! The standard attributes (JVMS 4.7). One that is unknown, misplaced or newer than the file is
//! ignored.

use super::{Checked, Checker, flags, wrong_length};
use crate::attributes::{is_annotations, is_defined};
use crate::descriptor::is_field_name;
use crate::reader::{Reader, rows};
use crate::{Attributes, Code, Constant, Error, Flags, Kind, Member, Name};
use std::collections::HashSet;

/// What a table of attributes belongs to.
#[derive(Clone, Copy)]
pub(super) enum Owner<'a> {
    Class,
    Field(&'a Member<'a>),
    Method(&'a Member<'a>),
    Code(&'a Code<'a>),
    Component,
}

/// How often an attribute may appear in one table.
#[derive(PartialEq)]
enum Occurs {
    Once,
    Freely,
}

#[derive(Clone, Copy)]
struct Attribute<'a> {
    name: Name<'a>,
    body: &'a [u8],
}

impl<'a> Attribute<'a> {
    /// Reads the body, all of which `read` must use.
    fn whole<T, E>(self, read: impl FnOnce(&mut Reader<'a>) -> Result<T, E>) -> Checked<T> {
        let mut reader = Reader(self.body);
        match read(&mut reader) {
            Ok(value) if reader.0.is_empty() => Ok(value),
            _ => Err(wrong_length(self.name)),
        }
    }

    fn table<const N: usize>(self) -> Checked<impl Iterator<Item = [u16; N]>> {
        self.whole(|reader| reader.counted(2 * N)).map(rows)
    }

    fn index(self) -> Checked<u16> {
        self.whole(Reader::u16)
    }
}

impl Checker<'_> {
    pub(super) fn attributes(&mut self, attributes: Attributes, owner: Owner) -> Checked {
        // Only standard names enter this list, so it stays short.
        let mut seen = Vec::new();
        for (index, body) in attributes.entries() {
            let name = self.text(index)?;
            if is_defined(name, self.class.major)
                && self.attribute(Attribute { name, body }, owner)? == Occurs::Once
            {
                require!(!seen.contains(&name), "Multiple {name} attributes");
                seen.push(name);
            }
        }
        Ok(())
    }

    fn attribute(&mut self, attribute: Attribute, owner: Owner) -> Checked<Occurs> {
        match (owner, attribute.name.0) {
            (Owner::Code(_), b"StackMapTable") => {}
            (Owner::Code(code), _) => {
                self.debugging_table(attribute, code)?;
                return Ok(Occurs::Freely);
            }
            (_, b"Signature") | (Owner::Class, b"SourceFile") => {
                _ = self.text(attribute.index()?)?
            }
            (Owner::Class | Owner::Field(_) | Owner::Method(_), b"Synthetic" | b"Deprecated") => {
                attribute.whole(|reader| reader.take(0))?;
                return Ok(Occurs::Freely);
            }
            (Owner::Field(field), b"ConstantValue") if field.flags.contains(Flags::STATIC) => {
                self.constant_value(field, attribute.index()?)?;
            }
            (Owner::Method(method), b"Code") => self.code(method, &attribute.whole(Code::read)?)?,
            (Owner::Method(_), b"Exceptions") => self.classes(attribute)?,
            (Owner::Method(_), b"MethodParameters") => {
                attribute.whole(|reader| {
                    let count = reader.u8()?;
                    reader.take(4 * usize::from(count))
                })?;
            }
            (Owner::Class, b"InnerClasses") => self.inner_classes(attribute)?,
            (Owner::Class, b"EnclosingMethod") => {
                for [class, method] in rows(attribute.whole(|reader| reader.take(4))?) {
                    self.class_name(class)?;
                    if method != 0 {
                        self.name_and_type(method)?;
                    }
                }
            }
            (Owner::Class, b"NestHost") => {
                self.class_name(attribute.index()?)?;
                require!(
                    self.class.find("NestMembers").is_none(),
                    "Conflicting NestHost and NestMembers attributes"
                );
            }
            (Owner::Class, b"NestMembers") => self.classes(attribute)?,
            (Owner::Class, b"PermittedSubclasses") => {
                require!(
                    !self.class.flags.contains(Flags::FINAL),
                    "PermittedSubclasses attribute in a final class"
                );
                self.classes(attribute)?;
            }
            (Owner::Class, b"Record") => self.record(attribute)?,
            (Owner::Class, b"BootstrapMethods" | b"SourceDebugExtension") => {}
            // Reflection parses these, and reports their faults itself.
            _ if is_annotations(attribute.name) => {}
            _ => return Ok(Occurs::Freely),
        }
        Ok(Occurs::Once)
    }

    fn classes(&self, attribute: Attribute) -> Checked {
        attribute
            .table()?
            .try_for_each(|[index]| self.class_name(index).map(drop))
    }

    fn constant_value(&self, field: &Member, index: u16) -> Checked {
        let fits = match (Kind::of(field.descriptor), self.pool.get(index)) {
            (Kind::Long, Constant::Long(_))
            | (Kind::Float, Constant::Float(_))
            | (Kind::Double, Constant::Double(_))
            | (
                Kind::Boolean | Kind::Byte | Kind::Char | Kind::Short | Kind::Int,
                Constant::Integer(_),
            ) => true,
            (_, Constant::String(_)) => field.descriptor == "Ljava/lang/String;",
            _ => false,
        };
        require!(
            fits,
            "Inconsistent constant value type for field {}",
            field.name
        );
        Ok(())
    }

    fn code(&mut self, method: &Member, code: &Code) -> Checked {
        let (name, length) = (method.name, code.bytes.len());
        require!(
            (1..=0xffff).contains(&length),
            "Invalid code length {length} of method {name}"
        );
        require!(
            method.argument_slots() <= code.max_locals.into(),
            "Arguments can't fit into locals of method {name}"
        );
        for handler in code.handlers() {
            require!(
                handler.start < handler.end && usize::from(handler.end) <= length,
                "Illegal exception table range in method {name}"
            );
            require!(
                usize::from(handler.target) < length,
                "Illegal exception table handler in method {name}"
            );
            if handler.catch_type != 0 {
                self.class_name(handler.catch_type)?;
            }
        }
        self.attributes(code.attributes, Owner::Code(code))
    }

    fn debugging_table(&mut self, attribute: Attribute, code: &Code) -> Checked {
        let (table, code_length) = (attribute.name, code.bytes.len());
        if table == "LineNumberTable" {
            for [start, _line] in attribute.table()? {
                require!(
                    usize::from(start) < code_length,
                    "Invalid pc {start} in {table}"
                );
            }
        } else if table == "LocalVariableTable" || table == "LocalVariableTypeTable" {
            for [start, length, name, descriptor, slot] in attribute.table()? {
                let (start, length) = (usize::from(start), usize::from(length));
                require!(
                    start < code_length && start + length <= code_length,
                    "Invalid range of {length} bytes from pc {start} in {table}"
                );
                let (name, descriptor) = (self.text(name)?, self.text(descriptor)?);
                let slots = if table == "LocalVariableTable" {
                    self.variable(name, descriptor)?;
                    Kind::of(descriptor).slots()
                } else {
                    self.legal(name, is_field_name, "field name")?;
                    1
                };
                require!(
                    usize::from(slot) + slots <= code.max_locals.into(),
                    "Invalid index {slot} in {table}"
                );
            }
        }
        Ok(())
    }

    fn inner_classes(&self, attribute: Attribute) -> Checked {
        let major = self.class.major;
        let mut seen = HashSet::new();
        for entry @ [inner, outer, simple_name, bits] in attribute.table()? {
            self.class_name(inner)?;
            require!(
                outer == 0 || !self.class_name(outer)?.is_array(),
                "Outer class is an array class in InnerClasses attribute"
            );
            require!(inner != outer, "Class is both outer and inner class");
            if simple_name != 0 {
                self.text(simple_name)?;
            }
            flags::class(Flags::of_inner_class(bits, major), major)?;
            require!(
                major < 49 || seen.insert(entry),
                "Duplicate entry in InnerClasses attribute"
            );
        }
        Ok(())
    }

    fn record(&mut self, attribute: Attribute) -> Checked {
        let mut reader = Reader(attribute.body);
        let components = reader.list(|reader| Member::read(reader, self.pool))?;
        if !reader.0.is_empty() {
            return Err(wrong_length(attribute.name));
        }
        for component in components {
            self.variable(component.name, component.descriptor)?;
            self.attributes(component.attributes, Owner::Component)?;
        }
        Ok(())
    }
}
