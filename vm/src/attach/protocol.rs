//! Version 1 of the attach protocol, which every JDK's tools speak.
//!
//! A request is five strings that each end in NUL: the version, the operation and three arguments.
//! A reply is a status on a line of its own, and then text until the connection ends.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use super::{Reply, commands};
use crate::os;

const VERSION: &str = "1";
const MAX_REQUEST_BYTES: u64 = 64 << 10;

/// How long a tool may be silent in the middle of a request.
const PATIENCE: Duration = Duration::from_secs(10);

const SUCCEEDED: i32 = 0;
const FAILED: i32 = -1;
const WRONG_VERSION: i32 = 101;

struct Refusal(i32, String);

impl From<String> for Refusal {
    fn from(message: String) -> Self {
        Self(FAILED, message)
    }
}

pub(super) fn serve(tool: &UnixStream) {
    let (status, text) = match answer(tool) {
        Ok(text) => (SUCCEEDED, text),
        Err(Refusal(status, message)) => (status, message + "\n"),
    };
    // A tool that has gone wants no reply.
    _ = reply(tool, status, &text);
}

fn answer(tool: &UnixStream) -> Result<String, Refusal> {
    tool.set_read_timeout(Some(PATIENCE)).map_err(unreadable)?;
    check_user(tool)?;
    let mut request = BufReader::new(tool.take(MAX_REQUEST_BYTES));
    let mut next = || read_string(&mut request);
    let version = next()?;
    if version != VERSION {
        let message = format!("pirn-java speaks attach protocol {VERSION}, not {version:?}");
        return Err(Refusal(WRONG_VERSION, message));
    }
    let [operation, argument, ..] = [next()?, next()?, next()?, next()?];
    Ok(perform(&operation, &argument)?)
}

/// The socket's mode does not stop root, nor anyone before it is set.
fn check_user(tool: &UnixStream) -> Result<(), String> {
    match (os::peer_user(tool).map_err(unreadable)?, os::user()) {
        (theirs, ours) if theirs == ours => Ok(()),
        (theirs, ours) => Err(format!(
            "Only user {ours} may attach to this process, and the tool runs as user {theirs}"
        )),
    }
}

fn read_string(request: &mut BufReader<io::Take<&UnixStream>>) -> Result<String, String> {
    let mut bytes = Vec::new();
    request.read_until(0, &mut bytes).map_err(unreadable)?;
    match bytes.pop() {
        Some(0) => String::from_utf8(bytes).map_err(|_| "The request is not UTF-8".into()),
        _ if request.get_ref().limit() == 0 => Err(format!(
            "The request is longer than {MAX_REQUEST_BYTES} bytes"
        )),
        _ => Err("The request ends early".into()),
    }
}

fn unreadable(error: io::Error) -> String {
    match error.kind() {
        ErrorKind::WouldBlock => format!("The request stalled for {PATIENCE:?}"),
        _ => format!("The request cannot be read: {error}"),
    }
}

fn perform(operation: &str, argument: &str) -> Reply {
    match operation {
        "getversion" => Ok(VERSION.into()),
        "jcmd" => commands::run(argument),
        _ => Err(format!(
            "pirn-java does not support the attach operation {operation:?}; it answers only jcmd"
        )),
    }
}

fn reply(mut tool: &UnixStream, status: i32, text: &str) -> io::Result<()> {
    writeln!(tool, "{status}")?;
    tool.write_all(text.as_bytes())?;
    // Closing with some of a request unread would give the tool a reset in place of the reason.
    tool.shutdown(Shutdown::Write)?;
    io::copy(&mut tool, &mut io::sink()).map(drop)
}
