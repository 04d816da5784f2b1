//! How threads start, attach and end.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::fence;
use std::{io, ptr};

use parking_lot::Mutex;
use pirn::vm::{Guest, LockWord};

use super::remains::retire;
use super::status::{self, GUEST};
use super::{CURRENT, JavaThread, OtherThread, State, Status, WORLD, carriers};
use crate::jvmti::events;
use crate::prelude::*;
use crate::{boot, debug, explore, launch, os};

/// What `-Xss` limits: the Java frames.
const DEFAULT_STACK_BYTES: usize = 1 << 20;
const MIN_STACK_BYTES: usize = 64 << 10;

/// For native code, and for calls that go from Java to Rust and back.
const OS_STACK_BYTES: usize = 8 << 20;

const THREAD: &str = "java/lang/Thread";
static CLASS: KnownClass = KnownClass::new(THREAD);
static CONSTRUCTOR: KnownMethod = KnownMethod::new(
    THREAD,
    "<init>",
    "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V",
);
static UNNAMED_CONSTRUCTOR: KnownMethod = KnownMethod::new(
    THREAD,
    "<init>",
    "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V",
);
pub(super) static RUN: KnownMethod = KnownMethod::new(THREAD, "run", "()V");
static EXIT: KnownMethod = KnownMethod::new(THREAD, "exit", "()V");

/// The live platform threads, oldest first, each with whether it is a daemon.
static PLATFORM: Mutex<Vec<(OtherThread, bool)>> = Mutex::new(Vec::new());
static PLATFORM_CHANGED: parking_lot::Condvar = parking_lot::Condvar::new();
/// Takes its place in an exploration.
static LAST_THREAD: explore::Sleeper = explore::Sleeper::new();

/// Of platform threads. `live` and `daemons` are filled in when they are asked for.
#[derive(Clone, Copy)]
pub(crate) struct Counts {
    pub(crate) started: usize,
    pub(crate) peak: usize,
    pub(crate) live: usize,
    pub(crate) daemons: usize,
}

static COUNTS: Mutex<Counts> = Mutex::new(Counts {
    started: 0,
    peak: 0,
    live: 0,
    daemons: 0,
});

