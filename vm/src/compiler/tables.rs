//! Tables by the shape of an object, with which compiled code tests a type or selects a method in one
//! load. They are filled in as shapes come, and only the pages in use take memory.

use std::mem::ManuallyDrop;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32};
use std::{ptr, slice};

use memmap2::{MmapMut, MmapRaw};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::stubs;
use crate::prelude::*;
use crate::{boot, os};

/// This shape and all later ones share an entry, which stays zero. They take the slow path.
pub(super) const LAST_SHAPE: u32 = u16::MAX as u32;

/// What a table of subtypes says. Null counts as having the shape 0, and zero means not yet known.
pub(super) const IS_SUBTYPE: u8 = 1;
const IS_OTHER: u8 = 2;
pub(super) const IS_NULL: u8 = 4;

#[repr(transparent)]
pub(super) struct Table<Entry>([Entry; LAST_SHAPE as usize + 1]);

/// The pages of each table, with the owner of the class or method that it is for, by the address of that.
type Tables = LazyLock<Mutex<FxHashMap<usize, (Owner, MmapRaw)>>>;

static SUBTYPES: Tables = LazyLock::new(Mutex::default);
static TARGETS: Tables = LazyLock::new(Mutex::default);

/// For each array class of references, the subtypes of its component.
pub(super) static ELEMENTS: LazyLock<&Table<AtomicPtr<Table<AtomicU8>>>> = LazyLock::new(|| {
    // SAFETY: zeros are null pointers.
    unsafe { Table::zeroed() }
});

/// References to mirrors, which never move.
pub(super) static MIRRORS: LazyLock<&Table<AtomicU32>> = LazyLock::new(|| {
    // SAFETY: any bits make an integer.
    unsafe { Table::zeroed() }
});

pub(super) fn learn_mirror(shape: u32) -> Obj {
    let mirror = Class::of_shape(shape).mirror().obj();
    MIRRORS
        .entry(shape)
        .inspect(|entry| entry.store(mirror.bits(), Release));
    mirror
}

/// Classes are being unloaded, and others will have their `shapes`, which are ascending.
pub(crate) fn forget_dead(shapes: &[u32]) {
    let shapes = &shapes[..shapes.partition_point(|&shape| shape < LAST_SHAPE)];
    // SAFETY: these are the entries that the tables have, and the world is stopped.
    unsafe {
        Table::<AtomicU8>::purge(&SUBTYPES, shapes);
        Table::<AtomicPtr<Method>>::purge(&TARGETS, shapes);
        ELEMENTS.clear(shapes);
        MIRRORS.clear(shapes);
    }
}

impl<Entry> Table<Entry> {
    fn map() -> MmapRaw {
        let pages = MmapMut::map_anon(size_of::<Self>()).map(MmapRaw::from);
        pages.unwrap_or_else(|error| {
            boot::abort(format_args!("the compiler cannot map a table: {error}"))
        })
    }

