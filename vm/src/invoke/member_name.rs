//! `MemberName` and `ResolvedMethodName`: the JDK's handles on a field or a method.

use crate::class::{Mark, OBJECT};
use crate::natives::reflect::{boxed, field_of, is_trusted_final, method_of};
use crate::natives::{Binding, native};
use crate::prelude::*;

use super::choose::is_polymorphic;

pub(super) const NATIVES: &[Binding] = &[
    native!("init", init),
    native!("expand", expand),
    native!("objectFieldOffset", field_offset),
    native!("staticFieldOffset", field_offset),
    native!("staticFieldBase", field_holder),
    native!("getMemberVMInfo", describe),
];

const MEMBER_NAME: &str = "java/lang/invoke/MemberName";
pub(super) static CLASS: KnownField<Reference> = KnownField::new(MEMBER_NAME, "clazz");
pub(super) static NAME: KnownField<Reference> = KnownField::new(MEMBER_NAME, "name");
pub(super) static TYPE: KnownField<Reference> = KnownField::new(MEMBER_NAME, "type");
static FLAGS: KnownField<i32> = KnownField::new(MEMBER_NAME, "flags");
/// A [`Field`] if the flags have [`IS_FIELD`], else a [`Method`]. Null until it is resolved.
pub(super) static TARGET: KnownField<i64> = KnownField::new(MEMBER_NAME, "pirn target");

const RESOLVED_NAME: &str = "java/lang/invoke/ResolvedMethodName";
static RESOLVED_HOLDER: KnownField<Reference> = KnownField::new(RESOLVED_NAME, "vmholder");
static RESOLVED_METHOD: KnownField<i64> = KnownField::new(RESOLVED_NAME, "pirn method");

// The flags above the modifiers, from `MethodHandleNatives.Constants`.
const IS_METHOD: i32 = 0x1_0000;
const IS_CONSTRUCTOR: i32 = 0x2_0000;
const IS_FIELD: i32 = 0x4_0000;
const CALLER_SENSITIVE: i32 = 0x10_0000;
const TRUSTED_FINAL: i32 = 0x20_0000;
const HIDDEN_MEMBER: i32 = 0x40_0000;
const USE_SHIFT: u32 = 24;

/// What a handle does with its member: a reference kind (JVMS 5.4.3.5).
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    GetField = 1,
    GetStatic,
    PutField,
    PutStatic,
    InvokeVirtual,
    InvokeStatic,
    InvokeSpecial,
    NewInvokeSpecial,
    InvokeInterface,
}

impl Use {
    pub(super) fn numbered(number: u8) -> Option<Self> {
        use Use::*;
        let all = [
            GetField,
            GetStatic,
            PutField,
            PutStatic,
            InvokeVirtual,
            InvokeStatic,
            InvokeSpecial,
            NewInvokeSpecial,
            InvokeInterface,
        ];
        all.get(usize::from(number).checked_sub(1)?).copied()
    }

    pub(super) fn of_member(member: Ref) -> Option<Self> {
        Self::numbered((FLAGS.get(member) >> USE_SHIFT) as u8 & 0xf)
    }

    pub(super) fn is_of_field(self) -> bool {
        self as u8 <= Self::PutStatic as u8
    }

    fn flags(self) -> i32 {
        (self as i32) << USE_SHIFT
    }
}

/// What a `MemberName` has been resolved to.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Field(&'static Field),
    Method(&'static Method),
}

pub(super) fn target_of(member: Ref) -> Option<Target> {
    // SAFETY: the flags say which of the two was stored.
    unsafe {
        match FLAGS.get(member) & IS_FIELD {
            0 => TARGET.pointer(member).map(Target::Method),
            _ => TARGET.pointer(member).map(Target::Field),
        }
    }
}

/// The method of a `MemberName` that the JDK has resolved to one.
#[inline(always)]
pub(super) fn linked_method(member: impl Object) -> &'static Method {
    debug_assert!(FLAGS.get(member) & IS_FIELD == 0);
    // SAFETY: the JDK links calls only to methods.
    unsafe { TARGET.pointer(member) }.expect("the member has been resolved")
}

fn linked_field(thread: &JavaThread, member: Ref) -> Result<&'static Field> {
    match target_of(member) {
        Some(Target::Field(field)) => Ok(field),
        _ => Err(thread.throw(Exception::Internal, "the MemberName is no resolved field")),
    }
}

/// Makes `member` a getter or a setter of `field`.
pub(super) fn set_field(thread: &JavaThread, member: Ref, field: &'static Field, is_setter: bool) {
    let usage = match (is_setter, field.is_static()) {
        (false, false) => Use::GetField,
        (false, true) => Use::GetStatic,
        (true, false) => Use::PutField,
        (true, true) => Use::PutStatic,
    };
    let trust = if is_trusted_final(field) {
        TRUSTED_FINAL
    } else {
        0
    };
    FLAGS.set(
        member,
        i32::from(field.flags.bits()) | IS_FIELD | trust | usage.flags(),
    );
    CLASS.set(thread, member, Some(field.holder().mirror()));
    TARGET.set_pointer(member, field);
}

