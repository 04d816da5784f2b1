//! The benchmarks and their targets, as data.

use anyhow::{Result, ensure};

use crate::benchmark::Metric::*;
use crate::benchmark::Target::{AtLeast, AtMost, MeanRatio, Ratio, Untargeted};
use crate::benchmark::{Benchmark, Goal};
use crate::contenders::Contender::{self, *};
use crate::workload::Workload;

const RUNTIMES: &[Contender] = &[Tokio, May, Go, Hotspot];

const TWICE_THE_BEST: &[Goal] = &[
    Goal(Pirn, Time, Ratio(2.0)),
    Goal(PirnMigrate, Time, Ratio(2.0)),
];

const DUMP_GOALS: &[Goal] = &[
    Goal(Pirn, Time, Ratio(2.0)),
    Goal(Pirn, Gap, AtMost(1.0)),
    Goal(Pirn, QuietGap, Untargeted),
];

const fn scheduling(name: &'static str, workload: Workload, sizes: &'static [u64]) -> Benchmark {
    Benchmark {
        name,
        workload,
        sizes,
        carriers: &[2],
        peers: RUNTIMES,
        yardsticks: &[],
        goals: TWICE_THE_BEST,
        is_paired: false,
        most_samples: u32::MAX,
    }
}

const fn blocking(name: &'static str, workload: Workload, sizes: &'static [u64]) -> Benchmark {
    Benchmark {
        carriers: &[1, 2],
        ..scheduling(name, workload, sizes)
    }
}

const fn server(name: &'static str, workload: Workload) -> Benchmark {
    Benchmark {
        yardsticks: &[Epoll],
        goals: &[
            Goal(Pirn, Throughput, Ratio(1.0)),
            Goal(Pirn, P99, Ratio(1.0)),
            Goal(Pirn, Cpu, Untargeted),
        ],
        ..blocking(name, workload, &[100, 10_000])
    }
}

/// A server with the default recording, beside the same without.
const fn recorded(name: &'static str, workload: Workload) -> Benchmark {
    Benchmark {
        peers: &[Pirn],
        goals: &[
            Goal(PirnRecorded, Throughput, Ratio(1.0 / 1.02)),
            Goal(PirnRecorded, Cpu, Ratio(1.0 / 1.02)),
        ],
        is_paired: true,
        // The generator has both servers' connections, and may be limited to 20,000 descriptors.
        ..scheduling(name, workload, &[100, 9_000])
    }
}

/// What the default recording costs a program that does little but switch.
const fn traced(name: &'static str, workload: Workload, sizes: &'static [u64]) -> Benchmark {
    Benchmark {
        peers: &[Pirn],
        goals: &[Goal(PirnRecorded, Time, Untargeted)],
        ..scheduling(name, workload, sizes)
    }
}

/// The same as [`recorded`], with no recording on either side.
const fn noise(name: &'static str, workload: Workload) -> Benchmark {
    Benchmark {
        goals: &[
            Goal(PirnTwin, Throughput, Untargeted),
            Goal(PirnTwin, Cpu, Untargeted),
        ],
        ..recorded(name, workload)
    }
}

/// A workload whose monitors pass between threads, with biased locking and without.
const fn biasing(name: &'static str, workload: Workload, sizes: &'static [u64]) -> Benchmark {
    Benchmark {
        peers: &[PirnJavaUnbiased],
        goals: &[Goal(PirnJava, Time, Ratio(1.0 / 1.05))],
        ..scheduling(name, workload, sizes)
    }
}

const fn java(name: &'static str, workload: Workload, sizes: &'static [u64]) -> Benchmark {
    Benchmark {
        peers: &[HotspotDefault],
        goals: &[Goal(PirnJava, Time, Ratio(2.0))],
        ..scheduling(name, workload, sizes)
    }
}

const fn kernel(name: &'static str, workload: Workload, sizes: &'static [u64]) -> Benchmark {
    Benchmark {
        peers: &[HotspotC1],
        yardsticks: &[HotspotDefault],
        goals: &[Goal(PirnJava, Time, MeanRatio(1.0))],
        ..scheduling(name, workload, sizes)
    }
}

