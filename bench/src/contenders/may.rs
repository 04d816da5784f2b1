//! may's coroutines.

use may::coroutine;

use super::stackful::{self, Threads};
use super::{Rounds, Setup};
use crate::wait::Stamp;

/// With its default pool of 1,000 stacks, may spends most of a larger batch mapping new ones.
const POOLED_STACKS: usize = 10_000;

pub(super) fn start<S: Stamp>(setup: Setup) -> Rounds {
    may::config()
        .set_workers(setup.carriers)
        .set_pool_capacity(POOLED_STACKS);
    Box::new(move |job| May::join(May::spawn(move || stackful::round::<May, S>(setup, job))))
}

struct May;

impl Threads for May {
    type Thread = coroutine::Coroutine;
    type JoinHandle<T> = coroutine::JoinHandle<T>;

    fn spawn<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> Self::JoinHandle<T> {
        // SAFETY: the workloads use no thread-local and little stack, as the top of `stackful`
        // says, and they alone call this.
        unsafe { coroutine::spawn(body) }
    }

    fn join<T: Send + 'static>(handle: Self::JoinHandle<T>) -> T {
        handle.join().expect("the coroutine failed")
    }

    fn thread<T>(handle: &Self::JoinHandle<T>) -> &Self::Thread {
        handle.coroutine()
    }

    fn current() -> Self::Thread {
        coroutine::current()
    }

    fn yield_now() {
        coroutine::yield_now();
    }

    fn park() {
        coroutine::park();
    }

    fn unpark(thread: &Self::Thread) {
        thread.unpark();
    }
}
