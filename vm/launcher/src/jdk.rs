//! Finding a JDK 25.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::{Environment, Exit};

const MAJOR_VERSION: &str = "25";

/// An installed JDK 25.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Jdk {
    /// The folder that holds `lib` and `release`: absolute, and with no links.
    pub home: PathBuf,
    /// `JAVA_VERSION` in its `release` file, such as `25.0.2`.
    pub version: String,
}

impl Jdk {
    /// What a runtime alone lacks, and compiling Java and agents needs.
    pub const DEVELOPMENT_FILES: [&str; 2] = ["bin/javac", "include/jvmti.h"];

    /// The first JDK 25 among `PIRN_JAVA_HOME`, `JAVA_HOME`, `PATH` and the one that `cargo xtask`
    /// installs. No program is run.
    ///
    /// # Errors
    ///
    /// One message, which says what each of those places holds and how to get a JDK 25.
    pub fn find() -> Result<Jdk, Exit> {
        Self::find_where(&|name| env::var_os(name), &[])
    }

    /// The same in a given environment, passing over a JDK that lacks one of the `needed` files.
    pub fn find_where(environment: Environment<'_>, needed: &[&str]) -> Result<Jdk, Exit> {
        let mut found = String::new();
        for (source, home) in candidates(environment) {
            let verdict = match home.map(|home| (Self::open(&home, needed), home)) {
                Ok((Ok(jdk), _)) => return Ok(jdk),
                Ok((Err(fault), home)) => format!("{} {fault}", home.display()),
                Err(absence) => absence.to_owned(),
            };
            found += &format!("  {source}: {verdict}\n");
        }
        Err(Exit::error(format_args!(
            "Error: pirn-java needs the class library of a JDK 25, and found none.\n{found}\
             Install OpenJDK 25 (on Debian or Ubuntu: apt-get install openjdk-25-jdk-headless) and \
             set PIRN_JAVA_HOME to its folder, or run `cargo xtask demo` in pirn's source, which \
             installs one in the cache."
        )))
    }

    /// The error ends a sentence about `home`.
    fn open(home: &Path, needed: &[&str]) -> Result<Jdk, String> {
        let home = home.canonicalize().or(Err("does not exist"))?;
        let release = fs::read_to_string(home.join("release"));
        let release = release.or(Err("is no JDK: it has no `release` file"))?;
        let version = release
            .lines()
            .find_map(|line| line.strip_prefix("JAVA_VERSION="))
            .ok_or("has no JAVA_VERSION in its `release` file")?
            .trim_matches('"')
            .to_owned();
        if version.split(|c: char| !c.is_ascii_digit()).next() != Some(MAJOR_VERSION) {
            return Err(format!("is Java {version}"));
        }
        let mut files = ["lib/modules"].iter().chain(needed);
        match files.find(|file| !home.join(file).is_file()) {
            Some(file) => Err(format!("is Java {version}, but has no {file}")),
            None => Ok(Jdk { home, version }),
        }
    }
}

/// Each place to look, with the folder that it names or the reason why it names none.
fn candidates(environment: Environment<'_>) -> Vec<(&'static str, Result<PathBuf, &'static str>)> {
    let variable = |name: &str| {
        let value = environment(name).filter(|value| !value.is_empty());
        value.map(PathBuf::from)
    };
    let mut candidates = Vec::new();
    for name in ["PIRN_JAVA_HOME", "JAVA_HOME"] {
        candidates.push((name, variable(name).ok_or("not set")));
    }

    let named = candidates.len();
    for folder in env::split_paths(&variable("PATH").unwrap_or_default()) {
        // `java` is often a link into its JDK's `bin`, and several folders may lead to one JDK.
        let Ok(java) = folder.join("java").canonicalize() else {
            continue;
        };
        let home = java.ancestors().nth(2).unwrap_or(&java);
        let candidate = ("PATH", Ok(home.to_owned()));
        if !candidates.contains(&candidate) {
            candidates.push(candidate);
        }
    }
    if candidates.len() == named {
        candidates.push(("PATH", Err("has no `java`")));
    }

    let cache = variable("XDG_CACHE_HOME")
        .filter(|cache| cache.is_absolute())
        .or_else(|| Some(variable("HOME").or_else(env::home_dir)?.join(".cache")));
    let installed = cache.map(|cache| cache.join("pirn/jdk-25/lib/jvm"));
    candidates.push(("the cache", installed.ok_or("HOME is not set")));
    candidates
}
