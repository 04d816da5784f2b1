//! Ending before there is a VM.

use std::fmt::Display;
use std::io::{self, Write};

use crate::Stream;

const USAGE: &str = include_str!("text/usage.txt");

/// What the launcher prints and exits with, when it has no use for a VM or cannot make one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Exit {
    /// The text for standard output, with its line ends.
    pub stdout: String,
    /// The text for standard error, with its line ends.
    pub stderr: String,
    /// The process's exit code.
    pub code: i32,
}

impl Exit {
    /// Prints both texts, and ends the process.
    pub fn exit(&self) -> ! {
        // A closed pipe, as in `--help | head`, changes nothing.
        _ = io::stderr().write_all(self.stderr.as_bytes());
        _ = io::stdout().write_all(self.stdout.as_bytes());
        std::process::exit(self.code)
    }

    pub(crate) fn success(stream: Stream, text: impl Into<String>) -> Self {
        let mut exit = Self::default();
        match stream {
            Stream::Stdout => exit.stdout = text.into(),
            Stream::Stderr => exit.stderr = text.into(),
        }
        exit
    }

    pub(crate) fn error(message: impl Display) -> Self {
        Self {
            stdout: String::new(),
            stderr: format!("{message}\n"),
            code: 1,
        }
    }

    pub(crate) fn usage() -> Self {
        Self::error(USAGE.trim_end())
    }

    pub(crate) fn error_with_usage(message: impl Display) -> Self {
        Self::error(format_args!("{message}\n{}", USAGE.trim_end()))
    }

    /// A flag for the VM is wrong. Build tools look for the two closing lines.
    pub(crate) fn bad_vm_flag(message: impl Display) -> Self {
        Self::error(format_args!(
            "{message}\nError: Could not create the Java Virtual Machine.\n\
             Error: A fatal exception has occurred. Program will exit."
        ))
    }

    /// The flags are well formed, but no VM can start with them. `java` says so on standard output.
    pub(crate) fn cannot_initialize(message: impl Display) -> Self {
        Self {
            stdout: format!("Error occurred during initialization of VM\n{message}\n"),
            stderr: String::new(),
            code: 1,
        }
    }
}
