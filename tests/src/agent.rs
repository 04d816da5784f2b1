//! Compiling the C agents of `tests/agents/`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::Jdk;

/// A compiled agent. Each is a file of its own, so no two tests share an agent's static data.
#[derive(Debug)]
pub struct AgentLibrary {
    folder: TempDir,
}

impl AgentLibrary {
    /// Compiles `tests/agents/{name}.c` against the JDK's own headers, with `generated` as the text
    /// of `generated.h`. Without a JDK or a C compiler, the calling test is [skipped](crate::skip).
    ///
    /// # Panics
    ///
    /// If the compiler reports an error or a warning.
    pub fn compile_or_skip(name: &str, generated: &str) -> Option<Self> {
        let include = Jdk::find_or_skip()?.home().join("include");
        let library = Self {
            folder: TempDir::new().expect("a temporary folder"),
        };
        fs::write(library.folder().join("generated.h"), generated).expect("a writable folder");

        let mut command = Command::new(env::var_os("CC").unwrap_or("cc".into()));
        command.args([
            "-std=c11", "-O1", "-g", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC",
        ]);
        for folder in [&include, &include.join("linux"), library.folder()] {
            command.arg("-I").arg(folder);
        }
        command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("agents/{name}.c")));
        match command.arg("-o").arg(library.path()).output() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                crate::skip("a C compiler", "apt-get install gcc");
                None
            }
            output => {
                let output = output.expect("the C compiler starts");
                assert!(
                    output.status.success(),
                    "{}",
                    String::from_utf8_lossy(&output.stderr)
                );
                Some(library)
            }
        }
    }

    /// The shared library.
    pub fn path(&self) -> PathBuf {
        self.folder().join("libagent.so")
    }

    /// A folder for the files that the agent writes. It is removed with the library.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}
