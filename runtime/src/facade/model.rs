//! The facade under loom.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::io;
use std::ops::{Deref, DerefMut, Index};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub(crate) use crossbeam_deque::Steal;
pub(crate) use loom::cell::UnsafeCell;
pub(crate) use loom::hint::spin_loop;
pub(crate) use loom::sync::atomic;
pub(crate) use loom::thread::{JoinHandle as OsThread, yield_now as yield_os_thread};

use super::Instant;
use atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

pub(crate) const MODEL: bool = true;

// Loom runs all the threads of a model on one OS thread, so these belong to the model.
std::thread_local! {
    static GLOBALS: RefCell<HashMap<&'static str, Box<dyn Any>>> = RefCell::default();
    static CLOCK: Cell<Instant> = Cell::default();
}

/// Starts a run of a model. Loom's own statics end before its threads' destructors run.
pub fn begin_model_run() {
    drop(GLOBALS.take());
    CLOCK.take();
}

/// The value of a [`global`], which lasts until the next run begins.
pub(crate) fn global_value<T: 'static>(name: &'static str, new: fn() -> T) -> &'static T {
    let value: *const T = GLOBALS.with_borrow_mut(|globals| {
        let value = globals.entry(name).or_insert_with(|| Box::new(new()));
        value.downcast_ref().expect("names are unique") as *const T
    });
    // SAFETY: the box stays until no thread of this run is left.
    unsafe { &*value }
}

macro_rules! global {
    (static $name:ident: $type:ty = $value:expr;) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        struct $name;
        impl std::ops::Deref for $name {
            type Target = $type;
            fn deref(&self) -> &$type {
                $crate::facade::global_value(stringify!($name), || $value)
            }
        }
    };
}
pub(crate) use global;

macro_rules! const_thread_local {
    (static $name:ident: $type:ty = $value:expr;) => {
        loom::thread_local!(static $name: $type = $value);
    };
}
pub(crate) use const_thread_local;

#[derive(Default)]
pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> loom::sync::MutexGuard<'_, T> {
        self.0.lock().expect("a model stops at its first panic")
    }
}

#[derive(Default)]
pub(crate) struct Condvar(loom::sync::Condvar);

impl Condvar {
    pub(crate) fn wait<'a, T>(
        &self,
        guard: loom::sync::MutexGuard<'a, T>,
    ) -> loom::sync::MutexGuard<'a, T> {
        self.0
            .wait(guard)
            .expect("a model stops at its first panic")
    }

    pub(crate) fn notify_all(&self) {
        self.0.notify_all();
    }
}

/// Loom's objects cannot be made in a constant, so this is made when it is first used. A model must
/// do that before it shares the object.
pub(crate) struct ConstAtomicUsize(usize, OnceLock<atomic::AtomicUsize>);

impl ConstAtomicUsize {
    pub(crate) const fn new(value: usize) -> Self {
        Self(value, OnceLock::new())
    }
}

impl Deref for ConstAtomicUsize {
    type Target = atomic::AtomicUsize;

    fn deref(&self) -> &Self::Target {
        self.1.get_or_init(|| atomic::AtomicUsize::new(self.0))
    }
}

/// Loom's lock, made when it is first used, decides who may take std's.
#[derive(Default)]
pub(crate) struct Lock<T>(OnceLock<Mutex<()>>, std::sync::Mutex<T>);

pub(crate) struct Guard<'a, T> {
    value: std::sync::MutexGuard<'a, T>,
    _turn: loom::sync::MutexGuard<'a, ()>,
}

