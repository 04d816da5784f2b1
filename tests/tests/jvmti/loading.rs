//! Agents that load, and agents that will not.

use std::ffi::{CStr, c_char};

use pirn_jvmti::{LoadError, RuntimeAgents};
use pirn_tests::AgentLibrary;

use crate::{exports, load, small_runtime};

fn life_cycle(fault: &str) -> Option<AgentLibrary> {
    AgentLibrary::compile_or_skip("life_cycle", fault)
}

fn journal(agent: &AgentLibrary) -> String {
    // SAFETY: this is the function's signature, and it returns a C string.
    unsafe {
        let library = exports(agent);
        let read = library
            .get::<extern "C" fn() -> *const c_char>("life_cycle_journal")
            .unwrap();
        CStr::from_ptr(read()).to_str().unwrap().to_owned()
    }
}

/// The message of the error that an agent with this fault gets.
fn refusal(fault: &str) -> Option<String> {
    let agent = life_cycle(fault)?;
    let message = load(&RuntimeAgents::new(&small_runtime()), &agent, "")
        .unwrap_err()
        .to_string();
    assert!(
        message.contains(agent.path().to_str().unwrap()),
        "{message}"
    );
    Some(message)
}

#[test]
fn an_agent_that_fails_hears_no_more_and_disturbs_no_other() {
    let Some(good) = life_cycle("") else { return };
    let Some(bad) = life_cycle("#define RESULT 7") else {
        return;
    };
    let runtime = small_runtime();
    let agents = RuntimeAgents::new(&runtime);
    load(&agents, &good, "depth=3,é").unwrap();
    assert!(matches!(
        load(&agents, &bad, ""),
        Err(LoadError::Refused { code: 7, .. })
    ));
    agents.start();
    assert!(matches!(
        load(&agents, &bad, ""),
        Err(LoadError::TooLate { .. })
    ));
    drop(agents);
    assert_eq!(journal(&good), "depth=3,é;init;death;unload;");
    assert_eq!(journal(&bad), ";");
}

#[test]
fn a_library_that_is_not_an_agent_is_refused() {
    let Some(message) = refusal("#define Agent_OnLoad something_else") else {
        return;
    };
    assert!(
        message.contains("does not export Agent_OnLoad"),
        "{message}"
    );
}

#[test]
fn a_missing_symbol_is_named() {
    let fault = "jint JVM_Missing(void);\n#define RESULT JVM_Missing()";
    let Some(message) = refusal(fault) else {
        return;
    };
    assert!(message.contains("JVM_Missing"), "{message}");
}

#[test]
fn a_missing_file_is_named() {
    let runtime = small_runtime();
    // SAFETY: there is no such library to run.
    let error = unsafe { RuntimeAgents::new(&runtime).load_agent("./no-such-agent.so", "") };
    let message = error.unwrap_err().to_string();
    assert!(
        message.contains("no-such-agent.so") && message.contains("No such file"),
        "{message}"
    );
}
