//! The register instructions that the interpreter runs.
//!
//! `a` is the slot that an instruction writes, and `b` and `c` are those that it reads. `data` holds
//! a constant, an offset or a pointer. A *word* is an int, a float or a reference, and a *wide* is a
//! long or a double.

use std::mem;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64};

#[rustfmt::skip]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub(crate) enum Op {
    /// Its bytecode names a constant that has not been resolved. Linking replaces it.
    Link,
    // The same, where a null needs nothing resolved.
    LinkCheckCast, LinkInstanceOf,
    /// `a` is a `Probe`, `b` the `Probes` that it serves, and `data` has its `Mark`s.
    Probe,
    /// At a method's start and at each loop's. `data` is the address of a `Counter`.
    Count,
    /// Only in an exploration, whose `data` it has: other threads may go first.
    Step,
    Nop, Move,
    /// Also writes `a + 1` from `c`.
    MovePair,
    Word, Wide,
    /// `data` is the address of a root.
    Root,

    IntAdd, IntSub, IntMul, IntDiv, IntRem, IntShl, IntShr, IntUshr, IntAnd, IntOr, IntXor, IntNegate,
    // The second operand is `data`.
    AddConstant, MulConstant, ShlConstant, ShrConstant, UshrConstant, AndConstant, OrConstant, XorConstant,
    LongAdd, LongSub, LongMul, LongDiv, LongRem, LongShl, LongShr, LongUshr, LongAnd, LongOr, LongXor, LongNegate,
    FloatAdd, FloatSub, FloatMul, FloatDiv, FloatRem, FloatNegate,
    DoubleAdd, DoubleSub, DoubleMul, DoubleDiv, DoubleRem, DoubleNegate,
    IntToLong, IntToFloat, IntToDouble, IntToByte, IntToChar, IntToShort, LongToInt, LongToFloat, LongToDouble,
    FloatToInt, FloatToLong, FloatToDouble, DoubleToInt, DoubleToLong, DoubleToFloat,
    // `data` is the result where either is not a number.
    LongCompare, FloatCompare, DoubleCompare,

    // The low half of `data` is the distance to the target, in bytes.
    Goto, IfEq, IfNe, IfLt, IfGe, IfGt, IfLe,
    // The second operand is the high half of `data`.
    IfEqConstant, IfNeConstant, IfLtConstant, IfGeConstant, IfGtConstant, IfLeConstant,
    // `a` has a bit for each outcome that branches: less, equal, greater and unordered.
    IfLongs, IfDoubles,
    /// `data` is the address of a [`Switch`].
    Switch,

    // `b` is the array, and `c` the index. A store reads `a`.
    Length, LoadByte, LoadChar, LoadShort, LoadWord, LoadWide,
    StoreByte, StoreShort, StoreWord, StoreWide, StoreReference,

    // `b` is the object, and `data` the offset. A store reads `c`.
    GetByte, GetChar, GetShort, GetWord, GetWide, PutBoolean, PutWord, PutWide, PutReference,
    // `data` is the mirror, above the offset.
    GetStaticByte, GetStaticWord, GetStaticWide, PutStaticWord, PutStaticWide,
    // `data` is the address of any `Field`, a volatile one too.
    GetField, PutField, GetStatic, PutStatic,

    // `data` is the size, above the shape.
    New,
    // `data` is the address of a class.
    NewArray, CheckCast, InstanceOf,
    /// There are `c` lengths, from `a` on.
    NewNestedArrays,

    // There are `c` slots of arguments from `a` on, but a receiver is still in `b`. `data` is the
    // address of a method.
    CallStatic, CallBound,
    /// As `CallBound`, where the receiver must implement the calling interface.
    CallFromInterface,
    // `data` is the address of a `VirtualCall`.
    CallVirtual, CallInterface, CallSubinterface,
    // `data` is the address of a `Code` that has a leaf.
    CallStaticLeaf, CallBoundLeaf,
    /// `data` is the address of a `Code` that does nothing, and has no receiver that could be null.
    CallEmpty,
    // `data` is the address of an `Adapter`.
    CallStaticAdapter, CallBoundAdapter,
    /// The body of a method that Rust implements. `data` is the function.
    Native,
    ReturnVoid, ReturnWord, ReturnWide,
    /// Where a call from Rust returns to.
    Exit,
    Throw, MonitorEnter, MonitorExit,
    /// Enters the monitor of a static `synchronized` method.
    LockClass,
    /// Comes before each return of a method that locks anything.
    UnlockAll,
}

impl Op {
    pub(crate) const COUNT: usize = Self::UnlockAll as usize + 1;

