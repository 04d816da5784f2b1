//! The events of a class's loading, which `class` calls. Each costs one relaxed load if no agent
//! listens.
//!
//! The VM may need a class that it [knows](KnownClass) where no agent's code may run. Such a class is
//! not offered to `ClassFileLoadHook`, and its `ClassLoad` comes before the next class event.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use pirn_jvmti::Event;
use pirn_jvmti::host::ClassFileLoad;

use crate::class::{Definition, Loader, Module};
use crate::jvmti::events::wants;
use crate::jvmti::{AnyThread, lend, shim};
use crate::prelude::*;

static READ_AGENTS: KnownMethod = KnownMethod::new(
    "jdk/internal/module/Modules",
    "transformedByAgent",
    "(Ljava/lang/Module;)V",
);

/// The classes whose `ClassLoad` has been put off, oldest first.
static UNANNOUNCED: Mutex<VecDeque<&'static Class>> = Mutex::new(VecDeque::new());

thread_local! {
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
}

/// Runs `load`, which must not park, and calls no agent meanwhile.
#[inline(never)]
pub(crate) fn quietly<T>(load: impl FnOnce() -> T) -> T {
    let outer = IS_QUIET.replace(true);
    let outcome = load();
    IS_QUIET.set(outer);
    outcome
}

/// Loads a known class as any other, for a caller that is about to run Java code anyway.
#[cold]
pub(crate) fn openly(thread: &JavaThread, name: &'static str) -> Result {
    if wants(Event::ClassFileLoadHook) {
        Loader::boot().find(thread, name.into())?;
    }
    Ok(())
}

// Never inlined, since the thread may have moved to another OS thread.
#[inline(never)]
fn is_quiet() -> bool {
    IS_QUIET.get()
}

/// The file that agents want in place of `bytes`, if any do.
pub(crate) fn transform(
    thread: &JavaThread,
    loader: &Loader,
    bytes: &[u8],
    definition: &Definition<'_>,
) -> Option<Vec<u8>> {
    if !wants(Event::ClassFileLoadHook) || definition.hidden.is_some() || is_quiet() {
        return None;
    }
    let load = ClassFileLoad {
        name: definition.name.map(|name| name.0),
        loader: loader.object().map(lend),
        domain: definition.domain.map(lend),
        bytes,
    };
    shim().post_class_file(identity(thread).as_ref(), load)
}

/// Lets a module that agents have changed read the unnamed modules that their own classes are in.
pub(crate) fn transformed_in(thread: &JavaThread, module: &'static Module) -> Result {
    let Some(object) = module.object().filter(|_| module.name.is_some()) else {
        return Ok(());
    };
    if module.is_transformed.swap(true, Relaxed) {
        return Ok(());
    }
    READ_AGENTS.call(thread, &[object.into()]).map(drop)
}

/// A class has been defined.
pub(crate) fn loaded(thread: &JavaThread, class: &'static Class) {
    if !wants(Event::ClassLoad) {
        return;
    }
    if is_quiet() {
        return UNANNOUNCED.lock().push_back(class);
    }
    catch_up(thread);
    shim().post_class_load(identity(thread).as_ref(), class);
}

/// Whether [`prepared`] has anything to do.
pub(crate) fn hears_of_preparation() -> bool {
    wants(Event::ClassPrepare) || wants(Event::ClassLoad)
}

/// A class has been linked, and no code of its has run.
pub(crate) fn prepared(thread: &JavaThread, class: &'static Class) {
    catch_up(thread);
    shim().post_class_prepare(identity(thread).as_ref(), class);
}

fn catch_up(thread: &JavaThread) {
    let next = || UNANNOUNCED.lock().pop_front();
    while let Some(class) = next() {
        shim().post_class_load(identity(thread).as_ref(), class);
    }
}

/// A thread that is attaching has none yet.
fn identity(thread: &JavaThread) -> Option<AnyThread> {
    AnyThread::of(thread.object()?)
}
