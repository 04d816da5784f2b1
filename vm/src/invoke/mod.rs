//! Method handles and `invokedynamic`. The JDK's `java.lang.invoke` turns each handle into ordinary
//! static methods, its lambda forms, so the VM has three jobs.
//!
//! | Module | Job |
//! |---|---|
//! | `link` | asks the JDK what a call site or a constant means |
//! | `member_name`, `resolve` | tell the JDK which field or method a `MemberName` means |
//! | `choose` | jumps from a handle to its lambda form, and from there to a `MemberName`'s method |

mod choose;
mod link;
mod member_name;
mod resolve;

pub(crate) use choose::Chooser;
pub(crate) use link::{
    dynamic_constant, link_call_site, link_polymorphic, method_handle_constant, method_type,
};
pub(crate) use member_name::{member_flags, method_of_resolved, resolved_method_name};

use std::sync::atomic::{Ordering, fence};

use crate::natives::{Binding, Bindings, Unused, leaf, native};
use crate::prelude::*;

const NATIVES_CLASS: &str = "java/lang/invoke/MethodHandleNatives";

/// How to run an `invokedynamic`, or a call of a signature-polymorphic method.
pub(crate) enum Adapter {
    /// Call this static method on the arguments, followed by the appendix.
    Call {
        method: &'static Method,
        appendix: Option<Kept>,
    },
    /// Call the method that this picks on the same arguments. It may ignore the last of them.
    Choose(Chooser),
}

/// The native declarations of signature-polymorphic methods, which only reflection and JNI reach.
macro_rules! unreflectable {
    ($message:expr, $($result:ty => $($name:literal)*;)*) => {
        &[$($(native!($name, |thread: &JavaThread, _: Unused, _: Unused| -> Result<$result> {
            Err(thread.throw(Exception::UnsupportedOperation, $message($name)))
        }),)*)*]
    };
}

const METHOD_HANDLE: &[Binding] = unreflectable! {
    |name| format!("MethodHandle.{name} cannot be invoked reflectively"),
    Obj => "invoke" "invokeExact";
};

const VAR_HANDLE: &[Binding] = unreflectable! {
    |_| "VarHandle access mode methods cannot be invoked reflectively",
    () => "set" "setVolatile" "setOpaque" "setRelease";
    bool => "compareAndSet" "weakCompareAndSet" "weakCompareAndSetPlain"
        "weakCompareAndSetAcquire" "weakCompareAndSetRelease";
    Obj => "get" "getVolatile" "getOpaque" "getAcquire"
        "compareAndExchange" "compareAndExchangeAcquire" "compareAndExchangeRelease"
        "getAndSet" "getAndSetAcquire" "getAndSetRelease"
        "getAndAdd" "getAndAddAcquire" "getAndAddRelease"
        "getAndBitwiseOr" "getAndBitwiseOrAcquire" "getAndBitwiseOrRelease"
        "getAndBitwiseAnd" "getAndBitwiseAndAcquire" "getAndBitwiseAndRelease"
        "getAndBitwiseXor" "getAndBitwiseXorAcquire" "getAndBitwiseXorRelease";
};

pub(crate) const NATIVES: &[Bindings] = &[
    (NATIVES_CLASS, member_name::NATIVES),
    (NATIVES_CLASS, resolve::NATIVES),
    (
        NATIVES_CLASS,
        &[
            native!("setCallSiteTargetNormal", set_target),
            native!("setCallSiteTargetVolatile", set_target_volatile),
            // The JDK compares its constants with those that this lists, and the list may be empty.
            leaf!("getNamedCon", |_: &JavaThread, _: i32, _: Unused| 0),
        ],
    ),
    ("java/lang/invoke/MethodHandle", METHOD_HANDLE),
    ("java/lang/invoke/VarHandle", VAR_HANDLE),
];

/// Tells the JDK that method handles work. Reflection calls through them from then on, so its stack
/// traces and messages do not depend on whether the program has linked a lambda yet.
pub(crate) fn announce(thread: &JavaThread) -> Result {
    KnownClass::new(NATIVES_CLASS).get().initialize(thread)
}

fn set_target(thread: &JavaThread, site: Obj, target: Option<Obj>) {
    static TARGET: KnownField<Reference> = KnownField::new("java/lang/invoke/CallSite", "target");
    TARGET.set(thread, site, target);
}

fn set_target_volatile(thread: &JavaThread, site: Obj, target: Option<Obj>) {
    set_target(thread, site, target);
    fence(Ordering::SeqCst);
}
