//! What a thread is doing.

use super::{Inspector, WaitReason};
use crate::facade::atomic::Ordering::Relaxed;
use crate::thread::state::Phase;
use crate::{Thread, ThreadKind};

/// What a thread is doing, apart from being suspended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    /// It has never been mounted.
    New,
    /// It could run, but is not mounted.
    Runnable,
    /// Its carrier is reporting its [`Start`](super::Event::Start) or
    /// [`Mount`](super::Event::Mount). Unobserved, a mount is a single step.
    Mounting,
    /// Its own code is running. For a carrier, that is the scheduler.
    Running,
    /// Its carrier is reporting its [`Unmount`](super::Event::Unmount) or
    /// [`End`](super::Event::End). Unobserved, an unmount is a single step.
    Unmounting,
    /// It waits in a call of this crate.
    Waiting {
        /// Which call.
        reason: WaitReason,
        /// Whether the wait has a deadline.
        timed: bool,
    },
    /// A carrier has a thread mounted.
    Carrying,
    /// A carrier has nothing to run.
    Idle,
    /// It has ended.
    Finished,
}

/// A thread's state at one instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Status {
    /// What it is doing, or would be.
    pub state: State,
    /// Whether it is [suspended](Inspector::suspend).
    pub suspended: bool,
}

impl Inspector {
    /// What `thread` is doing.
    pub fn status(&self, thread: &Thread) -> Status {
        let word = thread.record().state.load();
        let state = match (word.wait(), word.phase()) {
            (_, Phase::Finished | Phase::Free) => State::Finished,
            (Some(wait), _) => State::Waiting {
                reason: wait.reason(),
                timed: wait.is_timed(),
            },
            (None, Phase::Mounting) => State::Mounting,
            (None, Phase::Unmounting) => State::Unmounting,
            (None, Phase::Running) => self.state_of_running(thread),
            (None, _) if word.is_started() => State::Runnable,
            (None, _) => State::New,
        };
        Status {
            state,
            suspended: word.is_suspended(),
        }
    }

    fn state_of_running(&self, thread: &Thread) -> State {
        let Some(index) = self.carrier_index(thread, ThreadKind::Carrier) else {
            return State::Running;
        };
        let activity = &self.shared.posts[index].activity;
        if !activity.mounted.load(Relaxed).is_null() {
            State::Carrying
        } else if activity.idle.load(Relaxed) {
            State::Idle
        } else {
            State::Running
        }
    }
}
