//! The fast paths of monitors, as the runtime's `inline_locks` allows them.

use cranelift_codegen::ir::condcodes::IntCC::{Equal, NotEqual, UnsignedGreaterThan};
use cranelift_codegen::ir::{Block as Label, InstBuilder, Value as Word, types};
use pirn::vm::inline_locks::{BIASED, NO_KEY, ONE_ENTRY, THIN};
use pirn_heap::LOCK_OFFSET;

use super::assembler::CHECKED;
use super::sites::SlowPath;
use super::{Assembler, Lowering};
use crate::class::BY_SHAPE;
use crate::compiler::graph::Value;
use crate::compiler::slow_paths;
use crate::prelude::*;
use crate::thread::is_biasing;

impl Lowering<'_> {
    pub(super) fn lock(&mut self, node: Value, object: Word, class: Option<&'static Class>) {
        let (cold, done) = (self.out.new_cold_label(), self.out.next_label());
        self.out.lock(object, class, cold, done);
        self.out.go_to(done);
        self.rejoin(
            node,
            None,
            cold,
            SlowPath {
                function: slow_paths::lock as _,
                arguments: &[object],
                outgoing: &[],
            },
        );
    }
}

impl Assembler<'_> {
    fn lock(&mut self, object: Word, class: Option<&'static Class>, cold: Label, done: Label) {
        let (place, key) = (
            self.add(object, LOCK_OFFSET as i64),
            self.load_from_thread(types::I32, self.offsets.lock_key),
        );
        let (mut old, mut new) = (self.int(0), self.add(key, THIN.into()));
        if is_biasing() {
            let (mark, unbiased) = (self.mark(object, class), self.next_label());
            old = self.load_word(types::I32, place, 0);
            let mine = self.ins().bor(key, mark);
            let entered = self.add(mine, ONE_ENTRY.into());
            self.branch_if(NotEqual, [old, mine], unbiased);
            self.store_word(entered, place, 0);
            self.jump(done, &[]);

            self.go_to(unbiased);
            let thin = self.int(THIN);
            self.branch_if(UnsignedGreaterThan, [old, thin], cold);
            let if_fresh = self.ins().select(mark, entered, new);
            new = self.ins().select(old, new, if_fresh);
        }
        let no_key = self.int(NO_KEY);
        self.branch_if(Equal, [key, no_key], cold);
        self.swap(place, [old, new], cold, done);
    }

    fn mark(&mut self, object: Word, class: Option<&'static Class>) -> Word {
        let class = class.map(|class| self.address(class)).unwrap_or_else(|| {
            let (table, shape) = (self.address(BY_SHAPE.as_ptr()), self.shape(object));
            let entry = self.index(table, shape, size_of::<&Class>());
            self.load_word(types::I64, entry, 0)
        });
        self.load_word(types::I32, class, self.offsets.bias_mark as usize)
    }

    fn swap(&mut self, place: Word, [old, new]: [Word; 2], if_failed: Label, done: Label) {
        let found = self.ins().atomic_cas(CHECKED, place, old, new);
        self.branch_if(NotEqual, [found, old], if_failed);
        self.jump(done, &[]);
    }

    pub(super) fn unlock(&mut self, object: Word) {
        let (place, cold, done) = (
            self.add(object, LOCK_OFFSET as i64),
            self.new_cold_label(),
            self.next_label(),
        );
        let word = self.load_word(types::I32, place, 0);
        if is_biasing() {
            let (tag, biased, unbiased) = (
                self.ins().band_imm_u(word, i64::from(BIASED)),
                self.int(BIASED),
                self.next_label(),
            );
            self.branch_if(NotEqual, [tag, biased], unbiased);
            let exited = self.add(word, -i64::from(ONE_ENTRY));
            self.store_releasing(exited, place);
            self.jump(done, &[]);
            self.go_to(unbiased);
        }
        let key = self.load_from_thread(types::I32, self.offsets.lock_key);
        let (held, free) = (
            self.add(key, THIN.into()),
            self.int(if is_biasing() { THIN } else { 0 }),
        );
        self.branch_if(NotEqual, [word, held], cold);
        self.swap(place, [held, free], cold, done);

        self.go_to(cold);
        self.call_rarely(slow_paths::unlock as _, &[object]);
        self.jump(done, &[]);
        self.go_to(done);
    }
}
