//! The settings of an exploration, and its loop over schedules.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

use super::report::Progress;
use super::script::{Fault, Fork, Limits, Outcome, Plan, Script};
use super::shrink::explain;
use super::{Cause, Failure, Report};

const DEFAULT_SCHEDULES: u64 = 10_000;
const DEFAULT_DEPTH: u32 = 3;

/// How an exploration chooses its schedules. As text it is `random`, `pct`, `pct:DEPTH`,
/// `exhaustive` or `exhaustive:PREEMPTIONS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// Each seed draws how often threads are preempted, and then each choice.
    Random,
    /// Probabilistic concurrency testing: the ready thread of the highest priority runs. Each seed
    /// draws the priorities, and `depth - 1` steps at which the running thread's drops.
    Pct {
        /// How many orderings a bug may need at once. Most need two or three.
        depth: u32,
    },
    /// Every schedule, once.
    Exhaustive {
        /// The most preemptions in one. A timeout that comes early counts as one, and so does a
        /// yield to any thread but the one that has been ready longest.
        preemptions: Option<u32>,
    },
}

impl Default for Strategy {
    /// PCT, to a depth of three.
    fn default() -> Self {
        Self::Pct {
            depth: DEFAULT_DEPTH,
        }
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Random => formatter.write_str("random"),
            Self::Pct { depth } => write!(formatter, "pct:{depth}"),
            Self::Exhaustive { preemptions: None } => formatter.write_str("exhaustive"),
            Self::Exhaustive {
                preemptions: Some(most),
            } => write!(formatter, "exhaustive:{most}"),
        }
    }
}

impl FromStr for Strategy {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self, Failure> {
        let (name, number) = match text.split_once(':') {
            Some((name, number)) => (name, number.parse().map(Some)),
            None => (text, Ok(None)),
        };
        match (name, number) {
            ("random", Ok(None)) => Ok(Self::Random),
            ("pct", Ok(depth @ (None | Some(1..)))) => Ok(Self::Pct {
                depth: depth.unwrap_or(DEFAULT_DEPTH),
            }),
            ("exhaustive", Ok(preemptions)) => Ok(Self::Exhaustive { preemptions }),
            _ => Err(cannot_start(format!(
                "{text:?} is no strategy: there are random, pct, pct:DEPTH, exhaustive and \
                 exhaustive:PREEMPTIONS"
            ))),
        }
    }
}

pub(super) fn cannot_start(message: impl Into<String>) -> Failure {
    Failure::new(Fault::new(Cause::Setup, message))
}

/// The settings of an exploration.
///
/// ```
/// use pirn::explore::{Explorer, Strategy};
///
/// let every_schedule = Strategy::Exhaustive { preemptions: None };
/// let report = Explorer::new().strategy(every_schedule).run(|| {
///     let (sender, receiver) = pirn::channel::bounded(1);
///     pirn::spawn(move || sender.send(7));
///     assert_eq!(receiver.recv(), Ok(7));
/// });
/// assert!(report.is_complete);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Explorer {
    strategy: Strategy,
    seeds: Option<Range<u64>>,
    limits: Limits,
    pub(super) patience: Duration,
    pub(super) token: Option<String>,
}

impl Default for Explorer {
    fn default() -> Self {
        Self::new()
    }
}

impl Explorer {
    /// The default settings.
    pub fn new() -> Self {
        Self {
            strategy: Strategy::default(),
            seeds: None,
            limits: Limits {
                max_steps: 1_000_000,
                max_stall: Duration::from_secs(5),
            },
            patience: Duration::from_secs(10),
            token: None,
        }
    }

    /// How schedules are chosen.
    pub fn strategy(mut self, strategy: Strategy) -> Self {
        self.strategy = strategy;
        self
    }

    /// Runs the schedules of the first `count` seeds. The default is 10,000. An exhaustive search
    /// stops after so many, and by default only at its end.
    pub fn schedules(self, count: u64) -> Self {
        self.seeds(0..count)
    }

    /// Runs one schedule for each seed. A seed gives the same schedule in any range, so machines
    /// can share the work. `PIRN_EXPLORE_SEEDS=FIRST..END` overrides this, except in an exhaustive
    /// search, which cannot be shared.
    pub fn seeds(mut self, seeds: Range<u64>) -> Self {
        self.seeds = Some(seeds);
        self
    }

    /// A run that takes more steps is a livelock. The default is a million.
    pub fn max_steps(mut self, steps: u64) -> Self {
        self.limits.max_steps = steps;
        self
    }

    /// For how long, to the millisecond, the clock may run on while threads are ready. A timeout
    /// that is within this may come before their work. The default is 5 s, so that a longer timeout
    /// can serve as a safety net. With zero, time passes only when every thread waits.
    pub fn max_stall(mut self, time: Duration) -> Self {
        let millis = time.as_millis().try_into().unwrap_or(u64::MAX);
        self.limits.max_stall = Duration::from_millis(millis);
        self
    }

    /// For how much real time a thread may go without a step, before it is reported as stuck. The
    /// default is 10 s.
    pub fn patience(mut self, time: Duration) -> Self {
        self.patience = time;
        self
    }

