//! What every kind of socket has in common.

use std::io::{self, ErrorKind};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

use socket2::{SockAddr, SockRef};

use super::Fd;
use super::sys::{self, Kind, isolated};
use crate::{Cancelled, is_cancelled, sleep_cancellable};

const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// One of std's sockets. Its clones share this, so that they share timeouts as std's do.
pub(super) struct Socket<T> {
    pub(super) fd: Fd<T>,
    /// The kernel tells only a *blocking* Unix listener or datagram socket of its own shutdown.
    reading_is_shut_down: AtomicBool,
}

impl<T: AsFd> Socket<T> {
    pub(super) fn new(inner: T, kind: Kind) -> io::Result<Arc<Self>> {
        sys::set_nonblocking(inner.as_fd(), true)?;
        Ok(Self::from_nonblocking(inner, kind))
    }

    pub(super) fn from_nonblocking(inner: T, kind: Kind) -> Arc<Self> {
        Arc::new(Self {
            fd: Fd::from_nonblocking(inner, kind),
            reading_is_shut_down: AtomicBool::new(false),
        })
    }

    pub(super) fn from_std(inner: T, kind: Kind) -> io::Result<Arc<Self>> {
        let socket = Self::new(inner, kind)?;
        let (read, write) = (
            socket.raw(|raw| raw.read_timeout())?,
            socket.raw(|raw| raw.write_timeout())?,
        );
        socket.fd.set_read_timeout(read)?;
        socket.fd.set_write_timeout(write)?;
        Ok(socket)
    }

    pub(super) fn into_std(self: Arc<Self>) -> io::Result<T> {
        let message = "the socket has clones, which would block their carriers if it blocked";
        let socket = Arc::into_inner(self)
            .ok_or_else(|| io::Error::new(ErrorKind::ResourceBusy, message))?;
        // socket2 would round less than a microsecond down to no timeout at all.
        let rounded = |timeout: Option<Duration>| Some(timeout?.max(Duration::from_micros(1)));
        socket.raw(|raw| raw.set_read_timeout(rounded(socket.fd.read_timeout())))?;
        socket.raw(|raw| raw.set_write_timeout(rounded(socket.fd.write_timeout())))?;
        socket.fd.into_inner()
    }

    /// Makes a call that never waits.
    pub(super) fn std<R>(&self, call: impl FnOnce(&T) -> R) -> R {
        isolated(|| call(self.fd.get_ref()))
    }

    /// Makes a call that never waits, and that std lacks.
    pub(super) fn raw<R>(&self, call: impl FnOnce(SockRef<'_>) -> R) -> R {
        self.std(|inner| call(SockRef::from(inner)))
    }

    pub(super) fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.raw(|raw| raw.shutdown(how))?;
        if how != Shutdown::Write {
            self.reading_is_shut_down.store(true, Release);
        }
        self.fd.wake_all();
        Ok(())
    }

    /// Reads as [`Fd::read_with`] does, but gives `ended()` rather than wait after a shutdown.
    pub(super) fn read_until_shutdown<R>(
        &self,
        mut operation: impl FnMut(&T) -> io::Result<R>,
        ended: impl Fn() -> io::Result<R>,
    ) -> io::Result<R> {
        self.fd.read_with(|inner| match operation(inner) {
            Err(error) if would_block(&error) && self.reading_is_shut_down.load(Acquire) => ended(),
            outcome => outcome,
        })
    }

    /// The next connection, which is non-blocking.
    pub(super) fn accept<S: From<OwnedFd>>(&self) -> io::Result<(S, SockAddr)> {
        let (stream, peer) = self.read_until_shutdown(
            |listener| SockRef::from(listener).accept4(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK),
            // What the kernel says of a TCP listener.
            || Err(io::Error::from_raw_os_error(libc::EINVAL)),
        )?;
        Ok((OwnedFd::from(stream).into(), peer))
    }
}

/// Repeats `operation` while it would block, for the few waits whose end epoll does not report.
pub(super) fn retry_with_pauses<R>(
    timeout: Option<Duration>,
    mut operation: impl FnMut() -> io::Result<R>,
) -> io::Result<R> {
    check_cancelled()?;
    crate::poll();
    let (start, mut pause) = (Instant::now(), FIRST_PAUSE);
    loop {
        match isolated(&mut operation) {
            Err(error) if would_block(&error) => {}
            outcome => return outcome,
        }
        let left = timeout.map_or(pause, |timeout| timeout.saturating_sub(start.elapsed()));
        if left.is_zero() {
            return Err(ErrorKind::TimedOut.into());
        }
        sleep_cancellable(pause.min(left))?;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

pub(super) fn check_cancelled() -> Result<(), Cancelled> {
    if is_cancelled() {
        Err(Cancelled)
    } else {
        Ok(())
    }
}

fn would_block(error: &io::Error) -> bool {
    error.kind() == ErrorKind::WouldBlock
}
