//! Unloading classes (JLS 12.7), and freeing compiled code, at each full collection. `owner` has the
//! memory and the rule for pointers into it. This is how each holder of one keeps to that rule.
//!
//! | Holder | Keeps it alive | Is purged |
//! |---|---|---|
//! | an instance, a mirror, a `ClassLoader` | by its shape, or that of its anchor | |
//! | a `MemberName`, a reflected member, a backtrace | by a mirror | |
//! | a frame of any thread | its methods, and the memory of its compiled code | |
//! | a loader that has been asked for a class, a hidden nestmate, a linked call site | by [`Owner::need`] | |
//! | a request for code, a compilation under way, a copy of another thread's stack | by a [`Lease`] | |
//! | a breakpoint or a watch | as a root | |
//! | compiled code that has inlined it, guards on it or has its objects as constants | | is discarded |
//! | profiles, the compiler's tables and assumptions, lists of subclasses | | yes |
//! | loading constraints, modules' reads and exports, the recorder's frames | | yes |
//! | a `jmethodID` or a `jfieldID` | | is no pointer, and is checked |
//! | an agent's tag | | dies with the mirror |

mod owner;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use fixedbitset::FixedBitSet;
pub(crate) use owner::{Dead, Kept, Lease, Numbered, Owner, for_each_kept};
use pirn::vm::Safepoint;
use pirn_heap::Roots;

use crate::code::{self, Code};
use crate::compiler::{self, Site};
use crate::prelude::*;
use crate::thread::State;
use crate::{boot, class, debug, recorder};

/// Less growth of native memory than this is not worth a full collection.
const LEAST_GROWTH: usize = 16 << 20;

/// The native memory of the units that the last full collection left.
static SURVIVING_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Collects if classes and code have doubled since the last full collection. A large heap takes
/// longer, and so allows more.
pub(crate) fn collect_if_due(thread: &JavaThread) {
    let surviving = SURVIVING_BYTES.load(Relaxed);
    let growth = owner::bytes().saturating_sub(surviving);
    if growth <= surviving.max(LEAST_GROWTH) || !boot::options().class_unloading {
        return;
    }
    let heap = pirn_heap::usage();
    // The JDK caches lambda forms softly, and their objects would take long to fill the heap.
    if surviving > heap.max / 4 {
        thread.mutator().collect_clearing_soft();
    } else if growth > heap.used / 4 {
        thread.mutator().collect();
    }
}

/// What the frames of all threads are running, by the ids of its [`Code`]s and [`Site`]s.
#[derive(Default)]
pub(crate) struct Running {
    codes: FixedBitSet,
    sites: FixedBitSet,
}

impl Running {
    pub(crate) fn add(&mut self, thread: &State) {
        for frame in thread.stack.frames() {
            if let Some(id) = frame.code_id() {
                self.codes.grow_and_insert(id as usize);
            } else if let Some(id) = frame.site_id() {
                self.sites.grow_and_insert(id as usize);
            }
        }
    }

    fn sites(&self) -> impl Iterator<Item = &'static Site> {
        self.sites.ones().map(|id| Site::with_id(id as u32))
    }

    /// Reports all that keeps a class alive from outside the heap.
    pub(crate) fn report_roots(&self, roots: &mut Roots<'_>) {
        owner::report_leased(roots);
        for code in self.codes.ones().map(|id| Code::with_id(id as u32)) {
            code.method.holder().owner.report(roots);
        }
        self.sites().for_each(|site| site.report_roots(roots));
        if debug::is_possible() {
            Class::all()
                .filter(|class| !class.owner.is_permanent() && is_debugged(class))
                .for_each(|class| class.owner.report(roots));
        }
    }
}

fn is_debugged(class: &Class) -> bool {
    let mut codes = class.methods.iter().filter_map(|it| it.entry.plain());
    let is_watched = |field: &Field| field.is_watched(false) || field.is_watched(true);
    codes.any(Code::has_breakpoints) || class.fields.iter().any(is_watched)
}

/// Takes what has died out of every table. The result may be dropped once the world has gone on.
///
/// # Safety
///
/// The caller is the heap's [`unload`](pirn_heap::Host::unload), and `running` gave this collection's
/// roots.
pub(crate) unsafe fn unload(stopped: &Safepoint<State>, running: &Running) -> Dead {
    // SAFETY: the caller's promise, and the tables are purged next.
    let dead = unsafe {
        compiler::sweep(stopped, running.sites());
        Dead::take()
    };
    SURVIVING_BYTES.store(owner::bytes(), Relaxed);
    let shapes = dead.shapes();
    if !shapes.is_empty() {
        recorder::forget_dead();
        compiler::forget_dead(&shapes);
        class::forget_dead(&shapes);
        code::forget_dead(&shapes);
    }
    dead
}
