//! The interpreter's registers, and the steps that instructions are made of.
//!
//! Nothing here checks what the verifier has: that a slot is within its frame and holds the type
//! that an instruction reads, or that an object has the field that was resolved in its class. Each
//! `SAFETY` comment below that says "verified" relies on that, and so the type is private to the
//! interpreter, which uses each step only for the instruction that it was made for.

use std::cmp::Ordering;
use std::slice;

use super::trap::Trap;
use crate::code::{Code, Instruction, VirtualCall};
use crate::invoke::Adapter;
use crate::natives::Body;
use crate::object::{ELEMENTS_OFFSET, Primitive};
use crate::prelude::*;
use crate::thread::{Frame, Slot};

/// About a microsecond's worth. It also bounds the native stack where calls are not made jumps.
const FUEL: u32 = if cfg!(debug_assertions) { 4 } else { 256 };

pub(super) type Step = Result<(), Trap>;

/// What the youngest frame is doing. Any call that may collect makes it stale.
pub(super) struct Machine<'a> {
    pub(super) thread: &'a JavaThread,
    pub(super) at: *const Instruction,
    pub(super) slots: *mut Slot,
    pub(super) frame: *mut Frame,
    /// How many more branches, calls and returns it makes before it polls.
    pub(super) fuel: u32,
}

impl<'a> Machine<'a> {
    /// # Safety
    ///
    /// The thread has a frame.
    #[inline(always)]
    pub(super) unsafe fn new(thread: &'a JavaThread) -> Self {
        let frame = thread.stack.top.get();
        let mut this = Self {
            thread,
            at: std::ptr::null(),
            slots: frame.cast(),
            frame,
            fuel: FUEL,
        };
        this.reload();
        this
    }

    /// Lets the collector and stack traces see where the frame is.
    #[inline(always)]
    pub(super) fn save(&self) {
        // SAFETY: the frame is the youngest.
        unsafe { (*self.frame).at = self.at };
        self.thread.stack.top.set(self.frame);
    }

    #[inline(always)]
    pub(super) fn reload(&mut self) {
        self.resume_at(self.thread.stack.top.get());
    }

    #[inline(always)]
    fn resume_at(&mut self, frame: *mut Frame) {
        // SAFETY: there is a frame, since at least the one that marks the call from Rust is left.
        let Frame { at, base, .. } = unsafe { *frame };
        (self.frame, self.at, self.slots) = (frame, at, self.thread.stack.slot(base));
    }

