//! Resolves the constant that an instruction's bytecode names, and replaces the instruction.

use pirn_classfile::{Instruction as Bytecode, Invocation};

use super::trap::machine;
use crate::class::CallSite;
use crate::code::{Op, VirtualCall, address_of};
use crate::invoke;
use crate::prelude::*;

/// On x86-64 every load is as strong as a volatile one needs.
const LOADS_ARE_ORDERED: bool = cfg!(target_arch = "x86_64");

struct Linker<'a> {
    thread: &'a JavaThread,
    user: &'static Class,
    method: &'static Method,
    site: CallSite,
    /// Cleared if this thread is still initialising a class, for which others must stop here.
    is_final: bool,
}

#[inline(never)]
pub(super) fn link(thread: &JavaThread) -> Result<(Op, u64)> {
    let (instruction, running) = (
        machine(thread).instruction(),
        thread.stack.activations().next().expect("it has trapped"),
    );
    let method = running.method();
    let bytes = method.bytecode().expect("it has been translated").bytes;
    let (bytecode, _) = Bytecode::decode(bytes, running.bci.into()).expect("it has been verified");
    let site = CallSite {
        method: method.index,
        bci: running.bci,
    };
    let mut linker = Linker {
        thread,
        user: method.holder(),
        method,
        site,
        is_final: true,
    };
    let (op, data) = linker.link(bytecode)?;
    if linker.is_final {
        instruction.replace(op, data);
    }
    Ok((op, data))
}

impl Linker<'_> {
    fn link(&mut self, bytecode: Bytecode<'_>) -> Result<(Op, u64)> {
        let Self { thread, user, .. } = *self;
        let class = |index: u16| user.resolve_class(thread, index);
        Ok(match bytecode {
            Bytecode::Ldc(index) | Bytecode::Ldc2(index) => match user
                .resolve_constant(thread, index)?
            {
                Value::Ref(Some(object)) => (Op::Root, object.slot().expose_provenance() as u64),
                wide @ (Value::Long(_) | Value::Double(_)) => (Op::Wide, wide.bits()),
                word => (Op::Word, word.bits()),
            },
            Bytecode::GetField(index) => get_field(self.field(index, false, false)?),
            Bytecode::PutField(index) => put_field(self.field(index, false, true)?),
            Bytecode::GetStatic(index) => get_static(self.field(index, true, false)?),
            Bytecode::PutStatic(index) => put_static(self.field(index, true, true)?),
            Bytecode::Invoke(invocation, index) => self.call(invocation, index)?,
            Bytecode::InvokeDynamic(index) => {
                let adapter = user.resolve_adapter(thread, index, self.site, || {
                    invoke::link_call_site(thread, user, index)
                })?;
                (Op::CallStaticAdapter, address_of(adapter))
            }
            Bytecode::New(index) => {
                let class = class(index)?;
                if class.flags.intersects(Flags::ABSTRACT | Flags::INTERFACE) {
                    return Err(thread.throw(Exception::InstantiationError, class));
                }
                self.initialize(class)?;
                let size = class.quick_size();
                (Op::New, u64::from(size) << 32 | u64::from(class.shape))
            }
            Bytecode::NewPrimitiveArray(kind) => (
                Op::NewArray,
                address_of(Class::primitive(kind).array_class()),
            ),
            Bytecode::NewArray(index) => (Op::NewArray, address_of(class(index)?.array_class())),
            Bytecode::NewMultiArray(index, _) => (Op::NewNestedArrays, address_of(class(index)?)),
            Bytecode::CheckCast(index) => (Op::CheckCast, address_of(class(index)?)),
            Bytecode::InstanceOf(index) => (Op::InstanceOf, address_of(class(index)?)),
            _ => unreachable!("it names no constant"),
        })
    }

    fn initialize(&mut self, class: &'static Class) -> Result {
        class.initialize(self.thread)?;
        self.is_final = class.is_initialized();
        Ok(())
    }

    fn field(&mut self, index: u16, is_static: bool, is_write: bool) -> Result<&'static Field> {
        let Self {
            thread,
            user,
            method,
            ..
        } = *self;
        let field = user.resolve_field(thread, index)?;
        let (holder, name, sort) = (field.holder(), field.name, staticness(is_static));
        if field.is_static() != is_static {
            return Err(thread.throw(
                Exception::IncompatibleClassChange,
                format_args!("Expected {sort} field {holder}.{name}"),
            ));
        }
        if is_write && field.flags.contains(Flags::FINAL) {
            let initializer = if is_static { "<clinit>" } else { "<init>" };
            let refuse = |place: String| {
                thread.throw(Exception::IllegalAccess, format_args!("Update to {sort} final field {holder}.{name} attempted from a different {place}"))
            };
            if holder != user {
                return Err(refuse(format!(
                    "class ({user}) than the field's declaring class"
                )));
            }
            if user.has_strict_finals() && method.name != initializer {
                return Err(refuse(format!(
                    "method ({}) than the initializer method {initializer} ",
                    method.name
                )));
            }
        }
        if is_static {
            self.initialize(holder)?;
        }
        Ok(field)
    }

    fn call(&mut self, invocation: Invocation, index: u16) -> Result<(Op, u64)> {
        let Self { thread, user, .. } = *self;
        let (member, mut method) = (
            user.pool().member(index),
            user.resolve_method(thread, index)?,
        );
        let is_static = invocation == Invocation::Static;
        if method.is_static() != is_static {
            let message = format_args!(
                "{} {} method '{method}'",
                if is_static { "Expected" } else { "Expecting" },
                staticness(is_static)
            );
            return Err(thread.throw(Exception::IncompatibleClassChange, message));
        }
        let pick = |if_static: Op, if_not: Op| if is_static { if_static } else { if_not };
        if method.flags.contains(Flags::NATIVE | Flags::VARARGS)
            && method.holder().polymorphic_method(method.name).is_some()
        {
            // Every call that names this constant can share one adapter.
            let anywhere = CallSite { method: 0, bci: 0 };
            let adapter = user.resolve_adapter(thread, index, anywhere, || {
                invoke::link_polymorphic(thread, user, method, member.descriptor)
            })?;
            return Ok((
                pick(Op::CallStaticAdapter, Op::CallBoundAdapter),
                address_of(adapter),
            ));
        }
        let virtual_call = move |named: &'static Class| {
            address_of(user.owner.own(VirtualCall::new(method, named)))
        };
        match invocation {
            Invocation::Static => self.initialize(method.holder())?,
            Invocation::Special => {
                method =
                    user.select_special(thread, user.resolve_class(thread, member.class)?, method)?;
                if user.is_interface() && !method.is_constructor() {
                    return Ok((Op::CallFromInterface, address_of(method)));
                }
            }
            // The verifier has not checked that the receiver implements it.
            _ if method.holder().is_interface() => {
                let named = user.resolve_class(thread, member.class)?;
                if named.is_interface() && named != method.holder() && !user.is_trusted {
                    return Ok((Op::CallSubinterface, virtual_call(named)));
                }
                return Ok((Op::CallInterface, virtual_call(method.holder())));
            }
            _ if !method.is_bound() => return Ok((Op::CallVirtual, virtual_call(method.holder()))),
            _ => {}
        }
        let code = method.plain_code(thread)?;
        Ok(match code.leaf {
            Some(_) => (
                pick(Op::CallStaticLeaf, Op::CallBoundLeaf),
                address_of(code),
            ),
            None if code.does_nothing()
                && method.holder().is_trusted
                && (is_static || method.is_constructor()) =>
            {
                (Op::CallEmpty, address_of(code))
            }
            None => (pick(Op::CallStatic, Op::CallBound), address_of(method)),
        })
    }
}

