//! Sockets whose calls park the virtual thread and not its carrier.
//!
//! The types are those of [`std::net`] and [`std::os::unix::net`], and work on OS threads too.
//! [`Fd`] does the same for any other descriptor, such as a pipe.
//!
//! ```
//! use std::io::{self, Read, Write};
//!
//! use pirn::net::{Shutdown, TcpListener, TcpStream};
//!
//! let listener = TcpListener::bind("127.0.0.1:0")?;
//! let mut client = TcpStream::connect(listener.local_addr()?)?;
//! let server = pirn::spawn(move || {
//!     let (stream, _) = listener.accept()?;
//!     io::copy(&mut &stream, &mut &stream)
//! });
//!
//! client.write_all(b"echo")?;
//! client.shutdown(Shutdown::Write)?;
//! let mut reply = String::new();
//! client.read_to_string(&mut reply)?;
//! assert_eq!(reply, "echo");
//! assert_eq!(server.join().unwrap()?, 4);
//! # Ok::<(), io::Error>(())
//! ```
//!
//! # Differences from std
//!
//! - In a cancelled thread, each call that could wait fails with an error for which
//!   [`Cancelled::is`](crate::Cancelled::is) holds, and transfers nothing. The socket stays usable.
//! - A timeout is always reported as [`TimedOut`](std::io::ErrorKind::TimedOut).
//! - A listener has the largest backlog that the system allows, and can be shut down.
//! - `try_clone` shares the descriptor, and so never fails.
//!
//! A socket belongs to no runtime. It may move between runtimes and outlive them, and any number of
//! threads may wait on it at once. No socket raises `SIGPIPE`.

#[macro_use]
mod macros;

mod address;
mod fd;
mod socket;
mod sys;
mod tcp;
mod udp;
mod unix;

#[doc(no_inline)]
pub use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, SocketAddrV4, SocketAddrV6};

pub use address::ToSocketAddrs;
pub use fd::Fd;
pub use tcp::{TcpListener, TcpStream};
pub use udp::UdpSocket;
pub use unix::{UnixDatagram, UnixListener, UnixStream};
