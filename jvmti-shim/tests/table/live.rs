//! A real runtime with an agent connected to it.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use pirn::inspect::State;
use pirn::{JoinHandle, Runtime, Thread};
use pirn_jvmti::{Capabilities, RuntimeAgents};

use crate::agent::{Agent, Ref};

pub(crate) const ALL: Capabilities =
    Capabilities::SUSPEND.union(Capabilities::SUPPORT_VIRTUAL_THREADS);

/// Waits for what must happen. The deadline only turns a hang into a failure.
#[track_caller]
pub(crate) fn eventually(mut happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !happened() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_micros(200));
    }
}

/// A runtime in the live phase, and an environment with every capability.
pub(crate) struct Live {
    pub(crate) agent: Agent,
    // Dropped first, so that the threads which the runtime winds down post no events.
    pub(crate) agents: RuntimeAgents,
    pub(crate) runtime: Runtime,
}

impl Live {
    pub(crate) fn new(carriers: usize) -> Self {
        let runtime = Runtime::builder()
            .carriers(carriers)
            .spare_carriers(0)
            .build()
            .unwrap();
        let agents = RuntimeAgents::new(&runtime);
        let agent = Agent::connect(agents.java_vm());
        agent.add(ALL).unwrap();
        agents.start();
        Self {
            agent,
            agents,
            runtime,
        }
    }

    pub(crate) fn handle(&self, thread: &Thread) -> Ref {
        Ref::new(self.agents.global_ref(thread))
    }

    pub(crate) fn carrier(&self) -> Ref {
        self.handle(&self.runtime.inspector().carriers()[0])
    }

    /// Starts a thread that calls `step` until its `Worker` is dropped.
    pub(crate) fn worker(&self, name: &str, step: fn()) -> Worker {
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = Arc::clone(&stop);
        let body = move || {
            while !stopped.load(SeqCst) {
                step();
            }
        };
        let builder = pirn::Builder::new().name(name.to_owned());
        let thread = builder.spawn_on(&self.runtime.handle(), body).unwrap();
        Worker {
            handle: self.handle(thread.thread()),
            thread,
            stop,
        }
    }

    /// As `worker`, but returns once the thread waits.
    pub(crate) fn waiting(&self, name: &str, step: fn()) -> Worker {
        let worker = self.worker(name, step);
        let inspector = self.runtime.inspector();
        eventually(|| {
            matches!(
                inspector.status(worker.thread.thread()).state,
                State::Waiting { .. }
            )
        });
        worker
    }

    /// A thread that has ended.
    pub(crate) fn finished(&self) -> Ref {
        let thread = self.runtime.run(pirn::current);
        eventually(|| self.runtime.inspector().status(&thread).state == State::Finished);
        self.handle(&thread)
    }

    /// A handle that has been freed.
    pub(crate) fn stale(&self) -> Ref {
        let handle = self.carrier();
        self.agents
            .with_jni(|env| jni!(env, DeleteGlobalRef(handle.c())));
        assert_ne!(handle.c::<()>(), ptr::null_mut());
        handle
    }
}

pub(crate) struct Worker {
    pub(crate) handle: Ref,
    pub(crate) thread: JoinHandle<()>,
    stop: Arc<AtomicBool>,
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop.store(true, SeqCst);
        self.thread.thread().unpark();
    }
}
