//! What a story says of a thread.

use pirn::explore::host::{Host, Place};
use pirn_classfile::Instruction as Bytecode;

use super::machinery::is_application;
use super::steps::{Sort, Step};
use crate::code::Op;
use crate::prelude::*;
use crate::thread::{self, Activation, State, WORLD};
use crate::trace::{self, Position};

pub(super) struct Places;

impl Host for Places {
    fn place(&self, wanted: &pirn::Thread, is_waiting: bool) -> Place {
        let (stopped, mut place) = (WORLD.stop("TellSchedule"), Place::default());
        let mut waiter = None;
        stopped.for_each_guest(|guest| {
            if let Some(object) = guest.object().filter(|_| guest.is_bound_to(wanted)) {
                place.name = Some(name_of(object));
                place.action = action(guest, is_waiting);
                place.site = site(guest);
                waiter = is_waiting.then(|| thread::id_of(object));
            }
        });
        place.holder = waiter.and_then(|waiter| thread::blocker_of(&stopped, waiter));
        place
    }
}

/// A thread with no name goes by its id, as in its `toString`.
pub(super) fn name_of(thread: Obj) -> String {
    match thread::name_of(thread) {
        name if name.is_empty() => format!("#{}", thread::id_of(thread)),
        name => name,
    }
}

fn is_the_programs(frame: &Activation) -> bool {
    is_application(frame.method().holder())
}

/// The program's youngest frame.
pub(super) fn site(state: &State) -> Option<String> {
    let frame = trace::visible(state).find(is_the_programs)?;
    Some(Position::of(&frame).to_string())
}

fn action(state: &State, is_waiting: bool) -> Option<String> {
    let Some(youngest) = trace::visible(state).next() else {
        let action = match is_waiting {
            true => "waits for the other threads",
            false => "is about to end",
        };
        return Some(action.into());
    };
    if is_the_programs(&youngest) {
        return match is_waiting {
            true => (state.awaited.get() == 0).then(|| "waits for a class's initialiser".into()),
            false => own_action(state, &youngest),
        };
    }
    let calls = trace::visible(state).take_while(|frame| !is_the_programs(frame));
    let calls: Vec<_> = calls.map(|frame| frame.method()).collect();
    // Where the program has no frame, as in a pool's worker, the innermost `run` stands for it.
    let run = calls.iter().position(|call| call.name.starts_with(b"run"));
    let call = match run.filter(|_| site(state).is_none()) {
        Some(run) => calls[run.saturating_sub(is_waiting.into())],
        None => calls.last()?,
    };
    let verb = if is_waiting { "waits in" } else { "is in" };
    Some(format!("{verb} {}", member(call.holder().name, call.name)))
}

/// What the program's own code is about to do.
fn own_action(state: &State, frame: &Activation) -> Option<String> {
    // SAFETY: its frame keeps the code alive.
    let (op, data) = unsafe { &*state.stack.youngest().at }.fetch();
    if op == Op::Step && Step::unpack(data).sort == Sort::Monitor {
        return Some("enters a monitor".into());
    }
    let (bytes, pool) = (
        frame.method().bytecode()?.bytes,
        frame.method().holder().pool(),
    );
    let (verb, index) = match Bytecode::decode(bytes, frame.bci.into())?.0 {
        Bytecode::ArrayLoad(_) => return Some("reads an array".into()),
        Bytecode::ArrayStore(_) => return Some("writes an array".into()),
        Bytecode::GetField(index) | Bytecode::GetStatic(index) => ("reads", index),
        Bytecode::PutField(index) | Bytecode::PutStatic(index) => ("writes", index),
        Bytecode::Invoke(_, index) => ("calls", index),
        _ => return None,
    };
    let named = pool.member(index);
    let named = member(pool.class_name(named.class), named.name);
    Some(format!("{verb} {named}"))
}

/// Without the package.
fn member(class: Name<'_>, name: Name<'_>) -> String {
    let class = class
        .rsplit(|&byte| byte == b'/')
        .next()
        .unwrap_or_default();
    format!("{}.{name}", Name(class))
}
