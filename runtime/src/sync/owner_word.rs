//! Who owns a lock.

use std::ptr;

use crate::facade::ConstAtomicUsize;
use crate::facade::atomic::Ordering::Relaxed;
use crate::thread::record::Record;

/// The owner was handed the lock and may not be awake yet. It must not seem to wait for itself.
pub(super) const HANDED: usize = 1;

/// A word whose high bits are the address of a lock's owner, for deadlock reports.
pub(crate) struct OwnerWord(pub(super) ConstAtomicUsize);

impl OwnerWord {
    pub(super) const fn new() -> Self {
        Self(ConstAtomicUsize::new(0))
    }

    #[inline(always)]
    pub(super) fn naming(owner: &Record) -> usize {
        ptr::from_ref(owner).expose_provenance()
    }

    pub(crate) fn owner(&self) -> Option<&'static Record> {
        Self::named_by(self.0.load(Relaxed))
    }

    /// The owner, unless it has been handed the lock and does not know yet.
    pub(crate) fn aware_owner(&self) -> Option<&'static Record> {
        let word = self.0.load(Relaxed);
        Self::named_by(word).filter(|_| word & HANDED == 0)
    }

    fn named_by(word: usize) -> Option<&'static Record> {
        // SAFETY: rule 6 of the record.
        unsafe { ptr::with_exposed_provenance::<Record>(word & !HANDED).as_ref() }
    }
}
