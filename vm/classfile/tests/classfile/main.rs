//! The tests of `pirn-classfile`, in one binary so that they link once.

mod accessors;
mod assembler;
mod format;
mod format_attributes;
mod instructions;
mod library;
mod mutation;
mod names;
mod sample;
mod verify_flow;
mod verify_objects;
mod verify_subroutines;
mod verify_values;

use pirn_classfile::Trust;

const UNTRUSTED: Trust = Trust::Untrusted {
    enable_preview: false,
};

/// Asserts that `outcome` is a success if `expected` is `ok`, and otherwise an error that says it.
#[track_caller]
fn assert_verdict(outcome: Result<(), impl std::fmt::Debug>, expected: &str, case: &str) {
    match outcome {
        Ok(()) => assert_eq!("ok", expected, "{case}"),
        Err(error) => {
            let error = format!("{error:?}").replace('\\', "");
            assert!(
                expected != "ok" && error.contains(expected),
                "{case}: wanted {expected}, got {error}"
            );
        }
    }
}
