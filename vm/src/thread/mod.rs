//! Java threads. A virtual one is a virtual thread of the runtime, and a platform one has an OS
//! thread to itself. Both park, sleep and lock through the same calls.

mod carriers;
pub(crate) mod census;
mod dump;
mod frame;
mod life;
mod monitor;
mod mounts;
mod park;
mod remains;
mod roster;
mod stack;
mod status;
mod unstarted;

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU16, AtomicU32};

pub(crate) use carriers::{CARRIER_CLASS, NATIVES, carrier_object};
pub(crate) use census::{blocker_of, prepare_for_dumps};
pub(crate) use dump::dump_all;
pub(crate) use frame::{Activation, CompiledFrame, Frame};
pub(crate) use life::{Attachment, attach, spawn_joinable, spawn_os_thread, start, start_agent};
pub(crate) use monitor::{Held, is_biasing, use_biased_locking};
pub(crate) use mounts::{carrier_of, has_virtual_threads, inside_now, mounted_on, report_mounts};
pub(crate) use park::{interrupt, set_interrupted, unpark};
use pirn::vm::{Guest, Locker, World};
use pirn_heap::{Mutator, Roots};
pub(crate) use roster::{
    platform_counts, platform_guests, platform_threads, reset_peak_count, wait_for_non_daemons,
};
pub(crate) use stack::{Slot, Stack};
pub(crate) use status::{
    Status, Waits, guest_of, id_of, is_virtual, name_of, share, virtual_threads,
};
pub(crate) use unstarted::{admit_unstarted, report_unstarted};

use crate::class::Loader;
use crate::compiler;
use crate::debug::{self, Attention};
use crate::interpreter::Trap;
use crate::jni;
use crate::object::{Locals, bits_of};
use crate::prelude::*;

pub(crate) static WORLD: World<State> = World::new();

/// Native stack that must be left for a call from Rust to Java: enough to verify and translate.
pub(crate) const NATIVE_STACK_RESERVE: usize = 128 * 1024;

thread_local! {
    /// Other OS threads may read a carrier's.
    static CURRENT: AtomicPtr<JavaThread> = const { AtomicPtr::new(ptr::null_mut()) };
}

/// A thread's own data. Others read it only while the thread is held outside the world, by a
/// safepoint or a handshake, and then only if a field does not say otherwise.
pub(crate) struct State {
    pub(crate) stack: Stack,
    pub(crate) locals: Locals,
    /// Why the interpreter last stopped.
    pub(crate) trap: Cell<Trap>,
    /// Of the OS thread that it last entered the world on.
    pub(crate) mutator: Cell<NonNull<Mutator>>,
    pub(crate) compiled: compiler::ThreadState,
    /// The `java.lang.Thread`, for any thread that is inside to read. This and the next three are references.
    pub(crate) object: AtomicU32,
    pub(crate) exception: Cell<u32>,
    pub(crate) scoped_value_cache: Cell<u32>,
    /// The object whose monitor it waits for or on.
    pub(crate) awaited: Cell<u32>,
    /// Oldest first. Compiled frames leave theirs to [`monitors`](Self::monitors).
    pub(crate) held: RefCell<Vec<Held>>,
    /// For any thread to use.
    pub(crate) locker: Locker,
    /// For any thread to use.
    pub(crate) attention: Attention,
    /// For any thread to read.
    status: AtomicU16,
    /// An unpark has come before the thread began to run. For any thread to use.
    early_permit: AtomicBool,
    pub(crate) is_virtual: bool,
    pub(crate) is_out_of_memory: Cell<bool>,
    /// It is virtual, and between the events of its first mount and its last unmount.
    is_announced: Cell<bool>,
    /// Zero until it is first needed.
    random: Cell<u32>,
    rare: RefCell<Option<Box<Rare>>>,
}

/// What few threads need.
#[derive(Default)]
pub(crate) struct Rare {
    /// The classes whose supertypes it is loading.
    pub(crate) defining: Vec<(&'static Loader, Name<'static>)>,
    pub(crate) jni: jni::ThreadState,
    pub(crate) debug: debug::ThreadState,
    /// Of the compiled frames that have been rebuilt.
    pub(crate) side_records: Vec<compiler::SideRecord>,
    /// Of a platform thread's OS thread.
    pub(crate) cpu_clock: Option<crate::os::CpuClock>,
    /// Of a platform thread.
    waits: Waits,
}

