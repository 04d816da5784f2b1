//! Gets a copy of a running stack from its carrier.
//!
//! Rust code has no safepoints, so the carrier is interrupted by a signal. Keeping it in the handler
//! while its stack is walked would deadlock whenever it held the allocator's lock. So the handler
//! only copies registers and stack into a buffer that the inspector has ready, and returns.

use std::cell::UnsafeCell;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::time::Duration;
use std::{io, ptr};

use crossbeam_utils::Backoff;
use parking_lot::Mutex;
use pirn_continuation::{CaptureError, ChainedHandler, SignalContext, Snapshot, StackPart};

use crate::os::{self, SignalTarget};
use crate::scheduler::Carrier;

const FIRST_CAPACITY: usize = 32 * 1024;
const RECHECK_INTERVAL: Duration = Duration::from_micros(200);

// SAFETY: `on_signal` reads a thread-local that has no destructor, uses atomics and copies memory.
static HANDLER: ChainedHandler = unsafe { ChainedHandler::new(os::SAMPLE_SIGNAL, on_signal) };

/// One carrier's end of the exchange. Loom has no signals, so this bypasses the facade.
#[derive(Default)]
pub(crate) struct Sampler {
    /// Held for a whole exchange: there is one at a time, and the carrier cannot exit during it.
    target: Mutex<Option<Target>>,
    /// Whoever swaps a request out, the handler or its inspector, decides whether it is served.
    request: AtomicPtr<Request>,
}

struct Target {
    thread: SignalTarget,
    stack: Range<usize>,
}

struct Request {
    os_stack: Range<usize>,
    part: StackPart,
    /// The handler's from when it takes the request until it sets `done`.
    answer: UnsafeCell<(Snapshot, Result<(), CaptureError>)>,
    done: AtomicU32,
}

pub(super) enum Miss {
    /// The carrier was between stacks or probing one, or did not answer while it was wanted.
    TryAgain,
    ForeignStack,
}

impl Sampler {
    /// Makes the calling OS thread the one that is sampled.
    pub(crate) fn open(&self) -> io::Result<()> {
        *self.target.lock() = Some(Target {
            thread: SignalTarget::current(),
            stack: os::own_stack()?,
        });
        Ok(())
    }

    pub(crate) fn close(&self) {
        *self.target.lock() = None;
    }

    pub(super) fn capture(
        &self,
        part: StackPart,
        keep_waiting: impl Fn() -> bool,
    ) -> Result<Snapshot, Miss> {
        // A program that never looks at a running thread keeps the signal to itself.
        HANDLER.install();
        let target = self.target.lock();
        let target = target.as_ref().ok_or(Miss::TryAgain)?;
        let mut capacity = FIRST_CAPACITY;
        loop {
            let request = Request {
                os_stack: target.stack.clone(),
                part,
                answer: UnsafeCell::new((
                    Snapshot::with_capacity(capacity),
                    Err(CaptureError::Missed),
                )),
                done: AtomicU32::new(0),
            };
            self.exchange(&target.thread, &request, &keep_waiting);
            match request.answer.into_inner() {
                (snapshot, Ok(())) if snapshot.image().is_walkable() => return Ok(snapshot),
                (_, Err(CaptureError::NoRoom(needed))) => capacity = 2 * needed,
                (_, Ok(()) | Err(CaptureError::Missed)) => return Err(Miss::TryAgain),
                (_, Err(CaptureError::UnknownStack)) => return Err(Miss::ForeignStack),
            }
        }
    }

    /// Returns once the handler is done with `request`, or can no longer take it.
    fn exchange(&self, thread: &SignalTarget, request: &Request, keep_waiting: impl Fn() -> bool) {
        self.request
            .store(ptr::from_ref(request).cast_mut(), Release);
        thread.signal();
        let backoff = Backoff::new();
        while request.done.load(Acquire) == 0 {
            if !keep_waiting() && !self.request.swap(ptr::null_mut(), Acquire).is_null() {
                return;
            }
            if backoff.is_completed() {
                // The carrier is waiting for a core, and may need this one.
                os::wait_on_word(&request.done, RECHECK_INTERVAL);
            } else {
                backoff.snooze();
            }
        }
    }
}

fn on_signal(context: &SignalContext<'_>) {
    let request = Carrier::with_current(|carrier| {
        carrier.map_or(ptr::null_mut(), |carrier| {
            carrier
                .post()
                .sampler
                .request
                .swap(ptr::null_mut(), Acquire)
        })
    });
    if request.is_null() {
        return;
    }
    // SAFETY: the inspector keeps a request that we took in place, and leaves its answer alone,
    // until we set `done`. It names this carrier's own stack.
    unsafe {
        let (snapshot, outcome) = &mut *(*request).answer.get();
        *outcome = snapshot.capture(context, (*request).os_stack.clone(), (*request).part);
        let done = &raw const (*request).done;
        (*done).store(1, Release);
        os::wake_word(done);
    }
}
