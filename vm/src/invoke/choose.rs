//! `invokeBasic` and the `linkTo` methods, which jump to a method that an argument names.
//! Only `java.lang.invoke` can call them, and it has checked the types.

use super::member_name::linked_method;
use crate::prelude::*;
use crate::thread::Slot;

static FORM: KnownField<Reference> = KnownField::new("java/lang/invoke/MethodHandle", "form");
static ENTRY: KnownField<Reference> = KnownField::new("java/lang/invoke/LambdaForm", "vmentry");

/// Picks the method to run. It makes no handles, and allocates only when it throws.
///
/// # Safety
///
/// `arguments` points to the `argument_slots` slots of a call that was linked to this chooser.
pub(crate) type Chooser = unsafe fn(
    &JavaThread,
    arguments: *const Slot,
    argument_slots: usize,
) -> Result<&'static Method>;

/// The chooser that does the work of a signature-polymorphic method, if one does.
pub(super) fn chooser_for(method: &Method) -> Option<Chooser> {
    Some(match method.name.0 {
        b"invokeBasic" => invoke_basic,
        b"linkToStatic" => link_to_static,
        b"linkToSpecial" => link_to_special,
        b"linkToVirtual" | b"linkToInterface" => link_to_selected,
        b"linkToNative" => link_to_native,
        _ => return None,
    })
}

/// Whether `method` takes any descriptor (JVMS 2.9.3).
#[inline(always)]
pub(super) fn is_polymorphic(method: &'static Method) -> bool {
    method.flags.contains(Flags::NATIVE | Flags::VARARGS)
        && method.holder().polymorphic_method(method.name) == Some(method)
}

/// # Safety
///
/// The argument in slot `index` is a reference.
#[inline(always)]
unsafe fn object_at(thread: &JavaThread, arguments: *const Slot, index: usize) -> Result<Obj> {
    // SAFETY: the caller's promise.
    thread.non_null(Obj::from_bits(unsafe { arguments.add(index).read() }))
}

unsafe fn invoke_basic(
    thread: &JavaThread,
    arguments: *const Slot,
    _: usize,
) -> Result<&'static Method> {
    // SAFETY: the receiver comes first.
    let handle = unsafe { object_at(thread, arguments, 0) }?;
    let entry = FORM.get_raw(handle).and_then(|form| ENTRY.get_raw(form));
    Ok(linked_method(
        entry.expect("a handle's form has been prepared"),
    ))
}

unsafe fn link_to_static(
    thread: &JavaThread,
    arguments: *const Slot,
    slots: usize,
) -> Result<&'static Method> {
    // SAFETY: the `MemberName` comes last.
    let method = linked_method(unsafe { object_at(thread, arguments, slots - 1) }?);
    // There are direct handles for these very methods, such as `Invokers.basicInvoker`.
    if is_polymorphic(method)
        && let Some(next) = chooser_for(method)
    {
        // SAFETY: the other arguments are those of that method.
        return unsafe { next(thread, arguments, slots - 1) };
    }
    Ok(method)
}

unsafe fn link_to_special(
    thread: &JavaThread,
    arguments: *const Slot,
    slots: usize,
) -> Result<&'static Method> {
    // SAFETY: the receiver comes first, and the rest is as for a static method.
    unsafe {
        object_at(thread, arguments, 0)?;
        link_to_static(thread, arguments, slots)
    }
}

unsafe fn link_to_selected(
    thread: &JavaThread,
    arguments: *const Slot,
    slots: usize,
) -> Result<&'static Method> {
    // SAFETY: the receiver comes first, and the `MemberName` last.
    let (receiver, member) = unsafe {
        (
            object_at(thread, arguments, 0)?,
            object_at(thread, arguments, slots - 1)?,
        )
    };
    receiver.class().select(thread, linked_method(member))
}

unsafe fn link_to_native(thread: &JavaThread, _: *const Slot, _: usize) -> Result<&'static Method> {
    Err(thread.throw(
        Exception::UnsupportedOperation,
        "pirn-java does not implement java.lang.foreign.Linker's downcalls",
    ))
}
