//! A flight recorder, whose files the JDK's `jfr` tool and `RecordingFile` read.
//!
//! ```
//! use pirn::recorder::{Options, Recording};
//!
//! let path = std::env::temp_dir().join(format!("pirn-doc-{}.jfr", std::process::id()));
//! let recording = Recording::start(Options::new().file(&path).all_events())?;
//! pirn::spawn(|| pirn::sleep(std::time::Duration::from_millis(1))).join().unwrap();
//! assert!(recording.stop()?.events >= 2);
//! # std::fs::remove_file(path)?;
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! A recording covers every thread of the process, and several may run at once. An event goes into
//! each recording's bounded queue, or is counted as dropped, so no thread ever waits for a disk. An
//! OS thread for each recording looks up names and writes whole chunks.
//!
//! A VM describes its own threads and frames through [`Host`], [`set_thread_id`] and
//! [`set_thread_name`], and reports events with [`emit`] and [`Timer`].

// No protocol of the scheduler relies on the recorder, so it bypasses the facade, and is off in loom.
mod event;
mod feed;
mod files;
pub(crate) mod hooks;
mod host;
mod jfr;
mod options;
mod recording;
mod sampler;
mod store;
mod timeline;
mod writer;

pub use event::{Event, EventKind};
pub use feed::{Timer, emit, is_enabled, is_recording};
pub use host::{Frame, Host, MAX_DEPTH, set_host, set_thread_id, set_thread_name};
pub use options::Options;
pub use recording::{Recording, Summary};
