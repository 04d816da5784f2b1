//! The events that the runtime reports by itself.

use std::cell::Cell;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Event, EventKind, Timer, emit, feed, is_enabled, is_recording};
use crate::facade::Instant;
use crate::inspect::{self, Inspector, Subscription, WaitReason};
use crate::scheduler::{Carrier, Shared};
use crate::thread::current_record;
use crate::thread::record::Record;
use crate::{Thread, ThreadKind};

static OBSERVED: Mutex<Vec<(Arc<Shared>, Subscription)>> = Mutex::new(Vec::new());

std::thread_local! {
    /// When this carrier mounted its thread.
    static MOUNTED: Cell<Timer> = const { Cell::new(Timer::OFF) };
}

/// Has each runtime report the steps of its threads' lives that are wanted, and no others.
pub(super) fn update_observers() {
    let mut observed = OBSERVED.lock();
    let steps = [
        (inspect::Event::Start, EventKind::VirtualThreadStart),
        (inspect::Event::Mount, EventKind::Run),
        (inspect::Event::Unmount, EventKind::Run),
        (inspect::Event::End, EventKind::VirtualThreadEnd),
    ];
    let steps = steps.into_iter().filter(|&(_, kind)| is_enabled(kind));
    let steps: Vec<_> = steps.map(|(step, _)| step).collect();
    if steps.is_empty() {
        return observed.clear();
    }
    // Two of the references are this list's own.
    observed.retain(|(runtime, _)| Arc::strong_count(runtime) > 2);
    for runtime in inspect::dump::registered() {
        if !observed.iter().any(|(it, _)| Arc::ptr_eq(it, &runtime)) {
            let subscription = Inspector::new(Arc::clone(&runtime)).observe(Arc::new(on_step));
            observed.push((runtime, subscription));
        }
    }
    for (_, subscription) in observed.iter() {
        subscription.listen(&steps);
    }
}

pub(crate) fn runtime_was_added() {
    if is_recording() {
        update_observers();
    }
}

fn on_step(step: inspect::Event, _: &Thread) {
    match step {
        inspect::Event::Start if super::host::host().is_some() => {}
        inspect::Event::Start => emit(Event::VirtualThreadStart),
        inspect::Event::Mount => MOUNTED.set(Timer::start(EventKind::Run)),
        inspect::Event::Unmount => MOUNTED.replace(Timer::OFF).commit(EventKind::Run, || {
            let carrier = own_carrier().expect("observers run on a carrier");
            Event::Run { carrier }
        }),
        inspect::Event::End => emit(Event::VirtualThreadEnd),
    }
}

pub(super) fn own_carrier() -> Option<Thread> {
    Carrier::with_current(|carrier| carrier?.post().thread.get().cloned())
}

/// The thread in `record` has become ready, and is not queued yet.
#[inline(always)]
pub(crate) fn woken(record: &'static Record) {
    #[cold]
    #[inline(never)]
    fn report(record: &'static Record) {
        if let Some(woken) = Thread::upgrade(record) {
            let from = own_carrier().unwrap_or_else(crate::current);
            emit(Event::Wake { woken, from });
        }
    }
    if is_enabled(EventKind::Wake) {
        report(record);
    }
}

/// The caller is about to block its OS thread.
#[inline]
pub(crate) fn blocking_os_thread() {
    if is_enabled(EventKind::VirtualThreadPinned)
        && current_record().identity().kind() == ThreadKind::Virtual
    {
        feed::note_blocked_carrier();
    }
}

/// Whether the runtime reports waits, which it leaves to a host if there is one.
#[inline(always)]
pub(crate) fn times_waits() -> bool {
    feed::times_own_waits()
}

/// Times a wait of this kind, unless that is left to a host.
#[inline(always)]
pub(crate) fn time_wait(kind: EventKind) -> Timer {
    if times_waits() {
        Timer::start(kind)
    } else {
        Timer::OFF
    }
}

/// The name of what a wait that counts as a park is for. Sleeps and monitors have their own events,
/// and a server's waits for its sockets would drown the rest.
pub(crate) fn parked_class(reason: WaitReason, is_pinned: bool) -> Option<Option<&'static str>> {
    Some(Some(match reason {
        WaitReason::Sleep | WaitReason::MonitorEnter | WaitReason::MonitorWait => return None,
        WaitReason::Read | WaitReason::Write | WaitReason::Readiness if !is_pinned => return None,
        WaitReason::Read | WaitReason::Write | WaitReason::Readiness => "pirn::net",
        WaitReason::Park => return Some(None),
        WaitReason::Join => "pirn::JoinHandle",
        WaitReason::Scope => "pirn::Scope",
        WaitReason::Mutex => "pirn::sync::Mutex",
        WaitReason::RwLock => "pirn::sync::RwLock",
        WaitReason::Condvar => "pirn::sync::Condvar",
        WaitReason::Semaphore => "pirn::sync::Semaphore",
        WaitReason::Barrier => "pirn::sync::Barrier",
        WaitReason::Once => "pirn::sync::Once",
        WaitReason::Send => "pirn::channel::Sender",
        WaitReason::Receive => "pirn::channel::Receiver",
        WaitReason::Select => "pirn::channel::Select",
        WaitReason::Blocking => "pirn::blocking",
        WaitReason::Future => "pirn::block_on",
    }))
}

/// Runs `wait` as a park for a `class`.
#[inline(always)]
pub(crate) fn park<T>(
    class: Option<&'static str>,
    deadline: Instant,
    wait: impl FnOnce() -> T,
) -> T {
    let timeout = (deadline != Instant::NEVER).then(|| deadline.since(Instant::now()));
    let timer = Timer::start(EventKind::ThreadPark);
    let outcome = wait();
    timer.commit(EventKind::ThreadPark, || Event::ThreadPark {
        class: class.map(str::to_owned),
        timeout,
        until: None,
        address: 0,
    });
    outcome
}

/// A VM operation that is under way. Its event is made at the end, when it may be wanted.
pub(crate) struct Operation {
    timer: Timer,
    caller: Thread,
}

impl Operation {
    /// The world has been stopping since `stopping`.
    pub(crate) fn begin(stopping: Timer, id: u64, threads: impl FnOnce() -> usize) -> Option<Self> {
        stopping.commit(EventKind::SafepointBegin, || Event::SafepointBegin {
            safepoint_id: id,
            threads: threads(),
        });
        (!crate::facade::MODEL).then(|| Self {
            timer: Timer::now(),
            caller: crate::current(),
        })
    }

    pub(crate) fn end(self, operation: &'static str, safepoint_id: u64) {
        let Self { timer, caller } = self;
        timer.commit(EventKind::ExecuteVmOperation, || {
            Event::ExecuteVmOperation {
                operation,
                caller,
                safepoint_id,
            }
        });
    }
}
