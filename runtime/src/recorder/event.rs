//! What can be recorded.

use std::time::Duration;

use crate::Thread;

macro_rules! events {
    ($(
        $(#[$doc:meta])*
        $event:ident = $name:literal $({ $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })?,
    )*) => {
        /// An event's own fields. The recorder adds the thread, the time and the stack.
        ///
        /// A class is given by its name, with `/` or `.` between packages.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum Event {
            $($(#[$doc])* $event $({ $($(#[$field_doc])* $field: $type,)* })?,)*
        }

        /// A kind of [`Event`], which [`Options`](super::Options) turn on and off.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum EventKind {
            $($(#[$doc])* $event,)*
        }

        impl Event {
            /// Which kind it is.
            pub fn kind(&self) -> EventKind {
                match self {
                    $(Self::$event { .. } => EventKind::$event,)*
                }
            }
        }

        impl EventKind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$event,)*];

            /// Its name in a file, such as `jdk.ThreadPark`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$event => $name,)*
                }
            }
        }
    };
}

pub(super) const KINDS: usize = EventKind::ALL.len();

events! {
    /// A virtual thread has begun to run.
    VirtualThreadStart = "jdk.VirtualThreadStart",
    /// A virtual thread has ended.
    VirtualThreadEnd = "jdk.VirtualThreadEnd",
    /// A wait blocked the carrier. [`Timer::commit`](super::Timer::commit) adds this by itself.
    VirtualThreadPinned = "jdk.VirtualThreadPinned" {
        /// The kind of wait.
        operation: &'static str,
        /// The carrier that was blocked.
        carrier: Option<Thread>,
    },
    /// A park, or a wait for a lock, a channel or a thread.
    ThreadPark = "jdk.ThreadPark" {
        /// The class of what it waited for.
        class: Option<String>,
        /// The longest that it was to wait.
        timeout: Option<Duration>,
        /// Its deadline, as the time since the Unix epoch.
        until: Option<Duration>,
        /// The address of what it waited for, or zero.
        address: usize,
    },
    /// A sleep.
    ThreadSleep = "jdk.ThreadSleep" {
        /// The time that was asked for.
        time: Duration,
    },
    /// A wait to own a monitor.
    MonitorEnter = "jdk.JavaMonitorEnter" {
        /// The lock's class.
        class: Option<String>,
        /// Who had the monitor when the wait began.
        previous_owner: Option<Thread>,
        /// Tells monitors apart.
        address: usize,
    },
    /// A wait for a notification.
    MonitorWait = "jdk.JavaMonitorWait" {
        /// The lock's class.
        class: Option<String>,
        /// Who ended the wait.
        notifier: Option<Thread>,
        /// The longest that it was to wait.
        timeout: Option<Duration>,
        /// Whether it waited that long.
        timed_out: bool,
        /// Tells monitors apart.
        address: usize,
    },
    /// The stack of a thread that was running.
    ExecutionSample = "jdk.ExecutionSample",
    /// A collection, for all of which the world was stopped.
    GarbageCollection = "jdk.GarbageCollection" {
        /// Its number.
        id: u32,
        /// The collector's name.
        name: &'static str,
        /// Why it ran.
        cause: &'static str,
    },
    /// The time that [`World::stop`](crate::vm::World::stop) took to stop every guest.
    SafepointBegin = "jdk.SafepointBegin" {
        /// [`Safepoint::id`](crate::vm::Safepoint::id).
        safepoint_id: u64,
        /// How many guests there were.
        threads: usize,
    },
    /// The life of a [`Safepoint`](crate::vm::Safepoint).
    ExecuteVmOperation = "jdk.ExecuteVMOperation" {
        /// The name given to [`World::stop`](crate::vm::World::stop).
        operation: &'static str,
        /// Who asked for it.
        caller: Thread,
        /// [`Safepoint::id`](crate::vm::Safepoint::id).
        safepoint_id: u64,
    },
    /// A lock's bias was taken from another thread.
    BiasedLockRevocation = "jdk.BiasedLockRevocation" {
        /// The lock's class.
        lock_class: String,
        /// The safepoint in which it was done.
        safepoint_id: u64,
        /// Whose the bias was. It may have ended.
        previous_owner: Option<Thread>,
    },
    /// A thread gave up its own bias.
    BiasedLockSelfRevocation = "jdk.BiasedLockSelfRevocation" {
        /// The lock's class.
        lock_class: String,
    },
    /// Every bias of a class's locks was revoked.
    BiasedLockClassRevocation = "jdk.BiasedLockClassRevocation" {
        /// The class.
        revoked_class: String,
        /// Whether its locks are never to be biased again.
        disable_biasing: bool,
        /// The safepoint in which it was done.
        safepoint_id: u64,
    },
    /// A virtual thread's time on a carrier, from its mount to its unmount.
    Run = "pirn.Run" {
        /// The carrier.
        carrier: Thread,
    },
    /// A virtual thread that waited was made ready.
    Wake = "pirn.Wake" {
        /// That thread.
        woken: Thread,
        /// The OS thread on which it was done.
        from: Thread,
    },
}

impl EventKind {
    pub(super) const fn bit(self) -> u32 {
        1 << self as u32
    }

    pub(super) fn has_stack(self) -> bool {
        self.blocking_operation().is_some()
            || matches!(
                self,
                Self::VirtualThreadStart
                    | Self::VirtualThreadPinned
                    | Self::ExecutionSample
                    | Self::BiasedLockRevocation
                    | Self::BiasedLockSelfRevocation
                    | Self::BiasedLockClassRevocation
            )
    }

    pub(super) fn has_duration(self) -> bool {
        !matches!(
            self,
            Self::VirtualThreadStart | Self::VirtualThreadEnd | Self::ExecutionSample | Self::Wake
        )
    }

    /// What a pinned thread was doing, if this kind is a wait.
    pub(super) fn blocking_operation(self) -> Option<&'static str> {
        match self {
            Self::ThreadPark => Some("park"),
            Self::ThreadSleep => Some("sleep"),
            Self::MonitorEnter => Some("Contended monitor enter"),
            Self::MonitorWait => Some("Object.wait"),
            _ => None,
        }
    }
}

/// An event on its way to a file. Times are nanoseconds on the monotonic clock.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) event: Event,
    pub(super) thread: Thread,
    pub(super) start: u64,
    pub(super) duration: u64,
    /// Youngest first. One more than [`MAX_DEPTH`](super::MAX_DEPTH) shows that it was cut short.
    pub(super) stack: Box<[u64]>,
}

impl Entry {
    /// About how much memory it holds.
    pub(super) fn bytes(&self) -> usize {
        /// For a class's name, and the record of a thread that has ended.
        const OTHER: usize = 128;
        size_of::<Self>() + size_of_val(&*self.stack) + OTHER
    }
}
