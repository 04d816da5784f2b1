//! Events, and each environment's choice of them.

use std::collections::HashSet;
use std::hash::Hash;
use std::ops::RangeInclusive;

use crate::sys::{self, jvmtiEvent};
use crate::{Capabilities, Error, Result};

/// An event that a host posts on a thread. A virtual thread's come in the order start, mount, ...,
/// unmount, end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[non_exhaustive]
pub enum Event {
    /// The thread is about to be mounted for the first time.
    VirtualThreadStart = sys::JVMTI_EVENT_VIRTUAL_THREAD_START,
    /// The thread is about to run on its carrier. This is an extension of HotSpot's.
    VirtualThreadMount = 48,
    /// The thread is leaving its carrier. This is an extension of HotSpot's.
    VirtualThreadUnmount = 47,
    /// The thread has been unmounted for the last time.
    VirtualThreadEnd = sys::JVMTI_EVENT_VIRTUAL_THREAD_END,
}

impl Event {
    pub(crate) const ALL: [Self; 4] = [
        Self::VirtualThreadStart,
        Self::VirtualThreadMount,
        Self::VirtualThreadUnmount,
        Self::VirtualThreadEnd,
    ];

    /// The number that `SetEventNotificationMode` takes.
    pub const fn number(self) -> jvmtiEvent {
        self as jvmtiEvent
    }
}

/// The events of `jvmtiEventCallbacks`, which holds one pointer for each, in order.
pub(crate) const STANDARD: RangeInclusive<jvmtiEvent> =
    sys::JVMTI_MIN_EVENT_TYPE_VAL..=sys::JVMTI_MAX_EVENT_TYPE_VAL;

const FIRST: jvmtiEvent = Event::VirtualThreadUnmount.number();
const COUNT: usize = (*STANDARD.end() - FIRST + 1) as usize;

/// What the specification and the shim allow an agent to do with one kind of event.
pub(crate) struct Rules {
    pub(crate) needs: Capabilities,
    pub(crate) per_thread: bool,
    pub(crate) implemented: bool,
}

impl Rules {
    pub(crate) fn of(event: jvmtiEvent) -> Result<Self> {
        use Capabilities as Can;
        use sys::*;

        const MOUNT: jvmtiEvent = Event::VirtualThreadMount.number();
        const UNMOUNT: jvmtiEvent = Event::VirtualThreadUnmount.number();

        let (needs, per_thread) = match event {
            JVMTI_EVENT_VM_START
            | JVMTI_EVENT_VM_INIT
            | JVMTI_EVENT_VM_DEATH
            | JVMTI_EVENT_THREAD_START
            | JVMTI_EVENT_DYNAMIC_CODE_GENERATED
            | JVMTI_EVENT_DATA_DUMP_REQUEST => (Can::empty(), false),
            MOUNT
            | UNMOUNT
            | JVMTI_EVENT_THREAD_END
            | JVMTI_EVENT_CLASS_FILE_LOAD_HOOK
            | JVMTI_EVENT_CLASS_LOAD
            | JVMTI_EVENT_CLASS_PREPARE
            | JVMTI_EVENT_RESOURCE_EXHAUSTED => (Can::empty(), true),
            JVMTI_EVENT_VIRTUAL_THREAD_START => (Can::SUPPORT_VIRTUAL_THREADS, false),
            JVMTI_EVENT_VIRTUAL_THREAD_END => (Can::SUPPORT_VIRTUAL_THREADS, true),
            JVMTI_EVENT_EXCEPTION | JVMTI_EVENT_EXCEPTION_CATCH => {
                (Can::GENERATE_EXCEPTION_EVENTS, true)
            }
            JVMTI_EVENT_SINGLE_STEP => (Can::GENERATE_SINGLE_STEP_EVENTS, true),
            JVMTI_EVENT_FRAME_POP => (Can::GENERATE_FRAME_POP_EVENTS, true),
            JVMTI_EVENT_BREAKPOINT => (Can::GENERATE_BREAKPOINT_EVENTS, true),
            JVMTI_EVENT_FIELD_ACCESS => (Can::GENERATE_FIELD_ACCESS_EVENTS, true),
            JVMTI_EVENT_FIELD_MODIFICATION => (Can::GENERATE_FIELD_MODIFICATION_EVENTS, true),
            JVMTI_EVENT_METHOD_ENTRY => (Can::GENERATE_METHOD_ENTRY_EVENTS, true),
            JVMTI_EVENT_METHOD_EXIT => (Can::GENERATE_METHOD_EXIT_EVENTS, true),
            JVMTI_EVENT_NATIVE_METHOD_BIND => (Can::GENERATE_NATIVE_METHOD_BIND_EVENTS, true),
            JVMTI_EVENT_COMPILED_METHOD_LOAD | JVMTI_EVENT_COMPILED_METHOD_UNLOAD => {
                (Can::GENERATE_COMPILED_METHOD_LOAD_EVENTS, false)
            }
            JVMTI_EVENT_MONITOR_WAIT..=JVMTI_EVENT_MONITOR_CONTENDED_ENTERED => {
                (Can::GENERATE_MONITOR_EVENTS, true)
            }
            JVMTI_EVENT_GARBAGE_COLLECTION_START | JVMTI_EVENT_GARBAGE_COLLECTION_FINISH => {
                (Can::GENERATE_GARBAGE_COLLECTION_EVENTS, true)
            }
            JVMTI_EVENT_OBJECT_FREE => (Can::GENERATE_OBJECT_FREE_EVENTS, true),
            JVMTI_EVENT_VM_OBJECT_ALLOC => (Can::GENERATE_VM_OBJECT_ALLOC_EVENTS, true),
            JVMTI_EVENT_SAMPLED_OBJECT_ALLOC => (Can::GENERATE_SAMPLED_OBJECT_ALLOC_EVENTS, true),
            _ => return Err(Error::INVALID_EVENT_TYPE),
        };
        let implemented = Event::ALL.map(Event::number).contains(&event)
            || [
                JVMTI_EVENT_VM_START,
                JVMTI_EVENT_VM_INIT,
                JVMTI_EVENT_VM_DEATH,
            ]
            .contains(&event);
        Ok(Self {
            needs,
            per_thread,
            implemented,
        })
    }
}

