//! Frame counts, traces and locations. All three index the visible frames of one `StackView`.

use std::ffi::{c_char, c_void};
use std::ops::Range;
use std::ptr;

use jni_sys::jint;
use pirn::inspect::StackView;

use crate::c::{ArrayOut, Count, Handle, Out, memory};
use crate::environment::Environment;
use crate::host::{Host, Position};
use crate::sys::{jlocation, jvmtiFrameInfo, jvmtiJlocationFormat};
use crate::{Error, Result};

impl<H: Host> Environment<H> {
    pub(crate) fn get_frame_count(&self, thread: Handle, count: Out<jint>) -> Result {
        count.set(self.stack(thread)?.frames().len() as jint);
        Ok(())
    }

    pub(crate) fn get_stack_trace(
        &self,
        thread: Handle,
        start_depth: jint,
        max_frame_count: Count,
        buffer: ArrayOut<jvmtiFrameInfo>,
        count: Out<jint>,
    ) -> Result {
        let stack = self.stack(thread)?;
        let window = |depth| window(depth, start_depth, max_frame_count.0);
        let filled = match self.jvmti().walk.get() {
            None => {
                let frames = &stack.frames()[window(stack.frames().len())?];
                self.fill(buffer, max_frame_count, frames.iter())
            }
            Some(walk) => self.fill(
                buffer,
                max_frame_count,
                walk.trace(&stack, max_frame_count.0, window)?,
            ),
        };
        count.set(filled as jint);
        Ok(())
    }

    pub(crate) fn get_frame_location(
        &self,
        thread: Handle,
        Count(depth): Count,
        method: Out<*mut c_void>,
        location: Out<jlocation>,
    ) -> Result {
        let stack = self.stack(thread)?;
        let frame = self.describe(stack.frames().get(depth).ok_or(Error::NO_MORE_FRAMES)?);
        method.set(frame.method);
        location.set(frame.location);
        Ok(())
    }

    pub(crate) fn get_location_format(&self, format: Out<jvmtiJlocationFormat>) -> Result {
        format.set(H::LOCATION_FORMAT);
        Ok(())
    }

    pub(crate) fn get_method_name(
        &self,
        method: *mut c_void,
        name: Option<Out<*mut c_char>>,
        signature: Option<Out<*mut c_char>>,
        generic: Option<Out<*mut c_char>>,
    ) -> Result {
        if method.is_null() {
            return Err(Error::INVALID_METHODID);
        }
        let method = self.host().method_name(method.cast())?;
        let answers = [
            (name, Some(method.name)),
            (signature, Some(method.signature)),
            (generic, method.generic),
        ];
        for (out, text) in answers {
            if let Some(out) = out {
                out.set(text.map_or(Ok(ptr::null_mut()), |text| memory::string(&text))?);
            }
        }
        Ok(())
    }

    fn stack(&self, thread: Handle) -> Result<StackView<H::Frame>> {
        self.host().stack(&self.thread_or_current(thread)?)
    }

    fn describe(&self, frame: &H::Frame) -> jvmtiFrameInfo {
        let Position { method, location } = self.host().position(frame);
        jvmtiFrameInfo {
            method: method.cast(),
            location,
        }
    }

    fn fill<'stack>(
        &self,
        buffer: ArrayOut<jvmtiFrameInfo>,
        max_frame_count: Count,
        frames: impl Iterator<Item = &'stack H::Frame>,
    ) -> usize {
        // SAFETY: the specification gives the buffer room for `max_frame_count` frames.
        unsafe { buffer.fill(max_frame_count, frames.map(|frame| self.describe(frame))) }
    }
}

/// The depths that `GetStackTrace` reports from a stack of `depth` frames. A negative `start_depth`
/// counts from the oldest frame. Zero is legal even on an empty stack.
fn window(depth: usize, start_depth: jint, max_frame_count: usize) -> Result<Range<usize>> {
    let distance = start_depth.unsigned_abs() as usize;
    let start = match start_depth {
        0 => 0,
        1.. if distance < depth => distance,
        ..0 if distance <= depth => depth - distance,
        _ => return Err(Error::ILLEGAL_ARGUMENT),
    };
    Ok(start..depth.min(start + max_frame_count))
}
