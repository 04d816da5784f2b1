//! Finds the handler of the pending exception.

use crate::code::{Code, Handler};
use crate::prelude::*;
use crate::thread::Frame;

/// Pops frames until one can go on in a handler, or up to the mark of the call from Rust.
pub(super) fn unwind(thread: &JavaThread) -> Result {
    let stack = &thread.stack;
    loop {
        // SAFETY: at least the mark is left.
        let frame @ Frame { at, base, .. } = unsafe { *stack.top.get() };
        let code = frame.code().ok_or(Thrown)?;
        let operand = |slot: u16| stack.slot(base + u32::from(slot));
        // A callee has written over its arguments, which the collector would take for ours again.
        // SAFETY: the slots are the frame's, and no handler reads them.
        (code.locals..code.site_at(at).top).for_each(|slot| unsafe { operand(slot).write(0) });
        if let Some((_, target)) = code
            .handlers_at(at)
            .find(|(handler, _)| catches(thread, code, handler))
        {
            // SAFETY: a handler starts with the exception as its only operand.
            unsafe {
                operand(code.locals).write(thread.exception.take());
                (*stack.top.get()).at = target;
            }
            return Ok(());
        }
        thread.unlock_frame();
        stack.top.set(stack.top.get().wrapping_add(1));
    }
}

/// If the handler's class cannot be resolved, that error becomes the pending exception.
fn catches(thread: &JavaThread, code: &Code, handler: &Handler) -> bool {
    if handler.catch_type == 0 {
        return true;
    }
    let class = handler.class.get().copied().or_else(|| {
        thread.scope(|| {
            let exception = thread.take_exception()?;
            let class = code
                .method
                .holder()
                .resolve_class(thread, handler.catch_type)
                .ok()?;
            let Thrown = thread.throw_object(exception);
            Some(*handler.class.get_or_init(|| class))
        })
    });
    class
        .zip(thread.pending_exception())
        .is_some_and(|(class, exception)| exception.is_instance_of(class))
}
