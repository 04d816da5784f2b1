//! A small assembler, for tests and for the few classes that a VM defines itself.
//!
//! It writes what it is given, valid or not. It panics only on what the format cannot express, such
//! as a 65,536th constant.

use crate::parse::MAGIC;
use crate::{Constant, Flags, Handler, NEWEST_MAJOR, Name};
use std::collections::HashMap;

/// An encoded attribute, which belongs to the builder that made it.
#[derive(Clone)]
pub struct Attribute(Vec<u8>);

/// What a `Code` attribute holds.
#[derive(Clone, Copy, Default)]
pub struct Body<'a> {
    /// The most slots that the operand stack holds.
    pub max_stack: u16,
    /// The number of locals, arguments included.
    pub max_locals: u16,
    /// The instructions.
    pub bytes: &'a [u8],
    /// The exception table.
    pub handlers: &'a [Handler],
    /// Attributes such as `StackMapTable`.
    pub attributes: &'a [Attribute],
}

impl<'a> Body<'a> {
    /// Code with no handlers and no attributes.
    pub fn new(max_stack: u16, max_locals: u16, bytes: &'a [u8]) -> Self {
        Body {
            max_stack,
            max_locals,
            bytes,
            ..Body::default()
        }
    }
}

/// A class file in the making. The methods that add a constant return its index.
#[derive(Clone, Default)]
pub struct ClassBuilder {
    /// The major version: at first Java 25's. Up to 50, code that branches needs no stack maps.
    pub major: u16,
    /// The minor version: at first 0.
    pub minor: u16,
    /// The access flags: at first `PUBLIC | SUPER`.
    pub flags: Flags,
    /// The pool index of the class.
    pub this_class: u16,
    /// The pool index of its superclass.
    pub superclass: u16,
    pool: Vec<u8>,
    pool_slots: usize,
    constants: HashMap<Vec<u8>, u16>,
    interfaces: Vec<Vec<u8>>,
    fields: Vec<Vec<u8>>,
    methods: Vec<Vec<u8>>,
    attributes: Vec<Attribute>,
}

impl ClassBuilder {
    /// A public class with no members.
    pub fn new(name: &str, superclass: &str) -> Self {
        let mut builder = ClassBuilder {
            major: NEWEST_MAJOR,
            flags: Flags::PUBLIC | Flags::SUPER,
            ..ClassBuilder::default()
        };
        builder.this_class = builder.class(name);
        builder.superclass = builder.class(superclass);
        builder
    }

    /// Adds any constant, unless the pool has it already.
    pub fn constant(&mut self, constant: Constant) -> u16 {
        let mut entry = vec![constant.tag()];
        entry.extend(match constant {
            Constant::Unusable => return 0,
            Constant::Utf8(text) => [&words(&[count(text.len())]), text.0].concat(),
            Constant::Integer(value) => value.to_be_bytes().into(),
            Constant::Float(value) => value.to_be_bytes().into(),
            Constant::Long(value) => value.to_be_bytes().into(),
            Constant::Double(value) => value.to_be_bytes().into(),
            Constant::Class(index) | Constant::String(index) | Constant::MethodType(index) => {
                words(&[index])
            }
            Constant::MethodHandle { kind, reference } => {
                [vec![kind], words(&[reference])].concat()
            }
            Constant::Field {
                class: first,
                name_and_type: second,
            }
            | Constant::Method {
                class: first,
                name_and_type: second,
            }
            | Constant::InterfaceMethod {
                class: first,
                name_and_type: second,
            }
            | Constant::NameAndType {
                name: first,
                descriptor: second,
            }
            | Constant::Dynamic {
                bootstrap: first,
                name_and_type: second,
            }
            | Constant::InvokeDynamic {
                bootstrap: first,
                name_and_type: second,
            } => words(&[first, second]),
        });
        *self.constants.entry(entry).or_insert_with_key(|entry| {
            let index = count(self.pool_slots + 1);
            let is_wide = matches!(constant, Constant::Long(_) | Constant::Double(_));
            self.pool_slots += 1 + usize::from(is_wide);
            self.pool.extend(entry);
            index
        })
    }

    /// Adds a [`Constant::Utf8`].
    pub fn utf8(&mut self, text: &str) -> u16 {
        self.constant(Constant::Utf8(Name(&simd_cesu8::mutf8::encode(text))))
    }

    /// Adds a [`Constant::Class`].
    pub fn class(&mut self, name: &str) -> u16 {
        let name = self.utf8(name);
        self.constant(Constant::Class(name))
    }

