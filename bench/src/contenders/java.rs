//! The JVMs. All run the classes of `hotspot/`.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};

use super::{Contender, Pass, Rounds, Setup};
use crate::debugger::Debugger;
use crate::process::built;
use crate::round::Round;
use crate::workload::Workload;

const HOTSPOT_OPTIONS: &[&str] = &[
    "--enable-native-access=ALL-UNNAMED",
    // Warnings would go to the output, among the replies.
    "-Xlog:disable",
    "-Xlog:all=warning:stderr",
];

/// A JVM that serves rounds, once it is given the workload's name.
pub(crate) fn server(setup: Setup, debugger: Option<&Debugger>) -> Result<Command> {
    let mut command = launcher(setup.contender)?;
    if !setup.contender.is_pirn() {
        command.args(HOTSPOT_OPTIONS);
    }
    if setup.pass == Pass::Waits {
        command.arg("-Dbench.waits=true");
    }
    let carriers = setup.carriers;
    command.arg(format!(
        "-Djdk.virtualThreadScheduler.parallelism={carriers}"
    ));
    if matches!(setup.workload, Workload::Frames | Workload::MountEvents) {
        command.arg(format!("-agentpath:{}", built("libagent.so")?.display()));
    }
    command.args(debugger.map(|debugger| &debugger.flag));
    command.arg("Bench");
    Ok(command)
}

/// Rounds of [`Workload::Hello`], whose result is the processes that said it.
pub(crate) fn start_hello(contender: Contender) -> Result<Rounds> {
    let mut command = launcher(contender)?;
    command.arg("Hello");
    Ok(Box::new(move |job| {
        let (start, mut greetings) = (Instant::now(), 0);
        for _ in 0..job.size {
            let output = command.output()?;
            greetings += u64::from(output.status.success() && output.stdout == b"Hello, world!\n");
        }
        Ok(Round::since(start, greetings))
    }))
}

/// Rounds of [`Workload::ExploreJava`], whose result is the schedules that have passed.
pub(crate) fn start_exploring() -> Rounds {
    Box::new(|job| {
        let mut command = launcher(Contender::PirnJava)?;
        command.args([&format!("-XX:ExploreSchedules={}", job.size), "Counting"]);
        let (start, output) = (Instant::now(), command.output()?);
        let said = String::from_utf8_lossy(&output.stderr);
        let passed = said.split(' ').nth(1).and_then(|count| count.parse().ok());
        Ok(Round::since(
            start,
            passed.with_context(|| said.to_string())?,
        ))
    })
}

fn launcher(contender: Contender) -> Result<Command> {
    let jdk = built("jdk")?;
    let mut command = Command::new(match contender {
        _ if contender.is_pirn() => built("pirn-java")?,
        _ => jdk.join("bin/java"),
    });
    command.args(match contender {
        // Spares each thread an entry in the set that thread dumps read.
        Contender::Hotspot => Some("-Djdk.trackAllThreads=false"),
        Contender::PirnJavaUnbiased => Some("-XX:-UseBiasedLocking"),
        Contender::PirnJavaXint => Some("-Xint"),
        Contender::HotspotC1 => Some("-XX:TieredStopAtLevel=1"),
        Contender::HotspotUnshared => Some("-Xshare:off"),
        _ => None,
    });
    command
        .env("PIRN_JAVA_HOME", jdk)
        .arg("-cp")
        .arg(built("classes")?);
    Ok(command)
}
