//! Fields and elements.

use std::{iter, ptr};

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;
use pirn_classfile::Instruction as Bytecode;

use super::{Builder, Step};
use crate::compiler::graph::{Access, Operation, Order, Region, Value};
use crate::natives::REFERENT;
use crate::object::{ELEMENTS_OFFSET, load_bits, size_shift};
use crate::prelude::*;

/// Nobody changes a final field of their classes once its object has been published.
const TRUSTED_PACKAGES: [&str; 6] = [
    "java/lang",
    "java/lang/invoke",
    "sun/invoke",
    "java/lang/foreign",
    "jdk/internal/foreign",
    "java/util/concurrent/atomic",
];

/// A field or an element.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Location {
    pub(super) object: Value,
    /// Unless it is a constant, and so a part of the offset.
    pub(super) index: Option<Value>,
    pub(super) access: Access,
}

/// What a location was last seen to hold. Nothing since has ordered this thread after another.
pub(super) type Remembered = (Location, Value);

/// An old class file may write its static final fields in any method.
fn is_assigned_again(field: &Field) -> bool {
    let class = field.holder();
    let writes_it = |bytes: &[u8]| {
        let decode = |bci: usize| {
            (bci < bytes.len())
                .then(|| Bytecode::decode(bytes, bci))
                .flatten()
        };
        let mut bytecodes = iter::successors(decode(0), |&(_, next)| decode(next));
        bytecodes.any(|(bytecode, _)| matches!(bytecode, Bytecode::PutStatic(index) if class.pool().member(index).name == field.name))
    };
    let others = class
        .methods
        .iter()
        .filter(|method| method.name != "<clinit>");
    !class.has_strict_finals()
        && others
            .filter_map(Method::bytecode)
            .any(|code| writes_it(code.bytes))
}

/// Whether a field that has been read from a constant object will never change.
fn is_settled(field: &Field, object: Obj, bits: u64) -> bool {
    let class = field.holder();
    let is_jdks = |name: &str| class.is_trusted && class.name == name;
    let is_trusted = || {
        let is_record = class
            .superclass()
            .is_some_and(|parent| parent.name == "java/lang/Record");
        let is_listed = class.is_trusted
            && TRUSTED_PACKAGES
                .iter()
                .any(|package| class.name.package() == *package);
        if field.is_static() {
            !is_assigned_again(field)
        } else {
            class.is_hidden || is_record || is_listed
        }
    };
    // The VM itself writes these.
    let is_written = is_jdks("java/lang/System")
        && field.kind == Kind::Reference
        && ["in", "out", "err"].iter().any(|name| field.name == *name)
        || is_jdks("java/lang/invoke/CallSite")
            && !object
                .class()
                .lineage()
                .any(|class| class.name == "java/lang/invoke/ConstantCallSite");
    !is_written
        && (field.flags.contains(Flags::FINAL) && is_trusted() || bits != 0 && field.is_stable())
}

