//! The compiler's thread, which starts at the first request and takes the hottest each time.

use std::sync::{Once, OnceLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

use pirn::sync::{Condvar, Mutex};

use super::backend::Backend;
use super::lower::Offsets;
use super::{Counter, deoptimize, install, settings, stubs};
use crate::jvmti::events;
use crate::prelude::*;
use crate::thread::{self, Attachment};
use crate::{boot, os};

/// A request is forgotten if the interpreter has not run its code for this long. Its callers have
/// inlined it by then, or the program has moved on.
const STALE_AFTER: Duration = Duration::from_millis(50);

/// A program that ends within this time would only pay for the compiler.
const HEAD_START: Duration = Duration::from_millis(40);

struct Request {
    counter: &'static Counter,
    _class: Lease,
    /// What the counter said when it was last seen to change, and when that was.
    seen: (i32, Instant),
    heat: u32,
}

struct Queue {
    has_thread: bool,
    requests: Vec<Request>,
}

/// A thread that is inside never waits for it.
static QUEUE: Mutex<Queue> = Mutex::new(Queue {
    has_thread: false,
    requests: Vec::new(),
});
static HAS_FINISHED: Condvar = Condvar::new();

/// It is set before the thread first looks for work.
static COMPILER: OnceLock<Thread> = OnceLock::new();

/// The caller has claimed the counter.
pub(super) fn submit(thread: &JavaThread, counter: &'static Counter) {
    if !super::is_commanded(None, counter.method) {
        return counter.settle(false);
    }
    if settings().in_background
        && boot::START
            .get()
            .is_some_and(|(_, start)| start.elapsed() < HEAD_START)
    {
        return counter.settle(true);
    }
    let class = counter.method.holder().owner.lease();
    // The caller may be using its carrier's buffers.
    pirn::vm::pin();
    thread.outside(|| {
        let mut queue = QUEUE.lock();
        queue.has_thread = queue.has_thread || start();
        if !queue.has_thread {
            return counter.settle(true);
        }
        let seen = (counter.remaining(), Instant::now());
        queue.requests.push(Request {
            counter,
            _class: class,
            seen,
            heat: 0,
        });
        wake();
        HAS_FINISHED.wait_while(&mut queue, |_| {
            !settings().in_background && counter.is_pending()
        });
    });
    pirn::vm::unpin();
}

/// It never waits, so the world may be stopped.
pub(super) fn wake() {
    COMPILER.get().inspect(|thread| thread.unpark());
}

/// Returns whether the system had a thread to give. If not, a later request tries again.
fn start() -> bool {
    static WARNED: Once = Once::new();
    if let Err(error) = thread::spawn_os_thread("pirn-compiler", 0, serve) {
        let cause = os::no_thread(error);
        WARNED.call_once(|| complain!("pirn-java: warning: nothing is compiled for now: {cause}"));
        return false;
    }
    if settings().deoptimize_a_lot || settings().deoptimize_objects_a_lot {
        thread::spawn_os_thread("pirn-deoptimizer", 0, deoptimize::harass)
            .unwrap_or_else(|error| boot::abort(os::no_thread(error)));
    }
    true
}

fn serve() {
    COMPILER.get_or_init(std::thread::current);
    let mut backend = Backend::new();
    let attachment = Attachment::new();
    let thread = attachment.thread();
    stubs::make(&mut backend, Offsets::of(thread));
    events::stubs_made();
    loop {
        let request = thread.outside(next_request);
        install::announce_retired();
        if let Some(Request { counter, .. }) = &request {
            counter.settle(thread.scope(|| install::compile(thread, &mut backend, counter)));
        }
    }
}

/// If there is none, it waits to be woken before it says so.
fn next_request() -> Option<Request> {
    let mut queue = QUEUE.lock();
    HAS_FINISHED.notify_all();
    let now = Instant::now();
    queue.requests.retain_mut(|request| request.refresh(now));
    let hottest = (0..queue.requests.len()).max_by_key(|&index| queue.requests[index].heat);
    let request = hottest.map(|index| queue.requests.swap_remove(index));
    drop(queue);
    if request.is_none() && !install::has_retired() {
        std::thread::park();
    }
    request
}

impl Request {
    /// Returns whether it is still wanted.
    fn refresh(&mut self, now: Instant) -> bool {
        let (remaining, (before, since)) = (self.counter.remaining(), self.seen);
        // Nothing counts while a thread waits for the code, or while older code is in use.
        if !settings().in_background || self.counter.compilation().is_some() {
            self.heat = u32::MAX;
            return true;
        }
        self.heat = (self.heat / 2).saturating_add(before.abs_diff(remaining));
        if remaining != before {
            self.seen = (remaining, now);
        } else if now - since > STALE_AFTER {
            self.counter.settle(true);
            return false;
        }
        true
    }
}
