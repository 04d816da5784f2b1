//! Makes a virtual thread that waits for a socket wait in its carrier's reactor. The JDK's own
//! pollers are threads, so each wake-up would cross to another OS thread.

use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::Mutex;
use pirn::vm::{Readiness, park_until_ready};
use rustc_hash::FxHashMap;

use crate::prelude::*;

static IS_OPEN: KnownMethod =
    KnownMethod::new("java/util/function/BooleanSupplier", "getAsBoolean", "()Z");

const READ: i32 = libc::POLLIN as i32;
const WRITE: i32 = libc::POLLOUT as i32;

/// The thread that waits for each descriptor and event. The JDK lets only one do so.
type Waiters = Mutex<FxHashMap<(i32, i32), pirn::Thread>>;

fn waiters(descriptor: i32) -> &'static Waiters {
    static SHARDS: LazyLock<[Waiters; 32]> = LazyLock::new(Default::default);
    &SHARDS[descriptor as usize % SHARDS.len()]
}

fn wait(thread: &JavaThread, descriptor: i32, event: i32, nanos: i64) -> Result {
    let readiness = if event == WRITE {
        Readiness::Write
    } else {
        Readiness::Read
    };
    let timeout = (nanos > 0).then(|| Duration::from_nanos(nanos as u64));
    let outcome = thread.park_in(nanos > 0, || {
        park_until_ready(descriptor, readiness, timeout)
    });
    outcome
        .unwrap_or(Ok(()))
        .map_err(|error| thread.throw(Exception::Io, error))
}

pub(super) fn poll(
    thread: &JavaThread,
    descriptor: i32,
    event: i32,
    nanos: i64,
    is_open: Ref,
) -> Result {
    // A thread that closes the socket either finds this one listed, or is seen by `is_open`.
    waiters(descriptor)
        .lock()
        .insert((descriptor, event), pirn::current());
    let is_open = IS_OPEN.call(thread, &[is_open.into()]);
    let outcome = is_open.and_then(|is_open| {
        if is_open.int() == 0 {
            Ok(())
        } else {
            wait(thread, descriptor, event, nanos)
        }
    });
    waiters(descriptor).lock().remove(&(descriptor, event));
    outcome
}

pub(super) fn poll_selector(thread: &JavaThread, descriptor: i32, nanos: i64) -> Result {
    wait(thread, descriptor, READ, nanos)
}

pub(super) fn stop(_: &JavaThread, descriptor: i32, event: i32) {
    let waiter = waiters(descriptor).lock().remove(&(descriptor, event));
    waiter.iter().for_each(pirn::vm::unpark);
}
