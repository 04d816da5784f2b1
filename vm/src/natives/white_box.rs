//! What tests may ask of the VM under `-XX:+WhiteBoxAPI`, through the static native methods of any
//! class called `WhiteBox`. Asking changes nothing: no frame is deoptimised, and no bias revoked.

use pirn::vm::LockWord;

use super::reflect::method_of;
use super::{Binding, native};
use crate::compiler::{self, Tier};
use crate::prelude::*;
use crate::thread::{self, WORLD};
use crate::{boot, debug};

static RUN: KnownMethod = KnownMethod::new("java/lang/Runnable", "run", "()V");

const NATIVES: &[Binding] = &[
    native!("flag", flag),
    native!("isMethodCompiled", is_method_compiled),
    native!("isFrameCompiled", is_frame_compiled),
    native!("isFrameDeoptimized", is_frame_deoptimized),
    native!("allocatedBytes", allocated_bytes),
    native!("lockEntries", lock_entries),
];

/// The natives trust their arguments' classes, so the user's declarations must be just these.
const DESCRIPTORS: [&str; NATIVES.len()] = [
    "(Ljava/lang/String;)Ljava/lang/String;",
    "(Ljava/lang/reflect/Executable;)Z",
    "(Ljava/lang/Thread;I)Z",
    "(Ljava/lang/Thread;I)Z",
    "(Ljava/lang/Runnable;)J",
    "(Ljava/lang/Object;)I",
];

pub(super) fn find(method: &Method) -> Option<&'static Binding> {
    let simple_name = method.holder().name.0.rsplit(|&byte| byte == b'/').next()?;
    let is_offered = method.is_native()
        && method.is_static()
        && simple_name == b"WhiteBox"
        && boot::options().compilation.white_box;
    let mut rows = NATIVES.iter().zip(DESCRIPTORS).filter(|_| is_offered);
    let row =
        rows.find(|(it, descriptor)| method.name == it.name && method.descriptor == *descriptor);
    Some(row?.0)
}

fn flag(thread: &JavaThread, name: Ref) -> Result<Option<Ref>> {
    let value = boot::options().flag(&string::to_text(name));
    value.map(|text| string::new(thread, &text)).transpose()
}

fn is_method_compiled(_: &JavaThread, reflected: Ref) -> bool {
    compiler::is_compiled(method_of(reflected))
}

/// `depth` counts as JVMTI's does.
fn tier(thread: &JavaThread, other: Ref, depth: i32) -> Result<Tier> {
    let guest = thread::guest_of(other.obj()).zip(usize::try_from(depth).ok());
    let tier = guest.and_then(|(guest, depth)| {
        thread.inspect(&guest, "WhiteBox", |state| {
            let frames = state.stack.activations();
            let frame = frames.filter(|it| !debug::is_transition(it)).nth(depth)?;
            Some(frame.tier(state))
        })
    });
    let refusal = format_args!("the thread has no frame at depth {depth}");
    tier.ok_or_else(|| thread.throw(Exception::IllegalArgument, refusal))
}

fn is_frame_compiled(thread: &JavaThread, other: Ref, depth: i32) -> Result<bool> {
    Ok(matches!(tier(thread, other, depth)?, Tier::Compiled))
}

fn is_frame_deoptimized(thread: &JavaThread, other: Ref, depth: i32) -> Result<bool> {
    Ok(matches!(tier(thread, other, depth)?, Tier::Deoptimized))
}

/// Compiled code allocates by moving its mutator's cursor, and counts nothing. So the thread is
/// pinned, which leaves that mutator to it alone.
fn allocated_bytes(thread: &JavaThread, action: Ref) -> Result<i64> {
    // The verifier takes any object for an interface.
    if !action.is_instance_of(RUN.get().holder()) {
        return Err(thread.throw(Exception::IllegalArgument, "the action is no Runnable"));
    }
    pirn::vm::pin();
    let before = thread.mutator().allocated_bytes();
    let outcome = thread.call_virtual(RUN.get(), &[action.into()]);
    let after = thread.mutator().allocated_bytes();
    pirn::vm::unpin();
    outcome.map(|_| (after - before) as i64)
}

/// What the lock word itself says, which leaves out the entries that compiled code has not made.
fn lock_entries(thread: &JavaThread, object: Ref) -> i32 {
    thread.outside(|| {
        let _stopped = WORLD.stop("WhiteBox");
        object.with_lock_word(LockWord::entry_count) as i32
    })
}
