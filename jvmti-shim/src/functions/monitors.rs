//! The raw monitor functions.

use std::ffi::c_char;
use std::time::Duration;

use jni_sys::jlong;

use crate::Result;
use crate::c::{In, Out};
use crate::environment::Environment;
use crate::host::Host;
use crate::raw_monitor::Caller;
use crate::sys::jrawMonitorID;

impl<H: Host> Environment<H> {
    /// No function gives the name back, so it is not kept.
    pub(crate) fn create_raw_monitor(&self, _name: In<c_char>, id: Out<jrawMonitorID>) -> Result {
        id.set(self.jvmti().monitors.create());
        Ok(())
    }

    pub(crate) fn destroy_raw_monitor(&self, id: jrawMonitorID) -> Result {
        self.jvmti().monitors.destroy(id, &Caller::of(self.host()))
    }

    pub(crate) fn raw_monitor_enter(&self, id: jrawMonitorID) -> Result {
        self.jvmti().monitors.get(id)?.enter(self.jvmti())
    }

    pub(crate) fn raw_monitor_exit(&self, id: jrawMonitorID) -> Result {
        self.jvmti()
            .monitors
            .get(id)?
            .exit(&Caller::of(self.host()))
    }

    /// Zero means no timeout. The specification leaves a negative one open, and we treat it alike.
    pub(crate) fn raw_monitor_wait(&self, id: jrawMonitorID, millis: jlong) -> Result {
        let timeout = (millis > 0).then(|| Duration::from_millis(millis.unsigned_abs()));
        self.jvmti().monitors.get(id)?.wait(self.jvmti(), timeout)
    }

    pub(crate) fn raw_monitor_notify(&self, id: jrawMonitorID) -> Result {
        self.jvmti()
            .monitors
            .get(id)?
            .notify(&Caller::of(self.host()), 1)
    }

    pub(crate) fn raw_monitor_notify_all(&self, id: jrawMonitorID) -> Result {
        self.jvmti()
            .monitors
            .get(id)?
            .notify(&Caller::of(self.host()), usize::MAX)
    }
}
