//! What each instruction demands of the frame, and does to it (JVMS 4.10.1.9).
//!
//! Operands are taken on trust here, since `constraints` has checked them.

use super::method::Method;
use super::types::{Class, Type};
use super::{Hierarchy, Verified};
use crate::{Constant, Instruction, Kind, Operator, return_type};
use std::collections::BTreeSet;

const OBJECT: Type = Type::Object(Class::OBJECT);

impl<H: Hierarchy> Method<'_, '_, H> {
    pub(super) fn step(&mut self, instruction: Instruction) -> Verified<H> {
        use Instruction::*;
        self.types.budget.spend(4 + self.frame.subroutines.len())?;
        match instruction {
            Nop | Goto(_) => Ok(()),
            Null => self.push(Type::Null),
            Int(_) => self.push(Type::Int),
            Long(_) => self.push(Type::Long),
            Float(_) => self.push(Type::Float),
            Double(_) => self.push(Type::Double),
            Ldc(index) | Ldc2(index) => self.load_constant(index),

            Load(kind, local) => {
                let value = self.local(kind, local)?;
                self.push(value)
            }
            Store(kind, local) => self.store(kind, local),
            Increment(local, _) => self.local(Kind::Int, local).map(drop),

            Pop(slots) => {
                let start = self.whole_values(self.frame.stack.len(), slots)?;
                self.frame.stack.truncate(start);
                Ok(())
            }
            Dup { slots, under } => {
                let copied = self.whole_values(self.frame.stack.len(), slots)?;
                let place = self.whole_values(copied, under)?;
                self.frame.stack.extend_from_within(copied..);
                self.frame.stack[place..].rotate_right(slots.into());
                self.check_depth()
            }
            Swap => {
                let upper = self.whole_values(self.frame.stack.len(), 1)?;
                let lower = self.whole_values(upper, 1)?;
                self.frame.stack.swap(lower, upper);
                Ok(())
            }

            Binary(Operator::Shl | Operator::Shr | Operator::Ushr, kind) => {
                self.apply(&[kind, Kind::Int], kind)
            }
            Binary(_, kind) => self.apply(&[kind, kind], kind),
            Negate(kind) => self.apply(&[kind], kind),
            Convert { from, to } => self.apply(&[from], to),
            Compare { kind, .. } => self.apply(&[kind, kind], Kind::Int),

            IfZero(..) | Switch(_) => self.apply(&[Kind::Int], Kind::Void),
            IfInts(..) => self.apply(&[Kind::Int, Kind::Int], Kind::Void),
            IfNull(..) | MonitorEnter | MonitorExit => self.pop_reference().map(drop),
            IfReferences(..) => {
                self.pop_reference()?;
                self.pop_reference().map(drop)
            }
            Jsr(subroutine) => {
                let outer = self.frame.subroutines.insert(subroutine, BTreeSet::new());
                require!(
                    outer.is_none(),
                    "Recursive call to the subroutine at {subroutine}"
                );
                self.push(Type::ReturnAddress(subroutine))
            }
            // Inference checks it, when it finds where it leads.
            Ret(_) => Ok(()),
            Return(kind) => self.leave(kind),
            Throw => self.pop(Type::Object(Class::THROWABLE)).map(drop),

            GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => {
                self.access_field(instruction, self.pool.member(index))
            }
            Invoke(invocation, index) => self.invoke(invocation, self.pool.member(index)),
            InvokeDynamic(index) => self.invoke_dynamic(index),
            New(_) => self.allocate(),
            InstanceOf(_) => self.apply(&[Kind::Reference], Kind::Int),
            CheckCast(index) => {
                let class = self.types.in_pool(index)?;
                self.pop(OBJECT)?;
                self.push(Type::Object(class))
            }

            NewPrimitiveArray(kind) => {
                let array = self.types.named(&[b'[', kind.letter()])?;
                self.new_array(array, 1)
            }
            NewArray(index) => {
                let element = self.types.in_pool(index)?;
                let array = self.types.array_of(element)?;
                self.new_array(array, 1)
            }
            NewMultiArray(index, lengths) => {
                let array = self.types.in_pool(index)?;
                self.new_array(array, lengths)
            }
            ArrayLength => {
                self.pop_array(None)?;
                self.push(Type::Int)
            }
            ArrayLoad(kind) => {
                self.pop(Type::Int)?;
                let element = match self.pop_array(Some(kind))? {
                    _ if kind != Kind::Reference => Type::of(kind),
                    Some(array) => self
                        .types
                        .element_class(array)?
                        .map_or(OBJECT, Type::Object),
                    None => Type::Null,
                };
                self.push(element)
            }
            ArrayStore(kind) => {
                self.apply(&[Kind::Int, kind], Kind::Void)?;
                self.pop_array(Some(kind)).map(drop)
            }
        }
    }

    pub(super) fn push(&mut self, value: Type) -> Verified<H> {
        value.append_to(&mut self.frame.stack);
        self.check_depth()
    }

    fn check_depth(&self) -> Verified<H> {
        require!(
            self.frame.stack.len() <= self.code.max_stack.into(),
            "Operand stack overflow"
        );
        Ok(())
    }

