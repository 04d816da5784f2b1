//! Writes the figures as Markdown.

use std::time::Duration;

use crate::contenders::{Contender, Pass};
use crate::measure::{Comparison, Sample, millis};
use crate::paired::Ratio;
use crate::suite::{Benchmark, Goal, Metric, Target};

/// Prints a table for each run of benchmarks that have the same peers, then the failures.
pub(crate) fn print(comparisons: &[Comparison]) {
    for table in comparisons.chunk_by(|a, b| share_a_table(a.benchmark, b.benchmark)) {
        let peers = table[0].benchmark.others();
        let header = format!(
            "| Benchmark | Size | Carriers | Mode | Unit | Ours | {}Ratio | Target | Met \
             | Longest wait | Carriers' shares |",
            peers.map(|peer| format!("{peer} | ")).collect::<String>()
        );
        let columns = header.matches('|').count() - 1;
        println!("\n{header}\n{}|", "|---".repeat(columns));
        for comparison in table {
            for &carriers in comparison.benchmark.carriers {
                for goal in comparison.benchmark.goals {
                    println!("| {} |", row(comparison, carriers, goal).join(" | "));
                }
            }
        }
        if let Some(means) = means(table) {
            println!("\n{means}");
        }
    }
    println!();
    for comparison in comparisons {
        let (name, size) = (comparison.benchmark.name, comparison.size);
        let mut failures: Vec<_> = comparison.failures().collect();
        failures.dedup_by_key(|(setup, _)| setup.contender);
        for (setup, error) in failures {
            let (who, carriers, pass) = (setup.contender, setup.carriers, setup.pass);
            println!("- {who} fails {name} {size} ({pass}, carriers: {carriers}): {error:#}");
        }
    }
}

/// A benchmark that runs on several numbers of carriers fills a table by itself.
fn share_a_table(a: &Benchmark, b: &Benchmark) -> bool {
    a.name == b.name
        || (a.others().eq(b.others()) && a.carriers.len() == 1 && b.carriers.len() == 1)
}

/// The geometric mean of the rows' ratios to each other contender, if the target is about that.
fn means(table: &[Comparison]) -> Option<String> {
    let benchmark = table[0].benchmark;
    let &[Goal(mode, metric, Target::MeanRatio(least))] = benchmark.goals else {
        return None;
    };
    let against = |other: Contender| {
        let ratios = table.iter().map(|comparison| {
            let figure = |who: Contender| comparison.figure(who, benchmark.carriers[0], metric);
            ratio_to_best(metric, figure(mode)?, figure(other).into_iter())
        });
        let Some(mean) = geometric_mean(ratios) else {
            return format!("none against {other}, since a row failed");
        };
        let verdict = if mean >= least { "met" } else { "**missed**" };
        if benchmark.peers.contains(&other) {
            format!("{mean:.2}x against {other} (target ≥ {least:.2}x, {verdict})")
        } else {
            format!("{mean:.2}x against {other}")
        }
    };
    let means: Vec<String> = benchmark.others().map(against).collect();
    Some(format!("Geometric mean: {}.", means.join("; ")))
}

fn geometric_mean(ratios: impl ExactSizeIterator<Item = Option<f64>>) -> Option<f64> {
    let count = ratios.len() as f64;
    Some(ratios.product::<Option<f64>>()?.powf(count.recip()))
}

/// One sample in one line.
pub(crate) fn summary(sample: &Sample) -> String {
    let mut parts = vec![format!("{} ns/op", number(sample.nanos))];
    if sample.bytes != 0.0 {
        parts.push(format!("{} B/op", number(sample.bytes)));
    }
    if sample.cpu != 0.0 {
        parts.push(format!("{} ns/op of CPU", number(sample.cpu)));
    }
    for (name, time) in [
        ("p99", sample.p99),
        ("longest wait", sample.longest_wait),
        ("longest gap", sample.gap),
        ("with no dump", sample.quiet_gap),
    ] {
        if !time.is_zero() {
            parts.push(format!("{name} {}", duration(time)));
        }
    }
    parts.extend(shares(sample).map(|shares| format!("carriers' shares {shares}")));
    parts.join(", ")
}

