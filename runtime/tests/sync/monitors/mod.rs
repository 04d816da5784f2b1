//! A VM's monitors, on a word that is moved at every step.

mod entering;
mod stragglers;
mod waiting;

use std::mem;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, RwLock};
use std::time::Duration;

use pirn::vm::{LockWord, Locker, Wakeup};
use pirn_test_support::runtime::eventually;

use crate::{Task, Threads};

/// An object of a VM's heap. A call that unmounted while it had the word would block a collection,
/// and with it the carrier.
#[derive(Default)]
struct Object {
    word: RwLock<Box<LockWord>>,
    /// Guarded by the monitor: it is never changed in one atomic step.
    field: AtomicUsize,
}

impl Object {
    fn new() -> Arc<Self> {
        Arc::default()
    }

    fn with<T>(&self, call: impl FnOnce(&LockWord) -> T) -> T {
        call(&self.word.read().unwrap())
    }

    /// Moves the word, and leaves an unlocked one behind.
    fn collect(&self) {
        let mut word = self.word.write().unwrap();
        let moved = Box::new(mem::take(&mut **word));
        *word = moved;
    }

    fn enter(&self, me: &Locker) {
        if let Err(contention) = self.with(|word| word.enter(me)) {
            self.collect();
            contention.wait(me);
        }
    }

    fn exit(&self, me: &Locker) {
        self.with(|word| word.exit(me)).unwrap();
    }

    fn synchronized<T>(&self, me: &Locker, body: impl FnOnce() -> T) -> T {
        self.enter(me);
        let result = body();
        self.exit(me);
        result
    }

    fn wait(&self, me: &Locker, timeout: Option<Duration>) -> Wakeup {
        let waiting = self.with(|word| word.begin_wait(me)).unwrap();
        self.collect();
        let (wakeup, contention) = waiting.wait(me, timeout);
        self.collect();
        contention.wait(me);
        wakeup
    }

    fn notify(&self, me: &Locker) {
        self.with(|word| word.notify(me)).unwrap();
    }

    fn notify_all(&self, me: &Locker) {
        self.with(|word| word.notify_all(me)).unwrap();
    }

    fn get(&self) -> usize {
        self.field.load(Relaxed)
    }

    fn set(&self, value: usize) {
        self.field.store(value, Relaxed);
    }

    /// Returns the old value.
    fn bump(&self) -> usize {
        let old = self.get();
        self.set(old + 1);
        old
    }

    #[track_caller]
    fn assert_deflated(&self) {
        assert_eq!(self.with(|word| format!("{word:?}")), "LockWord(0x0)");
    }
}

impl Threads<'_> {
    /// Starts a thread that bumps the field, and returns once it is queued.
    fn contend(&self, object: &Arc<Object>) -> Task<usize> {
        let queued = || object.with(|word| word.contenders().len());
        let before = queued();
        let task = self.share(object, |object| {
            object.synchronized(&Locker::new(), || object.bump())
        });
        eventually(|| queued() > before);
        self.blocked(task)
    }

    /// Starts a thread that waits once and bumps the field, and returns once it is in the wait set.
    fn wait_on(&self, object: &Arc<Object>, timeout: Option<Duration>) -> Waiter {
        let locker = Arc::new(Locker::new());
        let me = Arc::clone(&locker);
        let task = self.share(object, move |object| {
            object.synchronized(&me, || (object.wait(&me, timeout), object.bump()))
        });
        eventually(|| object.with(LockWord::waiters).contains(&locker.id()));
        let task = self.blocked(task);
        Waiter { task, locker }
    }
}

struct Waiter {
    task: Task<(Wakeup, usize)>,
    locker: Arc<Locker>,
}
