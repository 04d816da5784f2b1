//! Format checking (JVMS 4.8): all that can be known about a class without its instructions or any
//! other class.
//!
//! Where HotSpot is more lenient than the specification so that old compilers' output loads, so is
//! this.

/// Returns a `ClassFormatError` unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(Error::Format(format!($($message)+)));
        }
    };
}

mod attributes;
mod flags;
mod pool;

use crate::budget::Budget;
use crate::descriptor::{MAX_ARGUMENT_SLOTS, is_field_name, is_method_name};
use crate::name::{CONSTRUCTOR, INITIALIZER, OBJECT};
use crate::{ClassFile, Error, Flags, Member, Name, Pool};
use crate::{is_field_descriptor, is_method_descriptor};
use attributes::Owner;
use std::collections::HashSet;

type Checked<T = ()> = Result<T, Error>;

// How many bytes of names may be scanned: this many, and more for each byte of the file.
const BASE_BUDGET: usize = 1 << 24;
const BUDGET_PER_BYTE: usize = 64;

struct Checker<'a> {
    class: &'a ClassFile<'a>,
    pool: &'a Pool<'a>,
    budget: Budget,
}

pub(crate) fn format(class: &ClassFile, file_length: usize) -> Checked {
    let mut checker = Checker {
        class,
        pool: &class.pool,
        budget: Budget(BASE_BUDGET + BUDGET_PER_BYTE * file_length),
    };
    checker.constants()?;
    checker.header()?;
    for field in &class.fields {
        checker.field(field)?;
    }
    for method in &class.methods {
        checker.method(method)?;
    }
    distinct(&class.fields, "field")?;
    distinct(&class.methods, "method")?;
    checker.attributes(class.attributes, Owner::Class)
}

pub(crate) fn wrong_length(attribute: Name) -> Error {
    Error::Format(format!("Wrong {attribute} attribute length"))
}

fn distinct(members: &[Member], what: &str) -> Checked {
    let mut seen = HashSet::with_capacity(members.len());
    for Member {
        name, descriptor, ..
    } in members
    {
        require!(
            seen.insert((name, descriptor)),
            "Duplicate {what} name \"{name}\" with signature \"{descriptor}\""
        );
    }
    Ok(())
}

impl Checker<'_> {
    fn header(&mut self) -> Checked {
        let ClassFile {
            name,
            superclass,
            interfaces,
            ..
        } = self.class;
        flags::class(self.class.flags, self.class.major)?;
        require!(!name.is_array(), "Bad class name");
        match *superclass {
            None => require!(*name == OBJECT, "Invalid superclass index 0"),
            Some(superclass) => require!(!superclass.is_array(), "Bad superclass name"),
        }
        require!(
            !self.is_interface() || *superclass == Some(OBJECT.into()),
            "Interfaces must have java.lang.Object as superclass"
        );
        require!(
            *name != OBJECT || interfaces.is_empty(),
            "java.lang.Object cannot implement an interface"
        );
        let mut seen = HashSet::with_capacity(interfaces.len());
        for &interface in interfaces {
            self.legal(interface, |name| !name.is_array(), "interface name")?;
            require!(
                seen.insert(interface),
                "Duplicate interface name \"{interface}\""
            );
        }
        Ok(())
    }

    fn field(&mut self, field: &Member) -> Checked {
        self.variable(field.name, field.descriptor)?;
        flags::field(field, self.is_interface(), self.class.major)?;
        self.attributes(field.attributes, Owner::Field(field))
    }

    fn method(&mut self, method: &Member) -> Checked {
        let name = method.name;
        self.signature(name, method.descriptor)?;
        flags::method(method, self.is_interface(), self.class.major)?;
        require!(
            method.argument_slots() <= MAX_ARGUMENT_SLOTS,
            "Too many arguments in the signature of method {name}"
        );
        let has_code = method.attributes.find(self.pool, "Code").is_some();
        if method.flags.intersects(Flags::NATIVE | Flags::ABSTRACT) {
            require!(
                !has_code,
                "Code attribute in native or abstract method {name}"
            );
        } else {
            require!(has_code, "Absent Code attribute in method {name}");
        }
        self.attributes(method.attributes, Owner::Method(method))
    }

    /// Checks the name and descriptor of a field, record component or local.
    fn variable(&mut self, name: Name, descriptor: Name) -> Checked {
        self.legal(name, is_field_name, "field name")?;
        self.legal(descriptor, is_field_descriptor, "field descriptor")
    }

    /// Checks the name and descriptor of a method.
    fn signature(&mut self, name: Name, descriptor: Name) -> Checked {
        self.legal(name, is_method_name, "method name")?;
        self.legal(descriptor, is_method_descriptor, "method descriptor")?;
        let fits = if name == INITIALIZER && self.class.major >= 51 {
            descriptor == "()V"
        } else {
            name != INITIALIZER && name != CONSTRUCTOR || descriptor.ends_with(b"V")
        };
        require!(
            fits,
            "Method \"{name}\" has illegal signature \"{descriptor}\""
        );
        Ok(())
    }

    fn legal(&mut self, text: Name, rule: fn(Name) -> bool, what: &str) -> Checked {
        require!(
            self.budget.spend(text.len()).is_ok(),
            "Too many uses of long names"
        );
        require!(rule(text), "Illegal {what} \"{text}\"");
        Ok(())
    }

    fn is_interface(&self) -> bool {
        self.class.flags.contains(Flags::INTERFACE)
    }
}
