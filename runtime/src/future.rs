//! Waiting for a future.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::task::{Context, Poll, Wake, Waker};

use crate::scheduler::Urgency;
use crate::thread::state::{Token, WaitReason};
use crate::thread::{GaveUp, Limit, checkpoint, current};
use crate::wait_queue::Waiting;
use crate::{Cancelled, Thread};

/// Parks the calling thread until `future` is ready, and returns its output.
///
/// The future is polled on the calling thread. One that needs a runtime of its own, as tokio's
/// sockets do, must be polled in that runtime's context, or be spawned there.
///
/// ```
/// let answer = pirn::spawn(|| 21);
/// assert_eq!(pirn::block_on(async { answer.await.unwrap() * 2 }), 42);
/// ```
pub fn block_on<Task: IntoFuture>(future: Task) -> Task::Output {
    block_on_within(future, WaitReason::Future, &(), Limit::NONE).expect("the wait has no limit")
}

/// Waits as [`block_on`] does, unless the thread is cancelled.
///
/// # Errors
///
/// If the thread is cancelled first. The future is then dropped.
pub fn block_on_cancellable<Task: IntoFuture>(future: Task) -> Result<Task::Output, Cancelled> {
    block_on_within(future, WaitReason::Future, &(), Limit::CANCELLABLE).map_err(|_| Cancelled)
}

/// `reason` and `subject` are as for [`Waiting::new`].
pub(crate) fn block_on_within<Task: IntoFuture, Subject>(
    future: Task,
    reason: WaitReason,
    subject: &Subject,
    limit: Limit,
) -> Result<Task::Output, GaveUp> {
    // Others may point into a pinned future, so it cannot be on a stack that may move.
    let mut future = Box::pin(future.into_future());
    let alarm = Arc::new(Alarm {
        thread: current(),
        rung: AtomicBool::new(false),
    });
    let step = match reason {
        WaitReason::Join => "looks for a thread's end",
        _ => "polls a future",
    };
    let waker = Waker::from(Arc::clone(&alarm));
    loop {
        let waiting = Waiting::new(checkpoint(step), reason, subject, limit);
        waiting.check_cancelled()?;
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Ok(output);
        }
        while !alarm.rung.swap(false, Acquire) {
            waiting.wait()?;
        }
    }
}

struct Alarm {
    thread: Thread,
    /// The thread's own token will not do: a wait inside the future could take it.
    rung: AtomicBool,
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.rung.swap(true, Release) {
            self.thread.wake(Token::Signal, Urgency::Next);
        }
    }
}
