//! From bytes to a [`ClassFile`] (JVMS 4.1).

use crate::reader::{Reader, Truncated};
use crate::{Attributes, ClassFile, Flags, Member, Name, Pool, check};

/// The major version of Java 25's class files.
pub const NEWEST_MAJOR: u16 = 69;
const OLDEST_MAJOR: u16 = 45;
const PREVIEW_MINOR: u16 = 0xffff;
pub(crate) const MAGIC: u32 = 0xcafe_babe;

// `java` ends these two messages differently from the rest.
const TRUNCATED: &str = "Truncated class file";
const EXTRA_BYTES: &str = "Extra bytes at the end of class file";

/// Where a class file came from, and so how much of it is checked.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Trust {
    /// From the JDK itself. Only its outline is checked, and accessors may panic if it is corrupt.
    Jdk,
    /// From anywhere else. It gets every check of JVMS 4.8, after which each pool index that the
    /// pool or an accessor hands out is of the right kind.
    Untrusted {
        /// Whether it may use this release's preview features.
        enable_preview: bool,
    },
}

/// Why bytes were refused. Each holds the message of a Java error.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
pub enum Error {
    /// A `ClassFormatError`.
    #[error("{0}")]
    Format(String),
    /// An `UnsupportedClassVersionError`.
    #[error("{0}")]
    UnsupportedVersion(String),
    /// A `NoClassDefFoundError`: the file describes a module.
    #[error("{0}")]
    NotAClass(String),
}

impl Error {
    #[cold]
    pub(crate) fn bad_index(index: u16, wanted: &str) -> Error {
        Error::Format(format!(
            "Invalid constant pool index {index} (expected {wanted})"
        ))
    }

    #[cold]
    pub(crate) fn unknown_tag(tag: u8) -> Error {
        Error::Format(format!("Unknown constant tag {tag}"))
    }

    /// Adds the name of the class, which the step that failed may not have known.
    fn naming(self, class: Name) -> Error {
        match self {
            Error::Format(cause) if cause == TRUNCATED => Error::Format(cause),
            Error::Format(cause) if cause == EXTRA_BYTES => {
                Error::Format(format!("{cause} {class}"))
            }
            Error::Format(cause) => Error::Format(format!("{cause} in class file {class}")),
            Error::UnsupportedVersion(message) => {
                Error::UnsupportedVersion(message.replace("{class}", &class.text()))
            }
            Error::NotAClass(cause) => Error::NotAClass(format!("{class} {cause}")),
        }
    }
}

impl From<Truncated> for Error {
    #[cold]
    fn from(_: Truncated) -> Error {
        Error::Format(TRUNCATED.to_owned())
    }
}

impl<'a> ClassFile<'a> {
    /// Parses a class file. An error names the class as the file does, if that can be read.
    pub fn parse(bytes: &'a [u8], trust: Trust) -> Result<Self, Error> {
        Self::parse_named(bytes, trust, None)
    }

    /// Like [`ClassFile::parse`], but an error names the class that the caller asked for, as
    /// `java`'s do. Comparing `requested` with [`ClassFile::name`] is left to the caller.
    pub fn parse_named(
        bytes: &'a [u8],
        trust: Trust,
        requested: Option<Name>,
    ) -> Result<Self, Error> {
        read(bytes, trust).map_err(|error| {
            let name = requested.or_else(|| declared_name(bytes));
            error.naming(name.unwrap_or("<Unknown>".into()))
        })
    }
}

