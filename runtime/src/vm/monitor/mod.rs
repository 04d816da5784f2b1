//! Re-entrant monitors with wait, notify and interrupt, on a word that the VM stores.
//!
//! | File       | Job |
//! |------------|-----|
//! | `word`     | the word, and the calls that never park |
//! | `bias`     | a word that one thread enters with plain stores |
//! | `inline_locks` | what generated code needs for the fast paths |
//! | `class`    | when a class of locks loses its biases in bulk |
//! | `revocation` | the VM operations that take a bias away |
//! | `inflated` | a monitor that has queues, and whose turn it is |
//! | `waits`    | the halves that park |
//! | `locker`   | a thread's id, and its interrupt |
//! | `patrol`   | passing over a contender that was woken and does not come |
//! | `pool`     | the tables in which lockers and inflated monitors have their numbers |
//!
//! A monitor is *thin* while its word can say all there is: the owner and a small count. The first
//! thread that has to queue *inflates* it, by swapping the word for the index of an entry in a table.
//!
//! A collector may move the word whenever its users are at rest, so a thread that waits holds only
//! the entry. The entry cannot be taken from under it, since a monitor is deflated only by an exit
//! that leaves nobody behind. And each waiter ends as the owner, and exits through the word at its
//! new address. So the last of them deflates it, and the table needs no sweeping.
//!
//! A word is made to name an entry, and ceases to, only under that entry's lock. Whoever has read an
//! index locks the entry and reads the word again, since the entry may serve another word by then.

mod bias;
mod class;
mod inflated;
pub mod inline_locks;
mod locker;
mod patrol;
mod pool;
mod revocation;
mod waits;
mod word;

pub use bias::Obstacle;
pub use class::{BiasClass, BiasPolicy};
pub use locker::Locker;
#[cfg(loom)]
pub use patrol::patrol_monitors;
pub use revocation::Revocation;
pub(crate) use waits::blocker_of_locker;
pub use waits::{Contention, Waiting, Wakeup};
pub use word::LockWord;

/// The error of a call that only the owner of a monitor may make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the thread does not own the monitor")]
pub struct NotOwner;

/// The error of a sleep that was [interrupted](Locker::interrupt).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the thread was interrupted")]
pub struct Interrupted;