// SAFETY: the rule above orders every access to the cells.
unsafe impl Send for State {}
// SAFETY: as above.
unsafe impl Sync for State {}

impl State {
    fn new(object: Option<Obj>, is_virtual: bool, stack_bytes: usize) -> Self {
        Self {
            stack: Stack::new(stack_bytes),
            locals: Locals::default(),
            trap: Cell::new(Trap::Exit),
            mutator: Cell::new(NonNull::dangling()),
            compiled: compiler::ThreadState::new(),
            object: AtomicU32::new(bits_of(object)),
            exception: Cell::new(0),
            scoped_value_cache: Cell::new(0),
            awaited: Cell::new(0),
            held: RefCell::default(),
            locker: Locker::new(),
            attention: Attention::default(),
            status: AtomicU16::new(Status::Runnable as u16),
            early_permit: AtomicBool::new(false),
            is_virtual,
            is_announced: Cell::new(false),
            is_out_of_memory: Cell::new(false),
            random: Cell::new(crate::explore::hash_seed().map_or(0, |seed| seed | 1)),
            rare: RefCell::default(),
        }
    }

    /// Drops what an ended thread has left, since a handshake may still come. Returns whether another thread
    /// could go on with it.
    fn clear(&self) -> bool {
        self.set_object(None);
        self.exception.take();
        self.scoped_value_cache.take();
        self.locals.truncate(0);
        self.held.borrow_mut().clear();
        self.stack.give_back_growth();
        self.compiled.forget_lock_key();
        self.rare.borrow().is_none() && !self.is_out_of_memory.get()
    }

    /// The `java.lang.Thread`, which an attaching thread does not have at first.
    #[inline(always)]
    pub(crate) fn object(&self) -> Option<Obj> {
        Obj::from_bits(self.object.load(Acquire))
    }

    #[inline]
    fn set_object(&self, object: Option<Obj>) {
        self.object.store(bits_of(object), Release);
    }

    /// `action` must not come here again.
    pub(crate) fn with_rare<T>(&self, action: impl FnOnce(&mut Rare) -> T) -> T {
        action(self.rare.borrow_mut().get_or_insert_default())
    }

    /// As [`with_rare`](Self::with_rare), if the thread has needed any of that.
    pub(crate) fn with_any_rare<T>(&self, action: impl FnOnce(&mut Rare) -> T) -> Option<T> {
        self.rare.borrow_mut().as_deref_mut().map(action)
    }

    pub(crate) fn reseed(&self, seed: u32) {
        self.random.set(seed | 1);
    }

    /// A xorshift generator, for identity hashes.
    pub(crate) fn next_random(&self) -> u32 {
        static SEEDS: AtomicU32 = AtomicU32::new(1);
        let mut bits = match self.random.get() {
            0 => SEEDS.fetch_add(1, Relaxed).wrapping_mul(0x9E37_79B9) | 1,
            bits => bits,
        };
        bits ^= bits << 13;
        bits ^= bits >> 17;
        bits ^= bits << 5;
        self.random.set(bits);
        bits
    }

    /// Reports the thread's references, and frees the room that it is not using. The world is stopped.
    pub(crate) fn report_roots(&self, roots: &mut Roots<'_>) {
        self.stack.trim();
        self.locals.trim();
        if let Some(rare) = &*self.rare.borrow() {
            rare.jni.pinned().for_each(|object| roots.pinned(object));
        }
        // SAFETY: each slot is reported once, and stays in place until the thread runs.
        let mut report = |slot: *mut u32| unsafe { roots.slot(slot) };
        let own = [&self.exception, &self.scoped_value_cache, &self.awaited];
        own.into_iter()
            .map(Cell::as_ptr)
            .chain([self.object.as_ptr()])
            .chain(self.locals.slots())
            .for_each(&mut report);
        self.held
            .borrow_mut()
            .iter_mut()
            .for_each(|held| report(&raw mut held.object));
        self.for_each_frame_root(|slot, _, _| report(slot));
    }
}

/// The calling thread. A reference to it must not reach another.
#[repr(transparent)]
pub(crate) struct JavaThread(Guest<State>);

/// Any thread.
pub(crate) type OtherThread = Arc<Guest<State>>;

impl Deref for JavaThread {
    type Target = State;

    #[inline(always)]
    fn deref(&self) -> &State {
        &self.0
    }
}

