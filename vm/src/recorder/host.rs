//! Java threads and frames, as the recorder asks for them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use pirn::recorder::{self, Event, EventKind, Frame, Host, MAX_DEPTH};
use pirn::vm::Guest;

use super::frames::{describe, number_of};
use crate::prelude::*;
use crate::thread::{self, State, WORLD};
use crate::trace;

static NAME: KnownField<Reference> = KnownField::new("java/lang/Thread", "name");
static ID: KnownField<i64> = KnownField::new("java/lang/Thread", "tid");

/// A recording is about to start. It is raised before the world stops, which orders it.
static IS_STARTING: AtomicBool = AtomicBool::new(false);

pub(super) struct Java;

impl Host for Java {
    fn own_stack(&self) -> Vec<u64> {
        let me = pirn::current();
        match JavaThread::try_current().filter(|thread| thread.guest().is_bound_to(&me)) {
            Some(thread) if thread.guest().is_inside() => frames(thread),
            // A collection may be trimming its stack.
            Some(thread) => WORLD.handshake(thread.guest(), "RecordStack", frames),
            None => Vec::new(),
        }
    }

    fn sample(&self, report: &mut dyn FnMut(pirn::Thread, Vec<u64>)) {
        // A thread that is still making its `Thread` has no id to be known by.
        let walk = |state: &State| {
            let guest = thread::guest_of(state.object()?)?;
            Some((guest.thread()?, frames(state)))
        };
        for guest in thread::inside_now() {
            if let Some((thread, frames)) = WORLD.handshake(&guest, "Sample", walk) {
                report(thread, frames);
            }
        }
    }

    fn frame(&self, frame: u64) -> Frame {
        describe(frame)
    }
}

fn frames(state: &State) -> Vec<u64> {
    let frames = trace::visible(state).take(MAX_DEPTH + 1);
    frames.map(|frame| number_of(&frame)).collect()
}

/// The caller is inside, or has stopped the world.
fn name(guest: &Guest<State>) {
    let name = guest.object().and_then(|object| NAME.get_raw(object));
    if let Some(name) = name.filter(|&name| string::length(name) > 0)
        && let Some(thread) = guest.thread()
    {
        recorder::set_thread_name(&thread, || string::to_utf16(name));
    }
}

/// Tells the recorder of the calling thread, which is starting. A virtual thread's name takes
/// memory, so it waits for a recording.
#[inline]
pub(crate) fn introduce(thread: &JavaThread) {
    if let Some(object) = thread.object() {
        recorder::set_thread_id(ID.get(object) as u64);
    }
    if !thread.is_virtual || IS_STARTING.load(Relaxed) || recorder::is_recording() {
        name(thread.guest());
    }
    if thread.is_virtual && recorder::is_enabled(EventKind::VirtualThreadStart) {
        recorder::emit(Event::VirtualThreadStart);
    }
}

/// Names the threads that have started, and any that do so while `start` runs.
pub(super) fn with_names<T>(start: impl FnOnce() -> T) -> T {
    IS_STARTING.store(true, Relaxed);
    if thread::has_virtual_threads() && !recorder::is_recording() {
        WORLD.stop("NameThreads").for_each_guest(name);
    }
    let started = start();
    IS_STARTING.store(false, Relaxed);
    started
}
