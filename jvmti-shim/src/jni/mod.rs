//! Just enough JNI for a host that has none.

mod functions;
mod references;
mod unsupported;

use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Weak;

use jni_sys::{JNIEnv, JNIInvokeInterface_, JNINativeInterface_, JavaVM, jobject};

use crate::host::{Host, Jni};
use crate::{Error, Jvmti, Result};
pub use functions::{JNI_VERSION, JNI_VERSIONS};
use references::References;

/// A `JavaVM`, a `JNIEnv` and handles for a host whose only objects are its threads.
///
/// Agents can get environments, attach and detach, and manage local and global references. JNI has
/// no way to report any other function as missing, so a call of one prints its name and aborts.
///
/// A thread is *attached* while it has a frame for local references: during a callback, inside
/// [`with_local_frame`](Jni::with_local_frame), and from `AttachCurrentThread` to
/// `DetachCurrentThread`. Only the functions that make a local reference need that. A handle that
/// has been freed is refused, not followed.
pub struct MinimalJni<H: Host> {
    vm: Interface<JNIInvokeInterface_, H>,
    /// One for all threads: each call finds its frames from the host's current thread, so they
    /// follow a virtual thread from carrier to carrier.
    env: Interface<JNINativeInterface_, H>,
    references: References<H::Thread>,
}

/// What a `JavaVM*` or a `JNIEnv*` points to.
#[repr(C)]
struct Interface<Table, H: Host> {
    /// All that C knows of, so it comes first. The reserved slots are null.
    table: Box<MaybeUninit<Table>>,
    jvmti: Weak<Jvmti<H>>,
}

// SAFETY: a table holds only function pointers and nulls, and never changes.
unsafe impl<Table, H: Host> Send for Interface<Table, H> {}
// SAFETY: as above.
unsafe impl<Table, H: Host> Sync for Interface<Table, H> {}

impl<Table, H: Host> Interface<Table, H> {
    fn as_c(&self) -> *mut *const Table {
        ptr::from_ref(self).cast_mut().cast()
    }
}

impl<H: Host<Jni = Self>> MinimalJni<H> {
    /// Creates the JNI of the host that [`Jvmti::new`] is building.
    pub fn new(jvmti: &Weak<Jvmti<H>>) -> Self {
        Self {
            vm: Interface {
                table: functions::invoke_table::<H>(),
                jvmti: jvmti.clone(),
            },
            env: Interface {
                table: functions::native_table::<H>(),
                jvmti: jvmti.clone(),
            },
            references: References::new(),
        }
    }

    /// A new global reference, which lasts until `DeleteGlobalRef`. It is null if none is left.
    pub fn global_ref(&self, thread: &H::Thread) -> jobject {
        self.references
            .new_global(thread.clone())
            .unwrap_or_default()
    }

    /// Attaches the calling thread, as `AttachCurrentThread` does. It fails, and returns false, if
    /// the host does not know that thread.
    pub fn attach(&self) -> bool {
        self.caller()
            .map(|caller| self.references.attach(caller))
            .is_some()
    }

    fn caller(&self) -> Option<H::Thread> {
        self.env.jvmti.upgrade()?.host().current()
    }
}

// SAFETY: both pointers lead to complete tables, which live as long as the host that owns `self`.
unsafe impl<H: Host<Jni = Self>> Jni<H::Thread> for MinimalJni<H> {
    fn java_vm(&self) -> *mut JavaVM {
        self.vm.as_c()
    }

    fn with_local_frame<R>(&self, call: impl FnOnce(*mut JNIEnv) -> R) -> R {
        let _frame = self
            .caller()
            .map(|caller| self.references.enter_call(caller));
        call(self.env.as_c())
    }

    fn local_ref(&self, thread: &H::Thread) -> Result<jobject> {
        let caller = self.caller().ok_or(Error::UNATTACHED_THREAD)?;
        self.references.new_local(&caller, thread.clone())
    }

    unsafe fn thread(&self, handle: jobject) -> Option<H::Thread> {
        self.references.get(handle)
    }
}
