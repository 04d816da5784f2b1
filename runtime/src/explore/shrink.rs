//! Makes a failing schedule short, by dropping the detours that it fails without, and has it told.

use super::Failure;
use super::explorer::UNREPEATABLE;
use super::report::Progress;
use super::script::{Outcome, Plan, Script};

/// Shrinking stops after so many runs or steps. A limit on time would make its result vary.
const MAX_RUNS: u64 = 500;
const MAX_STEPS: u64 = 5_000_000;

/// With more detours a token is too long to pass around, and the seed's own schedule is kept.
const MAX_DETOURS: usize = 200;

type Play<'a> = &'a mut dyn FnMut(&Script) -> Outcome;

/// `found` is the outcome of `script`, and has a fault.
pub(super) fn explain(
    play: Play<'_>,
    progress: &mut Progress,
    script: Script,
    found: Outcome,
) -> Failure {
    let untold = |script: Script, found: Outcome, story: &str| {
        let script = Script {
            expected: found.trace,
            ..script
        };
        let failure = Failure::new(found.fault.expect("it has failed"));
        failure.told(story.to_owned()).replayed_by(&script)
    };
    if found.trace.is_none() {
        return untold(script, found, "");
    }
    // A lock in a static, which the failed run has left locked, would make any schedule fail.
    let unrepeatable = format!("The failure did not repeat in this process. {UNREPEATABLE}");
    if play(&script).trace != found.trace {
        return untold(script, found, &unrepeatable);
    }
    let shrunk = shrink(play, progress, &script, found.clone());
    let is_seeded = matches!(script.plan, Plan::Random | Plan::Pct { .. });
    let (script, found) = if is_seeded && shrunk.detours.len() > MAX_DETOURS {
        (script, found)
    } else {
        (script.with_detours(shrunk.detours.clone()), shrunk)
    };
    let script = Script {
        is_told: true,
        expected: found.trace,
        ..script
    };
    progress.clear();
    match play(&script) {
        told if told.trace == found.trace => script.judge(told),
        _ => untold(script, found, &unrepeatable),
    }
}

/// Tries the schedule without each run of its detours: long runs first, and in the end each pair
/// and each one alone, until none can go.
fn shrink(play: Play<'_>, progress: &mut Progress, script: &Script, mut best: Outcome) -> Outcome {
    let (mut runs, mut steps) = (0, 0);
    let (mut width, mut has_shrunk) = (best.detours.len(), false);
    while width > 0 {
        let mut start = 0;
        while start < best.detours.len() {
            if runs == MAX_RUNS || steps >= MAX_STEPS {
                return best;
            }
            progress.show(format_args!("shrinking a failure: run {runs}"));
            let mut detours = best.detours.clone();
            detours.drain(start..detours.len().min(start + width));
            let outcome = play(&script.with_detours(detours));
            // A run that was cut off has taken long.
            steps += outcome.trace.map_or(MAX_STEPS, |trace| trace.steps);
            runs += 1;
            if outcome.fails_like(&best) {
                (best, has_shrunk) = (outcome, true);
            } else {
                start += if width > 2 { width } else { 1 };
            }
        }
        width = match width {
            1 if std::mem::take(&mut has_shrunk) => best.detours.len().min(2),
            1 => 0,
            _ => width.div_ceil(2),
        };
    }
    best
}
