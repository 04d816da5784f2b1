//! The JDK's code in which threads do not change over.
//!
//! It loads, links and keeps caches. Its steps would swamp the program's own, and would depend on
//! what has been loaded or collected, which a debugger changes.

use crate::prelude::*;

/// Classes, and with a last `/` or `$` all whose names begin so.
const CLASSES: &[&str] = &[
    "java/lang/Class",
    "java/lang/ClassLoader",
    "java/lang/ClassValue",
    "java/lang/Module",
    "java/lang/Shutdown",
    "java/lang/Thread$",
    "java/lang/ThreadGroup",
    "java/lang/ThreadLocal",
    "java/lang/Throwable",
    "java/lang/invoke/DirectMethodHandle",
    "java/lang/invoke/InvokerBytecodeGenerator",
    "java/lang/invoke/Invokers",
    "java/lang/invoke/LambdaForm",
    "java/lang/invoke/MemberName",
    "java/lang/invoke/MethodHandle",
    "java/lang/invoke/MethodHandleNatives",
    "java/lang/invoke/MethodHandles",
    "java/lang/invoke/MethodHandles$",
    "java/lang/invoke/MethodType",
    "java/lang/invoke/VarForm",
    "java/lang/ref/",
    "java/nio/charset/",
    "java/security/Security",
    "java/util/Locale",
    "java/util/ResourceBundle",
    "java/util/ServiceLoader",
    "java/util/ServiceLoader$",
    "java/util/logging/LogManager",
    "jdk/internal/loader/",
    "jdk/internal/module/",
    "jdk/internal/reflect/ReflectionFactory",
    "jdk/internal/vm/SharedThreadContainer",
    "jdk/internal/vm/ThreadContainers",
    "jdk/internal/vm/ThreadContainers$",
    "sun/util/",
];

/// Its own monitor is a step, and makes all that it calls one action.
const PRINT_STREAM: &str = "java/io/PrintStream";

/// Whether the class is the user's, or a library's: neither the JDK's, nor made for a lambda.
pub(super) fn is_application(class: &Class) -> bool {
    !class.is_trusted && !class.is_hidden
}

pub(super) fn is_machinery(method: &Method) -> bool {
    let class = method.holder();
    let names_it = |name: &&str| match name.ends_with(['/', '$']) {
        true => class.name.starts_with(name.as_bytes()),
        false => class.name == *name,
    };
    class.is_trusted
        && (method.name == "<clinit>"
            || (class.name == "java/lang/Thread"
                && (method.is_constructor() || method.name == "exit"))
            || CLASSES.iter().any(names_it))
}

/// The methods that the program's youngest frame is in a call of, youngest first.
fn library_calls(thread: &JavaThread) -> impl Iterator<Item = &'static Method> {
    let methods = thread.stack.activations().map(|frame| frame.method());
    methods.take_while(|method| !is_application(method.holder()))
}

/// Whether the thread works for the machinery, and not for the program.
pub(super) fn is_in_machinery(thread: &JavaThread) -> bool {
    library_calls(thread).any(is_machinery)
}

/// Whether the thread, which is at a step, should pass it by.
pub(super) fn is_quiet(thread: &JavaThread) -> bool {
    let mut calls = library_calls(thread).skip(1);
    calls.any(|method| method.holder().name == PRINT_STREAM || is_machinery(method))
}
