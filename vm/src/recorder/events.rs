//! The events that only the VM can describe. Each wait is reported from inside the world.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use pirn::recorder::{Event, EventKind, Timer, is_enabled};
use pirn::vm::{Contention, Wakeup};

use crate::prelude::*;

static BLOCKER: KnownField<Reference> = KnownField::new("java/lang/Thread", "parkBlocker");

/// The start of the collection that is under way, and how many full ones came before it.
static COLLECTION: Mutex<Option<(Timer, u64)>> = Mutex::new(None);

/// How many threads are waiting for a collection that they asked for.
static REQUESTS: AtomicUsize = AtomicUsize::new(0);

fn class_of(object: Option<Obj>) -> Option<String> {
    object.map(|object| object.class().to_string())
}

fn address_of(object: Option<Obj>) -> usize {
    object.map_or(0, |object| object.bits() as usize)
}

/// Runs `park`, which is `Unsafe.park` with these arguments.
#[inline(always)]
pub(crate) fn parking(thread: &JavaThread, is_deadline: bool, time: i64, park: impl FnOnce()) {
    if is_enabled(EventKind::ThreadPark) {
        time_park(thread, is_deadline, time, park);
    } else {
        park();
    }
}

/// Not inlined, since each parked thread pays for its caller's frame.
#[cold]
#[inline(never)]
fn time_park(thread: &JavaThread, is_deadline: bool, time: i64, park: impl FnOnce()) {
    let timer = Timer::now();
    park();
    timer.commit(EventKind::ThreadPark, move || {
        let blocker = thread.object().and_then(|object| BLOCKER.get_raw(object));
        let amount = time.max(0) as u64;
        Event::ThreadPark {
            class: class_of(blocker),
            timeout: (!is_deadline && time != 0).then(|| Duration::from_nanos(amount)),
            until: is_deadline.then(|| Duration::from_millis(amount)),
            address: address_of(blocker),
        }
    });
}

#[inline(always)]
pub(crate) fn sleeping(time: Duration, sleep: impl FnOnce() -> Result) -> Result {
    let timer = Timer::start(EventKind::ThreadSleep);
    let slept = sleep();
    timer.commit(EventKind::ThreadSleep, move || Event::ThreadSleep { time });
    slept
}

/// Runs `enter`, which waits for the monitor of the thread's awaited object.
#[inline(always)]
pub(crate) fn entering(
    thread: &JavaThread,
    contention: Contention,
    enter: impl FnOnce(Contention),
) {
    let timer = Timer::start(EventKind::MonitorEnter);
    let previous_owner = timer.is_running().then(|| contention.owner()).flatten();
    enter(contention);
    timer.commit(EventKind::MonitorEnter, move || {
        let object = Obj::from_bits(thread.awaited.get());
        Event::MonitorEnter {
            class: class_of(object),
            previous_owner,
            address: address_of(object),
        }
    });
}

/// The thread's wait on its awaited object has ended.
#[inline(always)]
pub(crate) fn waited(thread: &JavaThread, timer: Timer, timeout: Option<Duration>, wakeup: Wakeup) {
    timer.commit(EventKind::MonitorWait, move || {
        let object = Obj::from_bits(thread.awaited.get());
        Event::MonitorWait {
            class: class_of(object),
            notifier: (thread.locker.take_notifier()).filter(|_| wakeup == Wakeup::Notified),
            timeout,
            timed_out: wakeup == Wakeup::TimedOut,
            address: address_of(object),
        }
    });
}

/// Collects the whole heap because the program or an agent has asked.
pub(crate) fn collect_on_request(thread: &JavaThread) {
    REQUESTS.fetch_add(1, Relaxed);
    thread.mutator().collect();
    REQUESTS.fetch_sub(1, Relaxed);
}

/// The world is about to stop for a collection.
pub(crate) fn collection_begins() {
    let timer = Timer::start(EventKind::GarbageCollection);
    let full_before = || pirn_heap::usage().full_collections;
    *COLLECTION.lock() = timer.is_running().then(|| (timer, full_before()));
}

/// The collection has been counted, and the world is about to go on.
pub(crate) fn collection_ends() {
    let Some((timer, full_before)) = COLLECTION.lock().take() else {
        return;
    };
    timer.commit(EventKind::GarbageCollection, || {
        let usage = pirn_heap::usage();
        let is_full = usage.full_collections > full_before;
        Event::GarbageCollection {
            id: (usage.young_collections + usage.full_collections - 1) as u32,
            name: if is_full { "Full" } else { "Young" },
            cause: match is_full && REQUESTS.load(Relaxed) > 0 {
                true => "System.gc()",
                false => "Allocation Failure",
            },
        }
    });
}
