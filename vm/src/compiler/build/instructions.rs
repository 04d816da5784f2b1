//! What each instruction does, as `interpreter::run` has it.

use cranelift_codegen::ir::Opcode::{self, *};
use cranelift_codegen::ir::condcodes::IntCC;

use super::{Builder, Step};
use crate::code::{self, Code, Instruction, Op, pointee};
use crate::compiler::graph::{End, Operation, Resumption, Value};
use crate::compiler::settings;
use crate::natives::{Binding, Body, leaf};
use crate::prelude::*;

/// Processors have no instruction for these.
const FLOAT_REMAINDER: Binding = leaf!("frem", |_: &JavaThread, x: f32, y: f32| x % y);
const DOUBLE_REMAINDER: Binding = leaf!("drem", |_: &JavaThread, x: f64, y: f64| x % y);

/// For `-XX:+DeoptimizeALot`.
const SOMETIMES_DECLINE: Body = |thread, _| {
    if thread.next_random() % 128 == 0 {
        Err(Thrown)
    } else {
        Ok(())
    }
};

fn binary_opcode(op: Op) -> Option<Opcode> {
    Some(match op {
        Op::IntAdd | Op::LongAdd | Op::AddConstant => Iadd,
        Op::IntSub | Op::LongSub => Isub,
        Op::IntMul | Op::LongMul | Op::MulConstant => Imul,
        Op::IntShl | Op::LongShl | Op::ShlConstant => Ishl,
        Op::IntShr | Op::LongShr | Op::ShrConstant => Sshr,
        Op::IntUshr | Op::LongUshr | Op::UshrConstant => Ushr,
        Op::IntAnd | Op::LongAnd | Op::AndConstant => Band,
        Op::IntOr | Op::LongOr | Op::OrConstant => Bor,
        Op::IntXor | Op::LongXor | Op::XorConstant => Bxor,
        Op::FloatAdd | Op::DoubleAdd => Fadd,
        Op::FloatSub | Op::DoubleSub => Fsub,
        Op::FloatMul | Op::DoubleMul => Fmul,
        Op::FloatDiv | Op::DoubleDiv => Fdiv,
        _ => return None,
    })
}

fn unary_opcode(op: Op) -> Option<Opcode> {
    Some(match op {
        Op::IntNegate | Op::LongNegate => Ineg,
        Op::FloatNegate | Op::DoubleNegate => Fneg,
        Op::IntToLong => Sextend,
        Op::LongToInt => Ireduce,
        Op::IntToFloat | Op::IntToDouble | Op::LongToFloat | Op::LongToDouble => FcvtFromSint,
        Op::FloatToInt | Op::FloatToLong | Op::DoubleToInt | Op::DoubleToLong => FcvtToSintSat,
        Op::FloatToDouble => Fpromote,
        Op::DoubleToFloat => Fdemote,
        _ => return None,
    })
}

fn condition(op: Op) -> Option<IntCC> {
    Some(match op {
        Op::IfEq | Op::IfEqConstant => IntCC::Equal,
        Op::IfNe | Op::IfNeConstant => IntCC::NotEqual,
        Op::IfLt | Op::IfLtConstant => IntCC::SignedLessThan,
        Op::IfGe | Op::IfGeConstant => IntCC::SignedGreaterThanOrEqual,
        Op::IfGt | Op::IfGtConstant => IntCC::SignedGreaterThan,
        Op::IfLe | Op::IfLeConstant => IntCC::SignedLessThanOrEqual,
        _ => return None,
    })
}

