//! A user's program, built in each way that could break stack switching or hide symbols.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const HINT: &str = "build with `debug = \"line-tables-only\"` and `strip = false`";

/// Cargo's own dev profile, whatever the environment says.
const DEBUG: &[&str] = &[
    "profile.dev.debug=true",
    "profile.dev.package.pirn-continuation.opt-level=0",
];
/// Cargo's own release profile, which this workspace's is not. Other people's crates keep the
/// workspace's, so that its release build can share them, and lose their lines in the link.
const PLAIN_RELEASE: &[&str] = &[
    "profile.release.package.pirn-continuation.debug=false",
    "profile.release.package.pirn.debug=false",
    "profile.release.package.pirn-user-crate.debug=false",
    "profile.release.package.pirn-user-crate.strip='debuginfo'",
];
const SHRUNK_RELEASE: &[&str] = &[
    "profile.release.debug=false",
    "profile.release.lto=true",
    "profile.release.codegen-units=1",
    "profile.release.strip=true",
    "profile.release.panic='abort'",
];

fn succeed(command: &mut Command) -> String {
    let Output {
        status,
        stdout,
        stderr,
    } = command.output().unwrap();
    let [stdout, stderr] =
        [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(
        status.success(),
        "{command:?}: {status}\n{stdout}\n{stderr}"
    );
    stdout
}

fn scratch() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

/// Builds in `target`, where `folder` is `debug` or `release`.
fn build(target: &Path, folder: &str, settings: &[&str]) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--package", "pirn-user-crate", "--target-dir"])
        .arg(target);
    cargo.args(settings.iter().flat_map(|setting| ["--config", setting]));
    succeed(cargo.args((folder == "release").then_some("--release")));
    target.join(folder).join("pirn-user-crate")
}

fn check_backtrace_in_gdb(program: &Path) {
    if Command::new("gdb").arg("--version").output().is_err() {
        return pirn_tests::skip("gdb", "cargo xtask test");
    }
    let script =
        ["break after_a_move", "run", "backtrace"].map(|line| format!("--eval-command={line}"));
    let said = succeed(
        Command::new("gdb")
            .args(["--batch", "--nx"])
            .args(script)
            .arg(program),
    );
    let frames: Vec<_> = said
        .lines()
        .skip_while(|line| !line.starts_with("#0"))
        .collect();
    assert!(frames[1].contains("reads_follow_a_move"), "{said}");
    assert!(
        frames.last().unwrap().contains("entry_trampoline"),
        "{said}"
    );
}

#[test]
fn a_debug_build_has_lines() {
    let program = build(&scratch().join("debug"), "debug", DEBUG);
    let stack = succeed(&mut Command::new(&program));
    assert!(
        stack.starts_with("   0: pirn_user_crate::inner at "),
        "{stack}"
    );
    assert!(
        stack.contains("src/main.rs:") && !stack.contains(HINT),
        "{stack}"
    );
    check_backtrace_in_gdb(&program);
}

#[test]
fn a_plain_release_build_has_names_and_says_how_to_get_lines() {
    let program = build(scratch().parent().unwrap(), "release", PLAIN_RELEASE);
    let stack = succeed(&mut Command::new(&program));
    assert!(
        stack.starts_with("   0: pirn_user_crate::inner\n") && stack.contains(HINT),
        "{stack}"
    );
    check_backtrace_in_gdb(&program);
}

#[test]
fn a_stripped_build_with_lto_that_aborts_on_panic_still_hides_transitions() {
    let program = build(&scratch().join("shrunk"), "release", SHRUNK_RELEASE);
    let stack = succeed(&mut Command::new(program));
    assert!(
        stack.starts_with("   0: 0x") && stack.contains(HINT),
        "{stack}"
    );
}