const fn debugged(name: &'static str, workload: Workload, sizes: &'static [u64]) -> Benchmark {
    Benchmark {
        peers: &[PirnJava],
        goals: &[Goal(PirnJavaDebugged, Time, Ratio(1.0 / 1.05))],
        ..scheduling(name, workload, sizes)
    }
}

const fn explored(name: &'static str, workload: Workload) -> Benchmark {
    Benchmark {
        carriers: &[1],
        peers: &[ShuttleRandom, ShuttlePct],
        goals: &[Goal(Pirn, Schedules, Ratio(2.0))],
        ..scheduling(name, workload, &[2, 20])
    }
}

/// Java that is bound by the processor, and so should match HotSpot.
const fn computing(name: &'static str, workload: Workload, sizes: &'static [u64]) -> Benchmark {
    Benchmark {
        goals: &[Goal(PirnJava, Time, Ratio(1.0))],
        ..java(name, workload, sizes)
    }
}

/// With more carriers than cores.
const fn crowded(benchmark: Benchmark) -> Benchmark {
    Benchmark {
        carriers: &[8],
        ..benchmark
    }
}

/// For rounds that take seconds.
const fn once(benchmark: Benchmark) -> Benchmark {
    Benchmark {
        most_samples: 1,
        ..benchmark
    }
}

