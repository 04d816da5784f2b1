//! The instructions for each bytecode that stays within its block, or branches from it.

use pirn_classfile::{
    Condition, Constant, Instruction as Bytecode, Invocation, Operator, parameter_slots,
    return_type,
};

use super::blocks::Translator;
use super::emit::Operand;
use super::{Effect, Flow, Op};
use crate::prelude::*;

use Kind::{Boolean, Byte, Char, Double, Float, Int, Long, Reference, Short, Void};

impl Translator {
    pub(super) fn bytecode(&mut self, bytecode: Bytecode<'_>) {
        let (out, pool) = (&mut self.out, self.method.holder().pool());
        match bytecode {
            Bytecode::Nop => {}
            Bytecode::Null => out.operands.push(Operand::Null),
            Bytecode::Int(value) => out.operands.push(Operand::Word(value)),
            Bytecode::Float(value) => out.compute(Op::Word, [0; 2], value.to_bits().into(), Float),
            Bytecode::Long(value) => out.compute(Op::Wide, [0; 2], value as u64, Long),
            Bytecode::Double(value) => out.compute(Op::Wide, [0; 2], value.to_bits(), Double),
            Bytecode::Ldc(index) | Bytecode::Ldc2(index) => match pool.get(index) {
                Constant::Integer(value) => self.bytecode(Bytecode::Int(value)),
                Constant::Float(value) => self.bytecode(Bytecode::Float(value)),
                Constant::Long(value) => self.bytecode(Bytecode::Long(value)),
                Constant::Double(value) => self.bytecode(Bytecode::Double(value)),
                Constant::Dynamic { name_and_type, .. } => out.compute(
                    Op::Link,
                    [0; 2],
                    0,
                    Kind::of(pool.name_and_type(name_and_type).1),
                ),
                _ => out.compute(Op::Link, [0; 2], 0, Reference),
            },
            Bytecode::Load(kind, local) => out
                .operands
                .extend((local..).take(kind.slots()).map(Operand::Slot)),
            Bytecode::Store(kind, local) => out.store(kind, local),
            Bytecode::Increment(local, by) => {
                out.detach(local, 1);
                out.emit(
                    Op::AddConstant,
                    [local, local, 0],
                    by as u64,
                    Effect::Value(Int),
                    Flow::Next,
                );
            }
            Bytecode::ArrayLoad(kind) => self.binary(array_ops(kind)[0], [Reference, Int], 0, kind),
            Bytecode::ArrayStore(kind) => {
                let [value, index, array] = [kind, Int, Reference].map(|kind| out.pop(kind));
                out.act(array_ops(kind)[1], [value, array, index], 0);
            }
            Bytecode::Pop(slots) => out
                .operands
                .truncate(out.operands.len() - usize::from(slots)),
            Bytecode::Dup { slots, under } => out.duplicate(slots.into(), under.into()),
            Bytecode::Swap => out.swap(),
            Bytecode::Binary(operator, kind) => self.arithmetic(operator, kind),
            Bytecode::Negate(kind) => {
                let op = by_kind(
                    kind,
                    [
                        Op::IntNegate,
                        Op::LongNegate,
                        Op::FloatNegate,
                        Op::DoubleNegate,
                    ],
                );
                self.unary(op, kind, 0, kind);
            }
            Bytecode::Convert { from, to } => self.unary(conversion(from, to), from, 0, to),
            Bytecode::Compare { kind, nan } => {
                let op = by_kind(
                    kind,
                    [
                        Op::Nop,
                        Op::LongCompare,
                        Op::FloatCompare,
                        Op::DoubleCompare,
                    ],
                );
                self.binary(op, [kind, kind], nan as u64, Int);
            }
            Bytecode::IfZero(condition, target) | Bytecode::IfNull(condition, target) => {
                self.if_zero(condition, target)
            }
            Bytecode::IfInts(condition, target) | Bytecode::IfReferences(condition, target) => {
                let (constant, [on_slots, on_constant]) =
                    (out.pop_constant(), branch_ops(condition));
                let (op, right) = if constant.is_some() {
                    (on_constant, 0)
                } else {
                    (on_slots, out.pop(Int))
                };
                let left = out.pop(Int);
                self.branch(op, [0, left, right], constant.unwrap_or(0), target);
            }
            Bytecode::Return(kind) => self.return_value(kind),
            Bytecode::GetStatic(index) => {
                out.compute(Op::Link, [0; 2], 0, Kind::of(pool.member(index).descriptor))
            }
            Bytecode::GetField(index) => self.unary(
                Op::Link,
                Reference,
                0,
                Kind::of(pool.member(index).descriptor),
            ),
            Bytecode::PutStatic(index) | Bytecode::PutField(index) => {
                let value = out.pop(Kind::of(pool.member(index).descriptor));
                let object = if matches!(bytecode, Bytecode::PutField(_)) {
                    out.pop(Reference)
                } else {
                    0
                };
                out.act(Op::Link, [0, object, value], 0);
            }
            Bytecode::Invoke(invocation, index) => self.call(
                pool.member(index).descriptor,
                invocation != Invocation::Static,
            ),
            Bytecode::InvokeDynamic(index) => {
                let Constant::InvokeDynamic { name_and_type, .. } = pool.get(index) else {
                    unreachable!("the class has been verified");
                };
                self.call(pool.name_and_type(name_and_type).1, false);
            }
            Bytecode::New(_) => out.compute(Op::Link, [0; 2], 0, Reference),
            Bytecode::NewPrimitiveArray(_) | Bytecode::NewArray(_) => {
                self.unary(Op::Link, Int, 0, Reference)
            }
            Bytecode::NewMultiArray(_, dimensions) => {
                out.place_all();
                out.operands
                    .truncate(out.operands.len() - usize::from(dimensions));
                out.emit(
                    Op::Link,
                    [out.next_slot(), out.next_slot(), dimensions.into()],
                    0,
                    Effect::Call(Reference),
                    Flow::Next,
                );
                out.push_in_place(Reference);
            }
            Bytecode::ArrayLength => self.unary(Op::Length, Reference, 0, Int),
            Bytecode::InstanceOf(_) => self.unary(Op::LinkInstanceOf, Reference, 0, Int),
            Bytecode::CheckCast(_) => {
                let object = out.pop(Reference);
                out.act(Op::LinkCheckCast, [0, object, 0], 0);
                out.operands.push(if object == out.next_slot() {
                    Operand::InPlace
                } else {
                    Operand::Slot(object)
                });
            }
            Bytecode::Throw => {
                let exception = out.pop(Reference);
                out.emit(Op::Throw, [0, exception, 0], 0, Effect::Nothing, Flow::Stop);
            }
            Bytecode::MonitorEnter | Bytecode::MonitorExit => {
                let object = out.pop(Reference);
                let op = if matches!(bytecode, Bytecode::MonitorEnter) {
                    Op::MonitorEnter
                } else {
                    Op::MonitorExit
                };
                out.act(op, [0, object, 0], 0);
            }
            Bytecode::Goto(_) | Bytecode::Jsr(_) | Bytecode::Ret(_) | Bytecode::Switch(_) => {
                unreachable!("it ends a block")
            }
        }
    }

