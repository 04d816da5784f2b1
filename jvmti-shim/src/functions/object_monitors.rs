//! Who owns the monitors of objects, and who waits for them.

use std::ffi::c_void;

use jni_sys::jint;

use crate::c::{Handle, Out, memory};
use crate::environment::Environment;
use crate::host::{Host, Monitors};
use crate::sys::{jvmtiMonitorStackDepthInfo, jvmtiMonitorUsage};
use crate::{Error, Result};

impl<H: Host> Environment<H> {
    pub(crate) fn get_owned_monitors(
        &self,
        thread: Handle,
        count: Out<jint>,
        list: Out<*mut *mut c_void>,
    ) -> Result {
        let owned = self.monitors()?.owned(&self.thread_or_current(thread)?)?;
        let monitors = owned.into_iter().map(|(monitor, _)| Ok(monitor.cast()));
        memory::return_list(monitors, count, list)
    }

    pub(crate) fn get_owned_monitor_depths(
        &self,
        thread: Handle,
        count: Out<jint>,
        list: Out<*mut jvmtiMonitorStackDepthInfo>,
    ) -> Result {
        let owned = self.monitors()?.owned(&self.thread_or_current(thread)?)?;
        let infos = owned.into_iter().map(|(monitor, depth)| {
            Ok(jvmtiMonitorStackDepthInfo {
                monitor: monitor.cast(),
                stack_depth: depth.map_or(-1, |depth| depth as jint),
            })
        });
        memory::return_list(infos, count, list)
    }

    pub(crate) fn get_contended_monitor(&self, thread: Handle, out: Out<*mut c_void>) -> Result {
        let thread = self.thread_or_current(thread)?;
        out.set(self.monitors()?.contended(&thread)?.cast());
        Ok(())
    }

    pub(crate) fn get_monitor_usage(&self, object: Handle, out: Out<jvmtiMonitorUsage>) -> Result {
        let object = object.object().ok_or(Error::INVALID_OBJECT)?;
        let usage = self.monitors()?.usage(object)?;
        let (owner, entries) = usage.owner.unzip();
        let owner = self.local_refs(owner.as_slice())?.pop();
        let contenders = self.local_refs(&usage.contenders)?;
        let waiters = self.local_refs(&usage.waiters)?;
        out.set(jvmtiMonitorUsage {
            owner: owner.unwrap_or_default(),
            entry_count: owner
                .and(entries)
                .unwrap_or(0)
                .try_into()
                .unwrap_or(jint::MAX),
            waiter_count: contenders.len() as jint,
            waiters: memory::array(&contenders)?,
            notify_waiter_count: waiters.len() as jint,
            notify_waiters: memory::array(&waiters)?,
        });
        Ok(())
    }

    fn monitors(&self) -> Result<&dyn Monitors<H::Thread>> {
        self.host().monitors().ok_or(Error::MUST_POSSESS_CAPABILITY)
    }
}