    #[inline(always)]
    pub(super) fn instruction(&self) -> &'static Instruction {
        // SAFETY: verified code never runs off its end, and its frame keeps it alive.
        unsafe { &*self.at }
    }

    #[inline(always)]
    pub(super) fn slot(&self, index: u16) -> *mut Slot {
        self.slots.wrapping_add(index.into())
    }

    #[inline(always)]
    pub(super) fn get<T: Copy>(&self, index: u16) -> T {
        const { assert!(size_of::<T>() >= size_of::<Slot>()) };
        // SAFETY: verified.
        unsafe { self.slot(index).cast::<T>().read_unaligned() }
    }

    #[inline(always)]
    pub(super) fn set<T: Copy>(&self, index: u16, value: T) {
        const { assert!(size_of::<T>() >= size_of::<Slot>()) };
        // SAFETY: verified.
        unsafe { self.slot(index).cast::<T>().write_unaligned(value) }
    }

    #[inline(always)]
    pub(super) fn a<T: Copy>(&self) -> T {
        self.get(self.instruction().a)
    }

    #[inline(always)]
    pub(super) fn b<T: Copy>(&self) -> T {
        self.get(self.instruction().b)
    }

    #[inline(always)]
    pub(super) fn c<T: Copy>(&self) -> T {
        self.get(self.instruction().c)
    }

    /// The object in `b`.
    #[inline(always)]
    pub(super) fn object(&self) -> Result<Obj, Trap> {
        self.b::<Option<Obj>>().ok_or(Trap::Null)
    }

    #[inline(always)]
    pub(super) fn next(&mut self) -> Step {
        self.at = self.at.wrapping_add(1);
        Ok(())
    }

    /// Writes `a`, and goes on.
    #[inline(always)]
    pub(super) fn finish<T: Copy>(&mut self, result: T) -> Step {
        self.set(self.instruction().a, result);
        self.next()
    }

    #[inline(always)]
    pub(super) fn unary<X: Copy, T: Copy>(&mut self, operation: impl FnOnce(X) -> T) -> Step {
        self.finish(operation(self.b()))
    }

    #[inline(always)]
    pub(super) fn binary<X: Copy, Y: Copy, T: Copy>(
        &mut self,
        operation: impl FnOnce(X, Y) -> T,
    ) -> Step {
        self.finish(operation(self.b(), self.c()))
    }

    #[inline(always)]
    pub(super) fn divide<T: Copy + Default + PartialEq>(
        &mut self,
        operation: impl FnOnce(T, T) -> T,
    ) -> Step {
        if self.c::<T>() == T::default() {
            Err(Trap::DivisionByZero)
        } else {
            self.binary(operation)
        }
    }

    #[inline(always)]
    pub(super) fn compare<T: Copy + PartialOrd>(&mut self, unordered: u64) -> Step {
        self.binary(|x: T, y: T| {
            x.partial_cmp(&y)
                .map_or(unordered as i32, |order| order as i32)
        })
    }

    #[inline(always)]
    fn poll(&mut self) -> Step {
        self.fuel -= 1;
        if self.fuel == 0 {
            Err(Trap::Poll)
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    pub(super) fn jump(&mut self, distance: i32) -> Step {
        self.at = self.at.wrapping_byte_offset(distance as isize);
        self.poll()
    }

    #[inline(always)]
    pub(super) fn branch(&mut self, is_taken: bool, data: u64) -> Step {
        if is_taken {
            self.instruction().count_branch(true);
            self.jump(data as i32)
        } else {
            self.instruction().count_branch(false);
            self.next()
        }
    }

    #[inline(always)]
    pub(super) fn branch_on_order<T: Copy + PartialOrd>(&mut self, data: u64) -> Step {
        let bit = self
            .b::<T>()
            .partial_cmp(&self.c())
            .map_or(3, |order: Ordering| order as i32 + 1);
        self.branch(self.instruction().a >> bit & 1 != 0, data)
    }

    /// The array in `b`, and the offset of its element `c`.
    #[inline(always)]
    pub(super) fn element<T>(&self) -> Result<(Obj, usize), Trap> {
        let (array, index) = (self.object()?, self.c::<u32>() as usize);
        if index >= array.length() {
            return Err(Trap::OutOfBounds);
        }
        Ok((array, ELEMENTS_OFFSET + index * size_of::<T>()))
    }

    /// Loads a `T` as a `Wider`.
    #[inline(always)]
    pub(super) fn load<T: Primitive, Wider: Copy + From<T>>(
        &mut self,
        (object, offset): (Obj, usize),
    ) -> Step {
        // SAFETY: verified.
        self.finish(Wider::from(unsafe { object.read::<T>(offset) }))
    }

    #[inline(always)]
    pub(super) fn store<T: Primitive>(&mut self, (object, offset): (Obj, usize), value: T) -> Step {
        // SAFETY: verified.
        unsafe { object.write(offset, value) };
        self.next()
    }

    #[inline(always)]
    pub(super) fn store_reference(&mut self, (object, offset): (Obj, usize), bits: u32) -> Step {
        // SAFETY: verified.
        unsafe { object.write_reference(self.thread, offset, bits) };
        self.next()
    }

    #[inline(always)]
    pub(super) fn store_element(&mut self, (array, offset): (Obj, usize), bits: u32) -> Step {
        // SAFETY: verified.
        unsafe { array.write_element(self.thread, offset, bits) };
        self.next()
    }

    #[inline(always)]
    pub(super) fn load_field(&mut self, field: &Field, holder: Obj) -> Step {
        // SAFETY: verified.
        let bits = unsafe { field.load_bits(holder) };
        if field.kind.slots() == 2 {
            self.finish(bits)
        } else {
            self.finish(bits as u32)
        }
    }

    #[inline(always)]
    pub(super) fn store_field(&mut self, field: &Field, holder: Obj) -> Step {
        let bits = if field.kind.slots() == 2 {
            self.c()
        } else {
            self.c::<u32>().into()
        };
        // SAFETY: verified.
        unsafe { field.store_bits(self.thread, holder, bits) };
        self.next()
    }

    #[inline(always)]
    pub(super) fn running_class(&self) -> &'static Class {
        // SAFETY: the frame is the youngest.
        Code::with_id(unsafe { (*self.frame).code }).method.holder()
    }

    /// Puts the receiver in front of the other arguments.
    #[inline(always)]
    pub(super) fn receiver(&self) -> Result<Obj, Trap> {
        let receiver = self.object()?;
        self.set(self.instruction().a, receiver);
        Ok(receiver)
    }

    #[inline(always)]
    pub(super) fn call(&mut self, method: &'static Method) -> Step {
        let ((header, bytes, code), first) = (method.entry.read(), self.instruction().a);
        let slots = self.slot(first);
        if slots.addr() + bytes > self.frame.addr() {
            return Err(Trap::NoRoom(method));
        }
        self.instruction().count_call();
        // SAFETY: there is room for another frame.
        unsafe {
            let (caller, callee) = (self.frame, self.frame.sub(1));
            (*caller).at = self.at;
            ((*callee).base, (*callee).code) = ((*caller).base + u32::from(first), code);
            (self.frame, self.at, self.slots) = (callee, header.add(1), slots);
        }
        self.poll()
    }

    #[inline(always)]
    pub(super) fn call_interface(&mut self, call: &'static VirtualCall) -> Step {
        let selected = call
            .receive(self.receiver()?)
            .selected_in_interface(call.method);
        self.call(selected.ok_or(Trap::Select(call.method))?)
    }

    #[inline(always)]
    pub(super) fn call_leaf(&mut self, code: &'static Code) -> Step {
        // A method with a breakpoint needs its frame.
        let leaf = code.leaf.filter(|_| code.method.entry.leads_to(code));
        let arguments = self.slot(self.instruction().a);
        // SAFETY: the arguments are those of the method that the leaf fits.
        let run = |leaf: Body| unsafe { leaf(self.thread, arguments) };
        match leaf.map(run) {
            Some(Ok(())) => self.next(),
            _ => self.call(code.method),
        }
    }

    #[inline(always)]
    pub(super) fn call_adapter(&mut self, adapter: &'static Adapter) -> Step {
        let Instruction {
            a: first, c: count, ..
        } = *self.instruction();
        match adapter {
            Adapter::Call { method, appendix } => {
                if let Some(appendix) = appendix {
                    self.set(first + count, appendix.get().obj());
                }
                self.call(method)
            }
            Adapter::Choose(chooser) => {
                self.save();
                // SAFETY: these are the arguments of the call that the adapter was linked for.
                let chosen = unsafe {
                    chooser.choose(
                        self.thread,
                        slice::from_raw_parts(self.slot(first), count.into()),
                    )
                };
                let method = chosen.map_err(|Thrown| self.thrown())?;
                self.call(method)
            }
        }
    }

    /// Returns to the caller. The result is in the first slot.
    #[inline(always)]
    pub(super) fn leave(&mut self) -> Step {
        self.resume_at(self.frame.wrapping_add(1));
        self.next()?;
        self.poll()
    }

    #[inline(always)]
    fn thrown(&mut self) -> Trap {
        self.reload();
        Trap::Thrown
    }

    /// Runs what may collect, park or throw.
    #[inline(always)]
    pub(super) fn call_out(&mut self, action: impl FnOnce(&JavaThread) -> Result) -> Step {
        self.save();
        action(self.thread).map_err(|Thrown| self.thrown())?;
        self.reload();
        self.next()
    }
}