    /// Pops one value of any type and size.
    pub(super) fn pop_any(&mut self) -> Verified<H, Type> {
        self.frame.stack.pop_if(|slot| *slot == Type::SecondHalf);
        match self.frame.stack.pop() {
            Some(value) => Ok(value),
            None => reject!("Operand stack underflow"),
        }
    }

    /// Pops a value that is assignable to `expected`, and returns its own type.
    pub(super) fn pop(&mut self, expected: Type) -> Verified<H, Type> {
        let found = self.pop_any()?;
        if !self.types.is_assignable(found, expected)? {
            return self.bad_operand(found, &self.types.show(expected));
        }
        Ok(found)
    }

    /// Pops a reference, initialised or not.
    fn pop_reference(&mut self) -> Verified<H, Type> {
        match self.pop_any()? {
            found if found.is_reference() => Ok(found),
            found => self.bad_operand(found, "a reference"),
        }
    }

    /// Pops `null`, or an array whose elements suit `kind`, and returns its class.
    fn pop_array(&mut self, kind: Option<Kind>) -> Verified<H, Option<Class>> {
        let suits = |element| {
            kind.is_none_or(|kind| {
                kind == element || (kind, element) == (Kind::Byte, Kind::Boolean)
            })
        };
        match (self.pop_any()?, kind) {
            (Type::Null, _) => Ok(None),
            (Type::Object(class), _) if self.types.element_kind(class).is_some_and(suits) => {
                Ok(Some(class))
            }
            (found, Some(kind)) => self.bad_operand(found, &format!("an array of {}", kind.name())),
            (found, None) => self.bad_operand(found, "an array"),
        }
    }

    #[cold]
    pub(super) fn bad_operand<T>(&self, found: Type, expected: &str) -> Verified<H, T> {
        let found = self.types.show(found);
        reject!("Bad type on operand stack: expected {expected}, found {found}")
    }

    /// Pops `operands`, the last first, and pushes `result`.
    fn apply(&mut self, operands: &[Kind], result: Kind) -> Verified<H> {
        for &operand in operands.iter().rev() {
            self.pop(Type::of(operand))?;
        }
        match result {
            Kind::Void => Ok(()),
            _ => self.push(Type::of(result)),
        }
    }

    /// Checks that the `slots` slots below `end` hold whole, usable values, and returns their start.
    fn whole_values(&self, end: usize, slots: u8) -> Verified<H, usize> {
        let Some(start) = end.checked_sub(slots.into()) else {
            reject!("Operand stack underflow");
        };
        match &self.frame.stack[start..end] {
            [found @ (Type::SecondHalf | Type::Top), ..] | [_, found @ Type::Top] => {
                self.bad_operand(*found, "a whole value")
            }
            _ => Ok(start),
        }
    }

    fn local(&self, kind: Kind, index: u16) -> Verified<H, Type> {
        let found = self.frame.local(index.into());
        let suits = match kind {
            Kind::Reference => found.is_reference(),
            _ => self.frame.holds(index.into(), Type::of(kind)),
        };
        require!(
            suits,
            "Bad local variable type: local {index} holds no {}, but starts with {}",
            kind.name(),
            self.types.show(found)
        );
        Ok(found)
    }

    fn store(&mut self, kind: Kind, index: u16) -> Verified<H> {
        let value = match (kind, self.frame.stack.last()) {
            (Kind::Reference, Some(Type::ReturnAddress(_))) => self.pop_any()?,
            (Kind::Reference, _) => self.pop_reference()?,
            _ => self.pop(Type::of(kind))?,
        };
        let growth = usize::from(index).saturating_sub(self.frame.locals.len());
        self.types.budget.spend(growth)?;
        self.frame.store(index.into(), value);
        self.locals_changed = true;
        Ok(())
    }

    fn load_constant(&mut self, index: u16) -> Verified<H> {
        let descriptor = match self.pool.get(index) {
            Constant::Integer(_) => "I".into(),
            Constant::Float(_) => "F".into(),
            Constant::Long(_) => "J".into(),
            Constant::Double(_) => "D".into(),
            Constant::String(_) => "Ljava/lang/String;".into(),
            Constant::Class(_) => "Ljava/lang/Class;".into(),
            Constant::MethodHandle { .. } => "Ljava/lang/invoke/MethodHandle;".into(),
            Constant::MethodType(_) => "Ljava/lang/invoke/MethodType;".into(),
            Constant::Dynamic { name_and_type, .. } => self.pool.name_and_type(name_and_type).1,
            _ => unreachable!("the static constraints admit only loadable constants"),
        };
        let value = self.types.described(descriptor)?;
        self.push(value)
    }

    fn new_array(&mut self, array: Class, lengths: u8) -> Verified<H> {
        for _ in 0..lengths {
            self.pop(Type::Int)?;
        }
        self.push(Type::Object(array))
    }

    fn leave(&mut self, kind: Kind) -> Verified<H> {
        self.types.budget.spend(self.member.descriptor.len())?;
        let declared = return_type(self.member.descriptor);
        require!(
            Type::of(Kind::of(declared)) == Type::of(kind),
            "Wrong return instruction"
        );
        require!(
            !self.frame.this_uninitialized,
            "Constructor must call super() or this() before return"
        );
        if kind != Kind::Void {
            let expected = self.types.described(declared)?;
            self.pop(expected)?;
        }
        Ok(())
    }
}
