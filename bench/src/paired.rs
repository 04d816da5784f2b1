//! Tells apart two servers that differ by less than the machine drifts between two processes.
//!
//! Both processes live at once, and take rounds in the order A B B A. Each is stopped during the
//! other's rounds, so that its background threads cost only itself.

use std::fmt;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::contenders::Setup;
use crate::measure::Sample;
use crate::process;
use crate::round::Round;
use crate::workload::Plan;

/// They outlast a recording's first chunk, which loads the debug information.
const WARM_UP_ROUNDS: usize = 3;

/// They span several chunks.
const TIMED_ROUNDS: usize = 8;

/// One sample of each server.
pub(crate) fn take(setups: [Setup; 2], plan: &Plan) -> Result<[Sample; 2]> {
    let [first, second] = setups.map(process::start_stopped_between_rounds);
    let (mut servers, mut timed) = ([first?, second?], [Vec::new(), Vec::new()]);
    for index in 0..WARM_UP_ROUNDS + TIMED_ROUNDS {
        for side in [index % 2, 1 - index % 2] {
            let round = servers[side](plan.job)?;
            let (result, expected) = (round.result, plan.result);
            ensure!(result == expected, "returned {result}, not {expected}");
            if index >= WARM_UP_ROUNDS {
                timed[side].push(round);
            }
        }
    }
    Ok(timed.map(add_up))
}

fn add_up(rounds: Vec<Round>) -> Sample {
    let total = |part: fn(&Round) -> u64| rounds.iter().map(part).sum::<u64>() as f64;
    let operations = total(|round| round.operations.unwrap_or(0));
    let wait = rounds.iter().map(|round| round.longest_wait).max();
    let mut sample = Sample {
        nanos: total(|round| round.nanos) / operations,
        cpu: total(|round| round.cpu) / operations,
        longest_wait: Duration::from_nanos(wait.unwrap_or(0)),
        ..Sample::default()
    };
    for round in rounds {
        sample.add_mounts(round.mounts);
    }
    sample
}

/// How many times better one server is than the other, over several pairs of processes.
pub(crate) struct Ratio {
    mean: f64,
    standard_error: f64,
}

impl Ratio {
    /// `cost` is less for the better server.
    pub(crate) fn of(ours: &[Sample], theirs: &[Sample], cost: fn(&Sample) -> f64) -> Self {
        let pairs = ours.iter().zip(theirs);
        let ratios: Vec<f64> = pairs.map(|(a, b)| cost(b) / cost(a)).collect();
        let count = ratios.len() as f64;
        let mean = ratios.iter().sum::<f64>() / count;
        let squares: f64 = ratios.iter().map(|ratio| (ratio - mean).powi(2)).sum();
        Self {
            mean,
            standard_error: (squares / (count - 1.0) / count).sqrt(),
        }
    }

    pub(crate) fn mean(&self) -> f64 {
        self.mean
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}x", self.mean)?;
        // One pair has no scatter to show.
        if self.standard_error.is_finite() {
            write!(f, " ± {:.3}", self.standard_error)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drift_that_hits_both_servers_cancels_out() {
        let samples = |times: [f64; 2]| {
            times.map(|nanos| Sample {
                nanos,
                ..Sample::default()
            })
        };
        let (ours, theirs) = (samples([100.0, 1000.0]), samples([97.0, 990.0]));
        let ratio = |pairs| Ratio::of(&ours[..pairs], &theirs[..pairs], |it| it.nanos).to_string();
        assert_eq!([ratio(1), ratio(2)], ["0.970x", "0.980x ± 0.010"]);
    }
}
