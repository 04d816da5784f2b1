//! What all the tests share, made once: the compiled programs and the two launchers.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use pirn_tests::Jdk;

use crate::process::{Ending, Running};

/// Makes `pirn-java` collect at nearly every turn.
pub(crate) const STRESS: &str = "-XX:CollectEvery=256k";

pub(crate) const UNBIASED: &str = "-XX:-UseBiasedLocking";

/// Makes `pirn-java` keep leaving compiled code, and keep rebuilding the objects that it removed.
pub(crate) const DEOPTIMIZING: &str = "-XX:+DeoptimizeALot -XX:+DeoptimizeObjectsALot";

/// Compiles a method at a known call, and lets the program ask about it.
pub(crate) const EAGER: &str = "-Xbatch -XX:CompileThreshold=20 -XX:+WhiteBoxAPI";

#[derive(Clone, Copy, Debug)]
pub(crate) enum Vm {
    HotSpot,
    Pirn,
}

pub(crate) struct Setup {
    jdk: Jdk,
    pirn_java: PathBuf,
    /// Holds `classes`, and what `Fixtures.java` writes.
    pub(crate) folder: PathBuf,
}

impl Setup {
    pub(crate) fn get_or_skip() -> Option<&'static Self> {
        // A failure is kept too, or each test would build again to meet it.
        static SETUP: OnceLock<Result<Setup, String>> = OnceLock::new();
        let jdk = Jdk::find_or_skip()?;
        let setup = SETUP.get_or_init(|| Self::make(jdk)).as_ref();
        Some(setup.unwrap_or_else(|error| panic!("{error}")))
    }

    fn make(jdk: Jdk) -> Result<Self, String> {
        let setup = Self {
            jdk,
            pirn_java: match env::var_os("PIRN_TEST_JAVA") {
                Some(launcher) => launcher.into(),
                None => build_pirn_java()?,
            },
            folder: Path::new(env!("CARGO_TARGET_TMPDIR")).join("java"),
        };
        _ = fs::remove_dir_all(&setup.folder);
        succeed(
            Command::new(setup.jdk.home().join("bin/javac"))
                .args(["-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8"])
                .args([
                    "-g",
                    "-parameters",
                    "--enable-preview",
                    "--release",
                    "25",
                    "-d",
                ])
                .arg(setup.folder.join("classes"))
                .args(sources(&source_folder())),
        )?;
        let mut java = setup.command(Vm::HotSpot);
        succeed(java.arg("Fixtures").current_dir(&setup.folder))?;
        Ok(setup)
    }

    /// The launcher, with the programs on its class path and none of the user's settings.
    pub(crate) fn command(&self, vm: Vm) -> Command {
        match vm {
            Vm::HotSpot => self.tool("java"),
            Vm::Pirn => {
                let mut command = self.isolated(&self.pirn_java);
                let flags = env::var("PIRN_TEST_FLAGS").unwrap_or_default();
                command.args(flags.split_whitespace());
                command
            }
        }
    }

    /// One of the JDK's programs, set up as a launcher is.
    pub(crate) fn tool(&self, name: &str) -> Command {
        self.isolated(&self.jdk.home().join("bin").join(name))
    }

    fn isolated(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        for variable in [
            "JAVA_TOOL_OPTIONS",
            "JDK_JAVA_OPTIONS",
            "_JAVA_OPTIONS",
            "LD_LIBRARY_PATH",
        ] {
            command.env_remove(variable);
        }
        command
            .env("PIRN_JAVA_HOME", self.jdk.home())
            .env("CLASSPATH", self.folder.join("classes"))
            .env("LC_ALL", "C.UTF-8");
        command
    }

    /// Starts a launcher in an empty folder of its own.
    pub(crate) fn start(&self, vm: Vm, arguments: &str) -> Running {
        Running::start(self.command(vm).args(arguments.split_whitespace()))
    }

    pub(crate) fn run(&self, vm: Vm, arguments: &str) -> Ending {
        self.start(vm, arguments).finish()
    }
}

pub(crate) fn source_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("java")
}

/// The files in and under `folder`.
pub(crate) fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                sources(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

/// Asking for the VM's own test gives its libraries the features that they have under
/// `cargo test --workspace`, which has then built it already.
fn build_pirn_java() -> Result<PathBuf, String> {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    succeed(
        Command::new(env!("CARGO"))
            .args(["build", "--workspace", "--test", "without_a_jdk"])
            .arg("--target-dir")
            .arg(target)
            .current_dir(env!("CARGO_MANIFEST_DIR")),
    )?;
    Ok(target.join("debug/pirn-java"))
}

fn succeed(command: &mut Command) -> Result<(), String> {
    let program = command.get_program().display().to_string();
    let output = command
        .output()
        .map_err(|error| format!("{program}: {error}"))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let failure = || format!("{program} ended with {}:\n{stderr}", output.status);
    output.status.success().then_some(()).ok_or_else(failure)
}
