//! The owners of all that can be unloaded. Only this module frees any of it.
//!
//! A *unit* is a loader with its classes and modules, a hidden class that is not bound to its loader,
//! or one compilation. What a unit owns is handed out as `&'static`, which is sound by this invariant:
//!
//! **A reference into a unit is used after a full collection only if the unit survived that, and
//! whoever has the reference sees to it in one of three ways.**
//!
//! 1. It keeps the unit alive: through an object, a frame, [`Owner::need`] or a [`Lease`].
//! 2. It is inside the world from getting the reference to its last use, and neither allocates nor polls.
//! 3. It is a table that [`unload`](super::unload) purges.
//!
//! What a unit owns is dropped in no fixed order, so no `Drop` may follow a reference.

use std::cell::UnsafeCell;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use parking_lot::Mutex;
use pirn_heap::{Group, MAX_SHAPES, Roots, Shape};

use crate::boot;
use crate::object::GLOBALS;
use crate::prelude::*;

static UNITS: Mutex<Vec<Allocation<Unit>>> = Mutex::new(Vec::new());

/// About how much native memory they take together.
static BYTES: AtomicUsize = AtomicUsize::new(0);

/// A box that others point into.
struct Allocation<T: ?Sized>(NonNull<T>);

// SAFETY: it owns its value, as a box does.
unsafe impl<T: ?Sized + Send> Send for Allocation<T> {}

impl<T: ?Sized> Allocation<T> {
    fn new(value: Box<T>) -> Self {
        Self(NonNull::from(Box::leak(value)))
    }

    fn get(&self) -> &'static T {
        // SAFETY: the module's invariant.
        unsafe { self.0.as_ref() }
    }
}

