//! A thread's `JNIEnv`: its local references, its pinned arrays, and the way out to C.

use std::cell::{Cell, RefCell};
use std::ptr;
use std::rc::Rc;

use jni_sys::{JNIEnv, jobject};

use super::functions;
use crate::prelude::*;

/// A frame with fewer references than this is never searched for deleted ones.
const FIRST_SWEEP: u32 = 32;

thread_local! {
    /// Of the Java thread whose C code this OS thread runs, or that it has attached as.
    static CURRENT: Cell<*const Env> = const { Cell::new(ptr::null()) };
}

/// What JNI keeps for a thread.
#[derive(Default)]
pub(crate) struct ThreadState {
    /// Not a `Box`, since C code points to it too.
    env: Option<Rc<Env>>,
}

impl ThreadState {
    /// The arrays whose addresses C code holds.
    pub(crate) fn pinned(&self) -> impl Iterator<Item = Obj> {
        self.env.iter().flat_map(|env| env.pinned.borrow().clone())
    }
}

/// What a `JNIEnv *` points to. Its cells are touched only inside the world.
#[repr(C)]
pub(super) struct Env {
    functions: JNIEnv,
    thread: *const JavaThread,
    /// Oldest first.
    frames: RefCell<Vec<LocalFrame>>,
    /// Slots of deleted references. Each frame's come after those of the older frames.
    free: RefCell<Vec<*mut u32>>,
    pinned: RefCell<Vec<Obj>>,
}

/// Owns the thread's handles from `first` on, up to those of the next frame.
///
/// `DeleteLocalRef` only clears a slot, since it cannot cheaply tell whose it is. A frame gathers its
/// cleared slots whenever it has doubled, so it stays within twice the size that it needs.
struct LocalFrame {
    first: u32,
    first_free: usize,
    sweep_at: u32,
    /// `PushLocalFrame` began it, and so `PopLocalFrame` may end it.
    is_pushed: bool,
}

impl Env {
    #[inline]
    pub(super) fn of(thread: &JavaThread) -> &Self {
        let make = || {
            Rc::new(Self {
                functions: functions::table(),
                thread,
                frames: RefCell::default(),
                free: RefCell::default(),
                pinned: RefCell::default(),
            })
        };
        let env = thread.with_rare(|rare| Rc::as_ptr(rare.jni.env.get_or_insert_with(make)));
        // SAFETY: it lasts as long as the thread.
        unsafe { &*env }
    }

    /// For C code that calls with no `JNIEnv`. The reference must not outlive that call.
    pub(super) fn current() -> Option<&'static Self> {
        // SAFETY: the pointer is taken back before its thread ends.
        unsafe { CURRENT.get().as_ref() }
    }

    /// Returns the one before. Never inlined, since the caller may have moved to another OS thread.
    #[inline(never)]
    pub(super) fn replace_current(env: *const Self) -> *const Self {
        CURRENT.replace(env)
    }

    pub(super) fn as_raw(&self) -> *mut JNIEnv {
        ptr::from_ref(self).cast_mut().cast()
    }

    #[inline(always)]
    pub(super) fn thread(&self) -> &JavaThread {
        // SAFETY: the thread owns this.
        unsafe { &*self.thread }
    }

    /// Runs C code, outside the world.
    ///
    /// # Safety
    ///
    /// `call` holds no pointer into the caller's native stack.
    #[inline]
    pub(super) unsafe fn call_out<T>(&self, call: impl FnOnce() -> T) -> T {
        let as_current = move || {
            let outer = Self::replace_current(self);
            let outcome = call();
            Self::replace_current(outer);
            outcome
        };
        // SAFETY: the caller's promise, and `self` is on the heap.
        self.thread()
            .outside(|| unsafe { pirn::vm::foreign(as_current) })
    }

    /// Returns the number of frames before it.
    #[inline]
    pub(super) fn begin_frame(&self, is_pushed: bool) -> usize {
        let (mut frames, first) = (self.frames.borrow_mut(), self.thread().locals.len());
        let first_free = self.free.borrow().len();
        frames.push(LocalFrame {
            first,
            first_free,
            sweep_at: first + FIRST_SWEEP,
            is_pushed,
        });
        frames.len() - 1
    }

    /// Ends the frames after the oldest `kept`, with their references.
    #[inline]
    pub(super) fn end_frames(&self, kept: usize) {
        let mut frames = self.frames.borrow_mut();
        self.thread().locals.truncate(frames[kept].first);
        self.free.borrow_mut().truncate(frames[kept].first_free);
        frames.truncate(kept);
    }

    /// Ends the youngest frame, if `PushLocalFrame` began it.
    pub(super) fn pop_frame(&self) {
        let count = self.frames.borrow().len();
        if self.frames.borrow()[count - 1].is_pushed {
            self.end_frames(count - 1);
        }
    }

    /// A local reference in the youngest frame. No scope may have begun since that did.
    pub(super) fn new_local(&self, object: Obj) -> jobject {
        let (mut frames, mut free) = (self.frames.borrow_mut(), self.free.borrow_mut());
        let frame = frames.last_mut().expect("C code runs in a frame");
        let locals = &self.thread().locals;
        if free.len() == frame.first_free && locals.len() >= frame.sweep_at {
            let own = locals.len() - frame.first;
            // SAFETY: the slots are this thread's.
            let is_deleted = |slot: &*mut u32| unsafe { slot.read() } == 0;
            free.extend(locals.slots().rev().take(own as usize).filter(is_deleted));
            let living = own - (free.len() - frame.first_free) as u32;
            frame.sweep_at = frame.first + FIRST_SWEEP.max(2 * living);
        }
        if free.len() == frame.first_free {
            return self.thread().local(object).slot().cast();
        }
        let slot = free.pop().expect("the frame has one");
        // SAFETY: the slot is a root of this frame's, and nothing refers to it.
        unsafe { slot.write(object.bits()) };
        slot.cast()
    }

    /// Keeps `array` in place until a matching [`unpin`](Self::unpin).
    pub(super) fn pin(&self, array: Obj) {
        self.pinned.borrow_mut().push(array);
    }

    pub(super) fn unpin(&self, array: Obj) {
        let mut pinned = self.pinned.borrow_mut();
        if let Some(index) = pinned.iter().rposition(|&other| other == array) {
            pinned.swap_remove(index);
        }
    }
}
