//! Runs a contender in a process of its own.
//!
//! The child learns its workload and carriers when it starts. For each line `SIZE REPEATS` on its
//! input it runs one round, and prints a [`Round`] as a line of JSON; any other line says why it
//! failed. Warm-up, statistics and checking are thus written once for every language.
//!
//! A server's round starts it and gives its port. It then serves until the process ends.

use std::env;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::contenders::{self, Contender, Rounds, Setup, java};
use crate::debugger::Debugger;
use crate::load;
use crate::round::Round;
use crate::workload::{Job, Workload};

pub(crate) const ROUND_LIMIT: Duration = Duration::from_secs(60);

/// Starts the contender in a new process, which ends when the result is dropped.
pub(crate) fn start(setup: Setup) -> Result<Rounds> {
    if setup.workload == Workload::Hello && setup.contender.is_java() {
        return java::start_hello(setup.contender);
    }
    if setup.workload == Workload::ExploreJava && setup.contender == Contender::PirnJava {
        return Ok(java::start_exploring());
    }
    Ok(spawn(setup)?.1)
}

/// As [`start`], but the process has no processor time between its rounds.
pub(crate) fn start_stopped_between_rounds(setup: Setup) -> Result<Rounds> {
    let (id, mut rounds) = spawn(setup)?;
    Ok(Box::new(move |job| {
        kill(id, Signal::SIGCONT)?;
        let round = rounds(job)?;
        kill(id, Signal::SIGSTOP)?;
        Ok(round)
    }))
}

fn spawn(setup: Setup) -> Result<(Pid, Rounds)> {
    if setup.workload.is_served() {
        // Before the child starts, so that it inherits the limit.
        load::raise_descriptor_limit()?;
    }
    // A socket, because a pipe has no read timeout.
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_read_timeout(Some(ROUND_LIMIT))?;
    let debugger = Debugger::listen_if_wanted(setup)?;
    let mut process = Process {
        child: command(setup, debugger.as_ref())?
            .stdin(OwnedFd::from(theirs.try_clone()?))
            .stdout(OwnedFd::from(theirs))
            .spawn()?,
        socket: BufReader::new(ours),
    };
    let id = Pid::from_raw(process.child.id().try_into()?);
    let rounds: Rounds = Box::new(move |job| process.round(job));
    let rounds = match debugger {
        _ if setup.workload.is_served() => load::drive(setup.workload, id, rounds)?,
        Some(debugger) => debugger.attach(rounds)?,
        None => rounds,
    };
    Ok((id, rounds))
}

/// The child's side, for the contenders that are Rust.
pub(crate) fn serve(setup: Setup) -> Result<()> {
    crate::exit_on_panic(|panic| println!("{}", panic.payload_as_str().unwrap_or("panicked")));
    let mut rounds = contenders::start(setup)?;
    for line in io::stdin().lines() {
        let line = line?;
        let (size, repeats) = line.split_once(' ').context("expected SIZE REPEATS")?;
        let round = rounds(Job {
            size: size.parse()?,
            repeats: repeats.parse()?,
        })?;
        println!("{}", serde_json::to_string(&round)?);
    }
    Ok(())
}

/// A file that `cargo xtask bench` has put beside this program.
pub(crate) fn built(name: &str) -> Result<PathBuf> {
    let path = env::current_exe()?.with_file_name("peers").join(name);
    ensure!(path.exists(), "no peers/{name}: run `cargo xtask bench`");
    Ok(path)
}

fn command(setup: Setup, debugger: Option<&Debugger>) -> Result<Command> {
    let carriers = setup.carriers;
    let mut command;
    match setup.contender {
        Contender::Go => {
            command = Command::new(built("go")?);
            command.env("GOMAXPROCS", carriers.to_string());
        }
        jvm if jvm.is_java() => command = java::server(setup, debugger)?,
        rust => {
            command = Command::new(env::current_exe()?);
            command.args(["serve", &format!("--carriers={carriers}")]);
            command.arg(format!("--pass={}", setup.pass));
            command.arg(rust.to_string());
        }
    }
    command.arg(setup.workload.to_string());
    Ok(command)
}

struct Process {
    child: Child,
    socket: BufReader<UnixStream>,
}

impl Process {
    fn round(&mut self, job: Job) -> Result<Round> {
        let mut reply = String::new();
        let sent = writeln!(self.socket.get_mut(), "{} {}", job.size, job.repeats);
        match sent.and_then(|()| self.socket.read_line(&mut reply)) {
            Ok(1..) => serde_json::from_str(&reply).map_err(|_| anyhow!("`{}`", reply.trim())),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                bail!("no answer in {ROUND_LIMIT:?}")
            }
            Ok(0) | Err(_) => bail!("ended with {}", self.child.wait()?),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Either call fails only if the child is gone already. The wait keeps the kernel's work
        // of freeing its memory out of the next contender's time.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
