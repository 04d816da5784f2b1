//! Finding and defining classes for Java code, and where their assertions are enabled.

use std::slice;

use crate::boot;
use crate::class::{Definition, Hidden, Loader};
use crate::natives::{Binding, Unused, native};
use crate::object::{Array, buffer};
use crate::prelude::*;

pub(super) const CLASS: &[Binding] = &[
    native!("forName0", for_name),
    native!("desiredAssertionStatus0", checks_assertions),
];

pub(super) const CLASS_LOADER: &[Binding] = &[
    native!("defineClass0", define_for_lookup),
    native!("defineClass1", define_from_array),
    native!("defineClass2", define_from_buffer),
    native!("findBootstrapClass", find_on_boot_path),
    native!("findLoadedClass0", find_loaded),
    native!("retrieveDirectives", assertion_directives),
];

pub(super) const UNSAFE: &[Binding] = &[native!(
    "defineClass0",
    |thread: &JavaThread,
     _: Unused,
     name: Option<Ref>,
     array: Ref,
     start: i32,
     length: i32,
     loader: Option<Ref>,
     domain: Option<Ref>| {
        define_from_array(thread, loader, name, array, start, length, domain, None)
    }
)];

// The flags of `defineClass0`, from `MethodHandleNatives.Constants`.
const NESTMATE_CLASS: i32 = 1;
const HIDDEN_CLASS: i32 = 2;
const STRONG_LOADER_LINK: i32 = 4;

fn for_name(
    thread: &JavaThread,
    name: Ref,
    initialize: bool,
    loader: Option<Ref>,
    _caller: Unused,
) -> Result<&'static Class> {
    let given = string::to_modified_utf8(name);
    if given.contains(&b'/') {
        return Err(thread.throw(Exception::ClassNotFound, Name(&given)));
    }
    let name = string::to_internal_name(name);
    let class = Loader::of(loader).find(thread, Name(&name))?;
    let class = class.ok_or_else(|| thread.throw(Exception::ClassNotFound, Name(&name)))?;
    if initialize {
        class.initialize(thread)?;
    }
    Ok(class)
}

fn find_on_boot_path(thread: &JavaThread, name: Option<Ref>) -> Result<Option<&'static Class>> {
    let name = name.map(string::to_internal_name);
    name.map_or(Ok(None), |name| Loader::boot().find(thread, Name(&name)))
}

fn find_loaded(_: &JavaThread, loader: Obj, name: Option<Obj>) -> Option<&'static Class> {
    Loader::recorded(loader)?.loaded(Name(&string::to_internal_name(name?)))
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn define_for_lookup(
    thread: &JavaThread,
    _loader: Unused,
    lookup: &'static Class,
    name: Option<Ref>,
    array: Ref,
    start: i32,
    length: i32,
    domain: Option<Ref>,
    initialize: bool,
    flags: i32,
    class_data: Option<Ref>,
) -> Result<&'static Class> {
    let nest_host = (flags & NESTMATE_CLASS != 0)
        .then(|| lookup.nest_host(thread))
        .transpose()?;
    let hidden = (flags & HIDDEN_CLASS != 0).then_some(Hidden {
        nest_host,
        is_strong: flags & STRONG_LOADER_LINK != 0,
    });
    let source = boot::options().verbose_class.then(|| lookup.to_string());
    let definition = Definition {
        name: None,
        domain,
        class_data,
        source: source.as_deref(),
        is_trusted: hidden.is_some() && lookup.is_trusted,
        hidden,
    };
    let class = define(
        thread,
        lookup.loader,
        name,
        region(thread, array, start, length)?,
        definition,
    )?;
    if initialize {
        class.initialize(thread)
    } else {
        class.link(thread)
    }?;
    Ok(class)
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn define_from_array(
    thread: &JavaThread,
    loader: Option<Ref>,
    name: Option<Ref>,
    array: Ref,
    start: i32,
    length: i32,
    domain: Option<Ref>,
    source: Option<Ref>,
) -> Result<&'static Class> {
    define_for_loader(
        thread,
        loader,
        name,
        region(thread, array, start, length)?,
        domain,
        source,
    )
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn define_from_buffer(
    thread: &JavaThread,
    loader: Option<Ref>,
    name: Option<Ref>,
    buffer: Ref,
    start: i32,
    length: i32,
    domain: Option<Ref>,
    source: Option<Ref>,
) -> Result<&'static Class> {
    let first = buffer::address(buffer).wrapping_offset(start as isize);
    let bytes = match length {
        ..=0 => &[],
        // SAFETY: `ClassLoader` passes the remaining part of a direct buffer. As under JNI, the
        // program must not have freed its memory.
        _ => unsafe { slice::from_raw_parts(first, length as usize) },
    };
    define_for_loader(thread, loader, name, bytes.to_vec(), domain, source)
}

