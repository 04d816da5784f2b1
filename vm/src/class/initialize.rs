//! Initialisation (JVMS 5.5). A thread that waits for another's initialiser parks, and pins nothing.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};

use pirn::sync::{Condvar, Mutex};

use crate::prelude::*;
use crate::{thread, throw, trace};

/// Waits are rare, so all classes share these.
static WAITING: Mutex<()> = Mutex::new(());
static ENDED: Condvar = Condvar::new();

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Loaded,
    /// It is linked, and agents are being told so. Only the thread that tells them may go on.
    Preparing,
    Linked,
    Initializing,
    Initialized,
    Failed,
}

#[derive(Default)]
pub(super) struct Progress {
    state: AtomicU8,
    /// The address of the thread that prepares or initialises the class.
    initializer: AtomicUsize,
    /// The cause of each later `NoClassDefFoundError`.
    failure: OnceLock<Kept>,
}

impl Progress {
    #[inline(always)]
    pub(super) fn state(&self) -> State {
        use State::*;
        let all = [Loaded, Preparing, Linked, Initializing, Initialized, Failed];
        all[usize::from(self.state.load(Acquire))]
    }

    pub(super) fn advance(&self, from: State, to: State) -> bool {
        self.state
            .compare_exchange(from as u8, to as u8, AcqRel, Acquire)
            .is_ok()
    }

    /// Makes a loaded class linked. One thread runs `announce`, and no other initialises the class
    /// before that returns, so a debugger has time to set its breakpoints.
    pub(super) fn prepare(&self, thread: &JavaThread, announce: impl FnOnce()) {
        if self.advance(State::Loaded, State::Preparing) {
            let me = std::ptr::from_ref(thread).addr();
            self.initializer.store(me, Relaxed);
            announce();
            self.end_preparation();
            wake_waiters(thread);
        }
    }

    /// The caller is the thread that began it.
    fn end_preparation(&self) {
        if self.state() == State::Preparing {
            self.initializer.store(0, Relaxed);
            self.advance(State::Preparing, State::Linked);
        }
    }

    pub(super) fn skip_to_end(&self) {
        self.state.store(State::Initialized as u8, Release);
    }
}

fn wake_waiters(thread: &JavaThread) {
    thread.outside(|| {
        drop(WAITING.lock());
        ENDED.notify_all();
    });
}

impl Class {
    pub(crate) fn progression(&self) -> State {
        self.progress.state()
    }

    #[inline(always)]
    pub(crate) fn is_initialized(&self) -> bool {
        self.progress.state.load(Acquire) == State::Initialized as u8
    }

    /// Returns once the class is initialised, or at once if this thread is initialising it.
    #[inline]
    pub(crate) fn initialize(&'static self, thread: &JavaThread) -> Result {
        if self.is_initialized() {
            Ok(())
        } else {
            thread.scope(|| self.initialize_slowly(thread))
        }
    }

    #[cold]
    fn initialize_slowly(&'static self, thread: &JavaThread) -> Result {
        let (progress, me) = (&self.progress, std::ptr::from_ref(thread).addr());
        self.link(thread)?;
        while !progress.advance(State::Linked, State::Initializing) {
            match progress.state() {
                busy @ (State::Preparing | State::Initializing)
                    if progress.initializer.load(Relaxed) != me =>
                {
                    thread.outside(|| {
                        ENDED.wait_while(&mut WAITING.lock(), |()| progress.state() == busy);
                    })
                }
                // An agent's `ClassPrepare` callback is using the class.
                State::Preparing => progress.end_preparation(),
                State::Linked => {}
                State::Failed => {
                    if let Some(failure) = progress.failure.get() {
                        let Thrown = thread.throw_object(failure.get());
                    }
                    let message = format_args!("Could not initialize class {self}");
                    return Err(thread.throw_caused(Exception::NoClassDefFound, message));
                }
                _ => return Ok(()),
            }
        }
        progress.initializer.store(me, Relaxed);
        let outcome = self
            .run_initializers(thread)
            .map_err(|Thrown| self.fail(thread));
        progress.advance(
            State::Initializing,
            if outcome.is_ok() {
                State::Initialized
            } else {
                State::Failed
            },
        );
        wake_waiters(thread);
        outcome
    }

    fn run_initializers(&'static self, thread: &JavaThread) -> Result {
        thread.check_native_stack()?;
        for field in self.fields.iter().filter(|field| field.is_static()) {
            if let Some(index) = field
                .declaration()
                .and_then(|field| field.constant_value(self.pool()))
            {
                field.set(thread, None, self.resolve_constant(thread, index)?);
            }
        }
        if !self.is_interface() {
            self.superclass()
                .map_or(Ok(()), |parent| parent.initialize(thread))?;
            self.initialize_interfaces(thread)?;
        }
        let own = self
            .declared_method("<clinit>".into(), "()V".into())
            .filter(|method| method.is_static());
        own.map_or(Ok(()), |method| thread.call(method, &[]).map(drop))
    }

    /// Only those with a default method are initialised along with a class.
    fn initialize_interfaces(&self, thread: &JavaThread) -> Result {
        for interface in &self.interfaces {
            interface.initialize_interfaces(thread)?;
            if interface
                .methods
                .iter()
                .any(|method| !method.flags.intersects(Flags::ABSTRACT | Flags::STATIC))
            {
                interface.initialize(thread)?;
            }
        }
        Ok(())
    }

    /// Records the pending exception for later users, and wraps it unless it is an error.
    fn fail(&self, thread: &JavaThread) -> Thrown {
        let exception = thread.take_exception().expect("an initialiser has thrown");
        let text = throw::MESSAGE
            .get_raw(exception)
            .map(|text| format!(": {}", string::to_text(text)));
        let name = thread.object().map(thread::name_of).unwrap_or_default();
        let message = format_args!(
            "Exception {}{} [in thread \"{name}\"]",
            exception.class(),
            text.unwrap_or_default()
        );
        let wrapper = Exception::InInitializer.class();
        if self != wrapper {
            let Thrown = thread.throw(Exception::InInitializer, message);
        }
        if let Some(record) = thread
            .take_exception()
            .filter(|record| record.class() == wrapper)
        {
            trace::copy(thread, exception, record);
            self.progress
                .failure
                .get_or_init(|| self.owner.keep(record));
        }
        if exception.is_instance_of(Exception::Error.class()) {
            return thread.throw_object(exception);
        }
        thread.throw_made(|| {
            thread.construct(wrapper, "(Ljava/lang/Throwable;)V", &[exception.into()])
        })
    }
}
