//! Finds a thread a stack when it is mounted, and takes the stack back when it ends.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::Once;
use std::time::Duration;

use pirn_continuation::{SavedFrames, Stack, StackError};

use super::mount::Stop;
use super::post::add;
use super::run_stack::{Refusal, index_of, parts_of};
use super::{Carrier, Runnable};
use crate::facade::Instant;
use crate::facade::atomic::Ordering::Relaxed;
use crate::thread::Thread;
use crate::thread::record::{ANY_RUN_STACK, Fiber, Frames, PRIVATE_STACK, Record};

/// How many free stacks a carrier keeps out of the shared pool.
const HOT_STACKS: usize = 32;

/// About how many threads' stacks fit a core's caches and TLB.
const CACHED_STACKS: isize = 1024;

/// Each stack misses the TLB, and the processor overlaps only the page walks that begin together.
const WARMED_TOGETHER: usize = 32;

/// A pooled stack gives its memory back once it has been free for one to two of these.
const TRIM_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Stacks {
    /// Free stacks of the runtime's size, most recently used last.
    hot: RefCell<Vec<Stack>>,
    /// How many threads at the front of the `bound` queue have had their frames fetched.
    warm: Cell<usize>,
    /// Which of this carrier's run stacks the next thread starts on.
    cursor: Cell<usize>,
    /// `None` unless the pool may hold memory that this carrier gave it.
    next_trim: Cell<Option<Instant>>,
}

impl Carrier {
    /// Puts the frames of a mounted thread in place, or lays out its first one.
    #[inline]
    pub(super) fn provide_stack(
        &self,
        record: &'static Record,
        frames: &mut Frames,
    ) -> Result<(), Stop> {
        if frames.saved.is_some() {
            return self.restore_frames(record, frames);
        }
        let stack = match record.run_stack.load(Relaxed) {
            PRIVATE_STACK => self.private_stack(record),
            index => match self.occupy_run_stack(record, index) {
                Ok(stack) => Ok(stack),
                Err(Refusal::Busy) => return Err(Stop::RunStackBusy),
                Err(Refusal::Unmapped(error)) => Err(error),
            },
        };
        if let Err(error) = &stack {
            report_failed_start(record, error);
        }
        let launch = record.identity().launch.expect("it is a virtual thread");
        // SAFETY: the thread is mounted, and has no frames, so it has never run.
        frames.fiber = Some(unsafe { launch(record, stack) }.ok_or(Stop::Ended)?);
        self.residents.update(|residents| residents + 1);
        Ok(())
    }

    fn restore_frames(&self, record: &'static Record, frames: &mut Frames) -> Result<(), Stop> {
        let run_stack = self.shared().run_stack(record.run_stack.load(Relaxed));
        // The thread has run there, so the stack is mapped.
        let Ok(lent) = run_stack.occupy(self, record) else {
            return Err(Stop::RunStackBusy);
        };
        std::mem::forget(lent);
        self.count_saved(frames.saved.as_ref(), -1);
        if let (Some(fiber), Some(saved)) = (&mut frames.fiber, frames.saved.take()) {
            // SAFETY: the thread now occupies its run stack, and has not run since it was evicted.
            unsafe { fiber.restore_frames(saved) };
        }
        Ok(())
    }

    /// Starts to fetch the frames of the threads that will run next, if they are likely to be cold.
    /// It is called each time that one has been taken from the front of `queue`.
    #[inline(always)]
    pub(super) fn warm_stacks(&self, queue: &VecDeque<Runnable>) {
        if self.residents.get() > CACHED_STACKS {
            let warm = &self.stacks.warm;
            warm.set(match warm.get() {
                0 | 1 => prefetch_frames(queue),
                count => count - 1,
            });
        }
    }

    #[inline]
    fn private_stack(&self, record: &Record) -> Result<Stack, StackError> {
        match record.extras().and_then(|extras| extras.stack_size) {
            Some(size) => Stack::new(size),
            None => {
                let hot = self.stacks.hot.borrow_mut().pop();
                hot.map_or_else(|| Stack::new(self.shared().config.stack_size), Ok)
            }
        }
    }

