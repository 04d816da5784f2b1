//! `java.lang.ref`: references that do not keep their referents alive.
//!
//! 1. Tracing *discovers* each such reference that it reaches, and skips its referent.
//! 2. Soft and weak references to the dead are cleared. Then the dead referents of final references
//!    are revived, with all that they reach. A reference first reached that way counts as strong.
//! 3. Phantom references to what is still dead are cleared.
//!
//! A young collection discovers only young references, and takes every old referent for alive.

use std::mem;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::engine::survivor;
use crate::heap::heap;
use crate::host::Roots;
use crate::object::{Obj, Slot};

/// How a `java.lang.ref.Reference` holds its referent.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Strength {
    /// Keeps it until memory runs out.
    Soft,
    /// Is cleared when only weaker references lead to it.
    Weak,
    /// Revives it once, to be finalized.
    Final,
    /// Is cleared when nothing can revive it.
    Phantom,
}

/// The offsets of three fields of `java.lang.ref.Reference`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct ReferenceFields {
    /// What it refers to.
    pub referent: u32,
    /// The link of the pending list.
    pub discovered: u32,
    /// Not null in a final reference that has been pending.
    pub next: u32,
}

static FIELDS: OnceLock<ReferenceFields> = OnceLock::new();

// Stopping the world, and the steps of a collection, order every access to these three.
static PENDING: AtomicU32 = AtomicU32::new(0);
static IS_DISCOVERING: AtomicBool = AtomicBool::new(false);
static CLEARS_SOFT: AtomicBool = AtomicBool::new(false);

/// Kept from step 2 to step 3.
static PHANTOMS: Mutex<Vec<Discovered>> = Mutex::new(Vec::new());

/// Says where a reference's fields are. It comes before the first such object is allocated.
///
/// # Panics
/// If other offsets have been set.
pub fn set_reference_fields(fields: ReferenceFields) {
    let first = *FIELDS.get_or_init(|| fields);
    assert_eq!(first, fields, "a reference's fields cannot change");
}

/// Takes the references that collections have cleared, linked through `discovered`. Until then the
/// list is a root. The caller is a mutator that is not stopped.
///
/// A final reference on the list keeps its referent, has itself as `next`, and is strong for good.
pub fn take_pending_references() -> Option<Obj> {
    Obj::from_bits(PENDING.swap(0, Relaxed))
}

/// Whether the pending list holds a reference. Any thread may ask at any time.
pub fn has_pending_references() -> bool {
    PENDING.load(Relaxed) != 0
}

/// A live reference whose referent has not been traced.
pub(crate) struct Discovered {
    reference: Obj,
    strength: Strength,
    referent: Slot,
}

impl Discovered {
    /// `None` if this collection treats the reference as any other object.
    ///
    /// # Safety
    /// The collection under way is scanning `reference`, a `java.lang.ref.Reference`.
    pub(crate) unsafe fn new(reference: Obj, strength: Strength) -> Option<Discovered> {
        // SAFETY: the caller's promise.
        let referent = unsafe { reference.slot(fields().referent as usize) };
        let discovered = Discovered {
            reference,
            strength,
            referent,
        };
        let is_weak = match strength {
            Strength::Soft => CLEARS_SOFT.load(Relaxed),
            Strength::Final => discovered.field(fields().next).get().is_none(),
            Strength::Weak | Strength::Phantom => true,
        };
        (is_weak && IS_DISCOVERING.load(Relaxed) && referent.get().is_some()).then_some(discovered)
    }

    pub(crate) fn referent(&self) -> Slot {
        self.referent
    }

    fn field(&self, offset: u32) -> Slot {
        // SAFETY: promised to `new`, and the offset is one of `FIELDS`.
        unsafe { self.reference.slot(offset as usize) }
    }

    /// Follows the referent if it has survived, and returns whether it has.
    fn follow(&self) -> bool {
        let moved = self.referent.get().and_then(survivor);
        moved
            .inspect(|&moved| self.referent.set(Some(moved)))
            .is_some()
    }

    fn follow_or_clear(&self) {
        if !self.follow() {
            self.referent.set(None);
            self.make_pending();
        }
    }

    /// This needs no barrier, since every survivor is old.
    fn make_pending(&self) {
        let rest = PENDING.swap(self.reference.bits(), Relaxed);
        self.field(fields().discovered).set(Obj::from_bits(rest));
    }
}

fn fields() -> &'static ReferenceFields {
    FIELDS
        .get()
        .expect("`set_reference_fields` comes before the first reference")
}

pub(crate) fn begin(clears_soft: bool) {
    CLEARS_SOFT.store(clears_soft, Relaxed);
    IS_DISCOVERING.store(true, Relaxed);
}

pub(crate) fn report_pending(roots: &mut Roots<'_>) {
    // SAFETY: a static stays in place, and only this reports it.
    unsafe { roots.slot(PENDING.as_ptr()) };
}

/// Whether step 1 is still under way.
pub(crate) fn is_discovering() -> bool {
    IS_DISCOVERING.load(Relaxed)
}

/// Step 2. `revive` traces an object and returns its new place.
pub(crate) fn clear_weak_and_revive(
    discovered: Vec<Discovered>,
    mut revive: impl FnMut(Obj) -> Obj,
) {
    IS_DISCOVERING.store(false, Relaxed);
    let mut finalizable = Vec::new();
    let mut phantoms = PHANTOMS.lock();
    for reference in discovered {
        match reference.strength {
            Strength::Soft | Strength::Weak => reference.follow_or_clear(),
            Strength::Final if reference.follow() => {}
            Strength::Final => finalizable.push(reference),
            Strength::Phantom => phantoms.push(reference),
        }
    }
    heap().host.weak_roots(Strength::Weak, &mut survivor);
    // Only now, because other collectors start on what is revived at once.
    for reference in finalizable {
        let referent = reference.referent;
        referent.set(referent.get().map(&mut revive));
        let itself = Some(reference.reference);
        reference.field(fields().next).set(itself);
        reference.make_pending();
    }
}

/// Step 3.
pub(crate) fn clear_phantoms() {
    let phantoms = mem::take(&mut *PHANTOMS.lock());
    phantoms.iter().for_each(Discovered::follow_or_clear);
    heap().host.weak_roots(Strength::Phantom, &mut survivor);
}
