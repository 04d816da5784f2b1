//! C agents and Java agents.

use pirn_tests::AgentLibrary;

use crate::process::{Ending, Running};
use crate::setup::{EAGER, STRESS, Setup, UNBIASED, Vm};

const CARRIERS: &str = "-Djdk.virtualThreadScheduler.parallelism";

struct Agent {
    setup: &'static Setup,
    library: AgentLibrary,
}

impl Agent {
    fn compile_or_skip(name: &str) -> Option<Self> {
        Some(Self {
            library: AgentLibrary::compile_or_skip(name, "")?,
            setup: Setup::get_or_skip()?,
        })
    }

    fn flag(&self, options: &str) -> String {
        format!("-agentpath:{}={options}", self.library.path().display())
    }

    fn run(&self, vm: Vm, arguments: &str) -> Ending {
        launch(self.setup, vm, &[self.flag("")], arguments)
    }
}

/// Runs a launcher among the files that `Fixtures.java` wrote.
fn launch(setup: &Setup, vm: Vm, agents: &[String], arguments: &str) -> Ending {
    let mut command = setup.command(vm);
    command
        .arg("--enable-native-access=ALL-UNNAMED")
        .args(agents)
        .args(arguments.split_whitespace());
    Running::start(command.current_dir(&setup.folder)).finish()
}

#[test]
fn samples_agree_while_threads_run_are_suspended_and_are_resumed() {
    let Some(agent) = Agent::compile_or_skip("sampling") else {
        return;
    };
    // HotSpot needs a carrier for each thread that spins.
    let oracle = agent.run(Vm::HotSpot, &format!("{CARRIERS}=4 Sampling"));
    let said = |text| oracle.assert_code(0).stdout.matches(text).count();
    assert_eq!(said(": true 0x"), 6 * 3 * 2);
    assert_eq!(said("stood still: true"), 2);
    assert_eq!(said("while suspended: false"), 2);
    let ours = agent.run(Vm::Pirn, &format!("{CARRIERS}=2 Sampling"));
    ours.assert_matches(&oracle);

    // The same again, where an event must have announced each method's code.
    let code = Agent::compile_or_skip("code").expect("the first agent compiled");
    let agents = [agent.flag(""), code.flag("")];
    for biasing in ["", UNBIASED] {
        let only = "-XX:CompileCommand=compileonly,Sampling::*";
        let arguments = format!("{CARRIERS}=2 {EAGER} {only} {biasing} CompiledSampling");
        launch(agent.setup, Vm::Pirn, &agents, &arguments).assert_matches(&oracle);
    }
}

#[test]
fn a_profiler_hears_of_code_as_it_comes_and_goes_and_on_request() {
    let Some(agent) = Agent::compile_or_skip("code") else {
        return;
    };
    let only = "-XX:CompileCommand=compileonly,Code::hot* \
                -XX:CompileCommand=compileonly,*Shape::corners";
    let ending = agent.run(Vm::Pirn, &format!("{EAGER} {only} Code"));
    assert_eq!(
        ending.assert_code(0).stdout,
        "heard while deaf: false\n\
         generated: true true false\n\
         stubs, the same both ways: true true\n\
         after an unload: 1 false true\n"
    );
}

#[test]
fn the_id_of_an_unloaded_method_is_refused_as_on_hotspot() {
    let Some(agent) = Agent::compile_or_skip("stale_ids") else {
        return;
    };
    let oracle = agent.run(Vm::HotSpot, "StaleIds");
    assert!(oracle.assert_code(0).stdout.contains("[23, 23, 23] 23"));
    agent.run(Vm::Pirn, "StaleIds").assert_matches(&oracle);
}

#[test]
fn processor_times_of_other_threads_are_as_on_hotspot() {
    let Some(agent) = Agent::compile_or_skip("code") else {
        return;
    };
    let oracle = agent.run(Vm::HotSpot, "Clocks");
    assert_eq!(oracle.assert_code(0).stdout.matches(": true").count(), 3);
    agent.run(Vm::Pirn, "Clocks").assert_matches(&oracle);
}

#[test]
fn a_hundred_thousand_suspensions_of_churning_threads_agree() {
    let Some(agent) = Agent::compile_or_skip("suspensions") else {
        return;
    };
    let ending = agent.run(Vm::Pirn, &format!("{CARRIERS}=2 Suspensions 100000"));
    let words = ending.assert_code(0).stdout.split_whitespace();
    let counts: Vec<u32> = words.skip(1).map(|word| word.parse().unwrap()).collect();
    let [all, of_carriers, in_mount, in_unmount] = counts[..] else {
        panic!("{}", ending.stdout);
    };
    assert!(all >= 100_000 && of_carriers >= 10_000, "{counts:?}");
    assert!(in_mount >= 500 && in_unmount >= 500, "{counts:?}");
}

