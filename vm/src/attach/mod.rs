//! Answers the JDK's `jcmd`.
//!
//! A tool that finds no socket at `/tmp/.java_pidN` makes the file `.attach_pidN`, sends `SIGQUIT`,
//! and waits for the socket to appear. Then each request has a connection to itself.
//!
//! | Module | Job |
//! |---|---|
//! | `socket` | that socket, from the signal to the exit |
//! | `protocol` | one request and its reply, as bytes |
//! | `arguments` | a command's line |
//! | `commands` | the table of commands, and `help` |
//! | `threads`, `recordings` | the `Thread` and `JFR` commands |

mod arguments;
mod commands;
mod protocol;
mod recordings;
mod socket;
mod threads;

use std::sync::OnceLock;

pub(crate) use socket::open_if_asked;

/// What the tool prints: on standard output, or on standard error before it fails.
type Reply = Result<String, String>;

/// A tool may attach while the VM boots, and then its commands wait for this.
static VM_IS_UP: OnceLock<()> = OnceLock::new();

/// Lets commands run.
pub(crate) fn allow_commands() {
    socket::remove_stale();
    VM_IS_UP.get_or_init(|| ());
}
