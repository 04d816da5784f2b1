//! Builds and runs the models with `--cfg loom`, which a plain `cargo test` would leave out, and
//! shows that they can fail.

#![cfg(not(loom))]

mod guards;
mod switches;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::{env, fs};

use guards::GUARDS;
use switches::Switches;

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// A copy of the source, for one test at a time. Sharing it saves building the libraries twice.
fn source() -> MutexGuard<'static, PathBuf> {
    static COPY: LazyLock<Mutex<PathBuf>> = LazyLock::new(|| {
        let copy = scratch("loom-source");
        _ = fs::remove_dir_all(&copy);
        copy_source(workspace(), &copy);
        Mutex::new(copy)
    });
    COPY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs the models that match `filter` on the source in `root`, without the guard that has the
/// purpose `left_out`. Returns whether they passed, and all that was printed.
fn run_models(root: &Path, filter: &[&str], left_out: &str) -> (bool, String) {
    let output = Command::new(env!("CARGO"))
        .args([
            "test",
            "--lib",
            "--package",
            "pirn-loom-tests",
            "--profile",
            "loom",
        ])
        .arg("--target-dir")
        .arg(scratch("loom"))
        .arg("--")
        .args(filter)
        .current_dir(root)
        .env("RUSTFLAGS", "--cfg loom")
        .env("RUST_BACKTRACE", "0")
        // The second build differs from the first in a few lines.
        .env("CARGO_INCREMENTAL", "1")
        .env(switches::VARIABLE, left_out)
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    (output.status.success(), printed)
}

fn copy_source(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (name, path) = (entry.file_name(), entry.path());
        if !path.is_dir() {
            fs::write(to.join(name), fs::read(path).unwrap()).unwrap();
        } else if name != ".git" && !to.starts_with(&path) && !path.join("CACHEDIR.TAG").exists() {
            copy_source(&path, &to.join(name));
        }
    }
}

#[test]
fn the_models_pass() {
    let (passed, printed) = run_models(&source(), &[], "");
    assert!(passed, "{printed}");
    for guard in GUARDS {
        assert!(
            printed.contains(&format!("{} ... ok", guard.model)),
            "no {}:\n{printed}",
            guard.model
        );
    }
}

#[test]
fn loom_finds_each_race_once_its_guard_is_taken_out() {
    let copy = source();
    let _switches = Switches::install(&copy.join("runtime/src"));
    let mut misses = Vec::new();
    for guard in GUARDS {
        let filter = ["--exact", guard.model, "--nocapture"];
        let (passed, printed) = run_models(&copy, &filter, guard.purpose);
        // A build that fails may quote the finding from the source.
        assert!(printed.contains("running 1 test"), "{printed}");
        if passed || !printed.contains(guard.finding) {
            misses.push(format!(
                "without \"{}\", {} did not report {:?}:\n{printed}",
                guard.purpose, guard.model, guard.finding
            ));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}
