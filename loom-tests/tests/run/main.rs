//! Builds and runs the models with `--cfg loom`, which a plain `cargo test` would leave out, and
//! shows that they can fail.

#![cfg(not(loom))]

mod guards;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use guards::GUARDS;

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// Runs the models that match `filter` on the source in `root`. Returns whether they passed, and
/// all that was printed. Each root needs its own `target`: cargo would take one's builds for the
/// other's.
fn run_models(root: &Path, target: &str, filter: &[&str]) -> (bool, String) {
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
        .arg(scratch(target))
        .arg("--")
        .args(filter)
        .current_dir(root)
        .env("RUSTFLAGS", "--cfg loom")
        .env("RUST_BACKTRACE", "0")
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
        } else if name != ".git" && !path.join("CACHEDIR.TAG").exists() {
            copy_source(&path, &to.join(name));
        }
    }
}

#[test]
fn the_models_pass() {
    let (passed, printed) = run_models(workspace(), "loom", &[]);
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
    let copy = scratch("unguarded");
    _ = fs::remove_dir_all(&copy);
    copy_source(workspace(), &copy);
    for guard in GUARDS {
        let file = copy.join("runtime/src").join(guard.file);
        let source = fs::read_to_string(&file).unwrap();
        assert_eq!(
            source.matches(guard.step).count(),
            1,
            "{} has moved",
            guard.purpose
        );
        fs::write(&file, source.replace(guard.step, guard.without)).unwrap();
        let (passed, printed) = run_models(
            &copy,
            "loom-unguarded",
            &["--exact", guard.model, "--nocapture"],
        );
        assert!(
            !passed && printed.contains(guard.finding),
            "without \"{}\", {} did not report {:?}:\n{printed}",
            guard.purpose,
            guard.model,
            guard.finding
        );
        fs::write(&file, source).unwrap();
    }
}
