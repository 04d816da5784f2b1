//! Access flags, and the form in which the rest of the VM sees them.

use crate::name::{INITIALIZER, Name};

bitflags::bitflags! {
    /// The access flags of a class, field or method. Some bits mean one thing in each.
    #[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
    pub struct Flags: u16 {
        /// Accessible from any package.
        const PUBLIC = 0x0001;
        /// Accessible within its nest.
        const PRIVATE = 0x0002;
        /// Accessible to its package and to subclasses.
        const PROTECTED = 0x0004;
        /// Belongs to no instance.
        const STATIC = 0x0008;
        /// Cannot be extended, overridden or assigned again.
        const FINAL = 0x0010;
        /// Of a class: `invokespecial` has its modern meaning.
        const SUPER = 0x0020;
        /// Of a method: holds a monitor while it runs.
        const SYNCHRONIZED = 0x0020;
        /// Of a field: accesses are sequentially consistent.
        const VOLATILE = 0x0040;
        /// Of a method: the compiler made it to forward a call.
        const BRIDGE = 0x0040;
        /// Of a field: not serialised.
        const TRANSIENT = 0x0080;
        /// Of a method: the last parameter collects arguments.
        const VARARGS = 0x0080;
        /// Of a method: not written in bytecode.
        const NATIVE = 0x0100;
        /// An interface.
        const INTERFACE = 0x0200;
        /// Has no instances, or no body.
        const ABSTRACT = 0x0400;
        /// Of a method: declared `strictfp`.
        const STRICT = 0x0800;
        /// Not in the source.
        const SYNTHETIC = 0x1000;
        /// An annotation interface.
        const ANNOTATION = 0x2000;
        /// An enum class, or one of its constants.
        const ENUM = 0x4000;
        /// A module descriptor.
        const MODULE = 0x8000;
    }
}

// The bits that JVMS tables 4.1-B, 4.7.6-A, 4.5-A and 4.6-A define.
const CLASS_BITS: u16 = 0x7631;
const INNER_CLASS_BITS: u16 = 0x763f;
const FIELD_BITS: u16 = 0x50df;
const METHOD_BITS: u16 = 0x1dff;

impl Flags {
    pub(crate) fn of_class(bits: u16, major: u16) -> Flags {
        Flags::from_bits_retain(bits & CLASS_BITS).with_implied_abstract(major)
    }

    pub(crate) fn of_inner_class(bits: u16, major: u16) -> Flags {
        Flags::from_bits_retain(bits & INNER_CLASS_BITS).with_implied_abstract(major)
    }

    pub(crate) fn of_field(bits: u16) -> Flags {
        Flags::from_bits_retain(bits & FIELD_BITS)
    }

    pub(crate) fn of_method(bits: u16, name: Name, major: u16) -> Flags {
        let flags = Flags::from_bits_retain(bits & METHOD_BITS);
        match major {
            _ if name != INITIALIZER => flags,
            ..=50 => Flags::STATIC,
            51..=60 => flags & (Flags::STATIC | Flags::STRICT),
            _ => flags & Flags::STATIC,
        }
    }

    /// Compilers before Java 6 left the bit off some interfaces.
    fn with_implied_abstract(self, major: u16) -> Flags {
        if major < 50 && self.contains(Flags::INTERFACE) {
            self | Flags::ABSTRACT
        } else {
            self
        }
    }
}
