//! Raw monitors: the re-entrant locks, with wait and notify, that JVMTI offers to agents.
//!
//! A wait blocks the OS thread, as in HotSpot: an agent's frames cannot leave their carrier.
//!
//! A thread waits [outside](Host) the host, and takes the monitor only after it has come back in.
//! The host may stop it on the way in, for a suspension, and if it held the monitor by then the
//! debugger that means to resume it could block on that monitor for ever. For the same reason a
//! suspended thread may still exit a monitor, and notify it.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use sharded_slab::Slab;

use crate::host::Host;
use crate::sys::jrawMonitorID;
use crate::{Error, Jvmti, Result};

/// The monitors of all environments. An id is a slab key, so a stale one is found out.
pub(crate) struct RawMonitors<T> {
    all: Slab<Arc<RawMonitor<T>>>,
    /// Where each thread waits, for an interrupt to find it.
    waits: Mutex<HashMap<T, Wait<T>>>,
}

type Wait<T> = (Arc<RawMonitor<T>>, Arc<Waiter>);

#[derive(Default)]
struct Waiter {
    woken: Condvar,
    /// Accessed under its monitor's lock.
    is_woken: AtomicBool,
}

impl Waiter {
    fn wake(&self) {
        self.is_woken.store(true, Relaxed);
        self.woken.notify_one();
    }
}

impl<T> RawMonitors<T> {
    pub(crate) fn new() -> Self {
        Self {
            all: Slab::new(),
            waits: Mutex::default(),
        }
    }

    pub(crate) fn create(&self) -> Result<jrawMonitorID> {
        let state = State {
            owner: None,
            entries: 0,
            waiters: VecDeque::new(),
            destroyed: false,
        };
        let monitor = RawMonitor {
            state: Mutex::new(state),
            released: Condvar::new(),
        };
        let key = self
            .all
            .insert(Arc::new(monitor))
            .ok_or(Error::OUT_OF_MEMORY)?;
        // Zero is a key, but null is not an id.
        Ok(std::ptr::without_provenance_mut(key + 1))
    }

    pub(crate) fn get(&self, id: jrawMonitorID) -> Result<Arc<RawMonitor<T>>> {
        let monitor = id.addr().checked_sub(1).and_then(|key| self.all.get(key));
        monitor.as_deref().cloned().ok_or(Error::INVALID_MONITOR)
    }
}

impl<T: Eq + Hash> RawMonitors<T> {
    /// Ends the wait of `thread`, if it is in one.
    pub(crate) fn wake(&self, thread: &T) {
        if let Some((monitor, waiter)) = self.waits.lock().get(thread) {
            monitor.state.lock().withdraw(waiter);
        }
    }

    /// Fails if another thread owns the monitor. Those that wait on it get `INVALID_MONITOR`.
    pub(crate) fn destroy(&self, id: jrawMonitorID, caller: &Caller<T>) -> Result {
        let monitor = self.get(id)?;
        let mut state = monitor.state.lock();
        if state.owner.as_ref().is_some_and(|owner| owner != caller) {
            return Err(Error::NOT_MONITOR_OWNER);
        }
        state.destroyed = true;
        state.owner = None;
        state.notify(usize::MAX);
        monitor.released.notify_all();
        self.all.remove(id.addr() - 1);
        Ok(())
    }
}

/// Who can own a monitor: threads that the host does not know may use them too.
pub(crate) struct Caller<T> {
    thread: Option<T>,
    os_thread: libc::pthread_t,
}

impl<T> Caller<T> {
    pub(crate) fn of(host: &impl Host<Thread = T>) -> Self {
        Self {
            thread: host.current(),
            // SAFETY: it has no preconditions.
            os_thread: unsafe { libc::pthread_self() },
        }
    }
}

/// A host may come to know a thread that owns a monitor, as between `Agent_OnLoad` and `VMInit`.
impl<T: Eq> PartialEq for Caller<T> {
    fn eq(&self, other: &Self) -> bool {
        match (&self.thread, &other.thread) {
            (Some(thread), Some(other)) => thread == other,
            _ => self.os_thread == other.os_thread,
        }
    }
}

pub(crate) struct RawMonitor<T> {
    state: Mutex<State<T>>,
    released: Condvar,
}