/// An agent's callback. Its real signature depends on its event.
pub(crate) type Callback = sys::jvmtiExtensionEvent;

/// One environment's wishes for one kind of event, on threads of type `T`.
pub(crate) struct Listener<T> {
    pub(crate) callback: Option<Callback>,
    everywhere: bool,
    threads: HashSet<T>,
}

impl<T: Eq + Hash> Listener<T> {
    /// Turns the event on or off, for one thread or globally. Neither level overrides the other.
    pub(crate) fn enable(&mut self, thread: Option<T>, on: bool) {
        match thread {
            None => self.everywhere = on,
            Some(thread) if on => drop(self.threads.insert(thread)),
            Some(thread) => drop(self.threads.remove(&thread)),
        }
    }

    /// The callback to call for an event on `thread`, if any.
    pub(crate) fn callback_for(&self, thread: Option<&T>) -> Option<Callback> {
        let enabled = self.everywhere || thread.is_some_and(|thread| self.threads.contains(thread));
        self.callback.filter(|_| enabled)
    }
}

/// One environment's wishes for every kind of event.
pub(crate) struct Listeners<T>([Listener<T>; COUNT]);

impl<T: Eq + Hash> Listeners<T> {
    pub(crate) fn new() -> Self {
        Self(std::array::from_fn(|_| Listener {
            callback: None,
            everywhere: false,
            threads: HashSet::new(),
        }))
    }

    pub(crate) fn get(&self, event: jvmtiEvent) -> &Listener<T> {
        &self.0[(event - FIRST) as usize]
    }

    pub(crate) fn get_mut(&mut self, event: jvmtiEvent) -> &mut Listener<T> {
        &mut self.0[(event - FIRST) as usize]
    }

    /// Whether the host must post `event` for this environment's sake.
    pub(crate) fn want(&self, event: Event) -> bool {
        let Listener {
            callback,
            everywhere,
            threads,
        } = self.get(event.number());
        let heard = callback.is_some() && (*everywhere || !threads.is_empty());
        // We need the end of a thread that an agent singled out, to forget it.
        heard || event == Event::VirtualThreadEnd && self.0.iter().any(|it| !it.threads.is_empty())
    }

    /// Whether any event is enabled for this thread in particular.
    pub(crate) fn single_out(&self, thread: &T) -> bool {
        self.0
            .iter()
            .any(|listener| listener.threads.contains(thread))
    }

    pub(crate) fn forget(&mut self, thread: &T) {
        for listener in &mut self.0 {
            listener.threads.remove(thread);
        }
    }
}
