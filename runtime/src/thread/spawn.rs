//! Starting virtual threads.

use std::io;
use std::ptr::NonNull;

use super::record::{ANY_RUN_STACK, Extras, Identity, Launch, PRIVATE_STACK};
use super::state::Phase;
use super::{JoinHandle, Thread, body, heed_suspension};
use crate::config::check_stack_size;
use crate::facade::atomic::Ordering::Relaxed;
use crate::runtime::Handle;
use crate::scheduler::{Carrier, Runnable, Shared};

/// Starts a virtual thread on the caller's runtime, or on a default one if it has none.
///
/// # Panics
///
/// If the default runtime cannot be started. [`Builder::spawn`] returns that as an error.
#[inline]
pub fn spawn<Body, T>(body: Body) -> JoinHandle<T>
where
    Body: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    Builder::new()
        .spawn(body)
        .expect("failed to spawn a virtual thread")
}

/// The settings of a new thread, as in [`std::thread::Builder`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    name: Option<String>,
    stack_size: Option<usize>,
    private_stack: bool,
}

impl Builder {
    /// A thread with no name, and its runtime's kind of stack.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the thread, for dumps, events and reports.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Gives the thread a private stack of at least `bytes`.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.stack_size = Some(bytes);
        self
    }

    /// Gives the thread a stack of its own even under
    /// [`compact_stacks`](crate::RuntimeBuilder::compact_stacks), so that it may lend its locals.
    pub fn private_stack(mut self, private: bool) -> Self {
        self.private_stack = private;
        self
    }

    /// Starts the thread on the caller's runtime, or on a default one if it has none.
    ///
    /// A stack is bound when the thread first runs, so a want of one is reported through
    /// [`JoinHandle::join`].
    ///
    /// # Errors
    ///
    /// If the stack size is too large, or the default runtime cannot be started.
    #[inline]
    pub fn spawn<Body, T>(self, body: Body) -> io::Result<JoinHandle<T>>
    where
        Body: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        // SAFETY: the closure and its result borrow nothing.
        unsafe { self.spawn_unchecked(None, body) }
    }

    /// Starts the thread on `runtime`.
    ///
    /// # Errors
    ///
    /// If the stack size is too large, or the runtime is shutting down.
    pub fn spawn_on<Body, T>(self, runtime: &Handle, body: Body) -> io::Result<JoinHandle<T>>
    where
        Body: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        // SAFETY: the closure and its result borrow nothing.
        unsafe { self.spawn_unchecked(Some(runtime), body) }
    }

    /// # Safety
    ///
    /// Whatever the closure and its result borrow outlives the thread.
    #[inline]
    pub(crate) unsafe fn spawn_unchecked<Body, T>(
        self,
        runtime: Option<&Handle>,
        body: Body,
    ) -> io::Result<JoinHandle<T>>
    where
        Body: FnOnce() -> T + Send,
        T: Send,
    {
        self.check()?;
        heed_suspension();
        let thread = Carrier::with_current(|carrier| -> io::Result<Thread> {
            let own = carrier.filter(|carrier| runtime.is_none_or(|named| named.has(carrier)));
            if let Some(carrier) = own {
                let (thread, runnable) = self.create(carrier.shared(), own, body);
                carrier.spawn(runnable);
                return Ok(thread);
            }
            let shared = match runtime {
                Some(runtime) => runtime.shared(),
                None => Handle::fallback()?.shared(),
            };
            shared.admit()?;
            let (thread, runnable) = self.create(shared, None, body);
            shared.inject(runnable);
            Ok(thread)
        })?;
        // SAFETY: the thread was made from `body` just now.
        Ok(unsafe { JoinHandle::new(thread) })
    }

    #[inline]
    pub(super) fn check(&self) -> io::Result<()> {
        self.stack_size.map_or(Ok(()), check_stack_size)
    }

    #[inline]
    fn create<Body: FnOnce() -> T, T>(
        self,
        shared: &Shared,
        carrier: Option<&Carrier>,
        body: Body,
    ) -> (Thread, Runnable) {
        let Self {
            name,
            stack_size,
            private_stack,
        } = self;
        let shares = shared.config.compact_stacks && !private_stack && stack_size.is_none();
        let extras = (name.is_some() || stack_size.is_some()).then(|| {
            Box::new(Extras {
                name: name.map(Box::from),
                stack_size,
                ..Extras::default()
            })
        });
        let launch: Option<Launch> = Some(body::launch::<Body, T>);
        let identity = Identity {
            runtime: Some(NonNull::from(shared)),
            launch,
            ..Identity::default()
        };
        let thread = Thread::create(carrier, identity, extras, (Phase::Ready, 0), |record| {
            record
                .run_stack
                .store(if shares { ANY_RUN_STACK } else { PRIVATE_STACK }, Relaxed);
            // SAFETY: the record is not visible yet.
            unsafe { record.put_payload(body) };
        });
        // SAFETY: the thread is ready, and in no queue.
        let runnable = unsafe { Runnable::new(thread.record) };
        (thread, runnable)
    }
}
