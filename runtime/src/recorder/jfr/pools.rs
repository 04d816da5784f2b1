//! The threads, classes, methods and stacks that one chunk's events refer to by key.
//!
//! A reader keeps what a key meant in the chunk before, so no key is ever given a second meaning.

use std::mem;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::bytes::Bytes;
use super::schema::Type;
use crate::Thread;
use crate::recorder::host::{self, Label};
use crate::recorder::{Frame, MAX_DEPTH};

/// What the format writes for a line or an index that is not known.
const UNKNOWN: u64 = -1_i64 as u64;
/// Bounds the frames that are remembered from chunk to chunk.
const MOST_DESCRIBED: usize = 1 << 14;

#[derive(Default)]
struct Pool {
    count: u64,
    bytes: Bytes,
}

impl Pool {
    fn add(&mut self, key: u64) -> &mut Bytes {
        self.count += 1;
        self.bytes.number(key)
    }
}

#[derive(Default)]
pub(super) struct Pools {
    last_key: u64,
    /// Looking a native frame up is slow.
    described: FxHashMap<u64, Arc<[Frame]>>,
    known: Known,
    threads: Pool,
    classes: Pool,
    methods: Pool,
    stacks: Pool,
}

/// What this chunk has already.
#[derive(Default)]
struct Known {
    threads: FxHashSet<u64>,
    classes: FxHashMap<String, u64>,
    methods: FxHashMap<(u64, String, String), u64>,
    stacks: FxHashMap<Box<[u64]>, u64>,
}

impl Pools {
    pub(super) fn bytes(&self) -> usize {
        let pools = [&self.threads, &self.classes, &self.methods, &self.stacks];
        pools.iter().map(|pool| pool.bytes.0.len()).sum()
    }

    fn new_key(&mut self) -> u64 {
        self.last_key += 1;
        self.last_key
    }

    pub(super) fn thread(&mut self, thread: Option<&Thread>) -> u64 {
        let Some(thread) = thread else { return 0 };
        // Key 0 is null.
        let key = thread.id().as_u64() + 1;
        if self.known.threads.insert(key) {
            let (label, out) = (Label::of(thread), self.threads.add(key));
            match label.is_virtual {
                true => out.null(),
                false => out.utf16(&label.name),
            };
            out.number(label.os_id).utf16(&label.name);
            out.numbers([label.id, label.is_virtual.into()]);
        }
        key
    }

    pub(super) fn class(&mut self, name: Option<&str>) -> u64 {
        let Some(name) = name else { return 0 };
        if let Some(&key) = self.known.classes.get(name) {
            return key;
        }
        let key = self.new_key();
        self.classes.add(key).null().text(name);
        self.known.classes.insert(name.to_owned(), key);
        key
    }

    fn method(&mut self, frame: &Frame) -> u64 {
        let class = self.class(Some(&frame.class));
        let method = (class, frame.method.clone(), frame.descriptor.clone());
        if let Some(&key) = self.known.methods.get(&method) {
            return key;
        }
        let key = self.new_key();
        let out = self.methods.add(key).number(class);
        out.text(&frame.method).text(&frame.descriptor);
        out.numbers([frame.modifiers.into(), frame.hidden.into()]);
        self.known.methods.insert(method, key);
        key
    }

    pub(super) fn stack(&mut self, stack: &[u64]) -> u64 {
        if let Some(&key) = self.known.stacks.get(stack) {
            return key;
        }
        let (mut frames, mut count) = (Bytes::default(), 0);
        for &place in stack.iter().take(MAX_DEPTH) {
            let calls = self.described.entry(place);
            let calls = Arc::clone(calls.or_insert_with(|| host::describe(place).into()));
            for call in calls.iter() {
                let [line, index] =
                    [call.line, call.bytecode_index].map(|it| it.map_or(UNKNOWN, u64::from));
                frames.numbers([self.method(call), line, index]);
                frames.text(call.kind);
                count += 1;
            }
        }
        let (key, is_truncated) = (self.new_key(), stack.len() > MAX_DEPTH);
        let out = self.stacks.add(key).numbers([is_truncated.into(), count]);
        out.raw(&frames.0);
        self.known.stacks.insert(stack.into(), key);
        key
    }

    /// Writes the pools, and empties them for the next chunk.
    pub(super) fn finish(&mut self, out: &mut Bytes) {
        let pools = [
            (Type::Thread, &mut self.threads),
            (Type::Class, &mut self.classes),
            (Type::Method, &mut self.methods),
            (Type::StackTrace, &mut self.stacks),
        ];
        // Readers refuse an empty pool.
        let pools = pools.into_iter().filter(|(_, pool)| pool.count > 0);
        let pools: Vec<_> = pools.map(|(of, pool)| (of, mem::take(pool))).collect();
        out.number(pools.len() as u64);
        for (of, pool) in pools {
            out.numbers([of as u64, pool.count]).raw(&pool.bytes.0);
        }
        self.known = Known::default();
        if self.described.len() > MOST_DESCRIBED {
            self.described.clear();
        }
    }
}
