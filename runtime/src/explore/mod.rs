//! Finds concurrency bugs by running a program under many schedules, and replays them exactly.
//!
//! ```should_panic
//! use pirn::sync::atomic::{AtomicU32, Ordering::SeqCst};
//!
//! pirn::explore(|| {
//!     let count = AtomicU32::new(0);
//!     pirn::scope(|scope| {
//!         for _ in 0..2 {
//!             scope.spawn(|| count.store(count.load(SeqCst) + 1, SeqCst));
//!         }
//!     });
//!     assert_eq!(count.into_inner(), 2);
//! });
//! ```
//!
//! The threads run on one carrier, by a virtual clock, and change over only at *steps*: the calls of
//! [`sync`](crate::sync), [`sync::atomic`](crate::sync::atomic) and [`channel`](crate::channel), and
//! those that yield, wait or wake. Only sequentially consistent runs are explored, so a fault that
//! needs a weak memory ordering is not found.

// | File       | Job |
// |------------|-----|
// | `explorer` | the settings, and the loop over schedules |
// | `script`   | what decides one run, and what came of it |
// | `token`    | a script as text |
// | `shrink`   | making a failing script short |
// | `report`   | what the user is told |
// | `stage`    | the carrier, and how the rest of the runtime reaches its director |
// | `director` | one run: who may go next, and when it is over |
// | `chooser`  | which of them does |
// | `clock`    | when time may pass |
// | `story`    | a run in words |
// | `native`   | exploring a Rust closure |
// | `host`     | exploring a VM's program |

mod chooser;
mod clock;
mod director;
mod explorer;
pub mod host;
mod native;
mod report;
mod script;
mod shrink;
mod stage;
mod story;
mod token;

pub use explorer::{Explorer, Strategy};
pub(crate) use native::note_panic;
pub use report::{Cause, Failure, Report};
pub use stage::now;
pub(crate) use stage::{choose, is_directed, refuse, saw_end, seems_unfinished, step, virtual_now};
pub(crate) use story::HOLDS_THE_MUTEX;

/// Runs `body` under 10,000 schedules. [`Explorer`] has the settings, and [the
/// module](mod@crate::explore) an example.
///
/// # Panics
///
/// If under any of them a thread panics, or the threads deadlock or never finish. The message tells
/// a short schedule that does so, step by step, and has a token that replays it.
#[track_caller]
pub fn explore(body: impl Fn() + Send + Sync + 'static) -> Report {
    Explorer::new().run(body)
}
