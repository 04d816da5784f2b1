//! A host's properties, search paths and clocks.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::Result;

/// The settings of a host as a whole.
pub trait System {
    /// The properties that the host starts its program with. Of two with one name, the later counts.
    fn properties(&self) -> Vec<(OsString, OsString)>;

    /// Whether an agent may change one of those.
    fn is_writable(&self, property: &OsStr) -> bool;

    /// Changes a writable property. The program has not started.
    fn set_property(&self, property: &OsStr, value: &OsStr);

    /// Makes a loader look in one more place, after the others. Once the program is `live`, a path
    /// that is not a JAR file is an `ILLEGAL_ARGUMENT`.
    fn extend_search(&self, loader: SearchPath, path: &Path, live: bool) -> Result;

    /// Turns a kind of output on or off, or gives `NOT_AVAILABLE`.
    fn set_verbose(&self, topic: Verbose, on: bool) -> Result;

    /// The program's monotonic clock.
    fn nanos(&self) -> i64;

    /// The processor time of the calling OS thread, in user and in kernel mode.
    fn cpu_nanos(&self) -> i64;

    /// The number of processors that the program may use.
    fn processors(&self) -> usize;
}

/// The clocks of platform threads of type `T`.
pub trait ThreadClocks<T> {
    /// A thread's processor time, in user and in kernel mode, or `THREAD_NOT_ALIVE`.
    fn cpu_nanos_of(&self, thread: &T) -> Result<i64>;
}

/// A loader whose search an agent may extend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SearchPath {
    /// The boot loader.
    Boot,
    /// The system class loader.
    System,
}

/// What `SetVerboseFlag` controls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verbose {
    /// Collections.
    Gc,
    /// Classes as they load.
    Class,
    /// The use of JNI.
    Jni,
    /// Anything else.
    Other,
}
