//! Channels with many senders and many receivers, as in crossbeam-channel.
//!
//! They park the virtual thread and not its carrier, and work from OS threads too. In a
//! [cancelled](crate::Thread::cancel) thread each call that could wait fails, and gives any message
//! back. The `try_` calls go on working.
//!
//! ```
//! let (sender, receiver) = pirn::channel::bounded(4);
//! pirn::spawn(move || (1..=100).try_for_each(|n| sender.send(n)));
//! assert_eq!(receiver.iter().sum::<u32>(), 5050);
//! ```

mod errors;
mod handoff;
mod macros;
mod select;
mod shared;
mod state;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::time::{Duration, Instant};
use std::{fmt, iter, mem};

pub use errors::{
    RecvError, RecvTimeoutError, SelectTimeoutError, SendError, SendTimeoutError, TryRecvError,
    TrySelectError, TrySendError,
};
use handoff::Handoff;
pub use select::{Select, SelectedOperation};
use shared::{Channel, Terms, begin};
use state::State;

#[doc(inline)]
pub use crate::__select as select;
use crate::explore;
use crate::facade::Lock;
use crate::thread::Limit;
use crate::wait_queue::{Wakes, Withdrawal};

const UNBOUNDED: usize = usize::MAX;

/// A channel that holds up to `capacity` messages. With none, a send waits for a receive.
pub fn bounded<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let channel = Arc::new(Channel {
        state: Lock::new(State::new(capacity)),
        handoff: Handoff::new(),
        senders: AtomicUsize::new(1),
        receivers: AtomicUsize::new(1),
    });
    (Sender(Arc::clone(&channel)), Receiver(channel))
}

/// A channel on which a send never waits.
pub fn unbounded<T>() -> (Sender<T>, Receiver<T>) {
    bounded(UNBOUNDED)
}

/// A receiver that never has a message and never disconnects, to switch off an arm of a [`select!`].
pub fn never<T>() -> Receiver<T> {
    let (sender, receiver) = bounded(0);
    sender.0.senders.fetch_add(1, Relaxed);
    receiver
}

/// The sending end of a channel. When the last one is dropped, receivers get what is left and then
/// an error.
pub struct Sender<T>(Arc<Channel<T>>);

/// The receiving end of a channel. Each message goes to one receiver. When the last one is dropped,
/// so are the messages, and sends fail.
pub struct Receiver<T>(Arc<Channel<T>>);

impl<T> Sender<T> {
    /// Sends `message`, and waits for room if there is none.
    ///
    /// # Errors
    ///
    /// If there is no receiver, or the thread is cancelled. The message comes back.
    #[inline]
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        self.send_on(message, || Some(Limit::CANCELLABLE))
            .map_err(SendError::new)
    }

    /// Sends `message` if that needs no wait.
    ///
    /// # Errors
    ///
    /// If there is no room, or no receiver.
    #[inline]
    pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        explore::step("tries to send");
        self.0.send(message, || None).map_err(TrySendError::new)
    }

    /// Sends as [`send`](Self::send) does, but waits no longer than `timeout`.
    ///
    /// # Errors
    ///
    /// As for `send`, or if the time runs out.
    #[inline]
    pub fn send_timeout(&self, message: T, timeout: Duration) -> Result<(), SendTimeoutError<T>> {
        self.send_on(message, || Some(Limit::CANCELLABLE.within(timeout)))
            .map_err(SendTimeoutError::new)
    }

    /// Sends as [`send`](Self::send) does, but does not wait beyond `deadline`.
    ///
    /// # Errors
    ///
    /// As for `send`, or if the time runs out.
    pub fn send_deadline(&self, message: T, deadline: Instant) -> Result<(), SendTimeoutError<T>> {
        self.send_on(message, || Some(Limit::CANCELLABLE.until(deadline)))
            .map_err(SendTimeoutError::new)
    }

    #[inline(always)]
    fn send_on(&self, message: T, terms: impl Terms) -> Result<(), (Withdrawal, T)> {
        match begin("sends") {
            Ok(()) => self.0.send(message, terms),
            Err(cause) => Err((cause, message)),
        }
    }
}

impl<T> Receiver<T> {
    /// Takes the oldest message, and waits for one if there is none.
    ///
    /// # Errors
    ///
    /// If the channel is empty and has no sender, or the thread is cancelled.
    #[inline]
    pub fn recv(&self) -> Result<T, RecvError> {
        self.receive_on(|| Some(Limit::CANCELLABLE))
            .map_err(RecvError::new)
    }

