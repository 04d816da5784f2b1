//! Finds the tools that the chores need, or installs them.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use pirn_launcher::Jdk;
use xshell::{Shell, cmd};

use crate::install::{on_path, prefix};
use crate::target_dir;

/// The home of the first JDK 25 with a compiler and headers, in the places where `pirn-java` looks.
pub(crate) fn jdk(sh: &Shell) -> Result<PathBuf> {
    if let Ok(jdk) = Jdk::find_where(&|name| env::var_os(name), &Jdk::DEVELOPMENT_FILES) {
        return Ok(jdk.home);
    }
    let installed = prefix(sh, "jdk-25", &["openjdk=25"]).context(
        "there is no JDK 25; install one and set PIRN_JAVA_HOME to its folder, or let xtask do it",
    )?;
    Ok(installed.join("lib/jvm"))
}

/// An optimised build of `pirn-java`.
pub(crate) fn pirn_java(sh: &Shell) -> Result<PathBuf> {
    cmd!(sh, "cargo build --release -p pirn-vm").run()?;
    Ok(target_dir()?.join("release/pirn-java"))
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