pub(crate) fn spawn_os_thread(
    name: &str,
    stack_bytes: usize,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<()> {
    spawn_joinable(name, stack_bytes, body).map(drop)
}

/// Every OS thread of the VM, but the runtime's own, starts here.
pub(crate) fn spawn_joinable(
    name: &str,
    stack_bytes: usize,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<std::thread::JoinHandle<()>> {
    let builder = std::thread::Builder::new().name(name.replace('\0', ""));
    builder
        .stack_size(stack_bytes.max(OS_STACK_BYTES))
        .spawn(body)
}

fn stack_bytes(requested: Option<usize>) -> usize {
    requested
        .or(boot::options().stack_size.filter(|&size| size > 0))
        .unwrap_or(DEFAULT_STACK_BYTES)
        .max(MIN_STACK_BYTES)
}

/// Makes `object` alive.
fn enlist(guest: &OtherThread, object: Obj) {
    Status::Runnable.set(object);
    debug::welcome(guest);
    GUEST.set(object, Arc::as_ptr(guest).expose_provenance() as i64);
    if !guest.is_virtual {
        let mut platform = PLATFORM.lock();
        platform.push((Arc::clone(guest), status::is_daemon(object)));
        let mut counts = COUNTS.lock();
        (counts.started, counts.peak) = (counts.started + 1, counts.peak.max(platform.len()));
    }
}

fn delist(guest: &Guest<State>) {
    if !guest.is_virtual {
        let mut platform = PLATFORM.lock();
        platform.retain(|(other, _)| !ptr::eq(&**other, guest));
        if explore::is_on() && platform.iter().filter(|(_, is_daemon)| !is_daemon).count() <= 1 {
            LAST_THREAD.wake();
        }
        drop(platform);
        PLATFORM_CHANGED.notify_all();
    }
}

/// Starts the thread that `object` stands for.
pub(crate) fn start(thread: &JavaThread, object: Ref) -> Result {
    let runtime = match explore::runtime() {
        None if status::is_virtual(object.obj()) => Some(carriers::runtime(thread)?),
        directed => directed,
    };
    start_with(thread, object, runtime, |thread| thread.call_own(&RUN))
}

/// Starts a daemon that runs `body`, inside the world, in place of `run`.
pub(crate) fn start_agent(
    thread: &JavaThread,
    object: Ref,
    body: Box<dyn FnOnce(&JavaThread) + Send>,
) -> Result {
    status::set_daemon(object.obj(), true);
    start_with(thread, object, None, |thread| {
        body(thread);
        Ok(())
    })
}

/// With no `runtime` it gets an OS thread.
fn start_with(
    thread: &JavaThread,
    object: Ref,
    runtime: Option<&pirn::Handle>,
    body: impl FnOnce(&JavaThread) -> Result + Send + 'static,
) -> Result {
    let is_virtual = status::is_virtual(object.obj());
    let bytes = stack_bytes(status::requested_stack_size(object.obj()));
    let guest = WORLD.admit(State::new(Some(object.obj()), is_virtual, bytes));
    enlist(&guest, object.obj());
    let own = Arc::clone(&guest);
    let started = match runtime {
        Some(runtime) => pirn::Builder::new()
            .spawn_on(runtime, || run(own, body))
            .map(drop),
        None => {
            let name = status::name_of(object.obj());
            thread.outside(|| spawn_os_thread(&name, bytes, || run(own, body)))
        }
    };
    started.map_err(|error| {
        GUEST.set(object, 0);
        Status::New.set(object.obj());
        delist(&guest);
        guest.object.take();
        thread.outside(|| retire(guest));
        thread.throw(
            Exception::OutOfMemory,
            format_args!("unable to create native thread: {error}"),
        )
    })
}

fn run(guest: OtherThread, body: impl FnOnce(&JavaThread) -> Result) {
    let thread = JavaThread::adopt(&guest);
    announce(thread);
    if body(thread).is_err() {
        launch::report_uncaught(thread);
    }
    explore::step_before_end(thread);
    drop(Attachment(guest));
}

#[inline(never)]
fn announce(thread: &JavaThread) {
    if !thread.is_virtual {
        thread.with_rare(|rare| rare.cpu_clock = Some(os::CpuClock::of_caller()));
    }
    crate::recorder::introduce(thread);
    events::thread_start(thread);
    if thread.is_virtual {
        thread.is_announced.set(true);
        events::mount(thread);
    }
}

/// The calling thread is a Java thread for as long as this lives. It is dropped inside the world.
pub(crate) struct Attachment(OtherThread);

impl Attachment {
    /// Enters the world as a thread that has no `Thread` yet.
    pub(crate) fn new() -> Self {
        let guest = WORLD.admit(State::new(None, false, stack_bytes(None)));
        JavaThread::adopt(&guest);
        Self(guest)
    }

    pub(crate) fn thread(&self) -> &JavaThread {
        JavaThread::of(&self.0)
    }

    /// Makes its `Thread`, which with no name gets a numbered one.
    pub(crate) fn introduce<'a>(
        &self,
        name: impl Into<Option<&'a str>>,
        group: Ref,
        is_daemon: bool,
    ) -> Result {
        let thread = self.thread();
        thread.scope(|| {
            let object = thread.new_instance(CLASS.get())?;
            // The constructor knows an attaching thread by its being the current one.
            thread.object.set(object.obj().bits());
            let name = name
                .into()
                .map(|name| string::new(thread, name))
                .transpose();
            let made = name.and_then(|name| {
                let constructor = if name.is_some() {
                    &CONSTRUCTOR
                } else {
                    &UNNAMED_CONSTRUCTOR
                };
                constructor.call(thread, &[object.into(), group.into(), name.into()])
            });
            made.inspect_err(|Thrown| thread.object.set(0))?;
            status::set_daemon(object.obj(), is_daemon);
            enlist(&self.0, object.obj());
            announce(thread);
            Ok(())
        })
    }
}

/// Makes the calling OS thread a Java thread, by default in the main group, and enters the world.
pub(crate) fn attach(
    name: Option<&str>,
    group: Option<Ref>,
    is_daemon: bool,
) -> Option<Attachment> {
    let attachment = Attachment::new();
    attachment
        .introduce(name, group.unwrap_or_else(boot::main_group), is_daemon)
        .ok()?;
    Some(attachment)
}

impl Drop for Attachment {
    #[inline(never)]
    fn drop(&mut self) {
        let thread = self.thread();
        thread.exception.take();
        if let Some(object) = thread.object().map(|object| thread.local(object)) {
            _ = thread.call_own(&EXIT);
            if thread.is_virtual {
                thread.is_announced.set(false);
                events::unmount(thread);
            }
            events::thread_end(thread);
            thread.unlock_everything();
            release_joiners(thread, object);
        } else {
            delist(&self.0);
        }
        // A handshake may still come, and must find nothing stale.
        thread.object.take();
        thread.stack.trim();
        thread.held.take();
        thread.locals.truncate(0);
        thread.scoped_value_cache.take();
        debug::forget(thread);
        thread.leave();
        forget_current();
        retire(Arc::clone(&self.0));
    }
}

/// Makes the `Thread` one that has ended.
fn release_joiners(thread: &JavaThread, object: Ref) {
    let end = || {
        // Whoever has joined it must not find it counted.
        delist(thread.guest());
        Status::Terminated.set(object.obj());
        fence(Release);
        GUEST.set(object, 0);
    };
    // Nothing promises that a virtual thread takes its own monitor to end, and few are being joined.
    if thread.is_virtual {
        end();
        fence(SeqCst); // Partner: a joiner's entry into the monitor, before it looks.
        if object.with_lock_word(LockWord::is_unused) {
            return;
        }
    }
    _ = thread.synchronized(object, || {
        end();
        thread.notify_or_throw(object.obj(), true)
    });
}

#[inline(never)]
fn forget_current() {
    CURRENT.with(|current| current.store(ptr::null_mut(), Relaxed));
}

pub(crate) fn platform_threads(thread: &JavaThread) -> Vec<Ref> {
    // A listed thread's object changes only while the world is stopped.
    PLATFORM
        .lock()
        .iter()
        .filter_map(|(guest, _)| guest.object())
        .map(|object| thread.local(object))
        .collect()
}

/// The platform threads that are inside the world now.
pub(super) fn platform_threads_inside() -> Vec<OtherThread> {
    let platform = PLATFORM.lock();
    let inside = platform.iter().filter(|(guest, _)| guest.is_inside());
    inside.map(|(guest, _)| Arc::clone(guest)).collect()
}

pub(crate) fn platform_counts() -> Counts {
    let platform = PLATFORM.lock();
    let daemons = platform.iter().filter(|(_, is_daemon)| *is_daemon).count();
    Counts {
        live: platform.len(),
        daemons,
        ..*COUNTS.lock()
    }
}

pub(crate) fn reset_peak_count() {
    let platform = PLATFORM.lock();
    COUNTS.lock().peak = platform.len();
}

/// Returns when every other platform thread is a daemon.
pub(crate) fn wait_for_non_daemons(thread: &JavaThread) {
    let keeps_vm_alive =
        |(guest, is_daemon): &(OtherThread, bool)| !is_daemon && !ptr::eq(&**guest, thread.guest());
    thread.outside(|| {
        while explore::is_directed() && PLATFORM.lock().iter().any(keeps_vm_alive) {
            LAST_THREAD.wait();
        }
        PLATFORM_CHANGED.wait_while(&mut PLATFORM.lock(), |threads| {
            threads.iter().any(keeps_vm_alive)
        })
    });
}
