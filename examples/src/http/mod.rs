//! An HTTP/1.1 server in plain blocking code, with a virtual thread for each connection.
//!
//! It keeps connections alive and answers pipelined requests. A request body needs a
//! `Content-Length`. To stop the server, cancel the thread that runs it.

mod connection;
mod request;
mod response;

use std::io::ErrorKind;
use std::time::Duration;

use pirn::Cancelled;
use pirn::net::TcpListener;

use connection::Connection;
pub use http::StatusCode;
pub use request::Request;
pub use response::Response;

/// How long to leave new connections in the backlog, when the process is out of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// What one client may take of the server.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The size of a request, head and body together.
    pub request_bytes: usize,
    /// How long a request may take to arrive once it has begun, and a response to leave.
    pub transfer_time: Duration,
    /// How long a connection may stay silent between requests.
    pub idle_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            request_bytes: 64 * 1024,
            transfer_time: Duration::from_secs(30),
            idle_time: Duration::from_secs(120),
        }
    }
}

/// Answers requests with `handler` until the calling thread is cancelled. Then it closes the
/// listener and the idle connections, and returns once it has answered the requests under way.
pub fn serve(
    listener: TcpListener,
    limits: Limits,
    handler: impl Fn(&Request<'_>) -> Response + Sync,
) {
    let handler = &handler;
    // The scope hands the cancellation on to each connection's thread, and waits for them all.
    pirn::scope(move |scope| {
        for stream in listener.incoming() {
            match stream {
                // A connection that fails is the client's concern alone.
                Ok(stream) => {
                    _ = scope.spawn(move || Connection::new(stream, limits).serve(handler))
                }
                Err(error) if Cancelled::is(&error) => break,
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    eprintln!("cannot accept a connection: {error}");
                    pirn::sleep(ACCEPT_PAUSE);
                }
            }
        }
        drop(listener);
    });
}