pub(crate) const SUITE: &[Benchmark] = &[
    Benchmark {
        carriers: &[1],
        peers: &[Corosensei],
        goals: &[Goal(Continuation, Time, Ratio(1.0))],
        ..scheduling("switch", Workload::Switch, &[0, 8])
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
    blocking("ping-pong", Workload::PingPong, &[1, 100]),
    blocking("fan-in", Workload::FanIn, &[10, 1_000]),
    blocking("mutex", Workload::Mutex, &[10, 1_000]),
    blocking("timers", Workload::Timers, &[100, 10_000]),
    Benchmark {
        goals: &[
            Goal(PirnCompact, Time, Ratio(2.0)),
            Goal(PirnCompact, Bytes, AtMost(550.0)),
        ],
        ..blocking("lock-waiters", Workload::LockWaiters, &[100_000, 1_000_000])
    },
    server("echo", Workload::Echo),
    server("http", Workload::Http),
    traced("recording-ping-pong", Workload::PingPong, &[100]),
    traced("recording-skynet", Workload::Skynet, &[100_000]),
    recorded("recorded-echo", Workload::Echo),
    recorded("recorded-http", Workload::Http),
    noise("noise-floor", Workload::Echo),
    Benchmark {
        peers: &[Go],
        goals: DUMP_GOALS,
        ..blocking("dump", Workload::Dump, &[10_000, 100_000])
    },
    Benchmark {
        goals: &[Goal(Pirn, Cpu, AtMost(0.0))],
        ..blocking("idle", Workload::Idle, &[100, 1_000])
    },
    Benchmark {
        peers: &[Hotspot],
        goals: &[Goal(Pirn, Time, Ratio(3.0))],
        ..scheduling("monitor", Workload::Monitor, &[16])
    },
    Benchmark {
        peers: &[],
        goals: &[Goal(PirnBoth, Time, Untargeted)],
        ..scheduling("revocation", Workload::Revocation, &[10, 1_000_000])
    },
    Benchmark {
        yardsticks: &[PirnJavaUnbiased],
        ..java("java-monitor", Workload::Monitor, &[16])
    },
    explored("explore-atomic", Workload::ExploreAtomic),
    explored("explore-mutex", Workload::ExploreMutex),
    explored("explore-channel", Workload::ExploreChannel),
    once(Benchmark {
        sizes: &[200],
        ..explored("large-explore-mutex", Workload::ExploreMutex)
    }),
    Benchmark {
        carriers: &[1],
        peers: &[],
        goals: &[Goal(PirnJava, Schedules, AtLeast(200.0))],
        ..scheduling("java-explore", Workload::ExploreJava, &[500])
    },
    java("java-yield", Workload::Yield, &[1_000]),
    java("java-spawn-batch", Workload::SpawnBatch, &[10_000, 100_000]),
    java("java-spawn-serial", Workload::SpawnSerial, &[10_000]),
    java("java-skynet", Workload::Skynet, &[100_000, 1_000_000]),
    java("java-queue-pairs", Workload::PingPong, &[1, 100]),
    java("java-queue-fan-in", Workload::FanIn, &[10, 1_000]),
    java("java-lock", Workload::Mutex, &[10, 1_000]),
    java("java-ping-pong", Workload::ParkPingPong, &[1, 100]),
    java("java-wait-notify", Workload::WaitNotify, &[1, 100]),
    Benchmark {
        goals: &[
            Goal(PirnJava, Time, Ratio(2.0)),
            Goal(PirnJava, Bytes, Ratio(1.0)),
        ],
        ..java("java-parked", Workload::Parked, &[1_000_000])
    },
    java("java-traces", Workload::Traces, &[30, 300]),
    Benchmark {
        goals: &[Goal(PirnJava, Time, Ratio(4.0))],
        ..java("java-frames", Workload::Frames, &[30, 300])
    },
    java("java-mount-events", Workload::MountEvents, &[1_000]),
    java("java-suspend-all", Workload::SuspendAll, &[100_000]),
    computing("java-breakpoints", Workload::Breakpoints, &[1, 100]),
    computing("java-steps", Workload::Steps, &[100, 100_000]),
    Benchmark {
        goals: &[
            Goal(PirnJava, Throughput, Ratio(1.0)),
            Goal(PirnJava, P99, Untargeted),
            Goal(PirnJava, Cpu, Untargeted),
        ],
        ..java("java-http", Workload::Http, &[100, 10_000])
    },
    biasing("biasing-spawn-batch", Workload::SpawnBatch, &[100_000]),
    biasing("biasing-spawn-serial", Workload::SpawnSerial, &[10_000]),
    biasing("biasing-skynet", Workload::Skynet, &[100_000]),
    biasing("biasing-wait-notify", Workload::WaitNotify, &[100]),
    debugged("java-debugged-yield", Workload::Yield, &[1_000]),
    debugged("java-debugged-tree", Workload::Tree, &[100_000]),
    Benchmark {
        peers: &[HotspotUnshared],
        // The first shows what the compiler adds to a start.
        yardsticks: &[PirnJavaXint, HotspotDefault],
        goals: &[Goal(PirnJava, Time, Ratio(1.0))],
        ..scheduling("java-hello", Workload::Hello, &[5])
    },
    kernel("java-sieve", Workload::Sieve, &[100_000]),
    kernel("java-matrix", Workload::Matrix, &[100]),
    kernel("java-tree", Workload::Tree, &[100_000]),
    kernel("java-words", Workload::Words, &[10_000]),
    computing("java-streams", Workload::Streams, &[100_000]),
    computing("java-exceptions", Workload::Exceptions, &[10_000]),
    computing("java-pipeline", Workload::Pipeline, &[10_000]),
    Benchmark {
        goals: &[
            Goal(Pirn, Time, Ratio(1.0)),
            Goal(PirnMigrate, Time, Ratio(1.0)),
        ],
        ..scheduling("uneven", Workload::Uneven, &[100])
    },
    computing("java-uneven", Workload::Uneven, &[100]),
    Benchmark {
        goals: &[
            Goal(Pirn, Time, Ratio(2.0)),
            Goal(PirnMigrate, Time, Ratio(2.0)),
            Goal(PirnCompact, Time, Ratio(2.0)),
        ],
        ..scheduling("deep", Workload::Deep, &[200, 2_000])
    },
    java("java-deep", Workload::Deep, &[200, 2_000]),
    Benchmark {
        goals: &[
            Goal(Pirn, Throughput, Ratio(1.0)),
            Goal(Pirn, P99, Ratio(1.0)),
            Goal(PirnMigrate, Throughput, Ratio(1.0)),
            Goal(PirnMigrate, P99, Ratio(1.0)),
        ],
        ..scheduling("mixed", Workload::Mixed, &[100])
    },
    Benchmark {
        goals: &[
            Goal(PirnJava, Throughput, Ratio(1.0)),
            Goal(PirnJava, P99, Ratio(1.0)),
        ],
        ..java("java-mixed", Workload::Mixed, &[100])
    },
    Benchmark {
        goals: &[
            Goal(Pirn, WakeP99, Ratio(2.0)),
            Goal(Pirn, SleepP99, Ratio(2.0)),
            Goal(PirnMigrate, WakeP99, Ratio(2.0)),
            Goal(PirnMigrate, SleepP99, Ratio(2.0)),
        ],
        ..scheduling("wake-latency", Workload::WakeLatency, &[0, 100])
    },
    Benchmark {
        goals: &[
            Goal(PirnJava, WakeP99, Ratio(2.0)),
            Goal(PirnJava, SleepP99, Ratio(2.0)),
        ],
        ..java("java-wake-latency", Workload::WakeLatency, &[0, 100])
    },
    crowded(scheduling("crowded-yield", Workload::Yield, &[1_000])),
    crowded(scheduling(
        "crowded-spawn-batch",
        Workload::SpawnBatch,
        &[10_000],
    )),
    crowded(scheduling("crowded-skynet", Workload::Skynet, &[100_000])),
    crowded(scheduling("crowded-ping-pong", Workload::PingPong, &[100])),
    crowded(scheduling("crowded-mutex", Workload::Mutex, &[1_000])),
    crowded(java("java-crowded-yield", Workload::Yield, &[1_000])),
    crowded(java(
        "java-crowded-spawn-batch",
        Workload::SpawnBatch,
        &[10_000],
    )),
    crowded(java("java-crowded-skynet", Workload::Skynet, &[100_000])),
    crowded(java(
        "java-crowded-ping-pong",
        Workload::ParkPingPong,
        &[100],
    )),
    crowded(java("java-crowded-lock", Workload::Mutex, &[1_000])),
    once(scheduling("large-yield", Workload::Yield, &[100_000])),
    once(scheduling(
        "large-spawn-batch",
        Workload::SpawnBatch,
        &[1_000_000],
    )),
    scheduling("large-ping-pong", Workload::PingPong, &[10_000]),
    scheduling("large-fan-in", Workload::FanIn, &[10_000]),
    scheduling("large-mutex", Workload::Mutex, &[10_000]),
    once(Benchmark {
        peers: &[Go],
        goals: DUMP_GOALS,
        ..scheduling("large-dump", Workload::Dump, &[1_000_000])
    }),
    once(java("java-large-yield", Workload::Yield, &[10_000])),
    once(java(
        "java-large-spawn-batch",
        Workload::SpawnBatch,
        &[1_000_000],
    )),
];

pub(crate) fn named(name: &str) -> Option<&'static Benchmark> {
    SUITE.iter().find(|benchmark| benchmark.name == name)
}

