//! Runs the example programs and the libraries that they stand for, on loopback.

mod client;
mod http;
mod load;
mod soak;
mod twine;
mod websocket;

use std::process::Command;

/// Runs a program to its end, and gives whether it succeeded and all that it wrote.
fn run(program: &str, arguments: &[&str]) -> (bool, String) {
    let output = Command::new(program).args(arguments).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.success(), text)
}

#[test]
fn virtual_threads_call_reqwest_and_tokio_awaits_them() {
    let (succeeded, output) = run(env!("CARGO_BIN_EXE_async-interop"), &[]);
    assert!(succeeded && output.contains("1000 children"), "{output}");
}
