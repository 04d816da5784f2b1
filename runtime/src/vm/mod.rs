//! What a virtual machine needs from the runtime.

mod monitor;
mod readiness;

pub(crate) use monitor::blocker_of_locker;
#[cfg(loom)]
pub use monitor::patrol_monitors;
pub use monitor::{Contention, Interrupted, LockWord, Locker, NotOwner, Waiting, Wakeup};
pub use readiness::{Readiness, park_until_ready, unpark};
