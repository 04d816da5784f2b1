//! A place outside the channel's lock for one message, which a woken receiver takes with no atomic
//! step. While it is full, other receivers are served through the buffer.

use crate::facade::UnsafeCell;
use crate::facade::atomic::AtomicU64;
use crate::facade::atomic::Ordering::{Acquire, Release};
use crate::wait_queue::Ticket;

const NOBODY: u64 = 0;

pub(super) struct Handoff<T> {
    /// The ticket of the receiver that owns `message`. With none, the lock's holder owns it.
    addressee: AtomicU64,
    message: UnsafeCell<Option<T>>,
}

// SAFETY: one thread at a time owns the message, and `addressee` releases it to the next.
unsafe impl<T: Send> Sync for Handoff<T> {}

impl<T> Handoff<T> {
    pub(super) fn new() -> Self {
        Self {
            addressee: AtomicU64::new(NOBODY),
            message: UnsafeCell::default(),
        }
    }

    /// Gives the message back if the last has not been taken.
    ///
    /// # Safety
    ///
    /// The caller holds the channel's lock.
    #[inline(always)]
    pub(super) unsafe fn put(&self, addressee: Ticket, message: T) -> Result<(), T> {
        if self.addressee.load(Acquire) != NOBODY {
            return Err(message);
        }
        // SAFETY: it has no addressee, and holds `None`.
        self.message
            .with_mut(|place| unsafe { place.write(Some(message)) });
        self.addressee.store(addressee.number(), Release);
        Ok(())
    }

    /// # Safety
    ///
    /// `ticket` is the caller's own, from the channel's queue of receivers.
    #[inline(always)]
    pub(super) unsafe fn take(&self, ticket: Ticket) -> Option<T> {
        if self.addressee.load(Acquire) != ticket.number() {
            return None;
        }
        // SAFETY: the caller is the addressee.
        let message = self.message.with_mut(|place| unsafe { (*place).take() });
        self.addressee.store(NOBODY, Release);
        message
    }
}
