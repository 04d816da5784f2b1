//! A debugger's side of JDWP. It sends requests without waiting for replies, so that what is timed
//! is the JVM, and not a client or a round trip.

use std::io::{BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::contenders::{Contender, Rounds, Setup};
use crate::process::ROUND_LIMIT;
use crate::protocol::LOOPBACK;
use crate::round::Round;
use crate::workload::Workload;

const HANDSHAKE: &[u8; 14] = b"JDWP-Handshake";
const HEADER_BYTES: usize = 11;
const REPLY_FLAG: u8 = 0x80;
/// Of an object's id, as the JDK's agent makes them.
const ID_BYTES: usize = 8;

/// The requests under way at once. The JDK's agent walks its whole queue to add one.
const BATCH: usize = 256;

/// A command set, and a command in it.
type Command = [u8; 2];
const ALL_THREADS: Command = [1, 4];
const SUSPEND: Command = [1, 8];
const RESUME: Command = [1, 9];
const FRAMES: Command = [11, 6];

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
        if !walks && setup.contender != Contender::PirnJavaDebugged {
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
        Ok(Box::new(move |job| {
            let round = rounds(job)?;
            if self.workload != Workload::SuspendAll {
                return Ok(round);
            }
            let start = Instant::now();
            connection.ask(SUSPEND)?;
            let round = Round::since(start, connection.count_deep_threads(job.repeats)?);
            connection.ask(RESUME)?;
            Ok(round)
        }))
    }
}

struct Connection(BufReader<TcpStream>);

impl Connection {
    fn accept(listener: &TcpListener) -> Result<Self> {
        let (mut stream, _) = listener.accept()?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(ROUND_LIMIT))?;
        stream.set_write_timeout(Some(ROUND_LIMIT))?;
        stream.write_all(HANDSHAKE)?;
        let mut answer = [0; HANDSHAKE.len()];
        stream.read_exact(&mut answer)?;
        ensure!(&answer == HANDSHAKE, "the peer does not speak JDWP");
        Ok(Self(BufReader::new(stream)))
    }

    /// Fetches every thread's frames, and counts the threads that have at least `least`.
    fn count_deep_threads(&mut self, least: u64) -> Result<u64> {
        let threads = self.ask(ALL_THREADS)?;
        let ids = threads[size_of::<u32>()..].chunks_exact(ID_BYTES);
        let (first, all) = (0_i32.to_be_bytes(), (-1_i32).to_be_bytes());
        let request = |id: &[u8]| packet(FRAMES, &[id, &first, &all].concat());
        let requests: Vec<Vec<u8>> = ids.map(request).collect();
        let mut deep = 0;
        for batch in requests.chunks(BATCH) {
            self.0.get_mut().write_all(&batch.concat())?;
            for _ in batch {
                deep += u64::from(u64::from(number(&self.reply()?)?) >= least);
            }
        }
        Ok(deep)
    }

    fn ask(&mut self, command: Command) -> Result<Vec<u8>> {
        self.0.get_mut().write_all(&packet(command, &[]))?;
        self.reply()
    }

    /// The data of the next reply. Events are dropped.
    fn reply(&mut self) -> Result<Vec<u8>> {
        loop {
            let mut header = [0; HEADER_BYTES];
            self.0.read_exact(&mut header)?;
            let mut data = vec![0; number(&header)? as usize - HEADER_BYTES];
            self.0.read_exact(&mut data)?;
            if let [.., REPLY_FLAG, high, low] = header {
                let error = u16::from_be_bytes([high, low]);
                ensure!(error == 0, "JDWP error {error}");
                return Ok(data);
            }
        }
    }
}

/// Replies come in order, so every packet has the id 0.
fn packet(command: Command, data: &[u8]) -> Vec<u8> {
    let length = (HEADER_BYTES + data.len()) as u32;
    let id_and_flags = [0; 5];
    [&length.to_be_bytes()[..], &id_and_flags, &command, data].concat()
}

fn number(bytes: &[u8]) -> Result<u32> {
    let first = bytes.first_chunk().context("a JDWP reply is too short")?;
    Ok(u32::from_be_bytes(*first))
}