fn row(comparison: &Comparison, carriers: usize, goal: &Goal) -> Vec<String> {
    let &Goal(mode, metric, target) = goal;
    let benchmark = comparison.benchmark;
    let figure = |who: Contender| comparison.figure(who, carriers, metric);
    let figure_cell = |who: Contender| figure(who).map_or("fails".to_owned(), number);
    let ours = figure(mode);
    let theirs = benchmark.peers.iter().filter_map(|&peer| figure(peer));
    let ratio = ours.and_then(|ours| ratio_to_best(metric, ours, theirs));
    let paired = comparison.paired(mode, carriers, metric);
    let ratio = paired.as_ref().map(Ratio::mean).or(ratio);
    let (target, met) = judge(target, ours, ratio);
    let unit = match metric {
        Metric::Time => "ns",
        Metric::Bytes => "bytes",
        Metric::Scaling => "speed-up",
        Metric::Throughput => "1000 req/s",
        Metric::Schedules => "schedules/s",
        Metric::P99 => "p99 ms",
        Metric::Cpu => "CPU µs",
        Metric::Gap => "gap ms",
        Metric::QuietGap => "gap ms, no dump",
    };
    // A mode's other rows would repeat its waits and shares.
    let is_speed = matches!(metric, Metric::Time | Metric::Scaling | Metric::Throughput);

    let mut cells = vec![
        benchmark.name.to_owned(),
        comparison.size.to_string(),
        carriers.to_string(),
        mode.to_string(),
        unit.to_owned(),
        figure_cell(mode),
    ];
    cells.extend(benchmark.others().map(figure_cell));
    let remarks = [
        ratio
            .filter(|ratio| ratio.is_finite())
            .map(|ratio| paired.map_or(format!("{ratio:.2}x"), |it| it.to_string())),
        target,
        met.map(|met| if met { "yes" } else { "**no**" }.to_owned()),
        waits(comparison, carriers, mode).filter(|_| is_speed),
        comparison
            .median(mode, carriers, Pass::Time)
            .and_then(shares)
            .filter(|_| is_speed),
    ];
    cells.extend(remarks.map(Option::unwrap_or_default));
    cells
}

/// How many times better `ours` is than the best of `peers`.
fn ratio_to_best(metric: Metric, ours: f64, peers: impl Iterator<Item = f64>) -> Option<f64> {
    let ratio = |peer: f64| match metric {
        Metric::Scaling | Metric::Throughput | Metric::Schedules => ours / peer,
        _ => peer / ours,
    };
    peers.map(ratio).reduce(f64::min)
}

/// The target in words, and whether it is met, if there are the figures to tell.
fn judge(target: Target, ours: Option<f64>, ratio: Option<f64>) -> (Option<String>, Option<bool>) {
    let (words, met) = match target {
        Target::Ratio(least) => (format!("≥ {least:.2}x"), ratio.map(|ratio| ratio >= least)),
        Target::AtLeast(least) => (format!("≥ {least}"), ours.map(|ours| ours >= least)),
        Target::AtMost(most) => (format!("≤ {most}"), ours.map(|ours| ours <= most)),
        Target::MeanRatio(_) | Target::Untargeted => return (None, None),
    };
    (Some(words), if ours.is_some() { met } else { Some(false) })
}

/// Our longest wait, with the peers' in brackets.
fn waits(comparison: &Comparison, carriers: usize, mode: Contender) -> Option<String> {
    let wait = |who: Contender| comparison.longest_wait(who, carriers).map(duration);
    let ours = wait(mode)?;
    let peers = comparison.benchmark.peers.iter();
    let theirs: Vec<String> = peers
        .filter(|peer| peer.clocks_waits())
        .filter_map(|&peer| Some(format!("{peer} {}", wait(peer)?)))
        .collect();
    Some(match theirs.as_slice() {
        [] => ours,
        _ => format!("{ours} ({})", theirs.join(", ")),
    })
}

fn shares(sample: &Sample) -> Option<String> {
    let total: u64 = sample.mounts.iter().sum();
    let percent = |&mounts: &u64| format!("{:.0}%", 100.0 * mounts as f64 / total as f64);
    let shares: Vec<String> = sample.mounts.iter().map(percent).collect();
    (total > 0).then(|| shares.join(" / "))
}

/// At least three significant digits.
fn number(value: f64) -> String {
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$}")
}

fn duration(duration: Duration) -> String {
    format!("{} ms", number(millis(duration)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_a_mean_only_of_all_the_rows() {
        assert_eq!(
            geometric_mean([Some(0.5), Some(8.0)].into_iter()),
            Some(2.0)
        );
        assert_eq!(geometric_mean([Some(0.5), None].into_iter()), None);
    }

    #[test]
    fn judges_against_the_best_peer_that_ran() {
        use {Metric::*, Target::*};
        for (metric, target, ours, peers, met) in [
            (Time, Ratio(2.0), Some(10.0), &[90.0, 20.0][..], Some(true)),
            (Time, Ratio(2.0), Some(10.0), &[90.0, 19.0], Some(false)),
            (Time, Ratio(2.0), Some(10.0), &[], None),
            (Time, Ratio(2.0), None, &[20.0], Some(false)),
            (Bytes, AtMost(550.0), Some(551.0), &[900.0], Some(false)),
            (Scaling, AtLeast(1.7), Some(1.8), &[2.0], Some(true)),
            (Scaling, Ratio(1.0), Some(1.8), &[1.0, 2.0], Some(false)),
            (Throughput, Ratio(1.0), Some(9.0), &[8.0], Some(true)),
            (P99, Ratio(1.0), Some(9.0), &[8.0], Some(false)),
        ] {
            let ratio = ours.and_then(|ours| ratio_to_best(metric, ours, peers.iter().copied()));
            assert_eq!(judge(target, ours, ratio).1, met, "{ours:?}, {peers:?}");
        }
    }
}