fn region(thread: &JavaThread, array: Ref, start: i32, length: i32) -> Result<Vec<u8>> {
    if length < 0 {
        return Err(thread.throw_plain(Exception::ArrayIndexOutOfBounds));
    }
    let range = array.check_region(thread, start, length)?;
    Ok(array.values(range).map(i8::cast_unsigned).collect())
}

fn define_for_loader(
    thread: &JavaThread,
    loader: Option<Ref>,
    name: Option<Ref>,
    bytes: Vec<u8>,
    domain: Option<Ref>,
    source: Option<Ref>,
) -> Result<&'static Class> {
    let source = source.map(string::to_text);
    let definition = Definition {
        domain,
        source: source.as_deref(),
        ..Definition::default()
    };
    define(thread, Loader::of(loader), name, bytes, definition)
}

/// Completes `definition` with the name, and with the trust that its package has.
fn define(
    thread: &JavaThread,
    loader: &'static Loader,
    name: Option<Ref>,
    bytes: Vec<u8>,
    definition: Definition<'_>,
) -> Result<&'static Class> {
    let name = name.map(string::to_internal_name);
    let name = name.as_deref().map(Name);
    let module = name.and_then(|name| loader.named_module_of(name.package()));
    let is_trusted = definition.is_trusted || module.is_some_and(|module| module.is_in_image());
    loader.define(
        thread,
        bytes,
        &Definition {
            name,
            is_trusted,
            ..definition
        },
    )
}

fn checks_assertions(_: &JavaThread, class: &'static Class) -> bool {
    let assertions = &boot::options().assertions;
    class.file().is_some() && assertions.is_enabled(&class.name.dotted(), class.loader.is_boot())
}

fn assertion_directives(thread: &JavaThread) -> Result<Ref> {
    const DIRECTIVES: &str = "java/lang/AssertionStatusDirectives";
    static CLASSES: KnownField<Reference> = KnownField::new(DIRECTIVES, "classes");
    static CLASS_ENABLED: KnownField<Reference> = KnownField::new(DIRECTIVES, "classEnabled");
    static PACKAGES: KnownField<Reference> = KnownField::new(DIRECTIVES, "packages");
    static PACKAGE_ENABLED: KnownField<Reference> = KnownField::new(DIRECTIVES, "packageEnabled");
    static DEFAULT: KnownField<u8> = KnownField::new(DIRECTIVES, "deflt");

    let assertions = &boot::options().assertions;
    let directives = thread.new_instance(DEFAULT.field().holder())?;
    DEFAULT.set(directives, assertions.user_default.into());
    for (flags, names, enabled) in [
        (&assertions.classes, &CLASSES, &CLASS_ENABLED),
        (&assertions.packages, &PACKAGES, &PACKAGE_ENABLED),
    ] {
        let strings = thread.new_array_of(string::CLASS.get(), flags, |(name, _)| {
            string::new(thread, name)
        })?;
        names.set(thread, directives, Some(strings));
        let booleans: Vec<u8> = flags
            .iter()
            .map(|&(_, is_enabled)| is_enabled.into())
            .collect();
        enabled.set(
            thread,
            directives,
            Some(thread.new_primitive_array(&booleans)?),
        );
    }
    Ok(directives)
}