impl<T: ?Sized> Drop for Allocation<T> {
    fn drop(&mut self) {
        // SAFETY: it was a box, and by the module's invariant no reference to it will be used.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

#[derive(Default)]
struct Unit {
    group: Group,
    leases: AtomicUsize,
    bytes: AtomicUsize,
    shapes: Mutex<Vec<u32>>,
    parts: Mutex<Vec<Allocation<dyn Send>>>,
}

impl Drop for Unit {
    fn drop(&mut self) {
        for &shape in self.shapes.get_mut().iter() {
            // SAFETY: only a unit that is dead is dropped, once the tables have been purged.
            unsafe { pirn_heap::free_shape(shape) };
        }
    }
}

/// A unit, or by default the process. Unless a method says otherwise, its caller is inside the world.
#[derive(Clone, Copy, Default)]
pub(crate) struct Owner(Option<&'static Unit>);

impl Owner {
    /// It dies at the next full collection, unless something keeps it alive by then.
    pub(crate) fn new_unit() -> Self {
        let unit = Allocation::new(Box::<Unit>::default());
        let owner = Self(Some(unit.get()));
        UNITS.lock().push(unit);
        owner.charge(size_of::<Unit>());
        owner
    }

    /// As [`new_unit`](Self::new_unit), but under `-Xnoclassgc` it never dies.
    pub(crate) fn new_for_classes() -> Self {
        let owner = Self::new_unit();
        if !boot::options().class_unloading {
            Self::default().need(owner);
        }
        owner
    }

    #[inline(always)]
    pub(crate) fn is_permanent(self) -> bool {
        self.0.is_none()
    }

    /// Only while classes are being unloaded is any owner dead.
    pub(crate) fn is_dead(self) -> bool {
        self.0.is_some_and(|unit| !unit.group.is_reached())
    }

    /// Keeps `value` for as long as the owner lives. The caller may be outside, if it has a lease.
    pub(crate) fn own<T: Send + 'static>(self, value: T) -> &'static T {
        self.adopt(Box::new(value))
    }

    /// As [`own`](Self::own), for a value that must stay where it is.
    pub(crate) fn adopt<T: Send + 'static>(self, value: Box<T>) -> &'static T {
        let Some(unit) = self.0 else {
            return Box::leak(value);
        };
        self.charge(size_of::<T>());
        let part = Allocation::<dyn Send>::new(value);
        // SAFETY: it is a `T`, and by the module's invariant it outlasts each use.
        let value = unsafe { part.0.cast().as_ref() };
        unit.parts.lock().push(part);
        value
    }

    /// Counts memory that its values point to. The caller may be outside, if it has a lease.
    pub(crate) fn charge(self, bytes: usize) {
        if let Some(unit) = self.0 {
            unit.bytes.fetch_add(bytes, Relaxed);
            BYTES.fetch_add(bytes, Relaxed);
        }
    }

    /// Keeps `object` alive for as long as the owner lives.
    pub(crate) fn keep(self, object: impl Object) -> Kept {
        Kept(match self.0 {
            Some(unit) => unit.group.hold(object.obj()),
            None => GLOBALS.add(object.obj()),
        })
    }

    /// Keeps `other` alive for as long as this lives.
    pub(crate) fn need(self, other: Self) {
        match (self.0, other.0) {
            (Some(unit), Some(needed)) if self != other => unit.group.need(&needed.group),
            (None, Some(_)) => std::mem::forget(other.lease()),
            _ => {}
        }
    }

    /// As [`need`](Self::need), from a unit to the owner of a shape.
    pub(crate) fn need_shape(self, shape: u32) {
        let unit = self.0.expect("it is a unit");
        pirn_heap::group_of(shape).inspect(|&group| unit.group.need(group));
    }

    /// The id of a shape whose objects keep the owner alive.
    pub(crate) fn new_shape(self, shape: Shape) -> u32 {
        let id = pirn_heap::define_shape_in(self.0.map(|unit| &unit.group), shape)
            .unwrap_or_else(|| boot::abort(format_args!("there are {MAX_SHAPES} classes")));
        self.0.inspect(|unit| unit.shapes.lock().push(id));
        id
    }

    /// A blank object that never moves. Making it moves no other. Unless the owner is permanent,
    /// something must keep it alive.
    pub(crate) fn new_unmoved(self, shape: u32, size: u32) -> Obj {
        let mutator = JavaThread::current().mutator();
        let object = match self.0 {
            Some(_) => mutator.allocate_unmoved(shape, size as usize),
            None => mutator.allocate_permanent(shape, size as usize),
        };
        object.unwrap_or_else(|| boot::abort("there is no room for more classes"))
    }

    /// The caller may also be holding collections off, as a handshake does.
    #[inline]
    pub(crate) fn lease(self) -> Lease {
        self.0.inspect(|unit| _ = unit.leases.fetch_add(1, Relaxed));
        Lease(self.0)
    }

    /// Makes it a root of the collection that is beginning.
    pub(crate) fn report(self, roots: &mut Roots<'_>) {
        self.0.inspect(|unit| roots.group(&unit.group));
    }

    /// Lets a compilation's unit live on, and returns whether all that it keeps and needs is alive.
    ///
    /// # Safety
    ///
    /// Classes are being unloaded, and the owner is a compilation's. If the answer is `false`, its
    /// code runs no further than to a way out.
    pub(crate) unsafe fn spare(self) -> bool {
        // SAFETY: the caller's promise. Such a unit has no shapes, and no other needs it.
        self.0.is_none_or(|unit| unsafe { unit.group.spare() })
    }
}

impl PartialEq for Owner {
    fn eq(&self, other: &Self) -> bool {
        self.0.map(ptr::from_ref) == other.0.map(ptr::from_ref)
    }
}

/// Keeps an owner alive until it is dropped, which may happen anywhere.
#[must_use]
pub(crate) struct Lease(Option<&'static Unit>);

impl Drop for Lease {
    #[inline]
    fn drop(&mut self) {
        // Partner: `report_leased`. The holder's last use comes before the unit is freed.
        self.0.inspect(|unit| _ = unit.leases.fetch_sub(1, Release));
    }
}

/// An object that an owner keeps alive.
#[derive(Clone, Copy)]
pub(crate) struct Kept(&'static AtomicU32);

impl Kept {
    /// A handle that lasts as long as the owner.
    #[inline]
    pub(crate) fn get(self) -> Ref {
        // SAFETY: the slot is a root for as long as it may be used.
        unsafe { Ref::from_slot(self.0.as_ptr()) }.expect("it holds an object")
    }
}

/// Values that frames name by a small number. The number of one whose owner has died is used again.
pub(crate) struct Numbered<T> {
    places: boxcar::Vec<UnsafeCell<Option<T>>>,
    free: Mutex<Vec<u32>>,
}

// SAFETY: a place is written only while it is free, and so while nobody has its number.
unsafe impl<T: Send + Sync> Sync for Numbered<T> {}

/// Frees a place when it is dropped.
struct Tenancy<T: 'static>(&'static Numbered<T>, u32);

impl<T: Send + Sync> Numbered<T> {
    pub(crate) const fn new() -> Self {
        Self {
            places: boxcar::Vec::new(),
            free: Mutex::new(Vec::new()),
        }
    }

    /// `make` is told the number. The caller may be outside, if it has a lease.
    pub(crate) fn add(&'static self, owner: Owner, make: impl FnOnce(u32) -> T) -> u32 {
        let used_before = self.free.lock().pop();
        let id = used_before.unwrap_or_else(|| self.places.push(UnsafeCell::new(None)) as u32);
        // SAFETY: nobody else has the number yet.
        unsafe { *self.places[id as usize].get() = Some(make(id)) };
        if !owner.is_permanent() {
            owner.own(Tenancy(self, id));
            owner.charge(size_of::<T>());
        }
        id
    }

    #[inline]
    pub(crate) fn get(&'static self, id: u32) -> &'static T {
        // SAFETY: by the module's invariant, which holds of numbers too, the place is not being freed.
        let place = unsafe { &*self.places[id as usize].get() };
        place.as_ref().expect("its owner is alive")
    }
}

impl<T> Drop for Tenancy<T> {
    fn drop(&mut self) {
        let Self(table, id) = *self;
        // SAFETY: its owner is dead, so nobody has the number.
        unsafe { *table.places[id as usize].get() = None };
        table.free.lock().push(id);
    }
}

/// About how much native memory the living units take.
pub(super) fn bytes() -> usize {
    BYTES.load(Relaxed)
}

/// Visits each object that a unit keeps. The world is stopped.
pub(crate) fn for_each_kept(mut visit: impl FnMut(Obj)) {
    for unit in UNITS.lock().iter() {
        unit.get().group.objects().into_iter().for_each(&mut visit);
    }
}

pub(super) fn report_leased(roots: &mut Roots<'_>) {
    for unit in UNITS.lock().iter().map(Allocation::get) {
        if unit.leases.load(Acquire) > 0 {
            roots.group(&unit.group);
        }
    }
}

/// The units that a collection has found dead. Dropping this frees them.
pub(crate) struct Dead(Vec<Allocation<Unit>>);

impl Dead {
    /// # Safety
    ///
    /// Classes are being unloaded, and every table is purged before this is dropped.
    pub(super) unsafe fn take() -> Self {
        let is_dead = |unit: &mut Allocation<Unit>| !unit.get().group.is_reached();
        let dead: Vec<_> = UNITS.lock().extract_if(.., is_dead).collect();
        let bytes = dead.iter().map(|unit| unit.get().bytes.load(Relaxed));
        BYTES.fetch_sub(bytes.sum(), Relaxed);
        Self(dead)
    }

    /// Ascending.
    pub(super) fn shapes(&self) -> Vec<u32> {
        let mut shapes = Vec::new();
        for unit in &self.0 {
            shapes.extend(&*unit.get().shapes.lock());
        }
        shapes.sort_unstable();
        shapes
    }
}
