//! From a code address to a function, file and line.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use addr2line::Loader;
use parking_lot::Mutex;
use pirn_continuation::LoadedObject;

/// The debug information of each object that has been asked about. `None` if it cannot be read.
static LOADERS: LazyLock<Mutex<HashMap<LoadedObject, Option<Loader>>>> =
    LazyLock::new(Mutex::default);

/// The source of some code. A build without debug information has no files and lines, and a
/// stripped one has no names either.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Symbol {
    /// The function's demangled name.
    pub name: Option<String>,
    /// The source file.
    pub file: Option<String>,
    /// The line in that file.
    pub line: Option<u32>,
    /// The calls that were inlined at this place, innermost first.
    pub inlined: Vec<Symbol>,
}

impl Symbol {
    /// Looks `address` up. The first call for each library reads its file.
    pub fn at(address: usize) -> Self {
        let Some(object) = LoadedObject::containing(address) else {
            return Self::default();
        };
        let offset = address.wrapping_sub(object.bias) as u64;
        let mut loaders = LOADERS.lock();
        let loader = loaders
            .entry(object)
            .or_insert_with_key(|object| Loader::new(&object.path).ok());
        loader
            .as_ref()
            .map(|loader| Self::find(loader, offset))
            .unwrap_or_default()
    }

    fn find(loader: &Loader, offset: u64) -> Self {
        let mut calls = Vec::new();
        if let Ok(mut frames) = loader.find_frames(offset) {
            while let Ok(Some(addr2line::Frame {
                function, location, ..
            })) = frames.next()
            {
                calls.push(Self {
                    name: function
                        .and_then(|function| Some(function.demangle().ok()?.into_owned())),
                    file: location
                        .as_ref()
                        .and_then(|location| location.file)
                        .map(str::to_owned),
                    line: location.and_then(|location| location.line),
                    inlined: Vec::new(),
                });
            }
        }
        let outer = calls.pop().unwrap_or_default();
        // Line tables alone give a function's bare name. The symbol table has its path.
        let name = loader
            .find_symbol(offset)
            .map(|name| addr2line::demangle_auto(name.into(), None).into_owned());
        Self {
            name: name.or(outer.name),
            inlined: calls,
            ..outer
        }
    }
}

/// Writes `name at file:line`, leaving out what is not known.
impl fmt::Display for Symbol {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name.as_deref().unwrap_or("<unknown>"))?;
        self.file
            .iter()
            .try_for_each(|file| write!(formatter, " at {file}"))?;
        self.line
            .iter()
            .try_for_each(|line| write!(formatter, ":{line}"))
    }
}
