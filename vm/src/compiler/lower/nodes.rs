//! What each node becomes, and tests of types.

use std::ptr;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value as Word, types};
use pirn_heap::{ELEMENTS_OFFSET, LENGTH_OFFSET, SHAPE_OFFSET};

use super::assembler::register_type;
use super::memory::stored_type;
use super::{Assembler, Lowering};
use crate::compiler::graph::{Operation, OwnField, Resumption, Value};
use crate::compiler::slow_paths;
use crate::compiler::tables::{ELEMENTS, LAST_SHAPE, MIRRORS, Table};
use crate::prelude::*;

/// What stands in for null where a shape is read.
static NO_HEADER: [u32; 4] = [0; 4];

impl Lowering<'_> {
    /// Returns its result.
    pub(super) fn node(&mut self, node: Value) -> Option<Word> {
        let (operation, kind) = (self.graph[node].operation, self.graph[node].kind);
        match operation {
            Operation::Call { catches: false } => return self.call(node, Resumption::After),
            Operation::Call { catches: true } => {
                return self.call(node, Resumption::AfterCatchingCall);
            }
            Operation::NewNested => return self.allocate_nested(node),
            Operation::Choose(chooser) => {
                return Some(
                    self.call_on_inputs(
                        node,
                        slow_paths::choose as _,
                        ptr::from_ref(chooser).expose_provenance(),
                    )[0],
                );
            }
            Operation::Leaf(body) => {
                let [has_run, outgoing] =
                    self.call_on_inputs(node, slow_paths::call_leaf as _, body);
                self.guard(node, has_run, true);
                return (kind != Kind::Void).then(|| self.out.load(kind, outgoing, 0));
            }
            Operation::Keep => return None,
            _ => {}
        }
        let inputs: Vec<_> = self.graph[node]
            .inputs
            .iter()
            .map(|&input| self.word(input))
            .collect();
        match operation {
            Operation::Guard(expected) => self.guard(node, inputs[0], expected),
            Operation::Poll => self.poll(node),
            Operation::Lock(class) => self.lock(node, inputs[0], class),
            Operation::Unlock => self.out.unlock(inputs[0]),
            Operation::SetException => {
                let (thread, offset) = (self.out.thread(), self.out.offsets.exception);
                self.out
                    .store(Kind::Reference, inputs[0], thread, offset as usize);
            }
            Operation::Fence(order) => self.out.fence(order),
            Operation::Store {
                access,
                has_barrier,
            } => self.out.store_in(access, has_barrier, &inputs),
            Operation::New { class, .. } => {
                return self.allocate(node, class, inputs.first().copied());
            }
            _ => return Some(self.out.compute(operation, kind, &inputs)),
        }
        None
    }
}

