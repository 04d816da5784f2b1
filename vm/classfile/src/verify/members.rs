//! The instructions that make objects and use their members: initialisation (JVMS 4.10.2.4) and
//! protected access (4.10.1.8).

use super::method::Method;
use super::types::{Class, Type};
use super::{Hierarchy, Verified, VerifyError};
use crate::name::CONSTRUCTOR;
use crate::{Constant, Instruction, Invocation, MemberRef, Name, parameters, return_type};

impl<H: Hierarchy> Method<'_, '_, H> {
    pub(super) fn access_field(
        &mut self,
        instruction: Instruction,
        field: MemberRef,
    ) -> Verified<H> {
        let value = self.types.described(field.descriptor)?;
        match instruction {
            Instruction::GetStatic(_) => self.push(value),
            Instruction::PutStatic(_) => self.pop(value).map(drop),
            Instruction::GetField(_) => {
                self.pop_receiver(field)?;
                self.push(value)
            }
            _ => {
                self.pop(value)?;
                // A constructor may set its own class's fields before it calls another.
                if self.frame.stack.last() == Some(&Type::UninitializedThis)
                    && self.declares(field)?
                {
                    self.pop_any().map(drop)
                } else {
                    self.pop_receiver(field)
                }
            }
        }
    }

    fn declares(&mut self, field: MemberRef) -> Verified<H, bool> {
        let fields = &self.types.file.fields;
        let length = field.name.len() + field.descriptor.len();
        self.types.budget.spend(fields.len() * (1 + length / 64))?;
        Ok(self.types.in_pool(field.class)? == self.types.current
            && fields
                .iter()
                .any(|own| own.name == field.name && own.descriptor == field.descriptor))
    }

    pub(super) fn invoke(&mut self, invocation: Invocation, method: MemberRef) -> Verified<H> {
        self.pop_arguments(method.descriptor)?;
        match invocation {
            Invocation::Static => {}
            Invocation::Virtual => self.pop_receiver(method)?,
            Invocation::Interface => {
                let interface = self.types.in_pool(method.class)?;
                self.pop(Type::Object(interface))?;
            }
            Invocation::Special if method.name == CONSTRUCTOR => self.construct(method)?,
            Invocation::Special => {
                self.check_inherited(method)?;
                self.pop(Type::Object(self.types.current))?;
            }
        }
        self.push_result(method.descriptor)
    }

    pub(super) fn invoke_dynamic(&mut self, index: u16) -> Verified<H> {
        let Constant::InvokeDynamic { name_and_type, .. } = self.pool.get(index) else {
            unreachable!("the static constraints admit only a call site");
        };
        let (_, descriptor) = self.pool.name_and_type(name_and_type);
        self.pop_arguments(descriptor)?;
        self.push_result(descriptor)
    }

    fn pop_arguments(&mut self, descriptor: Name) -> Verified<H> {
        self.types.budget.spend(descriptor.len())?;
        for parameter in parameters(descriptor).collect::<Vec<_>>().into_iter().rev() {
            let expected = self.types.described(parameter)?;
            self.pop(expected)?;
        }
        Ok(())
    }

    fn push_result(&mut self, descriptor: Name) -> Verified<H> {
        if descriptor.ends_with(b"V") {
            return Ok(());
        }
        let result = self.types.described(return_type(descriptor))?;
        self.push(result)
    }

    fn pop_receiver(&mut self, member: MemberRef) -> Verified<H> {
        let owner = self.types.in_pool(member.class)?;
        match self.pop(Type::Object(owner))? {
            Type::Object(receiver) => self.check_protected(owner, member, receiver),
            _ => Ok(()),
        }
    }

    /// A protected member from another package may be used only on this class and its subclasses.
    fn check_protected(&mut self, owner: Class, member: MemberRef, receiver: Class) -> Verified<H> {
        let (types, name) = (&mut *self.types, member.name);
        let current = types.current;
        // An array's `clone` is public, though old compilers name `Object`'s.
        let clones_array = name == "clone" && types.name(receiver).is_array();
        if receiver == current || clones_array || !types.superclasses(current)?.contains(&owner) {
            return Ok(());
        }
        types.budget.spend(name.len())?;
        let is_protected = types
            .hierarchy
            .is_protected_elsewhere(self.pool.class_name(member.class), name, member.descriptor)
            .map_err(VerifyError::Host)?;
        require!(
            !is_protected
                || receiver != Class::OBJECT
                    && types.is_assignable(Type::Object(receiver), Type::Object(current))?,
            "Bad access to protected member {name} of {}",
            types.show(Type::Object(receiver))
        );
        Ok(())
    }

    /// `invokespecial` names this class, a superclass or a direct superinterface.
    fn check_inherited(&mut self, method: MemberRef) -> Verified<H> {
        let (file, name) = (self.types.file, self.pool.class_name(method.class));
        let (owner, current) = (self.types.in_pool(method.class)?, self.types.current);
        if owner == current || file.superclass == Some(name) {
            return Ok(());
        }
        self.types
            .budget
            .spend(file.interfaces.len() * (1 + name.len() / 64))?;
        require!(
            file.interfaces.contains(&name)
                || !method.is_interface
                    && self.types.superclasses(current)?.contains(&owner)
                    && self
                        .types
                        .is_assignable(Type::Object(current), Type::Object(owner))?,
            "Bad invokespecial: {name} is not a superclass or a direct superinterface"
        );
        Ok(())
    }

    /// `new`. Objects are told apart by its bci, so none from an earlier turn may stay usable.
    pub(super) fn allocate(&mut self) -> Verified<H> {
        let object = Type::Uninitialized(self.bci);
        require!(
            !self.frame.stack.contains(&object),
            "The last object from this new is still uninitialized on the operand stack"
        );
        self.replace(object, Type::Top)?;
        self.push(object)
    }

    fn construct(&mut self, constructor: MemberRef) -> Verified<H> {
        let name = self.pool.class_name(constructor.class);
        let owner = self.types.in_pool(constructor.class)?;
        let object = self.pop_any()?;
        let class = match object {
            Type::UninitializedThis => {
                require!(
                    owner == self.types.current || self.types.file.superclass == Some(name),
                    "Bad <init> method call: {name} is not this class or its direct superclass"
                );
                self.frame.this_uninitialized = false;
                self.types.current
            }
            Type::Uninitialized(bci) => {
                let made = self
                    .allocated_at(bci)
                    .map(|index| self.types.in_pool(index));
                require!(
                    made.transpose()? == Some(owner),
                    "Call to wrong <init> method: the object is no {name}"
                );
                self.check_protected(owner, constructor, owner)?;
                owner
            }
            found => return self.bad_operand(found, "an uninitialized object"),
        };
        self.replace(object, Type::Object(class))
    }

    /// The pool index of the class that the instruction at `bci` makes, if it is a `new`.
    pub(super) fn allocated_at(&self, bci: u16) -> Option<u16> {
        match Instruction::decode(self.code.bytes, bci.into()) {
            Some((Instruction::New(class), _)) if self.is_instruction(bci.into()) => Some(class),
            _ => None,
        }
    }

    fn replace(&mut self, old: Type, new: Type) -> Verified<H> {
        let writes = self.frame.locals.len() * self.frame.subroutines.len();
        self.types.budget.spend(self.frame.weight() + writes)?;
        self.frame.replace(old, new);
        self.locals_changed = true;
        Ok(())
    }
}
