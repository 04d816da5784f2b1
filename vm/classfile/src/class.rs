//! A parsed class, and what its attributes say.

use crate::reader::{Reader, indices, rows, table};
use crate::{Attributes, Flags, Member, Name, Pool};

/// A class file, borrowed from its bytes. [`ClassFile::parse`] makes one.
#[derive(Clone)]
pub struct ClassFile<'a> {
    /// The major version: 69 for Java 25.
    pub major: u16,
    /// The minor version: 65535 if it uses preview features.
    pub minor: u16,
    /// Its constants.
    pub pool: Pool<'a>,
    /// Its access flags, without undefined bits.
    pub flags: Flags,
    /// Its name, such as `java/lang/String`.
    pub name: Name<'a>,
    /// The pool index of the class itself.
    pub this_class: u16,
    /// Its superclass. Only `java/lang/Object` has none.
    pub superclass: Option<Name<'a>>,
    /// Its direct superinterfaces.
    pub interfaces: Vec<Name<'a>>,
    /// The fields that it declares.
    pub fields: Vec<Member<'a>>,
    /// The methods that it declares.
    pub methods: Vec<Member<'a>>,
    /// Its attributes.
    pub attributes: Attributes<'a>,
    /// Each bootstrap method's handle and raw arguments. They vary in size, and are asked for by index.
    pub(crate) bootstraps: Vec<(u16, &'a [u8])>,
}

/// An entry of the `InnerClasses` attribute.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct InnerClass<'a> {
    /// The pool index of the nested class.
    pub inner: u16,
    /// The pool index of the class that it is a member of, or 0.
    pub outer: u16,
    /// Its name in the source, unless it is anonymous.
    pub simple_name: Option<Name<'a>>,
    /// Its modifiers in the source.
    pub flags: Flags,
}

impl<'a> ClassFile<'a> {
    /// The name of the file that it was compiled from.
    pub fn source_file(&self) -> Option<Name<'a>> {
        let index = self.attributes.index(&self.pool, "SourceFile")?;
        self.pool.try_utf8(index)
    }

    /// The nested classes that it declares or mentions, itself included.
    pub fn inner_classes(&self) -> Vec<InnerClass<'a>> {
        table(self.find("InnerClasses").unwrap_or_default())
            .map(|[inner, outer, simple_name, flags]| InnerClass {
                inner,
                outer,
                simple_name: self.pool.try_utf8(simple_name),
                flags: Flags::of_inner_class(flags, self.major),
            })
            .collect()
    }

    /// For a local or anonymous class, the pool indices of the enclosing class and of the method's
    /// name and type. The second is 0 outside any method.
    pub fn enclosing_method(&self) -> Option<(u16, u16)> {
        rows::<2>(self.find("EnclosingMethod")?)
            .next()
            .map(Into::into)
    }

    /// The pool index of the class that it claims as its nest's host.
    pub fn nest_host(&self) -> Option<u16> {
        self.attributes.index(&self.pool, "NestHost")
    }

    /// The pool index of each class that it admits to its nest.
    pub fn nest_members(&self) -> Vec<u16> {
        self.find("NestMembers").map(indices).unwrap_or_default()
    }

    /// If it is sealed, the pool index of each class that may extend it.
    pub fn permitted_subclasses(&self) -> Option<Vec<u16>> {
        self.find("PermittedSubclasses").map(indices)
    }

    /// Its components, if it has a `Record` attribute.
    pub fn record_components(&self) -> Option<Vec<Member<'a>>> {
        Reader(self.find("Record")?)
            .list(|reader| Member::read(reader, &self.pool))
            .ok()
    }

    /// The pool indices of a bootstrap method's handle and of its static arguments.
    ///
    /// Panics if there is no such method, which no index from a checked pool causes.
    pub fn bootstrap_method(&self, index: u16) -> (u16, Vec<u16>) {
        let (handle, arguments) = self.bootstraps[usize::from(index)];
        (handle, rows::<1>(arguments).flatten().collect())
    }

    pub(crate) fn find(&self, attribute: &str) -> Option<&'a [u8]> {
        self.attributes.find(&self.pool, attribute)
    }
}
