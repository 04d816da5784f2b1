//! Fields and methods.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8};
use std::{fmt, ptr};

use pirn_classfile::{Attributes, Member, external_name, parameter_slots, parameters, return_type};

use crate::code::Entry;
use crate::prelude::*;

/// A member's class. It is made after its members, but before anyone sees them.
#[derive(Clone, Copy)]
pub(super) struct Holder(pub(super) *const Class);

// SAFETY: it stands for a `&'static Class`.
unsafe impl Send for Holder {}
// SAFETY: as above.
unsafe impl Sync for Holder {}

impl Holder {
    #[inline(always)]
    fn get(self) -> &'static Class {
        // SAFETY: the class is in place before a member can be reached, and is freed with it.
        unsafe { &*self.0 }
    }
}

pub(crate) struct Field {
    pub(super) holder: Holder,
    pub(crate) name: Name<'static>,
    pub(crate) descriptor: Name<'static>,
    pub(crate) flags: Flags,
    pub(crate) kind: Kind,
    pub(super) offset: u32,
    /// Whether an agent watches its reads, and its writes.
    pub(crate) watched: [AtomicBool; 2],
    /// Its place among its class's fields.
    pub(crate) index: u32,
}

impl Field {
    #[inline(always)]
    pub(crate) fn holder(&self) -> &'static Class {
        self.holder.get()
    }

    /// In an instance, or for a static field in the mirror.
    #[inline(always)]
    pub(crate) fn offset(&self) -> usize {
        self.offset as usize
    }

    #[inline]
    pub(crate) fn is_static(&self) -> bool {
        self.flags.contains(Flags::STATIC)
    }

    #[inline]
    pub(crate) fn is_watched(&self, is_write: bool) -> bool {
        self.watched[usize::from(is_write)].load(Relaxed)
    }

    /// Whether the JDK promises that it changes at most once, and likewise its elements.
    pub(crate) fn is_stable(&self) -> bool {
        let declaration = self.declaration().filter(|_| self.holder().is_trusted);
        declaration.is_some_and(|field| {
            let mut annotations = field.attributes.annotation_types(self.holder().pool());
            annotations.any(|name| name == "Ljdk/internal/vm/annotation/Stable;")
        })
    }

    /// `None` for a field that the VM has injected, which Java code must not see.
    pub(crate) fn declaration(&self) -> Option<&'static Member<'static>> {
        self.holder().file()?.fields.get(self.index as usize)
    }
}

/// What the JDK's internal annotations say of a method.
#[derive(Clone, Copy)]
pub(crate) enum Mark {
    /// It is left out of stack traces.
    Hidden = 1,
    CallerSensitive = 2,
    /// It is the code of a method handle.
    LambdaForm = 4,
    /// It accesses a memory segment, whose arena must not be closed meanwhile.
    Scoped = 8,
    ForceInline = 16,
    DontInline = 32,
}

const MARKS: [(&str, Mark); 6] = [
    (
        "Ljdk/internal/vm/annotation/ForceInline;",
        Mark::ForceInline,
    ),
    ("Ljdk/internal/vm/annotation/DontInline;", Mark::DontInline),
    ("Ljdk/internal/vm/annotation/Hidden;", Mark::Hidden),
    (
        "Ljdk/internal/reflect/CallerSensitive;",
        Mark::CallerSensitive,
    ),
    ("Ljava/lang/invoke/LambdaForm$Compiled;", Mark::LambdaForm),
    (
        "Ljdk/internal/misc/ScopedMemoryAccess$Scoped;",
        Mark::Scoped,
    ),
];
const MARKS_ARE_READ: u8 = 0x80;

pub(crate) struct Method {
    pub(crate) entry: Entry,
    pub(super) holder: Holder,
    pub(crate) name: Name<'static>,
    pub(crate) descriptor: Name<'static>,
    pub(crate) flags: Flags,
    /// Its place among its class's methods.
    pub(crate) index: u16,
    /// Its place in a receiver's table for its class or interface, if it is not static.
    pub(super) table_index: u32,
    marks: AtomicU8,
    /// What JNI has found or registered for a native method, or null.
    pub(crate) native_function: AtomicPtr<()>,
    /// What its frames in stack traces are copied from.
    pub(crate) trace_element: OnceLock<Kept>,
}

