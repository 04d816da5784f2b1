//! `synchronized`, `wait` and `notify`, on the runtime's monitors. None of it pins.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use pirn::recorder::{EventKind, Timer};
use pirn::vm::{Contention, LockWord, NotOwner, Obstacle, Revocation, Wakeup};

use super::{Status, WORLD};
use crate::debug::Reason;
use crate::interpreter;
use crate::jvmti::events;
use crate::prelude::*;
use crate::recorder;

/// It is set before any object exists, since a lock word keeps to one kind of call.
static IS_BIASING: AtomicBool = AtomicBool::new(false);

pub(crate) fn use_biased_locking(is_biasing: bool) {
    IS_BIASING.store(is_biasing, Relaxed);
}

#[inline(always)]
pub(crate) fn is_biasing() -> bool {
    IS_BIASING.load(Relaxed)
}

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
        let object = match self.enter_word(object) {
            Ok(()) => object.bits(),
            Err(obstacle) => self.overcome(object, obstacle),
        };
        self.held.borrow_mut().push(Held { object, depth });
    }

    /// Enters a monitor that the thread has already, and keeps no record of it.
    pub(crate) fn count_entry(&self, object: Obj) {
        assert!(
            self.enter_word(object).is_ok(),
            "the thread has the monitor"
        );
    }

    #[inline(always)]
    fn enter_word(&self, object: Obj) -> Result<(), Obstacle> {
        object.with_lock_word(|word| {
            if is_biasing() {
                word.enter_biased(&self.locker, &object.class().bias)
            } else {
                word.enter(&self.locker).map_err(Obstacle::Contention)
            }
        })
    }

    #[inline(always)]
    pub(crate) fn exit_word(&self, object: Obj) {
        let exited = object.with_lock_word(|word| {
            if is_biasing() {
                word.exit_biased(&self.locker)
            } else {
                word.exit(&self.locker)
            }
        });
        assert!(exited.is_ok(), "the entry was recorded");
    }

    /// Returns where the object is once the thread has its monitor.
    #[cold]
    fn overcome(&self, mut object: Obj, mut obstacle: Obstacle) -> u32 {
        loop {
            object = match obstacle {
                Obstacle::Contention(contention) => return self.contend_for(object, contention),
                Obstacle::Bias(revocation) => self.revoke_bias(object, revocation),
            };
            match self.enter_word(object) {
                Ok(()) => return object.bits(),
                Err(next) => obstacle = next,
            }
        }
    }

    /// Returns where the object is afterwards. Not inlined, since each contender pays for its
    /// caller's frame.
    #[inline(never)]
    fn revoke_bias(&self, object: Obj, revocation: Revocation) -> Obj {
        self.scope(|| {
            let (class, object) = (&object.class().bias, self.local(object));
            // No collection runs while the world is stopped for this.
            self.outside(|| revocation.run(&WORLD, class, |revoke| object.with_lock_word(revoke)));
            object.obj()
        })
    }

    #[inline(always)]
    fn contend_for(&self, object: Obj, contention: Contention) -> u32 {
        self.awaited.set(object.bits());
        self.show(Status::Blocked);
        self.tell_agents(events::contended_enter);
        recorder::events::entering(self, contention, |contention| self.contend(contention));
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
        let entries = self.awaited().with_lock_word(LockWord::entry_count);
        while self.attention.has(Reason::Suspended) {
            (0..entries).for_each(|_| self.exit_word(self.awaited()));
            self.heed_suspension();
            if let Err(obstacle) = self.enter_word(self.awaited()) {
                let Obstacle::Contention(contention) = obstacle else {
                    unreachable!("a monitor that has been waited for is never biased again");
                };
                self.leave();
                contention.wait(&self.locker);
                self.enter_regardless();
            }
            (1..entries).for_each(|_| _ = self.enter_word(self.awaited()));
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
        self.exit_word(Obj::from_bits(entry.object).expect("null is never locked"));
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
        self.unlock_from(self.stack.depth())
    }

    /// The same for the frame at `depth` and all younger ones.
    #[inline]
    pub(crate) fn unlock_from(&self, depth: u32) -> usize {
        // Entries by native code may lie among them.
        let last = || {
            let held = self.held.borrow();
            held.iter()
                .rposition(|held| held.depth != 0)
                .filter(|&index| held[index].depth >= depth)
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
        let object = self.awaited();
        let waiting = object.with_lock_word(|word| {
            if is_biasing() {
                word.begin_wait_biased(&self.locker, &object.class().bias)
            } else {
                word.begin_wait(&self.locker)
            }
        });
        let waiting = waiting.expect("it holds the lock");
        let status = if timeout.is_some() {
            Status::TimedWaiting
        } else {
            Status::Waiting
        };
        self.show(status);
        let timer = Timer::start(EventKind::MonitorWait);
        let (wakeup, contention) = self.outside(|| waiting.wait(&self.locker, timeout));
        recorder::events::waited(self, timer, timeout, wakeup);
        self.contend(contention);
        wakeup
    }
}