/// The benchmarks that a list of words with commas between selects, in the suite's order.
pub(crate) fn select(filter: &str) -> Result<Vec<&'static Benchmark>> {
    let names: Vec<&str> = SUITE.iter().map(|benchmark| benchmark.name).collect();
    // A whole name selects itself alone, or `idle` would bring `idle-agent` along.
    let selects =
        |word: &str, name: &str| name == word || (!names.contains(&word) && name.contains(word));
    for word in filter.split(',') {
        ensure!(
            names.iter().any(|name| selects(word, name)),
            "no benchmark matches `{word}`; there are {}",
            names.join(", ")
        );
    }
    let chosen =
        |benchmark: &&Benchmark| filter.split(',').any(|word| selects(word, benchmark.name));
    Ok(SUITE.iter().filter(chosen).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selects_by_whole_names_and_by_parts() {
        let chosen = select("idle,serial").unwrap();
        let names: Vec<_> = chosen.iter().map(|benchmark| benchmark.name).collect();
        assert_eq!(
            names,
            [
                "spawn-serial",
                "idle",
                "java-spawn-serial",
                "biasing-spawn-serial"
            ]
        );
        assert_eq!(select("").unwrap().len(), SUITE.len());
        let error = select("echo,nope").err().unwrap().to_string();
        assert!(error.starts_with("no benchmark matches `nope`"), "{error}");
    }
}
