//! Takes a dump. A thread is held only while its state is read and its stack is walked: all that is
//! slow happens before the first thread is borrowed, or after the last is given back.

use super::stack::StackTable;
use super::{Dump, DumpedCarrier, DumpedRuntime, DumpedThread, deadlock, group};
use crate::facade::yield_os_thread;
use crate::inspect::{
    Borrowed, FrameSource, InspectError, Inspector, NativeFrames, StackView, State,
};
use crate::scheduler::Post;
use crate::thread::record::Fiber;
use crate::{Stats, Thread};

/// The caller must not be a virtual thread that can leave its carrier.
pub(super) fn take(runtimes: &[Inspector]) -> Dump {
    let summaries = runtimes.iter().map(summarise).collect();
    let mut reader = Reader::new(runtimes);
    let mut threads = reader.read_all();
    let deadlocks = deadlock::find(&mut reader, &mut threads);
    Dump {
        runtimes: summaries,
        stacks: reader.stacks.symbolise(),
        groups: group(&threads),
        threads,
        deadlocks,
    }
}

/// An OS thread's first walk loads the unwind tables. This makes it the walk of a stack that nobody
/// is waiting to run.
fn warm_unwinder(stack_size: usize) {
    let Ok(stack) = pirn_continuation::Stack::new(stack_size) else {
        return;
    };
    // SAFETY: the body never runs.
    let fiber = unsafe { Fiber::new(stack, |_, ()| {}) };
    if let Some(image) = fiber.image(None) {
        image.walk(&mut Vec::new());
    }
}

/// The kernel may leave a carrier waiting behind a new dump for milliseconds, though another core is
/// idle. So the dump yields at first. It does not go on, since under load each yield costs it a slice.
fn share_the_core(threads_read: usize) {
    const INTERVAL: usize = 512;
    const YIELDS: usize = 16;
    if threads_read.is_multiple_of(INTERVAL) && threads_read <= YIELDS * INTERVAL {
        yield_os_thread();
    }
}

fn summarise(runtime: &Inspector) -> DumpedRuntime {
    let carrier = |(index, post): (usize, &Post)| {
        let thread = post.thread.get()?.clone();
        Some(DumpedCarrier {
            index,
            status: runtime.status(&thread),
            mounted: post.mounted(index),
            thread,
        })
    };
    let posts = runtime.shared.posts.iter().enumerate();
    DumpedRuntime {
        carriers: posts.filter_map(carrier).collect(),
        stats: Stats::of(&runtime.shared),
    }
}

/// Reads threads, and collects their stacks.
pub(super) struct Reader<'a> {
    runtimes: &'a [Inspector],
    stacks: StackTable,
}

/// A thread that is borrowed, and what it is doing. Its stack has not been walked yet.
pub(super) struct Held<'a> {
    borrowed: Borrowed<'a>,
    pub(super) entry: DumpedThread,
}

impl<'a> Reader<'a> {
    pub(super) fn new(runtimes: &'a [Inspector]) -> Self {
        if let Some(runtime) = runtimes.first() {
            // A size that has a pool already.
            warm_unwinder(runtime.shared.config.stack_size);
        }
        Self {
            runtimes,
            stacks: StackTable::default(),
        }
    }

    /// By id.
    pub(super) fn read_all(&mut self) -> Vec<DumpedThread> {
        let mut threads = Vec::new();
        for (runtime, inspector) in self.runtimes.iter().enumerate() {
            for (read, thread) in (1..).zip(inspector.shared.threads()) {
                share_the_core(read);
                let borrowed = self.borrow(runtime, &thread);
                let held = borrowed.map(|borrowed| self.describe(runtime, &thread, borrowed));
                threads.extend(held.and_then(|held| self.walk_and_release(held)));
            }
        }
        threads.sort_by_cached_key(|entry| entry.thread.id());
        threads
    }

    /// `None` if the thread has finished.
    pub(super) fn borrow<'t>(&self, runtime: usize, thread: &'t Thread) -> Option<Borrowed<'t>>
    where
        'a: 't,
    {
        Borrowed::new(&self.runtimes[runtime].shared, thread, false).ok()
    }

    pub(super) fn describe<'t>(
        &self,
        runtime: usize,
        thread: &Thread,
        borrowed: Borrowed<'t>,
    ) -> Held<'t> {
        // A borrowed thread may be woken, but cannot start another wait. So if it is still waiting
        // after its blocker was read, the two belong together.
        let blocker = borrowed.blocker();
        let status = self.runtimes[runtime].status(thread);
        let entry = DumpedThread {
            thread: thread.clone(),
            runtime,
            carrier: borrowed.before.carrier().or(borrowed.before.home()),
            status,
            blocker: blocker.filter(|_| matches!(status.state, State::Waiting { .. })),
            stack: Err(InspectError::Unreadable),
        };
        Held { borrowed, entry }
    }

    /// `None` if the thread has finished.
    pub(super) fn walk_and_release(&mut self, held: Held<'_>) -> Option<DumpedThread> {
        let Held { borrowed, entry } = held;
        let mut view = StackView::default();
        let walk = borrowed.with_image(|image| NativeFrames.walk(&entry.thread, image, &mut view));
        let finished = walk == Err(InspectError::Finished) || entry.status.state == State::Finished;
        (!finished).then(|| DumpedThread {
            stack: walk.map(|()| self.stacks.intern(&view)),
            ..entry
        })
    }
}
