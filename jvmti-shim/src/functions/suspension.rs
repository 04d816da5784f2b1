//! Suspending and resuming one thread, a list, or all virtual threads.

use std::ffi::c_void;

use crate::c::{Array, ArrayOut, Count, Handle};
use crate::environment::Environment;
use crate::host::{Host, Suspension};
use crate::{Error, Result};

type Handles = Array<*mut c_void>;

impl<H: Host> Environment<H> {
    pub(crate) fn suspend_thread(&self, thread: Handle) -> Result {
        self.suspension()?
            .suspend(&[self.thread_or_current(thread)?])[0]
    }

    pub(crate) fn resume_thread(&self, thread: Handle) -> Result {
        self.suspension()?.resume(&[self.thread(thread)?])[0]
    }

    pub(crate) fn suspend_thread_list(
        &self,
        count: Count,
        threads: Handles,
        results: ArrayOut<Error>,
    ) -> Result {
        let suspension = self.suspension()?;
        self.for_list(count, &threads, results, |threads| {
            suspension.suspend(threads)
        })
    }

    pub(crate) fn resume_thread_list(
        &self,
        count: Count,
        threads: Handles,
        results: ArrayOut<Error>,
    ) -> Result {
        let suspension = self.suspension()?;
        self.for_list(count, &threads, results, |threads| {
            suspension.resume(threads)
        })
    }

    pub(crate) fn suspend_all_virtual_threads(&self, count: Count, except: Handles) -> Result {
        self.virtual_threads()?
            .suspend_all(&self.exceptions(count, &except)?);
        Ok(())
    }

    pub(crate) fn resume_all_virtual_threads(&self, count: Count, except: Handles) -> Result {
        self.virtual_threads()?
            .resume_all(&self.exceptions(count, &except)?);
        Ok(())
    }

    fn suspension(&self) -> Result<&dyn Suspension<H::Thread>> {
        self.host()
            .suspension()
            .ok_or(Error::MUST_POSSESS_CAPABILITY)
    }

    /// Acts on the threads of a list at once. A bad entry fails only its own result.
    fn for_list(
        &self,
        count: Count,
        handles: &Handles,
        results: ArrayOut<Error>,
        act: impl FnOnce(&[H::Thread]) -> Vec<Result>,
    ) -> Result {
        if handles.is_null() {
            return Err(Error::NULL_POINTER);
        }
        let entries = self.threads(count, handles)?;
        let threads: Vec<H::Thread> = entries.iter().flatten().cloned().collect();
        let mut outcomes = act(&threads).into_iter();
        let codes = entries.into_iter().map(|entry| {
            let result = entry.and_then(|_| outcomes.next().expect("a result for each thread"));
            result.err().unwrap_or(Error::NONE)
        });
        // SAFETY: the specification gives `results` room for `count` codes.
        unsafe { results.fill(count, codes) };
        Ok(())
    }

    fn exceptions(&self, count: Count, handles: &Handles) -> Result<Vec<H::Thread>> {
        self.threads(count, handles)?
            .into_iter()
            .map(|it| self.expect_virtual(it?))
            .collect()
    }

    pub(super) fn threads(
        &self,
        count: Count,
        handles: &Handles,
    ) -> Result<Vec<Result<H::Thread>>> {
        // SAFETY: the specification makes this an array of `count` handles.
        let handles = unsafe { handles.elements::<Handle>(count.0) }?;
        Ok(handles.iter().map(|&handle| self.thread(handle)).collect())
    }
}
