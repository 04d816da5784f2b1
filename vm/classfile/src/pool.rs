//! The constant pool (JVMS 4.4), decoded an entry at a time.

use crate::reader::{Reader, Truncated};
use crate::{Error, Name};

/// An entry of the pool. Each `u16` is the index of another entry, unless it says otherwise.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Constant<'a> {
    /// Index 0, an index out of range, or the one after a `long` or `double`.
    Unusable,
    /// Text.
    Utf8(Name<'a>),
    /// An `int`.
    Integer(i32),
    /// A `float`.
    Float(f32),
    /// A `long`.
    Long(i64),
    /// A `double`.
    Double(f64),
    /// A class, interface or array class, by name.
    Class(u16),
    /// A `String`, by its text.
    String(u16),
    /// A field.
    Field {
        /// Where the search starts.
        class: u16,
        /// What is searched for.
        name_and_type: u16,
    },
    /// A method of a class.
    Method {
        /// Where the search starts.
        class: u16,
        /// What is searched for.
        name_and_type: u16,
    },
    /// A method of an interface.
    InterfaceMethod {
        /// Where the search starts.
        class: u16,
        /// What is searched for.
        name_and_type: u16,
    },
    /// A member of no class in particular.
    NameAndType {
        /// Its name.
        name: u16,
        /// Its field or method descriptor.
        descriptor: u16,
    },
    /// A `MethodHandle`.
    MethodHandle {
        /// What it does, from 1 (`REF_getField`) to 9 (`REF_invokeInterface`).
        kind: u8,
        /// The field or method.
        reference: u16,
    },
    /// A `MethodType`, by its descriptor.
    MethodType(u16),
    /// A constant that a bootstrap method computes.
    Dynamic {
        /// An index for [`ClassFile::bootstrap_method`](crate::ClassFile::bootstrap_method).
        bootstrap: u16,
        /// Its name and field descriptor.
        name_and_type: u16,
    },
    /// A call site that a bootstrap method links.
    InvokeDynamic {
        /// An index for [`ClassFile::bootstrap_method`](crate::ClassFile::bootstrap_method).
        bootstrap: u16,
        /// Its name and method descriptor.
        name_and_type: u16,
    },
}

impl<'a> Constant<'a> {
    /// For a field or method reference, the indexes of its class, and of its name and type.
    pub fn member_parts(self) -> Option<(u16, u16)> {
        match self {
            Self::Field {
                class,
                name_and_type,
            }
            | Self::Method {
                class,
                name_and_type,
            }
            | Self::InterfaceMethod {
                class,
                name_and_type,
            } => Some((class, name_and_type)),
            _ => None,
        }
    }

    /// Its tag in a class file, or 0 for [`Constant::Unusable`].
    pub fn tag(self) -> u8 {
        match self {
            Constant::Unusable => 0,
            Constant::Utf8(_) => 1,
            Constant::Integer(_) => 3,
            Constant::Float(_) => 4,
            Constant::Long(_) => 5,
            Constant::Double(_) => 6,
            Constant::Class(_) => 7,
            Constant::String(_) => 8,
            Constant::Field { .. } => 9,
            Constant::Method { .. } => 10,
            Constant::InterfaceMethod { .. } => 11,
            Constant::NameAndType { .. } => 12,
            Constant::MethodHandle { .. } => 15,
            Constant::MethodType(_) => 16,
            Constant::Dynamic { .. } => 17,
            Constant::InvokeDynamic { .. } => 18,
        }
    }

    #[inline]
    fn read(mut reader: Reader<'a>) -> Result<Self, Truncated> {
        Ok(match reader.u8()? {
            1 => Constant::Utf8(Name(reader.counted(1)?)),
            3 => Constant::Integer(reader.i32()?),
            4 => Constant::Float(f32::from_be_bytes(reader.array()?)),
            5 => Constant::Long(i64::from_be_bytes(reader.array()?)),
            6 => Constant::Double(f64::from_be_bytes(reader.array()?)),
            7 => Constant::Class(reader.u16()?),
            8 => Constant::String(reader.u16()?),
            9 => Constant::Field {
                class: reader.u16()?,
                name_and_type: reader.u16()?,
            },
            10 => Constant::Method {
                class: reader.u16()?,
                name_and_type: reader.u16()?,
            },
            11 => Constant::InterfaceMethod {
                class: reader.u16()?,
                name_and_type: reader.u16()?,
            },
            12 => Constant::NameAndType {
                name: reader.u16()?,
                descriptor: reader.u16()?,
            },
            15 => Constant::MethodHandle {
                kind: reader.u8()?,
                reference: reader.u16()?,
            },
            16 => Constant::MethodType(reader.u16()?),
            17 => Constant::Dynamic {
                bootstrap: reader.u16()?,
                name_and_type: reader.u16()?,
            },
            18 => Constant::InvokeDynamic {
                bootstrap: reader.u16()?,
                name_and_type: reader.u16()?,
            },
            _ => Constant::Unusable,
        })
    }
}

