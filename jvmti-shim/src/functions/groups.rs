//! Thread groups.

use std::ffi::c_void;

use jni_sys::{jint, jobject};

use crate::c::{Handle, Out, memory};
use crate::environment::Environment;
use crate::host::Host;
use crate::sys::jvmtiThreadGroupInfo;
use crate::{Error, Result};

type List = Out<*mut *mut c_void>;

fn return_groups(groups: Vec<jobject>, count: Out<jint>, list: List) -> Result {
    memory::return_list(groups.into_iter().map(|it| Ok(it.cast())), count, list)
}

impl<H: Host> Environment<H> {
    pub(crate) fn get_top_thread_groups(&self, count: Out<jint>, list: List) -> Result {
        return_groups(self.thread_control()?.top_groups()?, count, list)
    }

    pub(crate) fn get_thread_group_info(
        &self,
        group: Handle,
        out: Out<jvmtiThreadGroupInfo>,
    ) -> Result {
        let group = group.object().ok_or(Error::INVALID_THREAD_GROUP)?;
        let info = self.thread_control()?.group_info(group)?;
        out.set(jvmtiThreadGroupInfo {
            parent: info.parent.cast(),
            name: memory::string(&info.name)?,
            max_priority: info.max_priority,
            is_daemon: info.is_daemon.into(),
        });
        Ok(())
    }

    pub(crate) fn get_thread_group_children(
        &self,
        group: Handle,
        thread_count: Out<jint>,
        thread_list: List,
        group_count: Out<jint>,
        group_list: List,
    ) -> Result {
        let group = group.object().ok_or(Error::INVALID_THREAD_GROUP)?;
        let (threads, groups) = self.thread_control()?.group_children(group)?;
        let threads = self.local_refs(&threads)?;
        memory::return_list(threads.into_iter().map(Ok), thread_count, thread_list)?;
        return_groups(groups, group_count, group_list)
    }
}
