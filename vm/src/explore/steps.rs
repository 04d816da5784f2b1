//! Where threads may change over. Translation puts an [`Op::Step`] before each such bytecode.
//!
//! | In | A step comes before |
//! |---|---|
//! | any code | a monitor's entry, a volatile or atomic access, a park, an unpark, `onSpinWait` |
//! | the application's | an access to an array or to a field that is not final, and a call of a `java.util` collection |

use std::hash::BuildHasher;

use pirn::explore::host;
use pirn_classfile::{Instruction as Bytecode, Invocation};
use rustc_hash::FxBuildHasher;

use super::machinery::{is_application, is_machinery, is_quiet};
use super::{is_on, is_playing};
use crate::code::{Instruction, Op};
use crate::interpreter;
use crate::prelude::*;

const UNSAFE: &str = "jdk/internal/misc/Unsafe";
const ATOMIC_PREFIXES: [&str; 3] = ["compareAnd", "weakCompareAnd", "getAnd"];
const ATOMIC_SUFFIXES: [&str; 5] = ["Volatile", "Acquire", "Release", "Opaque", "park"];

/// How the names of `java.util`'s collections end. Their own fields are no steps, so each call is.
const COLLECTIONS: [&str; 7] = [
    "Collection",
    "Deque",
    "Iterator",
    "List",
    "Map",
    "Queue",
    "Set",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Access,
    Monitor,
    Spin,
    /// Whether it is a step is not known until the field has been resolved.
    Field,
}

/// An instruction's `data`.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) sort: Sort,
    /// The constant of a field.
    index: u16,
    mark: u32,
}

impl Step {
    fn new(sort: Sort, index: u16, method: &Method, bci: u16) -> Self {
        let place = (method.holder().name.0, method.name.0, bci);
        let mark = FxBuildHasher.hash_one(place) as u32;
        Self { sort, index, mark }
    }

    fn pack(self) -> u64 {
        (self.sort as u64) << 48 | u64::from(self.index) << 32 | u64::from(self.mark)
    }

    pub(super) fn unpack(data: u64) -> Self {
        Self {
            sort: [Sort::Access, Sort::Monitor, Sort::Spin, Sort::Field][(data >> 48) as usize],
            index: (data >> 32) as u16,
            mark: data as u32,
        }
    }
}

fn may_have_steps(method: &Method) -> bool {
    // Each of `Unsafe`'s methods is one step, at its call.
    let class = method.holder();
    !class.is_hidden && class.name != UNSAFE && !is_machinery(method)
}

/// The `data` of the step before a `synchronized` method enters its monitor.
pub(crate) fn step_at_entry(method: &Method) -> Option<u64> {
    (is_on() && !method.is_native() && may_have_steps(method))
        .then(|| Step::new(Sort::Monitor, 0, method, 0).pack())
}

/// The `data` of the step before `bytecode`, if it has one.
#[inline]
pub(crate) fn step_before(method: &Method, bci: u16, bytecode: &Bytecode<'_>) -> Option<u64> {
    let (sort, index) = is_on().then(|| sort_of(method.holder(), bytecode))??;
    may_have_steps(method).then(|| Step::new(sort, index, method, bci).pack())
}

fn sort_of(user: &'static Class, bytecode: &Bytecode<'_>) -> Option<(Sort, u16)> {
    let pool = user.pool();
    let sort = match *bytecode {
        Bytecode::MonitorEnter => Sort::Monitor,
        Bytecode::ArrayLoad(_) | Bytecode::ArrayStore(_) if is_application(user) => Sort::Access,
        Bytecode::GetField(index)
        | Bytecode::PutField(index)
        | Bytecode::GetStatic(index)
        | Bytecode::PutStatic(index) => {
            let member = pool.member(index);
            let is_own = pool.class_name(member.class) == user.name;
            match is_own.then(|| user.find_field(member.name, member.descriptor)) {
                Some(Some(field)) => is_shared(user, field).then_some(Sort::Access)?,
                _ => return Some((Sort::Field, index)),
            }
        }
        Bytecode::Invoke(invocation, index) => {
            let member = pool.member(index);
            let (class, name) = (pool.class_name(member.class), member.name);
            if class == "java/lang/Thread" && name == "onSpinWait" {
                return Some((Sort::Spin, 0));
            }
            let is_dispatched = !matches!(invocation, Invocation::Static | Invocation::Special);
            let is_step = (class == UNSAFE && is_atomic(name))
                || (is_application(user) && is_dispatched && is_plain_access(class, name));
            is_step.then_some(Sort::Access)?
        }
        _ => return None,
    };
    Some((sort, 0))
}

fn is_shared(user: &Class, field: &Field) -> bool {
    field.flags.contains(Flags::VOLATILE)
        || (is_application(user) && !field.flags.contains(Flags::FINAL))
}

fn ends_with_any(name: Name<'_>, suffixes: &[&str]) -> bool {
    (suffixes.iter()).any(|suffix| name.ends_with(suffix.as_bytes()))
}

fn is_atomic(name: Name<'_>) -> bool {
    ends_with_any(name, &ATOMIC_SUFFIXES)
        || (ATOMIC_PREFIXES.iter()).any(|prefix| name.starts_with(prefix.as_bytes()))
}

fn is_plain_access(class: Name<'_>, name: Name<'_>) -> bool {
    (class.package() == "java/util" && ends_with_any(class, &COLLECTIONS))
        || (class == "java/lang/invoke/VarHandle" && (name == "get" || name == "set"))
}

/// Runs an [`Op::Step`] of the youngest frame.
#[inline(never)]
pub(crate) fn step(thread: &JavaThread, instruction: &Instruction) {
    let mut step = Step::unpack(instruction.data());
    if step.sort == Sort::Field {
        let user = interpreter::running_method(thread).holder();
        // If it cannot be resolved, the access itself will say so.
        let Ok(field) = user.resolve_field(thread, step.index) else {
            return thread.exception.set(0);
        };
        if !is_shared(user, field) {
            return instruction.replace(Op::Nop, instruction.data());
        }
        step.sort = Sort::Access;
        instruction.replace(Op::Step, step.pack());
    }
    if is_playing() && !is_quiet(thread) {
        thread.outside(|| match step.sort {
            Sort::Spin => pirn::yield_now(),
            _ => host::step(step.mark),
        });
    }
}

/// Others can see a thread's end, in `isAlive` and in a join that times out.
#[inline]
pub(crate) fn step_before_end(thread: &JavaThread) {
    if is_playing() {
        thread.outside(|| host::step(0));
    }
}