impl<T> Lock<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(OnceLock::new(), std::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> Guard<'_, T> {
        let _turn = self.0.get_or_init(Mutex::default).lock();
        Guard {
            value: self.1.lock().expect("a model stops at its first panic"),
            _turn,
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

pub(crate) fn enable_asymmetric_fences() {}

pub(crate) fn light_fence() {
    atomic::fence(atomic::Ordering::SeqCst);
}

pub(crate) use light_fence as heavy_fence;

pub(crate) struct Backoff;

impl Backoff {
    pub(crate) fn new() -> Self {
        Self
    }

    pub(crate) fn snooze(&self) {
        yield_os_thread();
    }
}

pub(crate) struct OsThreadBuilder(loom::thread::Builder);

impl OsThreadBuilder {
    pub(crate) fn new() -> Self {
        Self(loom::thread::Builder::new().stack_size(1 << 15))
    }

    pub(crate) fn name(self, name: String) -> Self {
        Self(self.0.name(name))
    }

    pub(crate) fn spawn(self, body: impl FnOnce() + Send + 'static) -> io::Result<OsThread<()>> {
        self.0.spawn(body)
    }
}

pub(crate) fn join_within(thread: OsThread<()>, _: Duration) {
    thread.join().expect("a carrier does not panic");
}

global! {
    static TIMED_PARKERS: Mutex<Vec<Parker>> = Mutex::default();
}

pub(crate) fn monotonic_nanos() -> u64 {
    CLOCK.get().0
}

/// Moves the model's clock, which otherwise stands still, and ends every timed park.
pub fn advance_clock(by: Duration) {
    let mut parkers = TIMED_PARKERS.lock();
    CLOCK.set(CLOCK.get() + by);
    parkers.drain(..).for_each(|parker| parker.unpark());
}

#[derive(Clone, Default)]
pub(crate) struct Parker(Arc<(Mutex<bool>, loom::sync::Condvar)>);

impl Parker {
    pub(crate) fn park_until(&self, deadline: Instant) {
        if deadline != Instant::NEVER {
            let mut parkers = TIMED_PARKERS.lock();
            if Instant::now() >= deadline {
                drop(parkers);
                return yield_os_thread();
            }
            parkers.push(self.clone());
        }
        let mut unparked = self.0.0.lock();
        while !*unparked {
            unparked = self
                .0
                .1
                .wait(unparked)
                .expect("a model stops at its first panic");
        }
        *unparked = false;
    }

    pub(crate) fn unpark(&self) {
        *self.0.0.lock() = true;
        self.0.1.notify_one();
    }
}

/// Stands in for boxcar's vector, whose items never move. Loom does not see it, so it orders nothing.
pub(crate) struct AppendOnly<T>(std::sync::Mutex<Vec<Arc<T>>>);

impl<T> AppendOnly<T> {
    pub(crate) const fn new() -> Self {
        Self(std::sync::Mutex::new(Vec::new()))
    }

    pub(crate) fn push(&self, item: T) -> usize {
        let mut items = self.0.lock().expect("a model stops at its first panic");
        items.push(Arc::new(item));
        items.len() - 1
    }
}

impl<T> Index<usize> for AppendOnly<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        let items = self.0.lock().expect("a model stops at its first panic");
        // SAFETY: the item stays in its allocation for as long as the vector lives.
        unsafe { &*Arc::as_ptr(&items[index]) }
    }
}

/// Stands in for each of crossbeam's queues, and promises no more than they do: a push is a release
/// and a take an acquire, and anyone but the owner may see a stale length.
pub(crate) struct Queue<T> {
    shared: Arc<(atomic::AtomicUsize, std::sync::Mutex<VecDeque<T>>)>,
    is_owner: bool,
    newest_first: bool,
}

pub(crate) use {Queue as Injector, Queue as Stealer, Queue as Worker};

impl<T> Queue<T> {
    pub(crate) fn new() -> Self {
        Self {
            shared: Arc::default(),
            is_owner: false,
            newest_first: false,
        }
    }

    pub(crate) fn new_fifo() -> Self {
        Self {
            is_owner: true,
            ..Self::new()
        }
    }

    pub(crate) fn new_lifo() -> Self {
        Self {
            newest_first: true,
            ..Self::new_fifo()
        }
    }

    pub(crate) fn stealer(&self) -> Self {
        Self {
            shared: Arc::clone(&self.shared),
            is_owner: false,
            newest_first: false,
        }
    }

    /// Loom cannot see this lock, and never switches threads while it is held.
    fn items(&self) -> std::sync::MutexGuard<'_, VecDeque<T>> {
        self.shared
            .1
            .lock()
            .expect("a model stops at its first panic")
    }

    pub(crate) fn len(&self) -> usize {
        if self.is_owner {
            self.items().len()
        } else {
            self.shared.0.load(Relaxed)
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn push(&self, item: T) {
        self.shared.0.fetch_add(1, Release);
        self.items().push_back(item);
    }

    pub(crate) fn pop(&self) -> Option<T> {
        let mut len = self.len();
        while let Err(actual) =
            self.shared
                .0
                .compare_exchange(len, len.checked_sub(1)?, AcqRel, Acquire)
        {
            len = actual;
        }
        if self.newest_first {
            self.items().pop_back()
        } else {
            self.items().pop_front()
        }
    }

    pub(crate) fn steal(&self) -> Steal<T> {
        self.pop().map_or(Steal::Empty, Steal::Success)
    }

    pub(crate) fn steal_batch_with_limit(&self, destination: &Self, _: usize) -> Steal<()> {
        let Some(item) = self.pop() else {
            return Steal::Empty;
        };
        destination.push(item);
        Steal::Success(())
    }
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self::new()
    }
}
