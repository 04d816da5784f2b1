//! Call sites and constants that the JDK's Java code resolves (JVMS 5.4.3.5 and 5.4.3.6). Nothing
//! is cached here: the run-time constant pool keeps each result.

use pirn_classfile::{Constant, parameters, return_type};

use super::choose::chooser_for;
use super::member_name::{Use, linked_method};
use super::resolve::Symbol;
use super::{Adapter, NATIVES_CLASS};
use crate::class::{OBJECT, access};
use crate::natives::reflect::{boxed, mirrors, unboxed};
use crate::object::Array;
use crate::prelude::*;

static FIND_TYPE: KnownMethod = KnownMethod::new(
    NATIVES_CLASS,
    "findMethodHandleType",
    "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;",
);
static LINK_HANDLE: KnownMethod = KnownMethod::new(
    NATIVES_CLASS,
    "linkMethodHandleConstant",
    "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;",
);
static LINK_METHOD: KnownMethod = KnownMethod::new(
    NATIVES_CLASS,
    "linkMethod",
    "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;",
);
static LINK_CALL_SITE: KnownMethod = KnownMethod::new(
    NATIVES_CLASS,
    "linkCallSite",
    "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;",
);
static LINK_CONSTANT: KnownMethod = KnownMethod::new(
    NATIVES_CLASS,
    "linkDynamicConstant",
    "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;",
);

/// The `MethodType` that `descriptor` means in `class`.
pub(crate) fn method_type(
    thread: &JavaThread,
    class: &'static Class,
    descriptor: Name<'_>,
) -> Result<Ref> {
    let resolve = |descriptor| resolve_type(thread, class, descriptor);
    let taken: Vec<_> = parameters(descriptor).map(resolve).collect::<Result<_>>()?;
    let returned = resolve(return_type(descriptor))?;
    let made = FIND_TYPE.call(thread, &[returned.into(), mirrors(thread, &taken)?.into()])?;
    thread.non_null(made.reference())
}

fn resolve_type(
    thread: &JavaThread,
    class: &'static Class,
    descriptor: Name<'_>,
) -> Result<&'static Class> {
    let named = class.loader.load_type(thread, descriptor)?;
    access::check_class(thread, class, named)?;
    Ok(named)
}

/// A `MethodType` for a method's descriptor, and a `Class` for a field's.
fn type_object(thread: &JavaThread, class: &'static Class, descriptor: Name<'_>) -> Result<Value> {
    match descriptor[0] {
        b'(' => method_type(thread, class, descriptor).map(Value::from),
        _ => resolve_type(thread, class, descriptor).map(Value::from),
    }
}

/// The value of the `CONSTANT_MethodHandle` at `index`.
pub(crate) fn method_handle_constant(
    thread: &JavaThread,
    class: &'static Class,
    index: u16,
) -> Result<Ref> {
    let Constant::MethodHandle { kind, reference } = class.pool().get(index) else {
        unreachable!("the caller has seen its tag");
    };
    let (member, usage) = (
        class.pool().member(reference),
        Use::numbered(kind).expect("the format has been checked"),
    );
    let named = class.resolve_class(thread, member.class)?;
    let symbol = Symbol {
        usage,
        class: named,
        name: member.name,
        descriptor: member.descriptor,
    };
    if !usage.is_of_field() && named.is_interface() != member.is_interface {
        let tag = |is_interface| {
            if is_interface {
                "CONSTANT_InterfaceMethodRef"
            } else {
                "CONSTANT_MethodRef"
            }
        };
        let message = format_args!(
            "Inconsistent constant pool data in classfile for class {named}. Method '{}' at index {index} is {} and should be {}",
            Method::describe("", member.name, member.descriptor),
            tag(member.is_interface),
            tag(named.is_interface()),
        );
        return Err(thread.throw(Exception::IncompatibleClassChange, message));
    }
    // A fault in the member comes before one in its type, and is reported as an instruction's is.
    symbol.link(thread, Some(class))?;
    let of_type = type_object(thread, class, member.descriptor)?;
    let name = string::intern_name(thread, member.name)?;
    let handle = LINK_HANDLE.call(
        thread,
        &[
            class.into(),
            Value::Int(kind.into()),
            named.into(),
            name.into(),
            of_type,
        ],
    )?;
    thread.non_null(handle.reference())
}