/// A field or method that the pool refers to.
#[derive(Clone, Copy, Debug)]
pub struct MemberRef<'a> {
    /// The pool index of the class where the search starts.
    pub class: u16,
    /// The member's name.
    pub name: Name<'a>,
    /// The member's descriptor.
    pub descriptor: Name<'a>,
    /// Whether the entry is a [`Constant::InterfaceMethod`].
    pub is_interface: bool,
}

/// The constants of a class.
#[derive(Clone)]
pub struct Pool<'a> {
    bytes: &'a [u8],
    /// Where each entry starts in `bytes`, or `NO_ENTRY`.
    offsets: Box<[u32]>,
    /// The file's version, which decides what attributes mean anything.
    pub(crate) major: u16,
    /// The tag of an entry that only a module descriptor may have.
    pub(crate) module_tag: Option<u8>,
}

const NO_ENTRY: u32 = u32::MAX;

impl<'a> Pool<'a> {
    pub(crate) fn read(reader: &mut Reader<'a>, major: u16) -> Result<Self, Error> {
        let count = usize::from(reader.u16()?);
        let bytes = reader.0;
        let mut offsets = vec![NO_ENTRY; count].into_boxed_slice();
        let mut module_tag = None;
        let mut index = 1;
        while index < count {
            offsets[index] = u32::try_from(bytes.len() - reader.0.len())
                .map_err(|_| Error::Format("Constant pool of more than 4 GiB".to_owned()))?;
            index += 1;
            let length = match reader.u8()? {
                1 => reader.u16()?,
                7 | 8 => 2,
                3 | 4 | 9..=12 => 4,
                5 | 6 => {
                    index += 1;
                    8
                }
                15 if major >= 51 => 3,
                16 if major >= 51 => 2,
                17 if major >= 55 => 4,
                18 if major >= 51 => 4,
                tag @ (19 | 20) if major >= 53 => {
                    module_tag = Some(tag);
                    2
                }
                tag => return Err(Error::unknown_tag(tag)),
            };
            reader.take(length.into())?;
        }
        if index != count {
            return Err(Error::Format(format!("Illegal constant pool size {count}")));
        }
        let bytes = &bytes[..bytes.len() - reader.0.len()];
        Ok(Pool {
            bytes,
            offsets,
            major,
            module_tag,
        })
    }

    /// One more than the highest index, as the file's `constant_pool_count` is.
    #[expect(clippy::len_without_is_empty, reason = "index 0 always counts")]
    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    /// The entries as the file has them, without their count.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The entry at any index.
    #[inline]
    pub fn get(&self, index: u16) -> Constant<'a> {
        self.offsets
            .get(usize::from(index))
            .and_then(|&offset| self.bytes.get(offset as usize..))
            .and_then(|entry| Constant::read(Reader(entry)).ok())
            .unwrap_or(Constant::Unusable)
    }

    /// The text at `index`, if that is a [`Constant::Utf8`].
    #[inline]
    pub fn try_utf8(&self, index: u16) -> Option<Name<'a>> {
        let offset = *self.offsets.get(usize::from(index))?;
        let entry = self.bytes.get(offset as usize..)?.strip_prefix(&[1])?;
        Reader(entry).counted(1).ok().map(Name)
    }

    /// The name at `index`, if that is a [`Constant::Class`].
    pub fn try_class_name(&self, index: u16) -> Option<Name<'a>> {
        match self.get(index) {
            Constant::Class(name) => self.try_utf8(name),
            _ => None,
        }
    }

    /// The text of a [`Constant::Utf8`]. Panics on any other constant.
    #[inline]
    #[track_caller]
    pub fn utf8(&self, index: u16) -> Name<'a> {
        match self.try_utf8(index) {
            Some(text) => text,
            None => self.wrong_kind(index, "text"),
        }
    }

    /// The name of a [`Constant::Class`]. Panics on any other constant.
    #[track_caller]
    pub fn class_name(&self, index: u16) -> Name<'a> {
        match self.try_class_name(index) {
            Some(name) => name,
            None => self.wrong_kind(index, "a class"),
        }
    }

    /// The parts of a field or method reference. Panics on any other constant.
    #[track_caller]
    pub fn member(&self, index: u16) -> MemberRef<'a> {
        let constant = self.get(index);
        let Some((class, name_and_type)) = constant.member_parts() else {
            self.wrong_kind(index, "a field or method")
        };
        let (name, descriptor) = self.name_and_type(name_and_type);
        let is_interface = matches!(constant, Constant::InterfaceMethod { .. });
        MemberRef {
            class,
            name,
            descriptor,
            is_interface,
        }
    }

    /// The name and descriptor of a [`Constant::NameAndType`]. Panics on any other constant.
    #[track_caller]
    pub fn name_and_type(&self, index: u16) -> (Name<'a>, Name<'a>) {
        match self.get(index) {
            Constant::NameAndType { name, descriptor } => (self.utf8(name), self.utf8(descriptor)),
            _ => self.wrong_kind(index, "a name and type"),
        }
    }

    #[cold]
    #[track_caller]
    fn wrong_kind(&self, index: u16, wanted: &str) -> ! {
        panic!("constant {index} is {:?}, not {wanted}", self.get(index))
    }
}
