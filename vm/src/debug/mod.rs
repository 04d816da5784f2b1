//! What a debugger does to threads. `jvmti` checks each request, and decides who hears of each event.
//!
//! | File | Job |
//! |---|---|
//! | `attention` | the one byte that tells a thread to look here |
//! | `suspension` | stopping and restarting threads |
//! | `requests` | setting breakpoints, watches and probes |
//! | `probes` | reporting breakpoints, steps, calls and field accesses |
//! | `exceptions` | throws and catches |
//! | `frames` | reading and writing locals |
//! | `orders` | popping a frame, returning early, and throwing from afar |

mod attention;
mod exceptions;
mod frames;
mod orders;
mod probes;
mod requests;
mod suspension;

use std::sync::LazyLock;

pub(crate) use attention::{Attention, Reason, WAY_BACK, welcome};
pub(crate) use exceptions::{
    follows_exceptions, note_abrupt_exit, note_catch, note_clear, note_throw,
};
pub(crate) use frames::{
    frame_at, holds_reference, is_transition, read_reference, visible_frames, write_local,
};
pub(crate) use orders::{Refusal, force_return, obey, pop_frame, stop};
pub(crate) use probes::probe;
pub(crate) use requests::{mark_frame, needs_probes_at, set_breakpoint, set_probes, set_watched};
pub(crate) use suspension::{
    is_suspended, resume, resume_all_virtual, suspend, suspend_all_virtual,
};

use crate::boot;
use crate::prelude::*;

/// The part of a thread's state that only a debugger gives it.
#[derive(Default)]
pub(crate) struct ThreadState {
    order: Option<orders::Order>,
    /// No frame of a greater depth is marked.
    marked: u32,
    in_flight: Option<exceptions::InFlight>,
}

/// Whether there is an agent. None can come later.
#[inline]
pub(crate) fn is_possible() -> bool {
    static HAS_AGENTS: LazyLock<bool> = LazyLock::new(|| !boot::options().agents.is_empty());
    *HAS_AGENTS
}

/// Drops the handles of a thread that ends, while it is still inside.
pub(crate) fn forget(thread: &JavaThread) {
    thread.with_any_rare(|rare| rare.debug = ThreadState::default());
}
