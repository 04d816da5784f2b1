//! Why a channel call failed.

use std::fmt;

use crate::thread::GaveUp::{Cancelled, TimedOut};
use crate::wait_queue::Withdrawal::{self, Closed, GaveUp};

/// Defines an error for each way in which a call can withdraw. With `<T>`, it holds the message.
macro_rules! error {
    ($(#[$doc:meta])* $name:ident<T> { $($variant:ident($text:literal) = $cause:pat,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, thiserror::Error)]
        pub enum $name<T> {
            $(#[doc = concat!("The message was not sent: ", $text, ".")] #[error($text)] $variant(T),)*
        }

        impl<T> $name<T> {
            /// The message that was not sent.
            pub fn into_inner(self) -> T {
                let ($(Self::$variant(message))|*) = self;
                message
            }

            pub(super) fn new((cause, message): (Withdrawal, T)) -> Self {
                match cause { $($cause => Self::$variant(message),)* }
            }
        }

        /// Leaves the message out, so that `unwrap` works for any type.
        impl<T> fmt::Debug for $name<T> {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(match self { $(Self::$variant(_) => concat!(stringify!($variant), "(..)"),)* })
            }
        }
    };
    ($(#[$doc:meta])* $name:ident { $($variant:ident($text:literal) = $cause:pat,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
        pub enum $name {
            $(#[doc = concat!("Nothing was received: ", $text, ".")] #[error($text)] $variant,)*
        }

        impl $name {
            pub(super) fn new(cause: Withdrawal) -> Self {
                match cause { $($cause => Self::$variant,)* }
            }
        }
    };
}

error! {
    /// The error of [`Sender::send`](super::Sender::send).
    SendError<T> {
        Disconnected("the channel has no receiver") = Closed,
        Cancelled("the thread was cancelled") = GaveUp(_),
    }
}

error! {
    /// The error of [`Sender::try_send`](super::Sender::try_send).
    TrySendError<T> {
        Full("the channel is full") = GaveUp(_),
        Disconnected("the channel has no receiver") = Closed,
    }
}

error! {
    /// The error of [`Sender::send_timeout`](super::Sender::send_timeout).
    SendTimeoutError<T> {
        Timeout("the channel stayed full") = GaveUp(TimedOut),
        Disconnected("the channel has no receiver") = Closed,
        Cancelled("the thread was cancelled") = GaveUp(Cancelled),
    }
}

error! {
    /// The error of [`Receiver::recv`](super::Receiver::recv).
    RecvError {
        Disconnected("the channel is empty and has no sender") = Closed,
        Cancelled("the thread was cancelled") = GaveUp(_),
    }
}

error! {
    /// The error of [`Receiver::try_recv`](super::Receiver::try_recv).
    TryRecvError {
        Empty("the channel is empty") = GaveUp(_),
        Disconnected("the channel is empty and has no sender") = Closed,
    }
}

error! {
    /// The error of [`Receiver::recv_timeout`](super::Receiver::recv_timeout).
    RecvTimeoutError {
        Timeout("the channel stayed empty") = GaveUp(TimedOut),
        Disconnected("the channel is empty and has no sender") = Closed,
        Cancelled("the thread was cancelled") = GaveUp(Cancelled),
    }
}

/// The error of [`Select::try_select`](super::Select::try_select).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no operation is ready")]
pub struct TrySelectError;

/// The error of [`Select::select_timeout`](super::Select::select_timeout).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no operation became ready in time")]
pub struct SelectTimeoutError;
