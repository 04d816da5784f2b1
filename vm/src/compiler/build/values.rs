//! Arithmetic and comparisons. Only what decides a branch or an address is folded here, and Cranelift
//! does the rest.

use std::ops::Not;

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};

use super::state::Fact;
use super::{Builder, Step};
use crate::code::widened;
use crate::compiler::graph::{Operation, Value};
use crate::prelude::*;

/// Whether `value`, which is 1 or 0, is as expected.
#[derive(Clone, Copy)]
pub(super) struct Test {
    pub(super) value: Value,
    pub(super) expected: bool,
}

impl Not for Test {
    type Output = Self;

    fn not(self) -> Self {
        Self {
            expected: !self.expected,
            ..self
        }
    }
}

impl Builder<'_> {
    pub(super) fn constant(&mut self, kind: Kind, bits: u64) -> Value {
        let (kind, bits) = (
            widened(kind),
            if kind.slots() == 2 {
                bits
            } else {
                (bits as u32).into()
            },
        );
        self.constants
            .get(&(kind, bits))
            .copied()
            .unwrap_or_else(|| {
                let object = Obj::from_bits(bits as u32).filter(|_| kind == Kind::Reference);
                let value = self.add(
                    object.map_or(Operation::Constant(bits), Operation::Object),
                    kind,
                    &[],
                );
                self.constants.insert((kind, bits), value);
                value
            })
    }

    pub(super) fn int(&mut self, value: i32) -> Value {
        self.constant(Kind::Int, value as u64)
    }

    pub(super) fn object(&mut self, object: impl Object) -> Value {
        self.constant(Kind::Reference, object.obj().bits().into())
    }

    /// An integer with its sign, or the bits of anything else.
    pub(super) fn constant_of(&self, value: Value) -> Option<i64> {
        match (self.graph[value].operation, self.graph[value].kind) {
            (Operation::Constant(bits), Kind::Int) => Some((bits as i32).into()),
            (Operation::Constant(bits), _) => Some(bits as i64),
            (Operation::Object(object), _) => Some(object.bits().into()),
            _ => None,
        }
    }

    pub(super) fn object_of(&self, value: Value) -> Option<Obj> {
        if let Operation::Object(object) = self.graph[value].operation {
            Some(object)
        } else {
            None
        }
    }

    pub(super) fn unary(&mut self, opcode: Opcode, kind: Kind, x: Value) -> Value {
        let folded = self.constant_of(x).and_then(|x| match opcode {
            Opcode::Ineg => Some(x.wrapping_neg()),
            Opcode::Sextend | Opcode::Ireduce => Some(x),
            Opcode::Uextend => Some((x as u32).into()),
            _ => None,
        });
        match folded {
            Some(bits) => self.constant(kind, bits as u64),
            None => self.push(Operation::Unary(opcode), kind, &[x]),
        }
    }

    pub(super) fn binary(&mut self, opcode: Opcode, x: Value, y: Value) -> Value {
        // A boolean is cut down to its lowest bit wherever it is stored or returned.
        if opcode == Opcode::Band && self.constant_of(y) == Some(1) && self.test_in(x).is_some() {
            return x;
        }
        let kind = self.graph[x].kind;
        let width = 32 * kind.slots() as i64;
        let folded = self
            .constant_of(x)
            .zip(self.constant_of(y))
            .and_then(|(x, y)| {
                let (shift, unsigned) = (y & (width - 1), x as u64 & u64::MAX >> (64 - width));
                Some(match opcode {
                    Opcode::Iadd => x.wrapping_add(y),
                    Opcode::Isub => x.wrapping_sub(y),
                    Opcode::Imul => x.wrapping_mul(y),
                    Opcode::Band => x & y,
                    Opcode::Bor => x | y,
                    Opcode::Bxor => x ^ y,
                    Opcode::Ishl => x << shift,
                    Opcode::Sshr => x >> shift,
                    Opcode::Ushr => (unsigned >> shift) as i64,
                    _ => return None,
                })
            });
        match folded {
            Some(bits) => self.constant(kind, bits as u64),
            None => self.push(Operation::Binary(opcode), kind, &[x, y]),
        }
    }

    pub(super) fn binary_with(&mut self, opcode: Opcode, x: Value, constant: i64) -> Value {
        let y = self.constant(self.graph[x].kind, constant as u64);
        self.binary(opcode, x, y)
    }

    /// `opcode` is a signed division or remainder.
    pub(super) fn divide(&mut self, opcode: Opcode, x: Value, y: Value) -> Step<Value> {
        let kind = self.graph[x].kind;
        let [zero, one, minus_one] = [0, 1, u64::MAX].map(|bits| self.constant(kind, bits));
        let is_zero = self.compare(IntCC::Equal, y, zero);
        self.guard(!is_zero)?;
        if opcode == Opcode::Srem {
            return Ok(self.binary(opcode, x, y));
        }
        // The processor would trap where the quotient overflows.
        let is_minus_one = self.compare(IntCC::Equal, y, minus_one);
        let divisor = self.select(is_minus_one, one, y);
        let (quotient, negated) = (
            self.binary(opcode, x, divisor),
            self.unary(Opcode::Ineg, kind, x),
        );
        Ok(self.select(is_minus_one, negated, quotient))
    }

    /// What a field or an element of this kind gives back once `value` has been stored in it.
    pub(super) fn narrow(&mut self, kind: Kind, value: Value) -> Value {
        match (kind, self.constant_of(value)) {
            (Kind::Boolean, _) => self.binary_with(Opcode::Band, value, 1),
            (Kind::Byte, Some(bits)) => self.int((bits as i8).into()),
            (Kind::Char, Some(bits)) => self.int((bits as u16).into()),
            (Kind::Short, Some(bits)) => self.int((bits as i16).into()),
            (Kind::Byte | Kind::Char | Kind::Short, None) => {
                self.push(Operation::Narrow(kind), Kind::Int, &[value])
            }
            _ => value,
        }
    }

    pub(super) fn certainly(&mut self, holds: bool) -> Test {
        Test {
            value: self.int(1),
            expected: holds,
        }
    }

    pub(super) fn compare(&mut self, condition: IntCC, x: Value, y: Value) -> Test {
        use IntCC::*;
        match condition {
            Equal | SignedLessThan | UnsignedLessThan => {}
            SignedGreaterThan | UnsignedGreaterThan => {
                return self.compare(condition.swap_args(), y, x);
            }
            _ => return !self.compare(condition.complement(), x, y),
        }
        let constants = [x, y].map(|value| self.constant_of(value));
        match (condition, constants) {
            _ if x == y => return self.certainly(condition == Equal),
            (Equal, [Some(_), Some(_)]) => return self.certainly(false),
            (SignedLessThan, [Some(x), Some(y)]) => return self.certainly(x < y),
            (UnsignedLessThan, [Some(x), Some(y)]) => return self.certainly((x as u64) < y as u64),
            (Equal, [Some(_), None]) => return self.compare(Equal, y, x),
            (Equal, _) if self.is_unescaped(x) || self.is_unescaped(y) => {
                return self.certainly(false);
            }
            (Equal, [None, Some(0)]) if self.is_non_null(x) => return self.certainly(false),
            (Equal, [None, Some(0)]) if let Some(test) = self.test_in(x) => return !test,
            _ => {}
        }
        Test {
            value: self.push_once(Operation::Compare(condition), Kind::Int, &[x, y]),
            expected: true,
        }
    }

    /// The test that [`as_int`](Self::as_int) made `value` from.
    fn test_in(&self, value: Value) -> Option<Test> {
        match (self.graph[value].operation, &self.graph[value].inputs[..]) {
            (Operation::Compare(_) | Operation::CompareFloats(_), _) => Some(Test {
                value,
                expected: true,
            }),
            (Operation::Binary(Opcode::Bxor), &[inner, one])
                if self.constant_of(one) == Some(1) =>
            {
                Some(!self.test_in(inner)?)
            }
            _ => None,
        }
    }

    pub(super) fn is_zero(&mut self, value: Value) -> Test {
        let zero = self.constant(self.graph[value].kind, 0);
        self.compare(IntCC::Equal, value, zero)
    }

    /// `outcomes` has a bit for each for which it holds: less, equal, greater and unordered.
    pub(super) fn compare_by_outcomes(&mut self, outcomes: u16, x: Value, y: Value) -> Test {
        if outcomes & 8 != 0 {
            return !self.compare_by_outcomes(outcomes ^ 15, x, y);
        }
        let (on_longs, on_floats) = match outcomes {
            0 => return self.certainly(false),
            1 => (IntCC::SignedLessThan, FloatCC::LessThan),
            2 => (IntCC::Equal, FloatCC::Equal),
            3 => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            4 => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
            6 => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
            // No bytecode takes an unordered pair for an equal one, so these are longs.
            _ => {
                return if outcomes == 5 {
                    self.compare(IntCC::NotEqual, x, y)
                } else {
                    self.certainly(true)
                };
            }
        };
        match self.graph[x].kind {
            Kind::Long => self.compare(on_longs, x, y),
            _ => Test {
                value: self.push(Operation::CompareFloats(on_floats), Kind::Int, &[x, y]),
                expected: true,
            },
        }
    }

    /// -1, 0 or 1. `unordered` is the result where either is not a number.
    pub(super) fn order(&mut self, x: Value, y: Value, unordered: i32) -> Value {
        let [less, greater] = if unordered < 0 {
            [1 | 8, 4]
        } else {
            [1, 4 | 8]
        };
        let mask = if self.graph[x].kind == Kind::Long {
            7
        } else {
            15
        };
        let [less, greater] = [less, greater].map(|outcomes| {
            let test = self.compare_by_outcomes(outcomes & mask, x, y);
            self.as_int(test)
        });
        self.binary(Opcode::Isub, greater, less)
    }

    pub(super) fn as_int(&mut self, test: Test) -> Value {
        match self.outcome(test) {
            Some(holds) => self.int(holds.into()),
            None if test.expected => test.value,
            None => self.binary_with(Opcode::Bxor, test.value, 1),
        }
    }

    pub(super) fn select(&mut self, test: Test, if_so: Value, if_not: Value) -> Value {
        let [x, y] = if test.expected {
            [if_so, if_not]
        } else {
            [if_not, if_so]
        };
        match self.outcome(test) {
            Some(true) => if_so,
            Some(false) => if_not,
            None => self.push(Operation::Select, self.graph[x].kind, &[test.value, x, y]),
        }
    }

    /// Whether it holds, if that is known.
    pub(super) fn outcome(&self, test: Test) -> Option<bool> {
        let assumed = || {
            self.state.facts_about(test.value).find_map(|fact| {
                if let Fact::Is(truth) = fact {
                    Some(truth)
                } else {
                    None
                }
            })
        };
        let truth = self
            .constant_of(test.value)
            .map(|bits| bits != 0)
            .or_else(assumed)?;
        Some(truth == test.expected)
    }

    /// Takes it to hold from here on.
    pub(super) fn assume(&mut self, Test { value, expected }: Test) {
        self.state.facts.push((value, Fact::Is(expected)));
        if let (Operation::Compare(IntCC::Equal), &[x, y]) =
            (self.graph[value].operation, &self.graph[value].inputs[..])
            && !expected
            && self.graph[x].kind == Kind::Reference
            && self.constant_of(y) == Some(0)
        {
            self.state.facts.push((x, Fact::NonNull));
        }
        if let Some(&(_, object, fact)) = self
            .meanings
            .get(&value)
            .filter(|(truth, ..)| *truth == expected)
        {
            self.state
                .facts
                .extend([(object, Fact::NonNull), (object, fact)]);
        }
    }
}
