//! A debugger among the objects and locks that the compiler has removed. The scenes and all their
//! checks are in `java/debugging/escapes/`.

use tempfile::TempDir;

use crate::debugging::{JDWP, port};
use crate::process::Running;
use crate::setup::{EAGER, STRESS, Setup, Vm};

const SCENES: usize = 48;

/// What `Stage.java` relies on. The heap is small, since some scenes fill it.
const STAGE: &str = "-Xmx6m -Djdk.reflect.useNativeAccessorOnly=true \
                     -XX:CompileCommand=compileonly,*Scenes*::* \
                     -XX:CompileCommand=compileonly,java.lang.Object::<init> \
                     -XX:CompileCommand=inline,*Scenes*::inlined* \
                     -XX:CompileCommand=dontinline,*Scenes*::called*";

/// Plays the scenes that are named, or else all, and returns what the director printed.
fn direct(setup: &Setup, flags: &str, kind: &str, scenes: &str) -> String {
    let arguments = format!("{EAGER} {STAGE} {flags} {JDWP} Stage {kind}");
    let mut stage = setup.start(Vm::Pirn, &arguments);
    let port = port(&mut stage);
    let arguments = format!("-XX:TieredStopAtLevel=1 -XX:+UseSerialGC Director {port} {scenes}");
    let director = setup.run(Vm::HotSpot, &arguments);
    if !director.status.success() {
        eprintln!("The stage, for {kind}:\n{}", stage.output());
    }
    director.assert_code(0);
    assert_eq!(stage.finish().assert_code(0).stderr, "");
    director.stdout
}

/// Plays every scene on each kind of thread. A switch is `+NAME` or `-NAME`.
fn play(switches: &str) {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let switches = switches.split_whitespace();
    let flags: String = switches.clone().map(|it| format!("-XX:{it} ")).collect();
    for kind in ["PLATFORM", "VIRTUAL"] {
        let said = direct(setup, &flags, kind, "");
        assert_eq!(said.matches(&format!("passed {kind}: ")).count(), SCENES);
        // The director expects what the flags that it reads call for.
        for (sign, name) in switches.clone().map(|it| it.split_at(1)) {
            let line = format!("{name}: {}\n", sign == "+");
            assert!(said.contains(&line), "no {line:?} in:\n{said}");
        }
    }
}

macro_rules! settings {
    ($($name:ident: $switches:literal,)*) => {
        $(mod $name {
            #[test]
            fn with_biasing() {
                super::play(concat!($switches, " +UseBiasedLocking"));
            }

            #[test]
            fn without_biasing() {
                super::play(concat!($switches, " -UseBiasedLocking"));
            }
        })*
    };
}

settings! {
    all_removed: "+DoEscapeAnalysis +EliminateAllocations +EliminateLocks +EliminateNestedLocks",
    locks_kept: "-EliminateLocks -EliminateNestedLocks",
    objects_kept: "-EliminateAllocations",
    no_analysis: "-DoEscapeAnalysis",
}

/// The scenes cannot see this for themselves.
#[test]
fn the_bulk_scenes_do_revoke_in_bulk() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("biases.jfr");
    let flags = format!("-XX:StartFlightRecording=filename={}", file.display());
    let scenes = "heldThroughABulkRebias heldThroughABulkRevocation";
    direct(setup, &flags, "VIRTUAL", scenes);
    let mut jfr = setup.tool("jfr");
    jfr.args(["print", "--events", "jdk.BiasedLockClassRevocation"]);
    let printed = Running::start(jfr.arg(file)).finish();
    let lines = printed.assert_code(0).stdout.lines().map(str::trim);
    let facts: Vec<_> = lines
        .filter(|line| line.starts_with("revokedClass") || line.starts_with("disableBiasing"))
        .filter_map(|line| line.split(' ').nth(2))
        .collect();
    let (rebiased, revoked) = ("LockScenes$Rebiased", "LockScenes$Revoked");
    assert_eq!(
        facts,
        [rebiased, "false", revoked, "false", revoked, "true"]
    );
}

#[test]
fn the_white_box_answers_only_under_its_flag() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let only = "-XX:CompileCommand=compileonly,Boxed::*";
    let ending = setup.run(Vm::Pirn, &format!("{EAGER} {STRESS} {only} Boxed"));
    assert_eq!(
        ending.assert_code(0).stdout,
        "flags: [20, true, null]\n\
         cold: false false\n\
         hot: true true\n\
         too deep: [java.lang.IllegalArgumentException]\n\
         negative: [java.lang.IllegalArgumentException]\n\
         not started: [java.lang.IllegalArgumentException]\n\
         null: [java.lang.NullPointerException]\n\
         bytes: [9600000]\n\
         bytes: [9600000]\n"
    );
    let ending = setup.run(Vm::Pirn, "Boxed");
    ending
        .assert_code(1)
        .assert_complains("UnsatisfiedLinkError");
}
