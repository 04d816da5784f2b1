//! TCP.

use std::io::{self, ErrorKind};
use std::net::{self, SocketAddr};
use std::time::Duration;

use super::address::{ToSocketAddrs, first_that_works};
use super::fd::check_timeout;
use super::socket::{Socket, check_cancelled};
use super::sys::{Kind, isolated};

socket! {
    /// A TCP socket that accepts connections, as [`std::net::TcpListener`].
    TcpListener wraps net::TcpListener, Kind::Socket
}
listener!(TcpListener accepts TcpStream);

impl TcpListener {
    /// Listens on the first of `addresses` that can be bound. Port 0 asks for any free port.
    pub fn bind(addresses: impl ToSocketAddrs) -> io::Result<Self> {
        let bind = |address| isolated(|| net::TcpListener::bind(address));
        Self(Socket::new(first_that_works(addresses, bind)?, Self::KIND)?).with_large_backlog()
    }

    /// Waits for a connection, and gives it with its peer's address.
    pub fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        let (stream, peer) = self.0.accept()?;
        let not_ip = || io::Error::new(ErrorKind::InvalidInput, "the peer has no IP address");
        let stream = TcpStream(Socket::from_nonblocking(stream, TcpStream::KIND));
        Ok((stream, peer.as_socket().ok_or_else(not_ip)?))
    }

    forward! {
        /// The address that it listens on.
        local_addr() -> SocketAddr;
        /// The time to live of its packets (`IP_TTL`).
        ttl() -> u32;
        /// Sets [`ttl`](Self::ttl).
        set_ttl(ttl: u32) -> ();
    }
}

socket! {
    /// A TCP connection, as [`std::net::TcpStream`].
    TcpStream wraps net::TcpStream, Kind::Tcp
}
stream!(TcpStream);

impl TcpStream {
    /// Connects to the first of `addresses` that accepts, or fails as the last one did.
    pub fn connect(addresses: impl ToSocketAddrs) -> io::Result<Self> {
        first_that_works(addresses, |address| Self::connect_within(address, None))
    }

    /// Connects to `address`, or fails with `TimedOut` after `timeout`. Zero is an error.
    pub fn connect_timeout(address: &SocketAddr, timeout: Duration) -> io::Result<Self> {
        Self::connect_within(*address, Some(check_timeout(timeout)?))
    }

    fn connect_within(address: SocketAddr, timeout: Option<Duration>) -> io::Result<Self> {
        check_cancelled()?;
        let connecting = isolated(|| mio::net::TcpStream::connect(address))?;
        let stream = Self(Socket::from_nonblocking(connecting.into(), Self::KIND));
        stream.set_write_timeout(timeout)?;
        stream.0.fd.write_with(finish_connecting)?;
        stream.set_write_timeout(None)?;
        Ok(stream)
    }

    forward! {
        /// The address of this end.
        local_addr() -> SocketAddr;
        /// The address of the other end.
        peer_addr() -> SocketAddr;
        /// Whether small writes are sent at once rather than gathered (`TCP_NODELAY`).
        nodelay() -> bool;
        /// Sets [`nodelay`](Self::nodelay).
        set_nodelay(nodelay: bool) -> ();
        /// The time to live of its packets (`IP_TTL`).
        ttl() -> u32;
        /// Sets [`ttl`](Self::ttl).
        set_ttl(ttl: u32) -> ();
    }
}

/// A handshake that fails between the two calls is reported by epoll, and seen at the next try.
fn finish_connecting(stream: &net::TcpStream) -> io::Result<()> {
    match stream.peer_addr() {
        Ok(_) => Ok(()),
        Err(error) if error.kind() == ErrorKind::NotConnected => {
            Err(stream.take_error()?.unwrap_or(ErrorKind::WouldBlock.into()))
        }
        Err(error) => Err(error),
    }
}
