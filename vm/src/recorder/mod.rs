//! The flight recorder's Java side: the VM's recordings, and what the runtime cannot know.
//!
//! | File | Job |
//! |---|---|
//! | `host` | threads' names, stacks and samples |
//! | `frames` | what the frames in those stacks mean |
//! | `events` | parks, sleeps, monitors and collections |

pub(crate) mod events;
mod frames;
mod host;

use std::io;
use std::sync::Once;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use frames::forget_dead;
pub(crate) use host::introduce;
use parking_lot::Mutex;
use pirn::recorder::{Options, Recording};

use crate::boot;

/// The recordings that have not been stopped by hand, each with its number. The lock is taken only
/// outside the world.
pub(crate) static RECORDINGS: Mutex<Vec<(u64, Recording)>> = Mutex::new(Vec::new());

/// The most that a recording keeps unless it says otherwise, as in HotSpot.
const DEFAULT_MAX_SIZE: u64 = 250 << 20;

/// Starts a recording, and returns its number. The caller is outside the world.
pub(crate) fn start(mut options: Options) -> io::Result<u64> {
    static HOST: Once = Once::new();
    static LAST_NUMBER: AtomicU64 = AtomicU64::new(0);
    HOST.call_once(|| pirn::recorder::set_host(&host::Java));
    if !options.says_what_to_keep() {
        options = options.max_size(DEFAULT_MAX_SIZE);
    }
    let mut recordings = RECORDINGS.lock();
    // One that has run its time has nothing more to give, if it has a file of its own.
    recordings.retain(|(_, other)| other.is_running() || other.path().is_none());
    let recording = host::with_names(|| Recording::start(options))?;
    let number = LAST_NUMBER.fetch_add(1, Relaxed) + 1;
    recordings.push((number, recording));
    Ok(number)
}

/// Starts those that `-XX:StartFlightRecording` asks for, before any Java code has run.
pub(crate) fn start_from_command_line() {
    for text in &boot::options().recordings {
        let started = text.parse().and_then(|mut options: Options| {
            // With no file of its own, it would have nowhere to be at exit.
            if options.path().is_none() && text.contains("dumponexit=") {
                options = options.set("filename", "pirn-pid-%p.jfr")?;
            }
            start(options)
        });
        if let Err(error) = started {
            boot::fail(format_args!("Could not start recording: {error}"));
        }
    }
}

/// Completes every recording's files. The caller is outside the world.
pub(crate) fn shut_down() {
    RECORDINGS.lock().clear();
}
