//! What `pirn-java` does where there is no JDK. The tests that need one are in `tests/`.

use std::process::{Command, Output};

fn launch(argument: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_pirn-java"))
        .env_clear()
        .envs([("PIRN_JAVA_HOME", "src"), ("XDG_CACHE_HOME", "/nowhere")])
        .arg(argument)
        .output()
        .unwrap()
}

#[test]
fn it_says_what_it_found_and_what_to_do() {
    let output = launch("Hello");
    let complaint = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1));
    for part in ["PIRN_JAVA_HOME: src is no JDK", "Install OpenJDK 25"] {
        assert!(complaint.contains(part), "{complaint}");
    }
}

#[test]
fn it_still_gives_help() {
    let output = launch("--help");
    assert!(output.status.success());
    assert!(String::from_utf8(output.stdout).unwrap().contains("-jar"));
}