impl Method {
    pub(super) fn new(
        holder: Holder,
        member: &Member<'static>,
        index: usize,
        table_index: usize,
    ) -> Self {
        Self {
            entry: Entry::default(),
            holder,
            name: member.name,
            descriptor: member.descriptor,
            flags: member.flags,
            index: index as u16,
            table_index: table_index as u32,
            marks: AtomicU8::new(0),
            native_function: AtomicPtr::default(),
            trace_element: OnceLock::new(),
        }
    }

    #[inline(always)]
    pub(crate) fn holder(&self) -> &'static Class {
        self.holder.get()
    }

    pub(crate) fn declaration(&self) -> &'static Member<'static> {
        &self.holder().file().expect("it has a method").methods[usize::from(self.index)]
    }

    pub(crate) fn attributes(&self) -> Attributes<'static> {
        self.declaration().attributes
    }

    pub(crate) fn bytecode(&self) -> Option<pirn_classfile::Code<'static>> {
        self.declaration().code(self.holder().pool())
    }

    #[inline]
    pub(crate) fn is_static(&self) -> bool {
        self.flags.contains(Flags::STATIC)
    }

    pub(crate) fn is_native(&self) -> bool {
        self.flags.contains(Flags::NATIVE)
    }

    pub(crate) fn is_constructor(&self) -> bool {
        self.name == "<init>"
    }

    /// Whether every call of it runs this very method.
    pub(crate) fn is_bound(&self) -> bool {
        self.flags
            .intersects(Flags::STATIC | Flags::PRIVATE | Flags::FINAL)
            || self.holder().flags.contains(Flags::FINAL)
            || self.is_constructor()
    }

    /// The kind of each argument, the receiver first.
    pub(crate) fn argument_kinds(&self) -> impl Iterator<Item = Kind> + Clone + use<> {
        let receiver = (!self.is_static()).then_some(Kind::Reference);
        receiver
            .into_iter()
            .chain(parameters(self.descriptor).map(Kind::of))
    }

    /// With the receiver.
    pub(crate) fn argument_slots(&self) -> usize {
        parameter_slots(self.descriptor) + usize::from(!self.is_static())
    }

    pub(crate) fn result_kind(&self) -> Kind {
        Kind::of(return_type(self.descriptor))
    }

    #[inline]
    pub(crate) fn has_mark(&self, mark: Mark) -> bool {
        if self.marks.load(Relaxed) == 0 {
            self.marks
                .store(self.read_marks() | MARKS_ARE_READ, Relaxed);
        }
        self.marks.load(Relaxed) & mark as u8 != 0
    }

    #[cold]
    fn read_marks(&self) -> u8 {
        let class = self.holder();
        let mut marks = if class.is_hidden {
            Mark::Hidden as u8
        } else {
            0
        };
        if class.is_trusted {
            for annotation in self.attributes().annotation_types(class.pool()) {
                let mark = MARKS.iter().find(|(name, _)| annotation == *name);
                marks |= mark.map_or(0, |&(_, mark)| mark as u8);
            }
        }
        marks
    }

    /// As error messages have it: `int a.B.name(long, java.lang.String)`.
    pub(crate) fn describe(
        prefix: impl fmt::Display,
        name: Name<'_>,
        descriptor: Name<'_>,
    ) -> String {
        let types: Vec<_> = parameters(descriptor).map(external_name).collect();
        format!(
            "{} {prefix}{name}({})",
            external_name(return_type(descriptor)),
            types.join(", ")
        )
    }
}

impl PartialEq for Method {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = format_args!("{}.", self.holder());
        formatter.write_str(&Self::describe(prefix, self.name, self.descriptor))
    }
}
