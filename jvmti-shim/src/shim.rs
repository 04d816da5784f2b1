//! One host's JVMTI: its phase, its environments and the delivery of its events.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Arc, Weak};
use std::time::Duration;

use jni_sys::{JNI_EDETACHED, JNI_EVERSION, JNIEnv, jint, jobject};
use parking_lot::{Mutex, RwLock};

use crate::c::Table;
use crate::environment::Environment;
use crate::error113::{Walk, WalkSwitch};
use crate::events::{Callback, Listeners};
use crate::host::{Host, Jni};
use crate::loader::Agent;
use crate::phase::Phases;
use crate::raw_monitor::RawMonitors;
use crate::sys::{self, jvmtiEnv, jvmtiEvent};
use crate::{Event, Result};

/// The version of JVMTI that the shim implements.
pub(crate) const VERSION: jint = sys::version_for_feature(25);

/// How long [`Jvmti::shut_down`] waits for callbacks. One may be suspended, and never return.
const CALLBACK_GRACE: Duration = Duration::from_secs(1);

/// The JVMTI of one host.
///
/// A host creates it, loads agents with [`load_agent`](Self::load_agent), and then takes it through
/// its phases: [`start`](Self::start), [`go_live`](Self::go_live), [`shut_down`](Self::shut_down).
/// Call every method from [inside](Host) the host.
pub struct Jvmti<H: Host> {
    host: H,
    table: Table,
    phase: AtomicU8,
    /// Only ever appended to, so that an event finds its listeners without a lock on the list.
    pub(crate) environments: boxcar::Vec<Environment<H>>,
    /// The events that the host was last told to post.
    subscription: Mutex<Vec<Event>>,
    /// Set when the only event left to send is `VMDeath`.
    closing: AtomicBool,
    /// Read-locked during each `post`, so that `shut_down` can wait for callbacks to return.
    posting: RwLock<()>,
    pub(crate) agents: Mutex<Vec<Agent>>,
    pub(crate) monitors: RawMonitors<H::Thread>,
    pub(crate) walk: WalkSwitch,
}

