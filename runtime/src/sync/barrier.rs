//! A meeting point.

use std::time::Duration;

use crate::Cancelled;
use crate::facade::Lock;
use crate::thread::state::WaitReason;
use crate::thread::{GaveUp, Limit, checkpoint};
use crate::wait_queue::{WaitQueue, Waiting, Wakes};

/// Makes threads wait until a number of them have arrived, again and again. One that gives up no
/// longer counts as having arrived.
pub struct Barrier {
    parties: usize,
    arrived: Lock<WaitQueue>,
}

/// What a thread learns at a [`Barrier`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BarrierWaitResult(bool);

impl BarrierWaitResult {
    /// True for one thread of each group: the last to arrive.
    pub fn is_leader(self) -> bool {
        self.0
    }
}

impl Barrier {
    /// A barrier for groups of `parties` threads.
    pub const fn new(parties: usize) -> Self {
        Self {
            parties,
            arrived: Lock::new(WaitQueue::new()),
        }
    }

    /// Waits for the rest of the group.
    pub fn wait(&self) -> BarrierWaitResult {
        self.wait_within(Limit::NONE)
            .expect("the wait has no limit")
    }

    /// Waits no longer than `timeout` for the rest of the group.
    pub fn wait_for(&self, timeout: Duration) -> Option<BarrierWaitResult> {
        self.wait_within(Limit::NONE.within(timeout)).ok()
    }

    /// Waits for the rest of the group, unless the thread is cancelled.
    ///
    /// # Errors
    ///
    /// If the thread is cancelled before the group is complete.
    pub fn wait_cancellable(&self) -> Result<BarrierWaitResult, Cancelled> {
        self.wait_within(Limit::CANCELLABLE).map_err(|_| Cancelled)
    }

    fn wait_within(&self, limit: Limit) -> Result<BarrierWaitResult, GaveUp> {
        let waiting = Waiting::new(
            checkpoint("comes to a barrier"),
            WaitReason::Barrier,
            self,
            limit,
        );
        waiting.check_cancelled()?;
        let mut wakes = Wakes::new();
        let mut arrived = self.arrived.lock();
        let is_leader = arrived.len() + 1 >= self.parties;
        if is_leader {
            wakes.add_all(&mut arrived);
        } else {
            waiting
                .queue_in(&self.arrived, arrived, |arrived| arrived, ())
                .1?;
        }
        Ok(BarrierWaitResult(is_leader))
    }
}
