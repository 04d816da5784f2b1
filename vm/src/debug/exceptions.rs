//! Reports throws and catches, and the frames that an exception leaves.

use pirn_classfile::Instruction as Bytecode;

use super::probes::{EXITS, bytecode_of};
use crate::interpreter::catches;
use crate::jvmti::events;
use crate::object::Weak;
use crate::prelude::*;
use crate::thread::Activation;

/// An exception whose throw has been reported, and that no Java code has caught.
pub(super) struct InFlight {
    exception: Weak,
    /// Once it has left its frame, native code may drop it and Java code may throw it anew.
    has_left: bool,
}

/// Whether the interpreter must take the thread's exceptions from frame to frame, for an agent to hear.
#[inline]
pub(crate) fn follows_exceptions(thread: &JavaThread) -> bool {
    let is_in_flight = || thread.with_any_rare(|rare| rare.debug.in_flight.is_some()) == Some(true);
    super::is_possible()
        && (events::wants_exceptions() || thread.attention.has_any(EXITS) || is_in_flight())
}

/// Reports the pending exception in the first Java frame that it reaches, and not again as it comes
/// back through native frames.
pub(crate) fn note_throw(thread: &JavaThread) {
    let is_in_java = thread
        .stack
        .youngest()
        .code()
        .is_some_and(|code| !code.method.is_native());
    if !events::wants_exceptions() || !is_in_java {
        return;
    }
    let frame = || thread.stack.activations().next().expect("it is in Java");
    let is_reported = |flight: &InFlight| {
        flight.exception.get() == thread.pending_exception()
            && !(flight.has_left && matches!(bytecode_of(&frame()), Some(Bytecode::Throw)))
    };
    if thread.with_rare(|rare| rare.debug.in_flight.as_ref().is_some_and(is_reported)) {
        return;
    }
    thread.scope(|| {
        let catch = thread
            .stack
            .activations()
            .find_map(|Activation { code, at, .. }| {
                let (_, target) = code
                    .handlers_at(at)
                    .find(|(handler, _)| catches(thread, code, handler))?;
                Some((code.method, code.handler_bci(target)))
            });
        let exception = thread.local(thread.pending_exception().expect("it has thrown"));
        let frame = frame();
        events::exception(thread, frame.method(), frame.bci, exception, catch);
        let flight = InFlight {
            exception: Weak::new(exception),
            has_left: false,
        };
        thread.with_rare(|rare| rare.debug.in_flight = Some(flight));
    });
}

/// The youngest frame is at the start of a handler.
pub(crate) fn note_catch(thread: &JavaThread) {
    thread.with_any_rare(|rare| rare.debug.in_flight = None);
    if events::wants_exceptions() {
        let (frame, at) = (
            thread.stack.activations().next().expect("it has caught"),
            thread.stack.youngest().at,
        );
        let bits = thread.read_slots(&frame, frame.code.locals, 1);
        thread.scope(|| {
            let exception = thread
                .local_from_bits(bits as u32)
                .expect("null is never thrown");
            events::exception_catch(
                thread,
                frame.method(),
                frame.code.handler_bci(at),
                exception,
            );
        });
    }
}

/// Native code has cleared an exception. As on HotSpot that is no event, but a further throw of it is.
pub(crate) fn note_clear(thread: &JavaThread) {
    thread.with_any_rare(|rare| rare.debug.in_flight = None);
}

/// The youngest frame has no handler.
pub(crate) fn note_abrupt_exit(thread: &JavaThread) {
    // Put aside, since a callback may run Java code that throws and catches.
    let flight = thread.with_any_rare(|rare| rare.debug.in_flight.take());
    if thread.attention.has_any(EXITS) {
        thread.scope(|| {
            events::method_exit(thread, crate::interpreter::running_method(thread), None)
        });
    }
    if let Some(flight) = flight.flatten() {
        let flight = InFlight {
            has_left: true,
            ..flight
        };
        thread.with_rare(|rare| rare.debug.in_flight = Some(flight));
    }
}