/// Makes `member` a call of `method`, which the JDK will take to be declared in `class`.
pub(super) fn set_method(
    thread: &JavaThread,
    member: Ref,
    class: &'static Class,
    method: &'static Method,
    usage: Use,
) {
    FLAGS.set(member, member_flags(method) | usage.flags());
    CLASS.set(thread, member, Some(class.mirror()));
    TARGET.set_pointer(member, method);
}

/// Makes `member` the plainest call of `method` that still heeds overriding.
pub(super) fn set_plain_call(thread: &JavaThread, member: Ref, method: &'static Method) {
    let (method, usage) = match method {
        _ if method.is_static() => (method, Use::InvokeStatic),
        _ if method.is_bound() => (method, Use::InvokeSpecial),
        _ if !method.holder().is_interface() => (method, Use::InvokeVirtual),
        // An interface that declares `toString` only restates `Object`'s.
        _ => match OBJECT.get().declared_method(method.name, method.descriptor) {
            Some(restated) if restated.flags.contains(Flags::PUBLIC) => {
                (restated, Use::InvokeVirtual)
            }
            _ => (method, Use::InvokeInterface),
        },
    };
    set_method(thread, member, method.holder(), method, usage);
}

/// A `MemberName`'s flags for `method`, without a reference kind.
pub(crate) fn member_flags(method: &'static Method) -> i32 {
    let marked = |mark, flag| if method.has_mark(mark) { flag } else { 0 };
    i32::from(method.flags.bits())
        | if method.is_constructor() {
            IS_CONSTRUCTOR
        } else {
            IS_METHOD
        }
        | marked(Mark::CallerSensitive, CALLER_SENSITIVE)
        | marked(Mark::Hidden, HIDDEN_MEMBER)
}

/// A new `ResolvedMethodName`.
pub(crate) fn resolved_method_name(thread: &JavaThread, method: &'static Method) -> Result<Ref> {
    let name = thread.new_instance(RESOLVED_METHOD.field().holder())?;
    RESOLVED_HOLDER.set(thread, name, Some(method.holder().mirror()));
    RESOLVED_METHOD.set_pointer(name, method);
    Ok(name)
}

/// The reverse of [`resolved_method_name`].
pub(crate) fn method_of_resolved(name: Ref) -> &'static Method {
    // SAFETY: `resolved_method_name` stores a method.
    unsafe { RESOLVED_METHOD.pointer(name) }.expect("only the VM makes these")
}

/// Resolves `member` to what a `Field`, a `Method` or a `Constructor` stands for.
fn init(thread: &JavaThread, member: Ref, reflected: Ref) {
    if reflected.class().name == "java/lang/reflect/Field" {
        return set_field(thread, member, field_of(reflected), false);
    }
    let method = method_of(reflected);
    // The JDK sees that such a member is still blank, and fills it in by itself.
    if !is_polymorphic(method) {
        set_plain_call(thread, member, method);
    }
}

/// Fills in whichever of its class, name and type a resolved member lacks.
fn expand(thread: &JavaThread, member: Ref) -> Result {
    let (class, name, descriptor) = match target_of(member) {
        Some(Target::Field(field)) => (field.holder(), field.name, field.descriptor),
        Some(Target::Method(method)) => (method.holder(), method.name, method.descriptor),
        None => return Err(thread.throw(Exception::Internal, "nothing to expand")),
    };
    if CLASS.get_raw(member).is_none() {
        CLASS.set(thread, member, Some(class.mirror()));
    }
    // The JDK turns a descriptor into a type when it needs one.
    for (field, text) in [(&NAME, name), (&TYPE, descriptor)] {
        if field.get_raw(member).is_none() {
            field.set(thread, member, Some(string::intern_name(thread, text)?));
        }
    }
    Ok(())
}

fn field_holder(thread: &JavaThread, member: Ref) -> Result<&'static Class> {
    Ok(linked_field(thread, member)?.holder())
}

fn field_offset(thread: &JavaThread, member: Ref) -> Result<i64> {
    Ok(linked_field(thread, member)?.offset() as i64)
}

/// For the JDK's assertions: a field's offset and class, or a method's index and the member itself.
/// The index is negative if the receiver selects nothing.
fn describe(thread: &JavaThread, member: Ref) -> Result<Ref> {
    let selects = matches!(
        Use::of_member(member),
        Some(Use::InvokeVirtual | Use::InvokeInterface)
    );
    let (index, target) = match target_of(member) {
        Some(Target::Field(field)) => (field.offset() as i64, field.holder().mirror()),
        Some(Target::Method(method)) if selects => (method.index.into(), member),
        _ => (-1, member),
    };
    thread.new_array_of(
        OBJECT.get(),
        [boxed(thread, Kind::Long, index.into())?, Some(target)],
        Ok,
    )
}
