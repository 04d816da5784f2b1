//! The runtime that carries the virtual threads. It starts with the first of them.

use std::cell::Cell;
use std::sync::OnceLock;

use pirn::sync::Mutex;
use pirn::{Handle, Runtime};

use super::{State, attach};
use crate::prelude::*;
use crate::{boot, os};

/// For calls that go from Java to Rust and back. Only the part in use is ever copied.
const RUN_STACK_BYTES: usize = 2 << 20;

/// So many threads take turns without being copied, for a page or two each.
const RUN_STACKS: usize = 4096;
const LEAST_RUN_STACKS_EACH: usize = 128;

/// Their methods use a carrier's buffers with no lock, so a time slice must not end in them.
const CARRIER_CACHES: [&str; 4] = [
    "sun/nio/ch/Util",
    "sun/nio/ch/IOVecWrapper",
    "sun/nio/fs/NativeBuffers",
    "jdk/internal/misc/CarrierThreadLocal",
];

/// More than those methods' calls go deep.
const CACHE_CALL_DEPTH: usize = 16;

static GET_INTEGER: KnownMethod = KnownMethod::new(
    "java/lang/Integer",
    "getInteger",
    "(Ljava/lang/String;I)Ljava/lang/Integer;",
);
static INTEGER_VALUE: KnownField<i32> = KnownField::new("java/lang/Integer", "value");
static GROUP: KnownClass = KnownClass::new("java/lang/ThreadGroup");

thread_local! {
    static CARRIER: Cell<*const State> = const { Cell::new(std::ptr::null()) };
}

fn setting(thread: &JavaThread, property: &str, default: usize) -> Result<usize> {
    let boxed = GET_INTEGER.call(
        thread,
        &[
            string::new(thread, property)?.into(),
            (default as i32).into(),
        ],
    )?;
    let value = INTEGER_VALUE.get(thread.non_null(boxed.reference())?);
    let refuse = || {
        thread.throw(
            Exception::IllegalArgument,
            format_args!("{property} must be positive, not {value}"),
        )
    };
    usize::try_from(value)
        .ok()
        .filter(|&value| value > 0)
        .ok_or_else(refuse)
}

#[inline]
pub(super) fn runtime(thread: &JavaThread) -> Result<&'static Handle> {
    static RUNTIME: OnceLock<Handle> = OnceLock::new();
    RUNTIME.get().map_or_else(|| start(thread, &RUNTIME), Ok)
}

#[cold]
fn start(thread: &JavaThread, runtime: &'static OnceLock<Handle>) -> Result<&'static Handle> {
    static STARTING: Mutex<()> = Mutex::new(());
    let parallelism = setting(
        thread,
        "jdk.virtualThreadScheduler.parallelism",
        os::processors(),
    )?;
    let most = setting(
        thread,
        "jdk.virtualThreadScheduler.maxPoolSize",
        parallelism.max(256),
    )?;
    let arguments = [
        boot::system_group().into(),
        string::new(thread, "CarrierThreads")?.into(),
    ];
    let group = Global::new(thread.construct(
        GROUP.get(),
        "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V",
        &arguments,
    )?);
    let group: &'static Global = Box::leak(Box::new(group));
    let builder = Runtime::builder()
        .carriers(parallelism.min(most))
        .spare_carriers(most.saturating_sub(parallelism))
        .stack_size(RUN_STACK_BYTES)
        .run_stacks(RUN_STACKS.div_ceil(parallelism).max(LEAST_RUN_STACKS_EACH))
        .around_carrier(move |index, serve| carry(index, group, serve));
    // SAFETY: a Java thread keeps no thread-local across a park, and lends nothing on its native
    // stack: its frames and handles are on the heap, and native code runs on another stack.
    let builder = unsafe { builder.migrate(true).compact_stacks(true) };
    let started = thread.outside(|| {
        let _starting = STARTING.lock();
        if runtime.get().is_none() {
            _ = runtime.set(Box::leak(Box::new(builder.build()?)).handle());
        }
        Ok::<_, std::io::Error>(runtime.wait())
    });
    started.map_err(|error| {
        thread.throw(
            Exception::OutOfMemory,
            format_args!("unable to start the carrier threads: {error}"),
        )
    })
}

/// A carrier is a Java thread that stays outside the world while it serves.
fn carry(index: usize, group: &Global, serve: &mut dyn FnMut()) {
    let Some(attachment) = attach(&format!("carrier-{index}"), Some(group.get()), true) else {
        // The heap is full, and its threads will have to stand for it.
        return serve();
    };
    CARRIER.set(&**attachment.thread());
    attachment.thread().outside(serve);
    CARRIER.take();
}

/// The `Thread` of the OS thread that `thread` is on.
#[inline(never)]
pub(crate) fn carrier_object(thread: &JavaThread) -> Option<Obj> {
    // SAFETY: the pointer is set only while the carrier's state lives. Its object changes only
    // while the world is stopped.
    unsafe { CARRIER.get().as_ref() }.unwrap_or(thread).object()
}

pub(super) fn uses_carrier_caches(thread: &JavaThread) -> bool {
    let mut classes = thread
        .stack
        .activations()
        .take(CACHE_CALL_DEPTH)
        .map(|frame| frame.method().holder());
    classes.any(|class| CARRIER_CACHES.iter().any(|name| class.name == *name))
}
