//! `jdk.internal.misc.Unsafe`. Its callers vouch for each address, as they do on any VM, and each
//! `SAFETY` comment here that says "vouched for" means that.

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, fence};

use super::{Bindings, Unused, leaf, native, reflect};
use crate::class::Mark;
use crate::object::racing;
use crate::object::{Array, ELEMENTS_OFFSET, Primitive, bits_of, size_shift};
use crate::os;
use crate::prelude::*;
use crate::thread::WORLD;

const UNSAFE: &str = "jdk/internal/misc/Unsafe";

/// All but the plain and the volatile forms are Java code that calls those, and is slower.
macro_rules! primitive {
    ($name:literal, $type:ty) => {
        (
            UNSAFE,
            &[
                leaf!(concat!("get", $name), get::<$type>),
                leaf!(concat!("put", $name), put::<$type>),
                leaf!(concat!("get", $name, "Unaligned"), get::<$type>),
                leaf!(concat!("put", $name, "Unaligned"), put::<$type>),
                leaf!(concat!("get", $name, "Volatile"), load::<$type>),
                leaf!(concat!("get", $name, "Acquire"), load::<$type>),
                leaf!(concat!("get", $name, "Opaque"), load::<$type>),
                leaf!(concat!("put", $name, "Volatile"), store::<$type, true>),
                leaf!(concat!("put", $name, "Release"), store::<$type, false>),
                leaf!(concat!("put", $name, "Opaque"), store::<$type, false>),
            ],
        )
    };
}

macro_rules! integer {
    ($name:literal, $type:ty, $atomic:ty) => {{
        fn cell<'a>(base: Option<Obj>, offset: i64) -> &'a $atomic {
            // SAFETY: vouched for.
            unsafe { <$atomic>::from_ptr(address(base, offset).cast()) }
        }
        fn swap_if(
            _: &JavaThread,
            _: Unused,
            base: Option<Obj>,
            offset: i64,
            old: $type,
            new: $type,
        ) -> bool {
            cell(base, offset)
                .compare_exchange(old, new, SeqCst, SeqCst)
                .is_ok()
        }
        fn exchange(
            _: &JavaThread,
            _: Unused,
            base: Option<Obj>,
            offset: i64,
            old: $type,
            new: $type,
        ) -> $type {
            cell(base, offset)
                .compare_exchange(old, new, SeqCst, SeqCst)
                .unwrap_or_else(|found| found)
        }
        fn add(_: &JavaThread, _: Unused, base: Option<Obj>, offset: i64, amount: $type) -> $type {
            cell(base, offset).fetch_add(amount, SeqCst)
        }
        (
            UNSAFE,
            &[
                leaf!(concat!("compareAndSet", $name), swap_if),
                leaf!(concat!("weakCompareAndSet", $name), swap_if),
                leaf!(concat!("compareAndExchange", $name), exchange),
                leaf!(concat!("getAndAdd", $name), add),
            ],
        )
    }};
}

pub(super) const NATIVES: &[Bindings] = &[
    primitive!("Boolean", u8),
    primitive!("Byte", i8),
    primitive!("Char", u16),
    primitive!("Short", i16),
    primitive!("Int", i32),
    primitive!("Long", i64),
    primitive!("Float", f32),
    primitive!("Double", f64),
    integer!("Int", i32, AtomicI32),
    integer!("Long", i64, AtomicI64),
    (
        UNSAFE,
        &[
            leaf!("getReference", load_reference),
            leaf!("getReferenceVolatile", load_reference),
            leaf!("getReferenceAcquire", load_reference),
            leaf!("getReferenceOpaque", load_reference),
            leaf!("putReference", store_reference::<false>),
            leaf!("putReferenceRelease", store_reference::<false>),
            leaf!("putReferenceOpaque", store_reference::<false>),
            leaf!("putReferenceVolatile", store_reference::<true>),
            leaf!("compareAndExchangeReference", exchange_reference),
            leaf!("compareAndSetReference", swap_reference_if),
            leaf!("weakCompareAndSetReference", swap_reference_if),
            leaf!("fullFence", |_: &JavaThread, _: Unused| fence(SeqCst)),
            leaf!("loadFence", |_: &JavaThread, _: Unused| fence(Acquire)),
            leaf!("storeFence", |_: &JavaThread, _: Unused| fence(Release)),
            leaf!("storeStoreFence", |_: &JavaThread, _: Unused| fence(
                Release
            )),
            leaf!(
                "allocateMemory0",
                |thread: &JavaThread, this: Unused, bytes: i64| reallocate(thread, this, 0, bytes)
            ),
            leaf!("reallocateMemory0", reallocate),
            leaf!("freeMemory0", free),
            leaf!("setMemory0", fill),
            leaf!("copyMemory0", copy),
            leaf!("copySwapMemory0", copy_swapped),
            native!("arrayBaseOffset0", base_offset),
            native!("arrayIndexScale0", index_scale),
            native!("objectFieldOffset0", offset_of::<false>),
            native!("staticFieldOffset0", offset_of::<true>),
            native!("objectFieldOffset1", offset_by_name),
            native!("staticFieldBase0", static_base),
            leaf!(
                "shouldBeInitialized0",
                |_: &JavaThread, _: Unused, class: &'static Class| !class.is_initialized()
            ),
            native!(
                "ensureClassInitialized0",
                |thread: &JavaThread, _: Unused, class: &'static Class| class.initialize(thread)
            ),
            native!("allocateInstance", allocate_instance),
            native!("throwException", |thread: &JavaThread,
                                       _: Unused,
                                       exception: Obj|
             -> Result {
                Err(thread.throw_object(exception))
            }),
            native!("getLoadAverage0", load_averages),
        ],
    ),
    (
        "jdk/internal/misc/ScopedMemoryAccess",
        &[native!("closeScope0", close_scope)],
    ),
];

