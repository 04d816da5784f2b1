//! Soaks one runtime: starts the workers, dumps them, and measures the process at rest.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Result, bail, ensure};
use pirn::sync::RwLock;
use pirn::{Builder, Runtime};

use crate::Fault;
use crate::chaos::{CANCELLATIONS, Dice, PANICS};
use crate::ledger::DELIVERED;
use crate::scenarios::{self, SCENARIOS};
use crate::usage::{Usage, uncounted};

const WORKERS_A_SCENARIO: usize = 2;
const CHECKPOINTS: u32 = 10;
const WARM_UP_CHECKPOINTS: usize = 2;

/// A round takes milliseconds.
const HANG: Duration = Duration::from_secs(60);
const PLANTED_HANG: Duration = Duration::from_millis(200);

const MIB: isize = 1 << 20;
/// Queues and pools keep the size of their busiest moment.
const HEAP_SLACK: isize = MIB;
/// So do stacks and malloc's arenas, and dumps cache the symbols of each new place that they see.
const RESIDENT_SLACK: isize = 32 * MIB;

#[derive(Default)]
struct Site {
    /// Each round holds it shared, so whoever holds it alone sees the process at rest.
    gate: RwLock<()>,
    closing: AtomicBool,
    rounds: [AtomicU64; SCENARIOS.len()],
}

pub(crate) struct Report {
    rounds: [u64; SCENARIOS.len()],
    dumps: u64,
    /// From the end of the warm-up on.
    checkpoints: Vec<Usage>,
}

pub(crate) fn soak(
    runtime: Runtime,
    duration: Duration,
    seed: u64,
    fault: Option<Fault>,
) -> Result<Report> {
    let (site, mut dice) = (Arc::new(Site::default()), Dice::new(seed));
    let mut workers = Vec::new();
    for scenario in (0..SCENARIOS.len()).flat_map(|it| [it; WORKERS_A_SCENARIO]) {
        let (site, dice) = (Arc::clone(&site), dice.fork());
        let builder = Builder::new().name(SCENARIOS[scenario].0);
        let body = move || work(&site, scenario, dice);
        workers.push(
            builder
                .private_stack(true)
                .spawn_on(&runtime.handle(), body)?,
        );
    }

    let patience = match fault {
        Some(Fault::Hang) => PLANTED_HANG,
        _ => HANG,
    };
    let hang = |runtime: &Runtime| format!("a round hangs\n{}", runtime.dump());
    let (mut dumps, mut checkpoints) = (0, Vec::new());
    for _ in 0..CHECKPOINTS {
        if let Some(fault) = fault {
            scenarios::plant(fault, &site.gate);
        }
        let end = Instant::now() + duration / CHECKPOINTS;
        while Instant::now() < end {
            thread::sleep(dice.moment() * 100);
            uncounted(|| check_dump(&runtime, workers.len(), &mut dice))?;
            dumps += 1;
        }
        let Some(_at_rest) = site.gate.try_write_for(patience) else {
            bail!(hang(&runtime));
        };
        checkpoints.push(Usage::measure()?);
    }

    site.closing.store(true, Relaxed);
    if !workers.iter().all(|worker| worker.wait_for(patience)) {
        bail!(hang(&runtime));
    }
    runtime.shutdown(patience)?;
    Ok(Report {
        rounds: site.rounds.each_ref().map(|rounds| rounds.load(Relaxed)),
        dumps,
        checkpoints: checkpoints.split_off(WARM_UP_CHECKPOINTS - 1),
    })
}

/// The scope lasts for the whole run, as a server's does, so it must forget its finished children.
fn work(site: &Site, scenario: usize, mut dice: Dice) {
    let round = SCENARIOS[scenario].1;
    pirn::scope(|scope| {
        while !site.closing.load(Relaxed) {
            let (_working, mut dice) = (site.gate.read(), dice.fork());
            let outcome = scope.spawn(move || round(&mut dice)).join();
            outcome.expect("a round's own thread never panics");
            site.rounds[scenario].fetch_add(1, Relaxed);
        }
    });
}

fn check_dump(runtime: &Runtime, workers: usize, dice: &mut Dice) -> Result<()> {
    let dump = runtime.dump();
    let text = match dice.one_in(2) {
        true => dump.to_string(),
        false => dump.to_json(),
    };
    let named = (dump.threads().iter()).filter(|it| it.thread.name().is_some());
    ensure!(named.count() == workers, "a dump misses a worker\n{text}");
    ensure!(
        dump.deadlocks().is_empty(),
        "a dump sees a deadlock\n{text}"
    );
    Ok(())
}

impl Report {
    pub(crate) fn verdict(&self) -> Result<()> {
        let growth = |of: fn(&Usage) -> isize| {
            let (first, last) = (&self.checkpoints[0], self.checkpoints.last());
            last.map_or(0, |last| of(last) - of(first))
        };
        let (heap, resident) = (growth(|it| it.heap), growth(|it| it.resident));
        let descriptors = growth(|it| it.descriptors);
        ensure!(heap <= HEAP_SLACK, "the heap grew by {heap} bytes");
        ensure!(
            resident <= RESIDENT_SLACK,
            "memory grew by {resident} bytes"
        );
        ensure!(descriptors <= 0, "descriptors grew by {descriptors}");
        ensure!(!self.rounds.contains(&0), "a scenario never ran");
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rounds = SCENARIOS.iter().zip(self.rounds);
        let rounds: Vec<_> = rounds.map(|((name, _), n)| format!("{n} {name}")).collect();
        writeln!(formatter, "  rounds: {}", rounds.join(", "))?;
        writeln!(
            formatter,
            "  {} messages delivered, {} cancellations, {} panics, {} dumps",
            DELIVERED.load(Relaxed),
            CANCELLATIONS.load(Relaxed),
            PANICS.load(Relaxed),
            self.dumps,
        )?;
        writeln!(formatter, "  at rest, from the end of the warm-up on:")?;
        let mut row = |label: &str, of: fn(&Usage) -> isize| {
            write!(formatter, "    {label:<13}")?;
            (self.checkpoints.iter())
                .try_for_each(|usage| write!(formatter, "{:>7}", of(usage)))?;
            writeln!(formatter)
        };
        row("heap, KiB", |usage| usage.heap / 1024)?;
        row("resident, KiB", |usage| usage.resident / 1024)?;
        row("descriptors", |usage| usage.descriptors)
    }
}
