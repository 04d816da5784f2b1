//! Finding a JDK 25.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// An installed JDK 25.
#[derive(Clone, Debug)]
pub struct Jdk {
    home: PathBuf,
}

impl Jdk {
    /// The first JDK 25 among `PIRN_JAVA_HOME`, `JAVA_HOME`, `PATH` and the one that
    /// `cargo xtask test` installs. Without one, the calling test is [skipped](crate::skip).
    pub fn find_or_skip() -> Option<Self> {
        let home = candidates().find(|home| is_jdk_25(home));
        if home.is_none() {
            crate::skip("JDK 25", "cargo xtask test");
        }
        home.map(|home| Self { home })
    }

    /// The folder that holds `bin`, `include` and `lib`.
    pub fn home(&self) -> &Path {
        &self.home
    }
}

fn candidates() -> impl Iterator<Item = PathBuf> {
    let variable = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let named = ["PIRN_JAVA_HOME", "JAVA_HOME"]
        .into_iter()
        .filter_map(variable);
    let path: Vec<PathBuf> = env::split_paths(&variable("PATH").unwrap_or_default()).collect();
    // `java` is often a link into its JDK's `bin`.
    let on_path = path.into_iter().filter_map(|folder| {
        Some(
            folder
                .join("java")
                .canonicalize()
                .ok()?
                .ancestors()
                .nth(2)?
                .to_owned(),
        )
    });
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    named
        .chain(on_path)
        .chain(cache.map(|cache| cache.join("pirn/jdk-25/lib/jvm")))
}

/// A JRE has the same `release` file, but no headers.
fn is_jdk_25(home: &Path) -> bool {
    let release = fs::read_to_string(home.join("release")).unwrap_or_default();
    let version = release
        .lines()
        .find_map(|line| line.strip_prefix("JAVA_VERSION=\""));
    version.and_then(|version| version.split(['.', '"', '-']).next()) == Some("25")
        && home.join("include/jvmti.h").is_file()
}