struct State<T> {
    owner: Option<Caller<T>>,
    /// How many times the owner has entered.
    entries: usize,
    /// The threads that wait and have not been notified, oldest first.
    waiters: VecDeque<Arc<Waiter>>,
    destroyed: bool,
}

impl<T> State<T> {
    fn notify(&mut self, count: usize) {
        for waiter in self.waiters.drain(..count.min(self.waiters.len())) {
            waiter.wake();
        }
    }

    /// Ends a wait, which then uses up no notification.
    fn withdraw(&mut self, waiter: &Arc<Waiter>) {
        self.waiters.retain(|other| !Arc::ptr_eq(other, waiter));
        waiter.wake();
    }
}

impl<T: Clone + Eq + Hash> RawMonitor<T> {
    pub(crate) fn enter(&self, jvmti: &Jvmti<impl Host<Thread = T>>) -> Result {
        self.acquire(jvmti, Caller::of(jvmti.host()), 1)
    }

    pub(crate) fn exit(&self, caller: &Caller<T>) -> Result {
        let mut state = self.owned_by(caller)?;
        state.entries -= 1;
        if state.entries == 0 {
            self.release(&mut state);
        }
        Ok(())
    }

    /// Wakes the `count` threads that have waited longest.
    pub(crate) fn notify(&self, caller: &Caller<T>, count: usize) -> Result {
        self.owned_by(caller).map(|mut state| state.notify(count))
    }

    /// Gives up every entry until a notification, an interrupt or the timeout, and then takes them back.
    pub(crate) fn wait(
        self: Arc<Self>,
        jvmti: &Jvmti<impl Host<Thread = T>>,
        timeout: Option<Duration>,
    ) -> Result {
        let (host, waits) = (jvmti.host(), &jvmti.monitors.waits);
        let (caller, waiter) = (Caller::of(host), Arc::<Waiter>::default());
        let entries = {
            let mut state = self.owned_by(&caller)?;
            state.waiters.push_back(Arc::clone(&waiter));
            self.release(&mut state)
        };
        // An interrupt sets its flag and then looks here, so one side sees the other.
        if let Some(thread) = caller.thread.clone() {
            let wait = (Arc::clone(&self), Arc::clone(&waiter));
            waits.lock().insert(thread, wait);
        }
        let was_interrupted = host.take_interrupt();
        jvmti.outside(|| {
            let queued = |_: &mut State<T>| !was_interrupted && !waiter.is_woken.load(Relaxed);
            let mut state = self.state.lock();
            match timeout {
                None => waiter.woken.wait_while(&mut state, queued),
                Some(timeout) => _ = waiter.woken.wait_while_for(&mut state, queued, timeout),
            }
            if !waiter.is_woken.load(Relaxed) {
                state.withdraw(&waiter);
            }
        });
        if let Some(thread) = &caller.thread {
            waits.lock().remove(thread);
        }
        let was_interrupted = was_interrupted || host.take_interrupt();
        self.acquire(jvmti, caller, entries)?;
        if was_interrupted {
            return Err(Error::INTERRUPT);
        }
        Ok(())
    }

    fn acquire(&self, jvmti: &Jvmti<impl Host>, caller: Caller<T>, entries: usize) -> Result {
        loop {
            let mut state = self.state.lock();
            if state.destroyed {
                return Err(Error::INVALID_MONITOR);
            }
            // Asked under the lock, so that a suspension by the last owner is seen.
            if state.owner.is_none() && jvmti.host().is_caller_suspended() {
                drop(state);
                jvmti.host().heed_suspension();
                continue;
            }
            if state.owner.as_ref().is_none_or(|owner| *owner == caller) {
                state.owner = Some(caller);
                state.entries += entries;
                return Ok(());
            }
            drop(state);
            let owned = |state: &mut State<T>| state.owner.is_some();
            jvmti.outside(|| self.released.wait_while(&mut self.state.lock(), owned));
        }
    }

    /// Returns how many entries the owner had.
    fn release(&self, state: &mut State<T>) -> usize {
        state.owner = None;
        // All, because the host may stop any one of them on its way back in.
        self.released.notify_all();
        mem::take(&mut state.entries)
    }

    fn owned_by(&self, caller: &Caller<T>) -> Result<MutexGuard<'_, State<T>>> {
        let state = self.state.lock();
        if state.owner.as_ref() == Some(caller) {
            Ok(state)
        } else {
            Err(Error::NOT_MONITOR_OWNER)
        }
    }
}
