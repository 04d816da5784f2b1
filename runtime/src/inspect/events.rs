//! The runtime's events, for observers and for `tracing`.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::sync::Arc;

use tracing::Level;
use tracing::level_filters::LevelFilter;

use super::Inspector;
use crate::facade::Mutex;
use crate::facade::atomic::Ordering::Relaxed;
use crate::facade::atomic::{AtomicU8, AtomicU64};
use crate::scheduler::{Shared, Signal};
use crate::thread::{Thread, contain_panic};

/// A step in a virtual thread's life. They come as `Start`, `Mount`, ..., `Unmount`, `End`.
///
/// Each is also a `tracing` event at the `TRACE` level, with the target `pirn`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// The thread is about to be mounted for the first time.
    Start,
    /// A carrier is about to run the thread.
    Mount,
    /// The thread has stopped running on its carrier.
    Unmount,
    /// The thread has ended. Its joiner has not been woken yet.
    End,
}

impl Event {
    /// Every event, in order.
    pub const ALL: [Self; 4] = [Self::Start, Self::Mount, Self::Unmount, Self::End];
}

/// Hears of [`Event`]s. See [`Inspector::observe`].
pub trait Observer: Send + Sync {
    /// Called on the thread's carrier, where [`current`](crate::current) is `thread`.
    ///
    /// The call runs on the carrier's stack. The thread's own is at rest, and can be walked from
    /// here or from elsewhere. The thread is pinned, so a wait blocks the carrier. A panic is
    /// reported by the panic hook, and goes no further.
    fn on_event(&self, event: Event, thread: &Thread);
}

impl<Function: Fn(Event, &Thread) + Send + Sync> Observer for Function {
    fn on_event(&self, event: Event, thread: &Thread) {
        self(event, thread);
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct EventSet(u8);

impl EventSet {
    fn of(events: &[Event]) -> Self {
        Self(events.iter().fold(0, |set, &event| set | 1 << event as u8))
    }

    #[inline(always)]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub(crate) fn has(self, event: Event) -> bool {
        self.0 & 1 << event as u8 != 0
    }
}

#[derive(Clone)]
struct Listener {
    id: u64,
    events: EventSet,
    observer: Arc<dyn Observer>,
}

/// A runtime's observers.
#[derive(Default)]
pub(crate) struct Observers {
    /// The union of the listeners' sets.
    wanted: AtomicU8,
    /// Counts changes, under the lock.
    version: AtomicU64,
    listeners: Mutex<Vec<Listener>>,
}

impl Observers {
    /// With nobody listening, this is all that events cost: two loads.
    #[inline(always)]
    pub(crate) fn wanted(&self) -> EventSet {
        if Level::TRACE <= tracing::level_filters::STATIC_MAX_LEVEL
            && Level::TRACE <= LevelFilter::current()
            && is_traced()
        {
            return EventSet::of(&Event::ALL);
        }
        EventSet(self.wanted.load(Relaxed))
    }
}

#[cold]
fn is_traced() -> bool {
    tracing::event_enabled!(target: "pirn", Level::TRACE)
}

/// A carrier's copy of the listeners, so that an event takes no lock.
#[derive(Default)]
pub(crate) struct ObserverCache {
    version: Cell<u64>,
    listeners: RefCell<Vec<Listener>>,
}

impl ObserverCache {
    pub(crate) fn refresh(&self, observers: &Observers) {
        if observers.version.load(Relaxed) != self.version.get() {
            let listeners = observers.listeners.lock();
            self.version.set(observers.version.load(Relaxed));
            let stale = self.listeners.replace(listeners.clone());
            drop(listeners);
            contain_panic(|| drop(stale));
        }
    }

    pub(crate) fn report(
        &self,
        observers: &Observers,
        event: Event,
        thread: &Thread,
        carrier: usize,
    ) {
        self.refresh(observers);
        contain_panic(|| {
            tracing::trace!(target: "pirn", thread = thread.id().as_u64(), name = thread.name(), carrier, "{event:?}");
        });
        for listener in self
            .listeners
            .borrow()
            .iter()
            .filter(|listener| listener.events.has(event))
        {
            contain_panic(|| listener.observer.on_event(event, thread));
        }
    }
}

/// An observer's place in a runtime. Dropping it removes the observer, though a call that is under
/// way on another carrier may still finish.
#[must_use]
pub struct Subscription {
    shared: Arc<Shared>,
    id: u64,
}

impl Inspector {
    /// Adds an observer. It hears nothing, and costs nothing, until [`Subscription::listen`].
    pub fn observe(&self, observer: Arc<dyn Observer>) -> Subscription {
        let id = change(&self.shared, |listeners, id| {
            listeners.push(Listener {
                id,
                events: EventSet::default(),
                observer,
            });
            id
        });
        Subscription {
            shared: Arc::clone(&self.shared),
            id,
        }
    }
}

impl Subscription {
    /// Replaces the set of events that the observer hears.
    pub fn listen(&self, events: &[Event]) {
        change(&self.shared, |listeners, _| {
            for listener in listeners
                .iter_mut()
                .filter(|listener| listener.id == self.id)
            {
                listener.events = EventSet::of(events);
            }
        });
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        // The observer is dropped outside the lock.
        change(&self.shared, |listeners, _| {
            listeners
                .extract_if(.., |listener| listener.id == self.id)
                .next()
        });
    }
}

impl fmt::Debug for Subscription {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Subscription")
            .finish_non_exhaustive()
    }
}

/// `edit` also gets a number that no other change has.
fn change<T>(shared: &Shared, edit: impl FnOnce(&mut Vec<Listener>, u64) -> T) -> T {
    let Observers {
        wanted,
        version,
        listeners,
    } = &shared.observers;
    let mut listeners = listeners.lock();
    let outcome = edit(&mut listeners, version.fetch_add(1, Relaxed));
    wanted.store(
        listeners
            .iter()
            .fold(0, |union, listener| union | listener.events.0),
        Relaxed,
    );
    drop(listeners);
    // Otherwise an idle carrier would keep a removed observer alive.
    shared
        .posts
        .iter()
        .for_each(|post| post.signal(Signal::Check));
    outcome
}
