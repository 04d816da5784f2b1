//! The JDK that tests use.

use std::env;
use std::path::{Path, PathBuf};

/// An installed JDK 25, with its compiler and headers.
#[derive(Clone, Debug)]
pub struct Jdk {
    home: PathBuf,
}

impl Jdk {
    /// The first such JDK in the places where `pirn-java` looks. Without one, the calling test is
    /// [skipped](crate::skip).
    pub fn find_or_skip() -> Option<Self> {
        let needed = pirn_launcher::Jdk::DEVELOPMENT_FILES;
        let found = pirn_launcher::Jdk::find_where(&|name| env::var_os(name), &needed);
        if found.is_err() {
            crate::skip("JDK 25", "cargo xtask test");
        }
        found.ok().map(|jdk| Self { home: jdk.home })
    }

    /// The folder that holds `bin`, `include` and `lib`.
    pub fn home(&self) -> &Path {
        &self.home
    }
}