#[test]
fn wrong_calls_get_the_specified_codes() {
    let Some(agent) = Agent::compile_or_skip("bad_calls") else {
        return;
    };
    // HotSpot checks the table. Its parked virtual threads have no native frame to call on.
    for (vm, calls) in [(Vm::HotSpot, 155), (Vm::Pirn, 159)] {
        let ending = agent.run(vm, "BadCalls");
        let expected = format!("calls: {calls}\n");
        assert_eq!(ending.assert_code(0).stdout, expected, "{vm:?}");
    }
}

#[test]
fn agent_threads_monitors_and_jni_watches_are_as_on_hotspot() {
    let Some(agent) = Agent::compile_or_skip("helper") else {
        return;
    };
    let oracle = agent.run(Vm::HotSpot, "Helped");
    for text in ["found by Java: false", "hooked: 1 1", "write of D 2.5"] {
        assert!(oracle.assert_code(0).stdout.contains(text), "{text}");
    }
    for flags in ["", UNBIASED] {
        let ours = agent.run(Vm::Pirn, &format!("{STRESS} {flags} Helped"));
        ours.assert_matches(&oracle);
    }
}

#[test]
fn two_agents_and_a_java_agent_each_see_their_own() {
    let [Some(first), Some(second)] = ["witness"; 2].map(Agent::compile_or_skip) else {
        return;
    };
    let java_agent = "-javaagent:rewriter.jar=some,options".to_owned();
    let agents = [first.flag("1"), second.flag("2"), java_agent];
    let oracle = launch(first.setup, Vm::HotSpot, &agents, "Witnessed");
    for line in [
        "word: transformed\n",
        "agent 1: hooked 1, tag 101, threads 3, exits 1, own storage 1, collected 1\n",
        "agent 2: hooked 1, tag 102, threads 3, exits 2, own storage 2, collected 1\n",
    ] {
        let said = &oracle.assert_code(0).stdout;
        assert!(said.contains(line), "no {line:?} in:\n{said}");
    }
    let arguments = format!("{STRESS} Witnessed");
    launch(first.setup, Vm::Pirn, &agents, &arguments).assert_matches(&oracle);
}

#[test]
fn an_agent_that_will_not_load_stops_the_launcher_which_says_why() {
    let Some(agent) = Agent::compile_or_skip("witness") else {
        return;
    };
    for (flag, name, cause) in [
        ("-agentlib:absent", "absent", "No such file"),
        ("-agentpath:./absent.so", "./absent.so", "No such file"),
        ("-agentpath:./app.jar", "./app.jar", "invalid ELF header"),
        ("-agentlib:zip", "zip", "Agent_OnLoad"),
        (&agent.flag("0"), "libagent.so", "Agent_OnLoad"),
        ("-javaagent:absent.jar", "absent.jar", "manifest missing"),
        ("-javaagent:app.jar", "app.jar", "Premain-Class"),
        ("-agentlib:jdwp=no=such", "no=such", "option syntax error"),
    ] {
        let ending = launch(agent.setup, Vm::Pirn, &[flag.to_owned()], "Hello");
        ending.assert_code(1).assert_complains(name);
        assert_eq!(ending.assert_complains(cause).stdout, "", "{flag}");
    }
}

#[test]
fn an_agent_is_unloaded_when_a_later_one_will_not_load() {
    let Some(agent) = Agent::compile_or_skip("witness") else {
        return;
    };
    let agents = [agent.flag("1"), "-agentlib:absent".to_owned()];
    let ending = launch(agent.setup, Vm::Pirn, &agents, "Hello");
    assert!(ending.assert_code(1).stdout.ends_with("agent 1: unload\n"));
}

/// With no agent, compiled code drops the locals that it has no more use for.
#[test]
fn a_library_that_is_no_agent_is_offered_no_locals() {
    let Some(agent) = Agent::compile_or_skip("probes") else {
        return;
    };
    let arguments = format!("Probed {}", agent.library.path().display());
    let ending = launch(agent.setup, Vm::Pirn, &[], &arguments);
    assert_eq!(ending.assert_code(0).stdout, "locals: false\n");
}
