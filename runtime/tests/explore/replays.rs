//! Tokens.

use std::env;

use pirn::explore::{Cause, Explorer};
use pirn::sync::Mutex;
use pirn::sync::atomic::AtomicU32;
use pirn::sync::atomic::Ordering::SeqCst;
use pirn_test_support::in_child_process;

use crate::bugs::BUGS;
use crate::{assert_says, beside, exhaustive};

const BUG: &str = "PIRN_TEST_BUG";

/// `PIRN_TEST_REPLAYS` says how many processes replay each token.
#[test]
fn each_token_tells_the_same_story_in_a_new_process() {
    let replay = || {
        let (program, _) = BUGS[env::var(BUG).unwrap().parse::<usize>().unwrap()];
        let failure = Explorer::new().try_run(move || program(false));
        eprint!("{}", failure.unwrap_err());
    };
    if env::var_os(BUG).is_some() {
        return replay();
    }
    let replays = env::var("PIRN_TEST_REPLAYS").map_or(1, |count| count.parse().unwrap());
    for (index, (program, _)) in BUGS.into_iter().enumerate() {
        let failure = Explorer::new().try_run(move || program(false)).unwrap_err();
        let (index, told) = (index.to_string(), failure.to_string());
        let variables = [(BUG, &*index), ("PIRN_REPLAY", failure.token().unwrap())];
        for _ in 0..replays {
            let said = in_child_process(&variables, replay).assert_success().stderr;
            let count = failure.schedules();
            assert_eq!(format!("schedule {count} failed: {said}"), told);
        }
    }
}

#[test]
fn a_token_of_another_program_or_version_is_refused() {
    for (program, _) in BUGS {
        let failure = Explorer::new().try_run(move || program(false)).unwrap_err();
        let token = failure.token().unwrap();
        for (token, is_fixed, text) in [
            (token, true, "the replay token is stale"),
            (&token.replace("pirn1", "pirn9"), false, "is of version 9"),
            (&token[..12], false, "is not a replay token"),
            (&format!("{token}-1"), false, "is not a replay token"),
            ("", false, "is not a replay token"),
        ] {
            let replayed = Explorer::new().replay(token);
            let refusal = replayed.try_run(move || program(is_fixed)).unwrap_err();
            assert_eq!(
                (refusal.cause(), refusal.token()),
                (Cause::StaleToken, None)
            );
            assert_says(&refusal, text);
        }
    }
}

#[test]
fn a_program_that_keeps_state_is_told_so() {
    static LOCKS: [Mutex<()>; 2] = [const { Mutex::new(()) }; 2];
    let both = |first: usize| drop((LOCKS[first].lock(), LOCKS[1 - first].lock()));
    let failure = Explorer::new().try_run(move || beside(|| both(0), || both(1)));
    let failure = failure.unwrap_err();
    assert!(failure.cause() == Cause::Deadlock && failure.token().is_some());
    assert_says(&failure, "did not repeat");

    static RUNS: AtomicU32 = AtomicU32::new(0);
    let failure = exhaustive(None).try_run(|| {
        let threads = RUNS.fetch_add(1, SeqCst) + 2;
        (0..threads).for_each(|_| _ = pirn::spawn(pirn::poll));
    });
    assert_says(&failure.unwrap_err(), "cannot be searched");
}

#[test]
fn the_environment_gives_a_machine_its_seeds() {
    let explore = || match Explorer::new().try_run(|| ()) {
        Ok(report) => eprint!("{report}"),
        Err(failure) => eprint!("{failure}"),
    };
    for (seeds, text) in [
        ("70..100", "30 schedules passed (pct:3, seeds 70..100)"),
        ("70", "must be FIRST..END"),
        ("7..7", "there are no seeds"),
    ] {
        in_child_process(&[("PIRN_EXPLORE_SEEDS", seeds)], explore).assert_said(text);
    }
}
