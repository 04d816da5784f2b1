//! C agents, compiled against JDK 25's own `jvmti.h`, on the runtime's Rust threads.

mod churn;
mod conformance;
mod loading;
mod twine;

use pirn::Runtime;
use pirn_jvmti::{LoadError, RuntimeAgents};
use pirn_tests::AgentLibrary;

fn load(agents: &RuntimeAgents, agent: &AgentLibrary, options: &str) -> Result<(), LoadError> {
    // SAFETY: the agents are ours, and keep to the specifications.
    unsafe { agents.load_agent(agent.path(), options) }
}

/// Opens an agent's library a second time, to call its own functions.
fn exports(agent: &AgentLibrary) -> libloading::Library {
    // SAFETY: our agents have no initialisers.
    unsafe { libloading::Library::new(agent.path()) }.unwrap()
}

fn small_runtime() -> Runtime {
    Runtime::builder()
        .carriers(1)
        .spare_carriers(0)
        .build()
        .unwrap()
}
