//! From a class, a name and a type to the member that a handle will use (JVMS 5.4.3.5).

use super::choose::{chooser_for, is_polymorphic};
use super::member_name::{
    CLASS, NAME, TYPE, Target, Use, set_field, set_method, set_plain_call, target_of,
};
use crate::class::OBJECT;
use crate::natives::{Binding, native};
use crate::object::Array;
use crate::prelude::*;

pub(super) const NATIVES: &[Binding] = &[native!("resolve", resolve)];

const METHOD_TYPE: &str = "java/lang/invoke/MethodType";
static RETURN_TYPE: KnownField<Reference> = KnownField::new(METHOD_TYPE, "rtype");
static PARAMETER_TYPES: KnownField<Reference> = KnownField::new(METHOD_TYPE, "ptypes");

/// The lookup mode of `MethodHandles.publicLookup`.
const UNCONDITIONAL: i32 = 0x20;

/// A member, as a constant or a lookup names it.
#[derive(Clone, Copy)]
pub(super) struct Symbol<'a> {
    pub(super) usage: Use,
    pub(super) class: &'static Class,
    pub(super) name: Name<'a>,
    pub(super) descriptor: Name<'a>,
}

impl Symbol<'_> {
    /// Finds the member, or throws what the instruction that uses it would throw in `caller`.
    /// Whether a field may be used so is left to the JDK.
    pub(super) fn link(
        self,
        thread: &JavaThread,
        caller: Option<&'static Class>,
    ) -> Result<Target> {
        let Self {
            usage,
            class,
            name,
            descriptor,
        } = self;
        let refuse =
            |message: String| Err(thread.throw(Exception::IncompatibleClassChange, message));
        class.link(thread)?;
        match usage {
            _ if usage.is_of_field() => {
                return class
                    .link_field(thread, None, name, descriptor)
                    .map(Target::Field);
            }
            Use::InvokeVirtual if class.is_interface() => {
                return refuse(format!("Found interface {class}, but class was expected"));
            }
            Use::InvokeInterface if !class.is_interface() => {
                return refuse(format!("Found class {class}, but interface was expected"));
            }
            _ => {}
        }
        let method = class.link_method(thread, caller, name, descriptor)?;
        if method.is_static() != (usage == Use::InvokeStatic) {
            let expectation = match usage {
                Use::InvokeStatic => "Expected static",
                Use::InvokeVirtual => "Expecting non-static",
                _ => "Expected instance not static",
            };
            return refuse(format!("{expectation} method '{method}'"));
        }
        if usage != Use::InvokeSpecial || method.is_constructor() {
            return Ok(Target::Method(method));
        }
        let caller = caller.unwrap_or(class);
        if class.is_interface() && caller != class && !caller.interfaces.contains(&class) {
            return refuse(format!(
                "Interface method reference: '{method}', is not in a direct superinterface of {caller}"
            ));
        }
        caller
            .select_special(thread, class, method)
            .map(Target::Method)
    }

    /// Looks for the member, and checks nothing.
    fn find_flags(self) -> Option<Flags> {
        if self.usage.is_of_field() {
            return Some(self.class.find_field(self.name, self.descriptor)?.flags);
        }
        let method = self.class.find_method(self.name, self.descriptor);
        Some(
            method
                .or_else(|| self.class.polymorphic_method(self.name))?
                .flags,
        )
    }
}

/// Resolves `member` in place. A speculative call returns null instead of throwing.
fn resolve(
    thread: &JavaThread,
    member: Ref,
    caller: Option<&'static Class>,
    mode: i32,
    is_speculative: bool,
) -> Result<Option<Ref>> {
    if let Some(Target::Method(_)) = target_of(member) {
        return Ok(Some(member));
    }
    let parts = (
        Use::of_member(member),
        CLASS.get_raw(member),
        NAME.get_raw(member),
        TYPE.get_raw(member),
    );
    let (Some(usage), Some(class), Some(name), Some(of_type)) = parts else {
        return Err(thread.throw(Exception::IllegalArgument, "nothing to resolve"));
    };
    let class = Some(Class::of_mirror(class)).filter(|class| class.element_kind.is_none());
    let (name, descriptor) = (string::to_modified_utf8(name), descriptor_of(of_type));
    let symbol = Symbol {
        usage,
        class: class.unwrap_or(OBJECT.get()),
        name: Name(&name),
        descriptor: Name(&descriptor),
    };

    // The JDK probes for each lambda form before it spins one, so a miss must be cheap.
    if is_speculative && symbol.find_flags().is_none() {
        return Ok(None);
    }
    // The public lookup belongs to no loader, and so must impose no loading constraints.
    let is_public = |flags: Flags| flags.contains(Flags::PUBLIC);
    let caller =
        caller.filter(|_| mode != UNCONDITIONAL || !symbol.find_flags().is_some_and(is_public));
    match symbol
        .link(thread, caller)
        .and_then(|target| fill_in(thread, member, symbol, target))
    {
        Err(Thrown) if is_speculative && thread.has_thrown(Exception::Linkage) => {
            thread.exception.set(0);
            Ok(None)
        }
        outcome => outcome.map(|()| Some(member)),
    }
}

fn fill_in(thread: &JavaThread, member: Ref, symbol: Symbol<'_>, target: Target) -> Result {
    match target {
        Target::Field(field) => set_field(
            thread,
            member,
            field,
            matches!(symbol.usage, Use::PutField | Use::PutStatic),
        ),
        // Those that need an appendix are linked at each call site instead.
        Target::Method(method)
            if method.name == "<clinit>"
                || is_polymorphic(method) && chooser_for(method).is_none() =>
        {
            return Err(thread.throw(Exception::NoSuchMethod, "method resolution failed"));
        }
        Target::Method(method) if symbol.usage == Use::InvokeSpecial => {
            set_method(thread, member, method.holder(), method, Use::InvokeSpecial)
        }
        // A method that a class has from an interface counts as the class's own.
        Target::Method(method)
            if symbol.usage == Use::InvokeVirtual && method.holder().is_interface() =>
        {
            set_method(thread, member, symbol.class, method, Use::InvokeVirtual)
        }
        Target::Method(method) => set_plain_call(thread, member, method),
    }
    Ok(())
}

/// The descriptor of a `MemberName`'s type: a `MethodType`, a `Class` or already a descriptor.
fn descriptor_of(of_type: Obj) -> Vec<u8> {
    let of_mirror = |mirror: Option<Obj>| {
        Class::of_mirror(mirror.expect("a type has no null in it")).descriptor()
    };
    match of_type.class() {
        class if class == string::CLASS.get() => string::to_modified_utf8(of_type),
        class if class == crate::class::CLASS.get() => of_mirror(Some(of_type)),
        _ => {
            let parameters = PARAMETER_TYPES
                .get_raw(of_type)
                .expect("a type has parameters");
            let mut descriptor = vec![b'('];
            for index in 0..parameters.length() {
                descriptor.extend(of_mirror(Obj::from_bits(parameters.get(index))));
            }
            descriptor.push(b')');
            descriptor.extend(of_mirror(RETURN_TYPE.get_raw(of_type)));
            descriptor
        }
    }
}
