//! Loading and unloading agent libraries.

use std::ffi::{c_char, c_void};
use std::mem::{self, ManuallyDrop};
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::Arc;

use jni_sys::{JNI_OK, JavaVM, jint};
use jvmti_bindings::mutf8;
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use crate::host::{Host, Jni};
use crate::phase::Phases;
use crate::{Jvmti, Result};

type OnLoad = unsafe extern "system" fn(*mut JavaVM, *mut c_char, *mut c_void) -> jint;
type OnUnload = unsafe extern "system" fn(*mut JavaVM);

/// Why an agent did not load.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The OnLoad phase is over.
    #[error("cannot load agent {}: agents load only before the start phase", .path.display())]
    TooLate {
        /// The agent's library.
        path: PathBuf,
    },
    /// The dynamic linker refused the library.
    #[error("cannot open agent {}: {reason}", .path.display())]
    Open {
        /// The agent's library.
        path: PathBuf,
        /// What the dynamic linker said.
        reason: String,
    },
    /// The library is not an agent.
    #[error("{} is not an agent: it does not export Agent_OnLoad", .path.display())]
    NotAnAgent {
        /// The library.
        path: PathBuf,
    },
    /// The agent's `Agent_OnLoad` reported a failure.
    #[error("agent {} failed to start: Agent_OnLoad returned {code}", .path.display())]
    Refused {
        /// The agent's library.
        path: PathBuf,
        /// What `Agent_OnLoad` returned.
        code: jint,
    },
}

/// An agent whose `Agent_OnLoad` succeeded.
pub(crate) struct Agent {
    library: &'static Library,
    on_unload: Option<OnUnload>,
}

impl<H: Host> Jvmti<H> {
    /// Opens an agent library and calls its `Agent_OnLoad` with `options`. A path with no slash is
    /// looked up as `dlopen` does.
    ///
    /// Agents are written for a VM that lasts as long as its process, and their threads may outlive
    /// `Agent_OnUnload`. So once an agent has run, neither its library nor `self` is ever freed.
    ///
    /// # Errors
    ///
    /// See [`LoadError`]. The environments of an agent that fails are disposed.
    ///
    /// # Safety
    ///
    /// This runs the library's code, which must keep to the JNI and JVMTI specifications.
    pub unsafe fn load_agent(
        self: &Arc<Self>,
        path: impl AsRef<Path>,
        options: &str,
    ) -> Result<(), LoadError> {
        let path = path.as_ref().to_owned();
        if self.phase() != Phases::ONLOAD {
            return Err(LoadError::TooLate { path });
        }
        // Binding now turns a missing symbol into this error, not a crash at its first call.
        // SAFETY: the caller vouches for the library's initialisers.
        let library = match unsafe { Library::open(Some(&path), RTLD_NOW | RTLD_LOCAL) } {
            Ok(library) => library,
            Err(error) => {
                let reason = std::error::Error::source(&error)
                    .unwrap_or(&error)
                    .to_string();
                return Err(LoadError::Open { path, reason });
            }
        };
        // SAFETY: the specification gives these two names their signatures.
        let (on_load, on_unload) = unsafe {
            (
                library.get::<OnLoad>("Agent_OnLoad"),
                library.get::<OnUnload>("Agent_OnUnload"),
            )
        };
        let Ok(on_load) = on_load.map(|symbol| *symbol) else {
            return Err(LoadError::NotAnAgent { path });
        };

        // Agents keep the options without copying them, and cut them up in place.
        let options = mutf8::encode_cstring(options).into_raw();
        let library = Box::leak(Box::new(library));
        let _kept = ManuallyDrop::new(Arc::clone(self));
        let older_environments = self.environments.count();
        // SAFETY: the caller vouches for the agent, and the arguments are as it expects.
        let code = self.call_agent(move |vm| unsafe { on_load(vm, options, ptr::null_mut()) });
        if code != JNI_OK {
            for (_, environment) in self.environments.iter().skip(older_environments) {
                self.dispose(environment);
            }
            return Err(LoadError::Refused { path, code });
        }
        self.agents.lock().push(Agent {
            library,
            on_unload: on_unload.ok().map(|symbol| *symbol),
        });
        Ok(())
    }

    /// The function that the first agent to have one exports as `name`. A JVM looks here for a
    /// native method that no other library has.
    pub fn find_in_agents(&self, name: &str) -> Option<unsafe extern "C" fn()> {
        let agents = self.agents.lock();
        // SAFETY: the library stays mapped, and whoever calls the result vouches for its type.
        let find = |agent: &Agent| unsafe { agent.library.get(name) }.ok().map(|found| *found);
        agents.iter().find_map(find)
    }

    pub(crate) fn unload_agents(&self) {
        let agents = mem::take(&mut *self.agents.lock());
        for on_unload in agents.into_iter().filter_map(|agent| agent.on_unload) {
            // SAFETY: whoever loaded the agent vouched for it, and its library is still mapped.
            self.call_agent(move |vm| unsafe { on_unload(vm) });
        }
    }

    /// `call` owns what it captures.
    fn call_agent<R>(&self, call: impl FnOnce(*mut JavaVM) -> R) -> R {
        let jni = self.host().jni();
        let vm = jni.java_vm();
        // SAFETY: neither `call` nor `vm` points into this stack.
        jni.with_local_frame(|_| unsafe { self.host().call_agent(move || call(vm)) })
    }
}
