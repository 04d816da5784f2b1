//! What the rest of the VM calls when something happens. The caller is inside the world, and may go
//! outside meanwhile. While nobody listens, each costs one relaxed load.

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use pirn::vm::Guest;
use pirn_jvmti::host::{Compiler, FieldUse};
use pirn_jvmti::{Event, Jvmti, MonitorEvent};

use super::code::describe;
use super::frames::{export, position};
use super::{AnyThread, JVMTI, VmHost, field_id, lend, method_id, shim};
use crate::compiler::Notice;
use crate::prelude::*;
use crate::thread::{self, State};

/// The [bits](Event::bit) of the events that the shim wants. The shim filters again.
static WANTED: AtomicU64 = AtomicU64::new(0);

pub(super) fn subscribe(events: &[Event]) {
    WANTED.store(bits_of(events), Relaxed);
}

#[inline(always)]
fn bits_of(events: &[Event]) -> u64 {
    events.iter().fold(0, |bits, event| bits | event.bit())
}

#[inline(always)]
pub(crate) fn wants(event: Event) -> bool {
    wants_any(&[event])
}

#[inline(always)]
fn wants_any(events: &[Event]) -> bool {
    WANTED.load(Relaxed) & bits_of(events) != 0
}

/// Posts something of what `thread` does, if any of `events` is wanted.
#[inline(always)]
fn post(thread: &JavaThread, events: &[Event], post: impl FnOnce(&Jvmti<VmHost>, &AnyThread)) {
    if wants_any(events) {
        post_now(thread, post);
    }
}

/// Agents know a thread only while it is alive.
#[cold]
#[inline(never)]
fn post_now(thread: &JavaThread, post: impl FnOnce(&Jvmti<VmHost>, &AnyThread)) {
    if let Some(guest) = thread.object().and_then(thread::guest_of) {
        post(shim(), &AnyThread::Started(guest));
    }
}

/// Posts a step in a thread's life. It is not cold, since mounts are many.
#[inline(always)]
fn post_life(thread: &JavaThread, event: Event) {
    #[inline(never)]
    fn post_now(thread: &JavaThread, event: Event) {
        // SAFETY: every guest is in an `Arc`, and this one, which is never dropped, counts for nothing.
        let uncounted =
            ManuallyDrop::new(AnyThread::Started(unsafe { Arc::from_raw(thread.guest()) }));
        shim().post(event, &uncounted);
    }

    if wants(event) {
        post_now(thread, event);
    }
}

#[inline]
pub(crate) fn thread_start(thread: &JavaThread) {
    let event = if thread.is_virtual {
        Event::VirtualThreadStart
    } else {
        Event::ThreadStart
    };
    post_life(thread, event);
}

#[inline]
pub(crate) fn thread_end(thread: &JavaThread) {
    let event = if thread.is_virtual {
        Event::VirtualThreadEnd
    } else {
        Event::ThreadEnd
    };
    post_life(thread, event);
}

#[inline]
pub(crate) fn mount(thread: &JavaThread) {
    post_life(thread, Event::VirtualThreadMount);
}

#[inline]
pub(crate) fn unmount(thread: &JavaThread) {
    post_life(thread, Event::VirtualThreadUnmount);
}

/// The interrupt flag of `guest` has been set. This never goes outside.
#[inline]
pub(crate) fn interrupted(guest: &Guest<State>) {
    if let Some(shim) = JVMTI.get() {
        shim.interrupted(&AnyThread::Started(thread::share(guest)));
    }
}

#[inline]
pub(crate) fn step(thread: &JavaThread, method: &'static Method, bci: u16) {
    post(thread, &[Event::SingleStep], |shim, thread| {
        shim.post_step(thread, position(method, bci))
    });
}

#[inline]
pub(crate) fn breakpoint(thread: &JavaThread, method: &'static Method, bci: u16) {
    post(thread, &[Event::Breakpoint], |shim, thread| {
        shim.post_breakpoint(thread, position(method, bci))
    });
}

#[inline]
pub(crate) fn method_entry(thread: &JavaThread, method: &'static Method) {
    post(thread, &[Event::MethodEntry], |shim, thread| {
        shim.post_method_entry(thread, method_id(method))
    });
}

