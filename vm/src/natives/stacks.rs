//! Stack traces of throwables and threads, `StackWalker`, and snapshots for thread dumps.

use super::{Bindings, Unused, native};
use crate::class::Mark;
use crate::invoke;
use crate::object::Array;
use crate::prelude::*;
use crate::thread::{self, Activation, Status};
use crate::trace::{self, Position};

const WALKER: &str = "java/lang/StackStreamFactory$AbstractStackWalker";
const CLASS_INFO: &str = "java/lang/ClassFrameInfo";
const FRAME_INFO: &str = "java/lang/StackFrameInfo";
const SNAPSHOT: &str = "jdk/internal/vm/ThreadSnapshot";
const LOCK: &str = "jdk/internal/vm/ThreadSnapshot$ThreadLock";

pub(super) const NATIVES: &[Bindings] = &[
    (
        "java/lang/Throwable",
        &[native!(
            "fillInStackTrace",
            |thread: &JavaThread, this: Ref, _: i32| {
                trace::fill_in(thread, this).map(|()| this)
            }
        )],
    ),
    (
        "java/lang/Thread",
        &[
            native!("getStackTrace0", stack_trace),
            native!("dumpThreads", stack_traces),
            native!("findScopedValueBindings", scoped_value_bindings),
        ],
    ),
    (
        "java/lang/StackStreamFactory",
        &[native!("checkStackWalkModes", has_known_modes)],
    ),
    (
        WALKER,
        &[
            native!("callStackWalk", begin_walk),
            native!("fetchStackFrames", continue_walk),
        ],
    ),
    (FRAME_INFO, &[native!("expandStackFrameInfo", expand)]),
    (SNAPSHOT, &[native!("create", snapshot)]),
];

static FACTORY: KnownClass = KnownClass::new("java/lang/StackStreamFactory");
static WALKER_CLASS: KnownClass = KnownClass::new(WALKER);
static ANCHOR: KnownField<i64> = KnownField::new(WALKER, "anchor");
static CONSUME: KnownMethod = KnownMethod::new(WALKER, "doStackWalk", "(JIIII)Ljava/lang/Object;");
static SUBJECT: KnownField<Reference> = KnownField::new(CLASS_INFO, "classOrMemberName");
static FLAGS: KnownField<i32> = KnownField::new(CLASS_INFO, "flags");
static BCI: KnownField<i32> = KnownField::new(FRAME_INFO, "bci");
static NAME: KnownField<Reference> = KnownField::new(FRAME_INFO, "name");
static TYPE: KnownField<Reference> = KnownField::new(FRAME_INFO, "type");
static PARK_BLOCKER: KnownField<Reference> = KnownField::new("java/lang/Thread", "parkBlocker");
static THREAD_NAME: KnownField<Reference> = KnownField::new("java/lang/Thread", "name");
static SNAPSHOT_CLASS: KnownClass = KnownClass::new(SNAPSHOT);
static LOCK_CLASS: KnownClass = KnownClass::new(LOCK);

const CLASS_INFO_ONLY: i32 = 0x2;
const SHOW_HIDDEN_FRAMES: i32 = 0x20;
const FILL_LIVE_STACK_FRAMES: i32 = 0x100;

/// `None` if the thread is not alive.
fn stack_trace(thread: &JavaThread, other: Obj) -> Result<Option<Ref>> {
    let Some(guest) = thread::guest_of(other) else {
        return Ok(None);
    };
    let (_leases, positions) = thread.inspect(&guest, "GetStackTrace", |state| {
        let frames = trace::visible(state).take(trace::MAX_DEPTH);
        let positions: Vec<_> = frames.map(|frame| Position::of(&frame)).collect();
        (trace::leases(positions.iter().copied()), positions)
    });
    trace::elements(thread, &positions).map(Some)
}

fn stack_traces(thread: &JavaThread, threads: Ref) -> Result<Ref> {
    thread.new_array_of(
        trace::ELEMENT_CLASS.get().array_class(),
        0..threads.length(),
        |index| {
            Obj::from_bits(threads.get(index)).map_or(Ok(None), |other| stack_trace(thread, other))
        },
    )
}

