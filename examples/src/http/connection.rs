//! The life of one connection.

use std::io::{self, ErrorKind, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

use http::StatusCode;
use pirn::net::{Shutdown, TcpStream};

use super::request::{MAX_HEADERS, Parsed};
use super::{Limits, Request, Response};

const READ_BYTES: usize = 2048;

/// Answers to pipelined requests are gathered up to this size, and then sent in one call.
const BATCH_BYTES: usize = 16 * 1024;

/// How long a client that is still sending gets to read the last response.
const LINGER: Duration = Duration::from_secs(1);

pub(super) struct Connection {
    stream: TcpStream,
    limits: Limits,
    /// What has arrived and has not been answered.
    input: Vec<u8>,
    /// What has been answered and has not been sent.
    output: Vec<u8>,
}

#[must_use]
#[derive(PartialEq)]
enum Then {
    KeepAlive,
    Close,
}

impl Connection {
    pub(super) fn new(stream: TcpStream, limits: Limits) -> Self {
        Self {
            stream,
            limits,
            input: Vec::new(),
            output: Vec::new(),
        }
    }

    /// Cancellation ends the wait between requests, but never a request that has begun.
    pub(super) fn serve(mut self, handler: &impl Fn(&Request<'_>) -> Response) -> io::Result<()> {
        self.stream.set_nodelay(true)?;
        loop {
            if self.input.is_empty() {
                self.receive(Instant::now() + self.limits.idle_time)?;
            }
            let is_last = pirn::is_cancelled();
            if pirn::uncancellable(|| self.exchange(handler, is_last))? == Then::Close {
                return pirn::uncancellable(|| self.close());
            }
        }
    }

    /// Reads the rest of a request, and answers it.
    fn exchange(
        &mut self,
        handler: &impl Fn(&Request<'_>) -> Response,
        is_last: bool,
    ) -> io::Result<Then> {
        let deadline = Instant::now() + self.limits.transfer_time;
        loop {
            let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
            match Request::parse(&self.input, &mut headers, self.limits.request_bytes) {
                Ok(Parsed::Whole(request, bytes)) => {
                    let response = panic::catch_unwind(AssertUnwindSafe(|| handler(&request)))
                        .unwrap_or_else(|_| Response::error(StatusCode::INTERNAL_SERVER_ERROR));
                    let keep_alive = request.wants_keep_alive() && !is_last;
                    response.write_head(&mut self.output, keep_alive)?;
                    if request.method != "HEAD" {
                        self.output.extend(response.body());
                    }
                    self.input.drain(..bytes);
                    if self.input.is_empty() || self.output.len() >= BATCH_BYTES {
                        self.send()?;
                    }
                    return Ok(if keep_alive {
                        Then::KeepAlive
                    } else {
                        Then::Close
                    });
                }
                Ok(Parsed::Partial { expects_continue }) => {
                    if expects_continue {
                        self.output.extend(b"HTTP/1.1 100 Continue\r\n\r\n");
                    }
                }
                Err(status) => return self.refuse(status),
            }
            self.send()?;
            match self.receive(deadline) {
                Err(error) if error.kind() == ErrorKind::TimedOut => {
                    return self.refuse(StatusCode::REQUEST_TIMEOUT);
                }
                outcome => outcome?,
            }
        }
    }

    fn refuse(&mut self, status: StatusCode) -> io::Result<Then> {
        let response = Response::error(status);
        response.write_head(&mut self.output, false)?;
        self.output.extend(response.body());
        Ok(Then::Close)
    }

    /// Closing with input unread would send a reset, which may overtake the last response.
    fn close(&mut self) -> io::Result<()> {
        self.send()?;
        self.stream.shutdown(Shutdown::Write)?;
        let deadline = Instant::now() + LINGER;
        while self.receive(deadline).is_ok() {
            self.input.clear();
        }
        Ok(())
    }

    fn receive(&mut self, deadline: Instant) -> io::Result<()> {
        let mut buffer = [0; READ_BYTES];
        self.stream.set_read_timeout(Some(time_left(deadline)?))?;
        match self.stream.read(&mut buffer)? {
            0 => return Err(ErrorKind::UnexpectedEof.into()),
            bytes => self.input.extend(&buffer[..bytes]),
        }
        Ok(())
    }

    /// Not `write_all`, under which a slow reader could renew the timeout for ever.
    fn send(&mut self) -> io::Result<()> {
        let deadline = Instant::now() + self.limits.transfer_time;
        let mut unsent = &self.output[..];
        while !unsent.is_empty() {
            self.stream.set_write_timeout(Some(time_left(deadline)?))?;
            unsent = &unsent[self.stream.write(unsent)?..];
        }
        self.output.clear();
        self.output.shrink_to(BATCH_BYTES);
        Ok(())
    }
}

fn time_left(deadline: Instant) -> io::Result<Duration> {
    match deadline.saturating_duration_since(Instant::now()) {
        Duration::ZERO => Err(ErrorKind::TimedOut.into()),
        left => Ok(left),
    }
}
