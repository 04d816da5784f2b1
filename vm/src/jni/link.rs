//! Which C function a native method runs: the one that was registered, or that has its name.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::{mem, ptr, slice};

use jni_sys::{JNINativeMethod, jint};
use libloading::Library;

use super::entry::{Done, Parameter, Text};
use super::native::{Function, Prepared};
use crate::prelude::*;
use crate::{boot, jvmti, natives};

static FIND_NATIVE: KnownMethod = KnownMethod::new(
    "java/lang/ClassLoader",
    "findNative",
    "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J",
);

static LIBJAVA: OnceLock<Library> = OnceLock::new();

/// Loads the library that loads all the others.
pub(crate) fn load_libjava() {
    // SAFETY: the library is the JDK's.
    let library = unsafe { Library::new(boot::jdk().home.join("lib/libjava.so")) };
    LIBJAVA.get_or_init(|| library.unwrap_or_else(|error| boot::fail(error)));
}

#[inline]
pub(super) fn function_of(
    thread: &JavaThread,
    method: &'static Method,
) -> Result<&'static Prepared> {
    // SAFETY: this module stores nothing else there.
    let known = unsafe {
        method
            .native_function
            .load(Acquire)
            .cast::<Prepared>()
            .as_ref()
    };
    known.map_or_else(|| link(thread, method), Ok)
}

#[cold]
fn link(thread: &JavaThread, method: &'static Method) -> Result<&'static Prepared> {
    let Some(function) = thread.scope(|| find(thread, method))? else {
        return Err(thread.throw(Exception::UnsatisfiedLink, format_args!("'{method}'")));
    };
    let prepared = Prepared::of(function, method);
    // A function that was registered meanwhile stays.
    _ = method.native_function.compare_exchange(
        ptr::null_mut(),
        address_of(prepared),
        AcqRel,
        Acquire,
    );
    Ok(prepared)
}

fn address_of(prepared: &'static Prepared) -> *mut () {
    ptr::from_ref(prepared).cast_mut().cast()
}

fn find(thread: &JavaThread, method: &'static Method) -> Result<Option<Function>> {
    let (class, symbols) = (method.holder(), symbols_of(method));
    if let Some(libjava) = LIBJAVA.get().filter(|_| class.loader.is_boot()) {
        // SAFETY: such a symbol is a function, and the library stays loaded.
        let found = symbols
            .iter()
            .find_map(|symbol| unsafe { libjava.get::<Function>(symbol.as_bytes()) }.ok());
        if let Some(function) = found {
            return Ok(Some(*function));
        }
    }
    for symbol in &symbols {
        let (symbol, name) = (
            string::new(thread, symbol)?,
            string::from_name(thread, method.name)?,
        );
        let arguments = [
            class.loader.object().into(),
            class.into(),
            symbol.into(),
            name.into(),
        ];
        let address = FIND_NATIVE.call(thread, &arguments)?.long() as usize;
        if address != 0 {
            // SAFETY: such a symbol is a function, and its library lasts as long as the method's loader.
            return Ok(Some(unsafe {
                mem::transmute::<*const (), Function>(ptr::with_exposed_provenance(address))
            }));
        }
    }
    Ok(symbols.iter().find_map(|symbol| jvmti::find_native(symbol)))
}

/// The short name, then the long one.
fn symbols_of(method: &Method) -> Vec<String> {
    let (Some(class), Some(name)) = (mangle(method.holder().name), mangle(method.name)) else {
        return Vec::new();
    };
    let short = format!("Java_{class}_{name}");
    let parameters: Vec<u8> = pirn_classfile::parameters(method.descriptor)
        .flat_map(|parameter| parameter.0)
        .copied()
        .collect();
    let long = mangle(Name(&parameters)).map(|parameters| format!("{short}__{parameters}"));
    [short].into_iter().chain(long).collect()
}

/// `None` if a part of the name begins with a digit that would read as an escape.
fn mangle(name: Name<'_>) -> Option<String> {
    if name
        .split(|&byte| byte == b'/')
        .any(|part| matches!(part, [b'0'..=b'3', ..]))
    {
        return None;
    }
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte).into(),
        Ok(b'/') => "_".into(),
        Ok(b'_') => "_1".into(),
        Ok(b';') => "_2".into(),
        Ok(b'[') => "_3".into(),
        _ => format!("_0{unit:04x}"),
    };
    Some(name.utf16().map(escape).collect())
}

pub(super) fn register(
    thread: &JavaThread,
    class: &'static Class,
    rows: *const JNINativeMethod,
    count: jint,
) -> Result<Done> {
    let rows = if count > 0 {
        // SAFETY: JNI's contract.
        unsafe { slice::from_raw_parts(rows, count as usize) }
    } else {
        &[]
    };
    for row in rows {
        // SAFETY: JNI's contract.
        let (name, descriptor) = thread.non_null(unsafe {
            Text::from_c(thread, row.name).zip(Text::from_c(thread, row.signature))
        })?;
        let method = class
            .lineage()
            .find_map(|class| class.declared_method(name, descriptor));
        let Some(method) = method.filter(|method| method.is_native()) else {
            let fault = if method.is_some() {
                "is not declared as native"
            } else {
                "name or signature does not match"
            };
            let wanted = if pirn_classfile::is_method_descriptor(descriptor) {
                Method::describe(format_args!("{class}."), name, descriptor)
            } else {
                format!("{class}.{name}{descriptor}")
            };
            return Err(thread.throw(
                Exception::NoSuchMethod,
                format_args!("Method '{wanted}' {fault}"),
            ));
        };
        let own = natives::find(method);
        if own.full.or(own.leaf).is_some() {
            let message = format_args!("pirn-java implements '{method}', which cannot be rebound");
            return Err(thread.throw(Exception::UnsupportedOperation, message));
        }
        // SAFETY: JNI's contract. A null function unbinds the method.
        let function = unsafe { mem::transmute::<*mut _, Option<Function>>(row.fnPtr) };
        let prepared = function.map(|function| Prepared::of(function, method));
        method
            .native_function
            .store(prepared.map_or(ptr::null_mut(), address_of), Release);
    }
    Ok(Done)
}

pub(super) fn unregister(_: &JavaThread, class: &'static Class) -> Done {
    class
        .methods
        .iter()
        .for_each(|method| method.native_function.store(ptr::null_mut(), Release));
    Done
}