    /// Runs only the schedule that [`token`](Failure::token) stands for, as `PIRN_REPLAY=TOKEN`
    /// does. That fails either way: as it did before, or because the token is stale.
    pub fn replay(mut self, token: impl Into<String>) -> Self {
        self.token = Some(token.into());
        self
    }

    pub(super) fn is_exhaustive(&self) -> bool {
        matches!(self.strategy, Strategy::Exhaustive { .. })
    }

    /// Explores a VM's program: see [`host`](super::host). `play` runs it once, from the same start
    /// each time.
    ///
    /// # Errors
    ///
    /// If a schedule fails, or the settings leave nothing to run.
    pub fn drive(&self, mut play: impl FnMut(&Script) -> Outcome) -> Result<Report, Failure> {
        if let Some(token) = &self.token {
            let script: Script = token.parse()?;
            return Err(script.judge(play(&script)));
        }
        let seeds = self.seeds.clone().unwrap_or(match self.strategy {
            Strategy::Exhaustive { .. } => 0..u64::MAX,
            _ => 0..DEFAULT_SCHEDULES,
        });
        if seeds.is_empty() {
            return Err(cannot_start(format!("there are no seeds in {seeds:?}")));
        }
        let mut search = Search {
            play: &mut play,
            progress: Progress::new(),
            limits: self.limits,
            report: Report {
                schedules: 0,
                is_complete: false,
                strategy: self.strategy,
                seeds,
                max_stall: self.limits.max_stall,
            },
        };
        let outcome = match self.strategy {
            Strategy::Random => search.sample(&Plan::Random),
            Strategy::Pct { depth } => search
                .measure()
                .and_then(|length| search.sample(&Plan::Pct { depth, length })),
            Strategy::Exhaustive { preemptions } => search.exhaust(preemptions),
        };
        search.progress.clear();
        outcome.map(|()| search.report)
    }
}

struct Search<'a> {
    play: &'a mut dyn FnMut(&Script) -> Outcome,
    progress: Progress,
    limits: Limits,
    report: Report,
}

impl Search<'_> {
    fn run(&mut self, seed: u64, plan: Plan) -> Result<Outcome, Failure> {
        let script = Script {
            seed,
            plan,
            limits: self.limits,
            is_told: false,
            expected: None,
        };
        let outcome = (self.play)(&script);
        if outcome.fault.is_some() {
            let failure = explain(self.play, &mut self.progress, script, outcome);
            return Err(failure.after(self.report.schedules + 1));
        }
        Ok(outcome)
    }

    fn count(&mut self) {
        self.report.schedules += 1;
        let Report {
            schedules, seeds, ..
        } = &self.report;
        match seeds.end {
            u64::MAX => self.progress.show(format_args!("schedule {schedules}")),
            end => {
                let total = end - seeds.start;
                self.progress
                    .show(format_args!("schedule {schedules} of {total}"));
            }
        }
    }

    /// About how many choices a run has. It comes from a run of its own, and not from the earlier
    /// seeds', so that a seed's schedule is the same in any range.
    fn measure(&mut self) -> Result<u64, Failure> {
        Ok(self.run(0, Plan::USUAL)?.choices)
    }

    fn sample(&mut self, plan: &Plan) -> Result<(), Failure> {
        for seed in self.report.seeds.clone() {
            self.run(seed, plan.clone())?;
            self.count();
        }
        Ok(())
    }

    /// Walks the tree of choices depth first. Each run repeats the last up to one choice.
    fn exhaust(&mut self, bound: Option<u32>) -> Result<(), Failure> {
        let (mut path, mut was_forced) = (Vec::<Fork>::new(), false);
        for _ in self.report.seeds.clone() {
            let ranks = path.iter().map(|fork| fork.rank).collect();
            let outcome = self.run(self.report.seeds.start, Plan::Ranks(ranks))?;
            self.count();
            if !outcome.forks.starts_with(&path) {
                let message = format!("the program cannot be searched. {UNREPEATABLE}");
                let failure = Failure::new(Fault::new(Cause::Uncontrolled, message));
                return Err(failure.after(self.report.schedules));
            }
            (path, was_forced) = (outcome.forks, was_forced || outcome.was_forced);
            if !advance(&mut path, bound.map_or(usize::MAX, |most| most as usize)) {
                self.report.is_complete = !was_forced;
                break;
            }
        }
        Ok(())
    }
}

pub(super) const UNREPEATABLE: &str = "It went another way under the same schedule, so it keeps \
    state from run to run, or depends on something else that no schedule controls, such as the real \
    time, the order of a hash map or another OS thread.";

/// Changes the last choice that has another way to go within `bound`, and drops those after it.
fn advance(path: &mut Vec<Fork>, bound: usize) -> bool {
    let cost = |fork: &Fork| usize::from(fork.rank >= fork.free);
    let mut spent: usize = path.iter().map(cost).sum();
    while let Some(mut fork) = path.pop() {
        spent -= cost(&fork);
        fork.rank += 1;
        if fork.rank < fork.count && spent + cost(&fork) <= bound {
            path.push(fork);
            return true;
        }
    }
    false
}
