//! A runtime's counters.

use crate::facade::atomic::Ordering::Relaxed;
use crate::scheduler::{Post, Shared};

/// What a runtime has done since it started. The counters are read one by one, while it runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// By carrier, with any spares last.
    pub carriers: Vec<CarrierStats>,
    /// How many virtual threads have not ended.
    pub threads: u64,
    /// How many stacks the process's runtimes have taken from the pool.
    pub stacks_in_use: usize,
    /// The address space of all the process's stacks. Only the parts that were touched take memory.
    pub stack_bytes_mapped: usize,
    /// The size of the frames that `compact_stacks` has copied to the heap.
    pub saved_frame_bytes: u64,
    /// How many times a thread or carrier was suspended.
    pub suspensions: u64,
    /// How many of those found the thread [`Mounting`](crate::inspect::State::Mounting) or
    /// [`Unmounting`](crate::inspect::State::Unmounting).
    pub suspensions_in_transition: u64,
}

/// What one carrier has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CarrierStats {
    /// How many times it mounted a thread.
    pub mounts: u64,
    /// How many threads were spawned by those that it ran.
    pub spawned: u64,
    /// How many threads ended on it.
    pub finished: u64,
    /// How many times it took threads from another carrier's queue.
    pub steals: u64,
    /// How many times a thread left it to wait.
    pub parks: u64,
}

impl Stats {
    pub(crate) fn of(shared: &Shared) -> Self {
        let of_carrier = |Post { activity, .. }: &Post| CarrierStats {
            mounts: activity.mounts.load(Relaxed),
            spawned: activity.spawned.load(Relaxed),
            finished: activity.finished.load(Relaxed),
            steals: activity.steals.load(Relaxed),
            parks: activity.parks.load(Relaxed),
        };
        let stacks = pirn_continuation::stack_usage();
        let saved = shared
            .posts
            .iter()
            .map(|post| post.activity.saved_bytes.load(Relaxed) as i64);
        Self {
            threads: shared.live_count(),
            stacks_in_use: stacks.in_use,
            stack_bytes_mapped: stacks.mapped_bytes,
            saved_frame_bytes: saved.sum::<i64>().max(0) as u64,
            carriers: shared.posts.iter().map(of_carrier).collect(),
            suspensions: shared.suspensions.total.load(Relaxed),
            suspensions_in_transition: shared.suspensions.in_transition.load(Relaxed),
        }
    }
}
