//! Runs the programs of `tests/java/` on `pirn-java`, with HotSpot as the oracle.
//!
//! `PIRN_TEST_JAVA` names a launcher to test in place of a fresh debug build, such as a release build.
//! `PIRN_TEST_FLAGS` goes before the flags of each of its runs, such as `-Xbatch -XX:CompileThreshold=2`.

mod agent_queries;
mod agents;
mod attach;
mod biases;
mod compiled;
mod debugging;
mod escapes;
mod exploring;
#[path = "../jni/mod.rs"]
mod jni;
mod launcher;
mod process;
mod programs;
mod random;
mod recordings;
mod setup;