impl JavaThread {
    /// `guest` is the calling thread's.
    fn of(guest: &Guest<State>) -> &Self {
        // SAFETY: the type is transparent.
        unsafe { &*ptr::from_ref(guest).cast() }
    }

    /// Makes `guest` the calling thread's, and enters the world.
    #[inline(never)]
    fn adopt(guest: &Guest<State>) -> &Self {
        let thread = Self::of(guest);
        guest.bind();
        thread.enter();
        thread.take_early_permit();
        thread
    }

    /// The thread that last entered the world on this OS thread, for cold code that is inside and
    /// was not handed it. The reference must not outlive that code.
    pub(crate) fn current() -> &'static Self {
        Self::try_current().expect("the caller is a Java thread")
    }

    /// As [`current`](Self::current). In foreign code it is the Java thread that made the call, or
    /// that this OS thread attached as.
    #[inline(never)]
    pub(crate) fn try_current() -> Option<&'static Self> {
        // SAFETY: no OS thread's pointer is left to a thread when that is freed.
        unsafe { CURRENT.with(|current| current.load(Relaxed)).as_ref() }
    }

    // Never inlined, since the thread may have moved to another OS thread.
    #[inline(never)]
    fn settle_on_os_thread(&self) {
        CURRENT.with(|current| current.store(ptr::from_ref(self).cast_mut(), Release));
        self.mutator.set(Mutator::current());
    }

    #[inline(always)]
    pub(crate) fn mutator(&self) -> &Mutator {
        // SAFETY: the thread is inside, so it is still on the OS thread that owns this.
        unsafe { self.mutator.get().as_ref() }
    }

    #[inline(always)]
    pub(crate) fn guest(&self) -> &Guest<State> {
        &self.0
    }

    /// Goes inside. A suspended thread stops here, so its frames cannot change.
    #[inline]
    pub(crate) fn enter(&self) {
        self.enter_regardless();
        self.heed_debugger();
    }

    #[inline]
    pub(crate) fn enter_regardless(&self) {
        self.0.enter();
        self.settle_on_os_thread();
    }

    #[inline(always)]
    fn heed_debugger(&self) {
        if self.attention.is_wanted() {
            self.heed_suspension();
            self.report_mount();
        }
    }

    #[inline]
    pub(crate) fn leave(&self) {
        self.0.leave();
    }

    // Never inlined, since the thread may have moved to another OS thread.
    #[inline(never)]
    fn leave_for_good(&self) {
        self.leave();
        CURRENT.with(|current| current.store(ptr::null_mut(), Relaxed));
    }

    /// Runs `action`, which may park or block, and must touch no object.
    #[inline]
    pub(crate) fn outside<T>(&self, action: impl FnOnce() -> T) -> T {
        self.leave();
        let outcome = action();
        self.enter();
        outcome
    }

    /// Stops for a safepoint, a handshake or the end of a time slice.
    #[cold]
    pub(crate) fn poll(&self) {
        self.0
            .poll(self.is_virtual && !carriers::uses_carrier_caches(self));
        self.settle_on_os_thread();
        self.heed_debugger();
    }

    /// Calls `read` while `other`, which may be this thread, stands still. No collection
    /// runs meanwhile, so it may read objects, but not allocate.
    pub(crate) fn inspect<T>(
        &self,
        other: &Guest<State>,
        operation: &'static str,
        read: impl FnOnce(&State) -> T,
    ) -> T {
        self.inspect_then(Self::enter, other, operation, read)
    }

    /// As [`inspect`](Self::inspect). If it has to go outside, it comes back by `enter`.
    pub(crate) fn inspect_then<T>(
        &self,
        enter: impl FnOnce(&Self),
        other: &Guest<State>,
        operation: &'static str,
        read: impl FnOnce(&State) -> T,
    ) -> T {
        if ptr::eq(other, self.guest()) {
            return read(self);
        }
        self.leave();
        let outcome = WORLD.handshake(other, operation, read);
        enter(self);
        outcome
    }

    /// Throws `StackOverflowError` unless Rust code can go on recursing.
    #[inline]
    pub(crate) fn check_native_stack(&self) -> Result {
        let here = 0u8;
        if (&raw const here).addr() < pirn::vm::stack_floor() + NATIVE_STACK_RESERVE {
            return Err(self.throw_stack_overflow());
        }
        Ok(())
    }
}
