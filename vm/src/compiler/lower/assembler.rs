//! Small steps that all generated code is made of.

use std::ptr;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    Block as Label, BlockArg, Function, InstBuilder, MemFlagsData, SigRef, Type, Value as Word,
    types,
};
use pirn::vm::{PollWord, inline_locks};
use rustc_hash::FxHashMap;

use crate::compiler::backend::Convention;
use crate::compiler::stubs;
use crate::prelude::*;

/// Every address has been checked, so nothing traps.
pub(super) const CHECKED: MemFlagsData = MemFlagsData::new().with_notrap();

/// From a reference to its object's address.
pub(super) const REFERENCE_SHIFT: i64 = 3;

/// Where the fields are that code reads from its thread, and from a class.
#[derive(Clone, Copy)]
pub(crate) struct Offsets {
    pub(crate) frame: i32,
    pub(crate) slots: i32,
    pub(crate) result: i32,
    pub(super) poll: i32,
    pub(super) native_limit: i32,
    pub(super) lock_key: i32,
    pub(super) mutator: i32,
    pub(super) object: i32,
    pub(super) scoped_value_cache: i32,
    pub(super) exception: i32,
    pub(super) bias_mark: i32,
}

impl Offsets {
    /// Some are within the runtime's private types, and so are measured on an example.
    pub(crate) fn of(thread: &JavaThread) -> Self {
        fn within<Whole, Part>(whole: &Whole, part: *const Part) -> i32 {
            (part.addr() - ptr::from_ref(whole).addr()) as i32
        }
        let (own, class) = (&thread.compiled, crate::class::OBJECT.get());
        Self {
            frame: within(thread, &thread.stack.top),
            slots: within(thread, &own.slots),
            result: within(thread, &own.result),
            poll: within(thread, &own.poll),
            native_limit: within(thread, &own.native_limit),
            lock_key: within(thread, &own.lock_key),
            mutator: within(thread, &thread.mutator),
            object: within(thread, &thread.object),
            scoped_value_cache: within(thread, &thread.scoped_value_cache),
            exception: within(thread, &thread.exception),
            bias_mark: within(class, inline_locks::mark_address(&class.bias)),
        }
    }
}

/// Of a value in a register.
pub(super) fn register_type(kind: Kind) -> Type {
    match kind {
        Kind::Long | Kind::Reference => types::I64,
        Kind::Float => types::F32,
        Kind::Double => types::F64,
        _ => types::I32,
    }
}

pub(crate) struct Assembler<'a> {
    cursor: FuncCursor<'a>,
    pub(super) offsets: Offsets,
    signatures: FxHashMap<Convention, SigRef>,
}

impl<'a> Assembler<'a> {
    /// It is at the start of the function, and gives the parameters of that.
    pub(crate) fn new(function: &'a mut Function, offsets: Offsets) -> (Self, Vec<Word>) {
        let count = function.signature.params.len();
        let mut this = Self {
            cursor: FuncCursor::new(function),
            offsets,
            signatures: FxHashMap::default(),
        };
        let entry = this.new_label();
        this.go_to(entry);
        let parameters = (0..count)
            .map(|_| this.add_parameter(entry, types::I64))
            .collect();
        (this, parameters)
    }

