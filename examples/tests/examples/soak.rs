//! A short soak, and proof that each of its checks can fail.

use crate::run;

const SOAK: &str = env!("CARGO_BIN_EXE_soak");

#[test]
fn a_short_soak_passes_in_every_mode() {
    let (succeeded, output) = run(SOAK, &["4"]);
    assert!(succeeded, "{output}");
    assert_eq!(output.matches(": passed").count(), 4, "{output}");
}

#[test]
fn the_soak_finds_planted_faults() {
    for (fault, complaint) in [
        ("hang", "a round hangs"),
        ("loss", "received 0 times"),
        ("duplicate", "received 2 times"),
        ("heap", "the heap grew"),
        ("descriptor", "descriptors grew"),
    ] {
        let (succeeded, output) = run(SOAK, &["1", "--mode", "default", "--plant", fault]);
        assert!(!succeeded && output.contains(complaint), "{output}");
    }
}
