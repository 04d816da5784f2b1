//! The one way in from C.

use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};

use crate::environment::Environment;
use crate::host::Host;
use crate::phase::Phases;
use crate::sys::jvmtiEnv;
use crate::{Capabilities, Error, Result};

/// When a JVMTI function may be called.
pub(crate) struct Function {
    pub(crate) name: &'static str,
    pub(crate) phases: Phases,
    pub(crate) needs: Capabilities,
}

/// Runs the body of any C entry point, JNI's too, inside the host. A panic becomes `on_panic`.
pub(crate) fn guard<R>(host: &impl Host, name: &str, on_panic: R, body: impl FnOnce() -> R) -> R {
    struct Inside<'host, H: Host>(&'host H);

    impl<H: Host> Drop for Inside<'_, H> {
        fn drop(&mut self) {
            self.0.leave();
        }
    }

    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        host.enter();
        let _inside = Inside(host);
        body()
    }));
    outcome.unwrap_or_else(|_| {
        tracing::error!(function = name, "a function that an agent called panicked");
        on_panic
    })
}

/// Runs a JVMTI function, if its environment may call it now.
///
/// # Safety
///
/// `env` is null or an environment of a live `Jvmti<H>`.
#[inline(always)] // into the entry point, for the sake of `black_box`
pub(crate) unsafe fn dispatch<H: Host>(
    env: *mut jvmtiEnv,
    function: &Function,
    body: impl FnOnce(&Environment<H>) -> Result,
) -> Error {
    // SAFETY: the caller's promise.
    let Some(environment) = (unsafe { env.cast::<Environment<H>>().as_ref() }) else {
        return Error::INVALID_ENVIRONMENT;
    };
    let result = guard(
        environment.host(),
        function.name,
        Err(Error::INTERNAL),
        || {
            environment.admit(function)?;
            body(environment)
        },
    );
    let code = result.err().unwrap_or(Error::NONE);
    tracing::trace!(function = function.name, %code, "JVMTI call");
    // The entry point's frame hides the frames above it, so no tail call may replace it.
    black_box(code)
}

/// Fails a function that the shim does not implement, with the first error that applies.
///
/// # Safety
///
/// As for [`dispatch`].
#[cold]
pub(crate) unsafe fn not_implemented<H: Host>(env: *mut jvmtiEnv, function: &Function) -> Error {
    tracing::warn!(
        function = function.name,
        "an agent called a JVMTI function that is not implemented"
    );
    // SAFETY: the caller's promise.
    unsafe { dispatch::<H>(env, function, |_| Err(Error::NOT_AVAILABLE)) }
}

/// Defines the C entry point `$name::<H>` of a [`Function`]. It checks its arguments and calls a
/// method of [`Environment`]. As a transition function it is in no stack trace, and nor is anything
/// that it calls.
macro_rules! entry_point {
    ($name:ident, $function:expr, $method:ident($($argument:ident: $type:ty),*)) => {
        pirn::transition! {
            #[allow(non_snake_case)]
            unsafe extern "system" fn $name<H: $crate::host::Host>(
                env: *mut $crate::sys::jvmtiEnv,
                $($argument: <$type as $crate::c::Argument>::Raw),*
            ) -> $crate::Error {
                // SAFETY: the agent's contract.
                unsafe {
                    $crate::c::dispatch::<H>(env, &$function, |environment| {
                        environment.$method($(<$type as $crate::c::Argument>::accept($argument)?),*)
                    })
                }
            }
        }
    };
}
pub(crate) use entry_point;