/// Links a call in `caller` of the signature-polymorphic `method`.
pub(crate) fn link_polymorphic(
    thread: &JavaThread,
    caller: &'static Class,
    method: &'static Method,
    descriptor: Name<'static>,
) -> Result<Adapter> {
    if let Some(chooser) = chooser_for(method) {
        return Ok(Adapter::Choose(chooser));
    }
    let arguments = [
        caller.into(),
        Value::Int(Use::InvokeVirtual as i32),
        method.holder().into(),
        string::from_name(thread, method.name)?.into(),
        method_type(thread, caller, descriptor)?.into(),
    ];
    ask_for_adapter(thread, caller, &LINK_METHOD, arguments)
}

/// Links an `invokedynamic` whose constant is at `index`.
pub(crate) fn link_call_site(
    thread: &JavaThread,
    class: &'static Class,
    index: u16,
) -> Result<Adapter> {
    bootstrap(thread, class, index, |arguments| {
        ask_for_adapter(thread, class, &LINK_CALL_SITE, arguments)
    })
}

/// The value of the `CONSTANT_Dynamic` at `index`, unboxed if its type is primitive.
pub(crate) fn dynamic_constant(
    thread: &JavaThread,
    class: &'static Class,
    index: u16,
) -> Result<Value> {
    let value = bootstrap(thread, class, index, |arguments| {
        LINK_CONSTANT.call(thread, &arguments)
    })?;
    Ok(match kind_of_constant(class, index) {
        Kind::Reference => value,
        kind => value
            .reference()
            .and_then(|wrapper| unboxed(thread, wrapper, kind))
            .expect("the JDK has converted it"),
    })
}

/// Calls a `linker` that returns a `MemberName`, and leaves the appendix in its last argument.
fn ask_for_adapter(
    thread: &JavaThread,
    caller: &Class,
    linker: &KnownMethod,
    arguments: [Value; 5],
) -> Result<Adapter> {
    let appendix = thread.new_array(OBJECT.get().array_class(), 1)?;
    let member = linker.call(thread, &[&arguments[..], &[appendix.into()]].concat())?;
    let method = linked_method(thread.non_null(member.reference())?);
    method.holder().initialize(thread)?;
    caller.owner.need(method.holder().owner);
    Ok(Adapter::Call {
        method,
        appendix: appendix.element(thread, 0).map(|it| caller.owner.keep(it)),
    })
}

/// Gives `link` the caller, the bootstrap method, the name, the type and the static arguments of
/// the dynamic constant or call site at `index`. Only errors come out.
fn bootstrap<T>(
    thread: &JavaThread,
    class: &'static Class,
    index: u16,
    link: impl FnOnce([Value; 5]) -> Result<T>,
) -> Result<T> {
    let file = class.file().expect("it has a pool");
    let (Constant::Dynamic {
        bootstrap,
        name_and_type,
    }
    | Constant::InvokeDynamic {
        bootstrap,
        name_and_type,
    }) = file.pool.get(index)
    else {
        unreachable!("the caller has seen its tag");
    };
    let (name, descriptor) = file.pool.name_and_type(name_and_type);
    let (method, arguments) = file.bootstrap_method(bootstrap);
    let attempt = || {
        link([
            class.into(),
            class.resolve_constant(thread, method)?,
            string::from_name(thread, name)?.into(),
            type_object(thread, class, descriptor)?,
            static_arguments(thread, class, &arguments)?,
        ])
    };
    attempt().map_err(|thrown| {
        if thread.has_thrown(Exception::Error) {
            thrown
        } else {
            thread.throw_wrapped(Exception::BootstrapMethod)
        }
    })
}

/// Null for none, the argument itself if it cannot be mistaken, and else an `Object[]`. The JDK
/// also takes an `int[]`, and only then would call `copyOutBootstrapArguments`.
fn static_arguments(thread: &JavaThread, class: &'static Class, indexes: &[u16]) -> Result<Value> {
    if indexes.is_empty() {
        return Ok(Value::NULL);
    }
    let all = thread.new_array_of(OBJECT.get(), indexes, |&index| {
        boxed(
            thread,
            kind_of_constant(class, index),
            class.resolve_constant(thread, index)?,
        )
    })?;
    let only = all
        .element(thread, 0)
        .filter(|first| indexes.len() == 1 && first.class().element_kind.is_none());
    Ok(only.unwrap_or(all).into())
}

fn kind_of_constant(class: &Class, index: u16) -> Kind {
    match class.pool().get(index) {
        Constant::Integer(_) => Kind::Int,
        Constant::Long(_) => Kind::Long,
        Constant::Float(_) => Kind::Float,
        Constant::Double(_) => Kind::Double,
        Constant::Dynamic { name_and_type, .. } => {
            Kind::of(class.pool().name_and_type(name_and_type).1)
        }
        _ => Kind::Reference,
    }
}
