//! The benchmarks and their targets, as data.

use crate::contenders::Contender::{self, *};
use crate::workload::Workload;
use Metric::{Bytes, Scaling, Time};
use Target::{AtLeast, AtMost, Ratio, Untargeted};

/// A workload that pirn and some peers run side by side.
pub(crate) struct Benchmark {
    pub(crate) name: &'static str,
    pub(crate) workload: Workload,
    pub(crate) sizes: &'static [u64],
    pub(crate) carriers: &'static [usize],
    pub(crate) peers: &'static [Contender],
    /// Each is a row of the report, at each size and number of carriers.
    pub(crate) goals: &'static [Goal],
}

/// A mode of pirn, what is measured of it, and what it should reach.
pub(crate) struct Goal(pub(crate) Contender, pub(crate) Metric, pub(crate) Target);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Metric {
    /// Nanoseconds of wall time for each operation.
    Time,
    /// Memory for each operation.
    Bytes,
    /// How many times faster than on one carrier.
    Scaling,
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    /// At least this many times better than the best peer.
    Ratio(f64),
    AtMost(f64),
    AtLeast(f64),
    Untargeted,
}

const RUNTIMES: &[Contender] = &[Tokio, May, Go, Hotspot];

const TWICE_THE_BEST: &[Goal] = &[
    Goal(Pirn, Time, Ratio(2.0)),
    Goal(PirnMigrate, Time, Ratio(2.0)),
];

const fn scheduling(name: &'static str, workload: Workload, sizes: &'static [u64]) -> Benchmark {
    Benchmark {
        name,
        workload,
        sizes,
        carriers: &[2],
        peers: RUNTIMES,
        goals: TWICE_THE_BEST,
    }
}

pub(crate) const SUITE: &[Benchmark] = &[
    Benchmark {
        name: "switch",
        workload: Workload::Switch,
        sizes: &[0, 8],
        carriers: &[1],
        peers: &[Corosensei],
        goals: &[Goal(Continuation, Time, Ratio(1.0))],
    },
    scheduling("yield", Workload::Yield, &[1_000, 10_000]),
    scheduling("spawn-batch", Workload::SpawnBatch, &[10_000, 100_000]),
    scheduling("spawn-serial", Workload::SpawnSerial, &[10_000]),
    scheduling("skynet", Workload::Skynet, &[100_000, 1_000_000]),
    Benchmark {
        goals: &[
            Goal(Pirn, Time, Untargeted),
            Goal(Pirn, Bytes, AtMost(5.0 * 1024.0)),
            Goal(PirnCompact, Time, Ratio(2.0)),
            Goal(PirnCompact, Bytes, AtMost(550.0)),
        ],
        ..scheduling("parked", Workload::Parked, &[100_000, 1_000_000])
    },
    Benchmark {
        goals: &[
            Goal(Pirn, Scaling, AtLeast(1.7)),
            Goal(PirnMigrate, Scaling, AtLeast(1.7)),
            Goal(PirnCompact, Scaling, AtLeast(1.7)),
            Goal(PirnBoth, Scaling, AtLeast(1.7)),
        ],
        ..scheduling("placement", Workload::Placement, &[100])
    },
    Benchmark {
        peers: &[Hotspot],
        goals: &[Goal(Pirn, Time, Ratio(4.0))],
        ..scheduling("frames", Workload::Frames, &[30, 300])
    },
    Benchmark {
        peers: &[Pirn],
        goals: &[Goal(PirnAgent, Time, Ratio(1.0 / 1.05))],
        ..scheduling("idle-agent", Workload::Yield, &[1_000])
    },
];
