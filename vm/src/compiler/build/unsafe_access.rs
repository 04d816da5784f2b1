//! `jdk.internal.misc.Unsafe`, on which `VarHandle`s and the atomic classes are built.

use cranelift_codegen::ir::AtomicRmwOp;
use cranelift_codegen::ir::condcodes::IntCC;

use super::intrinsics::Replacement;
use super::{Builder, Step};
use crate::class;
use crate::compiler::graph::{Access, Operation, Order, Region, Value};
use crate::prelude::*;

#[rustfmt::skip]
const TYPES: [(&str, Kind); 9] = [
    ("Boolean", Kind::Boolean), ("Byte", Kind::Byte), ("Char", Kind::Char), ("Short", Kind::Short), ("Int", Kind::Int),
    ("Long", Kind::Long), ("Float", Kind::Float), ("Double", Kind::Double), ("Reference", Kind::Reference),
];

/// Splits a name such as `getIntVolatile`.
fn parse(name: &str) -> Option<(&str, Access)> {
    let (verb, kind, suffix) = TYPES.iter().find_map(|&(word, kind)| {
        name.split_once(word)
            .map(|(verb, suffix)| (verb, kind, suffix))
    })?;
    let order = match suffix {
        "" | "Plain" | "Unaligned" => Order::Plain,
        "Acquire" | "Release" | "Opaque" => Order::Paired,
        "Volatile" => Order::Volatile,
        _ => return None,
    };
    Some((
        verb,
        Access {
            kind,
            offset: 0,
            region: Region::Unknown,
            order,
        },
    ))
}

impl Builder<'_> {
    /// `arguments` lack the receiver.
    pub(super) fn replace_unsafe(
        &mut self,
        method: &Method,
        name: &str,
        arguments: &[Value],
    ) -> Step<Replacement> {
        Ok(match (name, arguments) {
            ("fullFence" | "loadFence" | "storeFence" | "storeStoreFence", []) => {
                let order = if name == "fullFence" {
                    Order::Volatile
                } else {
                    Order::Paired
                };
                self.push(Operation::Fence(order), Kind::Void, &[]);
                self.state.remembered.clear();
                Replacement::Void
            }
            ("allocateInstance", &[mirror]) => {
                let is_plain = |class: &&Class| {
                    let is_concrete = class.file().is_some()
                        && !class.flags.intersects(Flags::ABSTRACT | Flags::INTERFACE);
                    is_concrete && class.is_initialized() && *class != class::CLASS.get()
                };
                match self.class_of(mirror).filter(is_plain) {
                    Some(class) => Replacement::Value(self.allocate(class, None)?),
                    None => Replacement::None,
                }
            }
            (_, &[object, offset, ref operands @ ..])
                if method.descriptor.starts_with(b"(Ljava/lang/Object;J")
                    && let Some((verb, access)) = parse(name) =>
            {
                self.access(verb, access, [object, offset], operands)
            }
            _ => Replacement::None,
        })
    }

    fn access(
        &mut self,
        verb: &str,
        access: Access,
        address @ [object, offset]: [Value; 2],
        operands: &[Value],
    ) -> Replacement {
        let operation = match (verb, operands) {
            ("get", []) => {
                let value = self.push(Operation::Load(access), access.kind, &address);
                if access.order != Order::Plain {
                    self.state.remembered.clear();
                }
                let is_true = (access.kind == Kind::Boolean).then(|| !self.is_zero(value));
                return Replacement::Value(is_true.map_or(value, |is_true| self.as_int(is_true)));
            }
            ("put", &[value]) => {
                self.store_at(access, address, value);
                return Replacement::Void;
            }
            // Java code makes the others out of these.
            _ if !matches!(access.kind, Kind::Int | Kind::Long | Kind::Reference) => {
                return Replacement::None;
            }
            ("compareAndSet" | "weakCompareAndSet" | "compareAndExchange", [_, _]) => {
                Operation::CompareAndSwap(access)
            }
            ("getAndSet", [_]) => Operation::Update(access, AtomicRmwOp::Xchg),
            ("getAndAdd", [_]) => Operation::Update(access, AtomicRmwOp::Add),
            ("getAndBitwiseOr", [_]) => Operation::Update(access, AtomicRmwOp::Or),
            ("getAndBitwiseAnd", [_]) => Operation::Update(access, AtomicRmwOp::And),
            ("getAndBitwiseXor", [_]) => Operation::Update(access, AtomicRmwOp::Xor),
            _ => return Replacement::None,
        };
        let found = self.push(
            operation,
            access.kind,
            &[&[object, offset], operands].concat(),
        );
        self.state.forget_memory();
        let has_swapped = verb
            .ends_with("ompareAndSet")
            .then(|| self.compare(IntCC::Equal, found, operands[0]));
        Replacement::Value(has_swapped.map_or(found, |has_swapped| self.as_int(has_swapped)))
    }
}
