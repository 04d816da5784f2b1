//! Pairs, and a generational collector that copies them.
//!
//! The heap is a nursery and two old spaces. Pairs never change, so an old one never points to a
//! young one, and the only roots are the threads' stacks. A thread that has not run since the last
//! collection holds nothing young, so a young collection skips it.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use anyhow::{Result, ensure};
use pirn::vm::Safepoint;

use super::{Fibre, Guest};

/// In pairs. It is small, so that even a short program is collected often.
const NURSERY: usize = 1 << 12;
const OLD_SPACE: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Value {
    Nil,
    Number(i32),
    /// An index into the heap, which changes when the pair moves.
    Pair(usize),
}

impl Value {
    fn to_bits(self) -> u64 {
        match self {
            Self::Nil => 0,
            Self::Number(number) => u64::from(number.cast_unsigned()) << 2 | 1,
            Self::Pair(index) => (index as u64) << 2 | 2,
        }
    }

    fn from_bits(bits: u64) -> Self {
        match bits & 3 {
            0 => Self::Nil,
            1 => Self::Number((bits >> 2) as i32),
            _ => Self::Pair((bits >> 2) as usize),
        }
    }
}

/// In a pair's first field: it has moved, and its second field says where to.
const MOVED: u64 = 3;

/// What the collector has done.
#[derive(Clone, Copy, Debug, Default)]
pub struct Collections {
    /// Collections of the nursery.
    pub young: u64,
    /// The stacks that those scanned.
    pub young_stacks: u64,
    /// Collections of the whole heap.
    pub full: u64,
}

pub(super) struct Heap {
    /// The world orders every access, so they are all relaxed.
    pairs: Box<[[AtomicU64; 2]]>,
    /// How much of the nursery is taken. It may run past the end.
    taken: AtomicUsize,
    /// The used part of the old space. Only a collection has it.
    old: Mutex<(Range<usize>, Collections)>,
}

impl Heap {
    pub(super) fn new() -> Self {
        // Each old space has room for the nursery besides, so that a copy always fits.
        let pairs = NURSERY + 2 * (OLD_SPACE + NURSERY);
        Self {
            // SAFETY: zero is a valid atomic. This way no page is touched before it is used.
            pairs: unsafe { Box::new_zeroed_slice(pairs).assume_init() },
            taken: AtomicUsize::new(0),
            old: Mutex::new((NURSERY..NURSERY, Collections::default())),
        }
    }

    /// `None` if the nursery is full.
    pub(super) fn cons(&self, fields: [Value; 2]) -> Option<Value> {
        let index = self.taken.fetch_add(1, Relaxed);
        (index < NURSERY).then(|| {
            self.write(index, fields.map(Value::to_bits));
            Value::Pair(index)
        })
    }

    pub(super) fn fields(&self, pair: usize) -> [Value; 2] {
        self.read(pair).map(Value::from_bits)
    }

    pub(super) fn is_nursery_full(&self) -> bool {
        self.taken.load(Relaxed) >= NURSERY
    }

    pub(super) fn collections(&self) -> Collections {
        self.old.lock().expect("no collection panics").1
    }

    /// Empties the nursery. With `full`, or if the old space is short of room, it empties that too.
    pub(super) fn collect(&self, stopped: &Safepoint<Fibre>, full: bool) -> Result<()> {
        let mut state = self.old.lock().expect("no collection panics");
        let (old, counts) = &mut *state;
        ensure!(old.len() <= OLD_SPACE, "the heap is full");
        if full || old.len() + NURSERY > OLD_SPACE {
            let other = if old.start == NURSERY {
                2 * NURSERY + OLD_SPACE
            } else {
                NURSERY
            };
            let mut copier = Copier::new(self, usize::MAX, other);
            stopped.for_each_guest(|guest| copier.update_roots(guest));
            let emptied = std::mem::replace(old, other..copier.finish());
            self.wipe(emptied);
            counts.full += 1;
        } else {
            let mut copier = Copier::new(self, NURSERY, old.end);
            stopped.drain_touched(|guest| {
                copier.update_roots(guest);
                counts.young_stacks += 1;
            });
            old.end = copier.finish();
            counts.young += 1;
        }
        self.wipe(0..NURSERY);
        self.taken.store(0, Relaxed);
        Ok(())
    }

    /// A root that was missed then gives a wrong answer at once.
    fn wipe(&self, pairs: Range<usize>) {
        pairs.for_each(|pair| self.write(pair, [0; 2]));
    }

    fn read(&self, pair: usize) -> [u64; 2] {
        self.pairs[pair].each_ref().map(|field| field.load(Relaxed))
    }

    fn write(&self, pair: usize, bits: [u64; 2]) {
        for (field, bits) in self.pairs[pair].iter().zip(bits) {
            field.store(bits, Relaxed);
        }
    }
}

/// Cheney's algorithm.
struct Copier<'a> {
    heap: &'a Heap,
    /// The pairs below this index move.
    limit: usize,
    /// The copies whose fields have not been updated.
    grey: Range<usize>,
}

impl<'a> Copier<'a> {
    fn new(heap: &'a Heap, limit: usize, destination: usize) -> Self {
        let grey = destination..destination;
        Self { heap, limit, grey }
    }

    /// The guest's native frames may be on a run stack or copied out. They hold no roots, so it is
    /// all the same here.
    fn update_roots(&mut self, guest: &Guest) {
        for root in &mut guest.stack().values {
            *root = self.forward(*root);
        }
    }

    fn forward(&mut self, value: Value) -> Value {
        let pair = match value {
            Value::Pair(pair) if pair < self.limit => pair,
            _ => return value,
        };
        let bits = self.heap.read(pair);
        if bits[0] == MOVED {
            return Value::from_bits(bits[1]);
        }
        let copy = Value::Pair(self.grey.end);
        self.heap.write(self.grey.end, bits);
        self.heap.write(pair, [MOVED, copy.to_bits()]);
        self.grey.end += 1;
        copy
    }

    /// Returns the end of the copies.
    fn finish(mut self) -> usize {
        while let Some(pair) = self.grey.next() {
            let fields = self.heap.fields(pair).map(|field| self.forward(field));
            self.heap.write(pair, fields.map(Value::to_bits));
        }
        self.grey.end
    }
}