/// Stands for both forms of `StackTraceElement.of` that take one reference.
pub(super) fn complete_elements(thread: &JavaThread, source: Ref) -> Result<Ref> {
    if source.class().element_kind.is_some() {
        return Ok(source);
    }
    Position {
        code: method_of(thread, source)?.code(thread)?,
        bci: BCI.get(source) as u16,
    }
    .element(thread)
}

/// The bindings are the argument of the youngest `runWith`, of `Thread` or of a `Carrier`.
fn scoped_value_bindings(thread: &JavaThread) -> Option<Obj> {
    let binds = |frame: &Activation| {
        let class = frame.method().holder().name;
        frame.method().name == "runWith"
            && (class == "java/lang/Thread" || class == "java/lang/ScopedValue$Carrier")
    };
    // It is the method's first parameter, which is never assigned.
    let argument = |frame: Activation| crate::debug::read_reference(thread, &frame, 1);
    thread.stack.activations().filter(binds).find_map(argument)
}

fn has_known_modes(thread: &JavaThread) -> bool {
    let modes = [
        ("CLASS_INFO_ONLY", CLASS_INFO_ONLY),
        ("SHOW_HIDDEN_FRAMES", SHOW_HIDDEN_FRAMES),
        ("FILL_LIVE_STACK_FRAMES", FILL_LIVE_STACK_FRAMES),
    ];
    let value_of = |name: &str| {
        FACTORY
            .get()
            .declared_field(name.into())
            .map(|field| field.get(thread, None).int())
    };
    modes
        .into_iter()
        .all(|(name, value)| value_of(name) == Some(value))
}

