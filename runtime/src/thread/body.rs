//! The oldest frames of every virtual thread: they run its closure and keep its result.

use std::hint::black_box;
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::thread::Result;

use pirn_continuation::{Stack, StackError};

use super::record::{Fiber, Payload, Record, Scratch};
use super::{heed_suspension, locals};
use crate::explore;

unsafe extern "C" {
    // The linker defines these for a section whose name is a C identifier.
    static __start_pirn_thread_main: u8;
    static __stop_pirn_thread_main: u8;
}

/// Whether `address` is in the oldest visible frame of a virtual thread.
#[inline]
pub(crate) fn is_thread_main(address: usize) -> bool {
    let section = &raw const __start_pirn_thread_main..&raw const __stop_pirn_thread_main;
    (section.start.addr()..section.end.addr()).contains(&address)
}

/// Keeps the section, and so its bounds, in a program that spawns nothing.
#[used]
static ANCHOR: fn(fn()) = thread_main::<fn(), ()>;

/// The oldest visible frame. Whatever the compiler inlines from the closure stays visible with it.
#[inline(never)]
#[unsafe(link_section = "pirn_thread_main")]
fn thread_main<Body: FnOnce() -> T, T>(body: Body) -> T {
    let value = body();
    // A tail call would drop this frame.
    black_box(());
    value
}

/// The [`Launch`](super::record::Launch) of a thread whose closure is a `Body`.
///
/// # Safety
///
/// The caller has the thread mounted, and its payload is still the closure.
pub(super) unsafe fn launch<Body: FnOnce() -> T, T>(
    record: &'static Record,
    stack: std::result::Result<Stack, StackError>,
) -> Option<Fiber> {
    match stack {
        // SAFETY: the caller's promise.
        Ok(stack) => Some(unsafe { fiber(record, stack, run::<Body, T>) }),
        Err(error) => {
            explore::note_panic(&error);
            // SAFETY: the caller's promise.
            unsafe {
                discard(record.take_payload::<Body>());
                discard(keep_result::<T>(record, Err(Box::new(error))));
            }
            None
        }
    }
}

/// # Safety
///
/// `run` may be called with `record`.
unsafe fn fiber(record: &'static Record, stack: Stack, run: unsafe fn(&Record)) -> Fiber {
    // SAFETY: a carrier never exits while a thread that started on it is unfinished. What a thread
    // shares with its carrier is the limit that this crate documents.
    unsafe { Fiber::new(stack, move |_, ()| run(record)) }
}

/// # Safety
///
/// As for [`launch`].
unsafe fn run<Body: FnOnce() -> T, T>(record: &Record) {
    // SAFETY: rule 3.
    unsafe {
        let body = record.take_payload::<Body>();
        record.put_payload(Scratch::default());
        let result = panic::catch_unwind(AssertUnwindSafe(|| thread_main(body)));
        conclude(record, result);
    }
}

/// Apart from `run`, whose frame every thread pays for under `compact_stacks`.
///
/// # Safety
///
/// As for [`wind_up`].
#[inline(never)]
unsafe fn conclude<T>(record: &Record, result: Result<T>) {
    if let Err(payload) = &result {
        explore::note_panic(&**payload);
    }
    // SAFETY: rule 3.
    unsafe {
        wind_up(record);
        if let Some(unwanted) = keep_result(record, result) {
            // Its destructor may wait, as on any thread.
            record.put_payload(Scratch::default());
            discard(unwanted);
            wind_up(record);
        }
    }
    if record.state.load().is_suspended() {
        heed_suspension();
    }
}

/// Drops what the thread has gathered while it ran.
///
/// # Safety
///
/// The caller is the thread, and its payload is a `Scratch`.
#[inline]
unsafe fn wind_up(record: &Record) {
    // SAFETY: the caller's promise.
    unsafe {
        locals::destroy(record);
        if let Some(timer) = record.with_scratch(|scratch| scratch.timer.take()) {
            timer.cancel(record);
        }
    }
}

/// Gives the result back if nobody wants it, and it needs dropping.
///
/// # Safety
///
/// The caller has the thread mounted, and its payload is empty.
#[inline]
unsafe fn keep_result<T>(record: &Record, result: Result<T>) -> Option<Result<T>> {
    let needs_drop = mem::needs_drop::<T>() || !Payload::fits::<Result<T>>() || result.is_err();
    // SAFETY: rule 3.
    unsafe {
        record.put_payload(result);
        (needs_drop && record.state.offer_result()).then(|| record.take_payload())
    }
}

/// Runs a user's code where a panic would have nowhere to go. The panic hook still reports it.
pub(crate) fn contain_panic(foreign: impl FnOnce()) {
    // The payload's own destructor could panic too.
    mem::forget(panic::catch_unwind(AssertUnwindSafe(foreign)));
}

pub(super) fn discard<T>(value: T) {
    contain_panic(|| drop(value));
}