#[inline(always)]
fn address(base: Option<Obj>, offset: i64) -> *mut u8 {
    base.map_or(ptr::with_exposed_provenance_mut(offset as usize), |base| {
        base.at(offset as usize)
    })
}

fn get<T: Primitive>(_: &JavaThread, _: Unused, base: Option<Obj>, offset: i64) -> T {
    // SAFETY: vouched for.
    unsafe { address(base, offset).cast::<T>().read_unaligned() }
}

fn put<T: Primitive>(_: &JavaThread, _: Unused, base: Option<Obj>, offset: i64, value: T) {
    // SAFETY: vouched for.
    unsafe { address(base, offset).cast::<T>().write_unaligned(value) }
}

fn load<T: Primitive>(_: &JavaThread, _: Unused, base: Option<Obj>, offset: i64) -> T {
    // SAFETY: vouched for.
    unsafe { T::load(address(base, offset), SeqCst) }
}

fn store<T: Primitive, const IS_VOLATILE: bool>(
    _: &JavaThread,
    _: Unused,
    base: Option<Obj>,
    offset: i64,
    value: T,
) {
    // SAFETY: vouched for.
    unsafe {
        value.store(
            address(base, offset),
            if IS_VOLATILE { SeqCst } else { Release },
        )
    }
}

fn load_reference(thread: &JavaThread, this: Unused, base: Obj, offset: i64) -> Option<Obj> {
    Obj::from_bits(load(thread, this, Some(base), offset))
}

fn store_reference<const IS_VOLATILE: bool>(
    thread: &JavaThread,
    this: Unused,
    base: Obj,
    offset: i64,
    value: Option<Obj>,
) {
    store::<u32, IS_VOLATILE>(thread, this, Some(base), offset, bits_of(value));
    note_store(thread, base, offset);
}

#[inline(always)]
pub(crate) fn note_store(thread: &JavaThread, base: Obj, offset: i64) {
    // SAFETY: vouched for.
    unsafe {
        match base.class().element_kind {
            Some(_) => base.note_element_stores(thread, offset as usize, 1),
            None => thread.mutator().after_store(base),
        }
    }
}

fn exchange_reference(
    thread: &JavaThread,
    _: Unused,
    base: Obj,
    offset: i64,
    old: Option<Obj>,
    new: Option<Obj>,
) -> Option<Obj> {
    // SAFETY: vouched for.
    unsafe {
        let cell = AtomicU32::from_ptr(base.at(offset as usize).cast());
        let outcome = cell.compare_exchange(bits_of(old), bits_of(new), SeqCst, SeqCst);
        note_store(thread, base, offset);
        Obj::from_bits(outcome.unwrap_or_else(|found| found))
    }
}

fn swap_reference_if(
    thread: &JavaThread,
    this: Unused,
    base: Obj,
    offset: i64,
    old: Option<Obj>,
    new: Option<Obj>,
) -> bool {
    exchange_reference(thread, this, base, offset, old, new) == old
}

/// Native code may free what Java code has allocated, so this is the C library's heap.
fn reallocate(_: &JavaThread, _: Unused, block: i64, bytes: i64) -> i64 {
    // SAFETY: vouched for.
    unsafe { libc::realloc(address(None, block).cast(), bytes as usize) }.expose_provenance() as i64
}

fn free(_: &JavaThread, _: Unused, block: i64) {
    // SAFETY: vouched for.
    unsafe { libc::free(address(None, block).cast()) }
}

