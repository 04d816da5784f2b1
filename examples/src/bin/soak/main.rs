//! Runs every blocking primitive for minutes, under random cancellation, panics and dumps.
//!
//! Each mode has a process of its own, so that its memory and descriptors can be counted. There,
//! workers repeat short [`scenarios`] that check their own results, while the [`supervisor`] dumps
//! them and now and then brings them to rest to measure the process.

mod chaos;
mod ledger;
mod scenarios;
mod supervisor;
mod usage;

use std::env;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use clap::{Parser, ValueEnum};
use pirn::Runtime;

/// How long a mode's process may overrun, by which time it should have reported its own hang.
const GRACE: Duration = Duration::from_secs(180);

/// Fails on a hang, on a lost or repeated message, and on growth of memory or descriptors.
#[derive(Parser)]
struct Arguments {
    /// How long to run.
    #[arg(default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// Fixes each thread's choices, though not how the threads interleave.
    #[arg(long, default_value_t = 113)]
    seed: u64,
    /// Runs one mode, rather than all at once.
    #[arg(long)]
    mode: Option<Mode>,
    /// Adds a fault, to show that it is found.
    #[arg(long)]
    plant: Option<Fault>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    Default,
    Migrate,
    CompactStacks,
    Both,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Fault {
    Hang,
    Loss,
    Duplicate,
    Heap,
    Descriptor,
}

impl Mode {
    fn name(self) -> String {
        let value = self.to_possible_value().expect("no mode is hidden");
        value.get_name().to_owned()
    }

    fn runtime(self) -> Result<Runtime> {
        // More carriers than most machines have to spare, and so few run stacks that they are shared.
        let builder = Runtime::builder().carriers(3).run_stacks(4);
        // SAFETY: the scenarios keep no thread-local across a call, and lend only private stacks.
        let builder = unsafe {
            builder
                .migrate(matches!(self, Self::Migrate | Self::Both))
                .compact_stacks(matches!(self, Self::CompactStacks | Self::Both))
        };
        Ok(builder.build()?)
    }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let duration = Duration::from_secs(arguments.seconds.into());
    let Some(mode) = arguments.mode else {
        println!(
            "soaking each mode for {duration:?}, seed {}",
            arguments.seed
        );
        return soak_every_mode(Instant::now() + duration + GRACE);
    };
    chaos::exit_on_unplanned_panics();
    let report = supervisor::soak(mode.runtime()?, duration, arguments.seed, arguments.plant)?;
    let verdict = report.verdict();
    let word = if verdict.is_ok() { "passed" } else { "FAILED" };
    // One write, since the other modes share the stream.
    let text = format!("{}: {word}\n{report}", mode.name());
    print!("{text}");
    verdict
}

fn soak_every_mode(deadline: Instant) -> Result<()> {
    let start = |mode: &Mode| -> Result<(String, Child)> {
        let mut command = Command::new(env::current_exe()?);
        command.args(env::args_os().skip(1));
        Ok((mode.name(), command.args(["--mode", &mode.name()]).spawn()?))
    };
    let children: Result<Vec<_>> = Mode::value_variants().iter().map(start).collect();
    let mut failures = Vec::new();
    for (mode, child) in children? {
        if let Err(error) = wait(child, deadline) {
            failures.push(format!("{mode} ({error})"));
        }
    }
    ensure!(failures.is_empty(), "failed: {}", failures.join(", "));
    Ok(())
}

fn wait(mut child: Child, deadline: Instant) -> Result<()> {
    loop {
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "{status}");
            return Ok(());
        }
        if Instant::now() >= deadline {
            child.kill()?;
            child.wait()?;
            bail!("it hung, and was killed");
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}