impl Builder<'_> {
    /// The field that the instruction, which is linked, names.
    pub(super) fn field(&mut self) -> &'static Field {
        let (method, bci) = (
            self.scope.code.method,
            self.scope.code.site_at(self.scope.instruction()).bci,
        );
        let bytes = method.bytecode().expect("it has been translated").bytes;
        let Some((
            Bytecode::GetField(index)
            | Bytecode::PutField(index)
            | Bytecode::GetStatic(index)
            | Bytecode::PutStatic(index),
            _,
        )) = Bytecode::decode(bytes, bci.into())
        else {
            unreachable!("the instruction accesses a field");
        };
        method
            .holder()
            .resolve_field(self.thread, index)
            .expect("it has been resolved")
    }

    fn field_location(&mut self, field: &'static Field, object: Value) -> Step<Location> {
        let order = if field.flags.contains(Flags::VOLATILE) {
            Order::Volatile
        } else if ptr::eq(field, REFERENT.field()) {
            // The collector clears it, so what was read before must not stand in for it.
            Order::Paired
        } else {
            Order::Plain
        };
        let access = Access {
            kind: field.kind,
            offset: field.offset() as u32,
            region: Region::Field,
            order,
        };
        Ok(Location {
            object: self.non_null(object)?,
            index: None,
            access,
        })
    }

    pub(super) fn load_field(&mut self, field: &'static Field, object: Value) -> Step<Value> {
        if let Some(holder) = self.object_of(object) {
            // SAFETY: verified code reads a field only of an object that has it.
            let bits = unsafe { field.load_bits(holder) };
            if is_settled(field, holder, bits) {
                let dimensions = field
                    .descriptor
                    .iter()
                    .take_while(|&&letter| letter == b'[')
                    .count();
                return Ok(self.stable_constant(
                    field.kind,
                    bits,
                    if field.is_stable() { dimensions } else { 0 },
                ));
            }
        }
        let location = self.field_location(field, object)?;
        let value = self.load(location);
        self.assume_declared_class(value, field);
        Ok(value)
    }

    pub(super) fn store_field(
        &mut self,
        field: &'static Field,
        object: Value,
        value: Value,
    ) -> Step {
        let location = self.field_location(field, object)?;
        self.store(location, value);
        Ok(())
    }

    fn stable_constant(&mut self, kind: Kind, bits: u64, dimensions: usize) -> Value {
        let constant = self.constant(kind, bits);
        if dimensions > 0 {
            self.stable_dimensions.insert(constant, dimensions);
        }
        constant
    }

    /// The array is not null.
    pub(super) fn length(&mut self, array: Value) -> Value {
        match self.graph[array].operation {
            Operation::Object(array) => self.int(array.length() as i32),
            Operation::Removed { length, .. } => self.int(length as i32),
            Operation::New { .. } => self.graph[array].inputs[0],
            _ => self.push_once(Operation::Length, Kind::Int, &[array]),
        }
    }

    /// Goes on only if `index` is below `length`, which is not negative.
    pub(super) fn check_index(&mut self, index: Value, length: Value) -> Step {
        let is_within = self.compare(IntCC::UnsignedLessThan, index, length);
        self.guard(is_within)
    }

    /// Goes on only if there is such an element.
    pub(super) fn element(&mut self, kind: Kind, array: Value, index: Value) -> Step<Location> {
        self.non_null(array)?;
        let length = self.length(array);
        self.check_index(index, length)?;
        Ok(self.unchecked_element(kind, array, index))
    }

    pub(super) fn unchecked_element(&self, kind: Kind, array: Value, index: Value) -> Location {
        let known = self
            .constant_of(index)
            .and_then(|index| u16::try_from(index).ok());
        let offset = ELEMENTS_OFFSET as u32 + (u32::from(known.unwrap_or(0)) << size_shift(kind));
        let access = Access {
            kind,
            offset,
            region: Region::Element,
            order: Order::Plain,
        };
        Location {
            object: array,
            index: known.is_none().then_some(index),
            access,
        }
    }

    pub(super) fn load_element(&mut self, location: Location) -> Value {
        let Location {
            object,
            index,
            access,
        } = location;
        if let (Some(array), Some(&dimensions), None) = (
            self.object_of(object),
            self.stable_dimensions.get(&object),
            index,
        ) {
            // SAFETY: the index has been checked.
            let bits = unsafe { load_bits(access.kind, array.at(access.offset as usize)) };
            if bits != 0 {
                return self.stable_constant(access.kind, bits, dimensions - 1);
            }
        }
        self.load(location)
    }

    /// A `boolean[]` keeps only the lowest bit.
    pub(super) fn byte_for(&mut self, array: Value, value: Value) -> Value {
        let is_bit = self.constant_of(value).is_some_and(|bits| bits & !1 == 0);
        // The JDK's compiler stores nothing else there.
        if is_bit || self.scope.code.method.holder().is_trusted {
            return value;
        }
        let is_boolean = self.has_shape(array, Class::primitive(Kind::Boolean).array_class().shape);
        let bit = self.narrow(Kind::Boolean, value);
        self.select(is_boolean, bit, value)
    }

    /// The inputs that give a location's address.
    fn address(
        &mut self,
        Location {
            object,
            index,
            access,
        }: Location,
    ) -> [Value; 2] {
        let index = index.unwrap_or_else(|| self.int(0));
        let index = self.unary(Opcode::Uextend, Kind::Long, index);
        [
            object,
            self.binary_with(Opcode::Ishl, index, size_shift(access.kind).into()),
        ]
    }

    pub(super) fn load(&mut self, location: Location) -> Value {
        let Location {
            object,
            index,
            access,
        } = location;
        if let Some(fields) = self
            .state
            .removed
            .get(&object)
            .filter(|_| index.is_none())
            .cloned()
        {
            return self.removed_field(Some(&fields), access.offset, access.kind);
        }
        if let Some(&(_, value)) = self
            .state
            .remembered
            .iter()
            .find(|(known, _)| *known == location)
        {
            return value;
        }
        let address = self.address(location);
        let value = self.push(Operation::Load(access), access.kind, &address);
        match access.order {
            Order::Plain => self.state.remembered.push((location, value)),
            _ => self.state.remembered.clear(),
        }
        value
    }

    pub(super) fn store(&mut self, location: Location, value: Value) {
        let Location {
            object,
            index,
            access,
        } = location;
        let value = self.narrow(access.kind, value);
        if self.state.removed.contains_key(&object) && index.is_none() {
            return self.set_removed_field(object, access.offset, access.kind, value);
        }
        let [_, displacement] = self.address(location);
        self.store_at(access, [object, displacement], value);
        if access.order == Order::Plain {
            self.state.remembered.push((location, value));
        }
    }

    pub(super) fn store_at(
        &mut self,
        access: Access,
        [object, displacement]: [Value; 2],
        value: Value,
    ) {
        let has_barrier = access.kind == Kind::Reference
            && self.constant_of(value) != Some(0)
            && self.state.newborn != Some(object);
        self.push(
            Operation::Store {
                access,
                has_barrier,
            },
            Kind::Void,
            &[object, displacement, value],
        );
        self.state.restart = None;
        self.state
            .remembered
            .retain(|(Location { access: other, .. }, _)| match access.region {
                _ if access.order != Order::Plain => false,
                Region::Field => other.region != Region::Field || other.offset != access.offset,
                Region::Element => {
                    other.region != Region::Element
                        || size_shift(other.kind) != size_shift(access.kind)
                            && access.kind != Kind::Byte
                }
                Region::Unknown => false,
            });
    }
}
