//! `synchronized`, `wait` and `notify`, on the runtime's monitors. None of it pins.

use std::time::Duration;

use pirn::vm::{Contention, LockWord, NotOwner, Wakeup};

use super::Status;
use crate::debug::Reason;
use crate::interpreter;
use crate::jvmti::events;
use crate::prelude::*;

/// One entry into a monitor.
#[derive(Clone, Copy)]
pub(crate) struct Held {
    /// A reference.
    pub(crate) object: u32,
    /// Of the frame that entered it, or 0 if native code did.
    pub(crate) depth: u32,
}

impl JavaThread {
    #[inline]
    pub(crate) fn monitor_enter(&self, object: Obj, depth: u32) {
        let object = match object.with_lock_word(|word| word.enter(&self.locker)) {
            Ok(()) => object.bits(),
            Err(contention) => self.contend_for(object, contention),
        };
        self.held.borrow_mut().push(Held { object, depth });
    }

    /// Returns where the object is once the thread has its monitor.
    #[cold]
    fn contend_for(&self, object: Obj, contention: Contention) -> u32 {
        self.awaited.set(object.bits());
        self.show(Status::Blocked);
        self.tell_agents(events::contended_enter);
        self.contend(contention);
        self.tell_agents(events::contended_entered);
        self.awaited.take()
    }

    /// Posts an event about the awaited object. A callback may wait for another.
    #[inline]
    fn tell_agents(&self, post: impl FnOnce(&Self, Ref)) {
        if events::wants_monitors() {
            self.scope(|| {
                let object = self.local(self.awaited());
                post(self, object);
                self.awaited.set(object.obj().bits());
            });
        }
    }

    fn awaited(&self) -> Obj {
        Obj::from_bits(self.awaited.get()).expect("it waits for an object")
    }

    /// Waits for the monitor of the awaited object.
    fn contend(&self, contention: Contention) {
        self.show(Status::Blocked);
        self.leave();
        contention.wait(&self.locker);
        self.enter_regardless();
        if self.attention.is_wanted() {
            self.stand_aside_while_suspended();
        }
        self.show(Status::Runnable);
    }

    /// A thread that was suspended while it waited for a monitor must not keep others out of it.
    #[cold]
    fn stand_aside_while_suspended(&self) {
        let word = |action: &dyn Fn(&LockWord)| self.awaited().with_lock_word(action);
        let entries = self.awaited().with_lock_word(LockWord::entry_count);
        while self.attention.has(Reason::Suspended) {
            word(&|word| (0..entries).for_each(|_| _ = word.exit(&self.locker)));
            self.heed_suspension();
            if let Err(contention) = self
                .awaited()
                .with_lock_word(|word| word.enter(&self.locker))
            {
                self.leave();
                contention.wait(&self.locker);
                self.enter_regardless();
            }
            word(&|word| (1..entries).for_each(|_| _ = word.enter(&self.locker)));
        }
        self.report_mount();
    }

    #[inline]
    pub(crate) fn monitor_exit(&self, object: Obj, depth: u32) -> Result {
        let is_it = |held: &Held| held.object == object.bits() && held.depth == depth;
        let index = self.held.borrow().iter().rposition(is_it);
        self.release(index.ok_or_else(|| self.not_owner())?);
        Ok(())
    }

    #[inline]
    fn release(&self, index: usize) {
        let mut held = self.held.borrow_mut();
        let entry = if index + 1 == held.len() {
            held.swap_remove(index)
        } else {
            held.remove(index)
        };
        let object = Obj::from_bits(entry.object).expect("null is never locked");
        assert!(
            object
                .with_lock_word(|word| word.exit(&self.locker))
                .is_ok(),
            "the entry was recorded"
        );
    }

    #[cold]
    fn not_owner(&self) -> Thrown {
        self.throw(
            Exception::IllegalMonitorState,
            "current thread is not owner",
        )
    }

    pub(crate) fn synchronized<T>(
        &self,
        object: Ref,
        action: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.monitor_enter(object.obj(), 0);
        let outcome = action();
        self.monitor_exit(object.obj(), 0).and(outcome)
    }

    pub(crate) fn lock_running_class(&self) -> Result {
        let mirror = interpreter::running_method(self).holder().mirror();
        self.monitor_enter(mirror.obj(), self.stack.depth());
        Ok(())
    }

    /// Releases what the youngest frame holds, and returns the number of entries.
    #[inline]
    pub(crate) fn unlock_frame(&self) -> usize {
        let depth = self.stack.depth();
        // Entries by native code may lie among them.
        let last = || {
            let held = self.held.borrow();
            held.iter()
                .rposition(|held| held.depth != 0)
                .filter(|&index| held[index].depth == depth)
        };
        std::iter::from_fn(last)
            .map(|index| self.release(index))
            .count()
    }

    /// Locking must be balanced within a frame, apart from a `synchronized` method's own entry.
    pub(crate) fn unlock_before_return(&self) -> Result {
        let own = interpreter::running_method(self)
            .flags
            .contains(Flags::SYNCHRONIZED);
        if self.unlock_frame() == usize::from(own) {
            Ok(())
        } else {
            Err(self.throw_plain(Exception::IllegalMonitorState))
        }
    }

    /// Releases what native code has left locked, as a thread that ends must.
    pub(super) fn unlock_everything(&self) {
        let count = self.held.borrow().len();
        (0..count).rev().for_each(|index| self.release(index));
    }

    pub(crate) fn holds_lock(&self, object: Obj) -> bool {
        object.with_lock_word(|word| word.is_held_by(&self.locker))
    }

    pub(crate) fn monitor_notify(&self, object: Obj, all: bool) -> Result<(), NotOwner> {
        object.with_lock_word(|word| {
            if all {
                word.notify_all(&self.locker)
            } else {
                word.notify(&self.locker)
            }
        })
    }

    pub(crate) fn notify_or_throw(&self, object: Obj, all: bool) -> Result {
        self.monitor_notify(object, all)
            .map_err(|NotOwner| self.not_owner())
    }

    pub(crate) fn monitor_wait(&self, object: Obj, timeout: Option<Duration>) -> Result {
        if !self.holds_lock(object) {
            return Err(self.not_owner());
        }
        self.awaited.set(object.bits());
        let millis = timeout.map_or(0, |timeout| timeout.as_millis() as i64);
        self.tell_agents(|thread, object| events::monitor_wait(thread, object, millis));
        self.locker.clear_interrupt();
        let wakeup = if self.is_interrupted() {
            Wakeup::Interrupted
        } else {
            self.await_notification(timeout)
        };
        let timed_out = wakeup == Wakeup::TimedOut;
        self.tell_agents(|thread, object| events::monitor_waited(thread, object, timed_out));
        self.awaited.take();
        // A thread that was notified must not throw, or the notification would be lost.
        if wakeup == Wakeup::Notified {
            Ok(())
        } else {
            self.heed_interrupt(None)
        }
    }

    #[inline(always)]
    fn await_notification(&self, timeout: Option<Duration>) -> Wakeup {
        let waiting = self
            .awaited()
            .with_lock_word(|word| word.begin_wait(&self.locker));
        let waiting = waiting.expect("it holds the lock");
        let status = if timeout.is_some() {
            Status::TimedWaiting
        } else {
            Status::Waiting
        };
        self.show(status);
        let (wakeup, contention) = self.outside(|| waiting.wait(&self.locker, timeout));
        self.contend(contention);
        wakeup
    }
}