impl<H: Host> Jvmti<H> {
    /// Creates a JVMTI in the OnLoad phase. The host gets a link to it, for `GetEnv` and events.
    pub fn new(host: impl FnOnce(&Weak<Self>) -> H) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            host: host(this),
            table: Table::new::<H>(),
            phase: AtomicU8::new(Phases::ONLOAD.bits()),
            environments: boxcar::Vec::new(),
            subscription: Mutex::default(),
            closing: AtomicBool::new(false),
            posting: RwLock::default(),
            agents: Mutex::default(),
            monitors: RawMonitors::new(),
            walk: WalkSwitch::default(),
        })
    }

    /// The host.
    pub fn host(&self) -> &H {
        &self.host
    }

    /// Answers `GetEnv` for a JVMTI version. The environment is valid while `self` stays in its
    /// `Arc`.
    ///
    /// # Errors
    ///
    /// The code that `GetEnv` returns: `JNI_EVERSION` for an unknown version, and `JNI_EDETACHED`
    /// outside the OnLoad and live phases.
    pub fn new_environment(&self, version: jint) -> Result<*mut jvmtiEnv, jint> {
        let release = version & !sys::JVMTI_VERSION_MASK_MICRO;
        if !(sys::JVMTI_VERSION_1..=VERSION).contains(&release) {
            return Err(JNI_EVERSION);
        }
        if !self.phase().intersects(Phases::ONLOAD | Phases::LIVE) {
            return Err(JNI_EDETACHED);
        }
        let environment = Environment::new(self, self.table.as_c());
        Ok(self.environments[self.environments.push(environment)].as_c())
    }

    /// Enters the start phase and sends `VMStart`. It does nothing after the OnLoad phase.
    pub fn start(&self) {
        if self.advance(Phases::ONLOAD, Phases::START) {
            self.send(sys::JVMTI_EVENT_VM_START, None);
        }
    }

    /// Enters the live phase and sends `VMInit`. It does nothing outside the start phase.
    pub fn go_live(&self) {
        if self.advance(Phases::START, Phases::LIVE) {
            self.send(sys::JVMTI_EVENT_VM_INIT, self.host.current().as_ref());
        }
    }

    /// Stops all events and waits up to a second for their callbacks. It then sends `VMDeath`,
    /// enters the dead phase and calls each `Agent_OnUnload`. A second call does nothing.
    pub fn shut_down(&self) {
        if self.closing.swap(true, AcqRel) {
            return;
        }
        self.update_subscription();
        if self.outside(|| self.posting.try_write_for(CALLBACK_GRACE).is_none()) {
            tracing::warn!("a JVMTI event callback has not returned; shutting down without it");
        }
        if self.phase() == Phases::LIVE {
            self.send(sys::JVMTI_EVENT_VM_DEATH, None);
        }
        self.phase.store(Phases::DEAD.bits(), Release);
        self.unload_agents();
    }

    /// Calls the agents that listen to `event`. Call it on `thread`, which must stay on its OS
    /// thread until this returns.
    pub fn post(&self, event: Event, thread: &H::Thread) {
        let _posting = self.posting.read_recursive();
        if !self.sends_events() {
            return;
        }
        self.send(event.number(), Some(thread));
        if event == Event::VirtualThreadEnd {
            for (_, environment) in &self.environments {
                if environment.listeners.read().single_out(thread) {
                    self.change_listeners(environment, |listeners| listeners.forget(thread));
                }
            }
        }
    }

    /// Makes `GetStackTrace` use a [two-pass walk](crate::error113), or with `None` its own again.
    pub fn use_two_pass_walk(&self, walk: Option<Walk>) {
        self.walk.set(walk);
    }

    pub(crate) fn phase(&self) -> Phases {
        Phases::from_bits_retain(self.phase.load(Acquire))
    }

    /// Runs an agent's code, or a wait, between the host's hooks.
    pub(crate) fn outside<R>(&self, call: impl FnOnce() -> R) -> R {
        self.host.leave();
        let result = call();
        self.host.enter();
        result
    }

    /// Changes an environment's choice of events, and tells the host what it must post now.
    pub(crate) fn change_listeners(
        &self,
        environment: &Environment<H>,
        change: impl FnOnce(&mut Listeners<H::Thread>),
    ) {
        change(&mut environment.listeners.write());
        self.update_subscription();
    }

    pub(crate) fn dispose(&self, environment: &Environment<H>) {
        environment.invalidate();
        self.change_listeners(environment, |listeners| *listeners = Listeners::new());
    }

    /// Tells the host which events some environment wants, if that has changed.
    fn update_subscription(&self) {
        // Held throughout, or a stale answer could reach the host after a fresh one.
        let mut subscription = self.subscription.lock();
        let wanted = |&event: &Event| {
            self.sends_events()
                && self
                    .environments
                    .iter()
                    .any(|(_, it)| it.listeners.read().want(event))
        };
        let events: Vec<Event> = Event::ALL.into_iter().filter(wanted).collect();
        if events != *subscription
            && let Some(virtual_threads) = self.host.virtual_threads()
        {
            virtual_threads.listen(&events);
            *subscription = events;
        }
    }

    fn sends_events(&self) -> bool {
        self.phase().intersects(Phases::START | Phases::LIVE) && !self.closing.load(Acquire)
    }

    fn advance(&self, from: Phases, to: Phases) -> bool {
        let advanced = self
            .phase
            .compare_exchange(from.bits(), to.bits(), AcqRel, Acquire)
            .is_ok();
        self.update_subscription();
        advanced
    }

    /// Calls each environment's callback, oldest environment first.
    fn send(&self, event: jvmtiEvent, thread: Option<&H::Thread>) {
        for (_, environment) in &self.environments {
            // The lock is released before the call, which may change the choice of events.
            let callback = environment.listeners.read().get(event).callback_for(thread);
            if let Some(callback) = callback {
                self.call(callback, environment, thread);
            }
        }
    }

    fn call(&self, callback: Callback, environment: &Environment<H>, thread: Option<&H::Thread>) {
        let jni = self.host.jni();
        jni.with_local_frame(|jni_env: *mut JNIEnv| {
            let handle = thread.and_then(|thread| jni.local_ref(thread).ok());
            let handle: jobject = handle.unwrap_or_default();
            // SAFETY: the agent gave us this callback for this event. Every event that we send
            // takes these three arguments or the first two, and our targets pass them in the same
            // registers whether the callee is variadic or not.
            self.outside(|| unsafe { callback(environment.as_c(), jni_env, handle) });
        });
    }
}
