//! The tools that end-to-end tests need, and what happens when one is missing.
//!
//! ```no_run
//! let Some(jdk) = pirn_tests::Jdk::find_or_skip() else { return };
//! ```

mod agent;
mod jdk;

use std::io::{self, Write};
use std::{env, thread};

pub use agent::AgentLibrary;
pub use jdk::Jdk;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct ReadmeExample;

/// Reports that the calling test cannot run without `missing`, and the command that installs it.
/// The test should then return.
///
/// # Panics
///
/// If the variable `CI` is set: there, nothing may be skipped.
pub fn skip(missing: &str, install: &str) {
    let current = thread::current();
    let test = current.name().unwrap_or("a test");
    let message = format!("SKIPPED {test}: it needs {missing}. To install it, run: {install}");
    assert!(env::var_os("CI").is_none(), "CI allows no skips. {message}");
    announce(&message);
}

/// Prints a line that is seen even if the test passes, which one from `eprintln!` is not.
pub fn announce(line: &str) {
    // One write, so that the harness's own output cannot land in the middle.
    io::stderr()
        .write_all(format!("{line}\n").as_bytes())
        .expect("standard error is open");
}
