//! Machine code for the methods and loops that run often.
//!
//! | File | Job |
//! |---|---|
//! | `counter`, `queue` | what is hot, and the thread that compiles it |
//! | `build` | from the interpreter's instructions to a graph: inlining, folding, escape analysis |
//! | `graph`, `liveness` | that graph, and where each of its values is needed |
//! | `lower` | from the graph to Cranelift's instructions |
//! | `backend`, `memory`, `stubs` | Cranelift itself, where its code goes, and the code that all compilations share |
//! | `install` | putting code into use, and taking it out when an assumption breaks or a class dies |
//! | `calls`, `slow_paths`, `tables` | what compiled code calls, and looks up |
//! | `site`, `side_record`, `deoptimize` | reading a compiled frame, and turning it into interpreted ones |
//!
//! # Frames
//!
//! Compiled code calls and returns on the native stack, but keeps nothing there that anyone else
//! needs. Wherever it may stop, a *site*, it has first put its references and all that the interpreter
//! would want into the thread's [`Stack`](crate::thread::Stack). So a collector or a debugger reads a
//! compiled frame in one way, whether its thread is mounted, parked or compacted.
//!
//! After each site the code looks at its frame once. If somebody has marked that as doomed, it hands
//! the frame to the interpreter, and returns what that gives. The same happens where a guard fails, and
//! that is how all rare things are done: errors, cold handlers, linking, and stopping for a debugger.

mod backend;
mod build;
mod calls;
mod counter;
mod deoptimize;
mod graph;
mod install;
mod liveness;
mod lower;
mod memory;
mod queue;
mod side_record;
mod site;
mod slow_paths;
mod stubs;
mod tables;

pub(crate) use calls::{Outcome, ThreadState, enter};
pub(crate) use counter::Counter;
pub(crate) use deoptimize::{inspect_rebuilt, rebuild, with_room};
pub(crate) use install::{
    Compilation, Notice, before_instances, discard_code_of, installed, is_compiled, sweep,
};
use pirn_launcher::Command;
pub(crate) use side_record::{SideRecord, Tier};
pub(crate) use site::Site;
pub(crate) use stubs::stub_code;
pub(crate) use tables::forget_dead;

use crate::boot;
use crate::prelude::*;

fn settings() -> &'static pirn_launcher::Compilation {
    &boot::options().compilation
}

pub(crate) fn is_enabled() -> bool {
    settings().is_enabled
}

/// Whether a `-XX:CompileCommand` says this of the method, or with `None` whether they all admit it.
fn is_commanded(command: Option<Command>, method: &Method) -> bool {
    if settings().commands.is_empty() {
        return command.is_none();
    }
    let names = [method.holder().name, method.name, method.descriptor].map(|name| name.text());
    let names = names.each_ref().map(|name| &**name);
    command.map_or_else(
        || settings().admits(names),
        |command| settings().says(command, names),
    )
}
