//! Unix domain sockets.

use std::io;
use std::net::Shutdown;
use std::os::unix::net::{self, SocketAddr};
use std::path::Path;

use super::socket::{Socket, retry_with_pauses};
use super::sys::{Kind, isolated};

socket! {
    /// A Unix socket that accepts connections, as [`std::os::unix::net::UnixListener`].
    UnixListener wraps net::UnixListener, Kind::Socket
}
listener!(UnixListener accepts UnixStream);

impl UnixListener {
    /// Listens at `path`, which must not exist, and which stays behind when the listener is dropped.
    pub fn bind(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::bind_addr(&SocketAddr::from_pathname(path)?)
    }

    /// Listens at `address`, which may be an abstract name.
    pub fn bind_addr(address: &SocketAddr) -> io::Result<Self> {
        let listener = isolated(|| net::UnixListener::bind_addr(address))?;
        Self(Socket::new(listener, Self::KIND)?).with_large_backlog()
    }

    /// Waits for a connection, and gives it with its peer's address.
    pub fn accept(&self) -> io::Result<(UnixStream, SocketAddr)> {
        let (stream, _) = self.0.accept()?;
        let stream = UnixStream(Socket::from_nonblocking(stream, UnixStream::KIND));
        let peer = stream.peer_addr()?;
        Ok((stream, peer))
    }

    forward! {
        /// The address that it listens at.
        local_addr() -> SocketAddr;
    }
}

socket! {
    /// A Unix connection, as [`std::os::unix::net::UnixStream`].
    UnixStream wraps net::UnixStream, Kind::Socket
}
stream!(UnixStream);

impl UnixStream {
    /// Connects to the listener at `path`, and waits if its backlog is full.
    pub fn connect(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::connect_addr(&SocketAddr::from_pathname(path)?)
    }

    /// As [`connect`](Self::connect), to an address that may be an abstract name.
    pub fn connect_addr(address: &SocketAddr) -> io::Result<Self> {
        // Nothing tells a socket that has been turned away when the backlog has room again.
        retry_with_pauses(None, || mio::net::UnixStream::connect_addr(address)).map(Self::from_mio)
    }

    /// Two sockets that are connected to each other.
    pub fn pair() -> io::Result<(Self, Self)> {
        let (one, other) = isolated(mio::net::UnixStream::pair)?;
        Ok((Self::from_mio(one), Self::from_mio(other)))
    }

    fn from_mio(stream: mio::net::UnixStream) -> Self {
        Self(Socket::from_nonblocking(stream.into(), Self::KIND))
    }

    forward! {
        /// The address of this end.
        local_addr() -> SocketAddr;
        /// The address of the other end.
        peer_addr() -> SocketAddr;
    }
}

socket! {
    /// A Unix datagram socket, as [`std::os::unix::net::UnixDatagram`].
    ///
    /// The part of a datagram that does not fit in the receiver's buffer is lost.
    UnixDatagram wraps net::UnixDatagram, Kind::Socket
}

impl UnixDatagram {
    /// Binds to `path`, which must not exist, and which stays behind when the socket is dropped.
    pub fn bind(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::bind_addr(&SocketAddr::from_pathname(path)?)
    }

    /// Binds to `address`, which may be an abstract name.
    pub fn bind_addr(address: &SocketAddr) -> io::Result<Self> {
        Self::new(isolated(|| net::UnixDatagram::bind_addr(address))?)
    }

    /// A socket with no address.
    pub fn unbound() -> io::Result<Self> {
        Self::new(isolated(net::UnixDatagram::unbound)?)
    }

    /// Two sockets that are connected to each other.
    pub fn pair() -> io::Result<(Self, Self)> {
        let (one, other) = isolated(net::UnixDatagram::pair)?;
        Ok((Self::new(one)?, Self::new(other)?))
    }

    fn new(socket: net::UnixDatagram) -> io::Result<Self> {
        Socket::new(socket, Self::KIND).map(Self)
    }

    /// Makes the socket at `path` this one's only peer.
    pub fn connect(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.connect_addr(&SocketAddr::from_pathname(path)?)
    }

    /// Sends a datagram to the [peer](Self::connect), and waits if its queue is full.
    pub fn send(&self, datagram: &[u8]) -> io::Result<usize> {
        self.0.fd.write_with(|socket| socket.send(datagram))
    }

    /// Sends a datagram to the socket at `path`, and waits if its queue is full.
    pub fn send_to(&self, datagram: &[u8], path: impl AsRef<Path>) -> io::Result<usize> {
        self.send_to_addr(datagram, &SocketAddr::from_pathname(path)?)
    }

    /// As [`send_to`](Self::send_to), to an address that may be an abstract name.
    pub fn send_to_addr(&self, datagram: &[u8], address: &SocketAddr) -> io::Result<usize> {
        let send = || self.0.std(|socket| socket.send_to_addr(datagram, address));
        if self.0.fd.is_nonblocking() {
            return send();
        }
        // epoll watches the queue of a connected peer only.
        retry_with_pauses(self.0.fd.write_timeout(), send)
    }

    /// Waits for a datagram.
    pub fn recv(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0
            .read_until_shutdown(|socket| socket.recv(buffer), || Ok(0))
    }

    /// Waits for a datagram, and tells who sent it.
    pub fn recv_from(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        let nothing_from_nobody = || Ok((0, SocketAddr::from_pathname("")?));
        self.0
            .read_until_shutdown(|socket| socket.recv_from(buffer), nothing_from_nobody)
    }

    /// Ends receiving, sending or both. Threads that wait to do so return: a receive with zero
    /// bytes, and a send with `BrokenPipe`.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.0.shutdown(how)
    }

    timeouts!();

    forward! {
        /// As [`connect`](Self::connect), to an address that may be an abstract name.
        connect_addr(address: &SocketAddr) -> ();
        /// The address that it is bound to.
        local_addr() -> SocketAddr;
        /// The address of its [peer](Self::connect).
        peer_addr() -> SocketAddr;
    }
}