fn read(bytes: &[u8], trust: Trust) -> Result<ClassFile<'_>, Error> {
    let reader = &mut Reader(bytes);
    let (magic, minor, major) = (reader.u32()?, reader.u16()?, reader.u16()?);
    if magic != MAGIC {
        return Err(Error::Format(format!("Incompatible magic value {magic}")));
    }
    check_version(major, minor, trust).map_err(Error::UnsupportedVersion)?;

    let pool = Pool::read(reader, major)?;
    let flags = reader.u16()?;
    if major >= 53 && flags & Flags::MODULE.bits() != 0 {
        let cause = "is not a class because access_flag ACC_MODULE is set";
        return Err(Error::NotAClass(cause.to_owned()));
    }
    if let Some(tag) = pool.module_tag {
        return Err(Error::unknown_tag(tag));
    }

    let class_name = |index| {
        pool.try_class_name(index)
            .ok_or_else(|| Error::bad_index(index, "a class"))
    };
    let this_class = reader.u16()?;
    let name = class_name(this_class)?;
    let superclass = match reader.u16()? {
        0 => None,
        index => Some(class_name(index)?),
    };
    let interfaces = reader.list(|reader| class_name(reader.u16()?))?;
    let fields = read_members(reader, &pool, |bits, _| Flags::of_field(bits))?;
    let methods = read_members(reader, &pool, |bits, name| {
        Flags::of_method(bits, name, major)
    })?;
    let attributes = Attributes::read(reader)?;
    if !reader.0.is_empty() {
        return Err(Error::Format(EXTRA_BYTES.to_owned()));
    }

    let bootstraps = match attributes.find(&pool, "BootstrapMethods") {
        Some(body) => read_bootstraps(body)?,
        None => Vec::new(),
    };
    let class = ClassFile {
        major,
        minor,
        pool,
        flags: Flags::of_class(flags, major),
        name,
        this_class,
        superclass,
        interfaces,
        fields,
        methods,
        attributes,
        bootstraps,
    };
    if trust != Trust::Jdk {
        check::format(&class, bytes.len())?;
    }
    Ok(class)
}

fn read_members<'a>(
    reader: &mut Reader<'a>,
    pool: &Pool<'a>,
    flags: impl Fn(u16, Name) -> Flags,
) -> Result<Vec<Member<'a>>, Error> {
    reader.list(|reader| {
        let bits = reader.u16()?;
        let member = Member::read(reader, pool)?;
        Ok(Member {
            flags: flags(bits, member.name),
            ..member
        })
    })
}

fn read_bootstraps(body: &[u8]) -> Result<Vec<(u16, &[u8])>, Error> {
    let mut reader = Reader(body);
    match reader.list(|reader| Ok::<_, Truncated>((reader.u16()?, reader.counted(2)?))) {
        Ok(methods) if reader.0.is_empty() => Ok(methods),
        _ => Err(check::wrong_length("BootstrapMethods".into())),
    }
}

/// The messages are `java`'s, since users search for them. [`Error::naming`] fills in `{class}`.
fn check_version(major: u16, minor: u16, trust: Trust) -> Result<(), String> {
    let version = format_args!("(class file version {major}.{minor})");
    let enable_preview = trust
        != Trust::Untrusted {
            enable_preview: false,
        };
    Err(match (major, minor) {
        (..OLDEST_MAJOR, _) => {
            format!("{{class}} {version} was compiled with an invalid major version")
        }
        _ if major > NEWEST_MAJOR => format!(
            "{{class}} has been compiled by a more recent version of the Java Runtime {version}, \
             this version of the Java Runtime only recognizes class file versions up to \
             {NEWEST_MAJOR}.0"
        ),
        (..56, _) | (_, 0) => return Ok(()),
        (NEWEST_MAJOR, PREVIEW_MINOR) if enable_preview => return Ok(()),
        (NEWEST_MAJOR, PREVIEW_MINOR) => format!(
            "Preview features are not enabled for {{class}} {version}. \
             Try running with '--enable-preview'"
        ),
        (_, PREVIEW_MINOR) => format!(
            "{{class}} {version} was compiled with preview features that are unsupported. \
             This version of the Java Runtime only recognizes preview features for class file \
             version {NEWEST_MAJOR}.{PREVIEW_MINOR}"
        ),
        _ => format!("{{class}} {version} was compiled with an invalid non-zero minor version"),
    })
}

/// The name in a file that was refused, whatever its header says.
fn declared_name(bytes: &[u8]) -> Option<Name<'_>> {
    let mut reader = Reader(bytes.get(8..)?);
    let pool = Pool::read(&mut reader, NEWEST_MAJOR).ok()?;
    let _flags = reader.u16().ok()?;
    pool.try_class_name(reader.u16().ok()?)
}
