//! Reflective calls, and who made a call. The JDK calls through method handles where it can, and
//! comes here only during start-up and for what those cannot express.

use pirn_classfile::parameters;

use super::boxing::{boxed, mismatch, unboxed};
use super::method_of;
use crate::natives::{Binding, native};
use crate::object::Array;
use crate::prelude::*;
use crate::trace;

pub(super) const METHOD_ACCESSOR: &[Binding] = &[native!("invoke0", invoke)];
pub(super) const CONSTRUCTOR_ACCESSOR: &[Binding] = &[native!("newInstance0", new_instance)];
pub(super) const REFLECTION: &[Binding] = &[native!("getCallerClass", caller_class)];

fn invoke(
    thread: &JavaThread,
    reflected: Ref,
    receiver: Option<Ref>,
    given: Option<Ref>,
) -> Result<Option<Ref>> {
    let method = method_of(reflected);
    method.holder().initialize(thread)?;
    let receiver = if method.is_static() {
        None
    } else {
        Some(thread.non_null(receiver)?)
    };
    if receiver.is_some_and(|receiver| !receiver.is_instance_of(method.holder())) {
        return Err(thread.throw(
            Exception::IllegalArgument,
            "object is not an instance of declaring class",
        ));
    }
    boxed(
        thread,
        method.result_kind(),
        call(thread, method, receiver, given)?,
    )
}

fn new_instance(thread: &JavaThread, reflected: Ref, given: Option<Ref>) -> Result<Ref> {
    let constructor = method_of(reflected);
    let object = thread.new_instance(constructor.holder())?;
    call(thread, constructor, Some(object), given)?;
    Ok(object)
}

/// Calls `method` on the elements of the array `given`, and wraps whatever it throws.
fn call(
    thread: &JavaThread,
    method: &'static Method,
    receiver: Option<Ref>,
    given: Option<Ref>,
) -> Result<Value> {
    if given.map_or(0, Ref::length) != parameters(method.descriptor).count() {
        return Err(thread.throw(Exception::IllegalArgument, "wrong number of arguments"));
    }
    let mut arguments = Vec::from_iter(receiver.map(Value::from));
    for (index, descriptor) in parameters(method.descriptor).enumerate() {
        let wanted = method.holder().loader.load_type(thread, descriptor)?;
        let argument = given.and_then(|given| given.element(thread, index));
        arguments.push(convert(thread, argument, wanted)?);
    }
    thread
        .call_virtual(method, &arguments)
        .map_err(|Thrown| thread.throw_wrapped(Exception::InvocationTarget))
}

fn convert(thread: &JavaThread, argument: Option<Ref>, wanted: &Class) -> Result<Value> {
    let value = match (argument, wanted.kind()) {
        (None, Kind::Reference) => Some(Value::NULL),
        (None, _) => return Err(thread.throw_plain(Exception::IllegalArgument)),
        (Some(object), Kind::Reference) => object.is_instance_of(wanted).then_some(object.into()),
        (Some(wrapper), kind) => unboxed(thread, wrapper, kind),
    };
    value.ok_or_else(|| mismatch(thread))
}

/// The class that called the method that asks.
fn caller_class(thread: &JavaThread) -> Option<&'static Class> {
    // The method that asks is skipped by its place, since it may be `Method.invoke` itself.
    let mut callers = thread
        .stack
        .activations()
        .skip(2)
        .map(|frame| frame.method());
    callers
        .find(|method| !trace::is_plumbing(method))
        .map(Method::holder)
}
