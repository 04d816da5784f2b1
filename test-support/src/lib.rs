//! What the tests of several pirn crates share.

#[cfg(feature = "runtime")]
pub mod runtime;

use std::process::{Command, ExitStatus};
use std::{env, thread};

use proptest::test_runner::{Config, RngSeed};

const CHILD: &str = "PIRN_TEST_CHILD";

/// How a child process ended.
#[derive(Debug)]
pub struct Ending {
    /// Its exit code or signal.
    pub status: ExitStatus,
    /// What it wrote to standard error.
    pub stderr: String,
}

/// Runs the calling test again in a process of its own, with `variables` set, and there calls
/// `body`. This is for tests that crash, or that change or measure the whole process.
///
/// The words of `PIRN_TEST_RUNNER` go before the command, for tests that run under an emulator.
pub fn in_child_process(variables: &[(&str, &str)], body: impl FnOnce()) -> Ending {
    if env::var_os(CHILD).is_some() {
        body();
        std::process::exit(0);
    }
    let test = thread::current()
        .name()
        .expect("the harness names each test's thread")
        .to_owned();
    let runner = env::var("PIRN_TEST_RUNNER").unwrap_or_default();
    let output = Command::new("env")
        .args(runner.split_whitespace())
        .arg(env::current_exe().expect("the test binary has a path"))
        .args([&test, "--exact", "--nocapture"])
        .env(CHILD, "1")
        .envs(variables.iter().copied())
        .output()
        .expect("the test binary starts");
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(
        stdout.contains("running 1 test"),
        "the child did not find {test}: {output:?}"
    );
    Ending {
        status: output.status,
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

impl Ending {
    /// Checks that the child's body returned.
    #[track_caller]
    pub fn assert_success(self) -> Self {
        assert!(self.status.success(), "{}:\n{}", self.status, self.stderr);
        self
    }

    /// Checks that `signal` ended the child.
    #[track_caller]
    pub fn assert_signal(self, signal: i32) -> Self {
        use std::os::unix::process::ExitStatusExt;
        assert_eq!(self.status.signal(), Some(signal), "{}", self.stderr);
        self
    }

    /// Checks that the child wrote `text` to standard error.
    #[track_caller]
    pub fn assert_said(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "no {text:?} in:\n{}",
            self.stderr
        );
        self
    }
}

/// Settings for a property test that tries the same `cases` inputs on every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(113),
        failure_persistence: None,
        ..Config::default()
    }
}
