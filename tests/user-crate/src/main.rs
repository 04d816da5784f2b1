//! Checks what a compiler's settings could break, and prints a parked thread's stack.

use std::cell::Cell;
use std::hint::black_box;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use corosensei::stack::Stack as _;
use pirn::Runtime;
use pirn::inspect::{State, Visibility};
use pirn_continuation::{Continuation, Stack, Suspender};

fn main() {
    // SAFETY: no thread holds a thread-local, or the address of one, across a call into pirn.
    let runtime = unsafe { Runtime::builder().migrate(true) }
        .carriers(2)
        .build()
        .unwrap();
    runtime.run(|| reads_follow_a_move(&runtime));
    transition_frames_are_hidden(&runtime);
    a_dropped_continuation_frees_nothing_early();
}

#[inline(never)]
fn os_thread() -> std::thread::ThreadId {
    std::thread::current().id()
}

#[inline(never)]
fn fail_with(code: i32) {
    // SAFETY: `errno` is always writable.
    unsafe { *libc::__errno_location() = code };
}

/// Everything that pirn lets the compiler inline is in this one loop.
#[inline(never)]
fn reads_follow_a_move(runtime: &Runtime) {
    let (inspector, me) = (runtime.inspector(), pirn::current());
    for code in 1..50 {
        let (from, carrier) = (os_thread(), inspector.carrier_of(&pirn::current()));
        let moved = Arc::new(AtomicBool::new(false));
        while os_thread() == from {
            // A child takes this carrier and keeps it, so the other has to take its parent.
            let moved = Arc::clone(&moved);
            pirn::spawn(move || {
                while os_thread() == from && !moved.load(SeqCst) {
                    std::thread::yield_now();
                }
            });
            pirn::yield_now();
        }
        fail_with(code);
        assert_eq!(pirn::last_os_error().raw_os_error(), Some(code));
        assert_eq!(pirn::current(), me);
        assert_ne!(inspector.carrier_of(&me), carrier);
        moved.store(true, SeqCst);
    }
    after_a_move();
    black_box(());
}

/// Where gdb stops.
#[inline(never)]
#[unsafe(no_mangle)]
fn after_a_move() {
    black_box("after a move");
}

#[inline(never)]
fn outer() {
    inner();
    black_box("outer");
}

#[inline(never)]
fn inner() {
    while !pirn::is_cancelled() {
        pirn::park();
    }
}

fn transition_frames_are_hidden(runtime: &Runtime) {
    let (inspector, parked) = (runtime.inspector(), runtime.spawn(outer));
    while !matches!(
        inspector.status(parked.thread()).state,
        State::Waiting { .. }
    ) {
        pirn::yield_now();
    }
    let view = inspector.stack(parked.thread()).unwrap();
    let youngest: Vec<_> = view.frames()[..2]
        .iter()
        .map(|frame| frame.function())
        .collect();
    assert_eq!(
        youngest,
        [inner as *const (), outer as *const ()].map(<*const ()>::addr)
    );
    let raw: Vec<_> = view.raw().map(|(_, visibility)| visibility).collect();
    assert_eq!([raw[0], raw[raw.len() - 1]], [Visibility::Hidden; 2]);
    print!("{view}");
}

/// Either the body is unwound, or its stack is never used again.
fn a_dropped_continuation_frees_nothing_early() {
    struct Guard(Rc<Cell<bool>>);
    impl Drop for Guard {
        fn drop(&mut self) {
            self.0.set(true);
        }
    }
    const SIZE: usize = 1 << 20;
    for start in [false, true] {
        let dropped = Rc::new(Cell::new(false));
        let guard = Guard(Rc::clone(&dropped));
        let body = move |suspender: &Suspender<(), ()>, ()| {
            let _guard = guard;
            suspender.suspend(());
        };
        // SAFETY: the body touches no thread-local.
        let mut continuation = unsafe { Continuation::new(Stack::new(SIZE).unwrap(), body) };
        let base = continuation.stack().base();
        if start {
            continuation.resume(());
        }
        drop(continuation);
        assert_eq!(dropped.get(), !start || cfg!(panic = "unwind"));
        assert_eq!(Stack::new(SIZE).unwrap().base() == base, dropped.get());
    }
}