impl Assembler<'_> {
    fn compute(&mut self, operation: Operation, kind: Kind, inputs: &[Word]) -> Word {
        let width = register_type(kind);
        match (operation, inputs) {
            (Operation::Unary(opcode), &[x]) => {
                let (instruction, graph) = self.ins().Unary(opcode, width, x);
                graph.first_result(instruction)
            }
            (Operation::Binary(opcode), &[x, y]) => {
                let (instruction, graph) = self.ins().Binary(opcode, width, x, y);
                graph.first_result(instruction)
            }
            (Operation::Reinterpret, &[x]) => self.ins().bitcast(width, MemFlagsData::new(), x),
            (Operation::Narrow(narrow), &[x]) => {
                let bits = self.resize(stored_type(narrow), x);
                self.value_of(narrow, bits)
            }
            (Operation::Compare(condition), &[x, y]) => {
                let holds = self.ins().icmp(condition, x, y);
                self.resize(width, holds)
            }
            (Operation::CompareFloats(condition), &[x, y]) => {
                let holds = self.ins().fcmp(condition, x, y);
                self.resize(width, holds)
            }
            (Operation::Select, &[condition, x, y]) => self.ins().select(condition, x, y),
            (Operation::Shape { may_be_null: false }, &[object]) => self.shape(object),
            (Operation::Shape { may_be_null: true }, &[object]) => {
                let substitute = self.address(&NO_HEADER);
                let header = self.ins().select(object, object, substitute);
                self.shape(header)
            }
            (Operation::Length, &[array]) => self.load_word(width, array, LENGTH_OFFSET),
            (Operation::Subtype(class), &[shape]) => {
                let table = self.address(Table::of_subtypes(class));
                let verdict = self.look_up(types::I8, table, shape);
                self.or_else(verdict, |out| {
                    let arguments = [shape, out.address(class), table];
                    out.ask_rarely(width, slow_paths::test_subtype as _, &arguments)
                })
            }
            (Operation::ElementSubtype, &[array, element]) => {
                let tables = self.address(*ELEMENTS);
                let table = self.look_up(types::I64, tables, array);
                let blank = self.address(Table::blank());
                let table = self.ins().select(table, table, blank);
                let verdict = self.look_up(types::I8, table, element);
                self.or_else(verdict, |out| {
                    out.ask_rarely(width, slow_paths::test_element as _, inputs)
                })
            }
            (Operation::Target(method), &[shape]) => {
                let table = self.address(Table::of_targets(method));
                let target = self.look_up(width, table, shape);
                self.or_else(target, |out| {
                    let arguments = [shape, out.address(method), table];
                    out.ask_rarely(width, slow_paths::select as _, &arguments)
                })
            }
            (Operation::Mirror, &[shape]) => {
                let table = self.address(*MIRRORS);
                let bits = self.look_up(types::I32, table, shape);
                let bits = self.or_else(bits, |out| {
                    out.ask_rarely(types::I32, slow_paths::mirror as _, inputs)
                });
                self.value_of(kind, bits)
            }
            (Operation::SameBytes, &[x, y, length]) => self.same_bytes([x, y], length),
            (Operation::Own(field), []) => {
                let offset = match field {
                    OwnField::Object => self.offsets.object,
                    OwnField::ScopedValueCache => self.offsets.scoped_value_cache,
                    OwnField::Exception => self.offsets.exception,
                };
                let thread = self.thread();
                self.load(kind, thread, offset as usize)
            }
            (Operation::Load(access), _) => self.load_from(access, inputs),
            (Operation::Update(access, update), _) => self.update(access, Some(update), inputs),
            (Operation::CompareAndSwap(access), _) => self.update(access, None, inputs),
            _ => unreachable!("it is no node that computes"),
        }
    }

    /// It compares eight bytes at a time, since an array is padded with zeros to a multiple of that.
    fn same_bytes(&mut self, arrays: [Word; 2], length: Word) -> Word {
        let (round, done) = (self.next_label(), self.next_label());
        let (length, start, [no, yes]) = (
            self.resize(types::I64, length),
            self.long(0),
            [0, 1].map(|bit| self.int(bit)),
        );
        self.jump(round, &[start]);
        self.go_to(round);
        let offset = self.add_parameter(round, types::I64);
        let has_more = self.ins().icmp(IntCC::UnsignedLessThan, offset, length);
        self.branch_with(has_more, false, done, &[yes]);
        let [x, y] = arrays.map(|array| {
            let place = self.ins().iadd(array, offset);
            self.load_word(types::I64, place, ELEMENTS_OFFSET)
        });
        let differs = self.ins().icmp(IntCC::NotEqual, x, y);
        self.branch_with(differs, true, done, &[no]);
        let next = self.add(offset, 8);
        self.jump(round, &[next]);
        self.go_to(done);
        self.add_parameter(done, types::I32)
    }

    pub(super) fn shape(&mut self, object: Word) -> Word {
        self.load_word(types::I32, object, SHAPE_OFFSET)
    }

    /// A byte is widened to an int.
    fn look_up(&mut self, entry: Type, table: Word, shape: Word) -> Word {
        let last = self.int(LAST_SHAPE);
        let index = self.ins().umin(shape, last);
        let address = self.index(table, index, entry.bytes() as usize);
        let found = self.load_word(entry, address, 0);
        if entry == types::I8 {
            self.resize(types::I32, found)
        } else {
            found
        }
    }
}
