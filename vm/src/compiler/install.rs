//! Puts compiled code into use, and takes it out again.
//!
//! The compiler's thread installs code while it is inside the world, having checked its assumptions.
//! Whoever breaks one stops the world first. So the code is either refused, or found.
//!
//! Each compilation is a unit of its own. It keeps no class alive, and is freed by the first full
//! collection that finds it out of use and in no frame.

use std::fs::{self, File};
use std::io::Write;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{LazyLock, OnceLock};
use std::time::Instant;
use std::{fmt, mem, process, ptr};

use parking_lot::Mutex;
use pirn::vm::Safepoint;
use rustc_hash::{FxHashMap, FxHashSet};

use super::backend::Backend;
use super::graph::Assumption;
use super::{Counter, Site, build, lower, queue, settings, stubs};
use crate::class::MemberId;
use crate::jvmti::events;
use crate::prelude::*;
use crate::thread::{Frame, State, WORLD};

/// Code is compiled again after this many of its guards have failed, and each time after four times
/// as many as before.
const TOLERATED_FAILURES: u32 = 16;

/// The machine code for one way into a method.
pub(crate) struct Compilation {
    pub(super) owner: Owner,
    pub(crate) method: &'static Method,
    /// The loop at which a running call changes over to it, or `None` if it is for whole calls.
    pub(crate) loop_bci: Option<u16>,
    counter: &'static Counter,
    /// The method, and all that are inlined in it. Once the code is discarded, they may be unloaded.
    methods: Box<[&'static Method]>,
    /// The nodes of its graph.
    pub(super) size: usize,
    failures_left: AtomicU32,
    product: OnceLock<Product>,
}

struct Product {
    machine_code: &'static [u8],
    frame_bytes: usize,
}

/// What agents are told of a compilation. It points to nothing that they may read after its end.
#[derive(Clone, Copy)]
pub(crate) struct Notice {
    pub(crate) method: MemberId,
    pub(crate) code: &'static [u8],
}

/// Code that agents have yet to hear the end of.
static RETIRED: Mutex<Vec<Notice>> = Mutex::new(Vec::new());

#[derive(Default)]
struct Registry {
    /// All that a thread may be running, the replaced ones too.
    valid: Vec<&'static Compilation>,
    /// By the shape of the class whose subclasses may break them.
    assumptions: FxHashMap<u32, Vec<(Assumption, &'static Compilation)>>,
}

static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(Mutex::default);

impl Compilation {
    #[inline]
    fn product(&self) -> &Product {
        self.product.get().expect("it has been installed")
    }

    #[inline]
    pub(crate) fn machine_code(&self) -> &'static [u8] {
        self.product().machine_code
    }

    /// The most that a call takes of its thread's Java stack.
    #[inline]
    pub(crate) fn frame_bytes(&self) -> usize {
        self.product().frame_bytes
    }

    fn is_installed(&self) -> bool {
        self.counter
            .compilation()
            .is_some_and(|installed| ptr::eq(installed, self))
    }

    fn notice(&self) -> Notice {
        Notice {
            method: self.method.id(),
            code: self.machine_code(),
        }
    }

    /// New calls no longer run it.
    fn retire(&self) {
        if settings().print {
            say!("[compiler] {self} is out of use");
        }
        RETIRED.lock().push(self.notice());
        queue::wake();
    }

    /// A guard has failed. The code stays in use until there is better.
    pub(super) fn note_failure(&self, thread: &JavaThread) {
        let left = self
            .failures_left
            .fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
        if matches!(left, Ok(1) | Err(_)) && self.is_installed() && self.counter.claim() {
            queue::submit(thread, self.counter);
        }
    }
}

impl fmt::Display for Compilation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Method {
            name, descriptor, ..
        } = self.method;
        write!(formatter, "{}::{name}{descriptor}", self.method.holder())?;
        self.loop_bci
            .map_or(Ok(()), |bci| write!(formatter, " @ {bci}"))
    }
}

impl Counter {
    /// Makes each later arrival run `compilation`, or the interpreter.
    fn switch_to(&self, compilation: Option<&'static Compilation>) {
        if self.loop_bci.is_none() {
            let code = compilation.map_or(stubs::get().interpret, Compilation::machine_code);
            self.method
                .entry
                .native
                .store(code.as_ptr().expose_provenance(), Release);
        }
        self.lead_to(compilation);
    }
}

