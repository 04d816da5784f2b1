//! What each workload does, and the answer that it must give.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;

/// The capacity of the channel in [`Workload::FanIn`].
pub(crate) const FAN_IN_CAPACITY: usize = 1024;

/// A timeout or a sleep that outlasts every round.
pub(crate) const LONG_TIME: Duration = Duration::from_secs(600);

/// The threads that recurse in [`Workload::Deep`].
pub(crate) const DEEP_THREADS: u64 = 50;

/// The time between two wakes in [`Workload::WakeLatency`], and the length of a sleep.
pub(crate) const WAKE_PAUSE: Duration = Duration::from_micros(200);

/// The steps of [`compute`] between two yields of a busy thread there.
pub(crate) const BUSY_STEPS: u64 = 1_000;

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
    /// One thread enters each of SIZE monitors, adds one to its counter and exits it, again and again.
    Monitor,
    /// Revoke one bias after another, while SIZE threads are parked.
    Revocation,
    /// Java only: `Thread.getStackTrace` of a parked thread with SIZE frames.
    Traces,
    /// Java only: SIZE threads yield again and again, while an agent counts mounts and unmounts.
    MountEvents,
    /// Java only: over JDWP, suspend every thread and fetch the frames of each. SIZE are parked.
    SuspendAll,
    /// Java only: over JDWP, each of SIZE threads stops at a breakpoint, is walked and is resumed.
    Breakpoints,
    /// Java only: over JDWP, step over a yield and over a call that computes SIZE steps, in turn.
    Steps,
    /// Java only: SIZE pairs of threads take turns, with park and unpark.
    ParkPingPong,
    /// Java only: SIZE pairs of threads take turns, with wait and notify.
    WaitNotify,
    /// Java only: start SIZE processes, one at a time, that print a line.
    Hello,
    /// Java only: count the primes below SIZE, in an array.
    Sieve,
    /// Java only: multiply two matrices of SIZE by SIZE doubles.
    Matrix,
    /// Java only: allocate a tree with SIZE leaves, and sum it through interface calls.
    Tree,
    /// Java only: put SIZE new strings in a hash map, and look each one up.
    Words,
    /// Explore a program in which SIZE threads add to one atomic.
    ExploreAtomic,
    /// Explore a program in which SIZE threads add to a counter under one mutex.
    ExploreMutex,
    /// Explore a program in which SIZE threads send into one bounded channel.
    ExploreChannel,
    /// Java only: start a process that explores SIZE schedules of a small program.
    ExploreJava,
    /// SIZE pairs of threads pass a counter to and fro, over two channels of capacity 1.
    PingPong,
    /// SIZE threads send their numbers into one bounded channel, again and again.
    FanIn,
    /// SIZE threads lock one mutex, add one to its counter and unlock it, again and again.
    Mutex,
    /// SIZE threads receive with a long timeout, and one thread keeps answering them in turn.
    Timers,
    /// Spawn SIZE threads; when all wait for one held lock, release it and join them.
    LockWaiters,
    /// Send back what comes on each of SIZE connections.
    Echo,
    /// Answer HTTP requests on each of SIZE connections.
    Http,
    /// Write a dump of SIZE parked threads as text, while another thread ticks.
    Dump,
    /// Do nothing, with SIZE threads asleep and SIZE waiting on sockets.
    Idle,
    /// SIZE threads compute in equal phases, with a yield after each. A few have most of the phases.
    Uneven,
    /// Threads wait for messages, and then yield, at the bottom of SIZE nested calls.
    Deep,
    /// Answer requests on each of SIZE connections. One in a hundred computes for long.
    Mixed,
    /// An OS thread wakes a thread, and then timers do, while SIZE others compute and yield.
    WakeLatency,
    /// Java only: filter, group and rank SIZE records, with streams and a hash map.
    Streams,
    /// Java only: throw SIZE exceptions, and catch each five calls further out.
    Exceptions,
    /// Java only: SIZE values pass through four `CompletableFuture` stages, on virtual threads.
    Pipeline,
}

