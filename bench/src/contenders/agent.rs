//! `agent/agent.c`, loaded into pirn.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use anyhow::{Context, Result};
use jni_sys::{JNIEnv, jclass, jint, jlong, jobject};
use libloading::Library;
use pirn::Runtime;
use pirn::inspect::State;
use pirn_jvmti::RuntimeAgents;

use crate::process;
use crate::round::Round;
use crate::workload::Job;

type Walk = unsafe extern "C" fn(*mut JNIEnv, jclass, jobject, jint) -> jlong;

pub(super) struct Agent {
    jvmti: RuntimeAgents,
    walk: Walk,
    _library: Library,
}

impl Agent {
    pub(super) fn load(runtime: &Runtime) -> Result<Self> {
        let path = process::built("libagent.so")?;
        let jvmti = RuntimeAgents::new(runtime);
        // SAFETY: the library is `agent.c`, which keeps to JVMTI and gives the function this type.
        // The pointer is kept beside the library.
        let (walk, library) = unsafe {
            jvmti.load_agent(&path, "")?;
            let library = Library::new(&path)?;
            (*library.get::<Walk>(c"Java_Bench_walk")?, library)
        };
        jvmti.start();
        Ok(Self {
            jvmti,
            walk,
            _library: library,
        })
    }

    /// Times walks of a thread that shows the agent exactly `job.size` frames.
    pub(super) fn frames(&self, runtime: &Runtime, job: Job) -> Result<Round> {
        let own_frames = self.walk_parked(runtime, 0, 1).result;
        let calls = job.size.checked_sub(own_frames);
        let calls = calls.with_context(|| format!("a thread has at least {own_frames} frames"))?;
        Ok(self.walk_parked(runtime, calls, job.repeats))
    }

    fn walk_parked(&self, runtime: &Runtime, calls: u64, walks: u64) -> Round {
        let release = Arc::new(AtomicBool::new(false));
        let released = Arc::clone(&release);
        let handle = runtime.spawn(move || park_below(calls, &released));
        let thread = handle.thread();
        let inspector = runtime.inspector();
        while !matches!(inspector.status(thread).state, State::Waiting { .. }) {
            std::thread::yield_now();
        }

        let reference = self.jvmti.global_ref(thread);
        let round = self.jvmti.with_jni(|env| {
            let start = Instant::now();
            // SAFETY: `env` and `reference` are live, and the function ignores its class.
            let frames = unsafe { (self.walk)(env, ptr::null_mut(), reference, walks as jint) };
            Round::since(start, frames as u64)
        });

        release.store(true, Relaxed);
        thread.unpark();
        handle.join().expect("the thread failed");
        round
    }
}

#[inline(never)]
fn park_below(calls: u64, released: &AtomicBool) {
    if calls > 0 {
        park_below(calls - 1, released);
    }
    // Coming after the call, this loop also keeps the recursion from being optimised away.
    while !released.load(Relaxed) {
        pirn::park();
    }
}