    /// Takes the oldest message if there is one.
    ///
    /// # Errors
    ///
    /// If the channel is empty.
    #[inline]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        explore::step("tries to receive");
        self.0.receive(|| None).map_err(TryRecvError::new)
    }

    /// Receives as [`recv`](Self::recv) does, but waits no longer than `timeout`.
    ///
    /// # Errors
    ///
    /// As for `recv`, or if the time runs out.
    #[inline]
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, RecvTimeoutError> {
        self.receive_on(|| Some(Limit::CANCELLABLE.within(timeout)))
            .map_err(RecvTimeoutError::new)
    }

    /// Receives as [`recv`](Self::recv) does, but does not wait beyond `deadline`.
    ///
    /// # Errors
    ///
    /// As for `recv`, or if the time runs out.
    pub fn recv_deadline(&self, deadline: Instant) -> Result<T, RecvTimeoutError> {
        self.receive_on(|| Some(Limit::CANCELLABLE.until(deadline)))
            .map_err(RecvTimeoutError::new)
    }

    /// The messages, until the channel is disconnected or the thread is cancelled.
    pub fn iter(&self) -> Iter<&Self> {
        Iter(self)
    }

    /// The messages, until there is none to take at once.
    pub fn try_iter(&self) -> impl Iterator<Item = T> {
        iter::from_fn(|| self.try_recv().ok())
    }

    #[inline(always)]
    fn receive_on(&self, terms: impl Terms) -> Result<T, Withdrawal> {
        begin("receives")?;
        self.0.receive(terms)
    }
}

/// Waits for each message of an owned or a borrowed [`Receiver`] in turn.
#[derive(Debug)]
pub struct Iter<Source>(Source);

macro_rules! iterate {
    ($($source:ty),*) => {$(
        impl<T> Iterator for Iter<$source> {
            type Item = T;

            #[inline]
            fn next(&mut self) -> Option<T> {
                self.0.recv().ok()
            }
        }

        impl<T> IntoIterator for $source {
            type Item = T;
            type IntoIter = Iter<Self>;

            fn into_iter(self) -> Iter<Self> {
                Iter(self)
            }
        }
    )*};
}

iterate!(Receiver<T>, &Receiver<T>);

/// What both ends have in common. `$count` counts the ends of this kind.
macro_rules! channel_end {
    ($end:ident, $count:ident, discards: $discards:literal) => {
        impl<T> $end<T> {
            /// How many messages are waiting to be received.
            pub fn len(&self) -> usize {
                explore::step("looks at a channel");
                self.0.state.lock().unclaimed()
            }

            /// Whether no message is waiting. A channel of no capacity is always empty.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// Whether there is no room. A channel of no capacity is always full.
            pub fn is_full(&self) -> bool {
                explore::step("looks at a channel");
                !self.0.state.lock().has_room()
            }

            /// How many messages the channel holds at most, if it is bounded.
            pub fn capacity(&self) -> Option<usize> {
                Some(self.0.state.lock().capacity).filter(|&capacity| capacity != UNBOUNDED)
            }

            /// Whether `other` is an end of the same channel.
            pub fn same_channel(&self, other: &Self) -> bool {
                Arc::ptr_eq(&self.0, &other.0)
            }
        }

        impl<T> Clone for $end<T> {
            fn clone(&self) -> Self {
                self.0.$count.fetch_add(1, Relaxed);
                Self(Arc::clone(&self.0))
            }
        }

        impl<T> Drop for $end<T> {
            fn drop(&mut self) {
                if self.0.$count.fetch_sub(1, AcqRel) == 1 {
                    explore::step("disconnects a channel");
                    // Declared first, so dropped after the wakes and the unlock.
                    let _discarded;
                    let mut wakes = Wakes::new();
                    let mut state = self.0.state.lock();
                    state.disconnect(&mut wakes);
                    _discarded = $discards.then(|| mem::take(&mut state.buffer));
                }
            }
        }

        impl<T> fmt::Debug for $end<T> {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter
                    .debug_struct(stringify!($end))
                    .finish_non_exhaustive()
            }
        }

        // No user code runs while the channel is half changed.
        impl<T> std::panic::UnwindSafe for $end<T> {}
        impl<T> std::panic::RefUnwindSafe for $end<T> {}
    };
}

channel_end!(Sender, senders, discards: false);
channel_end!(Receiver, receivers, discards: true);
