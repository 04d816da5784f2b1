//! `pirn-java`: a JVM whose threads are pirn's. It boots an unmodified OpenJDK 25 class library.
//!
//! | Module | Job |
//! |---|---|
//! | `launch`, `boot` | from the command line to `main`, and on to the exit |
//! | `class` | loading, linking, resolving and initialising classes |
//! | `code` | bytecode, translated to register instructions |
//! | `interpreter` | running those |
//! | `compiler` | machine code for those that run often, and the way back from it |
//! | `object` | fields, arrays, strings and handles |
//! | `thread` | Java threads: their frames, monitors, start and end |
//! | `collector` | what the heap needs to know of all that |
//! | `unloading` | who owns classes and code, and freeing those that have died |
//! | `debug` | suspension, breakpoints, and changes to other threads' frames |
//! | `explore` | running the program under many schedules, or under one again |
//! | `throw`, `trace` | exceptions and stack traces |
//! | `natives` | the JDK's methods that the VM implements |
//! | `invoke` | method handles and `invokedynamic` |
//! | `recorder` | flight recordings |
//! | `attach` | answering `jcmd` |
//! | `jni` | native libraries |
//! | `jvmti` | agents |
//!
//! # Three rules for all of it
//!
//! 1. A thread touches objects and frames only while it is *inside* the world. It goes
//!    [outside](thread::JavaThread::outside) around whatever may park or block, so a short OS-level
//!    lock is never held across a call that may allocate.
//! 2. An [`Obj`](object::Obj) is stale after any call that may allocate, run Java code or go outside.
//!    A [`Ref`](object::Ref) follows its object, and lasts until its scope ends.
//! 3. A `&'static` class, member or code outlasts such a call only if something
//!    [keeps it alive](unloading), as a frame, an argument or a class that has resolved it does.

/// As `println!`, but a stream that is closed or full is no reason to stop the program.
macro_rules! say {
    ($($text:tt)*) => {{
        use std::io::Write as _;
        _ = writeln!(std::io::stdout(), $($text)*);
    }};
}

/// The same for `eprintln!`.
macro_rules! complain {
    ($($text:tt)*) => {{
        use std::io::Write as _;
        _ = writeln!(std::io::stderr(), $($text)*);
    }};
}

mod attach;
mod boot;
mod class;
mod code;
mod collector;
mod compiler;
mod debug;
mod explore;
mod interpreter;
mod invoke;
mod jni;
mod jvmti;
mod launch;
mod natives;
mod object;
mod os;
mod recorder;
mod thread;
mod throw;
mod trace;
mod unloading;

/// What nearly every module uses.
mod prelude {
    pub(crate) use pirn_classfile::{Flags, Kind, Name};

    pub(crate) use crate::class::{Class, Field, KnownClass, KnownField, KnownMethod, Method};
    pub(crate) use crate::object::{Global, Obj, Object, Ref, Reference, Value, string};
    pub(crate) use crate::thread::JavaThread;
    pub(crate) use crate::throw::{Exception, Result, Thrown};
    pub(crate) use crate::unloading::{Kept, Lease, Owner};
}

/// A thread is often made on one carrier and freed on another, for which the C library takes a lock.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    launch::run()
}
