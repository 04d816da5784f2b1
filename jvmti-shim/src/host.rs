//! What a host implements.
//!
//! | Trait | Required | Gives agents |
//! |---|---|---|
//! | [`Threads`] | yes | thread lists, names and states |
//! | [`Frames`] | yes | stack traces and method names |
//! | [`Host`] | yes | nothing: it names the other parts and holds the hooks |
//! | [`Jni`] | or use [`MinimalJni`](crate::MinimalJni) | `JavaVM`, `JNIEnv` and handles |
//! | [`Suspension`] | no | `can_suspend` |
//! | [`VirtualThreads`] | no | `can_support_virtual_threads` and HotSpot's extensions |
//!
//! The shim checks the phase, the capabilities and the arguments before it calls a host.

use std::hash::Hash;

use jni_sys::{JNIEnv, JavaVM, jmethodID, jobject};
use pirn::inspect::StackView;

use crate::{Event, Result, sys};

/// Joins the parts of a host.
///
/// A thread is *inside* the host while it runs the host's or the shim's code, and *outside* while
/// it runs an agent's or waits on a raw monitor. A thread that is outside touches nothing of the
/// host's, so a collector need not wait for it.
pub trait Host: Frames + Sized + Send + Sync + 'static {
    /// The owner of this host's handles.
    type Jni: Jni<Self::Thread>;

    /// This host's `JavaVM`, `JNIEnv` and handles.
    fn jni(&self) -> &Self::Jni;

    /// The calling thread comes inside: an agent has called a function, a callback has returned, or
    /// a wait on a raw monitor has ended. This may block, as for a safepoint.
    fn enter(&self) {}

    /// The calling thread goes outside: the reverse of [`enter`](Self::enter).
    fn leave(&self) {}

    /// The host's means of suspension, if it has one.
    fn suspension(&self) -> Option<&dyn Suspension<Self::Thread>> {
        None
    }

    /// The host's virtual threads, if it has any.
    fn virtual_threads(&self) -> Option<&dyn VirtualThreads<Self::Thread>> {
        None
    }
}

/// A host's threads.
pub trait Threads {
    /// A thread's identity. Many handles may name one thread, and it stays valid after the end.
    type Thread: Clone + Eq + Hash + Send + Sync + 'static;

    /// The calling thread, or `None` if the host does not know it. On a carrier with a mounted
    /// thread, and in that thread's events, it is the virtual thread.
    fn current(&self) -> Option<Self::Thread>;

    /// The live threads that are not virtual.
    fn platform_threads(&self) -> Vec<Self::Thread>;

    /// What `GetThreadInfo` reports.
    fn info(&self, thread: &Self::Thread) -> Result<ThreadInfo>;

    /// What `GetThreadState` reports.
    fn state(&self, thread: &Self::Thread) -> ThreadState;
}

/// A host's stacks.
pub trait Frames: Threads {
    /// One frame of a stack.
    type Frame;

    /// What [`Position::location`] means: one of the `JVMTI_JLOCATION_*` constants.
    const LOCATION_FORMAT: sys::jvmtiJlocationFormat;

    /// The stack of a thread in any state, or `THREAD_NOT_ALIVE`. The view of a suspended thread
    /// must not change. Counts, windows and depths all index its visible frames.
    fn stack(&self, thread: &Self::Thread) -> Result<StackView<Self::Frame>>;

    /// Where a frame is executing.
    fn position(&self, frame: &Self::Frame) -> Position;

    /// The name of a method, or `INVALID_METHODID`. An agent may pass any id but null.
    fn method_name(&self, method: jmethodID) -> Result<MethodName>;
}

/// A host's `JavaVM`, `JNIEnv` and handles, for threads of type `T`.
///
/// # Safety
///
/// Agents dereference the pointers that this trait hands out. Each must behave as the JNI
/// specification says for as long as the host lives.
pub unsafe trait Jni<T> {
    /// The pointer that `Agent_OnLoad` gets. Its `GetEnv` must answer a request for JVMTI with
    /// [`Jvmti::new_environment`](crate::Jvmti::new_environment).
    fn java_vm(&self) -> *mut JavaVM;

