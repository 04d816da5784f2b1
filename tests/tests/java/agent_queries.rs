//! What agents learn of classes, of the heap and of execution.

use pirn_tests::AgentLibrary;

use crate::setup::{EAGER, STRESS, Setup, Vm};

/// Runs a program with an agent on both VMs. HotSpot must say each of `lines`, and we all it says,
/// also with each of `variants` in place of the program.
fn check(agent: &str, program: &str, variants: &[&str], lines: &[&str]) {
    let (Some(library), Some(setup)) = (
        AgentLibrary::compile_or_skip(agent, ""),
        Setup::get_or_skip(),
    ) else {
        return;
    };
    let flags = format!(
        "-Xshare:off --enable-native-access=ALL-UNNAMED -agentpath:{}",
        library.path().display()
    );
    let oracle = setup.run(Vm::HotSpot, &format!("{flags} {program}"));
    let said = &oracle.assert_code(0).stdout;
    for line in lines {
        assert!(said.contains(line), "no {line:?} in:\n{said}");
    }
    for program in [program].iter().chain(variants) {
        let ours = setup.run(Vm::Pirn, &format!("{STRESS} {flags} {program}"));
        ours.assert_matches(&oracle);
    }
}

#[test]
fn classes_members_modules_and_settings_are_described_as_on_hotspot() {
    let lines = [
        "prepare LDescribed$LateChild; status 3\nparent runs\n",
        "raced LDescribed$LateRaced; status 3\nraced runs\n",
        "item Ljava/lang/Number; TT; 2",
        "[true, true, true, true]\nboot null\nsystem app\nchanged\ntrue\n",
    ];
    check("classes", "-Dgiven=first Described", &[], &lines);
}

#[test]
fn tags_follow_their_objects_and_heap_walks_agree_with_hotspot() {
    let lines = [
        "local 6: thread 50 slot 2",
        "20 (class 0) -> 1 (class 20, length -1): kind 8 at 4\n",
        "freed true null\nfound true\n",
        "freed behind the gate 1000\ncalls 1\ntags 77\nhash true\n",
        "a plugin is reached 1, and without its loader 0\n",
    ];
    let compiled = format!("{EAGER} -XX:CompileCommand=compileonly,Walked::hold Walked compiled");
    check("heap", "Walked", &[&compiled], &lines);
}

#[test]
fn events_follow_the_requests_as_they_come_and_go() {
    let lines = [
        "pops: pop outer; thrown out of outer; \n",
        "watches: write 2; write 3; write -3; write -4; \n",
        "breakpoints 7: break at 0; break at 2; break at 2; break at 1; a second return is refused: 1",
        "entries: enter write; enter listen; enter twice; \n",
        "swallowed: throw in fail; throw in fail; catch in swallowed; \n",
        "thrown again: throw in fail; throw in swallowed; catch in swallowed; \n",
    ];
    let compiled =
        format!("{EAGER} -XX:CompileCommand=compileonly,Probed::* -Dcompiled=true Probed");
    check("probes", "Probed", &[&compiled], &lines);
}