    /// Occupies run stack `index`, or for a new thread the first of this carrier's that can be had.
    fn occupy_run_stack(&self, record: &'static Record, index: u32) -> Result<Stack, Refusal> {
        let shared = self.shared();
        if index != ANY_RUN_STACK {
            return shared.run_stack(index).occupy(self, record);
        }
        let (count, cursor) = (shared.config.run_stacks, &self.stacks.cursor);
        for _ in 0..count {
            let index = index_of(self.index, cursor.get());
            cursor.update(|cursor| if cursor + 1 < count { cursor + 1 } else { 0 });
            record.run_stack.store(index, Relaxed);
            match shared.run_stack(index).occupy(self, record) {
                Err(Refusal::Busy) => {}
                outcome => return outcome,
            }
        }
        Err(Refusal::Busy)
    }

    /// Counts frames that have been copied out (`1`), or are being put back (`-1`).
    pub(super) fn count_saved(&self, frames: Option<&SavedFrames>, sign: i64) {
        add(
            &self.post().activity.saved_bytes,
            sign * frames.map_or(0, SavedFrames::bytes) as i64,
        );
    }

    /// Returns the thread if its run stack has been given up already.
    pub(super) fn wait_for_run_stack(&self, thread: Runnable) -> Option<Runnable> {
        self.shared()
            .run_stack(thread.run_stack.load(Relaxed))
            .enqueue(thread)
    }

    #[inline]
    pub(super) fn take_stack_back(&self, record: &Record, frames: &mut Frames) {
        let stack = frames.fiber.take().expect("it has just run").into_stack();
        self.residents.update(|residents| residents - 1);
        let shared = self.shared();
        match record.run_stack.load(Relaxed) {
            PRIVATE_STACK => {
                let mut hot = self.stacks.hot.borrow_mut();
                if hot.len() < HOT_STACKS && stack.size() == shared.config.stack_size {
                    hot.push(stack);
                } else if self.stacks.next_trim.get().is_none() {
                    self.stacks
                        .next_trim
                        .set(Some(Instant::now() + TRIM_INTERVAL));
                }
            }
            index => {
                shared.run_stack(index).vacate(stack);
                // The next thread takes this stack, which is hot and needs no eviction.
                let (carrier, place) = parts_of(index);
                if carrier == self.index {
                    self.stacks.cursor.set(place);
                }
            }
        }
    }

    /// Gives back the memory of idle stacks if that is due. Returns when it next is.
    pub(super) fn trim_stacks(&self, now: Instant) -> Instant {
        let next_trim = &self.stacks.next_trim;
        if next_trim.get().is_some_and(|due| due <= now) {
            next_trim.set(trim_pools(now).then(|| now + TRIM_INTERVAL));
        }
        next_trim.get().unwrap_or(Instant::NEVER)
    }
}

/// Returns how many threads it has dealt with.
#[inline(never)]
fn prefetch_frames(queue: &VecDeque<Runnable>) -> usize {
    let next = queue.iter().take(WARMED_TOGETHER);
    for thread in next.filter(|thread| thread.run_stack.load(Relaxed) == PRIVATE_STACK) {
        // SAFETY: a private stack is never evicted, so only a mount writes `frames`, and nobody
        // can mount the thread without the `Runnable`.
        let fiber = thread.frames.with(|frames| unsafe { &(*frames).fiber });
        fiber.iter().for_each(Fiber::prefetch);
    }
    queue.len().min(WARMED_TOGETHER)
}

/// Trims the process's pools, unless another carrier has just done so.
fn trim_pools(now: Instant) -> bool {
    use std::sync::atomic::AtomicU64;
    static DUE: AtomicU64 = AtomicU64::new(0);
    let claim = |due: u64| (due <= now.0).then(|| (now + TRIM_INTERVAL).0);
    DUE.fetch_update(Relaxed, Relaxed, claim).is_err() || pirn_continuation::trim_pools()
}

#[cold]
fn report_failed_start(record: &'static Record, error: &StackError) {
    static FIRST: Once = Once::new();
    // SAFETY: a mounted thread has not finished.
    let thread = &*unsafe { Thread::uncounted(record) };
    tracing::error!(target: "pirn", %thread, %error, "a virtual thread could not start");
    // Nobody may be listening, or joining.
    FIRST.call_once(|| eprintln!("pirn: virtual thread {thread} could not start: {error}"));
}
