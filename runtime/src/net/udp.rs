//! UDP.

use std::io;
use std::net::{self, Ipv4Addr, Ipv6Addr, SocketAddr};

use super::address::{ToSocketAddrs, first_that_works, no_address};
use super::socket::Socket;
use super::sys::{Kind, isolated};

socket! {
    /// A UDP socket, as [`std::net::UdpSocket`].
    ///
    /// The part of a datagram that does not fit in the receiver's buffer is lost.
    UdpSocket wraps net::UdpSocket, Kind::Socket
}

impl UdpSocket {
    /// Binds to the first of `addresses` that is free. Port 0 asks for any free port.
    pub fn bind(addresses: impl ToSocketAddrs) -> io::Result<Self> {
        let bind = |address| isolated(|| net::UdpSocket::bind(address));
        Socket::new(first_that_works(addresses, bind)?, Self::KIND).map(Self)
    }

    /// Makes the first of `addresses` that can be reached the socket's only peer.
    pub fn connect(&self, addresses: impl ToSocketAddrs) -> io::Result<()> {
        first_that_works(addresses, |peer| self.0.std(|socket| socket.connect(peer)))
    }

    /// Sends a datagram to the [peer](Self::connect).
    pub fn send(&self, datagram: &[u8]) -> io::Result<usize> {
        self.0.fd.write_with(|socket| socket.send(datagram))
    }

    /// Sends a datagram to the first of `addresses`.
    pub fn send_to(&self, datagram: &[u8], addresses: impl ToSocketAddrs) -> io::Result<usize> {
        let to = addresses.to_socket_addrs()?.next().ok_or_else(no_address)?;
        self.0.fd.write_with(|socket| socket.send_to(datagram, to))
    }

    /// Waits for a datagram.
    pub fn recv(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.fd.read_with(|socket| socket.recv(buffer))
    }

    /// Waits for a datagram, and tells who sent it.
    pub fn recv_from(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.0.fd.read_with(|socket| socket.recv_from(buffer))
    }

    /// As [`recv`](Self::recv), but leaves the datagram to be received again.
    pub fn peek(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.fd.read_with(|socket| socket.peek(buffer))
    }

    /// As [`recv_from`](Self::recv_from), but leaves the datagram to be received again.
    pub fn peek_from(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.0.fd.read_with(|socket| socket.peek_from(buffer))
    }

    timeouts!();

    forward! {
        /// The address that it is bound to.
        local_addr() -> SocketAddr;
        /// The address of its [peer](Self::connect).
        peer_addr() -> SocketAddr;
        /// Whether it may send to a broadcast address (`SO_BROADCAST`).
        broadcast() -> bool;
        /// Sets [`broadcast`](Self::broadcast).
        set_broadcast(broadcast: bool) -> ();
        /// The time to live of its packets (`IP_TTL`).
        ttl() -> u32;
        /// Sets [`ttl`](Self::ttl).
        set_ttl(ttl: u32) -> ();
        /// Whether its IPv4 multicasts reach this host too (`IP_MULTICAST_LOOP`).
        multicast_loop_v4() -> bool;
        /// Sets [`multicast_loop_v4`](Self::multicast_loop_v4).
        set_multicast_loop_v4(looped: bool) -> ();
        /// Whether its IPv6 multicasts reach this host too (`IPV6_MULTICAST_LOOP`).
        multicast_loop_v6() -> bool;
        /// Sets [`multicast_loop_v6`](Self::multicast_loop_v6).
        set_multicast_loop_v6(looped: bool) -> ();
        /// The time to live of its IPv4 multicasts (`IP_MULTICAST_TTL`).
        multicast_ttl_v4() -> u32;
        /// Sets [`multicast_ttl_v4`](Self::multicast_ttl_v4).
        set_multicast_ttl_v4(ttl: u32) -> ();
        /// Joins an IPv4 multicast group on the interface with the given address.
        join_multicast_v4(group: &Ipv4Addr, interface: &Ipv4Addr) -> ();
        /// Undoes [`join_multicast_v4`](Self::join_multicast_v4).
        leave_multicast_v4(group: &Ipv4Addr, interface: &Ipv4Addr) -> ();
        /// Joins an IPv6 multicast group on the interface with the given index.
        join_multicast_v6(group: &Ipv6Addr, interface: u32) -> ();
        /// Undoes [`join_multicast_v6`](Self::join_multicast_v6).
        leave_multicast_v6(group: &Ipv6Addr, interface: u32) -> ();
    }
}