    /// Adds a [`Constant::String`].
    pub fn string(&mut self, text: &str) -> u16 {
        let text = self.utf8(text);
        self.constant(Constant::String(text))
    }

    /// Adds a [`Constant::NameAndType`].
    pub fn name_and_type(&mut self, name: &str, descriptor: &str) -> u16 {
        let (name, descriptor) = (self.utf8(name), self.utf8(descriptor));
        self.constant(Constant::NameAndType { name, descriptor })
    }

    /// Adds a [`Constant::Field`].
    pub fn field_ref(&mut self, class: &str, name: &str, descriptor: &str) -> u16 {
        let (class, name_and_type) = (self.class(class), self.name_and_type(name, descriptor));
        self.constant(Constant::Field {
            class,
            name_and_type,
        })
    }

    /// Adds a [`Constant::Method`].
    pub fn method_ref(&mut self, class: &str, name: &str, descriptor: &str) -> u16 {
        let (class, name_and_type) = (self.class(class), self.name_and_type(name, descriptor));
        self.constant(Constant::Method {
            class,
            name_and_type,
        })
    }

    /// Adds a [`Constant::InterfaceMethod`].
    pub fn interface_method_ref(&mut self, class: &str, name: &str, descriptor: &str) -> u16 {
        let (class, name_and_type) = (self.class(class), self.name_and_type(name, descriptor));
        self.constant(Constant::InterfaceMethod {
            class,
            name_and_type,
        })
    }

    /// Makes an attribute, for a member, a [`Body`] or [`ClassBuilder::class_attribute`].
    pub fn attribute(&mut self, name: &str, body: &[u8]) -> Attribute {
        Attribute([words(&[self.utf8(name)]), sized(body)].concat())
    }

    /// Makes a `Code` attribute.
    pub fn code(&mut self, body: Body) -> Attribute {
        let encode = |handler: &Handler| {
            words(&[
                handler.start,
                handler.end,
                handler.target,
                handler.catch_type,
            ])
        };
        let parts = [
            words(&[body.max_stack, body.max_locals]),
            sized(body.bytes),
            counted(&body.handlers.iter().map(encode).collect::<Vec<_>>()),
            counted(body.attributes),
        ];
        self.attribute("Code", &parts.concat())
    }

    /// Declares a direct superinterface.
    pub fn interface(&mut self, name: &str) {
        let index = self.class(name);
        self.interfaces.push(words(&[index]));
    }

    /// Declares a field.
    pub fn field(&mut self, flags: Flags, name: &str, descriptor: &str, attributes: &[Attribute]) {
        let field = self.member(flags, name, descriptor, attributes);
        self.fields.push(field);
    }

    /// Declares a method. Its body is among `attributes`: see [`ClassBuilder::code`].
    pub fn method(&mut self, flags: Flags, name: &str, descriptor: &str, attributes: &[Attribute]) {
        let method = self.member(flags, name, descriptor, attributes);
        self.methods.push(method);
    }

    /// Gives the class itself an attribute.
    pub fn class_attribute(&mut self, name: &str, body: &[u8]) {
        let attribute = self.attribute(name, body);
        self.attributes.push(attribute);
    }

    /// The class file.
    pub fn finish(&self) -> Vec<u8> {
        [
            MAGIC.to_be_bytes().into(),
            words(&[self.minor, self.major, count(self.pool_slots + 1)]),
            self.pool.clone(),
            words(&[self.flags.bits(), self.this_class, self.superclass]),
            counted(&self.interfaces),
            counted(&self.fields),
            counted(&self.methods),
            counted(&self.attributes),
        ]
        .concat()
    }

    fn member(
        &mut self,
        flags: Flags,
        name: &str,
        descriptor: &str,
        attributes: &[Attribute],
    ) -> Vec<u8> {
        let head = words(&[flags.bits(), self.utf8(name), self.utf8(descriptor)]);
        [head, counted(attributes)].concat()
    }
}

impl AsRef<[u8]> for Attribute {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Big-endian 16-bit numbers, which most attributes and operands are made of.
pub fn words(values: &[u16]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_be_bytes())
        .collect()
}

fn count(length: usize) -> u16 {
    u16::try_from(length).expect("a class file counts to 65,535")
}

fn counted(items: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut bytes = words(&[count(items.len())]);
    for item in items {
        bytes.extend(item.as_ref());
    }
    bytes
}

fn sized(body: &[u8]) -> Vec<u8> {
    let length = u32::try_from(body.len()).expect("an attribute is shorter than 4 GiB");
    [&length.to_be_bytes(), body].concat()
}
