//! Tests of `pirn::net`, on loopback and on sockets of their own. Most run once in each mode.

mod addresses;
mod datagrams;
mod descriptors;
mod interruptions;
mod readiness;
mod scheduling;
mod streams;

use std::fmt::Debug;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::SocketAddr as UnixAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use pirn::net::{Shutdown, SocketAddr, TcpListener, TcpStream, UdpSocket, UnixStream};
use pirn::{JoinHandle, Runtime};
use pirn_test_support::runtime::{PATIENCE, in_each_mode, wait_until_waiting};
use socket2::{Domain, Socket, Type};

const ANY_PORT: &str = "127.0.0.1:0";

/// A timeout that is meant to expire.
const SHORT: Duration = Duration::from_millis(10);

/// What TCP and Unix streams have in common, so that one test serves both.
trait Stream: Read + Write + AsFd + Send + Sync + Sized + 'static {
    fn pair() -> (Self, Self);
    fn share(&self) -> Self;
    fn look(&self, buffer: &mut [u8]) -> io::Result<usize>;
    fn end(&self, how: Shutdown);
    fn set_timeouts(&self, timeout: Option<Duration>);
}

macro_rules! impl_stream {
    ($type:ty, $pair:expr) => {
        impl Stream for $type {
            fn pair() -> (Self, Self) {
                $pair
            }

            fn share(&self) -> Self {
                self.try_clone().unwrap()
            }

            fn look(&self, buffer: &mut [u8]) -> io::Result<usize> {
                self.peek(buffer)
            }

            fn end(&self, how: Shutdown) {
                self.shutdown(how).unwrap();
            }

            fn set_timeouts(&self, timeout: Option<Duration>) {
                self.set_read_timeout(timeout).unwrap();
                self.set_write_timeout(timeout).unwrap();
            }
        }
    };
}
impl_stream!(TcpStream, tcp_pair());
impl_stream!(UnixStream, UnixStream::pair().unwrap());

/// Makes two tests of a function that is generic over [`Stream`], each of which runs in every mode.
macro_rules! for_each_stream {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use pirn::net::{TcpStream, UnixStream};

            #[test]
            fn tcp() {
                crate::everywhere(super::$test::<TcpStream>);
            }

            #[test]
            fn unix() {
                crate::everywhere(super::$test::<UnixStream>);
            }
        }
    )*};
}
use for_each_stream;

/// Runs `test` in each mode, on one carrier, where a call that blocked it would hang, and on two.
fn everywhere(test: impl Fn(&Runtime)) {
    for carriers in [1, 2] {
        in_each_mode(carriers, |runtime, _| test(runtime));
    }
}

fn tcp_pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind(ANY_PORT).unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let server = listener.accept().unwrap().0;
    client.set_nodelay(true).unwrap();
    server.set_nodelay(true).unwrap();
    (client, server)
}

/// An address where nothing listens, for as long as the socket is kept.
fn closed_port() -> (Socket, SocketAddr) {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    let any_port: SocketAddr = ANY_PORT.parse().unwrap();
    socket.bind(&any_port.into()).unwrap();
    let address = socket.local_addr().unwrap().as_socket().unwrap();
    (socket, address)
}

fn udp_pair() -> (UdpSocket, UdpSocket) {
    let [one, other] = [(); 2].map(|()| UdpSocket::bind(ANY_PORT).unwrap());
    one.connect(other.local_addr().unwrap()).unwrap();
    other.connect(one.local_addr().unwrap()).unwrap();
    (one, other)
}

/// A name that no other test or process has.
fn unique_name() -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    let serial = NEXT.fetch_add(1, Ordering::Relaxed);
    format!("pirn-test-{}-{serial}", std::process::id())
}

fn unix_address() -> UnixAddr {
    UnixAddr::from_abstract_name(unique_name()).unwrap()
}

/// Starts `body`, and returns once it waits.
fn blocked<T: Send + 'static>(
    runtime: &Runtime,
    body: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    let thread = runtime.spawn(body);
    wait_until_waiting(&runtime.inspector(), thread.thread());
    thread
}

/// Joins `thread`, and fails rather than hang.
#[track_caller]
fn finish<T>(mut thread: JoinHandle<T>) -> T {
    assert!(thread.wait_for(PATIENCE), "the thread never finished");
    thread.join().unwrap()
}

#[track_caller]
fn kind<T: Debug>(outcome: io::Result<T>) -> ErrorKind {
    outcome.unwrap_err().kind()
}

fn read_byte(mut reader: impl Read) -> io::Result<u8> {
    let mut byte = [0];
    reader.read_exact(&mut byte).map(|()| byte[0])
}

/// Writes until that fails.
fn flood(mut writer: impl Write) -> io::Result<()> {
    let block = vec![0; 1 << 16];
    loop {
        writer.write_all(&block)?;
    }
}

/// Bytes in which a loss, a repeat or a swap shows.
fn pattern(length: usize) -> Vec<u8> {
    let period: Vec<u8> = (0..251).collect();
    let mut bytes = period.repeat(length.div_ceil(period.len()));
    bytes.truncate(length);
    bytes
}
