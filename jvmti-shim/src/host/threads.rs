//! What Java's threads have beyond a name, a state and a stack. Each `jobject` that a host returns
//! is a new local reference, or null.

use jni_sys::{JNIEnv, jobject};

use super::ObjectRef;
use crate::Result;

/// The code of an agent's thread.
pub type AgentBody = Box<dyn FnOnce(*mut JNIEnv) + Send>;

/// The groups of threads of type `T`, and the means to start, interrupt and stop them.
pub trait ThreadControl<T> {
    /// The groups that have no parent.
    fn top_groups(&self) -> Result<Vec<jobject>>;

    /// What `GetThreadGroupInfo` reports, or `INVALID_THREAD_GROUP`.
    fn group_info(&self, group: ObjectRef) -> Result<GroupInfo>;

    /// A group's live platform threads and its subgroups, or `INVALID_THREAD_GROUP`.
    fn group_children(&self, group: ObjectRef) -> Result<(Vec<T>, Vec<jobject>)>;

    /// Starts a new platform thread as a daemon. It runs `body` outside the host.
    fn run_agent(&self, thread: &T, priority: i32, body: AgentBody) -> Result;

    /// Interrupts a live thread.
    fn interrupt(&self, thread: &T) -> Result;

    /// Makes a live thread throw, or fails with `INVALID_OBJECT` for what cannot be thrown.
    fn stop(&self, thread: &T, exception: ObjectRef) -> Result;
}

/// The facts about a thread group.
#[derive(Clone, Debug)]
pub struct GroupInfo {
    /// Null for a top group.
    pub parent: jobject,
    /// Empty if it has none.
    pub name: String,
    /// From 1 to 10.
    pub max_priority: i32,
    /// What `ThreadGroup.isDaemon` says.
    pub is_daemon: bool,
}

/// The monitors of objects, among threads of type `T`. A host that has this posts their events too.
pub trait Monitors<T> {
    /// The monitors that a thread owns, youngest first, or `THREAD_NOT_ALIVE`. Each comes once, with
    /// the depth of the youngest frame that entered it, or `None` if only native code did.
    fn owned(&self, thread: &T) -> Result<Vec<(jobject, Option<usize>)>>;

    /// The object whose monitor a thread waits to enter or to take back, or `THREAD_NOT_ALIVE`.
    fn contended(&self, thread: &T) -> Result<jobject>;

    /// The platform threads at an object's monitor. JVMTI leaves virtual ones out.
    fn usage(&self, object: ObjectRef) -> Result<MonitorUsage<T>>;
}

/// The threads at one monitor, at one instant.
#[derive(Clone, Debug)]
pub struct MonitorUsage<T> {
    /// The owner, and how many times it has entered.
    pub owner: Option<(T, u64)>,
    /// Those that wait to own it.
    pub contenders: Vec<T>,
    /// Those that wait to be notified.
    pub waiters: Vec<T>,
}
