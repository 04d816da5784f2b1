//! What each instruction does when all is well.

use std::mem;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Rem, Sub};

use pirn_heap::LENGTH_OFFSET;

use super::machine::{Machine, Step};
use super::trap::Trap;
use crate::class;
use crate::code::{Code, Op, Switch, VirtualCall, pointee};
use crate::compiler::Counter;
use crate::natives::Body;
use crate::object::{array_size, size_shift};
use crate::prelude::*;

/// # Safety
///
/// `OP` and `data` are those of the machine's instruction, or what linking has given for it.
#[inline(always)]
pub(super) unsafe fn execute<const OP: u8>(m: &mut Machine<'_>, data: u64) -> Step {
    macro_rules! pointee {
        ($type:ty) => {
            // SAFETY: `Op` says what the data of each instruction points to.
            unsafe { pointee::<$type>(data) }
        };
    }
    let (constant, bound) = (data as i32, (data >> 32) as i32);
    let field = |object: Obj| (object, data as usize);
    let fixed = || {
        (
            Obj::from_bits(bound as u32).expect("a mirror is not null"),
            data as u32 as usize,
        )
    };
    match const { Op::numbered(OP) } {
        Op::LinkCheckCast | Op::CheckCast if m.b::<u32>() == 0 => {
            m.instruction().note_odd_case();
            m.next()
        }
        Op::LinkInstanceOf if m.b::<u32>() == 0 => m.finish(0),
        Op::Link | Op::LinkCheckCast | Op::LinkInstanceOf => Err(Trap::Link),
        Op::Probe if data != 0 || m.thread.attention.stops_at(m.instruction().b) => {
            Err(Trap::Probe)
        }
        Op::Count => match pointee!(Counter) {
            counter if counter.compilation().is_some() => Err(Trap::Enter(counter)),
            counter if counter.tick() => Err(Trap::Hot(counter)),
            _ => m.next(),
        },
        Op::Nop | Op::Probe => m.next(),
        Op::Step => {
            let instruction = m.instruction();
            m.call_out(|thread| {
                crate::explore::step(thread, instruction);
                Ok(())
            })
        }
        Op::Move => m.unary(|x: u32| x),
        // One store, so that a long can be read back without a stall.
        Op::MovePair => m.binary(|low: u32, high: u32| u64::from(high) << 32 | u64::from(low)),
        Op::Word => m.finish(constant),
        Op::Wide => m.finish(data),
        Op::Root => m.finish(*pointee!(u32)),

        Op::IntAdd => m.binary(i32::wrapping_add),
        Op::IntSub => m.binary(i32::wrapping_sub),
        Op::IntMul => m.binary(i32::wrapping_mul),
        Op::IntDiv => m.divide(i32::wrapping_div),
        Op::IntRem => m.divide(i32::wrapping_rem),
        Op::IntShl => m.binary(i32::wrapping_shl),
        Op::IntShr => m.binary(i32::wrapping_shr),
        Op::IntUshr => m.binary(u32::wrapping_shr),
        Op::IntAnd => m.binary(<i32 as BitAnd>::bitand),
        Op::IntOr => m.binary(<i32 as BitOr>::bitor),
        Op::IntXor => m.binary(<i32 as BitXor>::bitxor),
        Op::IntNegate => m.unary(i32::wrapping_neg),
        Op::AddConstant => m.unary(|x: i32| x.wrapping_add(constant)),
        Op::MulConstant => m.unary(|x: i32| x.wrapping_mul(constant)),
        Op::ShlConstant => m.unary(|x: i32| x.wrapping_shl(constant as u32)),
        Op::ShrConstant => m.unary(|x: i32| x.wrapping_shr(constant as u32)),
        Op::UshrConstant => m.unary(|x: u32| x.wrapping_shr(constant as u32)),
        Op::AndConstant => m.unary(|x: i32| x & constant),
        Op::OrConstant => m.unary(|x: i32| x | constant),
        Op::XorConstant => m.unary(|x: i32| x ^ constant),
        Op::LongAdd => m.binary(i64::wrapping_add),
        Op::LongSub => m.binary(i64::wrapping_sub),
        Op::LongMul => m.binary(i64::wrapping_mul),
        Op::LongDiv => m.divide(i64::wrapping_div),
        Op::LongRem => m.divide(i64::wrapping_rem),
        Op::LongShl => m.binary(i64::wrapping_shl),
        Op::LongShr => m.binary(i64::wrapping_shr),
        Op::LongUshr => m.binary(u64::wrapping_shr),
        Op::LongAnd => m.binary(<i64 as BitAnd>::bitand),
        Op::LongOr => m.binary(<i64 as BitOr>::bitor),
        Op::LongXor => m.binary(<i64 as BitXor>::bitxor),
        Op::LongNegate => m.unary(i64::wrapping_neg),
        Op::FloatAdd => m.binary(<f32 as Add>::add),
        Op::FloatSub => m.binary(<f32 as Sub>::sub),
        Op::FloatMul => m.binary(<f32 as Mul>::mul),
        Op::FloatDiv => m.binary(<f32 as Div>::div),
        Op::FloatRem => m.binary(<f32 as Rem>::rem),
        Op::FloatNegate => m.unary(<f32 as Neg>::neg),
        Op::DoubleAdd => m.binary(<f64 as Add>::add),
        Op::DoubleSub => m.binary(<f64 as Sub>::sub),
        Op::DoubleMul => m.binary(<f64 as Mul>::mul),
        Op::DoubleDiv => m.binary(<f64 as Div>::div),
        Op::DoubleRem => m.binary(<f64 as Rem>::rem),
        Op::DoubleNegate => m.unary(<f64 as Neg>::neg),

        // Rust's casts round and saturate as Java's do.
        Op::IntToLong => m.unary(|x: i32| x as i64),
        Op::IntToFloat => m.unary(|x: i32| x as f32),
        Op::IntToDouble => m.unary(|x: i32| x as f64),
        Op::IntToByte => m.unary(|x: i32| x as i8 as i32),
        Op::IntToChar => m.unary(|x: i32| x as u16 as i32),
        Op::IntToShort => m.unary(|x: i32| x as i16 as i32),
        Op::LongToInt => m.unary(|x: i64| x as i32),
        Op::LongToFloat => m.unary(|x: i64| x as f32),
        Op::LongToDouble => m.unary(|x: i64| x as f64),
        Op::FloatToInt => m.unary(|x: f32| x as i32),
        Op::FloatToLong => m.unary(|x: f32| x as i64),
        Op::FloatToDouble => m.unary(|x: f32| x as f64),
        Op::DoubleToInt => m.unary(|x: f64| x as i32),
        Op::DoubleToLong => m.unary(|x: f64| x as i64),
        Op::DoubleToFloat => m.unary(|x: f64| x as f32),
        Op::LongCompare => m.compare::<i64>(data),
        Op::FloatCompare => m.compare::<f32>(data),
        Op::DoubleCompare => m.compare::<f64>(data),

        Op::Goto => m.jump(constant),
        Op::IfEq => m.branch(m.b::<i32>() == m.c::<i32>(), data),
        Op::IfNe => m.branch(m.b::<i32>() != m.c::<i32>(), data),
        Op::IfLt => m.branch(m.b::<i32>() < m.c(), data),
        Op::IfGe => m.branch(m.b::<i32>() >= m.c(), data),
        Op::IfGt => m.branch(m.b::<i32>() > m.c(), data),
        Op::IfLe => m.branch(m.b::<i32>() <= m.c(), data),
        Op::IfEqConstant => m.branch(m.b::<i32>() == bound, data),
        Op::IfNeConstant => m.branch(m.b::<i32>() != bound, data),
        Op::IfLtConstant => m.branch(m.b::<i32>() < bound, data),
        Op::IfGeConstant => m.branch(m.b::<i32>() >= bound, data),
        Op::IfGtConstant => m.branch(m.b::<i32>() > bound, data),
        Op::IfLeConstant => m.branch(m.b::<i32>() <= bound, data),
        Op::IfLongs => m.branch_on_order::<i64>(data),
        Op::IfDoubles => m.branch_on_order::<f64>(data),
        Op::Switch => m.jump(pointee!(Switch).distance(m.b())),

        Op::Length => m.finish(m.object()?.length() as u32),
        Op::LoadByte => m.load::<i8, i32>(m.element::<i8>()?),
        Op::LoadChar => m.load::<u16, i32>(m.element::<u16>()?),
        Op::LoadShort => m.load::<i16, i32>(m.element::<i16>()?),
        Op::LoadWord => m.load::<i32, i32>(m.element::<i32>()?),
        Op::LoadWide => m.load::<i64, i64>(m.element::<i64>()?),
        Op::StoreByte => {
            let place = m.element::<u8>()?;
            let mask = if place.0.class().element_kind == Some(Kind::Boolean) {
                1
            } else {
                0xFF
            };
            m.store(place, m.a::<i32>() as u8 & mask)
        }
        Op::StoreShort => m.store(m.element::<i16>()?, m.a::<i32>() as i16),
        Op::StoreWord => m.store(m.element::<i32>()?, m.a::<i32>()),
        Op::StoreWide => m.store(m.element::<i64>()?, m.a::<i64>()),
        Op::StoreReference => {
            let place = m.element::<u32>()?;
            let component = place.0.class().component();
            if component != Some(class::OBJECT.get()) {
                m.instruction().note_odd_case();
                let fits = |value: Obj| component.is_some_and(|class| value.is_instance_of(class));
                if !m.a::<Option<Obj>>().is_none_or(fits) {
                    return Err(Trap::ArrayStore);
                }
            }
            m.store_element(place, m.a())
        }

        Op::GetByte => m.load::<i8, i32>(field(m.object()?)),
        Op::GetChar => m.load::<u16, i32>(field(m.object()?)),
        Op::GetShort => m.load::<i16, i32>(field(m.object()?)),
        Op::GetWord => m.load::<i32, i32>(field(m.object()?)),
        Op::GetWide => m.load::<i64, i64>(field(m.object()?)),
        Op::PutBoolean => m.store(field(m.object()?), m.c::<i32>() as u8 & 1),
        Op::PutWord => m.store(field(m.object()?), m.c::<i32>()),
        Op::PutWide => m.store(field(m.object()?), m.c::<i64>()),
        Op::PutReference => m.store_reference(field(m.object()?), m.c()),
        Op::GetStaticByte => m.load::<i8, i32>(fixed()),
        Op::GetStaticWord => m.load::<i32, i32>(fixed()),
        Op::GetStaticWide => m.load::<i64, i64>(fixed()),
        Op::PutStaticWord => m.store(fixed(), m.c::<i32>()),
        Op::PutStaticWide => m.store(fixed(), m.c::<i64>()),
        Op::GetField => m.load_field(pointee!(Field), m.object()?),
        Op::PutField => m.store_field(pointee!(Field), m.object()?),
        Op::GetStatic => m.load_field(pointee!(Field), pointee!(Field).holder().mirror().obj()),
        Op::PutStatic => m.store_field(pointee!(Field), pointee!(Field).holder().mirror().obj()),

        Op::New => match m
            .thread
            .mutator()
            .try_allocate(data as u32, (data >> 32) as usize)
        {
            Some(object) => m.finish(object),
            None => Err(Trap::New(Class::of_shape(data as u32))),
        },
        Op::NewArray => {
            let (class, length) = (pointee!(Class), m.b::<i32>());
            let size = array_size(
                class.element_kind.map_or(0, size_shift),
                length as u32 as usize,
            );
            let array = if length < 0 {
                None
            } else {
                m.thread.mutator().try_allocate(class.shape, size)
            };
            let array = array.ok_or(Trap::NewArray(class))?;
            // SAFETY: it has room for that many elements, and nobody has seen it.
            unsafe { array.write(LENGTH_OFFSET, length) };
            m.finish(array)
        }
        Op::NewNestedArrays => Err(Trap::NewNestedArrays(pointee!(Class))),
        Op::CheckCast if m.object()?.is_instance_of(pointee!(Class)) => m.next(),
        Op::CheckCast => Err(Trap::ClassCast(pointee!(Class))),
        Op::InstanceOf => m.unary(|object: Option<Obj>| {
            i32::from(object.is_some_and(|object| object.is_instance_of(pointee!(Class))))
        }),

        Op::CallStatic => m.call(pointee!(Method)),
        Op::CallBound => {
            m.receiver()?;
            m.call(pointee!(Method))
        }
        Op::CallVirtual => {
            let call = pointee!(VirtualCall);
            let selected = call.receive(m.receiver()?).selected_in_class(call.method);
            m.call(selected.ok_or(Trap::Select(call.method))?)
        }
        Op::CallInterface => m.call_interface(pointee!(VirtualCall)),
        Op::CallSubinterface => {
            let call = pointee!(VirtualCall);
            if !m.object()?.is_instance_of(call.named) {
                return Err(Trap::NotImplemented(call.named));
            }
            m.call_interface(call)
        }
        Op::CallFromInterface => {
            if !m.receiver()?.is_instance_of(m.running_class()) {
                return Err(Trap::ForeignReceiver);
            }
            m.call(pointee!(Method))
        }
        Op::CallEmpty => match pointee!(Code) {
            code if code.method.entry.leads_to(code) => m.next(),
            // It has not been called yet, or a debugger wants to stop in it.
            code => {
                m.set(m.instruction().a, m.b::<u32>());
                m.call(code.method)
            }
        },
        Op::CallStaticLeaf => m.call_leaf(pointee!(_)),
        Op::CallBoundLeaf => {
            m.receiver()?;
            m.call_leaf(pointee!(_))
        }
        Op::CallStaticAdapter => m.call_adapter(pointee!(_)),
        Op::CallBoundAdapter => {
            m.receiver()?;
            m.call_adapter(pointee!(_))
        }
        Op::Native => {
            // SAFETY: the data is a body, and the frame holds the arguments of the method that it fits.
            let (body, slots) = (
                unsafe { mem::transmute::<usize, Body>(data as usize) },
                m.slot(0),
            );
            // SAFETY: as above.
            m.call_out(|thread| thread.scope(|| unsafe { body(thread, slots) }))
        }
        Op::ReturnVoid => m.leave(),
        Op::ReturnWord => {
            m.set(0, m.b::<u32>());
            m.leave()
        }
        Op::ReturnWide => {
            m.set(0, m.b::<u64>());
            m.leave()
        }
        Op::Exit => Err(Trap::Exit),

        Op::Throw => {
            let Thrown = m.thread.throw_object(m.object()?);
            Err(Trap::Thrown)
        }
        Op::MonitorEnter => {
            let object = m.object()?;
            m.call_out(|thread| {
                thread.monitor_enter(object, thread.stack.depth());
                Ok(())
            })
        }
        Op::MonitorExit => {
            let object = m.object()?;
            m.call_out(|thread| thread.monitor_exit(object, thread.stack.depth()))
        }
        Op::LockClass => m.call_out(JavaThread::lock_running_class),
        Op::UnlockAll => m.call_out(JavaThread::unlock_before_return),
    }
}
