//! A debugger's side of JDWP. It is far lighter than jdb, so that what is timed is the JVM.

mod connection;
mod stops;

use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result};
use connection::{Command, Connection, Id, packet};
use stops::Stops;

use crate::contenders::{Contender, Rounds, Setup};
use crate::process::ROUND_LIMIT;
use crate::protocol::LOOPBACK;
use crate::round::Round;
use crate::workload::{Job, Workload};

/// The requests under way at once. The JDK's agent walks its whole queue to add one.
const BATCH: usize = 256;

const ALL_THREADS: Command = [1, 4];
const SUSPEND: Command = [1, 8];
const RESUME: Command = [1, 9];
const FRAMES: Command = [11, 6];
/// The first frame's number, and a count of -1.
const ALL_FRAMES: &[u8] = &[0, 0, 0, 0, 0xFF, 0xFF, 0xFF, 0xFF];

/// A debugger that waits for a JVM to connect.
pub(crate) struct Debugger {
    /// Makes the JVM connect.
    pub(crate) flag: String,
    workload: Workload,
    connected: Receiver<Result<Connection>>,
}

impl Debugger {
    pub(crate) fn listen_if_wanted(setup: Setup) -> Result<Option<Self>> {
        let walks = setup.workload == Workload::SuspendAll && setup.contender.is_java();
        let stops = matches!(setup.workload, Workload::Breakpoints | Workload::Steps);
        if !(walks || stops) && setup.contender != Contender::PirnJavaDebugged {
            return Ok(None);
        }
        let listener = TcpListener::bind(LOOPBACK)?;
        let flag = format!(
            "-agentlib:jdwp=transport=dt_socket,suspend=n,address={},includevirtualthreads={}",
            listener.local_addr()?,
            if walks { 'y' } else { 'n' },
        );
        let (sender, connected) = mpsc::channel();
        // `accept` has no timeout, and the JVM may fail before it connects.
        thread::spawn(move || sender.send(Connection::accept(&listener)));
        Ok(Some(Self {
            flag,
            workload: setup.workload,
            connected,
        }))
    }

    /// Stays attached for as long as the JVM serves `rounds`.
    pub(crate) fn attach(self, mut rounds: Rounds) -> Result<Rounds> {
        let connected = self.connected.recv_timeout(ROUND_LIMIT);
        let mut connection = connected.context("the JVM never reached its debugger")??;
        Ok(match self.workload {
            Workload::Breakpoints => stopping(rounds, connection, false),
            Workload::Steps => stopping(rounds, connection, true),
            Workload::SuspendAll => Box::new(move |job| {
                rounds(job)?;
                let start = Instant::now();
                connection.ask(SUSPEND, &[])?;
                let round = Round::since(start, count_deep_threads(&mut connection, job.repeats)?);
                connection.ask(RESUME, &[])?;
                Ok(round)
            }),
            _ => Box::new(move |job| {
                let _attached = &connection;
                rounds(job)
            }),
        })
    }
}

/// The JVM's first round starts its threads. It serves no more, since they then stop its carriers.
fn stopping(mut rounds: Rounds, connection: Connection, steps: bool) -> Rounds {
    let (mut connection, mut stops) = (Some(connection), None);
    Box::new(move |job: Job| {
        if let Some(connection) = connection.take() {
            rounds(job)?;
            stops = Some(Stops::begin(connection, steps)?);
        }
        let stops = stops.as_mut().context("an earlier round has failed")?;
        let start = Instant::now();
        let right = (0..job.repeats).map(|_| stops.advance().map(u64::from));
        let right = right.sum::<Result<u64>>()?;
        Ok(Round::since(start, right))
    })
}

/// Fetches every thread's frames, and counts the threads that have at least `least`.
fn count_deep_threads(connection: &mut Connection, least: u64) -> Result<u64> {
    let mut threads = connection.ask(ALL_THREADS, &[])?;
    let ids = (0..threads.number()?).map(|_| threads.field());
    let request = |id: Id| packet(FRAMES, &[&id, ALL_FRAMES]);
    let requests: Vec<Vec<u8>> = ids.map(|id| id.map(request)).collect::<Result<_>>()?;
    let mut deep = 0;
    for batch in requests.chunks(BATCH) {
        connection.send(&batch.concat())?;
        for _ in batch {
            deep += u64::from(u64::from(connection.reply()?.number()?) >= least);
        }
    }
    Ok(deep)
}
