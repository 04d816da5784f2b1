//! Shows twine's threads and frames to JVMTI agents.

use std::path::Path;
use std::ptr;
use std::sync::Arc;

use pirn::inspect::{FrameSource, Inspector, StackImage, StackView, State, Visibility};
use pirn::{Runtime, Thread};
use pirn_jvmti::host::{
    Activity, Frames, Host, MethodName, Position, ThreadInfo, ThreadState, Threads,
};
use pirn_jvmti::{Error, Jvmti, LoadError, MinimalJni, Result, sys};

use super::Machine;
use super::interpreter::Frame;

/// The frames of a machine's threads. They are on the heap, so the native stack is not read.
struct TwineFrames(&'static Machine);

impl FrameSource for TwineFrames {
    type Frame = Frame;

    fn walk(&self, thread: &Thread, _: &StackImage<'_>, view: &mut StackView<Frame>) {
        let guest = self.0.running().get(thread).cloned();
        if let Some(guest) = guest {
            self.0.world.handshake(&guest, "walk", |fibre| {
                for &frame in fibre.stack().frames.iter().rev() {
                    view.push(frame, Visibility::Visible);
                }
            });
        }
    }
}

/// It reads stacks only in handshakes and never touches the heap, so it needs no `enter` and `leave`.
struct TwineHost {
    machine: &'static Machine,
    inspector: Inspector,
    jni: MinimalJni<Self>,
}

impl Host for TwineHost {
    type Jni = MinimalJni<Self>;

    fn jni(&self) -> &Self::Jni {
        &self.jni
    }
}

impl Threads for TwineHost {
    type Thread = Thread;

    fn current(&self) -> Option<Thread> {
        Some(pirn::current())
    }

    /// twine has one kind of thread, so `GetAllThreads` lists them all.
    fn platform_threads(&self) -> Vec<Thread> {
        self.machine.running().keys().cloned().collect()
    }

    fn info(&self, thread: &Thread) -> Result<ThreadInfo> {
        Ok(ThreadInfo {
            name: thread.name().unwrap_or_default().to_owned(),
            priority: sys::JVMTI_THREAD_NORM_PRIORITY,
            is_daemon: thread.name() != Some("main"),
            group: ptr::null_mut(),
            context_class_loader: ptr::null_mut(),
        })
    }

    fn state(&self, thread: &Thread) -> ThreadState {
        let status = self.inspector.status(thread);
        let activity = match status.state {
            State::Finished => return ThreadState::Terminated,
            State::Waiting { timed, .. } => Activity::Parked { timed },
            _ => Activity::Runnable,
        };
        ThreadState::Alive {
            activity,
            suspended: status.suspended,
        }
    }
}

impl Frames for TwineHost {
    type Frame = Frame;

    const LOCATION_FORMAT: sys::jvmtiJlocationFormat = sys::JVMTI_JLOCATION_OTHER;

    fn stack(&self, thread: &Thread) -> Result<StackView<Frame>> {
        let view = self
            .inspector
            .stack_with(&TwineFrames(self.machine), thread);
        view.map_err(|error| match error {
            pirn::inspect::InspectError::Finished => Error::THREAD_NOT_ALIVE,
            pirn::inspect::InspectError::NotManaged => Error::INVALID_THREAD,
            _ => Error::INTERNAL,
        })
    }

    /// A method's id is its function's index, plus one so that it is never null.
    fn position(&self, frame: &Frame) -> Position {
        Position {
            method: ptr::without_provenance_mut(frame.function + 1),
            location: frame.next.saturating_sub(1) as sys::jlocation,
        }
    }

    fn method_name(&self, method: jni_sys::jmethodID) -> Result<MethodName> {
        let function = self.machine.program.functions.get(method.addr() - 1);
        Ok(MethodName {
            name: function.ok_or(Error::INVALID_METHODID)?.name.clone(),
            ..MethodName::default()
        })
    }
}

/// The agents of one machine. Dropping this sends them `VMDeath`.
pub struct Agents(Arc<Jvmti<TwineHost>>);

impl Agents {
    /// Loads each library with its options, and sends `VMStart` and `VMInit`.
    ///
    /// # Errors
    ///
    /// If an agent does not load.
    ///
    /// # Safety
    ///
    /// Each library is an agent that keeps to the JNI and JVMTI specifications.
    pub unsafe fn load<'a>(
        machine: &'static Machine,
        runtime: &Runtime,
        libraries: impl IntoIterator<Item = (&'a Path, &'a str)>,
    ) -> Result<Self, LoadError> {
        let agents = Self(Jvmti::new(|jvmti| TwineHost {
            machine,
            inspector: runtime.inspector(),
            jni: MinimalJni::new(jvmti),
        }));
        for (path, options) in libraries {
            // SAFETY: the caller's promise.
            unsafe { agents.0.load_agent(path, options) }?;
        }
        agents.0.start();
        agents.0.go_live();
        Ok(agents)
    }
}

impl Drop for Agents {
    fn drop(&mut self) {
        self.0.shut_down();
    }
}
