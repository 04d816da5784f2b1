//! Turns a hit on a guard into a report and an abort.

use std::cell::{Cell, OnceCell};
use std::fmt::{self, Write};
use std::ops::Range;
use std::process;
use std::sync::OnceLock;

use corosensei::stack::Stack as _;

use super::{Stack, StackError, arena};
use crate::continuation::Link;
use crate::os::{self, ChainedHandler, SignalContext};

/// Room for the largest register file, and for handlers that were compiled without optimisation.
const SIGNAL_STACK_BYTES: usize = 64 * 1024;

type Reporter = fn(&mut dyn Write, usize) -> Option<fmt::Result>;

static REPORTER: OnceLock<Reporter> = OnceLock::new();

// SAFETY: `on_fault` searches the arenas, formats straight to `write` and aborts.
static ON_FAULT: ChainedHandler = unsafe { ChainedHandler::new(libc::SIGSEGV, on_fault) };

thread_local! {
    static PREPARED: Cell<bool> = const { Cell::new(false) };
    static SIGNAL_STACK: OnceCell<SignalStack> = const { OnceCell::new() };
}

/// Readies the calling OS thread to run continuations: it gets an alternate signal stack, on which
/// an overflow can be reported. [`Continuation::new`](crate::Continuation::new) calls this, so only
/// an OS thread that resumes other threads' continuations needs to.
///
/// # Errors
///
/// If shadow stacks are on, or there is no room for the signal stack.
// Never inlined: the caller may have moved to another OS thread since it last found a thread-local.
#[inline(never)]
pub fn prepare_os_thread() -> Result<(), StackError> {
    if PREPARED.get() {
        Ok(())
    } else {
        prepare_first_time()
    }
}

#[cold]
fn prepare_first_time() -> Result<(), StackError> {
    if os::shadow_stack_enabled() {
        return Err(StackError::ShadowStack);
    }
    ON_FAULT.install();
    if os::signal_stack().len() < SIGNAL_STACK_BYTES {
        let stack = SignalStack::install()?;
        // An OS thread that is exiting cannot keep it, and goes without.
        _ = SIGNAL_STACK.try_with(|slot| slot.set(stack));
    }
    PREPARED.set(true);
    Ok(())
}

/// Lets a scheduler describe an overflow in its own terms. `reporter` gets the size of the stack,
/// and returns `None` to leave the report to this crate. Only the first call has an effect.
///
/// # Safety
///
/// `reporter` is async-signal-safe: it neither allocates nor locks.
pub unsafe fn set_overflow_reporter(reporter: fn(&mut dyn Write, usize) -> Option<fmt::Result>) {
    _ = REPORTER.set(reporter);
}

fn on_fault(context: &SignalContext<'_>) {
    let Some(address) = context.fault_address() else {
        return;
    };
    let Some((layout, slot)) = arena::slot_containing(address) else {
        return;
    };
    if !layout.guard_of(slot).contains(&address) {
        return;
    }
    if REPORTER
        .get()
        .and_then(|report| report(&mut Stderr, layout.size))
        .is_none()
    {
        // SAFETY: it takes unsafe code to run on a `Stack` in any other way than as a continuation.
        // If that was done, a fault here ends the process as the abort below would.
        let name = unsafe { Link::name_at(layout.base_of(slot)) };
        _ = writeln!(
            Stderr,
            "\ncontinuation '{name}' has overflowed its {} KiB stack; \
             give it a larger one with Stack::new",
            layout.size / 1024
        );
    }
    os::write_stderr("fatal runtime error: stack overflow, aborting\n");
    process::abort();
}

struct Stderr;

impl Write for Stderr {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        os::write_stderr(text);
        Ok(())
    }
}

/// An OS thread's alternate signal stack, installed for as long as it lives.
struct SignalStack(Stack);

impl SignalStack {
    fn install() -> Result<Self, StackError> {
        let this = Self(Stack::new(SIGNAL_STACK_BYTES)?);
        // SAFETY: `drop` uninstalls the stack before the pool gets it back.
        unsafe { os::set_signal_stack(this.range()) }?;
        Ok(this)
    }

    fn range(&self) -> Range<usize> {
        let base = self.0.base().get();
        base - self.0.size()..base
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        if os::signal_stack() == self.range() {
            // SAFETY: the range is empty.
            _ = unsafe { os::set_signal_stack(0..0) };
        }
    }
}
