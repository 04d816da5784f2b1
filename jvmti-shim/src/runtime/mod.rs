//! JVMTI agents for a Rust program that runs on [`pirn`].

mod host;
mod names;

use std::path::Path;
use std::sync::Arc;

use jni_sys::{JNIEnv, JavaVM, jobject};
use pirn::{Runtime, Thread};

use crate::error113::Walk;
use crate::host::{Host, Jni};
use crate::{Jvmti, LoadError, Result};
use host::RuntimeHost;

/// The JVMTI of a [`Runtime`]: agents see its virtual threads, its carriers and their Rust frames.
///
/// Dropping it sends `VMDeath` and calls each `Agent_OnUnload`. Threads that an agent suspended
/// stay suspended.
pub struct RuntimeAgents {
    jvmti: Arc<Jvmti<RuntimeHost>>,
}

impl RuntimeAgents {
    /// Begins the OnLoad phase, and attaches the calling thread. Until an agent enables an event,
    /// the scheduler does no extra work.
    pub fn new(runtime: &Runtime) -> Self {
        let jvmti = RuntimeHost::new_jvmti(runtime.inspector());
        jvmti.host().jni().attach();
        Self { jvmti }
    }

    /// Opens an agent library and calls its `Agent_OnLoad`: see [`Jvmti::load_agent`].
    ///
    /// # Errors
    ///
    /// See [`LoadError`].
    ///
    /// # Safety
    ///
    /// This runs the library's code, which must keep to the JNI and JVMTI specifications.
    pub unsafe fn load_agent(
        &self,
        path: impl AsRef<Path>,
        options: &str,
    ) -> Result<(), LoadError> {
        // SAFETY: the caller's promise.
        unsafe { self.jvmti.load_agent(path, options) }
    }

    /// Enters the start phase and then the live one, sending `VMStart` and `VMInit`. A second call
    /// does nothing.
    pub fn start(&self) {
        self.jvmti.start();
        self.jvmti.go_live();
    }

    /// The `JavaVM` that agents get. It, and each environment from its `GetEnv`, is valid until
    /// `self` is dropped.
    pub fn java_vm(&self) -> *mut JavaVM {
        self.jvmti.host().jni().java_vm()
    }

    /// A new global reference to a thread, which lasts until `DeleteGlobalRef`.
    pub fn global_ref(&self, thread: &Thread) -> jobject {
        self.jvmti.host().jni().global_ref(thread)
    }

    /// Runs `call` as a JVM runs a native method: the calling thread is attached meanwhile, and the
    /// local references that it makes are freed afterwards. Call an agent's own functions this way.
    pub fn with_jni<R>(&self, call: impl FnOnce(*mut JNIEnv) -> R) -> R {
        self.jvmti.host().jni().with_local_frame(call)
    }

    /// Makes `GetStackTrace` use a [two-pass walk](crate::error113), or with `None` its own again.
    pub fn use_two_pass_walk(&self, walk: Option<Walk>) {
        self.jvmti.use_two_pass_walk(walk);
    }
}

impl Drop for RuntimeAgents {
    fn drop(&mut self) {
        self.jvmti.shut_down();
        self.jvmti.host().unsubscribe();
    }
}