    fn unary(&mut self, op: Op, operand: Kind, data: u64, result: Kind) {
        let slot = self.out.pop(operand);
        self.out.compute(op, [slot, 0], data, result);
    }

    fn binary(&mut self, op: Op, [left, right]: [Kind; 2], data: u64, result: Kind) {
        let right = self.out.pop(right);
        let left = self.out.pop(left);
        self.out.compute(op, [left, right], data, result);
    }

    fn arithmetic(&mut self, operator: Operator, kind: Kind) {
        use Op::*;
        let (ops, with_constant) = match operator {
            Operator::Add => ([IntAdd, LongAdd, FloatAdd, DoubleAdd], Some(AddConstant)),
            Operator::Sub => ([IntSub, LongSub, FloatSub, DoubleSub], Some(AddConstant)),
            Operator::Mul => ([IntMul, LongMul, FloatMul, DoubleMul], Some(MulConstant)),
            Operator::Div => ([IntDiv, LongDiv, FloatDiv, DoubleDiv], None),
            Operator::Rem => ([IntRem, LongRem, FloatRem, DoubleRem], None),
            Operator::Shl => ([IntShl, LongShl, Nop, Nop], Some(ShlConstant)),
            Operator::Shr => ([IntShr, LongShr, Nop, Nop], Some(ShrConstant)),
            Operator::Ushr => ([IntUshr, LongUshr, Nop, Nop], Some(UshrConstant)),
            Operator::And => ([IntAnd, LongAnd, Nop, Nop], Some(AndConstant)),
            Operator::Or => ([IntOr, LongOr, Nop, Nop], Some(OrConstant)),
            Operator::Xor => ([IntXor, LongXor, Nop, Nop], Some(XorConstant)),
        };
        if let Some(op) = with_constant.filter(|_| kind == Int)
            && let Some(constant) = self.out.pop_constant()
        {
            let constant = if operator == Operator::Sub {
                constant.wrapping_neg()
            } else {
                constant
            };
            return self.unary(op, Int, constant as u64, Int);
        }
        let is_shift = matches!(operator, Operator::Shl | Operator::Shr | Operator::Ushr);
        self.binary(
            by_kind(kind, ops),
            [kind, if is_shift { Int } else { kind }],
            0,
            kind,
        );
    }

