//! Verification types (JVMS 4.10.1.2), and how they relate.

use super::{BASE_BUDGET, Hierarchy, Verified, VerifyError::Host};
use crate::budget::Budget;
use crate::name::OBJECT;
use crate::{ClassFile, Flags, Kind, Name};
use std::collections::HashMap;
use std::rc::Rc;

/// The name of a class or array class, numbered by [`Types`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Class(u32);

impl Class {
    pub(super) const OBJECT: Class = Class(0);
    pub(super) const THROWABLE: Class = Class(1);
}

/// What one slot holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    /// Anything, so nothing that may be used.
    Top,
    Int,
    Float,
    Long,
    Double,
    /// The slot after a `Long` or `Double`.
    SecondHalf,
    Null,
    Object(Class),
    /// A constructor's receiver, before it calls another constructor.
    UninitializedThis,
    /// The result of the `new` at this bci.
    Uninitialized(u16),
    /// What a `jsr` to this bci pushed.
    ReturnAddress(u16),
}

impl Type {
    /// The type of a primitive on the stack, or `Object`.
    pub(super) fn of(kind: Kind) -> Type {
        match kind {
            Kind::Boolean | Kind::Byte | Kind::Char | Kind::Short | Kind::Int => Type::Int,
            Kind::Long => Type::Long,
            Kind::Float => Type::Float,
            Kind::Double => Type::Double,
            Kind::Reference => Type::Object(Class::OBJECT),
            Kind::Void => Type::Top,
        }
    }

    pub(super) fn is_wide(self) -> bool {
        matches!(self, Type::Long | Type::Double)
    }

    pub(super) fn is_uninitialized(self) -> bool {
        matches!(self, Type::UninitializedThis | Type::Uninitialized(_))
    }

    pub(super) fn is_reference(self) -> bool {
        matches!(self, Type::Null | Type::Object(_)) || self.is_uninitialized()
    }

    /// Appends the one or two slots that a value takes.
    pub(super) fn append_to(self, slots: &mut Vec<Type>) {
        slots.push(self);
        if self.is_wide() {
            slots.push(Type::SecondHalf);
        }
    }
}

/// The classes that one verification has met, and what it has learnt about them.
pub(super) struct Types<'a, H> {
    pub(super) file: &'a ClassFile<'a>,
    pub(super) hierarchy: &'a mut H,
    pub(super) budget: Budget,
    /// The class being verified.
    pub(super) current: Class,
    is_hidden: bool,
    names: Vec<Rc<[u8]>>,
    numbers: HashMap<Rc<[u8]>, Class>,
    assignable: HashMap<(Class, Class), bool>,
    superclasses: HashMap<Class, Rc<[Class]>>,
}

impl<'a, H: Hierarchy> Types<'a, H> {
    pub(super) fn new(file: &'a ClassFile<'a>, is_hidden: bool, hierarchy: &'a mut H) -> Self {
        let mut types = Types {
            file,
            hierarchy,
            budget: Budget(BASE_BUDGET),
            is_hidden,
            current: Class::OBJECT,
            names: Vec::new(),
            numbers: HashMap::new(),
            assignable: HashMap::new(),
            superclasses: HashMap::new(),
        };
        // In the order of the constants of `Class`.
        types.intern(OBJECT.as_bytes());
        types.intern(b"java/lang/Throwable");
        // No name in a class file holds a dot.
        let suffix: &[u8] = if is_hidden { b".hidden" } else { b"" };
        types.current = types.intern(&[file.name.0, suffix].concat());
        types
    }

    fn intern(&mut self, name: &[u8]) -> Class {
        if let Some(&class) = self.numbers.get(name) {
            return class;
        }
        let (class, name) = (Class(self.names.len() as u32), Rc::<[u8]>::from(name));
        self.names.push(name.clone());
        self.numbers.insert(name, class);
        class
    }

    pub(super) fn named(&mut self, name: &[u8]) -> Verified<H, Class> {
        self.budget.spend(name.len())?;
        Ok(self.intern(name))
    }

    /// The class that a `CONSTANT_Class` names.
    pub(super) fn in_pool(&mut self, index: u16) -> Verified<H, Class> {
        if index == self.file.this_class {
            return Ok(self.current);
        }
        self.named(self.file.pool.class_name(index).0)
    }

    /// The type of a value with this field descriptor.
    pub(super) fn described(&mut self, descriptor: Name) -> Verified<H, Type> {
        Ok(match descriptor.0 {
            [b'L', class @ .., b';'] => Type::Object(self.named(class)?),
            array @ [b'[', ..] => Type::Object(self.named(array)?),
            _ => Type::of(Kind::of(descriptor)),
        })
    }

