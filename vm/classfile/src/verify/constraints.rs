//! The static constraints (JVMS 4.9.1). They hold for unreachable code too, so a VM may translate a
//! whole method without a check of its own.

use super::method::Method;
use super::{Hierarchy, Verified};
use crate::descriptor::{MAX_ARGUMENT_SLOTS, MAX_DIMENSIONS, dimensions};
use crate::name::CONSTRUCTOR;
use crate::{Constant, Instruction, Invocation, Kind, Name, parameter_slots};

impl<'a, H: Hierarchy> Method<'_, 'a, H> {
    /// Also marks where instructions and blocks start.
    pub(super) fn check_constraints(&mut self) -> Verified<H> {
        let mut branches = Vec::new();
        let mut bci = 0;
        while usize::from(bci) < self.code.bytes.len() {
            let (instruction, next) = self.fetch(bci)?;
            self.check_operands(instruction)?;
            let mark = &mut self.marks[usize::from(bci)];
            mark.starts_instruction = true;
            mark.starts_block = matches!(instruction, Instruction::Jsr(_) | Instruction::Ret(_));
            branches.extend(instruction.targets().map(|target| (bci, target)));
            bci = next;
        }
        for (source, target) in branches {
            self.bci = source;
            require!(
                self.is_instruction(target.into()),
                "Branch target {target} is inside an instruction"
            );
            self.marks[usize::from(target)].starts_block = true;
        }
        Ok(())
    }

    fn check_operands(&mut self, instruction: Instruction) -> Verified<H> {
        use Instruction::*;
        match instruction {
            Load(kind, local) | Store(kind, local) => self.check_local(local, kind.slots())?,
            Increment(local, _) | Ret(local) => self.check_local(local, 1)?,
            Ldc(index) => self.check_loadable(index, 1)?,
            Ldc2(index) => self.check_loadable(index, 2)?,
            GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => {
                let Constant::Field { class, .. } = self.pool.get(index) else {
                    reject!("Constant {index} is not a field");
                };
                require!(
                    !self.pool.class_name(class).is_array(),
                    "Field of an array class"
                );
            }
            Invoke(invocation, index) => self.check_call(invocation, index)?,
            InvokeDynamic(index) => {
                let Constant::InvokeDynamic { name_and_type, .. } = self.pool.get(index) else {
                    reject!("Constant {index} is not a call site");
                };
                let (name, _) = self.pool.name_and_type(name_and_type);
                require!(
                    !name.starts_with(b"<"),
                    "Illegal call to internal method {name}"
                );
            }
            New(index) => require!(
                !self.class_operand(index)?.is_array(),
                "Illegal use of new on an array class"
            ),
            NewArray(index) => require!(
                dimensions(self.class_operand(index)?) < MAX_DIMENSIONS,
                "Array with too many dimensions"
            ),
            NewMultiArray(index, lengths) => require!(
                (1..=dimensions(self.class_operand(index)?)).contains(&lengths.into()),
                "Illegal dimension {lengths} in multianewarray"
            ),
            CheckCast(index) | InstanceOf(index) => _ = self.class_operand(index)?,
            _ => {}
        }
        Ok(())
    }

    fn check_local(&self, local: u16, slots: usize) -> Verified<H> {
        require!(
            usize::from(local) + slots <= self.code.max_locals.into(),
            "Illegal local variable number {local}"
        );
        Ok(())
    }

    fn check_loadable(&self, index: u16, slots: usize) -> Verified<H> {
        let size = match self.pool.get(index) {
            Constant::Integer(_)
            | Constant::Float(_)
            | Constant::String(_)
            | Constant::MethodHandle { .. }
            | Constant::MethodType(_) => 1,
            Constant::Class(_) if self.types.file.major >= 49 => 1,
            Constant::Long(_) | Constant::Double(_) => 2,
            Constant::Dynamic { name_and_type, .. } => {
                Kind::of(self.pool.name_and_type(name_and_type).1).slots()
            }
            _ => 0,
        };
        require!(
            size == slots,
            "Constant {index} cannot be loaded by this instruction"
        );
        Ok(())
    }

    fn check_call(&mut self, invocation: Invocation, index: u16) -> Verified<H> {
        let suits = match (self.pool.get(index), invocation) {
            (Constant::Method { .. }, _) => invocation != Invocation::Interface,
            (Constant::InterfaceMethod { .. }, Invocation::Interface) => true,
            (Constant::InterfaceMethod { .. }, Invocation::Special | Invocation::Static) => {
                self.types.file.major >= 52
            }
            _ => false,
        };
        require!(
            suits,
            "Constant {index} is not a method that this instruction can call"
        );

        let method = self.pool.member(index);
        let constructs =
            method.name == CONSTRUCTOR && invocation == Invocation::Special && !method.is_interface;
        require!(
            constructs || !method.name.starts_with(b"<"),
            "Illegal call to internal method {}",
            method.name
        );
        self.types.budget.spend(method.descriptor.len())?;
        let slots =
            parameter_slots(method.descriptor) + usize::from(invocation != Invocation::Static);
        require!(slots <= MAX_ARGUMENT_SLOTS, "Too many arguments");
        require!(
            invocation != Invocation::Interface
                || usize::from(self.code.bytes[usize::from(self.bci) + 3]) == slots,
            "Inconsistent args count operand in invokeinterface"
        );
        Ok(())
    }

    fn class_operand(&self, index: u16) -> Verified<H, Name<'a>> {
        match self.pool.try_class_name(index) {
            Some(name) => Ok(name),
            None => reject!("Constant {index} is not a class"),
        }
    }
}
