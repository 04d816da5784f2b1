//! Waits for descriptors that belong to someone else.
//!
//! Nothing can be remembered of such a descriptor, since its number may name another file by the next
//! wait. So each wait arms it for one level-triggered event, which is one system call, and leaves
//! it in the epoll set. An event disarms it, and the kernel drops it when the file is closed. A wait
//! that ends otherwise leaves it armed, which at worst ends a later wait for that number early.
//!
//! An epoll set has one entry for a descriptor. If a [`Registration`](super::Registration) has
//! *claimed* that, a duplicate is watched instead.

use std::collections::hash_map::Entry;
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use mio::Events;
use mio::event::Event;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::registration::readiness_of;
use super::{Direction, Reactor};
use crate::os;
use crate::scheduler::Urgency;
use crate::thread::record::Record;
use crate::wait_queue::{Ticket, WaitQueue, Wakes};

/// Marks a token whose low half is a descriptor.
const TOKEN: usize = 1 << u32::BITS;

#[derive(Default)]
pub(super) struct OneShots {
    /// Held across the system calls, so that the kernel hears of changes in their order.
    table: Mutex<Table>,
    has_watches: AtomicBool,
}

#[derive(Default)]
struct Table {
    watched: FxHashMap<RawFd, Watched>,
    claimed: FxHashSet<RawFd>,
    /// The epoll set may have entries that `watched` has forgotten.
    was_used: bool,
}

#[derive(Default)]
struct Watched {
    /// By direction.
    waiters: [WaitQueue; 2],
    /// It lasts as long as any [`Watch`], so that no two of those have the same ticket.
    watches: usize,
}

/// A thread's place among those that wait for a descriptor, which it gives up when this is dropped.
pub(crate) struct Watch<'a> {
    one_shots: &'a OneShots,
    fd: RawFd,
    direction: Direction,
    ticket: Ticket,
    _duplicate: Option<OwnedFd>,
}

impl OneShots {
    #[inline]
    pub(super) fn has_watches(&self) -> bool {
        self.has_watches.load(Relaxed)
    }
}

impl Reactor {
    /// Has `thread` woken when `fd` is ready.
    #[inline(never)]
    pub(crate) fn watch_once(
        &self,
        fd: RawFd,
        direction: Direction,
        thread: &'static Record,
    ) -> io::Result<Watch<'_>> {
        let one_shots = &self.one_shots;
        let mut table = one_shots.table.lock();
        let duplicate = table.claimed.contains(&fd).then(|| os::duplicate(fd));
        let duplicate = duplicate.transpose()?;
        let fd = duplicate.as_ref().map_or(fd, AsRawFd::as_raw_fd);
        let mut wanted = table.watched.get(&fd).map_or([false; 2], Watched::wanted);
        wanted[direction as usize] = true;
        match self.arm(libc::EPOLL_CTL_MOD, fd, wanted) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.arm(libc::EPOLL_CTL_ADD, fd, wanted)?;
            }
            outcome => outcome?,
        }
        table.was_used = true;
        one_shots.has_watches.store(true, Relaxed);
        let watched = table.watched.entry(fd).or_default();
        watched.watches += 1;
        Ok(Watch {
            one_shots,
            fd,
            direction,
            ticket: watched.waiters[direction as usize].push(thread, ()),
            _duplicate: duplicate,
        })
    }

    fn arm(&self, operation: libc::c_int, fd: RawFd, [read, write]: [bool; 2]) -> io::Result<()> {
        let bit = |wanted: bool, bit: libc::c_int| if wanted { bit } else { 0 };
        let events = libc::EPOLLONESHOT | bit(read, libc::EPOLLIN) | bit(write, libc::EPOLLOUT);
        let token = TOKEN | fd as u32 as usize;
        os::control_epoll(self.registry.as_raw_fd(), operation, fd, events, token)
    }

    /// Wakes the threads that `events` are for, and arms their descriptors again for the rest.
    pub(super) fn dispatch_one_shots(&self, events: &Events) {
        let is_ours = |event: &&Event| event.token().0 / TOKEN == 1;
        let mut events = events.iter().filter(is_ours).peekable();
        if events.peek().is_none() {
            return;
        }
        let mut wakes = Wakes::new();
        let mut table = self.one_shots.table.lock();
        for event in events {
            let fd = event.token().0 as RawFd;
            let Some(watched) = table.watched.get_mut(&fd) else {
                continue;
            };
            watched.wake(readiness_of(event), &mut wakes);
            let wanted = watched.wanted();
            if wanted != [false; 2] && self.arm(libc::EPOLL_CTL_MOD, fd, wanted).is_err() {
                watched.wake(usize::MAX, &mut wakes);
            }
        }
        drop(table);
        wakes.wake(Urgency::Last);
    }

    /// Lets `register` make the epoll entry of `fd`, and leaves that alone until it is unclaimed.
    pub(super) fn claim(
        &self,
        fd: RawFd,
        register: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let mut wakes = Wakes::new();
        let mut table = self.one_shots.table.lock();
        if table.was_used && !table.claimed.contains(&fd) {
            _ = self.arm(libc::EPOLL_CTL_DEL, fd, [false; 2]);
            if let Some(watched) = table.watched.get_mut(&fd) {
                watched.wake(usize::MAX, &mut wakes);
            }
        }
        register()?;
        table.claimed.insert(fd);
        Ok(())
    }

    pub(super) fn unclaim(&self, fd: RawFd) {
        self.one_shots.table.lock().claimed.remove(&fd);
    }
}

impl Watched {
    fn wanted(&self) -> [bool; 2] {
        self.waiters.each_ref().map(|waiters| !waiters.is_empty())
    }

    /// `readiness` has a bit for each direction.
    fn wake(&mut self, readiness: usize, wakes: &mut Wakes) {
        for (direction, waiters) in self.waiters.iter_mut().enumerate() {
            if readiness & 1 << direction != 0 {
                wakes.add_all(waiters);
            }
        }
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let mut table = self.one_shots.table.lock();
        let Entry::Occupied(mut entry) = table.watched.entry(self.fd) else {
            unreachable!("the entry counts this watch");
        };
        let watched = entry.get_mut();
        watched.waiters[self.direction as usize].remove(self.ticket);
        watched.watches -= 1;
        if watched.watches == 0 {
            entry.remove();
            let has_watches = !table.watched.is_empty();
            self.one_shots.has_watches.store(has_watches, Relaxed);
        }
    }
}
