//! Runs a thread's foreign code on the carrier's own private stack, off a shared run stack.
//!
//! The thread switches to its carrier as if to wait, but stays mounted and `Running`. The carrier
//! resumes a second continuation with the call, and then the thread again. In between, the run
//! stack is *lent*: the thread's frames stay there unless another thread wants the room, so a call
//! that nobody notices copies nothing.
//!
//! A continuation nested in the thread's would be simpler. But its way back to the carrier, which a
//! signal's stack walk follows too, would lead through frames that another thread may overwrite.

use std::cell::Cell;
use std::hint::black_box;
use std::ptr;

use pirn_continuation::{Continuation, Stack};

use super::Carrier;
use crate::facade::atomic::Ordering::Relaxed;
use crate::thread::record::{PRIVATE_STACK, Record};
use crate::thread::state::Wait;

const LEAST_STACK_SIZE: usize = 1 << 20;

/// A pinned call is its carrier's only one, so one stack is enough.
#[derive(Default)]
pub(super) struct ForeignStack {
    stack: Cell<Option<Stack>>,
    in_use: Cell<bool>,
}

/// How a foreign call gets to its stack.
#[derive(Clone, Copy)]
pub(crate) enum Route {
    /// The caller is on a private stack.
    InPlace,
    /// The caller is pinned, and so could not wait to get its run stack back.
    Keeping,
    Lending,
}

/// The head of a call. It does not unwind, and touches its caller's frames only while they are not
/// lent. What it returns is passed to the caller.
#[repr(transparent)]
pub(crate) struct Errand(pub(crate) unsafe fn(*mut Self, &Carrier, Route) -> *mut ());

impl Route {
    /// Runs `errand` on the private stack.
    ///
    /// # Safety
    ///
    /// [`Carrier::route`] has just returned this route, which is not `InPlace`. The errand may be
    /// called with its own address.
    #[inline]
    pub(crate) unsafe fn take(self, errand: *mut Errand) -> *mut () {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Lending => switch_to_carrier(errand),
                _ => Carrier::with_current(|carrier| {
                    carrier.expect("it is mounted").run_errand(errand, self)
                }),
            }
        }
    }
}

transition! {
    /// # Safety
    ///
    /// As for [`Route::take`].
    unsafe fn switch_to_carrier(errand: *mut Errand) -> *mut () {
        let (record, suspender) =
            Carrier::with_current_once(|carrier| carrier?.unmountable()).expect("it is not pinned");
        // SAFETY: this is the running thread, with its own suspender. `serve_errand` answers.
        unsafe {
            record.with_scratch(|scratch| scratch.subject = errand.expose_provenance());
            (*suspender).suspend(Some(Wait::ERRAND));
            ptr::with_exposed_provenance_mut(record.with_scratch(|scratch| scratch.subject))
        }
    }
}

/// The oldest visible frame on the private stack.
///
/// # Safety
///
/// As for [`Route::take`].
#[inline(never)]
unsafe fn errand_main(errand: *mut Errand, carrier: &Carrier, route: Route) -> *mut () {
    // SAFETY: the caller's promise. A tail call would drop this frame.
    black_box(unsafe { ((*errand).0)(errand, carrier, route) })
}

/// Whether `function` is the oldest visible one of a foreign call that has left its run stack.
pub(crate) fn is_errand_main(function: usize) -> bool {
    function == errand_main as *const () as usize
}

impl Carrier {
    /// Chooses the mounted thread's way to a private stack, and sees to it that there is one.
    #[inline]
    pub(crate) fn route(&self) -> Route {
        let shares = |record: &Record| record.run_stack.load(Relaxed) != PRIVATE_STACK;
        let route = match self.unmountable() {
            Some((record, _)) if shares(record) => Route::Lending,
            None if self.is_pinned()
                && !self.foreign.in_use.get()
                && self.mounted().is_some_and(shares) =>
            {
                Route::Keeping
            }
            _ => return Route::InPlace,
        };
        let stack = self.foreign.stack.take();
        let stack = stack.unwrap_or_else(|| self.map_foreign_stack());
        self.foreign.stack.set(Some(stack));
        route
    }

    #[cold]
    fn map_foreign_stack(&self) -> Stack {
        Stack::new(LEAST_STACK_SIZE.max(self.shared().config.stack_size))
            .unwrap_or_else(|error| panic!("foreign code has no stack to run on: {error}"))
    }

    /// Runs the errand with which the mounted thread has just switched to its carrier.
    #[inline]
    pub(super) fn serve_errand(&self, record: &Record) {
        // SAFETY: the thread is stopped in `switch_to_carrier`, and its scratch is ours meanwhile.
        unsafe {
            let errand = record.with_scratch(|scratch| scratch.subject);
            let answer = self.run_errand(ptr::with_exposed_provenance_mut(errand), Route::Lending);
            record.with_scratch(|scratch| scratch.subject = answer.expose_provenance());
        }
    }

    /// # Safety
    ///
    /// As for [`Route::take`].
    #[inline]
    unsafe fn run_errand(&self, errand: *mut Errand, route: Route) -> *mut () {
        let stack = self.foreign.stack.take().expect("`route` mapped it");
        let (carrier, _pin) = (ptr::from_ref(self), super::Pin::new());
        // SAFETY: the caller's promise. The body never suspends, and ends before this call does.
        let mut call = unsafe {
            Continuation::<(), (), _>::new(stack, move |_, ()| {
                errand_main(errand, &*carrier, route)
            })
        };
        self.foreign.in_use.set(true);
        let pirn_continuation::Step::Returned(answer) = call.resume(()) else {
            unreachable!("nobody has its suspender")
        };
        self.foreign.in_use.set(false);
        self.foreign.stack.set(Some(call.into_stack()));
        answer
    }

    /// Runs `call` pinned, while other threads may have the mounted thread's run stack. Sets
    /// `is_in_place` to whether its frames are still there, also if `call` panics.
    ///
    /// # Safety
    ///
    /// The caller is an errand on the `Lending` route, and `call` does not use those frames.
    #[inline]
    pub(crate) unsafe fn lending_run_stack<R>(
        &self,
        is_in_place: &mut bool,
        call: impl FnOnce() -> R,
    ) -> R {
        struct Loan<'a>(&'a Carrier, &'a mut bool);
        impl Drop for Loan<'_> {
            fn drop(&mut self) {
                *self.1 = self.0.end_loan();
            }
        }
        self.begin_loan();
        let _loan = Loan(self, is_in_place);
        let value = call();
        assert!(
            self.has_only_one_pin(),
            "foreign code returned pinned, inside or with a safepoint, but its caller may have to \
             unmount to get its run stack back"
        );
        value
    }

    fn begin_loan(&self) {
        let record = self.mounted().expect("it has an errand");
        self.pin_errand();
        let index = record.run_stack.load(Relaxed);
        self.shared().run_stack(index).lend();
    }

    fn end_loan(&self) -> bool {
        let record = self.mounted().expect("it has an errand");
        self.unpin_errand();
        let index = record.run_stack.load(Relaxed);
        self.shared().run_stack(index).reclaim(record)
    }
}
