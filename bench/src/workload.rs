//! What each workload does, and the answer that it must give.

use anyhow::{Result, ensure};
use clap::ValueEnum;

/// Work that every contender does alike. Threads are numbered from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(crate) enum Workload {
    /// Resume a continuation that goes SIZE calls deep, suspends, and returns from them.
    Switch,
    /// SIZE threads yield again and again.
    Yield,
    /// One thread spawns SIZE threads, then joins them all.
    SpawnBatch,
    /// One thread spawns and joins SIZE threads, one at a time.
    SpawnSerial,
    /// A tree of threads, with ten children each, sums SIZE leaves.
    Skynet,
    /// Spawn SIZE threads; when all have parked, wake and join them.
    Parked,
    /// Start SIZE threads one at a time; when all have parked, give each of them heavy work.
    Placement,
    /// Count and then fetch, through JVMTI, the SIZE frames of a parked thread.
    Frames,
}

/// What a contender is told about one round.
#[derive(Clone, Copy)]
pub(crate) struct Job {
    pub(crate) size: u64,
    /// How often the innermost step is taken: switches, yields, steps of [`compute`] or walks.
    pub(crate) repeats: u64,
}

/// A job, and what the driver alone knows about it.
pub(crate) struct Plan {
    pub(crate) job: Job,
    /// What a round's time and memory are divided by.
    pub(crate) operations: u64,
    /// The sum that a round must return.
    pub(crate) result: u64,
    /// A smaller job to warm up with, where the cost of fresh memory is what is measured. Only
    /// one round is then timed, since the next would reuse that memory.
    pub(crate) rehearsal: Option<Job>,
}

impl Workload {
    pub(crate) fn plan(self, size: u64) -> Result<Plan> {
        ensure!(size > 0 || self == Self::Switch, "the size must not be 0");
        ensure!(size <= i32::MAX as u64, "the size must be below 2^31");
        let numbers = size * size.saturating_sub(1) / 2;
        let plan = |repeats: u64, operations: u64, result: u64| Plan {
            job: Job { size, repeats },
            operations,
            result,
            rehearsal: None,
        };
        Ok(match self {
            Self::Switch => plan(1_000_000, 1_000_000, 1_000_000 * (size + 1)),
            Self::Yield => plan(500, 500 * size, 500 * size),
            Self::SpawnBatch | Self::SpawnSerial => plan(0, size, numbers),
            Self::Skynet => {
                let is_tree = 10_u64.pow(size.ilog10()) == size;
                ensure!(is_tree, "skynet's size must be a power of ten");
                plan(0, (10 * size - 1) / 9, numbers)
            }
            Self::Parked => Plan {
                rehearsal: Some(Job {
                    size: size.div_ceil(1000),
                    repeats: 0,
                }),
                ..plan(0, size, numbers)
            },
            Self::Placement => {
                const STEPS: u64 = 500_000;
                let results = (0..size).map(|number| compute(number, STEPS));
                plan(STEPS, size, results.sum())
            }
            Self::Frames => plan(2_000, 2_000, 2_000 * size),
        })
    }
}

/// Keeps a processor busy with xorshift, which no compiler can shorten. With no steps it
/// returns `state`, a thread's number.
pub(crate) fn compute(mut state: u64, steps: u64) -> u64 {
    for _ in 0..steps {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
    }
    u64::from(state as u32)
}
