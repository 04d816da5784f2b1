//! Keeping the mounted thread on its carrier, and telling the watchdog why a carrier stands still.
//!
//! A pinned thread is its carrier's only one until the last pin goes, so the count is the carrier's.
//! The first pin hides the suspender, which is all that the calls that unmount look at.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::ptr;
use std::sync::{Arc, Weak};

use super::Carrier;
use super::idle::Backlog;
use super::post::Activity;
use crate::facade::atomic::Ordering::Relaxed;
use crate::facade::hint;
use crate::thread::record::Suspender;

#[derive(Default)]
pub(super) struct Pins {
    /// Of every kind. It is zero while the carrier runs its own code, which has nothing to pin.
    count: Cell<usize>,
    /// Those of `vm::pin`, which are the only ones that `vm::unpin` may undo.
    explicit: Cell<usize>,
    hidden: Cell<*const Suspender>,
    /// Each counts as a pin until it is seen to be gone.
    tethers: RefCell<Vec<Weak<()>>>,
}

impl Carrier {
    /// Returns whether there was a thread to pin.
    #[inline(always)]
    pub(crate) fn pin(&self) -> bool {
        let (pins, suspender) = (&self.pins, self.suspender.replace(ptr::null()));
        if !suspender.is_null() {
            pins.hidden.set(suspender);
        } else if !self.is_pinned() {
            return false;
        }
        pins.count.update(|count| count + 1);
        true
    }

    #[inline(always)]
    pub(crate) fn unpin(&self) {
        let pins = &self.pins;
        let Some(left) = pins.count.get().checked_sub(1) else {
            return;
        };
        pins.count.set(left);
        if left == 0 {
            self.suspender.set(pins.hidden.take());
        }
    }

    #[inline(always)]
    pub(super) fn is_pinned(&self) -> bool {
        self.pins.count.get() > 0
    }

    pub(crate) fn pin_explicitly(&self) {
        if self.pin() {
            self.pins.explicit.update(|count| count + 1);
        }
    }

    pub(crate) fn unpin_explicitly(&self) {
        if self.is_pinned() || !self.suspender.get().is_null() {
            let left = self.pins.explicit.get().checked_sub(1);
            let left = left.expect("unpin was called more often than pin");
            self.pins.explicit.set(left);
            self.unpin();
        }
    }

    /// The first pin of a thread that has switched to its carrier, and so has no suspender to hide.
    #[inline]
    pub(super) fn pin_errand(&self) {
        self.pins.count.set(1);
    }

    #[inline]
    pub(super) fn unpin_errand(&self) {
        self.unpin();
        self.forget_pins();
    }

    #[inline]
    pub(super) fn has_only_one_pin(&self) -> bool {
        if self.pins.count.get() > 1 {
            self.release_tethers();
        }
        self.pins.count.get() == 1
    }

    /// Drops the pins that a thread, or its errand, has ended with.
    #[inline(always)]
    pub(super) fn forget_pins(&self) {
        #[cold]
        fn forget(pins: &Pins) {
            pins.count.take();
            pins.explicit.take();
            pins.hidden.take();
            pins.tethers.take();
            crate::vm::turn_out_occupant();
        }
        if self.is_pinned() {
            forget(&self.pins);
        }
    }

    /// Unpins for each tether that has been dropped, and returns the suspender if that frees it.
    #[cold]
    pub(super) fn release_tethers(&self) -> *const Suspender {
        let mut tethers = self.pins.tethers.borrow_mut();
        let gone = tethers.extract_if(.., |tether| tether.strong_count() == 0);
        gone.for_each(|_| self.unpin());
        self.suspender.get()
    }
}

/// Keeps the calling virtual thread, if there is one, on its carrier for as long as this lives.
/// Its waits then block the carrier.
pub(crate) struct Pin(bool, PhantomData<*const Carrier>);

impl Pin {
    #[inline]
    pub(crate) fn new() -> Self {
        let pinned = Carrier::with_current(|carrier| carrier.is_some_and(Carrier::pin));
        Self(pinned, PhantomData)
    }
}

impl Drop for Pin {
    #[inline]
    fn drop(&mut self) {
        if self.0 {
            Carrier::with_current(|carrier| carrier.map(Carrier::unpin));
        }
    }
}

/// A [`Pin`] that any thread may drop. The carrier notices when its thread next tries to unmount.
pub(crate) struct Tether {
    _line: Arc<()>,
}

impl Tether {
    pub(crate) fn new() -> Self {
        let line = Arc::default();
        Carrier::with_current(|carrier| {
            if let Some(carrier) = carrier.filter(|carrier| carrier.pin()) {
                carrier.release_tethers();
                let tethers = &carrier.pins.tethers;
                tethers.borrow_mut().push(Arc::downgrade(&line));
            }
        });
        Self { _line: line }
    }
}

type Flag = fn(&Activity) -> &hint::AtomicBool;

/// While this lives, the watchdog knows why the calling carrier, if it is one, stands still.
pub(crate) struct Stall(Option<Flag>, PhantomData<*const Carrier>);

impl Stall {
    /// It waits for what a spare would have to wait for too, so none is called in.
    pub(crate) fn excused() -> Self {
        Self::raise(|activity| &activity.excused, |_| {})
    }

    /// Its thread waits while pinned. Whatever waits behind it goes to another carrier now.
    pub(crate) fn pinned() -> Self {
        Self::raise(
            |activity| &activity.waits_pinned,
            |carrier| {
                let shared = carrier.shared();
                if shared.backlog() != Backlog::None && !shared.announce(Backlog::Stealable) {
                    shared.bell.summon();
                }
            },
        )
    }

    fn raise(flag: Flag, then: impl FnOnce(&Carrier)) -> Self {
        let raised = Carrier::with_current(|carrier| {
            let carrier = carrier.filter(|it| !it.post().activity.excused.load(Relaxed))?;
            flag(&carrier.post().activity).store(true, Relaxed);
            then(carrier);
            Some(flag)
        });
        Self(raised, PhantomData)
    }
}

impl Drop for Stall {
    fn drop(&mut self) {
        Carrier::with_current(|carrier| {
            if let (Some(flag), Some(carrier)) = (self.0, carrier) {
                flag(&carrier.post().activity).store(false, Relaxed);
            }
        });
    }
}
