//! Parking for a VM whose class library makes its own system calls, and ends a wait by unparking.

use std::io;
use std::os::fd::RawFd;
use std::sync::Arc;
use std::time::Duration;

use crate::Thread;
use crate::reactor::{Direction, Reactor};
use crate::scheduler::{Carrier, Urgency};
use crate::thread::state::{Token, Wait, WaitReason};
use crate::thread::{Limit, current_record, wait_within};

/// What a descriptor can be ready for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Readiness {
    /// To be read, or to accept a connection.
    Read,
    /// To be written, as it is once it has connected.
    Write,
}

/// As [`Thread::unpark`], but it never unmounts the caller, not even one that has been suspended.
#[inline]
pub fn unpark(thread: &Thread) {
    thread.wake(Token::Permit, Urgency::Next);
}

/// Waits as [`park_timeout`](crate::park_timeout) does, or with no timeout as [`park`](crate::park),
/// but also until `fd` is ready, has an error or is hung up. Like those, it may return for no reason.
///
/// It does not wait for a descriptor that is ready already, as a regular file always is. Any number
/// of threads may wait for one descriptor. Closing it wakes none of them, so unpark them: it may be
/// closed from then on, and its number reused.
///
/// # Errors
///
/// If `fd` is not open, or the kernel will watch no more descriptors.
pub fn park_until_ready(
    fd: RawFd,
    interest: Readiness,
    timeout: Option<Duration>,
) -> io::Result<()> {
    const REASON: WaitReason = WaitReason::Readiness;
    let (caller, limit) = (current_record(), Limit::NONE.within_opt(timeout));
    let direction = match interest {
        Readiness::Read => Direction::Read,
        Readiness::Write => Direction::Write,
    };
    let reactor = Carrier::with_current(|carrier| {
        match carrier.filter(|carrier| carrier.unmountable().is_some()) {
            Some(carrier) => carrier.post().reactor().map(Arc::clone),
            None => Reactor::fallback(),
        }
    })?;
    let watch = match reactor.watch_once(fd, direction, caller) {
        Ok(watch) => watch,
        // It may have been closed because we were unparked.
        Err(_) if caller.state.take_token(Wait::new(REASON, false)) => return Ok(()),
        // epoll refuses what never has to be waited for.
        Err(error) if error.raw_os_error() == Some(libc::EPERM) => return Ok(()),
        Err(error) => return Err(error),
    };
    _ = wait_within(caller, REASON, fd as usize, limit);
    drop(watch);
    Ok(())
}