/// The youngest frame is about to end with `result`, or with `None` by an exception.
#[inline]
pub(crate) fn method_exit(thread: &JavaThread, method: &'static Method, result: Option<Value>) {
    post(
        thread,
        &[Event::MethodExit, Event::FramePop],
        |shim, own| {
            shim.post_method_exit(
                own,
                method_id(method),
                thread.stack.depth(),
                result.map(export),
            );
        },
    );
}

/// The youngest frame is about to end with no event.
#[inline]
pub(crate) fn frame_discarded(thread: &JavaThread) {
    if wants(Event::FramePop) {
        shim().frame_discarded(&AnyThread::calling(thread), thread.stack.depth());
    }
}

fn use_of(field: &'static Field, object: Option<Ref>) -> FieldUse {
    FieldUse {
        class: lend(field.holder().mirror()),
        object: object.map(lend),
        field: field_id(field),
    }
}

#[inline]
pub(crate) fn field_access(
    thread: &JavaThread,
    method: &'static Method,
    bci: u16,
    field: &'static Field,
    object: Option<Ref>,
) {
    post(thread, &[Event::FieldAccess], |shim, thread| {
        shim.post_field_access(thread, position(method, bci), use_of(field, object));
    });
}

#[inline]
pub(crate) fn field_modification(
    thread: &JavaThread,
    method: &'static Method,
    bci: u16,
    field: &'static Field,
    object: Option<Ref>,
    value: Value,
) {
    post(thread, &[Event::FieldModification], |shim, thread| {
        let (at, used) = (position(method, bci), use_of(field, object));
        shim.post_field_modification(thread, at, used, field.descriptor.0[0], export(value));
    });
}

#[inline(always)]
pub(crate) fn wants_exceptions() -> bool {
    wants_any(&[Event::Exception, Event::ExceptionCatch])
}

#[inline]
pub(crate) fn exception(
    thread: &JavaThread,
    method: &'static Method,
    bci: u16,
    exception: Ref,
    catch: Option<(&'static Method, u16)>,
) {
    post(thread, &[Event::Exception], |shim, thread| {
        let handler = catch.map(|(method, bci)| position(method, bci));
        shim.post_exception(thread, position(method, bci), lend(exception), handler);
    });
}

#[inline]
pub(crate) fn exception_catch(
    thread: &JavaThread,
    method: &'static Method,
    bci: u16,
    exception: Ref,
) {
    post(thread, &[Event::ExceptionCatch], |shim, thread| {
        shim.post_exception_catch(thread, position(method, bci), lend(exception));
    });
}

/// The caller needs no `Thread`.
pub(crate) fn compiled_method(compilation: Notice, is_loaded: bool) {
    if is_loaded && wants(Event::CompiledMethodLoad) {
        shim().post_compiled_method_load(describe(compilation));
    } else if !is_loaded && wants(Event::CompiledMethodUnload) {
        shim().post_compiled_method_unload(describe(compilation));
    }
}

/// The compiler has made all its stubs.
pub(crate) fn stubs_made() {
    if wants(Event::DynamicCodeGenerated) {
        VmHost
            .stubs()
            .into_iter()
            .for_each(|stub| shim().post_stub(stub));
    }
}

const MONITOR_EVENTS: [Event; 4] = [
    Event::MonitorContendedEnter,
    Event::MonitorContendedEntered,
    Event::MonitorWait,
    Event::MonitorWaited,
];

#[inline(always)]
pub(crate) fn wants_monitors() -> bool {
    wants_any(&MONITOR_EVENTS)
}

#[inline(always)]
fn post_monitor(thread: &JavaThread, object: Ref, what: MonitorEvent) {
    post(thread, &MONITOR_EVENTS, |shim, thread| {
        shim.post_monitor(thread, lend(object), what)
    });
}

#[inline]
pub(crate) fn contended_enter(thread: &JavaThread, object: Ref) {
    post_monitor(thread, object, MonitorEvent::Contended);
}

#[inline]
pub(crate) fn contended_entered(thread: &JavaThread, object: Ref) {
    post_monitor(thread, object, MonitorEvent::Entered);
}

#[inline]
pub(crate) fn monitor_wait(thread: &JavaThread, object: Ref, millis: i64) {
    post_monitor(thread, object, MonitorEvent::Wait { millis });
}

#[inline]
pub(crate) fn monitor_waited(thread: &JavaThread, object: Ref, timed_out: bool) {
    post_monitor(thread, object, MonitorEvent::Waited { timed_out });
}