    fn if_zero(&mut self, condition: Condition, target: u16) {
        let Some(comparison) = self.out.retract(&[Op::LongCompare, Op::DoubleCompare]) else {
            let slot = self.out.pop(Int);
            return self.branch(branch_ops(condition)[1], [0, slot, 0], 0, target);
        };
        let (op, unordered) = comparison.fetch();
        let outcomes = [-1, 0, 1, unordered as i32].into_iter().zip(0..);
        let taken = outcomes
            .map(|(outcome, bit)| u16::from(holds(condition, outcome)) << bit)
            .sum();
        let op = if op == Op::LongCompare {
            Op::IfLongs
        } else {
            Op::IfDoubles
        };
        self.branch(op, [taken, comparison.b, comparison.c], 0, target);
    }

    fn return_value(&mut self, kind: Kind) {
        // The JDK's compiler has narrowed the results of its own methods.
        match self.method.result_kind() {
            _ if self.method.holder().is_trusted => {}
            Boolean if matches!(self.out.operands.last(), Some(Operand::Word(0 | 1))) => {}
            Boolean => self.unary(Op::AndConstant, Int, 1, Int),
            narrow @ (Byte | Char | Short) => self.unary(conversion(Int, narrow), Int, 0, Int),
            _ => {}
        }
        let slot = if kind == Void { 0 } else { self.out.pop(kind) };
        self.emit_return(
            [Op::ReturnVoid, Op::ReturnWord, Op::ReturnWide][kind.slots()],
            slot,
        );
    }

    fn call(&mut self, descriptor: Name<'_>, has_receiver: bool) {
        let out = &mut self.out;
        let slots = parameter_slots(descriptor) + usize::from(has_receiver);
        let (first, result) = (
            out.operands.len() - slots,
            Kind::of(return_type(descriptor)),
        );
        out.place(|depth, operand| {
            !(has_receiver && depth == first && matches!(operand, Operand::Slot(_)))
        });
        let receiver = out.operands.drain(first..).next();
        let base = out.next_slot();
        let receiver = if let Some(Operand::Slot(slot)) = receiver {
            slot
        } else {
            base
        };
        out.emit(
            Op::Link,
            [base, receiver, slots as u16],
            0,
            Effect::Call(result),
            Flow::Next,
        );
        out.push_in_place(result);
    }
}

fn by_kind(kind: Kind, [int, long, float, double]: [Op; 4]) -> Op {
    match kind {
        Long => long,
        Float => float,
        Double => double,
        _ => int,
    }
}

/// The load and the store.
fn array_ops(kind: Kind) -> [Op; 2] {
    match kind {
        Boolean | Byte => [Op::LoadByte, Op::StoreByte],
        Char => [Op::LoadChar, Op::StoreShort],
        Short => [Op::LoadShort, Op::StoreShort],
        Long | Double => [Op::LoadWide, Op::StoreWide],
        Reference => [Op::LoadWord, Op::StoreReference],
        _ => [Op::LoadWord, Op::StoreWord],
    }
}

fn conversion(from: Kind, to: Kind) -> Op {
    use Op::*;
    match to {
        Byte => IntToByte,
        Char => IntToChar,
        Short => IntToShort,
        Int => by_kind(from, [Nop, LongToInt, FloatToInt, DoubleToInt]),
        Long => by_kind(from, [IntToLong, Nop, FloatToLong, DoubleToLong]),
        Float => by_kind(from, [IntToFloat, LongToFloat, Nop, DoubleToFloat]),
        _ => by_kind(from, [IntToDouble, LongToDouble, FloatToDouble, Nop]),
    }
}

/// The branch on two slots, and on a slot and a constant.
fn branch_ops(condition: Condition) -> [Op; 2] {
    match condition {
        Condition::Eq => [Op::IfEq, Op::IfEqConstant],
        Condition::Ne => [Op::IfNe, Op::IfNeConstant],
        Condition::Lt => [Op::IfLt, Op::IfLtConstant],
        Condition::Ge => [Op::IfGe, Op::IfGeConstant],
        Condition::Gt => [Op::IfGt, Op::IfGtConstant],
        Condition::Le => [Op::IfLe, Op::IfLeConstant],
    }
}

fn holds(condition: Condition, value: i32) -> bool {
    match condition {
        Condition::Eq => value == 0,
        Condition::Ne => value != 0,
        Condition::Lt => value < 0,
        Condition::Ge => value >= 0,
        Condition::Gt => value > 0,
        Condition::Le => value <= 0,
    }
}