fn fill(_: &JavaThread, _: Unused, base: Option<Obj>, offset: i64, bytes: i64, value: i8) {
    // SAFETY: vouched for.
    unsafe { racing::fill(address(base, offset), value as u8, bytes as usize) }
}

fn copy(
    _: &JavaThread,
    _: Unused,
    from: Option<Obj>,
    start: i64,
    to: Option<Obj>,
    at: i64,
    bytes: i64,
) {
    // SAFETY: vouched for.
    unsafe { racing::copy(address(from, start), address(to, at), bytes as usize) }
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn copy_swapped(
    thread: &JavaThread,
    this: Unused,
    from: Option<Obj>,
    start: i64,
    to: Option<Obj>,
    at: i64,
    bytes: i64,
    element: i64,
) {
    copy(thread, this, from, start, to, at, bytes);
    let mut buffer = [0; 512];
    for done in (0..bytes as usize).step_by(buffer.len()) {
        let length = buffer.len().min(bytes as usize - done);
        let (part, place) = (&mut buffer[..length], address(to, at + done as i64));
        // SAFETY: vouched for.
        unsafe {
            racing::copy(place, part.as_mut_ptr(), length);
            part.chunks_exact_mut(element as usize)
                .for_each(<[u8]>::reverse);
            racing::copy(part.as_ptr(), place, length);
        }
    }
}

fn element_kind(thread: &JavaThread, class: &Class) -> Result<Kind> {
    class.element_kind.ok_or_else(|| {
        thread.throw(
            Exception::IllegalArgument,
            format_args!("{class} is no array class"),
        )
    })
}

fn base_offset(thread: &JavaThread, _: Unused, class: &'static Class) -> Result<i32> {
    element_kind(thread, class).map(|_| ELEMENTS_OFFSET as i32)
}

fn index_scale(thread: &JavaThread, _: Unused, class: &'static Class) -> Result<i32> {
    Ok(1 << size_shift(element_kind(thread, class)?))
}

/// An offset of the other sort would lead outside the object that it is then used on.
fn field_of_sort(thread: &JavaThread, reflected: Ref, is_static: bool) -> Result<&'static Field> {
    let field = reflect::field_of(reflected);
    if field.is_static() == is_static {
        return Ok(field);
    }
    let fault = if is_static { "is not" } else { "is" };
    let message = format_args!("{}.{} {fault} static", field.holder(), field.name);
    Err(thread.throw(Exception::IllegalArgument, message))
}

fn offset_of<const IS_STATIC: bool>(thread: &JavaThread, _: Unused, field: Ref) -> Result<i64> {
    Ok(field_of_sort(thread, field, IS_STATIC)?.offset() as i64)
}

fn static_base(thread: &JavaThread, _: Unused, field: Ref) -> Result<&'static Class> {
    Ok(field_of_sort(thread, field, true)?.holder())
}

fn offset_by_name(thread: &JavaThread, _: Unused, class: &'static Class, name: Ref) -> Result<i64> {
    let name = string::to_modified_utf8(name);
    let field = class
        .declared_field(Name(&name))
        .filter(|field| field.declaration().is_some());
    Ok(field
        .ok_or_else(|| thread.throw(Exception::Internal, Name(&name)))?
        .offset() as i64)
}

fn allocate_instance(thread: &JavaThread, _: Unused, class: &'static Class) -> Result<Ref> {
    if class == crate::class::CLASS.get() {
        return Err(thread.throw(Exception::IllegalAccessException, class));
    }
    thread.new_instance(class)
}

fn load_averages(_: &JavaThread, _: Unused, out: Ref, count: i32) -> i32 {
    let mut averages = vec![0.0; count as usize];
    let filled = os::load_averages(&mut averages);
    out.fill_from(0, &averages);
    filled
}

/// The arena is marked as closed already, so it is enough to outwait the accesses in progress.
fn close_scope(thread: &JavaThread, _: Unused, session: Ref, _: Unused) {
    /// More than the calls of one access go deep.
    const DEPTH: usize = 10;
    let is_being_accessed = || {
        let (stopped, mut found) = (WORLD.stop("CloseScope"), false);
        stopped.for_each_guest(|guest| {
            let frames = guest.stack.activations().take(DEPTH);
            let mut accesses = frames.filter(|frame| frame.method().has_mark(Mark::Scoped));
            found |= accesses.any(|frame| {
                (0..frame.code.locals).any(|slot| {
                    crate::debug::read_reference(guest, &frame, slot) == Some(session.obj())
                })
            });
        });
        found
    };
    thread.outside(|| {
        while is_being_accessed() {
            pirn::sleep(std::time::Duration::from_micros(50));
        }
    });
}
