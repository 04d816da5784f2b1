//! Tests of safepoints, handshakes and foreign code. Most run once in each mode.

mod bias;
mod carriers;
mod foreign;
mod handshakes;
mod misuse;
mod polling;
mod safepoints;
mod touched;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use pirn::vm::{Guest, World};
use pirn_test_support::runtime::*;

const ONE_RUN_STACK: Mode = Mode {
    migrate: true,
    run_stacks: Some(1),
};

fn new_world<T: Send + Sync>() -> &'static World<T> {
    Box::leak(Box::default())
}

/// Runs `body` as `guest`'s thread, inside, and then retires it.
fn visit<T>(guest: &Guest<T>, body: impl FnOnce()) {
    guest.bind();
    guest.enter();
    body();
    guest.leave();
    guest.retire();
}

fn outside<T>(guest: &Guest<T>, call: impl FnOnce()) {
    guest.leave();
    call();
    guest.enter();
}

/// Two counts that a guest keeps equal whenever it polls or leaves.
#[derive(Default)]
struct Ledger([AtomicU64; 2]);

impl Ledger {
    /// Not atomic, so that two writers at once lose counts.
    fn add(&self) {
        for count in &self.0 {
            let before = count.load(Relaxed);
            (0..8).for_each(|_| std::hint::spin_loop());
            count.store(before + 1, Relaxed);
        }
    }

    fn peek(&self) -> u64 {
        self.0[0].load(Relaxed)
    }

    #[track_caller]
    fn balance(&self) -> u64 {
        let [first, second] = [0, 1].map(|index| self.0[index].load(Relaxed));
        assert_eq!(first, second, "a guest was seen in the middle of a step");
        first
    }
}

/// Adds to the ledger until `done`, and returns how often. It leaves only to poll, and for `pause`.
fn work(guest: Arc<Guest<Ledger>>, done: Flag, pause: Option<fn()>) -> impl FnOnce() -> u64 {
    move || {
        let mut steps = 0;
        visit(&guest, || {
            let word = guest.poll_word();
            while !done.is_raised() {
                guest.add();
                steps += 1;
                if word.is_raised() {
                    guest.poll(true);
                }
                if let Some(pause) = pause.filter(|_| steps % 16 == 0) {
                    outside(&guest, pause);
                }
            }
        });
        steps
    }
}

/// Every way for a guest to spend its time.
const PAUSES: [Option<fn()>; 5] = [
    None,
    Some(|| ()),
    Some(pirn::yield_now),
    Some(|| pirn::sleep(std::time::Duration::from_micros(20))),
    // SAFETY: the call captures nothing.
    Some(|| unsafe { pirn::vm::foreign(std::hint::spin_loop) }),
];

fn panic_message(call: impl FnOnce()) -> String {
    let payload = std::panic::catch_unwind(std::panic::AssertUnwindSafe(call)).unwrap_err();
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().unwrap().to_string(),
    }
}
