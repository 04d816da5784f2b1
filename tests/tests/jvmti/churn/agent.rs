//! The functions that `agents/churn.c` exports.

use std::ffi::c_long;

use jni_sys::{jint, jobject};
use libloading::{Library, Symbol};

/// Mirrored in `agents/churn.c`.
#[derive(Debug, Default)]
#[repr(C)]
pub(super) struct Report {
    pub(super) suspensions: c_long,
    pub(super) of_carriers: c_long,
    /// Traces checked from inside a Mount or Unmount event.
    pub(super) events: c_long,
    /// The fewest times that any thread has been through all its windows.
    pub(super) least_sweeps: c_long,
}

pub(super) struct Churn(pub(super) Library);

impl Churn {
    /// `chain` is youngest first, and the thread has at least its `least` oldest frames.
    pub(super) fn add_target(
        &self,
        thread: jobject,
        is_carrier: bool,
        chain: &[usize],
        least: usize,
    ) {
        let add =
            self.function::<extern "C" fn(jobject, bool, *const usize, jint, jint)>("add_target");
        add(
            thread,
            is_carrier,
            chain.as_ptr(),
            chain.len() as jint,
            least as jint,
        );
    }

    /// Names a function that no trace may show.
    pub(super) fn add_transition(&self, function: usize) {
        self.function::<extern "C" fn(usize)>("add_transition")(function);
    }

    pub(super) fn run(&self, suspensions: c_long, with_events: bool, report: &mut Report) {
        let run = self.function::<extern "C" fn(c_long, bool, &mut Report)>("run");
        run(suspensions, with_events, report);
    }

    fn function<F>(&self, name: &str) -> Symbol<'_, F> {
        // SAFETY: each caller above gives the signature that `churn.c` has.
        unsafe { self.0.get(format!("churn_{name}")) }.unwrap()
    }
}
