//! Finding threads, and asking what they are and do.

use std::ffi::c_void;

use jni_sys::jint;

use crate::Result;
use crate::c::{Handle, Out, memory};
use crate::environment::Environment;
use crate::host::{Activity, Host, ThreadState};
use crate::sys::*;

impl<H: Host> Environment<H> {
    pub(crate) fn get_current_thread(&self, thread: Out<*mut c_void>) -> Result {
        let current = self.thread_or_current(Handle::NULL)?;
        thread.set(self.local_ref(Some(&current))?);
        Ok(())
    }

    pub(crate) fn get_all_threads(&self, count: Out<jint>, list: Out<*mut *mut c_void>) -> Result {
        let threads = self.host().platform_threads();
        memory::return_list(
            threads.iter().map(|thread| self.local_ref(Some(thread))),
            count,
            list,
        )
    }

    pub(crate) fn get_thread_info(&self, thread: Handle, out: Out<jvmtiThreadInfo>) -> Result {
        let info = self.host().info(&self.thread_or_current(thread)?)?;
        out.set(jvmtiThreadInfo {
            name: memory::string(&info.name)?,
            priority: info.priority,
            is_daemon: info.is_daemon.into(),
            thread_group: info.group.cast(),
            context_class_loader: info.context_class_loader.cast(),
        });
        Ok(())
    }

    pub(crate) fn get_thread_state(&self, thread: Handle, state: Out<jint>) -> Result {
        state.set(match self.host().state(&self.thread_or_current(thread)?) {
            ThreadState::New => 0,
            ThreadState::Terminated => JVMTI_THREAD_STATE_TERMINATED,
            ThreadState::Alive {
                activity,
                suspended,
            } => {
                let suspended = if suspended {
                    JVMTI_THREAD_STATE_SUSPENDED
                } else {
                    0
                };
                JVMTI_THREAD_STATE_ALIVE | activity_flags(activity) | suspended
            }
        });
        Ok(())
    }
}

fn activity_flags(activity: Activity) -> jint {
    const UNTIMED: jint = JVMTI_THREAD_STATE_WAITING | JVMTI_THREAD_STATE_WAITING_INDEFINITELY;
    const TIMED: jint = JVMTI_THREAD_STATE_WAITING | JVMTI_THREAD_STATE_WAITING_WITH_TIMEOUT;
    match activity {
        Activity::Runnable => JVMTI_THREAD_STATE_RUNNABLE,
        Activity::Parked { timed: false } => UNTIMED | JVMTI_THREAD_STATE_PARKED,
        Activity::Parked { timed: true } => TIMED | JVMTI_THREAD_STATE_PARKED,
        Activity::Sleeping => TIMED | JVMTI_THREAD_STATE_SLEEPING,
        Activity::Carrying => UNTIMED,
    }
}