fn staticness(is_static: bool) -> &'static str {
    if is_static { "static" } else { "non-static" }
}

fn is_volatile(field: &Field) -> bool {
    field.flags.contains(Flags::VOLATILE)
}

fn get_field(field: &Field) -> (Op, u64) {
    let op = match field.kind {
        _ if is_volatile(field) && !LOADS_ARE_ORDERED => return (Op::GetField, address_of(field)),
        Kind::Boolean | Kind::Byte => Op::GetByte,
        Kind::Char => Op::GetChar,
        Kind::Short => Op::GetShort,
        Kind::Long | Kind::Double => Op::GetWide,
        _ => Op::GetWord,
    };
    (op, field.offset() as u64)
}

fn put_field(field: &Field) -> (Op, u64) {
    let op = match field.kind {
        _ if is_volatile(field) => return (Op::PutField, address_of(field)),
        Kind::Boolean => Op::PutBoolean,
        Kind::Int | Kind::Float => Op::PutWord,
        Kind::Long | Kind::Double => Op::PutWide,
        Kind::Reference => Op::PutReference,
        _ => return (Op::PutField, address_of(field)),
    };
    (op, field.offset() as u64)
}

fn place_of_static(field: &Field) -> u64 {
    u64::from(field.holder().mirror().obj().bits()) << 32 | field.offset() as u64
}

fn get_static(field: &Field) -> (Op, u64) {
    match get_field(field).0 {
        Op::GetWord => (Op::GetStaticWord, place_of_static(field)),
        Op::GetWide => (Op::GetStaticWide, place_of_static(field)),
        Op::GetByte => (Op::GetStaticByte, place_of_static(field)),
        _ => (Op::GetStatic, address_of(field)),
    }
}

fn put_static(field: &Field) -> (Op, u64) {
    match put_field(field).0 {
        Op::PutWord => (Op::PutStaticWord, place_of_static(field)),
        Op::PutWide => (Op::PutStaticWide, place_of_static(field)),
        _ => (Op::PutStatic, address_of(field)),
    }
}