impl Builder<'_> {
    pub(super) fn run_instruction(&mut self, index: usize) -> Step {
        self.scope.index = index;
        let instruction = self.scope.instruction();
        let (op, data) = instruction.fetch();
        if settings().deoptimize_a_lot
            && self.state.restart.is_none()
            && op.is_among(Op::IntAdd, Op::CallBoundAdapter)
        {
            let restart = self.restart();
            self.push_at(
                restart,
                Operation::Leaf(SOMETIMES_DECLINE as usize),
                Kind::Void,
                &[],
            );
        }
        if op.is_among(Op::CallStatic, Op::CallBoundAdapter) {
            return self.call(op, data);
        }
        if let Some(value) = self.compute(instruction, op, data)? {
            self.set(instruction.a, value);
            return Ok(());
        }
        self.act(instruction, op, data)
    }

    /// The value that an instruction makes, if it is one that does.
    fn compute(
        &mut self,
        &Instruction { b, c, .. }: &Instruction,
        op: Op,
        data: u64,
    ) -> Step<Option<Value>> {
        // SAFETY: it is called only where `Op` says that the data is a class.
        let class = || unsafe { pointee::<Class>(data) };
        let kind = self.scope.result();
        let made = match op {
            Op::Word | Op::Wide => self.constant(kind, data),
            // SAFETY: the data is a root, and this thread is inside.
            Op::Root => self.constant(kind, (*unsafe { pointee::<u32>(data) }).into()),
            Op::New => self.allocate(Class::of_shape(data as u32), None)?,
            Op::GetStaticByte | Op::GetStaticWord | Op::GetStaticWide | Op::GetStatic => {
                let field = self.field();
                let mirror = self.object(field.holder().mirror());
                self.load_field(field, mirror)?
            }
            // A null needs nothing resolved.
            Op::LinkInstanceOf => self.expect_null(b).map(|()| self.int(0))?,
            _ if kind == Kind::Void || matches!(op, Op::Link | Op::NewNestedArrays) => {
                return Ok(None);
            }
            _ => {
                let x = self.get(b)?;
                match op {
                    _ if let Some(opcode) = unary_opcode(op) => self.unary(opcode, kind, x),
                    _ if let Some(opcode) = binary_opcode(op)
                        .filter(|_| op.is_among(Op::AddConstant, Op::XorConstant)) =>
                    {
                        self.binary_with(opcode, x, data as i64)
                    }
                    Op::IntToByte | Op::IntToChar | Op::IntToShort => {
                        self.narrow(narrowed_by(op), x)
                    }
                    Op::Length => self.non_null(x).map(|array| self.length(array))?,
                    Op::NewArray => self.allocate(class(), Some(x))?,
                    Op::InstanceOf => {
                        let test = self.is_instance(x, class());
                        self.as_int(test)
                    }
                    _ if op == Op::GetField || op.is_among(Op::GetByte, Op::GetWide) => {
                        let field = self.field();
                        self.load_field(field, x)?
                    }
                    _ => self
                        .get(c)
                        .and_then(|y| self.compute_from_two(op, data, [x, y]))?,
                }
            }
        };
        Ok(Some(made))
    }

    fn compute_from_two(&mut self, op: Op, data: u64, [x, y]: [Value; 2]) -> Step<Value> {
        let kind = self.scope.result();
        Ok(match op {
            _ if let Some(opcode) = binary_opcode(op) => self.binary(opcode, x, y),
            Op::IntDiv | Op::LongDiv => self.divide(Sdiv, x, y)?,
            Op::IntRem | Op::LongRem => self.divide(Srem, x, y)?,
            Op::FloatRem => self.call_leaf(FLOAT_REMAINDER.body, kind, &[x, y]),
            Op::DoubleRem => self.call_leaf(DOUBLE_REMAINDER.body, kind, &[x, y]),
            Op::LongCompare | Op::FloatCompare | Op::DoubleCompare => self.order(x, y, data as i32),
            Op::LoadByte | Op::LoadChar | Op::LoadShort | Op::LoadWord | Op::LoadWide => {
                let location =
                    self.element(if op == Op::LoadByte { Kind::Byte } else { kind }, x, y)?;
                self.load_element(location)
            }
            _ => unreachable!("{op:?} makes no value"),
        })
    }

    fn act(&mut self, &Instruction { a, b, c, .. }: &Instruction, op: Op, data: u64) -> Step {
        let slots = &mut self.state.slots;
        match op {
            Op::Nop | Op::Count => {}
            Op::Move => slots[usize::from(a)] = slots[usize::from(b)],
            Op::MovePair => {
                let pair = [b, c].map(|slot| slots[usize::from(slot)]);
                slots[a.into()..][..2].copy_from_slice(&pair);
            }
            Op::Goto => return Err(self.go_to(Code::target(self.scope.index, data as i32))),
            _ if let Some(condition) = condition(op) => {
                let x = self.get(b)?;
                let y = if op.is_among(Op::IfEq, Op::IfLe) {
                    self.get(c)?
                } else {
                    self.constant(self.graph[x].kind, data >> 32)
                };
                let test = self.compare(condition, x, y);
                self.branch(test)?;
            }
            Op::IfLongs | Op::IfDoubles => {
                let (x, y) = (self.get(b)?, self.get(c)?);
                let test =
                    self.compare_by_outcomes(if op == Op::IfLongs { a & 7 } else { a }, x, y);
                self.branch(test)?;
            }
            Op::Switch => {
                let key = self.get(b)?;
                // SAFETY: that is a switch's data.
                return Err(self.switch(key, unsafe { pointee::<code::Switch>(data) }));
            }
            _ if op.is_among(Op::StoreByte, Op::StoreReference) => {
                let (value, array, index) = (self.get(a)?, self.get(b)?, self.get(c)?);
                self.store_element(op, [array, index], value)?;
            }
            Op::PutBoolean
            | Op::PutWord
            | Op::PutWide
            | Op::PutReference
            | Op::PutField
            | Op::PutStaticWord
            | Op::PutStaticWide
            | Op::PutStatic => {
                let (field, value) = (self.field(), self.get(c)?);
                let object = if field.is_static() {
                    self.object(field.holder().mirror())
                } else {
                    self.get(b)?
                };
                self.store_field(field, object, value)?;
            }
            Op::CheckCast => {
                let object = self.get(b)?;
                // SAFETY: that is a cast's data.
                self.cast_as_profiled(object, unsafe { pointee(data) })?
            }
            Op::LinkCheckCast => self.expect_null(b)?,
            Op::MonitorEnter => self.get(b).and_then(|object| self.lock(object))?,
            Op::MonitorExit => self.get(b).and_then(|object| self.unlock(object))?,
            Op::LockClass => {
                let mirror = self.object(self.scope.code.method.holder().mirror());
                self.lock(mirror)?;
            }
            Op::UnlockAll => self.unlock_before_return()?,
            Op::ReturnVoid | Op::ReturnWord | Op::ReturnWide => {
                let result = (op != Op::ReturnVoid).then(|| self.get(b)).transpose()?;
                if self.callers.is_empty() {
                    return Err(self.end(End::Return(result)));
                }
                let path = self.suspend_with(result);
                self.scope.progress.returns.push(path);
                return Err(super::Ended);
            }
            Op::NewNestedArrays => self.allocate_nested(data)?,
            Op::Link => return Err(self.leave(Resumption::Failure)),
            Op::Throw => return self.get(b).and_then(|exception| self.throw(exception)),
            Op::Native => return Err(self.leave(Resumption::Before)),
            _ => unreachable!("{op:?} is not in plain code, or makes a value"),
        }
        Ok(())
    }

    fn expect_null(&mut self, slot: u16) -> Step {
        let object = self.get(slot)?;
        let is_null = self.is_zero(object);
        self.guard(is_null)
    }

    fn store_element(&mut self, op: Op, [array, index]: [Value; 2], mut value: Value) -> Step {
        let kind = match op {
            Op::StoreByte => Kind::Byte,
            Op::StoreShort => self
                .exact_class(array)
                .and_then(|class| class.element_kind)
                .unwrap_or(Kind::Short),
            _ => self.graph[value].kind,
        };
        let location = self.element(kind, array, index)?;
        match op {
            Op::StoreByte => value = self.byte_for(array, value),
            Op::StoreReference => self.check_element(array, value)?,
            _ => {}
        }
        self.store(location, value);
        Ok(())
    }

    fn allocate_nested(&mut self, class: u64) -> Step {
        let &Instruction { a, c, .. } = self.scope.instruction();
        let mut inputs = vec![self.constant(Kind::Long, class)];
        for slot in a..a + c {
            inputs.push(self.get(slot)?);
        }
        let snapshot = self.snapshot();
        let array = self.push_at(snapshot, Operation::NewNested, Kind::Reference, &inputs);
        self.state.forget_memory();
        self.set(a, array);
        Ok(())
    }
}

fn narrowed_by(op: Op) -> Kind {
    match op {
        Op::IntToByte => Kind::Byte,
        Op::IntToChar => Kind::Char,
        _ => Kind::Short,
    }
}
