//! One descriptor: what it is known to be ready for, and who waits for it.
//!
//! Events are edge-triggered. A direction counts as ready until a system call shows otherwise. Each
//! event also advances a count, and readiness is cleared only if that has not moved since before the
//! call, so an edge that comes during the call is not lost.

use std::io::{self, ErrorKind};
use std::os::fd::RawFd;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use mio::Token;
use mio::event::Event;

use super::Reactor;
use crate::facade::Lock;
use crate::scheduler::{Carrier, Urgency};
use crate::thread::state::WaitReason;
use crate::thread::{GaveUp, Limit, checkpoint};
use crate::wait_queue::{WaitQueue, Waiting, Wakes};

const READABLE: usize = 1 << Direction::Read as usize;
const WRITABLE: usize = 1 << Direction::Write as usize;
/// The peer has closed, or there is an error. No further edge need come after a short transfer.
const ENDING: usize = 1 << 2;
const EDGE: usize = 1 << 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Read,
    Write,
}

pub(super) fn readiness_of(event: &Event) -> usize {
    if event.is_error() || event.is_read_closed() || event.is_write_closed() {
        return READABLE | WRITABLE | ENDING;
    }
    let bit = |set: bool, bit: usize| if set { bit } else { 0 };
    bit(event.is_readable(), READABLE) | bit(event.is_writable(), WRITABLE)
}

pub(super) struct Source {
    fd: RawFd,
    readiness: AtomicUsize,
    state: Lock<State>,
}

#[derive(Default)]
struct State {
    /// By direction.
    waiters: [WaitQueue; 2],
    home: Option<(Arc<Reactor>, Token)>,
}

impl Source {
    /// Records an event, and wakes those that wait for it.
    pub(super) fn became(&self, readiness: usize) {
        _ = self.readiness.fetch_update(AcqRel, Acquire, |old| {
            Some(old.wrapping_add(EDGE) | readiness)
        });
        let mut wakes = Wakes::new();
        for (direction, waiters) in self.state.lock().waiters.iter_mut().enumerate() {
            if readiness & 1 << direction != 0 {
                wakes.add_all(waiters);
            }
        }
        wakes.wake(Urgency::Last);
    }

    /// Leaves `reactor` if it is there, and makes the waiters find another.
    pub(super) fn leave(&self, reactor: &Arc<Reactor>) {
        let mut state = self.state.lock();
        if let Some((home, token)) = state.home.take_if(|(home, _)| Arc::ptr_eq(home, reactor)) {
            home.remove(token, self.fd);
        }
        drop(state);
        self.became(READABLE | WRITABLE);
    }
}

/// The means to wait for a descriptor. Any number of threads may, at once.
pub(crate) struct Registration(Arc<Source>);

impl Registration {
    /// # Safety
    ///
    /// `fd` stays open until the registration is dropped. It should be non-blocking.
    pub(crate) unsafe fn new(fd: RawFd) -> Self {
        Self(Arc::new(Source {
            fd,
            readiness: AtomicUsize::new(READABLE | WRITABLE),
            state: Lock::default(),
        }))
    }

    /// Calls `operation` until it does not fail with `WouldBlock` or `Interrupted`, and parks in
    /// between.
    #[inline]
    pub(crate) fn retry<T>(
        &self,
        direction: Direction,
        limit: Limit,
        operation: impl FnMut() -> io::Result<T>,
    ) -> io::Result<T> {
        self.retry_until_drained(direction, limit, operation, |_| false)
    }

    /// As [`retry`](Self::retry), for a transfer of `wanted` bytes on a TCP stream. A short one shows
    /// that the kernel has no more data or room, which spares the next a system call.
    #[inline]
    pub(crate) fn retry_stream(
        &self,
        direction: Direction,
        limit: Limit,
        wanted: usize,
        operation: impl FnMut() -> io::Result<usize>,
    ) -> io::Result<usize> {
        self.retry_until_drained(direction, limit, operation, |moved| {
            (1..wanted).contains(moved)
        })
    }

    /// Makes every waiter try its operation again.
    pub(crate) fn wake_all(&self) {
        self.0.became(READABLE | WRITABLE);
    }

    #[inline]
    fn retry_until_drained<T>(
        &self,
        direction: Direction,
        limit: Limit,
        mut operation: impl FnMut() -> io::Result<T>,
        drains: impl Fn(&T) -> bool,
    ) -> io::Result<T> {
        let reason = if direction == Direction::Read {
            WaitReason::Read
        } else {
            WaitReason::Write
        };
        let waiting = Waiting::new(checkpoint("uses a descriptor"), reason, &self.0.fd, limit);
        waiting.check_cancelled()?;
        let (readiness, bit) = (&self.0.readiness, 1 << direction as usize);
        let mut timed_out = false;
        loop {
            let before = readiness.load(Acquire);
            let clear = || {
                let same_edge = |now: usize| (now / EDGE == before / EDGE).then_some(now & !bit);
                _ = readiness.fetch_update(AcqRel, Acquire, same_edge);
            };
            // At the deadline it is tried once more, since an event may not have been polled yet.
            if before & bit != 0 || timed_out {
                match operation() {
                    Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                    Err(error) if error.kind() == ErrorKind::WouldBlock => clear(),
                    outcome => {
                        if before & ENDING == 0 && outcome.as_ref().is_ok_and(&drains) {
                            clear();
                        }
                        return outcome;
                    }
                }
            }
            if timed_out {
                return Err(GaveUp::TimedOut.into());
            }
            timed_out = self.wait(direction, &waiting)?;
        }
    }

    /// Returns whether the time ran out.
    fn wait(&self, direction: Direction, waiting: &Waiting) -> io::Result<bool> {
        let source = &self.0;
        let mut state = source.state.lock();
        if source.readiness.load(Acquire) & 1 << direction as usize != 0 {
            return Ok(false);
        }
        Carrier::with_current(|carrier| {
            match carrier.filter(|carrier| carrier.unmountable().is_some()) {
                Some(carrier) => self.join(&mut state, carrier.post().reactor()?),
                None => self.join(&mut state, &Reactor::fallback()?),
            }
        })?;
        match waiting
            .queue_in(
                &source.state,
                state,
                |state| &mut state.waiters[direction as usize],
                (),
            )
            .1
        {
            Ok(()) => Ok(false),
            Err(GaveUp::TimedOut) => Ok(true),
            Err(cancelled) => Err(cancelled.into()),
        }
    }

    /// Moves to `reactor`, unless others are waiting where it is. Joining reports what is ready.
    fn join(&self, state: &mut State, reactor: &Arc<Reactor>) -> io::Result<()> {
        let is_shared = state.waiters.iter().any(|waiters| !waiters.is_empty());
        if state
            .home
            .as_ref()
            .is_some_and(|(home, _)| is_shared || Arc::ptr_eq(home, reactor))
        {
            return Ok(());
        }
        let token = reactor.add(&self.0, self.0.fd)?;
        if let Some((old, token)) = state.home.replace((Arc::clone(reactor), token)) {
            old.remove(token, self.0.fd);
        }
        Ok(())
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // Under the lock, so that a reactor which is closing is done with the descriptor too.
        if let Some((home, token)) = self.0.state.lock().home.take() {
            home.remove(token, self.0.fd);
        }
    }
}