    pub(crate) fn ins(&mut self) -> impl InstBuilder<'_> + use<'_, 'a> {
        self.cursor.ins()
    }

    pub(super) fn function(&mut self) -> &mut Function {
        self.cursor.func
    }

    pub(super) fn label(&self) -> Label {
        self.cursor.current_block().expect("it is in a block")
    }

    pub(super) fn new_label(&mut self) -> Label {
        let label = self.cursor.func.dfg.make_block();
        self.cursor.func.layout.append_block(label);
        label
    }

    pub(super) fn new_cold_label(&mut self) -> Label {
        let label = self.new_label();
        self.cursor.func.layout.set_cold(label);
        label
    }

    /// A label for what follows here, which is cold if this is.
    pub(super) fn next_label(&mut self) -> Label {
        if self.cursor.func.layout.is_cold(self.label()) {
            self.new_cold_label()
        } else {
            self.new_label()
        }
    }

    pub(super) fn add_parameter(&mut self, label: Label, width: Type) -> Word {
        self.cursor.func.dfg.append_block_param(label, width)
    }

    pub(super) fn type_of(&self, word: Word) -> Type {
        self.cursor.func.dfg.value_type(word)
    }

    /// Goes on at the end of another block.
    pub(super) fn go_to(&mut self, label: Label) {
        self.cursor.goto_bottom(label);
    }

    pub(super) fn jump(&mut self, label: Label, arguments: &[Word]) {
        self.ins().jump(label, &block_arguments(arguments));
    }

    /// Branches to `label` if the condition's being other than zero is as `when` says.
    pub(super) fn branch(&mut self, condition: Word, when: bool, label: Label) {
        self.branch_with(condition, when, label, &[]);
    }

    pub(super) fn branch_with(
        &mut self,
        condition: Word,
        when: bool,
        label: Label,
        arguments: &[Word],
    ) {
        let (next, arguments) = (self.next_label(), block_arguments(arguments));
        match when {
            true => self.ins().brif(condition, label, &arguments, next, &[]),
            false => self.ins().brif(condition, next, &[], label, &arguments),
        };
        self.go_to(next);
    }

    pub(super) fn branch_if(&mut self, condition: IntCC, [x, y]: [Word; 2], label: Label) {
        let holds = self.ins().icmp(condition, x, y);
        self.branch(holds, true, label);
    }

    /// `word`, unless that is zero, and then what `otherwise` makes out of line.
    pub(super) fn or_else(
        &mut self,
        word: Word,
        otherwise: impl FnOnce(&mut Self) -> Word,
    ) -> Word {
        let (cold, join) = (self.new_cold_label(), self.next_label());
        self.ins().brif(word, join, &[word.into()], cold, &[]);
        self.go_to(cold);
        let other = otherwise(self);
        self.jump(join, &[other]);
        self.go_to(join);
        self.add_parameter(join, self.type_of(word))
    }

    pub(super) fn long(&mut self, value: i64) -> Word {
        self.ins().iconst(types::I64, value)
    }

    pub(super) fn int(&mut self, value: u32) -> Word {
        self.ins().iconst(types::I32, i64::from(value))
    }

    pub(crate) fn address<T>(&mut self, pointer: *const T) -> Word {
        self.long(pointer.expose_provenance() as i64)
    }

    pub(super) fn add(&mut self, word: Word, amount: i64) -> Word {
        if amount == 0 {
            word
        } else {
            self.ins().iadd_imm_s(word, amount)
        }
    }

    /// An integer of another width. It is extended with zeros.
    pub(super) fn resize(&mut self, width: Type, word: Word) -> Word {
        match width.bits().cmp(&self.type_of(word).bits()) {
            std::cmp::Ordering::Less => self.ins().ireduce(width, word),
            std::cmp::Ordering::Equal => word,
            std::cmp::Ordering::Greater => self.ins().uextend(width, word),
        }
    }

    /// The address of an entry of a table.
    pub(super) fn index(&mut self, table: Word, index: Word, entry_bytes: usize) -> Word {
        let index = self.resize(types::I64, index);
        let offset = self.ins().ishl_imm_u(index, i64::from(entry_bytes.ilog2()));
        self.ins().iadd(table, offset)
    }

    /// The 64 bits in which a function returns a value. They are those of its slots.
    pub(super) fn as_bits(&mut self, kind: Kind, word: Word) -> Word {
        let bits = self.as_integer(kind, word);
        self.resize(types::I64, bits)
    }

    /// An integer with the bits that a value has in memory, or more.
    pub(super) fn as_integer(&mut self, kind: Kind, word: Word) -> Word {
        match kind {
            Kind::Reference => self.ins().ushr_imm_u(word, REFERENCE_SHIFT),
            Kind::Float | Kind::Double => {
                self.ins()
                    .bitcast(register_type(kind).as_int(), MemFlagsData::new(), word)
            }
            _ => word,
        }
    }

    /// The reverse of [`as_bits`](Self::as_bits), and of a load.
    pub(super) fn value_of(&mut self, kind: Kind, bits: Word) -> Word {
        if self.type_of(bits).is_float() {
            return bits;
        }
        let width = register_type(kind);
        if matches!(kind, Kind::Byte | Kind::Short) && self.type_of(bits).bits() < width.bits() {
            return self.ins().sextend(width, bits);
        }
        // The interpreter returns a single slot with whatever was in the next.
        let bits = self.resize(
            if kind.slots() == 2 {
                types::I64
            } else {
                types::I32
            },
            bits,
        );
        let bits = self.resize(width.as_int(), bits);
        match kind {
            Kind::Reference => self.ins().ishl_imm_u(bits, REFERENCE_SHIFT),
            Kind::Float | Kind::Double => self.ins().bitcast(width, MemFlagsData::new(), bits),
            _ => bits,
        }
    }

    pub(super) fn load_word(&mut self, width: Type, base: Word, offset: usize) -> Word {
        self.ins().load(width, CHECKED, base, offset as i32)
    }

    pub(super) fn store_word(&mut self, word: Word, base: Word, offset: usize) {
        self.ins().store(CHECKED, word, base, offset as i32);
    }

    pub(crate) fn thread(&mut self) -> Word {
        self.ins().get_pinned_reg(types::I64)
    }

    pub(crate) fn load_from_thread(&mut self, width: Type, offset: i32) -> Word {
        let thread = self.thread();
        self.load_word(width, thread, offset as usize)
    }

    pub(crate) fn store_in_thread(&mut self, offset: i32, word: Word) {
        let thread = self.thread();
        self.store_word(word, thread, offset as usize);
    }

    /// It is not zero if the thread should poll.
    pub(super) fn poll_word(&mut self) -> Word {
        let address = self.load_from_thread(types::I64, self.offsets.poll);
        let word = self.load_word(types::I32, address, 0);
        self.ins().band_imm_u(word, i64::from(PollWord::BITS))
    }

    pub(crate) fn call(
        &mut self,
        convention: Convention,
        function: Word,
        arguments: &[Word],
    ) -> Vec<Word> {
        let import = || self.cursor.func.import_signature(convention.signature());
        let signature = *self.signatures.entry(convention).or_insert_with(import);
        let call = self.ins().call_indirect(signature, function, arguments);
        self.cursor.func.dfg.inst_results(call).to_vec()
    }

    /// Calls a C function, with the thread before the other arguments.
    pub(crate) fn call_with_thread(&mut self, function: Word, arguments: &[Word]) -> Word {
        let arguments = [&[self.thread()], arguments].concat();
        self.call(Convention::of_c(arguments.len()), function, &arguments)[0]
    }

    /// The same through the stub that keeps every register. The result is left in the thread.
    pub(super) fn call_rarely(&mut self, function: *const (), arguments: &[Word]) {
        let mut all = vec![self.address(function)];
        all.extend(
            arguments
                .iter()
                .map(|&argument| self.resize(types::I64, argument)),
        );
        all.resize(stubs::SLOW_PATH.parameters, all[0]);
        let stub = self.address(stubs::get().slow_path.as_ptr());
        self.call(stubs::SLOW_PATH, stub, &all);
    }

    /// As [`call_rarely`](Self::call_rarely), and it gives the result.
    pub(super) fn ask_rarely(
        &mut self,
        width: Type,
        function: *const (),
        arguments: &[Word],
    ) -> Word {
        self.call_rarely(function, arguments);
        self.load_from_thread(width, self.offsets.result)
    }
}

fn block_arguments(words: &[Word]) -> Vec<BlockArg> {
    words.iter().map(|&word| word.into()).collect()
}