/// What a contender is told about one round.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Job {
    pub(crate) size: u64,
    /// How often the innermost step is taken: switches, yields, steps of [`compute`], walks,
    /// messages, locks, wakes, stops, schedules or nested calls. For a server, the milliseconds that the
    /// round lasts.
    pub(crate) repeats: u64,
}

impl Job {
    /// Asks a server that counts mounts for those since its last reply, and for nothing else.
    pub(crate) const COUNT_MOUNTS: Self = Self {
        size: 0,
        repeats: 0,
    };
}

/// A job, and what the driver alone knows about it.
pub(crate) struct Plan {
    pub(crate) job: Job,
    /// What a round's time and memory are divided by.
    pub(crate) operations: u64,
    /// The sum that a round must return.
    pub(crate) result: u64,
    /// A smaller job to warm up with. Only one round is then timed: it is long, or the next would
    /// reuse the fresh memory whose cost is measured.
    pub(crate) rehearsal: Option<Job>,
}

impl Workload {
    /// Whether the contender is a server, which [`load`](crate::load) drives.
    pub(crate) fn is_served(self) -> bool {
        matches!(self, Self::Echo | Self::Http | Self::Mixed | Self::Idle)
    }

    /// Whether every round clocks its waits, since they are what is measured.
    pub(crate) fn measures_latency(self) -> bool {
        self.is_served() || self == Self::WakeLatency
    }

    /// Whether its threads clock their waits, in a process that is there for that.
    pub(crate) fn has_waits_pass(self) -> bool {
        use Workload::*;
        let inspects = matches!(
            self,
            Dump | SuspendAll | Breakpoints | Steps | Traces | Revocation
        );
        let has_one_thread = matches!(
            self,
            Monitor | Hello | Sieve | Matrix | Tree | Words | Streams | Exceptions
        );
        !(self.measures_latency() || self.is_explored() || inspects || has_one_thread)
    }

    /// Whether an operation is one schedule of an exploration.
    pub(crate) fn is_explored(self) -> bool {
        (Self::ExploreAtomic..=Self::ExploreJava).contains(&self)
    }