/// Fills `buffer` from `start` on with the frames below depth `anchor`. Returns their number, and
/// the next anchor.
fn fill(
    thread: &JavaThread,
    mode: i32,
    anchor: i64,
    buffer: Ref,
    start: i32,
    size: i32,
) -> Result<(i32, i64)> {
    if mode & FILL_LIVE_STACK_FRAMES != 0 {
        return Err(thread.throw(
            Exception::UnsupportedOperation,
            "LiveStackFrame is not implemented",
        ));
    }
    let is_shown = |frame: &Activation| {
        mode & SHOW_HIDDEN_FRAMES != 0 || !frame.method().has_mark(Mark::Hidden)
    };
    let frames = thread
        .stack
        .activations_from(anchor as u32 - 1)
        .filter(is_shown);
    let (mut count, mut anchor) = (0, anchor);
    for (index, frame) in (start..size).zip(frames) {
        thread.scope(|| {
            let (info, method) = (
                thread.non_null(buffer.element(thread, index as usize))?,
                frame.method(),
            );
            FLAGS.set(info, FLAGS.get(info) | invoke::member_flags(method));
            if mode & CLASS_INFO_ONLY != 0 {
                SUBJECT.set(thread, info, Some(method.holder().mirror()));
            } else {
                SUBJECT.set(
                    thread,
                    info,
                    Some(invoke::resolved_method_name(thread, method)?),
                );
                BCI.set(info, frame.bci.into());
            }
            Ok(())
        })?;
        (count, anchor) = (count + 1, frame.depth.into());
    }
    Ok((count, anchor))
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn begin_walk(
    thread: &JavaThread,
    this: Ref,
    mode: i32,
    skip: i32,
    _: Unused,
    _: Unused,
    size: i32,
    start: i32,
    buffer: Ref,
) -> Result<Option<Ref>> {
    let is_walkers = |frame: &Activation| {
        let class = frame.method().holder();
        class.is_subtype_of(WALKER_CLASS.get()) || class.name == "java/lang/StackWalker"
    };
    let first = thread
        .stack
        .activations()
        .skip_while(is_walkers)
        .nth(skip as usize);
    let (count, anchor) = fill(
        thread,
        mode,
        first.map_or(1, |frame| i64::from(frame.depth) + 1),
        buffer,
        start,
        size,
    )?;
    let arguments = [
        this.into(),
        anchor.into(),
        skip.into(),
        count.into(),
        start.into(),
        (start + count).into(),
    ];
    Ok(CONSUME.call(thread, &arguments)?.reference())
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn continue_walk(
    thread: &JavaThread,
    this: Ref,
    mode: i32,
    anchor: i64,
    _last_count: i32,
    size: i32,
    start: i32,
    buffer: Ref,
) -> Result<i32> {
    let (count, anchor) = fill(thread, mode, anchor, buffer, start, size)?;
    ANCHOR.set(this, anchor);
    Ok(count)
}

fn method_of(thread: &JavaThread, info: Ref) -> Result<&'static Method> {
    Ok(invoke::method_of_resolved(
        thread.non_null(SUBJECT.get(thread, info))?,
    ))
}

fn expand(thread: &JavaThread, this: Ref) -> Result {
    let method = method_of(thread, this)?;
    NAME.set(
        thread,
        this,
        Some(string::intern_name(thread, method.name)?),
    );
    if TYPE.get_raw(this).is_none() {
        TYPE.set(
            thread,
            this,
            Some(string::from_name(thread, method.descriptor)?),
        );
    }
    Ok(())
}

/// Sets fields by name, in an object that is made too seldom to look them up once.
fn new_with(thread: &JavaThread, class: &KnownClass, fields: &[(&str, Value)]) -> Result<Ref> {
    let object = thread.new_instance(class.get())?;
    for &(name, value) in fields {
        let field = class.get().declared_field(name.into());
        field
            .ok_or_else(|| thread.throw(Exception::NoSuchField, name))?
            .set(thread, Some(object), value);
    }
    Ok(object)
}

fn snapshot(thread: &JavaThread, other: Ref) -> Result<Option<Ref>> {
    let Some(guest) = thread::guest_of(other.obj()) else {
        return Ok(None);
    };
    _ = (PARK_BLOCKER.field(), Status::of(other.obj()));
    // A handshake holds collections off, so it may make roots.
    let (status, (_leases, positions), locks, blocker) =
        thread.inspect(&guest, "GetThreadSnapshot", |state| {
            let status = state
                .object()
                .map_or(Status::Terminated, |object| Status::of(object).0);
            let frames: Vec<_> = trace::visible(state).collect();
            let index_of = |depth: u32| {
                frames
                    .iter()
                    .position(|frame| frame.depth == depth)
                    .map_or(-1, |index| index as i32)
            };
            let held = state.monitors();
            let locks: Vec<_> = held
                .iter()
                .rev()
                .filter_map(|held| {
                    Some((
                        index_of(held.depth),
                        Global::new(Obj::from_bits(held.object)?),
                    ))
                })
                .collect();
            // The numbers are the ordinals of `BlockerLockType`.
            let blocker = match (Obj::from_bits(state.awaited.get()), status) {
                (Some(monitor), Status::Blocked) => Some((1, monitor)),
                (Some(monitor), _) => Some((2, monitor)),
                (None, _) => state
                    .object()
                    .and_then(|object| PARK_BLOCKER.get_raw(object))
                    .map(|blocker| (0, blocker)),
            };
            let positions: Vec<_> = frames.iter().map(Position::of).collect();
            (
                status,
                (trace::leases(positions.iter().copied()), positions),
                locks,
                blocker.map(|(sort, object)| (sort, Global::new(object))),
            )
        });
    if status == Status::Terminated {
        return Ok(None);
    }
    let carrier = thread::carrier_of(&guest).and_then(|carrier| carrier.object());
    let carrier = carrier.map(|carrier| thread.local(carrier));
    let locks = thread.new_array_of(LOCK_CLASS.get(), &locks, |(depth, object)| {
        new_with(
            thread,
            &LOCK_CLASS,
            &[("depth", (*depth).into()), ("obj", object.get().into())],
        )
    })?;
    let fields = [
        ("name", THREAD_NAME.get(thread, other).into()),
        ("threadStatus", (status as i32).into()),
        ("stackTrace", trace::elements(thread, &positions)?.into()),
        ("carrierThread", carrier.into()),
        ("locks", locks.into()),
        (
            "blockerTypeOrdinal",
            blocker.as_ref().map_or(0, |(sort, _)| *sort).into(),
        ),
        (
            "blockerObject",
            blocker.as_ref().map(|(_, object)| object.get()).into(),
        ),
    ];
    new_with(thread, &SNAPSHOT_CLASS, &fields).map(Some)
}
