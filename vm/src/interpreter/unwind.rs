//! Finds the handler of the pending exception.

use crate::code::{Code, Handler};
use crate::debug;
use crate::prelude::*;

/// Pops frames until one can go on in a handler, or up to one that is not interpreted.
pub(super) fn unwind(thread: &JavaThread) -> Result {
    let (stack, is_watched) = (&thread.stack, debug::is_possible());
    while let Some(code) = stack.youngest().code() {
        let frame = stack.youngest();
        let operand = |slot: u16| stack.slot(frame.base + u32::from(slot));
        // A callee has written over its arguments, which the collector would take for ours again.
        // SAFETY: the slots are the frame's, and no handler reads them.
        (code.locals..code.site_at(frame.at).top)
            .for_each(|slot| unsafe { operand(slot).write(0) });
        if is_watched {
            debug::note_throw(thread);
        }
        let found = code
            .handlers_at(frame.at)
            .find(|(handler, _)| catches(thread, code, handler));
        if stack.youngest().code != frame.code {
            // A debugger has given the frame probes while a class was being loaded.
            continue;
        }
        if let Some((handler, target)) = found {
            handler.count_catch();
            // SAFETY: a handler starts with the exception as its only operand.
            unsafe {
                operand(code.locals).write(thread.exception.take());
                stack.move_youngest(target);
            }
            if is_watched {
                debug::note_catch(thread);
            }
            return Ok(());
        }
        if is_watched {
            debug::note_abrupt_exit(thread);
        }
        thread.unlock_frame();
        // SAFETY: it is no mark.
        unsafe { stack.pop() };
    }
    Err(Thrown)
}

/// If the handler's class cannot be resolved, that error becomes the pending exception.
pub(crate) fn catches(thread: &JavaThread, code: &Code, handler: &Handler) -> bool {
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
