//! `agent/agent.c`, loaded into pirn.

use std::ptr;
use std::time::Instant;

use anyhow::{Context, Result};
use jni_sys::{JNIEnv, jclass, jint, jlong, jobject};
use libloading::Library;
use pirn::Runtime;
use pirn_jvmti::RuntimeAgents;

use super::parked::Parked;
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
        let parked = Parked::start(runtime, 1, calls);
        let reference = self.jvmti.global_ref(parked.handles[0].thread());
        let round = self.jvmti.with_jni(|env| {
            let start = Instant::now();
            // SAFETY: `env` and `reference` are live, and the function ignores its class.
            let frames = unsafe { (self.walk)(env, ptr::null_mut(), reference, walks as jint) };
            Round::since(start, frames as u64)
        });
        parked.release();
        round
    }
}