    pub(super) fn name(&self, class: Class) -> Name<'_> {
        Name(&self.names[class.0 as usize])
    }

    pub(super) fn array_of(&mut self, element: Class) -> Verified<H, Class> {
        let name = match self.name(element) {
            array if array.is_array() => [b"[", array.0].concat(),
            class => [b"[L", class.0, b";"].concat(),
        };
        self.named(&name)
    }

    /// The kind of an array's elements, or `None` if `class` is no array.
    pub(super) fn element_kind(&self, class: Class) -> Option<Kind> {
        let element = self.name(class).0.strip_prefix(b"[")?;
        Some(Kind::of(Name(element)))
    }

    /// The class of the elements, if `class` is an array of references.
    pub(super) fn element_class(&mut self, class: Class) -> Verified<H, Option<Class>> {
        let name = self.names[class.0 as usize].clone();
        let Some(element) = name.strip_prefix(b"[") else {
            return Ok(None);
        };
        Ok(match self.described(Name(element))? {
            Type::Object(element) => Some(element),
            _ => None,
        })
    }

    pub(super) fn is_interface(&mut self, class: Class) -> Verified<H, bool> {
        if class == self.current {
            return Ok(self.file.flags.contains(Flags::INTERFACE));
        }
        let name = Name(&self.names[class.0 as usize]);
        self.hierarchy.is_interface(name).map_err(Host)
    }

    /// The superclasses of a class that is no array, nearest first.
    pub(super) fn superclasses(&mut self, class: Class) -> Verified<H, Rc<[Class]>> {
        if let Some(chain) = self.superclasses.get(&class) {
            self.budget.spend(chain.len())?;
            return Ok(chain.clone());
        }
        // A hidden class cannot be found by name, so the walk from this one starts a step up.
        let mut names = Vec::new();
        let start = if class == self.current {
            names.extend(self.file.superclass.map(|name| name.to_vec()));
            self.file.superclass
        } else {
            Some(Name(&self.names[class.0 as usize]))
        };
        if let Some(start) = start {
            names.extend(self.hierarchy.superclasses(start).map_err(Host)?);
        }
        let chain = names.iter().map(|name| self.named(name));
        let chain = chain.collect::<Result<Rc<[Class]>, _>>()?;
        self.superclasses.insert(class, chain.clone());
        Ok(chain)
    }

    #[inline]
    pub(super) fn is_assignable(&mut self, from: Type, to: Type) -> Verified<H, bool> {
        match (from, to) {
            (_, Type::Top) | (Type::Null, Type::Object(_)) => Ok(true),
            (Type::Object(from), Type::Object(to)) => self.is_class_assignable(from, to),
            _ => Ok(from == to),
        }
    }

    fn is_class_assignable(&mut self, from: Class, to: Class) -> Verified<H, bool> {
        if from == to || to == Class::OBJECT {
            return Ok(true);
        }
        if let Some(&known) = self.assignable.get(&(from, to)) {
            return Ok(known);
        }
        // An entry of the cache takes far more room and time than a slot.
        self.budget.spend(64)?;
        let answer = if self.name(to).is_array() {
            match (self.element_class(from)?, self.element_class(to)?) {
                (Some(from), Some(to)) => self.is_class_assignable(from, to)?,
                _ => false,
            }
        } else if self.name(from).is_array() {
            self.name(to) == "java/lang/Cloneable" || self.name(to) == "java/io/Serializable"
        } else {
            self.is_interface(to)? || self.is_subclass(from, to)?
        };
        self.assignable.insert((from, to), answer);
        Ok(answer)
    }

    fn is_subclass(&mut self, class: Class, ancestor: Class) -> Verified<H, bool> {
        if self.is_hidden && ancestor == self.current {
            return Ok(false);
        }
        let ancestor = Name(&self.names[ancestor.0 as usize]);
        let start = match self.file.superclass {
            _ if class != self.current => Name(&self.names[class.0 as usize]),
            Some(superclass) if superclass != ancestor => superclass,
            direct => return Ok(direct.is_some()),
        };
        self.hierarchy.is_subclass(start, ancestor).map_err(Host)
    }

    /// The most precise type that both are assignable to.
    pub(super) fn merge(&mut self, one: Type, other: Type) -> Verified<H, Type> {
        Ok(match (one, other) {
            _ if one == other => one,
            (Type::Null, object @ Type::Object(_)) | (object @ Type::Object(_), Type::Null) => {
                object
            }
            (Type::Object(one), Type::Object(other)) => {
                Type::Object(self.merge_classes(one, other)?)
            }
            _ => Type::Top,
        })
    }

    /// Interfaces merge to `Object`, which loses nothing, since any object may stand for one.
    fn merge_classes(&mut self, one: Class, other: Class) -> Verified<H, Class> {
        if one == Class::OBJECT || other == Class::OBJECT {
            return Ok(Class::OBJECT);
        }
        if let (Some(one), Some(other)) = (self.element_class(one)?, self.element_class(other)?) {
            let element = self.merge_classes(one, other)?;
            return self.array_of(element);
        }
        if self.name(one).is_array() || self.name(other).is_array() || self.is_interface(one)? {
            return Ok(Class::OBJECT);
        }
        for &candidate in [one].iter().chain(&*self.superclasses(one)?) {
            // The first test can fail, if the name means another class to this loader.
            if self.is_class_assignable(one, candidate)?
                && self.is_class_assignable(other, candidate)?
            {
                return Ok(candidate);
            }
        }
        Ok(Class::OBJECT)
    }

    /// A type as messages name it.
    pub(super) fn show(&self, value: Type) -> String {
        match value {
            Type::Top => "an unusable value".to_owned(),
            Type::Int => "int".to_owned(),
            Type::Float => "float".to_owned(),
            Type::Long => "long".to_owned(),
            Type::Double => "double".to_owned(),
            Type::SecondHalf => "half of a long or double".to_owned(),
            Type::Null => "null".to_owned(),
            Type::Object(class) => format!("'{}'", self.name(class)),
            Type::UninitializedThis => "uninitializedThis".to_owned(),
            Type::Uninitialized(bci) => format!("uninitialized({bci})"),
            Type::ReturnAddress(_) => "a return address".to_owned(),
        }
    }
}