    /// Runs `call` with the calling thread's `JNIEnv`, then frees the local references it made.
    fn with_local_frame<R>(&self, call: impl FnOnce(*mut JNIEnv) -> R) -> R;

    /// A new local reference of the calling thread, or `UNATTACHED_THREAD`.
    fn local_ref(&self, thread: &T) -> Result<jobject>;

    /// The thread that a handle names, or `None` if it names something else.
    ///
    /// # Safety
    ///
    /// `handle` is a reference that this host made, and has not been freed.
    unsafe fn thread(&self, handle: jobject) -> Option<T>;
}

/// Stops and restarts threads of type `T`. Suspensions are not counted.
pub trait Suspension<T> {
    /// Suspends each thread, and gives one result for each: success, `THREAD_SUSPENDED` or
    /// `THREAD_NOT_ALIVE`. The caller, if it is listed, stops last and returns once it is resumed.
    /// The caller's own carrier stops at the next unmount.
    fn suspend(&self, threads: &[T]) -> Vec<Result>;

    /// Resumes each thread, and gives one result for each: success, `THREAD_NOT_SUSPENDED` or
    /// `THREAD_NOT_ALIVE`.
    fn resume(&self, threads: &[T]) -> Vec<Result>;
}

/// The virtual threads among threads of type `T`.
pub trait VirtualThreads<T> {
    /// Whether a thread is virtual, alive or not.
    fn is_virtual(&self, thread: &T) -> bool;

    /// The carrier on which a virtual thread is mounted, during its events too.
    fn carrier_of(&self, thread: &T) -> Option<T>;

    /// The virtual thread that is mounted on a platform thread.
    fn mounted_on(&self, carrier: &T) -> Option<T>;

    /// Suspends every other virtual thread. Called only if the host has a [`Suspension`].
    fn suspend_all(&self, except: &[T]);

    /// Resumes every other virtual thread. Called only if the host has a [`Suspension`].
    fn resume_all(&self, except: &[T]);

    /// From now on the host must [`post`](crate::Jvmti::post) these events, and may skip the rest.
    /// At first there are none.
    fn listen(&self, events: &[Event]);
}

/// The facts about a thread that seldom change.
#[derive(Clone, Debug)]
pub struct ThreadInfo {
    /// Empty if the thread has none.
    pub name: String,
    /// From 1 to 10.
    pub priority: i32,
    /// Whether the program may end while the thread lives.
    pub is_daemon: bool,
    /// A local reference, or null.
    pub group: jobject,
    /// A local reference, or null.
    pub context_class_loader: jobject,
}

/// What a thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadState {
    /// It has not been started.
    New,
    /// It has been started and has not ended.
    Alive {
        /// What it does, or would do if it were resumed.
        activity: Activity,
        /// Whether it is suspended.
        suspended: bool,
    },
    /// It has ended.
    Terminated,
}

/// What a live thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activity {
    /// It runs, or waits only for a processor.
    Runnable,
    /// It is parked.
    Parked {
        /// Whether the wait has a timeout.
        timed: bool,
    },
    /// It sleeps.
    Sleeping,
    /// It is a carrier, and waits for its mounted thread to unmount.
    Carrying,
}

/// Where a frame is executing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The host's id of the method. It is never null.
    pub method: jmethodID,
    /// The instruction, in the host's [`LOCATION_FORMAT`](Frames::LOCATION_FORMAT).
    pub location: sys::jlocation,
}

/// What `GetMethodName` reports.
#[derive(Clone, Debug, Default)]
pub struct MethodName {
    /// The method's name.
    pub name: String,
    /// Its descriptor, such as `(I)V`.
    pub signature: String,
    /// Its generic signature, if it has one.
    pub generic: Option<String>,
}