    /// Whether it is listed between the two, or is one of them.
    pub(crate) fn is_among(self, first: Self, last: Self) -> bool {
        (first as u8..=last as u8).contains(&(self as u8))
    }

    /// Any number that is too large gives the last.
    pub(crate) const fn numbered(number: u8) -> Self {
        let number = if (number as usize) < Self::COUNT {
            number
        } else {
            Self::COUNT as u8 - 1
        };
        // SAFETY: the variants are numbered from 0 with no gaps.
        unsafe { mem::transmute::<u8, Self>(number) }
    }
}

/// Threads may link one instruction at once, and each then stores the same thing.
#[repr(C, align(16))]
pub(crate) struct Instruction {
    op: AtomicU8,
    /// How often a call has been made, a branch has gone each way, or another has met an odd case.
    counts: AtomicU8,
    pub(crate) a: u16,
    pub(crate) b: u16,
    pub(crate) c: u16,
    data: AtomicU64,
}

impl Instruction {
    /// Where the counts stop.
    pub(crate) const MANY_CALLS: u8 = u8::MAX;
    pub(crate) const MANY_BRANCHES: u8 = 15;

    pub(crate) const fn new(op: Op, [a, b, c]: [u16; 3], data: u64) -> Self {
        Self {
            op: AtomicU8::new(op as u8),
            counts: AtomicU8::new(0),
            a,
            b,
            c,
            data: AtomicU64::new(data),
        }
    }

    #[inline(always)]
    pub(crate) fn fetch(&self) -> (Op, u64) {
        // SAFETY: only an `Op` is ever stored.
        (
            unsafe { mem::transmute::<u8, Op>(self.op.load(Acquire)) },
            self.data(),
        )
    }

    #[inline(always)]
    pub(crate) fn data(&self) -> u64 {
        self.data.load(Relaxed)
    }

    /// A count that is full is never written again, so hot code is shared among cores.
    #[inline(always)]
    fn count(&self, mask: u8) {
        let counts = self.counts.load(Relaxed);
        if counts & mask != mask {
            self.counts
                .store(counts + (1 << mask.trailing_zeros()), Relaxed);
        }
    }

    #[inline(always)]
    pub(crate) fn count_call(&self) {
        self.count(Self::MANY_CALLS);
    }

    #[inline(always)]
    pub(crate) fn count_branch(&self, is_taken: bool) {
        self.count(Self::MANY_BRANCHES << if is_taken { 4 } else { 0 });
    }

    /// A cast has met null, or a store of a reference an array that is no plain `Object[]`.
    #[inline(always)]
    pub(crate) fn note_odd_case(&self) {
        self.count(1);
    }

    pub(crate) fn has_met_odd_case(&self) -> bool {
        self.counts.load(Relaxed) != 0
    }

    /// The calls that have pushed a frame.
    pub(crate) fn calls(&self) -> u8 {
        self.counts.load(Relaxed)
    }

    pub(crate) fn branches(&self, is_taken: bool) -> u8 {
        self.counts.load(Relaxed) >> if is_taken { 4 } else { 0 } & Self::MANY_BRANCHES
    }

    /// An unlinked instruction ignores its data, so a thread that sees half of this is none the worse.
    pub(crate) fn replace(&self, op: Op, data: u64) {
        self.data.store(data, Relaxed);
        self.op.store(op as u8, Release);
    }
}

/// The `data` of an instruction that points to `target`.
pub(crate) fn address_of<T>(target: &T) -> u64 {
    std::ptr::from_ref(target).expose_provenance() as u64
}

/// The reverse of [`address_of`].
///
/// # Safety
///
/// `data` is the address of a `T` that lasts as long as the instruction.
#[inline(always)]
pub(crate) unsafe fn pointee<T>(data: u64) -> &'static T {
    // SAFETY: the caller's promise.
    unsafe { &*std::ptr::with_exposed_provenance(data as usize) }
}

/// Where a switch goes for each key, as distances in bytes.
pub(crate) struct Switch {
    /// Ascending.
    pub(crate) keys: Box<[i32]>,
    /// One for each key, and then the default.
    pub(crate) distances: Box<[i32]>,
}

impl Switch {
    #[inline]
    pub(crate) fn distance(&self, key: i32) -> i32 {
        // Where the keys have no gaps, the guess is right.
        let guess = key.wrapping_sub(self.keys.first().copied().unwrap_or(0)) as u32 as usize;
        let index = match self.keys.get(guess) {
            Some(&found) if found == key => guess,
            _ => self.keys.binary_search(&key).unwrap_or(self.keys.len()),
        };
        self.distances[index]
    }
}
