//! Calls from Rust to Java.

use super::dispatch::run;
use crate::code::FROM_RUST;
use crate::prelude::*;
use crate::thread::Frame;

impl JavaThread {
    /// Calls this very method. `arguments` begin with the receiver, and must have the right types.
    /// The class of a static method is initialised first.
    pub(crate) fn call(&self, method: &'static Method, arguments: &[Value]) -> Result<Value> {
        let result = self.push_call(method, arguments)?;
        // SAFETY: the frames have just been pushed.
        let slots = unsafe { self.finish_call() }?;
        // SAFETY: the method has left its result there.
        Ok(unsafe { Value::read(self, result, self.stack.slot(slots)) })
    }

    /// As [`call`](Self::call), but the receiver's class selects the method, if there is a receiver.
    pub(crate) fn call_virtual(
        &self,
        method: &'static Method,
        arguments: &[Value],
    ) -> Result<Value> {
        self.call(self.select(method, arguments)?, arguments)
    }

    /// Calls a method of this thread's `Thread` that takes and returns nothing. It leaves the least
    /// on the native stack, of which each parked thread has a copy.
    #[inline(always)]
    pub(crate) fn call_own(&self, method: &KnownMethod) -> Result {
        self.push_own_call(method)?;
        // SAFETY: the frames have just been pushed.
        unsafe { self.finish_call() }.map(drop)
    }

    #[inline(never)]
    fn push_own_call(&self, method: &KnownMethod) -> Result<Kind> {
        self.scope(|| {
            let arguments = [self.object().map(|object| self.local(object)).into()];
            self.push_call(self.select(method.get(), &arguments)?, &arguments)
        })
    }

    fn select(&self, method: &'static Method, arguments: &[Value]) -> Result<&'static Method> {
        if method.is_static() {
            return Ok(method);
        }
        let receiver = self.non_null(arguments[0].reference())?;
        if method.is_bound() {
            Ok(method)
        } else {
            receiver.class().select(self, method)
        }
    }

    /// Pushes a mark, and a frame that is about to start. Returns the kind of its result.
    #[inline(never)]
    fn push_call(&self, method: &'static Method, arguments: &[Value]) -> Result<Kind> {
        self.check_native_stack()?;
        if method.is_static() {
            method.holder().initialize(self)?;
        }
        let code = method.code(self)?;
        let (stack, base) = (&self.stack, self.stack.first_free());
        if !stack.reserve(base, code.frame_bytes() + size_of::<Frame>()) {
            return Err(self.throw_stack_overflow());
        }
        let frame = Frame {
            at: code.first_instruction(),
            base,
            code: code.id,
        };
        let mark = Frame {
            at: FROM_RUST.as_ptr(),
            base,
            code: Frame::FROM_RUST,
        };
        let (mut slots, wanted) = (0, usize::from(code.argument_slots));
        // SAFETY: there is room for both frames and for the method's slots, which hold its arguments.
        unsafe {
            for argument in arguments {
                assert!(slots < wanted, "too many arguments for {method}");
                slots += argument.write(stack.slot(base).add(slots));
            }
            assert!(slots == wanted, "too few arguments for {method}");
            stack.top.update(|top| top.sub(2));
            stack.top.get().cast::<[Frame; 2]>().write([frame, mark]);
        }
        Ok(code.result)
    }

    /// Runs the call, pops its mark, and returns the index of the result's slot.
    ///
    /// # Safety
    ///
    /// It follows [`push_call`](Self::push_call).
    #[inline(always)]
    unsafe fn finish_call(&self) -> Result<u32> {
        // SAFETY: the caller's promise. The mark is on top afterwards.
        unsafe {
            let outcome = run(self);
            let mark = self.stack.top.replace(self.stack.top.get().add(1));
            outcome.map(|()| (*mark).base)
        }
    }
}
