//! From opcodes to [`Instruction`]s. Opcodes come in runs, each in the order of one of these tables.

use super::{Condition, Instruction, Invocation, Operator, Switch};
use crate::Kind;
use crate::reader::Reader;

const KINDS: [Kind; 8] = {
    use Kind::*;
    [Int, Long, Float, Double, Reference, Byte, Char, Short]
};
const NEW_ARRAY_KINDS: [Kind; 8] = {
    use Kind::*;
    [Boolean, Char, Float, Double, Byte, Short, Int, Long]
};
const OPERATORS: [Operator; 11] = {
    use Operator::*;
    [Add, Sub, Mul, Div, Rem, Shl, Shr, Ushr, And, Or, Xor]
};
const CONDITIONS: [Condition; 6] = {
    use Condition::*;
    [Eq, Ne, Lt, Ge, Gt, Le]
};

impl<'a> Instruction<'a> {
    /// The instruction at `bci`, and the bci after it.
    ///
    /// Gives `None` for an unknown opcode, a cut-off or impossible operand, a target outside the
    /// code, or a switch whose keys are out of order. A switch costs time for each case.
    #[inline]
    pub fn decode(code: &'a [u8], bci: usize) -> Option<(Self, usize)> {
        let reader = &mut Reader(code.get(bci..)?);
        let opcode = reader.u8().ok()?;
        let from = |first: u8| usize::from(opcode - first);
        let byte = |reader: &mut Reader| reader.u8().ok();
        let short = |reader: &mut Reader| reader.u16().ok();
        let near = |reader: &mut Reader| target(code, bci, (short(reader)? as i16).into());
        let far = |reader: &mut Reader| target(code, bci, reader.i32().ok()?);

        let instruction = match opcode {
            0 => Self::Nop,
            1 => Self::Null,
            2..=8 => Self::Int(i32::from(opcode) - 3),
            9..=10 => Self::Long((opcode - 9).into()),
            11..=13 => Self::Float((opcode - 11).into()),
            14..=15 => Self::Double((opcode - 14).into()),
            16 => Self::Int((byte(reader)? as i8).into()),
            17 => Self::Int((short(reader)? as i16).into()),
            18 => Self::Ldc(byte(reader)?.into()),
            19 => Self::Ldc(short(reader)?),
            20 => Self::Ldc2(short(reader)?),
            21..=25 => Self::Load(KINDS[from(21)], byte(reader)?.into()),
            26..=45 => Self::Load(KINDS[from(26) / 4], from(26) as u16 % 4),
            46..=53 => Self::ArrayLoad(KINDS[from(46)]),
            54..=58 => Self::Store(KINDS[from(54)], byte(reader)?.into()),
            59..=78 => Self::Store(KINDS[from(59) / 4], from(59) as u16 % 4),
            79..=86 => Self::ArrayStore(KINDS[from(79)]),
            87..=88 => Self::Pop(opcode - 86),
            89..=91 => Self::Dup {
                slots: 1,
                under: opcode - 89,
            },
            92..=94 => Self::Dup {
                slots: 2,
                under: opcode - 92,
            },
            95 => Self::Swap,
            96..=115 => Self::Binary(OPERATORS[from(96) / 4], KINDS[from(96) % 4]),
            116..=119 => Self::Negate(KINDS[from(116)]),
            120..=131 => Self::Binary(OPERATORS[5 + from(120) / 2], KINDS[from(120) % 2]),
            132 => Self::Increment(byte(reader)?.into(), (byte(reader)? as i8).into()),
            133..=144 => {
                // Each of the four numeric kinds converts to the other three.
                let (source, other) = (from(133) / 3, from(133) % 3);
                Self::Convert {
                    from: KINDS[source],
                    to: KINDS[other + usize::from(other >= source)],
                }
            }
            145..=147 => Self::Convert {
                from: Kind::Int,
                to: KINDS[5 + from(145)],
            },
            148 => Self::Compare {
                kind: Kind::Long,
                nan: 0,
            },
            149..=152 => Self::Compare {
                kind: KINDS[2 + from(149) / 2],
                nan: [-1, 1][from(149) % 2],
            },
            153..=158 => Self::IfZero(CONDITIONS[from(153)], near(reader)?),
            159..=164 => Self::IfInts(CONDITIONS[from(159)], near(reader)?),
            165..=166 => Self::IfReferences(CONDITIONS[from(165)], near(reader)?),
            167 => Self::Goto(near(reader)?),
            168 => Self::Jsr(near(reader)?),
            169 => Self::Ret(byte(reader)?.into()),
            170..=171 => Self::Switch(Switch::read(reader, code, bci, opcode == 170)?),
            172..=176 => Self::Return(KINDS[from(172)]),
            177 => Self::Return(Kind::Void),
            178 => Self::GetStatic(short(reader)?),
            179 => Self::PutStatic(short(reader)?),
            180 => Self::GetField(short(reader)?),
            181 => Self::PutField(short(reader)?),
            182 => Self::Invoke(Invocation::Virtual, short(reader)?),
            183 => Self::Invoke(Invocation::Special, short(reader)?),
            184 => Self::Invoke(Invocation::Static, short(reader)?),
            185 | 186 => match (opcode, short(reader)?, reader.array().ok()?) {
                (185, index, [1..=255, 0]) => Self::Invoke(Invocation::Interface, index),
                (186, index, [0, 0]) => Self::InvokeDynamic(index),
                _ => return None,
            },
            187 => Self::New(short(reader)?),
            188 => {
                let position = usize::from(byte(reader)?.checked_sub(4)?);
                Self::NewPrimitiveArray(*NEW_ARRAY_KINDS.get(position)?)
            }
            189 => Self::NewArray(short(reader)?),
            190 => Self::ArrayLength,
            191 => Self::Throw,
            192 => Self::CheckCast(short(reader)?),
            193 => Self::InstanceOf(short(reader)?),
            194 => Self::MonitorEnter,
            195 => Self::MonitorExit,
            196 => match (usize::from(byte(reader)?), short(reader)?) {
                (widened @ 21..=25, local) => Self::Load(KINDS[widened - 21], local),
                (widened @ 54..=58, local) => Self::Store(KINDS[widened - 54], local),
                (132, local) => Self::Increment(local, short(reader)? as i16),
                (169, local) => Self::Ret(local),
                _ => return None,
            },
            197 => Self::NewMultiArray(short(reader)?, byte(reader)?),
            198..=199 => Self::IfNull(CONDITIONS[from(198)], near(reader)?),
            200 => Self::Goto(far(reader)?),
            201 => Self::Jsr(far(reader)?),
            _ => return None,
        };
        Some((instruction, code.len() - reader.0.len()))
    }
}

/// The bci at `offset` from `bci`, if that is within the code.
#[inline]
pub(super) fn target(code: &[u8], bci: usize, offset: i32) -> Option<u16> {
    let target = bci.checked_add_signed(offset as isize)?;
    u16::try_from(target).ok().filter(|_| target < code.len())
}
