//! Finds the tools that the chores need, or installs them.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use xshell::Shell;

use crate::install::{on_path, prefix};

/// The home of the first JDK 25 among `PIRN_JAVA_HOME`, `JAVA_HOME`, `PATH` and the cache.
pub(crate) fn jdk(sh: &Shell) -> Result<PathBuf> {
    let named = ["PIRN_JAVA_HOME", "JAVA_HOME"]
        .into_iter()
        .filter_map(|name| fs::canonicalize(env::var_os(name)?).ok());
    let of_launchers = on_path("java")
        .filter_map(|java| Some(java.canonicalize().ok()?.ancestors().nth(2)?.to_owned()));
    if let Some(home) = named.chain(of_launchers).find(|home| is_jdk_25(home)) {
        return Ok(home);
    }
    let installed = prefix(sh, "jdk-25", &["openjdk=25"]);
    let installed = installed.context("PIRN_JAVA_HOME, JAVA_HOME and PATH name no JDK 25")?;
    Ok(installed.join("lib/jvm"))
}

fn is_jdk_25(home: &Path) -> bool {
    let release = fs::read_to_string(home.join("release")).unwrap_or_default();
    // A runtime alone has no headers.
    major_version(&release) == Some("25") && home.join("include/jvmti.h").is_file()
}

fn major_version(release: &str) -> Option<&str> {
    let mut lines = release.lines();
    let version = lines.find_map(|line| line.strip_prefix("JAVA_VERSION=\""))?;
    version.split(|c: char| !c.is_ascii_digit()).next()
}

/// The `go` command. It is never the user's own, which may be an older and slower peer.
pub(crate) fn go(sh: &Shell) -> Result<PathBuf> {
    Ok(prefix(sh, "go-1.26", &["go-nocgo=1.26"])?.join("bin/go"))
}

/// The folder that holds `gdb`.
pub(crate) fn gdb_dir(sh: &Shell) -> Result<PathBuf> {
    if let Some(gdb) = on_path("gdb").next() {
        return Ok(gdb.with_file_name(""));
    }
    let installed = prefix(sh, "gdb", &["gdb"]).context("gdb is not on PATH")?;
    Ok(installed.join("bin"))
}

/// A prefix with the oldest Rust that we support, its aarch64 library, a cross linker and qemu.
pub(crate) fn aarch64_toolchain(sh: &Shell) -> Result<PathBuf> {
    const RUST: &str = concat!(env!("CARGO_PKG_RUST_VERSION"), ".0");
    let packages = [
        &format!("rust={RUST}"),
        &format!("rust-std-aarch64-unknown-linux-gnu={RUST}"),
        "gcc_impl_linux-aarch64",
        "qemu-execve-aarch64",
    ];
    prefix(sh, &format!("aarch64-rust-{RUST}"), &packages)
}

#[cfg(test)]
mod tests {
    use super::major_version;

    #[test]
    fn reads_the_major_version_of_a_release_file() {
        for (release, major) in [
            ("IMPLEMENTOR=\"N/A\"\nJAVA_VERSION=\"25.0.2\"\n", Some("25")),
            ("JAVA_VERSION=\"25\"", Some("25")),
            ("JAVA_VERSION=\"25-ea\"", Some("25")),
            ("JAVA_VERSION_DATE=\"25\"\nJAVA_VERSION=\"17\"", Some("17")),
            ("", None),
        ] {
            assert_eq!(major_version(release), major, "{release}");
        }
    }
}
