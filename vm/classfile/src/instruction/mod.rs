//! The instruction set (JVMS 6.5), described once for the verifier and the VM.

mod decode;
mod switch;

use crate::Kind;
pub use switch::Switch;

/// An operation on two numbers. The distance of a shift is always an `int`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Operator {
    /// `+`
    Add,
    /// `-`
    Sub,
    /// `*`
    Mul,
    /// `/`
    Div,
    /// `%`
    Rem,
    /// `<<`
    Shl,
    /// `>>`
    Shr,
    /// `>>>`
    Ushr,
    /// `&`
    And,
    /// `|`
    Or,
    /// `^`
    Xor,
}

/// When a branch is taken.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Condition {
    /// `==`
    Eq,
    /// `!=`
    Ne,
    /// `<`
    Lt,
    /// `>=`
    Ge,
    /// `>`
    Gt,
    /// `<=`
    Le,
}

/// How a call chooses its method.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Invocation {
    /// `invokevirtual`
    Virtual,
    /// `invokespecial`
    Special,
    /// `invokestatic`
    Static,
    /// `invokeinterface`
    Interface,
}

/// An instruction, with its short, wide and constant forms folded into one.
///
/// A `u16` is an absolute bci in a branch, the number of a local where one is named, and otherwise a
/// pool index.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Instruction<'a> {
    /// `nop`
    Nop,
    /// `aconst_null`
    Null,
    /// `iconst_<i>`, `bipush`, `sipush`
    Int(i32),
    /// `lconst_<l>`
    Long(i64),
    /// `fconst_<f>`
    Float(f32),
    /// `dconst_<d>`
    Double(f64),
    /// `ldc`, `ldc_w`
    Ldc(u16),
    /// `ldc2_w`
    Ldc2(u16),
    /// Pushes a local.
    Load(Kind, u16),
    /// Pops into a local.
    Store(Kind, u16),
    /// `iinc`: a local, and what is added to it.
    Increment(u16, i16),
    /// Reads an element. [`Kind::Byte`] serves arrays of booleans too.
    ArrayLoad(Kind),
    /// Writes an element. [`Kind::Byte`] serves arrays of booleans too.
    ArrayStore(Kind),
    /// Drops one or two slots.
    Pop(u8),
    /// `dup` to `dup2_x2`.
    Dup {
        /// How many slots are copied: 1 or 2.
        slots: u8,
        /// How many slots below those the copy goes under: 0, 1 or 2.
        under: u8,
    },
    /// `swap`
    Swap,
    /// `iadd` to `lxor`.
    Binary(Operator, Kind),
    /// `ineg` to `dneg`.
    Negate(Kind),
    /// `i2l` to `i2s`.
    Convert {
        /// What is popped.
        from: Kind,
        /// What it becomes.
        to: Kind,
    },
    /// `lcmp` to `dcmpg`.
    Compare {
        /// What is compared.
        kind: Kind,
        /// The result if either is NaN: -1 or 1, and 0 in `lcmp`.
        nan: i8,
    },
    /// `ifeq` to `ifle`.
    IfZero(Condition, u16),
    /// `if_icmpeq` to `if_icmple`.
    IfInts(Condition, u16),
    /// `if_acmpeq`, `if_acmpne`
    IfReferences(Condition, u16),
    /// `ifnull` with [`Condition::Eq`], and `ifnonnull`.
    IfNull(Condition, u16),
    /// `goto`, `goto_w`
    Goto(u16),
    /// `jsr`, `jsr_w`
    Jsr(u16),
    /// `ret`, to the address in a local.
    Ret(u16),
    /// `tableswitch`, `lookupswitch`
    Switch(Switch<'a>),
    /// `ireturn` to `return`.
    Return(Kind),
    /// `getstatic`
    GetStatic(u16),
    /// `putstatic`
    PutStatic(u16),
    /// `getfield`
    GetField(u16),
    /// `putfield`
    PutField(u16),
    /// A call of a named method.
    Invoke(Invocation, u16),
    /// `invokedynamic`
    InvokeDynamic(u16),
    /// `new`
    New(u16),
    /// `newarray`
    NewPrimitiveArray(Kind),
    /// `anewarray`, with the class of the elements.
    NewArray(u16),
    /// `multianewarray`: the class of the array, and how many lengths are popped.
    NewMultiArray(u16, u8),
    /// `arraylength`
    ArrayLength,
    /// `athrow`
    Throw,
    /// `checkcast`
    CheckCast(u16),
    /// `instanceof`
    InstanceOf(u16),
    /// `monitorenter`
    MonitorEnter,
    /// `monitorexit`
    MonitorExit,
}

impl<'a> Instruction<'a> {
    /// Each bci that it names as a place to jump to, a `jsr`'s subroutine included.
    pub fn targets(&self) -> impl Iterator<Item = u16> + use<'a> {
        let (first, switch) = match *self {
            Self::IfZero(_, target)
            | Self::IfInts(_, target)
            | Self::IfReferences(_, target)
            | Self::IfNull(_, target)
            | Self::Goto(target)
            | Self::Jsr(target) => (Some(target), None),
            Self::Switch(switch) => (Some(switch.default()), Some(switch)),
            _ => (None, None),
        };
        let cases = switch.into_iter().flat_map(|switch| switch.cases());
        first.into_iter().chain(cases.map(|(_, target)| target))
    }

    /// Whether the next instruction can run straight after this one. After a `jsr` it cannot.
    pub fn falls_through(&self) -> bool {
        !matches!(
            self,
            Self::Goto(_)
                | Self::Jsr(_)
                | Self::Ret(_)
                | Self::Switch(_)
                | Self::Return(_)
                | Self::Throw
        )
    }
}
