//! `invokeBasic` and the `linkTo` methods, which jump to a method that an argument names.
//! Only `java.lang.invoke` can call them, and it has checked the types.

use super::member_name::{TARGET, linked_method};
use crate::prelude::*;
use crate::thread::Slot;

static FORM: KnownField<Reference> = KnownField::new("java/lang/invoke/MethodHandle", "form");
static ENTRY: KnownField<Reference> = KnownField::new("java/lang/invoke/LambdaForm", "vmentry");

/// How a signature-polymorphic method picks the method to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Chooser {
    /// The lambda form of the handle that comes first.
    Form,
    /// The method of the `MemberName` that comes last.
    Static,
    /// The same, and the receiver must not be null.
    Special,
    /// What the receiver's class selects for that method.
    Selected,
    Native,
}

/// The chooser that does the work of a signature-polymorphic method, if one does.
pub(super) fn chooser_for(method: &Method) -> Option<Chooser> {
    Some(match method.name.0 {
        b"invokeBasic" => Chooser::Form,
        b"linkToStatic" => Chooser::Static,
        b"linkToSpecial" => Chooser::Special,
        b"linkToVirtual" | b"linkToInterface" => Chooser::Selected,
        b"linkToNative" => Chooser::Native,
        _ => return None,
    })
}

/// Whether `method` takes any descriptor (JVMS 2.9.3).
#[inline(always)]
pub(super) fn is_polymorphic(method: &'static Method) -> bool {
    method.flags.contains(Flags::NATIVE | Flags::VARARGS)
        && method.holder().polymorphic_method(method.name) == Some(method)
}

/// Why [`Chooser::choose_quickly`] has no answer.
pub(crate) enum Hindrance {
    Null,
    Unselected(&'static Class, &'static Method),
    Native,
}

impl Chooser {
    /// The fields that lead from the handle or the `MemberName` to the address of its method.
    pub(crate) fn path(self) -> Vec<&'static Field> {
        let to_member = (self == Self::Form).then(|| [FORM.field(), ENTRY.field()]);
        to_member
            .into_iter()
            .flatten()
            .chain([TARGET.field()])
            .collect()
    }

    /// The method that the handle or the `MemberName` names, unless that has a chooser too.
    pub(crate) fn named_by(self, namer: Obj) -> Result<&'static Method, Self> {
        let member = match self {
            Self::Form => FORM.get_raw(namer).and_then(|form| ENTRY.get_raw(form)),
            _ => Some(namer),
        };
        let method = linked_method(member.expect("a handle's form has been prepared"));
        // There are direct handles for these very methods, such as `Invokers.basicInvoker`.
        is_polymorphic(method)
            .then(|| chooser_for(method))
            .flatten()
            .map_or(Ok(method), Err)
    }

    /// # Safety
    ///
    /// `arguments` are those of a call that was linked to this chooser.
    #[inline]
    pub(crate) unsafe fn choose_quickly(
        mut self,
        mut arguments: &[Slot],
    ) -> Result<&'static Method, Hindrance> {
        let object = |slot: Option<&Slot>| {
            slot.copied()
                .and_then(Obj::from_bits)
                .ok_or(Hindrance::Null)
        };
        loop {
            let namer = match self {
                Self::Native => return Err(Hindrance::Native),
                Self::Form => object(arguments.first())?,
                Self::Static => object(arguments.last())?,
                Self::Special | Self::Selected => {
                    object(arguments.first()).and(object(arguments.last()))?
                }
            };
            match self.named_by(namer) {
                Ok(method) if self == Self::Selected => {
                    let class = object(arguments.first())?.class();
                    return class
                        .selected(method)
                        .ok_or(Hindrance::Unselected(class, method));
                }
                Ok(method) => return Ok(method),
                Err(next) => (self, arguments) = (next, &arguments[..arguments.len() - 1]),
            }
        }
    }

    /// Picks the method to run. It makes no handles, and allocates only when it throws.
    ///
    /// # Safety
    ///
    /// As for [`choose_quickly`](Self::choose_quickly).
    #[inline(never)]
    pub(crate) unsafe fn choose(
        self,
        thread: &JavaThread,
        arguments: &[Slot],
    ) -> Result<&'static Method> {
        // SAFETY: the caller's promise.
        unsafe { self.choose_quickly(arguments) }.or_else(|hindrance| match hindrance {
            Hindrance::Null => thread.non_null(None),
            Hindrance::Unselected(class, method) => class.select(thread, method),
            Hindrance::Native => Err(thread.throw(
                Exception::UnsupportedOperation,
                "pirn-java does not implement java.lang.foreign.Linker's downcalls",
            )),
        })
    }
}
