//! A test that lacks a tool says so, and in CI it fails.

use pirn_test_support::{Ending, in_child_process};
use pirn_tests::Jdk;

fn look_for_a_jdk_where_there_is_none(in_ci: bool) -> Ending {
    in_child_process(&[], || {
        // SAFETY: this is the child's only test, so no other thread reads the environment.
        unsafe {
            for variable in [
                "PIRN_JAVA_HOME",
                "JAVA_HOME",
                "PATH",
                "XDG_CACHE_HOME",
                "CI",
            ] {
                std::env::set_var(variable, "/nowhere");
            }
            if !in_ci {
                std::env::remove_var("CI");
            }
        }
        assert!(Jdk::find_or_skip().is_none());
    })
}

#[test]
fn a_skip_names_its_test_and_the_remedy() {
    look_for_a_jdk_where_there_is_none(false)
        .assert_success()
        .assert_said("SKIPPED a_skip_names_its_test_and_the_remedy: it needs JDK 25")
        .assert_said("cargo xtask test");
}

#[test]
fn a_skip_fails_in_ci() {
    let ending = look_for_a_jdk_where_there_is_none(true).assert_said("CI allows no skips");
    assert!(!ending.status.success());
}