    /// # Safety
    ///
    /// Zeros make an `Entry`.
    unsafe fn zeroed() -> &'static Self {
        // SAFETY: the pages are large enough, and are never unmapped.
        unsafe { &*ManuallyDrop::new(Self::map()).as_ptr().cast() }
    }

    /// The table for `key`, which lasts as long as `owner`.
    ///
    /// # Safety
    ///
    /// All of `tables` have such entries, which zeros make.
    unsafe fn among<Key>(tables: &Tables, key: &Key, owner: Owner) -> &'static Self {
        let mut tables = tables.lock();
        let (_, pages) = tables.entry(ptr::from_ref(key).addr()).or_insert_with(|| {
            owner.charge(os::page_size());
            (owner, Self::map())
        });
        // SAFETY: the pages are large enough, and are unmapped only when the owner has died.
        unsafe { &*pages.as_ptr().cast() }
    }

    /// # Safety
    ///
    /// As for [`among`](Self::among) and [`clear`](Self::clear).
    unsafe fn purge(tables: &Tables, shapes: &[u32]) {
        let mut tables = tables.lock();
        tables.retain(|_, (owner, _)| !owner.is_dead());
        for (_, pages) in tables.values() {
            // SAFETY: the caller's promise.
            unsafe { (*pages.as_ptr().cast::<Self>()).clear(shapes) };
        }
    }

    /// # Safety
    ///
    /// An `Entry` is an atomic, and nobody else is using those of `shapes`.
    unsafe fn clear(&self, shapes: &[u32]) {
        for &shape in shapes {
            let entry = ptr::from_ref(&self.0[shape as usize]).cast_mut();
            // SAFETY: the caller's promise.
            unsafe {
                // A page that is only read takes no memory.
                if slice::from_raw_parts(entry.cast::<u8>(), size_of::<Entry>())
                    .iter()
                    .any(|&byte| byte != 0)
                {
                    entry.write_bytes(0, 1);
                }
            }
        }
    }

    fn entry(&self, shape: u32) -> Option<&Entry> {
        self.0[..LAST_SHAPE as usize].get(shape as usize)
    }
}

impl Table<AtomicU8> {
    pub(super) fn of_subtypes(class: &'static Class) -> &'static Self {
        // SAFETY: any bits make an integer.
        let table = unsafe { Self::among(&SUBTYPES, class, class.owner) };
        table.0[0].store(IS_NULL, Relaxed);
        table
    }

    /// One in which nothing is ever entered.
    pub(super) fn blank() -> &'static Self {
        // SAFETY: any bits make an integer.
        static BLANK: LazyLock<&Table<AtomicU8>> = LazyLock::new(|| unsafe { Table::zeroed() });
        *BLANK
    }

    /// It is the table of `class`.
    pub(super) fn learn(&self, shape: u32, class: &Class) -> u8 {
        let verdict = verdict(shape, class);
        self.entry(shape)
            .inspect(|entry| entry.store(verdict, Relaxed));
        verdict
    }
}

fn verdict(shape: u32, class: &Class) -> u8 {
    match shape {
        0 => IS_NULL,
        _ if Class::of_shape(shape).is_subtype_of(class) => IS_SUBTYPE,
        _ => IS_OTHER,
    }
}

/// What the table of an array's component says of a shape.
pub(super) fn learn_element(array_shape: u32, shape: u32) -> u8 {
    let component = Class::of_shape(array_shape)
        .component()
        .expect("it is an array");
    let Some(entry) = ELEMENTS.entry(array_shape) else {
        return verdict(shape, component);
    };
    // SAFETY: an entry is null, or a table.
    let table = unsafe { entry.load(Acquire).as_ref() }.unwrap_or_else(|| {
        let table = Table::of_subtypes(component);
        entry.store(ptr::from_ref(table).cast_mut(), Release);
        table
    });
    table.learn(shape, component)
}

impl Table<AtomicPtr<Method>> {
    pub(super) fn of_targets(method: &'static Method) -> &'static Self {
        // SAFETY: zeros are null pointers.
        unsafe { Self::among(&TARGETS, method, method.holder().owner) }
    }

    /// It is the table of `method`. `None` if the interpreter has not made such a call yet.
    pub(super) fn learn(&self, shape: u32, method: &Method) -> Option<&'static Method> {
        let target = callable(Class::of_shape(shape).selected(method)?);
        self.entry(shape)
            .inspect(|entry| entry.store(ptr::from_ref(target).cast_mut(), Release));
        Some(target)
    }
}

/// Gives the method something for compiled code to call.
pub(super) fn callable(method: &'static Method) -> &'static Method {
    let native = &method.entry.native;
    if native.load(Acquire) == 0 {
        _ = native.compare_exchange(
            0,
            stubs::get().interpret.as_ptr().expose_provenance(),
            Release,
            Acquire,
        );
    }
    method
}
