//! Calls from Rust to Java.

use super::run::run;
use crate::code::{FROM_RUST, Instruction};
use crate::prelude::*;
use crate::thread::Frame;

impl JavaThread {
    /// Calls this very method. `arguments` begin with the receiver, and must have the right types.
    /// The class of a static method is initialised first.
    pub(crate) fn call(&self, method: &'static Method, arguments: &[Value]) -> Result<Value> {
        self.check_native_stack()?;
        if method.is_static() {
            method.holder().initialize(self)?;
        }
        let code = method.code(self)?;
        let (stack, base) = (&self.stack, self.stack.first_free());
        if !stack.reserve(base, code.frame_bytes() + size_of::<Frame>()) {
            return Err(self.throw_stack_overflow());
        }
        let marker = Frame {
            at: FROM_RUST.as_ptr(),
            base,
            code: Frame::FROM_RUST,
        };
        let first: *const Instruction = code.first_instruction();
        // SAFETY: there is room for both frames and for the method's slots, which hold its arguments.
        unsafe {
            let mut slots = 0;
            for argument in arguments {
                assert!(
                    slots < usize::from(code.argument_slots),
                    "too many arguments for {method}"
                );
                slots += argument.write(stack.slot(base).add(slots));
            }
            assert!(
                slots == usize::from(code.argument_slots),
                "too few arguments for {method}"
            );
            let top = stack.top.get().sub(2);
            top.cast::<[Frame; 2]>().write([
                Frame {
                    at: first,
                    base,
                    code: code.id,
                },
                marker,
            ]);
            stack.top.set(top);
            let outcome = run(self);
            stack.top.set(stack.top.get().add(1));
            outcome.map(|()| Value::read(self, code.result, stack.slot(base)))
        }
    }

    /// As [`call`](Self::call), but the receiver's class selects the method, if there is a receiver.
    pub(crate) fn call_virtual(
        &self,
        method: &'static Method,
        arguments: &[Value],
    ) -> Result<Value> {
        if method.is_static() {
            return self.call(method, arguments);
        }
        let receiver = self.non_null(arguments[0].reference())?;
        let selected = if method.is_bound() {
            method
        } else {
            receiver.class().select(self, method)?
        };
        self.call(selected, arguments)
    }
}