    pub(crate) fn plan(self, size: u64) -> Result<Plan> {
        let may_be_empty = matches!(self, Self::Switch | Self::WakeLatency);
        ensure!(size > 0 || may_be_empty, "the size must not be 0");
        ensure!(size <= i32::MAX as u64, "the size must be below 2^31");
        let numbers = size * size.saturating_sub(1) / 2;
        let plan = |repeats: u64, operations: u64, result: u64| Plan {
            job: Job { size, repeats },
            operations,
            result,
            rehearsal: None,
        };
        // Shares about `total` operations out. Each adds one to the result.
        let shared = |total: u64| {
            let repeats = (total / size).max(20);
            plan(repeats, repeats * size, repeats * size)
        };
        let rehearsed = |size: u64, repeats: u64, plan: Plan| Plan {
            rehearsal: Some(Job { size, repeats }),
            ..plan
        };
        let few = size.div_ceil(1000);
        Ok(match self {
            Self::Switch => plan(1_000_000, 1_000_000, 1_000_000 * (size + 1)),
            // The usual round would take Go half a minute.
            Self::Yield if size > 10_000 => rehearsed(size, 5, plan(200, 200 * size, 200 * size)),
            Self::Yield | Self::MountEvents => plan(500, 500 * size, 500 * size),
            Self::SpawnBatch | Self::SpawnSerial => plan(0, size, numbers),
            Self::Skynet => {
                let is_tree = 10_u64.pow(size.ilog10()) == size;
                ensure!(is_tree, "skynet's size must be a power of ten");
                plan(0, (10 * size - 1) / 9, numbers)
            }
            Self::Parked | Self::LockWaiters => rehearsed(few, 0, plan(0, size, numbers)),
            Self::Placement => {
                const STEPS: u64 = 500_000;
                let results = (0..size).map(|number| compute(number, STEPS));
                plan(STEPS, size, results.sum())
            }
            Self::Frames | Self::Traces => plan(2_000, 2_000, 2_000 * size),
            // Only the parked threads are this many calls deep.
            Self::SuspendAll => rehearsed(few, 20, plan(20, size, size)),
            Self::Breakpoints | Self::Steps => plan(100, 100, 100),
            Self::Monitor => shared(1_000_000),
            Self::Revocation => plan(10_000, 10_000, 10_000),
            Self::Hello => plan(0, size, size),
            Self::ExploreAtomic | Self::ExploreMutex | Self::ExploreChannel => {
                let schedules = (40_000 / size).clamp(1, 2_000);
                plan(schedules, schedules, schedules)
            }
            Self::ExploreJava => rehearsed(few, 0, plan(0, size, size)),
            Self::Sieve => {
                let is_prime =
                    |number: &u64| (2..=number.isqrt()).all(|d| !number.is_multiple_of(d));
                plan(0, size, (2..size).filter(is_prime).count() as u64)
            }
            Self::Matrix => {
                ensure!(size <= 4096, "a matrix's size must be at most 4096");
                // The left one holds its row numbers, and the right one its column numbers.
                plan(0, size.pow(3), size * numbers * numbers)
            }
            Self::Tree | Self::Words => plan(0, size, numbers),
            Self::PingPong | Self::ParkPingPong | Self::WaitNotify => shared(20_000),
            Self::FanIn => {
                let plan = shared(100_000);
                let result = plan.job.repeats * numbers;
                Plan { result, ..plan }
            }
            Self::Mutex => shared(400_000),
            Self::Timers => shared(50_000),
            // The load generator counts the requests, and returns the connections that it heard from.
            Self::Echo | Self::Http | Self::Mixed => rehearsed(size, 50, plan(200, 0, size)),
            Self::Dump => rehearsed(few, 12, plan(12, size, size)),
            Self::Idle => plan(1000, 1, size),
            Self::Uneven => {
                const STEPS: u64 = 20_000;
                let phase = |state: u64, _| compute(state, STEPS);
                let results = (0..size).map(|number| (0..phases(number)).fold(number + 1, phase));
                plan(STEPS, (0..size).map(phases).sum(), results.sum())
            }
            // As many round trips as yields. Each of them, and each call, adds one to the result.
            Self::Deep => plan(500, DEEP_THREADS * 1_000, DEEP_THREADS * (1_000 + size)),
            // Each wake adds one, and so does each busy thread, for both kinds of wake.
            Self::WakeLatency => rehearsed(size, 20, plan(300, 2 * 300, 2 * (300 + size))),
            Self::Streams => {
                let mut totals = [0; 1_000];
                for order in (0..size).filter(|order| order % 3 != 0) {
                    totals[order as usize % 1_000] += order;
                }
                totals.sort_unstable();
                plan(0, size, totals.iter().rev().take(100).sum())
            }
            // Each `finally` on the way adds one.
            Self::Exceptions => plan(5, size, numbers + 5 * size),
            Self::Pipeline => {
                const STEPS: u64 = 200;
                let stage = |value: u64| compute(value, STEPS);
                let results = (0..size).map(|it| stage(stage(stage(it)) + stage(it + 1)));
                plan(STEPS, size, results.sum())
            }
        })
    }
}

/// How many phases a thread of [`Workload::Uneven`] has: from 4 to 256, with a Pareto tail.
pub(crate) fn phases(number: u64) -> u64 {
    let random = compute((number + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15), 3);
    256 / (1 + random % 64)
}

/// The most turns that a busy thread of [`Workload::WakeLatency`] takes. They outlast the wakes, but
/// a runtime that starves the woken thread still ends its round.
pub(crate) fn busy_turns(job: Job) -> u64 {
    5_000 * job.repeats / job.size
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