/// Whether calls of the method run compiled code.
pub(crate) fn is_compiled(method: &Method) -> bool {
    let counter = method.entry.plain().and_then(|code| code.counter());
    counter.is_some_and(|counter| counter.compilation().is_some())
}

/// The code that is in use.
pub(crate) fn installed() -> Vec<Notice> {
    let registry = REGISTRY.lock();
    registry
        .valid
        .iter()
        .filter(|compilation| compilation.is_installed())
        .map(|compilation| compilation.notice())
        .collect()
}

/// Returns `false` if the code cannot be compiled, so that nobody need ask again.
pub(super) fn compile(
    thread: &JavaThread,
    backend: &mut Backend,
    counter: &'static Counter,
) -> bool {
    let (start, attempt) = (Instant::now(), counter.attempts.load(Relaxed));
    let owner = Owner::new_unit();
    let _under_way = owner.lease();
    let graph = match build::build(thread, counter, attempt, owner) {
        Ok(graph) => graph,
        Err(reason) if settings().print => {
            say!(
                "[compiler] {} is left to the interpreter: {reason}",
                counter.method
            );
            return false;
        }
        Err(_) => return false,
    };
    let holders = graph.methods.iter().map(|method| method.holder().shape);
    let shapes: FxHashSet<_> = holders.chain(graph.shapes.iter().copied()).collect();
    shapes.into_iter().for_each(|shape| owner.need_shape(shape));
    let compilation = owner.own(Compilation {
        owner,
        method: counter.method,
        loop_bci: counter.loop_bci,
        counter,
        methods: graph.methods.clone().into(),
        size: graph.nodes.len(),
        failures_left: AtomicU32::new(TOLERATED_FAILURES << (2 * attempt.min(13))),
        product: OnceLock::new(),
    });
    let offsets = lower::Offsets::of(thread);
    let product = thread.outside(|| {
        let frame_bytes = lower::lower(&graph, compilation, offsets, backend.begin(stubs::JAVA));
        Some(Product {
            machine_code: backend.finish(owner)?,
            frame_bytes,
        })
    });
    let Some(product) = product else { return false };
    compilation.product.get_or_init(|| product);
    let replaced = counter.compilation();
    if !install(compilation, &graph.assumptions) {
        replaced.inspect(|code| code.failures_left.store(TOLERATED_FAILURES, Relaxed));
        return true;
    }
    counter.attempts.store(attempt.saturating_add(1), Relaxed);
    if settings().print {
        let (inlined, bytes) = (
            compilation.methods.len() - 1,
            compilation.machine_code().len(),
        );
        say!(
            "[compiler] {compilation}: {inlined} inlined, {} removed, {bytes} B, {:.1?}",
            graph.removed.len(),
            start.elapsed()
        );
    }
    map_for_perf(compilation.machine_code(), compilation);
    replaced.inspect(|replaced| replaced.retire());
    // Some of that may have had these addresses.
    announce_retired();
    events::compiled_method(compilation.notice(), true);
    true
}

fn install(compilation: &'static Compilation, assumptions: &[Assumption]) -> bool {
    let mut registry = REGISTRY.lock();
    let has_breakpoints = |method: &&Method| {
        method
            .entry
            .plain()
            .is_some_and(|code| code.has_breakpoints())
    };
    let is_valid = !compilation.methods.iter().any(has_breakpoints)
        && assumptions.iter().all(Assumption::holds);
    if is_valid {
        for &assumption in assumptions {
            registry
                .assumptions
                .entry(assumption.class.shape)
                .or_default()
                .push((assumption, compilation));
        }
        registry.valid.push(compilation);
        compilation.counter.switch_to(Some(compilation));
    }
    is_valid
}

pub(super) fn has_retired() -> bool {
    !RETIRED.lock().is_empty()
}

/// Tells agents of the code that has gone out of use.
pub(super) fn announce_retired() {
    let retired = mem::take(&mut *RETIRED.lock());
    for notice in retired {
        events::compiled_method(notice, false);
    }
}

