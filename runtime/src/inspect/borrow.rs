//! An inspector's hold on one thread's stack.

use std::time::Duration;

use pirn_continuation::{Snapshot, StackImage, StackPart};

use super::InspectError;
use super::sample::Miss;
use crate::facade::{Backoff, Instant, MODEL};
use crate::scheduler::{Pin, Shared};
use crate::thread::record::{Frames, Record};
use crate::thread::state::{Borrow, Phase, Word};
use crate::{Thread, ThreadKind};

/// How long a running thread gets to unmount by itself, which is cheaper than a signal.
const GRACE: Duration = Duration::from_micros(2);

/// How long a carrier may leave the signal unanswered. A loaded machine can need a good part of it.
const SIGNAL_TIMEOUT: Duration = Duration::from_secs(10);

/// While this lives, the thread is not mounted again, evicted, suspended or resumed by anyone else.
pub(super) struct Borrowed<'a> {
    shared: &'a Shared,
    thread: &'a Thread,
    /// The thread's word just before the borrow.
    pub(super) before: Word,
    /// Whether the end of the borrow ends a suspension too.
    pub(super) resume: bool,
    /// Others spin while they wait for a borrow, so its holder must not leave its carrier.
    _pin: Pin,
}

impl<'a> Borrowed<'a> {
    /// With `suspend`, the thread is suspended in the same step.
    #[inline]
    pub(super) fn new(
        shared: &'a Shared,
        thread: &'a Thread,
        suspend: bool,
    ) -> Result<Self, InspectError> {
        let (record, backoff) = (thread.record(), Backoff::new());
        if !record.belongs_to(shared) {
            return Err(InspectError::NotManaged);
        }
        loop {
            match record.state.borrow(suspend) {
                Borrow::Granted(before) => {
                    return Ok(Self {
                        shared,
                        thread,
                        before,
                        resume: false,
                        _pin: Pin::new(),
                    });
                }
                Borrow::Busy => backoff.snooze(),
                Borrow::Finished => return Err(InspectError::Finished),
            }
        }
    }

    pub(super) fn record(&self) -> &'static Record {
        self.thread.record()
    }

    /// Calls `read` with the thread's stack: the frozen copy, a new copy, or the stack itself.
    #[inline]
    pub(super) fn with_image(self, read: impl FnOnce(&StackImage<'_>)) -> Result<(), InspectError> {
        if self.before.is_suspended()
            && let Some(extras) = self.record().extras()
            && let Some(frozen) = &*extras.frozen.lock()
        {
            read(&frozen.image());
        } else if let Some(snapshot) = self.snapshot_if_running()? {
            drop(self);
            read(&snapshot.image());
        } else {
            self.record().frames.with(|frames| {
                // SAFETY: rule 2 of the record: the thread is not `Running`, and we have borrowed it.
                let Frames { fiber, saved } = unsafe { &*frames };
                let image = fiber.as_ref().map_or(Some(StackImage::default()), |fiber| {
                    fiber.image(saved.as_ref())
                });
                image
                    .map(|image| read(&image))
                    .ok_or(InspectError::Unreadable)
            })?;
        }
        Ok(())
    }

    /// A copy of the stack if the thread is running on it, or `None` once the stack is ours.
    #[inline]
    pub(super) fn snapshot_if_running(&self) -> Result<Option<Snapshot>, InspectError> {
        match self.before.carrier() {
            Some(carrier) if self.before.phase() == Phase::Running => self.sample(carrier),
            _ => Ok(None),
        }
    }

    #[cold]
    fn sample(&self, carrier: usize) -> Result<Option<Snapshot>, InspectError> {
        let state = &self.record().state;
        let is_running = || state.load().phase() == Phase::Running;
        let (start, backoff) = (Instant::now(), Backoff::new());
        let part = match self.thread.kind() {
            ThreadKind::Virtual => StackPart::Continuation,
            ThreadKind::Carrier | ThreadKind::Os => StackPart::OsThread,
        };
        let sampler = &self.shared.posts[carrier].sampler;
        while is_running() {
            let waited = Instant::now().since(start);
            if !MODEL && (waited >= GRACE || part == StackPart::OsThread) {
                let keep_waiting = || is_running() && Instant::now().since(start) < SIGNAL_TIMEOUT;
                match sampler.capture(part, keep_waiting) {
                    // It cannot have been mounted again, so it is what the carrier was running.
                    Ok(snapshot) if is_running() => return Ok(Some(snapshot)),
                    Err(Miss::ForeignStack) if is_running() => {
                        return Err(InspectError::Unreadable);
                    }
                    _ if waited >= SIGNAL_TIMEOUT => return Err(InspectError::Unreadable),
                    _ => {}
                }
            }
            backoff.snooze();
        }
        if state.load().is_finished() {
            Err(InspectError::Finished)
        } else {
            Ok(None)
        }
    }
}

impl Drop for Borrowed<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `new` checked the runtime, and borrowed the stack.
        unsafe { self.shared.give_back(self.record(), self.resume) };
    }
}
