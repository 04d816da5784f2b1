//! Tells the host what all the environments together want of it.

use std::collections::{BTreeSet, HashSet};
use std::ptr::with_exposed_provenance_mut as id_at;
use std::sync::atomic::Ordering::Relaxed;

use crate::environment::Environment;
use crate::events::Listeners;
use crate::host::{Execution, Host, Probing};
use crate::requests::{Breakpoint, Use, Watch};
use crate::sys::jlocation;
use crate::{Event, Jvmti};

/// The events that only a probed thread posts.
const PROBED: [Event; 3] = [Event::SingleStep, Event::MethodEntry, Event::MethodExit];

/// What the host was last told.
pub(crate) struct Subscription<T> {
    events: Vec<Event>,
    breakpoints: BTreeSet<Breakpoint>,
    watches: BTreeSet<Watch>,
    /// `None` for all threads.
    probed: Option<HashSet<T>>,
}

impl<T> Default for Subscription<T> {
    fn default() -> Self {
        Self {
            events: Vec::new(),
            breakpoints: BTreeSet::new(),
            watches: BTreeSet::new(),
            probed: Some(HashSet::new()),
        }
    }
}

impl<H: Host> Environment<H> {
    fn needs(&self, event: Event) -> bool {
        let has_frame_pops = || !self.requests.read().frame_pops.is_empty();
        self.listeners.read().want(event)
            // A request ends with its frame, whether or not anybody hears of it.
            || event == Event::FramePop && has_frame_pops()
            // What is kept for a thread must be forgotten when it ends.
            || event.ends_thread()
                && (self.summary.has_particular()
                    || self.storage_ends.load(Relaxed) & event.bit() != 0
                    || has_frame_pops())
    }
}

impl<H: Host> Jvmti<H> {
    /// Changes an environment's choice of events, and tells the host what it must post now.
    pub(crate) fn change_listeners(
        &self,
        environment: &Environment<H>,
        change: impl FnOnce(&mut Listeners<H::Thread>),
    ) {
        {
            let mut listeners = environment.listeners.write();
            change(&mut listeners);
            environment.summary.copy(&listeners);
        }
        self.update_subscription();
    }

    /// Drops all that the environments keep for a thread that is ending.
    pub(crate) fn forget(&self, thread: &H::Thread) {
        for (_, environment) in &self.environments {
            if environment.storage_ends.load(Relaxed) != 0 {
                environment.thread_storage.remove(thread);
            }
            let requests = &environment.requests;
            if requests.read().frame_pops.contains_key(thread)
                || environment.summary.has_particular()
                    && environment.listeners.read().single_out(thread)
            {
                requests.write().frame_pops.remove(thread);
                self.change_listeners(environment, |listeners| listeners.forget(thread));
            }
        }
    }

    /// Tells the host whatever has changed. The caller holds no lock of an environment's.
    pub(crate) fn update_subscription(&self) {
        // Held throughout, or a stale answer could reach the host after a fresh one.
        let lock = &self.subscription;
        let mut told = lock
            .try_lock()
            .unwrap_or_else(|| self.outside(|| lock.lock()));
        let is_needed = |&event: &Event| {
            self.sends(event) && self.environments.iter().any(|(_, it)| it.needs(event))
        };
        let events: Vec<Event> = Event::ALL.iter().copied().filter(is_needed).collect();
        if events != told.events {
            self.host().subscribe(&events);
            if let Some(virtual_threads) = self.host().virtual_threads() {
                let mut theirs = events.clone();
                theirs.retain(|event| Event::VIRTUAL.contains(event));
                virtual_threads.listen(&theirs);
            }
            told.events = events;
        }
        if let Some(execution) = self.host().execution() {
            self.update_breakpoints(execution, &mut told.breakpoints);
            self.update_watches(execution, &mut told.watches);
            let probed = self.probed_threads(&told);
            if probed != told.probed {
                let threads: Vec<_> = probed.iter().flatten().cloned().collect();
                execution.set_probing(match probed {
                    None => Probing::All,
                    Some(_) => Probing::Threads(&threads),
                });
                told.probed = probed;
            }
        }
    }

    fn update_breakpoints(
        &self,
        execution: &dyn Execution<H::Thread, H::Frame>,
        told: &mut BTreeSet<Breakpoint>,
    ) {
        let mut all = BTreeSet::new();
        for (_, environment) in &self.environments {
            all.extend(&environment.requests.read().breakpoints);
        }
        let changed: BTreeSet<usize> = all.symmetric_difference(told).map(|it| it.0).collect();
        for method in changed {
            let own = all.range((method, jlocation::MIN)..=(method, jlocation::MAX));
            execution.set_breakpoints(id_at(method), &own.map(|it| it.1).collect::<Vec<_>>());
        }
        *told = all;
    }

    fn update_watches(
        &self,
        execution: &dyn Execution<H::Thread, H::Frame>,
        told: &mut BTreeSet<Watch>,
    ) {
        let mut all = BTreeSet::new();
        for (_, environment) in &self.environments {
            all.extend(&environment.requests.read().watches);
        }
        for &(field, _) in all.symmetric_difference(told) {
            let [access, modification] =
                [Use::Access, Use::Modification].map(|it| all.contains(&(field, it)));
            execution.set_watched(id_at(field), access, modification);
        }
        *told = all;
    }

    /// `None` for all threads.
    fn probed_threads(&self, told: &Subscription<H::Thread>) -> Option<HashSet<H::Thread>> {
        if !told.watches.is_empty() {
            return None;
        }
        let mut threads = HashSet::new();
        for (_, environment) in &self.environments {
            for event in PROBED.into_iter().filter(|it| told.events.contains(it)) {
                threads.extend(environment.listeners.read().audience(event)?.cloned());
            }
            threads.extend(environment.requests.read().frame_pops.keys().cloned());
        }
        Some(threads)
    }
}