/// Names machine code in the file that `perf` looks for.
pub(super) fn map_for_perf(code: &[u8], name: impl fmt::Display) {
    static MAP: LazyLock<Option<File>> = LazyLock::new(|| {
        let path = settings()
            .perf_map
            .then(|| format!("/tmp/perf-{}.map", process::id()))?;
        // It may be left from another process, or be a link that somebody has planted.
        _ = fs::remove_file(&path);
        File::create_new(&path)
            .inspect_err(|error| complain!("pirn-java: warning: cannot write {path}: {error}"))
            .ok()
    });
    if let Some(mut file) = MAP.as_ref() {
        let name = name.to_string().replace(char::is_control, "?");
        _ = file
            .write_all(format!("{:x} {:x} {name}\n", code.as_ptr().addr(), code.len()).as_bytes());
    }
}

/// Discards the code that would be wrong for an instance of `class`, of which there is none yet.
pub(crate) fn before_instances(thread: &JavaThread, class: &'static Class) {
    let broken: FxHashSet<_> = {
        let registry = REGISTRY.lock();
        let relevant = class
            .lineage()
            .filter_map(|ancestor| registry.assumptions.get(&ancestor.shape))
            .flatten();
        let broken = relevant.filter(|(assumption, _)| !assumption.holds_for(class));
        broken
            .map(|&(_, compilation)| ptr::from_ref(compilation).addr())
            .collect()
    };
    if !broken.is_empty() {
        thread.outside(|| {
            discard(&WORLD.stop("Deoptimize"), |compilation| {
                broken.contains(&ptr::from_ref(compilation).addr())
            })
        });
    }
}

/// Discards all code that has the method in it, and lets the world go on.
pub(crate) fn discard_code_of(stopped: Safepoint<State>, method: &Method) {
    discard(&stopped, |compilation| {
        compilation.methods.contains(&method)
    });
}

/// Decides which code outlives a full collection, and discards any that something dead is a part of.
///
/// # Safety
///
/// Classes are being unloaded, and `running` has the site of every compiled frame.
pub(crate) unsafe fn sweep(
    stopped: &Safepoint<State>,
    running: impl Iterator<Item = &'static Site>,
) {
    let mut registry = REGISTRY.lock();
    let in_use = registry
        .valid
        .iter()
        .copied()
        .filter(|it| it.is_installed());
    let mut void = FxHashSet::default();
    for compilation in in_use.chain(running.map(|site| site.compilation)) {
        // SAFETY: the caller's promise, and the code is discarded below.
        if !unsafe { compilation.owner.spare() } {
            void.insert(ptr::from_ref(compilation).addr());
            // It has not been too bold, so the next attempt need not be less so.
            let attempts = &compilation.counter.attempts;
            attempts.store(attempts.load(Relaxed).saturating_sub(1), Relaxed);
        }
    }
    registry
        .valid
        .retain(|compilation| !compilation.owner.is_dead());
    registry.forget_assumptions(|compilation| compilation.owner.is_dead());
    drop(registry);
    discard(stopped, |compilation| {
        void.contains(&ptr::from_ref(compilation).addr())
    });
}

impl Registry {
    fn forget_assumptions(&mut self, is_gone: impl Fn(&Compilation) -> bool) {
        self.assumptions.retain(|_, assumptions| {
            assumptions.retain(|(_, compilation)| !is_gone(compilation));
            !assumptions.is_empty()
        });
    }
}

fn discard(stopped: &Safepoint<State>, is_wrong: impl Fn(&Compilation) -> bool) {
    let mut registry = REGISTRY.lock();
    let wrong: Vec<_> = registry
        .valid
        .extract_if(.., |compilation| is_wrong(compilation))
        .collect();
    if wrong.is_empty() {
        return;
    }
    registry.forget_assumptions(&is_wrong);
    stopped.for_each_guest(|guest| {
        for frame in guest
            .stack
            .compiled_frames()
            .filter(|frame| !frame.has(Frame::DOOMED) && is_wrong(frame.site.compilation))
        {
            guest.stack.flag(frame.depth, Frame::DOOMED);
        }
    });
    for compilation in wrong.into_iter().filter(|it| it.is_installed()) {
        compilation.counter.switch_to(None);
        compilation.retire();
    }
}
